"""Decompressing one `.pca` file, to an array or to an ordinary image file."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias, get_args

from numpy.typing import NDArray

from imgpca.api.compressing import SUFFIX
from imgpca.api.destinations import Destination, Output
from imgpca.api.loading import warn_of
from imgpca.api.sources import FileLike, is_file, naming, open_source, origin_of, path_of, read_pca
from imgpca.codec.container.axes import read_axes
from imgpca.codec.container.header import read_header
from imgpca.codec.container.metadata import read_metadata, read_origin
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.excerpts import Box, Decoded, Excerpt, decode_excerpt
from imgpca.codec.file.framing import unpack
from imgpca.codec.salvage import surviving_sections
from imgpca.errors import OutputExistsError, UnreadableFileError, collect_warnings, option, warn
from imgpca.image.formats import BY_NAME, BY_SUFFIX, HEAD_SIZE, format_of
from imgpca.image.formats.entry import Format
from imgpca.image.limits import Limits
from imgpca.image.metadata.carried import NO_METADATA
from imgpca.image.privacy import stripped, to_be_shown
from imgpca.image.resizing import with_reframed_metadata
from imgpca.image.writing import check_suffix, encode_image, suffix_for
from imgpca.support.checks import check_number

ORIGINAL = "original"
FormatName: TypeAlias = Literal["png", "jpeg", "webp", "avif", "tiff", "npy", "original"]
FORMAT_NAMES = get_args(FormatName)
_JPEG_GROWTH = 1.2  # A restored JPEG takes at most so many times the bytes of its source.


@dataclass(frozen=True)
class DecompressOptions:
    """Everything about a decompression but its file and its output."""

    format: str | None = None
    quality: float | None = None
    strip: bool = False
    max_pixels: int | None = None
    excerpt: Excerpt = field(default_factory=Excerpt)
    expects_loss: bool = False
    """Otherwise there is a warning when the original format turns out to be lossy."""

    def __post_init__(self) -> None:
        if self.quality is not None:
            check_number(self.quality, "quality")

    @property
    def is_for_showing(self) -> bool:
        return self.excerpt.region is not None or self.excerpt.size is not None

    @property
    def strips_attributes(self) -> bool:
        return self.strip or self.is_for_showing

    def read(self, source: FileLike) -> bytes:
        if not self.excerpt.salvage:
            return read_pca(source, Limits(self.max_pixels))
        with open_source(source) as file:  # Even its first bytes may be damaged.
            data = file.read()
        if format_of(data[:HEAD_SIZE]):
            raise UnreadableFileError("not a .pca file")
        return data

    def image_bytes(self, data: bytes, suffix: str) -> tuple[bytes, bool]:
        """Return the bytes of the restored image, and whether the file had to be salvaged."""
        decoded = self.decoded(data)
        return self.saved(decoded, suffix), decoded.is_salvaged

    def decoded(self, data: bytes) -> Decoded:
        return decode_excerpt(data, Limits(self.max_pixels), self.excerpt)

    def saved(self, decoded: Decoded, suffix: str) -> bytes:
        picture = decoded.picture
        if self.strip:
            picture = replace(picture, metadata=stripped(picture.metadata))
        if self.is_for_showing:
            picture = to_be_shown(picture)
        picture = with_reframed_metadata(picture, decoded.whole, decoded.area)
        warn_of(picture.losses)
        origin = picture.metadata.origin
        is_whole = not picture.metadata.shrunk_from
        made_from = origin and origin.format
        most = (
            int(_JPEG_GROWTH * origin.size) if origin and made_from == "JPEG" and is_whole else None
        )
        as_stored = self.format == ORIGINAL and made_from == check_suffix(suffix).name
        return encode_image(
            picture,
            suffix,
            as_stored=as_stored,
            quality=self.quality,
            most_bytes=most,
            expects_loss=self.expects_loss or self.format != ORIGINAL,
        )

    def checked_suffix(self, output: Path) -> str:
        named = check_suffix(output.suffix)
        if self.format not in (None, ORIGINAL) and check_suffix(f".{self.format}") is not named:
            raise ValueError(f"{option('format', self.format)} does not suit the name {output}")
        return output.suffix

    def path_and_suffix(self, file: Path, data: bytes) -> tuple[Path, str]:
        """Return the default output, and the suffix of its format, which its name may lack.

        `a.png.pca` gives `a.png`, and `a.jpg.pca` gives `a.jpg.png`, so the two cannot collide.
        """
        base = file.with_suffix("") if file.suffix.lower() == SUFFIX else file
        sections = surviving_sections(data) if self.excerpt.salvage else unpack(data)
        suffix = natural_suffix(sections)
        if self.format == ORIGINAL:
            form = _original_format(sections, base)
            if form and form.write:
                has_suffix = base.suffix.lower() in form.suffixes
                own = base.suffix if has_suffix else form.suffixes[0]
                was_named_so = base != file and (has_suffix or Tag.SOURCE_FORMAT in sections)
                return base if was_named_so else Path(f"{base}{own}"), own
            cause = f"{form.name} cannot be written" if form else "its original format is unknown"
            warn(f"{cause}, so it is restored as {suffix}")
        elif self.format:
            suffix = check_suffix(f".{self.format}").suffixes[0]
        usual_suffixes = BY_SUFFIX[suffix].suffixes[: 1 if suffix == ".png" else 2]
        fits = base != file and base.suffix.lower() in usual_suffixes
        return base if fits else Path(f"{base}{suffix}"), suffix


def _original_format(sections: Sections, name: Path) -> Format | None:
    origin = None
    with suppress(UnreadableFileError):  # Decoding will report it.
        origin = read_origin(sections)
    stated = sections.get(Tag.SOURCE_FORMAT, b"").decode(errors="replace")
    return (
        BY_NAME.get(stated)
        or BY_SUFFIX.get(name.suffix.lower())
        or BY_NAME.get(origin.format if origin else "")
        or (BY_NAME["TIFF"] if Tag.TIFF_LAYOUT in sections else None)
    )


def decode(
    data: bytes | IO[bytes],
    *,
    region: Box | None = None,
    size: int | None = None,
    salvage: bool = False,
    grain: bool = True,
    max_pixels: int | None = None,
) -> NDArray[Any]:
    """Decode a `.pca` file that is held in memory.

    Parameters
    ----------
    data : bytes or binary file object
        The whole file, as `encode` returns it. `read` takes a path.
    region : (left, top, right, bottom), optional
        Only this box, which must lie in the image. Only the tiles that it needs are decoded.
    size : int, optional
        Shrink the result so that its longer side is this. It is never enlarged. If the file has a
        preview that is large enough, only that is decoded, and the preview is lossy.
    salvage : bool
        Give what is left of a damaged file, with a warning that says where it is wrong.
    grain : bool
        With False, leave out the grain of a file that has it, which gives a higher PSNR.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    image : ndarray
        In the shape and sample type that were encoded.

    Examples
    --------
    >>> imgpca.decode(imgpca.encode(np.eye(2), max_error=0))
    array([[1., 0.],
           [0., 1.]])
    """
    if path_of(data) or not (isinstance(data, bytearray | memoryview) or is_file(data)):
        raise TypeError(f"decode takes bytes, not {type(data).__name__}; read() takes a path")
    decompress_options = DecompressOptions(
        max_pixels=max_pixels, excerpt=Excerpt(region, size, salvage, grain)
    )
    array = decompress_options.decoded(decompress_options.read(data)).picture.array()
    return array if array.flags.c_contiguous else array.copy(order="C")


def decompress(
    file: FileLike,
    output: Output | None = None,
    *,
    format: FormatName | None = None,
    quality: float | None = None,
    strip: bool = False,
    region: Box | None = None,
    size: int | None = None,
    salvage: bool = False,
    grain: bool = True,
    max_pixels: int | None = None,
    force: bool | None = None,
) -> Any:
    """Restore a `.pca` file as an ordinary image file.

    Parameters
    ----------
    file : path, bytes or binary file object
    output : path or binary file object, optional
        Its suffix picks the format. By default it is a PNG beside the input, or a TIFF if PNG
        cannot hold all of it, such as a map's place.
    format : str, optional
        "png", "jpeg", "webp", "avif", "tiff", "npy", or "original" for the one that it came from.
        A file object needs this.
    quality : float, optional
        From 1 to 100, for JPEG, WebP and AVIF.
    strip : bool
        Drop all metadata that may be personal.
    region, size, salvage, grain : optional
        As in `decode`. A crop or a shrink is made to be shown, so of the metadata it keeps only
        the colour information, the DPI, the date taken, a map's place, and axes, units and nodata.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.
    force : bool, optional
        Whether an output that exists is replaced. By default, only one that you have named is,
        unless it is the original that the file was made from. The input is never replaced.

    Returns
    -------
    path : Path
        The file that was written, or None for a file object.

    Examples
    --------
    >>> report = imgpca.compress("images/camera.png", "top-20.pca", k=20)
    >>> print(imgpca.decompress("top-20.pca"))
    top-20.png
    """
    form = format and format.lower().removeprefix(".")
    decompress_options = DecompressOptions(
        form, quality, strip, max_pixels, Excerpt(region, size, salvage, grain)
    )
    replaces = output is not None if force is None else force
    source, named = path_of(file), path_of(output)
    if output is None and source is None:
        raise ValueError("name an output for a file in memory, or call decode() for its array")
    if output is not None and named is None and not form:
        raise ValueError('a file object has no suffix, so give a format, such as format="png"')
    with naming(file):
        data = decompress_options.read(file)
        if named:
            suffix = decompress_options.checked_suffix(named)
            if not force:
                _refuse_its_own_source(data, named)
        else:
            default, suffix = decompress_options.path_and_suffix(source or Path("image"), data)
        destination = Destination(default if output is None else output, file, replaces)
        destination.write(
            decompress_options.image_bytes(data, suffix)[0],
            strips=decompress_options.strips_attributes,
        )
    return destination.path


def natural_suffix(sections: Sections) -> str:
    header = read_header(sections[Tag.HEADER])
    is_plain = header.is_rgb or header.shape[2] == 1
    is_plain &= header.dtype.name in ("uint8", "uint16", "bool")
    metadata, axes = NO_METADATA, None
    with suppress(UnreadableFileError), collect_warnings():  # Decoding will report it.
        axes = read_axes(sections, header)
        metadata = read_metadata(sections, header)
    return suffix_for(metadata, axes, is_plain=is_plain, has_gaps=Tag.GAPS in sections)


def _refuse_its_own_source(data: bytes, output: Path) -> None:
    """Refuse to overwrite the file that this one was made from.

    The original is better than anything that its `.pca` file gives.
    """
    origin = None
    with suppress(UnreadableFileError):
        origin = read_origin(unpack(data))
    if origin and os.path.isfile(output) and origin.is_same_file(origin_of(output)):
        raise OutputExistsError(
            f"is the very file that this was made from; {option('force', True)} replaces it", output
        )
