"""Makes metadata follow a crop or a shrink. What cannot follow is dropped."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from imgpca.image.metadata import chunks, exif, ifd, imagej, photoshop, places
from imgpca.image.metadata.carried import GDAL_NOTES_TAG, NODATA_TAG, Metadata
from imgpca.image.metadata.embedded import without_pictures

_PIXEL_SCALE, _TIE_POINTS, _TRANSFORMATION, _GEO_KEYS = 33550, 33922, 34264, 34735
_RASTER_TYPE_KEY, _PIXEL_IS_POINT = 1025, 2
_CAMERA_MODEL = 50844  # Rational polynomials, from the ground to a pixel.
_FIRST_PRIVATE_TAG = 32768
# The private tags that are known to say nothing of a pixel's size: GeoTIFF's keys, and GDAL's.
_SIZELESS = (_GEO_KEYS, 34736, 34737, GDAL_NOTES_TAG, NODATA_TAG)
_STATISTICS = re.compile(rb'\s*<Item name="STATISTICS_[^>]*>[^<]*</Item>')
_OME_SIZE = re.compile(r"""\s(Physical)?Size([XY])=["'](\d+\.?\d*(?:[eE][-+]?\d+)?)["']""")
_OFFSET_CHUNK, _SCALE_CHUNK = b"oFFs", b"sCAL"


class _Frame(NamedTuple):
    """An old position is `corner` + `scale` × the new one. Each is x, then y."""

    corner: tuple[float, float]
    scale: tuple[float, float]


def reframed(
    metadata: Metadata, whole: tuple[int, int], area: tuple[slice, slice], size: tuple[int, ...]
) -> tuple[Metadata, str]:
    """Restate it for that `area` of an image, resized to `size`. Also the names of what is dropped.

    Sizes are height, then width. A crop's metadata must have been through `for_showing`.
    """
    height, width = size
    if (height, width) == whole:
        return metadata, ""
    rows, columns = area
    scale = ((columns.stop - columns.start) / width, (rows.stop - rows.start) / height)
    frame = _Frame((columns.start, rows.start), scale)
    kept = _without_what_cannot_follow(metadata, is_scaled=scale != (1, 1))
    lost = metadata.names_without(kept)
    kept = places.shrunk(without_pictures(kept), scale[0])
    dpi = kept.dpi and (kept.dpi[0] / scale[0], kept.dpi[1] / scale[1])
    tags = exif.with_size(kept.exif, height, width)
    layout = kept.tiff
    if layout:
        layout = replace(layout, shape=layout.as_axes.with_size(height, width).shape)
        layout = replace(layout, description=_resized_ome(layout.description, size, scale))
        if layout.resolution and scale != (1, 1):
            x, x_over, y, y_over, unit = layout.resolution
            *fractions, _ = exif.resolution_of((x / x_over / scale[0], y / y_over / scale[1]))
            layout = replace(layout, resolution=(*(max(each, 1) for each in fractions), unit))
    dialect, pages = kept.page_tags()
    moved = [_moved_on_the_map(page, dialect, frame) for page in pages]
    return replace(
        kept,
        dpi=dpi if dpi and min(dpi) > 1e-6 else None,
        exif=exif.with_dpi(tags, dpi) if exif.dpi_in(tags) else tags,
        tiff=layout,
        tiff_tags=ifd.new_file(dialect, moved) if any(moved) else b"",
    ), lost


def _without_what_cannot_follow(metadata: Metadata, *, is_scaled: bool) -> Metadata:
    dialect, pages = metadata.page_tags()
    has_regions = pages and imagej.notes_in(pages[0], dialect).keys() & {"ROI", "Overlays", "Plot"}

    def follows(tag: int) -> bool:
        is_known = tag < _FIRST_PRIVATE_TAG or tag in (
            *(() if has_regions else imagej.TAGS),
            _PIXEL_SCALE,
            _TIE_POINTS,
            _TRANSFORMATION,
            *_SIZELESS,
        )
        return tag != _CAMERA_MODEL and (
            not is_scaled or (is_known and tag not in exif.RESOLUTION_TAGS)
        )

    pages = [[entry for entry in page if follows(entry.tag)] for page in pages]
    stale = (_OFFSET_CHUNK, _SCALE_CHUNK) if is_scaled else (_OFFSET_CHUNK,)
    return replace(
        metadata,
        tiff_tags=ifd.new_file(dialect, pages) if any(pages) else b"",
        png_chunks=chunks.join(
            chunk
            for chunk in chunks.split(metadata.png_chunks)
            if chunk.name not in stale
            and not (chunk.keyword == photoshop.KEYWORD and photoshop.has_paths(chunk.hex_bytes))
        ),
        jpeg_rest=None,
        orientation=1,
    )


def _resized_ome(text: str, size: tuple[int, ...], scale: tuple[float, float]) -> str:
    """Update the image's size, and a pixel's, in an OME description."""

    def changed(found: re.Match[str]) -> str:
        axis = "XY".index(found[2])
        value = f"{float(found[3]) * scale[axis]:.9g}" if found[1] else size[1 - axis]
        return f' {found[1] or ""}Size{found[2]}="{value}"'

    return _OME_SIZE.sub(changed, text)


def _moved_on_the_map(page: ifd.Directory, dialect: ifd.Dialect, frame: _Frame) -> list[ifd.Entry]:
    """Move it by section 2.6 of the GeoTIFF specification."""
    keys = ifd.find(page, _GEO_KEYS)
    table = dialect.numbers(keys) if keys else []
    is_point = (
        dict(zip(table[::4], table[3::4], strict=False)).get(_RASTER_TYPE_KEY) == _PIXEL_IS_POINT
    )
    scale = np.array(frame.scale)
    # Positions then count from a pixel's centre, and a larger pixel's centre lies further in.
    corner = np.array(frame.corner) + is_point * (scale - 1) / 2

    size = ifd.find(page, _PIXEL_SCALE)
    pixel = np.array(dialect.numbers(size)[:2] if size else [], float)

    def moved(entry: ifd.Entry) -> ifd.Entry:
        if entry.tag == GDAL_NOTES_TAG:  # Its statistics were those of the whole.
            return entry._replace(data=_STATISTICS.sub(b"", entry.data))
        if entry.tag not in (_PIXEL_SCALE, _TIE_POINTS, _TRANSFORMATION):
            return entry
        values = np.array(dialect.numbers(entry), float)
        with np.errstate(all="ignore"):
            if entry.tag == _PIXEL_SCALE and len(values) >= 2:
                values[:2] *= scale
            elif entry.tag == _TIE_POINTS and len(values) == 6 and len(pixel) == 2:
                # Some readers take it for granted that a lone tie point is at the first pixel.
                values[3:5] += (corner - values[:2]) * pixel * (1, -1)
                values[:2] = 0
            elif entry.tag == _TIE_POINTS and len(values) % 6 == 0:
                points = values.reshape(-1, 6)
                points[:, :2] = (points[:, :2] - corner) / scale
            elif entry.tag == _TRANSFORMATION and len(values) == 16:
                matrix = values.reshape(4, 4)
                matrix[:, 3] += matrix[:, :2] @ corner
                matrix[:, :2] *= scale
        return dialect.entry(entry.tag, ifd.DOUBLE, values.tolist())

    return [moved(entry) for entry in page]
