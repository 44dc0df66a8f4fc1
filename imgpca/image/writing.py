"""A picture as the bytes of an ordinary image file, with a warning for whatever that loses."""

import struct
import zlib
from typing import Any

from imgpca.errors import ImgpcaError, OutputError, warn
from imgpca.image.arrays.axes import Axes
from imgpca.image.conversion import to_8_bits
from imgpca.image.display import View
from imgpca.image.formats import BY_SUFFIX, FORMATS
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.metadata import profiles
from imgpca.image.metadata.carried import Kind, Metadata
from imgpca.image.picture import Picture
from imgpca.image.turning import turned_back
from imgpca.support import wording

_MOST_NAMED = 8
_TURNED_BY_A_TAG = ("JPEG", "PNG", "TIFF", "WebP")


def check_suffix(suffix: str) -> Format:
    form = BY_SUFFIX.get(suffix.lower())
    if form is None or form.write is None:
        usual = ", ".join(form.suffixes[0] for form in FORMATS if form.write)
        raise ValueError(f"cannot write {suffix or 'a name without a suffix'}; use {usual}")
    return form


def fitting_suffix(picture: Picture) -> str:
    """Return the suffix of the plainest format that holds all of the picture."""
    return suffix_for(
        picture.metadata,
        picture.axes,
        is_plain=picture.is_plain,
        has_gaps=bool(picture.gaps) or picture.nodata is not None,
    )


def suffix_for(metadata: Metadata, axes: Axes | None, *, is_plain: bool, has_gaps: bool) -> str:
    if axes:
        return ".npy" if len(axes.plane) < 2 and not has_gaps else ".tif"
    has_tags = any(item.kind is Kind.TIFF_TAGS for item in metadata.contents())
    return ".png" if is_plain and not (has_gaps or has_tags) else ".tif"


def encode_image(
    picture: Picture,
    suffix: str,
    *,
    as_stored: bool = False,
    view: View | None = None,
    **options: Any,
) -> bytes:
    """Encode a picture upright, or as its source stored it. The `options` are those of `Saving`.

    `view` is the scale for samples that only TIFF and NumPy could hold. By default it is their own.
    """
    form = check_suffix(suffix)
    assert form.write is not None
    # A gain map or a depth map lies as the picture was stored.
    as_stored |= bool(picture.metadata.jpeg_rest) and Kind.JPEG_REST in form.holds
    as_stored |= picture.metadata.is_scientific and form.name == "TIFF"  # So does a map's place.
    holds_depth = form.name in ("TIFF", "NumPy") or suffix.lower() == ".pfm"
    if view and not (holds_depth or picture.is_plain):
        picture = to_8_bits(picture, form.name, view)
    if picture.is_rgb or not form.has_grey:
        picture = picture.with_metadata(profile=profiles.for_rgb(picture.metadata.profile))
    try:
        if as_stored and form.name in _TURNED_BY_A_TAG:
            options["orientation"] = picture.metadata.orientation
            picture = turned_back(picture)
        data = form.write(picture, Saving(suffix.lower(), **options))
        contents = [(item.kind, item.name) for item in picture.metadata.contents()]
    except ImgpcaError:
        raise
    except (OSError, ValueError, RuntimeError, SyntaxError, struct.error, zlib.error) as error:
        way_out = ".npy" if form.name in ("TIFF", "PNG") else ".png"
        raise OutputError(
            f"{form.name} cannot hold this image ({error}); write {way_out}"
        ) from error
    if picture.palette:
        contents.append((Kind.PALETTE, "the palette"))
    if picture.nodata is not None:
        contents.append((Kind.TIFF_TAGS, f"that {picture.nodata} means missing"))
    if picture.gaps and picture.gaps.is_masked and form.name != "TIFF":
        warn(f"not kept in {form.name}: the mask; masked samples are {picture.gaps.values[0]}")
    if (
        picture.axes
        and form.name != "NumPy"
        and (form.name != "TIFF" or len(picture.axes.plane) < 2)
    ):
        warn(f"not kept in {form.name}: the array's own shape, {picture.axes.shape}")
    if lost := list(dict.fromkeys(name for kind, name in contents if kind not in form.holds)):
        warn(f"not kept in {form.name}: {wording.some_of(lost, _MOST_NAMED)}")
    return data
