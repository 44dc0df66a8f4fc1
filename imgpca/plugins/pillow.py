"""Lets Pillow open and save `.pca` files."""

from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile

from imgpca.api.settings import Settings
from imgpca.codec.container.header import Header, read_header
from imgpca.codec.container.metadata import read_metadata
from imgpca.codec.container.sections import MAGIC, Tag
from imgpca.codec.excerpts import Excerpt, decode_excerpt
from imgpca.codec.file.framing import read_preview, unpack
from imgpca.codec.target import TARGET_KEYWORDS, Target
from imgpca.errors import ImgpcaError
from imgpca.image.conversion import to_8_bits
from imgpca.image.limits import Limits
from imgpca.image.metadata.exif import PREFIX
from imgpca.image.resizing import fitted_size

_FORMAT = "PCA"
_INFO = ("icc_profile", "exif", "xmp", "dpi")
_SETTINGS = ("channel_axis", "nodata", "gray", "size", "strip", "attrs", "max_pixels")
_DEEP_GREY = {"u": ("I;16", "<u2"), "i": ("I", "=i4"), "f": ("F", "=f4")}


class _PcaError(ImgpcaError, OSError):
    """Pillow's callers expect an `OSError`."""


def register_pillow() -> None:
    """Teach Pillow to open and save `.pca` files. `save` takes the targets of `encode`.

    Examples
    --------
    >>> from PIL import Image
    >>> imgpca.register_pillow()
    >>> Image.new("RGB", (40, 30), "teal").save("teal.pca", lossless=True)
    >>> Image.open("teal.pca").getpixel((0, 0))
    (0, 128, 128)
    """
    Image.register_open(_FORMAT, _PcaFile, lambda head: head.startswith(MAGIC))
    Image.register_decoder(_FORMAT, _PcaDecoder)
    Image.register_save(_FORMAT, _save)
    Image.register_save_all(_FORMAT, _save_all)
    Image.register_extension(_FORMAT, ".pca")
    Image.register_mime(_FORMAT, "image/x-pca")


def _mode_of(header: Header, is_narrow: bool) -> str:
    if header.shape[2] > 1 and not header.is_rgb:
        raise ImgpcaError(f"Pillow cannot hold {header.shape[2]} bands; use imgpca.read")
    if header.is_rgb or header.has_alpha or header.dtype.name in ("uint8", "bool"):
        return ("RGB" if header.is_rgb else "L") + ("A" if header.has_alpha else "")
    if header.dtype.kind != "f" and header.dtype.itemsize > 2 and not is_narrow:
        raise ImgpcaError(f"Pillow cannot hold these {header.dtype} samples; use imgpca.read")
    return _DEEP_GREY[header.dtype.kind][0]


class _PcaFile(ImageFile.ImageFile):
    format = _FORMAT
    format_description = "imgpca principal components"
    _preview_size: tuple[int, int] | None = None

    def _open(self) -> None:
        assert self.fp is not None
        try:
            sections = unpack(self.fp.read())
            header = read_header(sections[Tag.HEADER])
            if Tag.PREVIEW in sections:
                _, small = read_preview(sections)
                height, width = fitted_size(*header.shape[:2], max(small.shape[:2]))
                self._preview_size = (width, height)
            metadata = read_metadata(sections, header)
            self._mode = _mode_of(header, Tag.GRID in sections or header.dtype == np.int32)
        except ImgpcaError as error:
            raise _PcaError(str(error)) from error
        self._size = header.shape[1], header.shape[0]
        exif = metadata.exif and PREFIX + metadata.exif
        fields = (metadata.profile, exif, metadata.xmp, metadata.dpi)
        self.info |= {name: value for name, value in zip(_INFO, fields, strict=True) if value}
        self.tile = [ImageFile._Tile(_FORMAT, (0, 0, *self.size), 0, (self.size, None))]

    def draft(
        self, mode: str | None, size: tuple[int, int] | None
    ) -> tuple[str, tuple[int, int, float, float]] | None:
        """Switch to the preview, if neither of its sides is below what is asked for, as with a
        JPEG.
        """
        preview = self._preview_size
        if not (preview and size and self.tile and preview[0] >= size[0] and preview[1] >= size[1]):
            return None
        self.tile = [ImageFile._Tile(_FORMAT, (0, 0, *preview), 0, (self.size, max(preview)))]
        self._size = preview
        self._preview_size = None
        return self.mode, (0, 0, *self.size)

    def thumbnail(
        self,
        size: tuple[float, float],
        resample: Image.Resampling = Image.Resampling.BICUBIC,
        reducing_gap: float | None = 2.0,
    ) -> None:
        """Shrink as Pillow does, but from the preview if that is large enough.

        Pillow would ask `draft` for twice the whole box, though a preview is well filtered.
        """
        if reducing_gap and self._preview_size:
            width, height = self._preview_size
            if width >= size[0] or height >= size[1]:  # So it is as large as the result.
                self.draft(None, self._preview_size)
        super().thumbnail(size, resample, reducing_gap)

    def load_seek(self, position: int) -> None:
        """Seek in the file.

        That this exists tells `ImageFile.Parser` to wait for the whole file.
        """
        assert self.fp is not None
        self.fp.seek(position)


class _PcaDecoder(ImageFile.PyDecoder):
    _pulls_fd = True

    def decode(self, buffer: object) -> tuple[int, int]:
        assert self.fd is not None
        (width, height), side = self.args
        try:  # `Image.open` has applied Pillow's own limit to these pixels.
            picture = decode_excerpt(
                self.fd.read(), Limits(width * height), Excerpt(size=side)
            ).picture
        except ImgpcaError as error:
            raise _PcaError(str(error)) from error
        deep_type = dict(_DEEP_GREY.values()).get(self.mode)
        array = picture.pixels() if deep_type else to_8_bits(picture, "Pillow").pixels()
        self.set_as_raw(np.asarray(array, deep_type).tobytes())
        return -1, 0


def _save(image: Image.Image, file: IO[bytes], _: str | bytes) -> None:
    options = _as_keywords(image.encoderinfo)

    def given(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names if name in options}

    settings = Settings.of(Target.of(**given(*TARGET_KEYWORDS)), **given(*_SETTINGS))
    file.write(settings.encoded(image, save_options=given(*_INFO, "comment")).data)


def _as_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """Turn Pillow's options into ours. `lossless` and `exact` mean what they do for WebP."""
    given = options.copy()
    if options.get("lossless"):
        given.pop("quality", None)  # Beside `lossless`, WebP takes it for the effort.
    if options.get("exact"):  # Tuning for the eye would not keep the colours under alpha 0.
        given.setdefault("tune", "psnr")
    return given


def _save_all(image: Image.Image, file: IO[bytes], name: str | bytes) -> None:
    frames = getattr(image, "n_frames", 1) + len(list(image.encoderinfo.get("append_images", ())))
    if frames > 1:
        raise ValueError(f"a .pca file holds one picture, not {frames} frames; save each by itself")
    _save(image, file, name)
