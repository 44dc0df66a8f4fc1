"""ICC profiles: their tags, and the same colours for pixels of another kind."""

import io
import struct
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_HEADER = 128
_SPACE = slice(16, 20)


def tags_of(profile: bytes) -> dict[bytes, bytes]:
    [count] = struct.unpack_from(">I", profile, _HEADER)
    entries = struct.iter_unpack(">4sII", profile[_HEADER + 4 :][: 12 * count])
    return {name: profile[start : start + size] for name, start, size in entries}


def with_tags(profile: bytes, tags: dict[bytes, bytes]) -> bytes:
    """Make a profile of these tags, with the given profile's header."""
    table, bodies = b"", b""
    start = _HEADER + 4 + 12 * len(tags)
    places: dict[bytes, int] = {}
    for name, body in tags.items():
        if body not in places:
            places[body] = start + len(bodies)
            bodies += body + bytes(-len(body) % 4)
        table += struct.pack(">4sII", name, places[body], len(body))
    head = (start + len(bodies)).to_bytes(4) + profile[4:84]  # Its checksum follows, if it has one.
    return head.ljust(_HEADER, b"\0") + len(tags).to_bytes(4) + table + bodies


def for_rgb(profile: bytes) -> bytes:
    """Make a profile fit for RGB pixels.

    A grey profile is invalid on RGB pixels, so its curve is given to sRGB's three primaries.
    """
    if profile[_SPACE] != b"GRAY":
        return profile
    from PIL import ImageCms

    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    with suppress(struct.error, KeyError):
        grey = tags_of(profile)
        own = dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), grey[b"kTRC"])
        own |= {name: grey[name] for name in (b"desc", b"cprt") if name in grey}
        return with_tags(profile[: _SPACE.start] + srgb[_SPACE.start :], tags_of(srgb) | own)
    return b""


def in_srgb(pixels: NDArray[np.uint8], profile: bytes) -> NDArray[np.uint8]:
    """Convert pixels, shape (height, width, 1 or 3), to sRGB.

    They stay as they are if the profile cannot be used.
    """
    from PIL import ImageCms

    image = Image.fromarray(
        np.ascontiguousarray(pixels if pixels.shape[2] == 3 else pixels[:, :, 0])
    )
    with suppress(ImageCms.PyCMSError):
        srgb = ImageCms.createProfile("sRGB")
        shown = ImageCms.profileToProfile(image.convert("RGB"), io.BytesIO(for_rgb(profile)), srgb)
        return np.asarray(shown)[:, :, : pixels.shape[2]]
    return pixels


def colour_cube(steps: int) -> NDArray[np.uint8]:
    """Return evenly spread colours, shape (steps², steps, 3), with blue changing fastest."""
    levels = np.linspace(0, 255, steps).round().astype(np.uint8)
    return np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), -1).reshape(-1, steps, 3)


def means_srgb(profile: bytes) -> bool:
    """Tell whether a profile is sRGB by what it does, since names mislead."""
    colours = colour_cube(6)
    return not profile or np.abs(in_srgb(colours, profile) - colours.astype(int)).max() <= 1
