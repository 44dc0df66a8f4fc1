"""Everything that Pillow opens. Where it would cut the depth, another decoder gives the pixels."""

import io
import threading
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from imgpca.errors import warn
from imgpca.image import png
from imgpca.image.exif import split_exif, upright
from imgpca.image.limits import Limits
from imgpca.image.picture import Metadata, Picture, from_array

# Not all that Pillow knows: some of the others take any file for theirs, and EPS runs a program.
FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "JPEG2000", "BMP", "GIF", "PPM", "QOI", "TIFF")
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "F", "I", "I;16", "I;16B", "I;16L", "I;16N")
_opening = threading.Lock()


def open_with_pillow(file: IO[bytes]) -> ImageFile.ImageFile:
    """Read the header. Pillow's size limit is global, so it is lifted briefly: ours applies."""
    with _opening:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return Image.open(file, formats=FORMATS)
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def read_common(file: IO[bytes], limits: Limits) -> Picture:
    image = open_with_pillow(file)
    limits.check(image.height, image.width, len(image.getbands()))
    frames = getattr(image, "n_frames", 1)
    if frames > 1 and image.format != "MPO":  # A phone's further frames are previews and maps.
        warn(f"only the first of its {frames} frames is read")

    array, colour = None, b""
    if image.format in ("PNG", "JPEG2000", "AVIF", "PPM"):
        file.seek(0)
        data = file.read()
        array = _decode_in_depth(image, data)
        if image.format == "PNG":
            colour = png.colour_chunks(data)
            if exif := png.find_exif(data, image.info.get("Raw profile type exif", "")):
                image.info["exif"] = exif
    return from_pillow(image, array, colour)


def from_pillow(
    image: Image.Image, array: NDArray[Any] | None = None, colour: bytes = b""
) -> Picture:
    """The upright picture of a PIL image, or of `array` decoded from the same file."""
    profile = image.info.get("icc_profile") or b""
    if array is None:
        image.load()  # A truncated file fails only here.
        if image.mode in ("CMYK", "LAB"):
            array, profile = np.asarray(_to_srgb(image, profile)), b""
        else:
            array = np.asarray(_without_palette(image))
        if image.mode == "I" and image.format == "PPM":
            array = array.astype(np.uint16)
    orientation, exif = split_exif(image)
    has_alpha = array.ndim == 3 and array.shape[2] in (2, 4)
    metadata = Metadata(profile, exif, colour)
    return from_array(upright(array, orientation), metadata, has_alpha=has_alpha)


def _without_palette(image: Image.Image) -> Image.Image:
    if image.mode in _PLAIN_MODES and "transparency" not in image.info:
        return image
    base = "L" if image.mode in ("1", "L", "La") else "RGB"
    if image.mode.startswith("I"):
        key, samples = image.info["transparency"], np.asarray(image)
        warn(f"its transparent value {key} is not kept; pass the file instead")
        return Image.fromarray(samples)
    return image.convert(base + "A" * image.has_transparency_data)


def _to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """`convert` alone would ignore a CMYK profile."""
    from PIL import ImageCms

    warn(f"its {image.mode} colours are converted to sRGB")
    if not profile or image.mode == "LAB":
        return image.convert("RGB")
    srgb = ImageCms.createProfile("sRGB")
    converted = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
    assert converted is not None
    return converted


def _decode_in_depth(image: ImageFile.ImageFile, data: bytes) -> NDArray[Any] | None:
    """The pixels, or None where Pillow's own will do."""
    import imagecodecs

    if image.format == "PNG":
        return imagecodecs.png_decode(data)
    if image.format == "JPEG2000":
        return None if image.mode in ("CMYK", "P", "PA") else imagecodecs.jpeg2k_decode(data)
    if image.format == "AVIF":
        box = data.find(b"av1C")
        depth_flags = data[box + 6] if box >= 0 else 0
        if not depth_flags & 0x40:
            return None
        deep = imagecodecs.avif_decode(data, index=0)
        return to_16_bits(deep, 4095 if depth_flags & 0x20 else 1023)

    decoder, _, offset, arguments = image.tile[0]
    if image.mode not in ("RGB", "I") or not isinstance(arguments, tuple):
        return None
    largest = arguments[-1]
    if decoder not in ("ppm", "ppm_plain") or largest < 256:
        return None
    shape = (image.height, image.width, *[3] * (image.mode == "RGB"))
    if decoder == "ppm":
        deep = np.frombuffer(data, ">u2", int(np.prod(shape)), offset)
    else:
        deep = np.array(data[offset:].split(), np.uint16)
    return to_16_bits(deep.reshape(shape), largest)


def to_16_bits(samples: NDArray[Any], largest: int) -> NDArray[np.uint16]:
    """Stretch samples whose white is `largest`, so that white stays white in a 16-bit file."""
    table = np.rint(np.arange(largest + 1) / largest * 65535).astype(np.uint16)
    return table[np.minimum(samples, largest)]
