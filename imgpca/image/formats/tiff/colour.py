"""From a TIFF's stored samples to the picture that they stand for, and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, DATATYPE, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from imgpca.errors import UnsupportedFileError
from imgpca.image.conversion import stretch, to_srgb
from imgpca.image.ledger import Ledger
from imgpca.image.metadata.carried import TiffLayout
from imgpca.image.picture import Palette

ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
_REC_601 = (299, 1000, 587, 1000, 114, 1000)
_FULL_RANGE = (0, 1, 255, 1, 128, 1, 255, 1, 128, 1, 255, 1)


def is_converted(page: Any) -> bool:
    """Tell whether its samples are another colour space's, which `to_rgb` must convert."""
    if page.photometric == PHOTOMETRIC.YCBCR:  # The JPEG decoder converts whole pixels itself.
        return page.compression not in _JPEGS or page.planarconfig == PLANARCONFIG.SEPARATE
    return page.photometric not in list(PHOTOMETRIC)[:4]


def to_rgb(bands: NDArray[Any], page: Any, ledger: Ledger) -> NDArray[np.uint8]:
    """Convert `bands`, shape (height, width, samples), from the page's colour space to RGB."""
    name = getattr(page.photometric, "name", page.photometric)
    form = (name, bands.shape[2], page.bitspersample, bands.dtype.kind)
    if form == ("YCBCR", 3, 8, "u"):
        return _from_ycbcr(bands, page)
    if (
        form in (("SEPARATED", 4, 8, "u"), ("SEPARATED", 4, 16, "u"))
        and page.tags.valueof("InkSet", 1) == 1
    ):
        mode = "CMYK"
        pixels = (bands >> (page.bitspersample - 8)).astype(np.uint8)
    elif form[:3] == ("CIELAB", 3, 8):
        mode = "LAB"
        pixels = bands
    else:
        raise UnsupportedFileError(f"this kind of TIFF ({name}) is not supported; save it as RGB")
    if page.bitspersample != 8:
        ledger.changes_samples(f"its {page.bitspersample}-bit {mode} samples are cut to 8 bits")
    image = Image.frombytes(mode, bands.shape[1::-1], pixels.tobytes())
    return to_srgb(image, page.iccprofile or b"", ledger)


def _from_ycbcr(bands: NDArray[Any], page: Any) -> NDArray[np.uint8]:
    """Convert by section 21 of TIFF 6.0."""
    weights, ends = (
        _fractions(page.tags.get(tag), usual)
        for tag, usual in (("YCbCrCoefficients", _REC_601), ("ReferenceBlackWhite", _FULL_RANGE))
    )
    scaled = (bands - ends[::2].astype("f4")) * ((255, 127, 127) / (ends[1::2] - ends[::2])).astype(
        "f4"
    )
    luma, to_blue, to_red = np.moveaxis(scaled, 2, 0)
    red = luma + to_red * (2 - 2 * weights[0])
    blue = luma + to_blue * (2 - 2 * weights[2])
    green = (luma - weights[0] * red - weights[2] * blue) / weights[1]
    return np.rint(np.dstack([red, green, blue])).clip(0, 255).astype(np.uint8)


def _fractions(tag: Any, usual: tuple[int, ...]) -> NDArray[np.float64]:
    values = np.array(usual if tag is None else tag.value, np.float64)
    is_whole = tag is not None and tag.dtype not in (DATATYPE.RATIONAL, DATATYPE.SRATIONAL)
    return values if is_whole else values[::2] / values[1::2]


def colours_of(page: Any) -> NDArray[Any]:
    """Return a palette's entries, in 8 bits if that is all they hold."""
    if page.samplesperpixel > 1:
        raise UnsupportedFileError("a palette with extra samples is not supported; save as RGBA")
    table = page.colormap.T
    if table.max() > 255 and ((table & 255 == 0).all() or (table % 257 == 0).all()):
        table = table >> 8
    return np.ascontiguousarray(table, np.uint8 if table.max() < 256 else np.uint16)


def colour_map(palette: Palette, entries: int) -> NDArray[np.uint16]:
    table = np.zeros((3, entries), np.uint16)
    table[:, : len(palette.colours)] = palette.colours.T
    return table * np.uint16(257 if palette.colours.dtype == np.uint8 else 1)


def widened(bands: NDArray[Any], bits: Any) -> NDArray[Any]:
    """Stretch samples of under 8 bits to 8."""
    if isinstance(bits, tuple):  # tifffile has stretched these, as it does 5, 6 and 5.
        return bands
    return stretch(bands, 2**bits - 1) if bits < 8 and bands.dtype.kind in "ub" else bands


def inverted(bands: NDArray[Any], bits: int, samples: int) -> NDArray[Any]:
    """Turn white-is-zero into black-is-zero, or back.

    Only the first of a pixel's samples is grey.
    """
    changed = bands.copy()
    changed[:, :, ::samples] = 2 ** max(bits, 8) - 1 - bands[:, :, ::samples]
    return changed


def grey_stride(layout: TiffLayout) -> int:
    """Return how far apart the grey bands of a white-is-zero image are.

    The others are extra samples.
    """
    return 1 + len(layout.extra_samples)
