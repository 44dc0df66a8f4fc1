"""A TIFF as a picture, with the layout and the tags that let it be written the same way."""

from dataclasses import replace
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from imgpca.image.arrays.axes import axes_of
from imgpca.image.arrays.gaps import nodata_as
from imgpca.image.conversion import unpremultiply
from imgpca.image.formats.tiff import colour, tags
from imgpca.image.formats.tiff.accounting import account
from imgpca.image.formats.tiff.decoding import decode_page, nodata_of, orientation_of
from imgpca.image.formats.tiff.pages import Stack, find_stack
from imgpca.image.ledger import Ledger
from imgpca.image.metadata.carried import TiffLayout, is_resolution
from imgpca.image.picture import Palette, from_bands
from imgpca.image.read_options import Read, ReadOptions


def read_tiff(file: IO[bytes], read_options: ReadOptions) -> Read:
    ledger = Ledger()
    with tifffile.TiffFile(file, name="image.tif", _multifile=False) as tiff:
        stack = find_stack(tiff, read_options.limits, ledger)
        page = stack.pages[0]
        layout = _with_channel_axis(_layout_of(stack), read_options.channel_axis)
        read_options.limits.check(*layout.as_axes.picture_shape)
        nodata = nodata_of(page, ledger)
        if page.bitspersample == 24 and page.dtype.kind != "f":
            ledger.changes_samples(
                "its 24-bit values may be wrong: writers disagree on their byte order"
            )
        is_single = layout.as_axes.picture_shape[2] == page.samplesperpixel
        metadata = tags.read_metadata(file, stack.pages, ledger, _stored_form(page))
        orientation = orientation_of(page)
        if orientation != 1 and (tiff.is_geotiff or tiff.is_ome):
            ledger.loses("it is turned upright, but its GeoTIFF or OME tags describe it as stored")
        bands = layout.as_axes.to_bands(stack.samples(nodata))
        bands, layout, palette = _as_seen(bands, layout, stack, ledger)
        mask = None if stack.mask is None else _mask_in(stack.mask)
        if read_options.is_stored:
            account(file, tiff, stack.unlisted, ledger)

    has_alpha = is_single and any(kind in colour.ALPHAS for kind in layout.extra_samples[-1:])
    if has_alpha and layout.extra_samples[-1] == EXTRASAMPLE.ASSOCALPHA:
        ledger.drops("premultiplied form; the colours are divided by alpha")
        bands = unpremultiply(bands, ledger)
        layout = replace(layout, extra_samples=(*layout.extra_samples[:-1], EXTRASAMPLE.UNASSALPHA))
    if page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB):
        metadata = replace(metadata, profile=b"")
    picture = from_bands(
        bands[:, :, 0] if len(layout.shape) == 2 else bands,
        replace(metadata, tiff=layout, page_order=stack.order),
        has_alpha=has_alpha,
        is_rgb=is_single and layout.photometric == PHOTOMETRIC.RGB,
        fills_gaps=False,
    )
    missing = None if palette else nodata_as(_nodata_as_seen(nodata, page), picture.samples.dtype)
    return Read(replace(picture, mask=mask, palette=palette, nodata=missing), ledger, orientation)


def _mask_in(page: Any) -> NDArray[np.bool_]:
    hidden = decode_page(page, None) == 0
    return np.moveaxis(hidden, 0, 2) if page.axes == "SYX" else np.atleast_3d(hidden)


def _nodata_as_seen(nodata: float | None, page: Any) -> float | None:
    """Stretch and invert the nodata value, as the samples are."""
    if page.dtype.kind not in "ub" or isinstance(page.bitspersample, tuple) or nodata is None:
        return nodata
    if nodata_as(nodata, np.dtype(np.uint64)) is None or nodata >= 2**page.bitspersample:
        return None
    dtype = np.result_type(page.dtype, np.uint8)
    seen = colour.widened(np.full((1, 1, 1), nodata, dtype), page.bitspersample)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        seen = colour.inverted(seen, page.bitspersample, 1)
    return int(seen.item())


def _stored_form(page: Any) -> tuple[int, ...]:
    form = [tags.COMPRESSION, tags.PREDICTOR]
    if page.photometric in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE):
        form += [tags.PHOTOMETRIC, tags.COLOUR_MAP]
    return (*form, tags.BITS) if page.bitspersample not in (8, 16, 32, 64) else tuple(form)


def _layout_of(stack: Stack) -> TiffLayout:
    page = stack.pages[0]
    resolution: tuple[int, ...] = ()
    fractions = [page.tags.valueof(name) for name in ("XResolution", "YResolution")]
    if all(isinstance(fraction, tuple) for fraction in fractions):
        resolution = (*fractions[0], *fractions[1], int(page.resolutionunit))
    extra = tuple(map(int, page.extrasamples))
    resolution = resolution if is_resolution(resolution) else ()
    photometric = int(page.photometric)
    return TiffLayout(stack.shape, stack.axes, photometric, extra, page.description, resolution)


def _with_channel_axis(layout: TiffLayout, channel_axis: int | None) -> TiffLayout:
    """Apply a user's `channel_axis` to a layout.

    An array that was saved with its channels last has its rows for pages.
    """
    if channel_axis is None or "S" in layout.axes or len(layout.shape) < 3:
        return layout
    axes = axes_of(layout.shape, channel_axis)
    layout = replace(layout, channel=axes.channel)
    return layout if axes.plane == layout.as_axes.plane else replace(layout, axes=axes.letters)


def _as_seen(
    bands: NDArray[Any], layout: TiffLayout, stack: Stack, ledger: Ledger
) -> tuple[NDArray[Any], TiffLayout, Palette | None]:
    """Convert stored `bands`, shape (height, width, pages × samples), to the values that are
    seen.
    """
    page = stack.pages[0]
    if colour.is_converted(page):
        bands = colour.to_rgb(bands, page, ledger)
        shape = [
            3 if axis == "S" else size for axis, size in zip(layout.axes, layout.shape, strict=True)
        ]
        return bands, replace(layout, shape=tuple(shape), photometric=PHOTOMETRIC.RGB), None
    if page.photometric == PHOTOMETRIC.PALETTE and not layout.is_imagej:
        indices = bands.astype(np.uint8 if bands.dtype == bool else bands.dtype, copy=False)
        tables = [
            colour.colours_of(stack.pages[place])
            for place in stack.order or range(len(stack.pages))
        ]
        layout = replace(
            layout, shape=(*layout.shape, 3), axes=layout.axes + "S", photometric=PHOTOMETRIC.RGB
        )
        if all(np.array_equal(table, tables[0]) for table in tables):
            palette = Palette(indices, tables[0])
            return palette.expand(), layout, palette
        ledger.changes_samples("its pages have different palettes, so only their colours are read")
        if len({table.dtype for table in tables}) > 1:
            tables = [table * np.uint16(257 if table.dtype == np.uint8 else 1) for table in tables]
        return np.dstack([table[indices[:, :, n]] for n, table in enumerate(tables)]), layout, None

    bands = colour.widened(bands, page.bitspersample)
    photometric = layout.photometric
    if photometric == PHOTOMETRIC.MINISWHITE and bands.dtype.kind == "u":
        bands = colour.inverted(bands, page.bitspersample, colour.grey_stride(layout))
        photometric = PHOTOMETRIC.MINISBLACK
    # ImageJ's palette only tints measurements, and the JPEG decoder has converted YCbCr.
    seen: dict[int, int] = {
        PHOTOMETRIC.PALETTE: PHOTOMETRIC.MINISBLACK,
        PHOTOMETRIC.YCBCR: PHOTOMETRIC.RGB,
    }
    return bands, replace(layout, photometric=seen.get(photometric, photometric)), None
