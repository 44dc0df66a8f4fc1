"""What a `.pca` file says of itself, without decoding it."""

from dataclasses import dataclass, field, replace
from typing import Any

from imgpca.api.sources import FileLike, naming, read_pca
from imgpca.codec import top_k
from imgpca.codec.container.axes import read_axes
from imgpca.codec.container.fields import Reader
from imgpca.codec.container.header import read_header
from imgpca.codec.container.metadata import read_attrs, read_metadata, read_origin
from imgpca.codec.container.sections import Tag
from imgpca.codec.file.framing import has_grain, unpack
from imgpca.codec.methods import method_of
from imgpca.codec.target import Promise
from imgpca.image.metadata.personal import personal_details

_CARRIED = {
    Tag.GAPS: "missing or outlying samples",
    Tag.PALETTE: "palette",
    Tag.PROFILE: "ICC profile",
    Tag.PNG_COLOUR: "colour chunks",
    Tag.EXIF: "EXIF",
    Tag.XMP: "XMP",
    Tag.IPTC: "IPTC",
    Tag.DPI: "DPI",
    Tag.PNG_CHUNKS: "text",
    Tag.TIFF_LAYOUT: "TIFF layout",
    Tag.TIFF_TAGS: "TIFF tags",
    Tag.JPEG_REST: "the rest of its JPEG",
    Tag.ATTRS: "attrs",
}


@dataclass(frozen=True)
class Info:
    """What a `.pca` file says of itself.

    Attributes
    ----------
    version : int
        Of the file format.
    method : str
        "top-k", "blocks", "patterns", "prediction", "rows", or "mixed" for a page with photos.
    width, height, bands : int
        The image's size. Alpha is not counted among the bands.
    shape : tuple of int
        Of the decoded array.
    dtype : str
        Its sample type.
    has_alpha, has_profile, has_exif, has_preview : bool
        Whether it has transparency, an ICC profile, EXIF, and a small preview of itself.
    k : int or None
        For top-k, the k that was really used.
    components : int
        k, or how many components across the bands the block method kept.
    variance_kept : float
        Those components' share of the variance.
    max_error : float or None
        The bound that was promised, if any. Of several, the largest.
    bytes : int
        The file's size.
    bits_per_pixel : float
        The file's bits over the image's pixels.
    metadata : tuple of str
        The names of all that it carries beside its samples.
    tune : str or None
        For the block method, "eye" or "psnr".
    patch : int or None
        The side of top-k's patches, if it used them.
    source_bytes : int or None
        The size of the file that it was made from, if it records one.
    source_hash : str or None
        That file's 128-bit BLAKE2b hash in hexadecimal, as `b2sum -l 128` prints it.
    attrs : dict or None
        What `encode` was given as `attrs`.
    has_grain : bool
        Whether decoding adds noise in place of texture that was lost.
    personal : tuple of str
        In plain words, each position, serial number or thumbnail that its metadata holds.
    """

    version: int
    method: str
    width: int
    height: int
    bands: int
    shape: tuple[int, ...]
    dtype: str
    has_alpha: bool
    k: int | None
    components: int
    variance_kept: float
    max_error: float | None
    has_profile: bool
    has_exif: bool
    bytes: int
    bits_per_pixel: float
    metadata: tuple[str, ...] = ()
    tune: str | None = None
    patch: int | None = None
    source_bytes: int | None = None
    source_hash: str | None = None
    has_preview: bool = False
    attrs: dict[str, Any] | None = field(default=None, hash=False)
    has_grain: bool = False
    personal: tuple[str, ...] = ()

    def __repr__(self) -> str:
        image = f"{'×'.join(map(str, self.shape))} {self.dtype}"
        return f"<Info: {image}, {self.method}, {self.bytes:,} bytes, version {self.version}>"


def info(file: FileLike) -> Info:
    """Describe a `.pca` file without decoding it. Its checksum is verified.

    Parameters
    ----------
    file : path, bytes or binary file object

    Returns
    -------
    facts : Info

    Examples
    --------
    >>> facts = imgpca.info(imgpca.encode("images/camera.png", k=10))
    >>> facts.method, facts.k, facts.shape
    ('top-k', 10, (512, 512))
    """
    with naming(file):
        sections = unpack(data := read_pca(file))
        metadata = read_metadata(sections, read_header(sections[Tag.HEADER]))
        return replace(describe(data), personal=personal_details(metadata))


def describe(data: bytes) -> Info:
    """Return all of `info` but `personal`, for which the metadata would have to be unpacked."""
    sections = unpack(data)
    header = read_header(sections[Tag.HEADER])
    height, width, bands = header.shape
    method = method_of("mixed" if Tag.PHOTOS in sections else header.method)
    axes = read_axes(sections, header)
    origin = read_origin(sections)
    has_axis = header.has_channel_axis or header.has_alpha
    return Info(
        version=sections.version,
        method=method.name,
        width=width,
        height=height,
        bands=bands,
        shape=axes.shape if axes else (height, width, bands + header.has_alpha)[: 2 + has_axis],
        dtype=header.dtype.name,
        has_alpha=header.has_alpha,
        k=header.components if method.defines is Promise.TOP_K else None,
        components=header.components,
        variance_kept=header.variance_kept,
        max_error=Reader(sections[Tag.BOUND]).real("<d") if Tag.BOUND in sections else None,
        has_profile=Tag.PROFILE in sections,
        has_exif=Tag.EXIF in sections,
        bytes=len(data),
        bits_per_pixel=8 * len(data) / (height * width),
        tune=("eye" if Tag.APPEARANCE in sections else "psnr") if Tag.TILES in sections else None,
        patch=top_k.patch_of(sections),
        has_preview=Tag.PREVIEW in sections,
        attrs=read_attrs(sections),
        has_grain=has_grain(sections),
        source_bytes=origin.size if origin else None,
        source_hash=origin.digest.hex() if origin else None,
        metadata=tuple(name for tag, name in _CARRIED.items() if tag in sections),
    )
