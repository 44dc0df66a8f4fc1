"""The one way in: a file, a PIL image or an array becomes a `Picture`, by the steps of `load`."""

import io
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgpca.api.fingerprints import SteadyFile
from imgpca.api.sources import (
    FIRST_BYTES,
    FileLike,
    ImageLike,
    is_file,
    label_of,
    naming,
    open_source,
    path_of,
    starts_as_pca,
)
from imgpca.codec.excerpts import Box, Excerpt, decode_excerpt
from imgpca.codec.file.framing import stated_shape
from imgpca.errors import SampleError, UnreadableFileError, warn
from imgpca.image.arrays.gaps import nodata_as
from imgpca.image.formats import HEAD_SIZE, format_of
from imgpca.image.guessing import are_measurements, has_true_alpha
from imgpca.image.limits import Limits
from imgpca.image.metadata.embedded import without_pictures
from imgpca.image.picture import Loss, Lost, Picture, with_missing
from imgpca.image.pillow import orientation_of, read_callers_image
from imgpca.image.privacy import stripped
from imgpca.image.read_options import ReadOptions
from imgpca.image.reading import check_stated_size, read_image_file
from imgpca.image.sidecars import has_map_sidecar, has_signature_sidecar
from imgpca.image.turning import turned_upright
from imgpca.support.streams import peek

_DEEP_FORMATS = ("PNG", "TIFF", "PPM", "JPEG2000", "AVIF", "PCA")
_WHOLE = Excerpt()
_NO_PALETTE = "not kept: its palette and indices, only their colours"


def load(
    source: ImageLike,
    read_options: ReadOptions,
    *,
    with_origin: bool = False,
    excerpt: Excerpt = _WHOLE,
    save_options: Mapping[str, Any] | None = None,
) -> Picture:
    """Read a file, a PIL image or an array as a `Picture`, and warn of each loss that matters.

    `with_origin` records a file's hash. `save_options` are given only by Pillow's `save`, and are
    the metadata that was passed to it.
    """
    path = path_of(source)
    with naming(source):
        if isinstance(source, Image.Image):
            picture = _read_pillow(source, read_options, save_options)
        elif is_file(source):
            picture, excerpt = _read_source(source, read_options, excerpt, with_origin)
        else:
            picture = _read_array(source, read_options)
        is_map = _is_map(picture, path)
        if read_options.channel_axis is not None:
            picture = _with_alpha_as_a_band(picture)
        picture = _with_gaps(_with_mask_beside(picture, path, read_options.limits), read_options)
        picture = replace(picture, is_measurements=is_map or are_measurements(picture))
        picture = excerpt.of(_in_grey(picture) if read_options.gray else picture)
        picture = _with_losses_that_matter(picture, read_options, path)
        warn_of(picture.losses)
    return picture


def warn_of(losses: Iterable[Loss]) -> None:
    for loss in losses:
        warn(loss.cause)


def _read_array(source: Any, read_options: ReadOptions) -> Picture:
    names = getattr(source, "dims", ())
    if isinstance(getattr(source, "dtype", None), np.dtype):  # A lazy array is checked unread.
        read_options.checked_axes(tuple(source.shape), source.dtype, names)
    array = np.asanyarray(source)
    if array.dtype.kind in "SUO" and not isinstance(source, np.ndarray):
        raise TypeError(f"an image is a file, a PIL image or an array, not {type(source).__name__}")
    return read_options.picture_of(
        array, read_options.checked_axes(array.shape, array.dtype, names)
    )


def _read_source(
    source: FileLike, read_options: ReadOptions, excerpt: Excerpt, with_origin: bool
) -> tuple[Picture, Excerpt]:
    """Read a file, and return its picture with what is still to be cut from it.

    A `.pca` file decodes only the part that is wanted.
    """
    path = path_of(source)
    with open_source(source) as file:
        head = peek(file, FIRST_BYTES)  # What is too large is refused before it is all in memory.
        if shape := stated_shape(head):
            read_options.limits.check(*shape)
        elif len(head) == FIRST_BYTES:
            check_stated_size(head, read_options)
        form = format_of(head[:HEAD_SIZE])
        is_named_pca = str(label_of(source)).lower().endswith(".pca")
        is_pca = starts_as_pca(file) or (excerpt.salvage and is_named_pca and form is None)
        left = _WHOLE if is_pca else excerpt
        read_file = partial(
            _read_file, read_options=read_options, of_pca=excerpt if is_pca else None, path=path
        )
        if not with_origin:
            return read_file(file), left
        steady = SteadyFile(file)
        with io.BufferedReader(steady) as buffered:
            picture = read_file(buffered)
            origin = steady.origin()._replace(format=form.name if form else "")
    # A file whose suffix is not its format's is restored under that same name.
    if form and path and path.suffix.lower() not in form.suffixes:
        picture = picture.with_metadata(format=form.name)
    return picture.with_metadata(origin=origin), left


def _read_file(
    file: IO[bytes], read_options: ReadOptions, of_pca: Excerpt | None, path: Path | None
) -> Picture:
    if of_pca is None:
        picture = read_image_file(file, read_options)
        is_doubtful = picture.metadata.tiff and picture.alpha is not None
        if is_doubtful and not has_true_alpha(picture, is_map=_is_map(picture, path)):
            return _with_alpha_as_a_band(picture)
        return picture
    picture = decode_excerpt(file.read(), read_options.limits, of_pca).picture
    # Its pixels are no longer those of the file that it was made from.
    return picture.with_metadata(origin=None, shrunk_from=None)


def _read_pillow(
    image: Image.Image, read_options: ReadOptions, save_options: Mapping[str, Any] | None
) -> Picture:
    read_options.limits.check(image.height, image.width, len(image.getbands()))
    is_being_saved = save_options is not None
    frames = getattr(image, "n_frames", 1)
    file = getattr(image, "fp", None)
    is_undecoded = file is not None and not file.closed and getattr(image, "tile", None)
    is_whole_file = image.tell() == 0 and (frames == 1 or image.format == "TIFF")
    if not is_being_saved and is_undecoded and is_whole_file and image.format in _DEEP_FORMATS:
        assert file is not None
        file.seek(0)  # Our own readers give it whole and at full depth.
        data, options = io.BytesIO(file.read()), replace(read_options, is_stored=False)
        is_pca = (
            image.format == "PCA"
        )  # The mode of any other states its alpha, so it is not guessed.
        picture = (
            _read_file(data, options, _WHOLE, None) if is_pca else read_image_file(data, options)
        )
        if image.format == "TIFF" or picture.metadata.orientation == orientation_of(image):
            losses = tuple(each for each in picture.losses if each.kind is not Lost.METADATA)
            return replace(picture, metadata=stripped(picture.metadata), losses=losses)
    try:
        picture = turned_upright(read_callers_image(image, save_options or {}))
    except OSError as error:
        raise UnreadableFileError(f"the PIL image cannot be decoded: {error}") from error
    if not is_being_saved and frames > 1 and image.tell() == 0 and image.format != "MPO":
        picture = picture.with_loss(
            f"only the present one of its {frames} frames is read", Lost.MEANING
        )
    return picture.with_metadata(orientation=1)


def _is_map(picture: Picture, path: Path | None) -> bool:
    return picture.metadata.is_georeferenced or bool(path and has_map_sidecar(path))


def _with_alpha_as_a_band(picture: Picture) -> Picture:
    whole = picture.with_alpha_as_a_band()
    return whole.with_loss(_NO_PALETTE) if picture.palette and whole is not picture else whole


def _with_mask_beside(picture: Picture, path: Path | None, limits: Limits) -> Picture:
    """Add the mask that GDAL keeps beside a file as `NAME.msk`, if there is one."""
    if (
        path is None
        or picture.mask is not None
        or not os.path.isfile(beside := Path(f"{path}.msk"))
    ):
        return picture
    with naming(beside), open_source(beside) as file:
        return replace(picture, mask=read_image_file(file, ReadOptions(limits)).bands() == 0)


def _with_gaps(picture: Picture, read_options: ReadOptions) -> Picture:
    """Turn into gaps what is not finite, equals a value for nodata, or is under a mask."""
    height, width, bands = shape = picture.samples.shape
    mask, palette, own = picture.mask, picture.palette, picture.nodata
    if mask is not None and mask.shape[2] > bands and picture.alpha is not None:
        picture = replace(picture, mask=(mask := mask[:, :, :bands]))
    if mask is not None and mask.shape not in ((height, width, 1), shape):
        raise SampleError("its mask has another size or number of bands")
    if read_options.nodata is not None and palette and read_options.keeps_indices and mask is None:
        # Every index is kept exactly, so it is enough to note which means missing, as GDAL does.
        return replace(picture, metadata=picture.metadata.with_nodata_tag(read_options.nodata))
    given = nodata_as(read_options.nodata, picture.samples.dtype)
    # Unless its gaps are marked, a picture has room for only one value that means missing.
    if read_options.is_cube and (given is None or own in (None, given)):
        return picture if given is None else replace(picture, nodata=given)
    if not picture.gaps or mask is not None:  # A `.pca` file has them already.
        masked = None if mask is None else np.broadcast_to(mask, shape)
        picture = with_missing(replace(picture, mask=None), own, masked=masked)
    if given is not None:
        picture = with_missing(picture, given)
    return (
        picture.with_loss(_NO_PALETTE, Lost.SAMPLES if mask is not None else Lost.METADATA)
        if palette and not picture.palette
        else picture
    )


def _in_grey(picture: Picture) -> Picture:
    if (grey := picture.to_gray()) is picture:
        return picture
    grey = replace(grey, metadata=without_pictures(grey.metadata))
    lost = picture.metadata.names_without(grey.metadata)
    return grey.with_loss(f"not kept in grey: {lost}") if lost else grey


def _with_losses_that_matter(
    picture: Picture, read_options: ReadOptions, path: Path | None
) -> Picture:
    if read_options.is_stored and (
        picture.metadata.is_signed or (path and has_signature_sidecar(path))
    ):
        picture = picture.with_loss(
            "it is signed, and the signature holds only for the file's own bytes"
        )
    losses = (
        each for each in picture.losses if read_options.is_stored or each.kind is not Lost.METADATA
    )
    return replace(picture, losses=tuple(dict.fromkeys(losses)))


def read(
    source: ImageLike,
    *,
    gray: bool = False,
    region: Box | None = None,
    size: int | None = None,
    salvage: bool = False,
    grain: bool = True,
    max_pixels: int | None = None,
) -> NDArray[Any]:
    """Read any supported image, a `.pca` file included, into an array.

    Parameters
    ----------
    source : file, PIL image or array
        A file is recognised by its content, and turned upright if its metadata says so.
    gray : bool
        Convert to grey first.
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
    image : ndarray, shape (H, W) or (H, W, C)
        A new array, in the source's own sample type. Alpha, if any, is the last channel.

    Examples
    --------
    >>> imgpca.read("images/astronaut.png").shape
    (512, 512, 3)
    """
    read_options = ReadOptions(Limits(max_pixels), gray=gray)
    array = load(source, read_options, excerpt=Excerpt(region, size, salvage, grain)).array()
    # What was decoded is new already, but a caller's own array must not be handed back.
    return np.require(array, requirements=["C", "W"]) if is_file(source) else array.copy(order="C")
