"""TIFF: pictures, and stacks whose pages and samples become bands."""

import io
import math
from dataclasses import replace
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import UnidentifiedImageError
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from imgpca.errors import UnsupportedFileError, warn
from imgpca.image.common_formats import open_with_pillow, read_common
from imgpca.image.exif import split_exif, upright
from imgpca.image.limits import Limits
from imgpca.image.picture import Metadata, Picture, TiffLayout, from_array, is_resolution

_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_AS_STORED = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)


def read_tiff(file: IO[bytes], limits: Limits) -> Picture:
    with tifffile.TiffFile(file, name="image.tif", _multifile=False) as tiff:
        series = _full_size_series(tiff)
        page = series[0].keyframe
        layout = _layout_of(series)
        limits.check(*layout.picture_shape)
        _check_complete(tiff, series)
        is_single = layout.picture_shape[2] == page.samplesperpixel
        is_jpeg = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
        if page.photometric not in _AS_STORED and not is_jpeg:
            return _read_other_colours(file, limits, page, is_single)

        arrays = [part.asarray(maxworkers=1) for part in series]
        array = (arrays[0] if len(arrays) == 1 else np.stack(arrays)).reshape(layout.shape)
        array, layout = _as_seen(array, layout, page, keeps_indices=tiff.is_imagej)
        orientation, profile = page.tags.valueof("Orientation", 1), page.iccprofile or b""
        has_exif = any(tag in page.tags for tag in ("ExifTag", "GPSTag", "Make", "Copyright"))
        if tiff.is_geotiff:
            warn("its GeoTIFF tags are not kept")

    array = upright(array, orientation, (layout.order[0], layout.order[1]))
    if array.shape != layout.shape:
        layout = _reshaped(layout, array.shape, layout.axes)
    if orientation in (5, 6, 7, 8) and (stored := layout.resolution):
        layout = replace(layout, resolution=(*stored[2:4], *stored[:2], stored[4]))
    bands = array.transpose(layout.order).reshape(layout.picture_shape)
    has_alpha = is_single and any(kind in _ALPHAS for kind in layout.extra_samples[-1:])
    if has_alpha and layout.extra_samples[-1] == EXTRASAMPLE.ASSOCALPHA:
        bands = _unpremultiply(bands)
        layout = replace(layout, extra_samples=(*layout.extra_samples[:-1], EXTRASAMPLE.UNASSALPHA))
    return from_array(
        bands[:, :, 0] if array.ndim == 2 else bands,
        Metadata(profile, _read_exif(file) if has_exif else b"", tiff=layout),
        has_alpha=has_alpha,
        is_rgb=is_single and layout.photometric == PHOTOMETRIC.RGB,
    )


def _full_size_series(tiff: tifffile.TiffFile) -> list[Any]:
    """Every run of pages but thumbnails and masks. All must be alike, to be bands of one image."""
    series = [s for s in tiff.series if not s.keyframe.is_reduced and not s.keyframe.is_mask]
    series = series or tiff.series[:1]
    if not series:
        raise ValueError("it has no pages")
    kinds = dict.fromkeys(f"{'×'.join(map(str, s.shape))} {s.dtype}" for s in series)
    if len(kinds) > 1:
        sizes = dict.fromkeys(f"{s.keyframe.imagewidth}×{s.keyframe.imagelength}" for s in series)
        what, found = ("sizes", sizes) if len(sizes) > 1 else ("kinds", kinds)
        raise UnsupportedFileError(
            f"its pages have different {what} ({', '.join(list(found)[:4])}), so they cannot be"
            " bands of one image; save them as separate files"
        )
    return series


def _check_complete(tiff: tifffile.TiffFile, series: list[Any]) -> None:
    """tifffile fills missing pages with zeros, or stops early, and only logs it."""
    if not series[0].is_truncated and any(page is None for part in series for page in part):
        raise ValueError("some of its pages are missing, or are in other files")
    handle, layout = tiff.filehandle, tiff.tiff
    handle.seek(tiff.pages.next_page_offset or 0)
    if handle.read(layout.offsetsize) != bytes(layout.offsetsize):
        raise ValueError("it ends before its last page")
    if tiff.is_imagej and (tiff.imagej_metadata or {}).get("images", 1) > math.prod(
        series[0].shape
    ) // (series[0].keyframe.size):
        raise ValueError("it ends before its last page")


def _layout_of(series: list[Any]) -> TiffLayout:
    first, page = series[0], series[0].keyframe
    tags = page.tags
    resolution: tuple[int, ...] = ()
    if "XResolution" in tags and "YResolution" in tags:
        resolution = (
            *tags["XResolution"].value,
            *tags["YResolution"].value,
            int(page.resolutionunit),
        )
    shape, axes = tuple(first.shape), first.axes
    if axes.count("Y") != 1 or axes.count("X") != 1:  # Named in the writer's own way.
        shape, axes = (math.prod(shape) // page.size, *page.shape), "I" + page.axes
    extra = tuple(map(int, page.extrasamples))
    if not is_resolution(resolution):
        resolution = ()
    layout = TiffLayout(shape, axes, int(page.photometric), extra, page.description, resolution)
    if len(series) > 1:
        return _reshaped(layout, (len(series), *shape), "Q" + axes)
    return layout


def _reshaped(layout: TiffLayout, shape: tuple[int, ...], axes: str) -> TiffLayout:
    """tifffile's own description states the old shape, so it has to go."""
    description = "" if layout.description.startswith('{"shape"') else layout.description
    return replace(layout, shape=shape, axes=axes, description=description)


def _as_seen(
    array: NDArray[Any], layout: TiffLayout, page: Any, *, keeps_indices: bool
) -> tuple[NDArray[Any], TiffLayout]:
    """From stored samples to the picture that they stand for."""
    photometric = PHOTOMETRIC(layout.photometric)
    if photometric == PHOTOMETRIC.PALETTE and not keeps_indices:
        if page.samplesperpixel > 1:
            raise UnsupportedFileError(
                "a palette with extra samples is not supported; save as RGBA"
            )
        table = page.colormap.T
        if table.max() > 255 and np.isin(table & 255, 0).all() | (table % 257 == 0).all():
            table = table >> 8
        array = table.astype(np.uint8 if table.max() < 256 else np.uint16)[array.astype(np.intp)]
        layout = _reshaped(layout, array.shape, layout.axes + "S")
        return array, replace(layout, photometric=PHOTOMETRIC.RGB)

    bits = page.bitspersample
    if isinstance(bits, int) and bits < 8:
        array, bits = (array.astype(np.uint16) * 255 // (2**bits - 1)).astype(np.uint8), 8
    if photometric == PHOTOMETRIC.PALETTE:
        warn("ImageJ's colour table is not kept; the samples are")
        photometric = PHOTOMETRIC.MINISBLACK
    elif photometric == PHOTOMETRIC.YCBCR:
        photometric = PHOTOMETRIC.RGB  # The JPEG decoder has converted it.
    elif photometric == PHOTOMETRIC.MINISWHITE and array.dtype.kind == "u":
        inverted = 2**bits - 1 - array
        if any(kind in _ALPHAS for kind in layout.extra_samples[-1:]):
            axis = layout.axes.index("S")
            np.moveaxis(inverted, axis, 0)[-1] = np.moveaxis(array, axis, 0)[-1]
        array, photometric = inverted, PHOTOMETRIC.MINISBLACK
    return array, replace(layout, photometric=photometric)


def _read_other_colours(file: IO[bytes], limits: Limits, page: Any, is_single: bool) -> Picture:
    """CMYK, Lab and plain YCbCr, which Pillow converts."""
    name = getattr(page.photometric, "name", page.photometric)
    refusal = UnsupportedFileError(f"this kind of TIFF ({name}) is not supported; save it as RGB")
    if not is_single or page.extrasamples:
        raise refusal
    try:
        picture = read_common(file, limits)
    except UnidentifiedImageError:
        raise refusal from None
    if page.bitspersample != 8:
        warn(f"its {page.bitspersample}-bit {name} samples are cut to 8 bits")
    return picture


def _unpremultiply(bands: NDArray[Any]) -> NDArray[Any]:
    is_float = bands.dtype.kind == "f"
    white, alpha = 1 if is_float else np.iinfo(bands.dtype).max, bands[:, :, -1:]
    colour = bands[:, :, :-1] * (white / np.where(alpha > 0, alpha, white))
    colour = colour if is_float else np.rint(colour).clip(0, white)
    return np.dstack([colour.astype(bands.dtype), alpha])


def _read_exif(file: IO[bytes]) -> bytes:
    try:
        return split_exif(open_with_pillow(file))[1]
    except UnidentifiedImageError:
        warn("its EXIF is not kept")
        return b""


def encode_tiff(picture: Picture) -> bytes:
    array, layout = picture.array(), picture.metadata.tiff
    options: dict[str, Any] = {"metadata": None}
    if layout is None:
        named = (3 if picture.is_rgb else 1) + (picture.alpha is not None)
        extra = [EXTRASAMPLE.UNSPECIFIED] * (np.atleast_3d(array).shape[2] - named)
        extra += [EXTRASAMPLE.UNASSALPHA] * (picture.alpha is not None)
        photometric = PHOTOMETRIC.RGB if picture.is_rgb else PHOTOMETRIC.MINISBLACK
        layout = TiffLayout(array.shape, "YXS"[: array.ndim], photometric, tuple(extra), "", ())
        options["metadata"] = {"axes": layout.axes}
    array = array.reshape([layout.shape[axis] for axis in layout.order])
    array = array.transpose(np.argsort(layout.order))
    if (
        picture.is_rgb
        or layout.extra_samples
        or ("S" in layout.axes and array.shape[layout.axes.index("S")] > 1)
    ):
        is_planar = layout.axes.find("S") < layout.axes.index("X") and array.ndim > 2
        options["planarconfig"] = "separate" if is_planar else "contig"
        options["extrasamples"] = layout.extra_samples or None
    if layout.resolution:
        options["resolution"] = (layout.resolution[:2], layout.resolution[2:4])
        options["resolutionunit"] = layout.resolution[4]
    buffer = io.BytesIO()
    tifffile.imwrite(
        buffer,
        array.astype(np.uint8) * 255 if array.dtype == bool else array,
        photometric=layout.photometric,
        description=layout.description.encode() or None,
        iccprofile=picture.metadata.profile or None,
        **options,
    )
    return buffer.getvalue()
