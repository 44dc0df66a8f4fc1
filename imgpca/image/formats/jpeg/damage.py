"""Finds damage in a JPEG's coded pixels, from the warnings of libjpeg that Pillow hides."""

from functools import cache
from importlib.util import find_spec

from imgpca.image.formats.jpeg import segments
from imgpca.image.formats.jpeg.segments import JFIF, SCAN

_SEQUENTIAL_FRAMES = (0xC0, 0xC1, 0xC9)
_WHOLE_SPECTRUM = bytes([0, 63, 0])
_OWN_ZEROS = 2  # Coded pixels may end in so many zeros themselves.


@cache
def can_find_damage() -> bool:
    return find_spec("simplejpeg") is not None


def damage_in(coded: bytes, mode: str) -> str | None:
    """Return libjpeg's warning, if the file has one that means a loss. `mode` is Pillow's."""
    # libjpeg stops at its first warning, so a harmless one is mended, lest it hide the next.
    return _first_warning(coded, mode) and _first_warning(_without_quirks(coded), mode)


def _first_warning(coded: bytes, mode: str) -> str | None:
    import simplejpeg

    try:  # At the smallest scale, since only the scans matter.
        simplejpeg.decode_jpeg(
            coded, "CMYK" if mode == "CMYK" else "GRAY", min_height=1, strict=True
        )
    except ValueError as error:
        return str(error)
    return None


def _without_quirks(coded: bytes) -> bytes:
    """Mend what libjpeg warns of though no picture data is lost."""
    parts = [coded[:2]]
    is_sequential = False
    for segment in segments.split(coded):
        whole = coded[segment.start : segment.end]
        is_sequential |= segment.marker in _SEQUENTIAL_FRAMES
        if segment.body.startswith(JFIF):  # Its version may be odd.
            whole = segment._replace(body=JFIF + b"\1\1" + segment.body[7:]).to_bytes()
        elif segment.marker == SCAN:
            header, pixels = whole[: 4 + len(segment.body)], whole[4 + len(segment.body) :]
            if is_sequential:  # Some phones write zeros for these fields, which no decoder uses.
                header = header[: -len(_WHOLE_SPECTRUM)] + _WHOLE_SPECTRUM
            # Zeros that only pad can go. If they stand for lost pixels, the scan then ends early.
            whole = header + pixels[: len(pixels.rstrip(b"\0")) + _OWN_ZEROS]
        parts.append(whole)
    return b"".join(parts)
