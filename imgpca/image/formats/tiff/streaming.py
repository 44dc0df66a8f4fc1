"""Writes a float GeoTIFF tile by tile, for a result that is too large to hold."""

from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from imgpca.image.metadata.carried import GEOREFERENCING_TAGS, NODATA_TAG, Metadata
from imgpca.image.metadata.ifd import ASCII

_TILE = 256
_LARGEST_PLAIN = 2**31  # Well under 4 GB, since the tiles at the edges are padded.


def write_float_tiff(
    file: IO[bytes],
    shape: tuple[int, int, int],
    values_in: Callable[[tuple[slice, slice]], NDArray[Any]],
    source: Metadata,
) -> None:
    """Write a TIFF of floats tile by tile.

    It lies where its `source` does on the map, and NaN means missing.
    """
    height, width, bands = shape
    side = _TILE if bands <= 64 else _TILE // 4
    dialect, pages = source.page_tags()
    place = [
        (
            entry.tag,
            entry.type,
            None if entry.type == ASCII else len(dialect.numbers(entry)),
            entry.data,
            True,
        )
        for page in pages[:1]
        for entry in page
        if entry.tag in GEOREFERENCING_TAGS
    ]

    def tiles() -> Iterator[NDArray[np.float32]]:
        for top in range(0, height, side):
            for left in range(0, width, side):
                values = values_in((slice(top, top + side), slice(left, left + side)))
                yield values.astype(dialect.order + "f4")

    tifffile.imwrite(
        file,
        tiles(),
        shape=shape if bands > 1 else shape[:2],
        dtype=np.float32,
        byteorder=dialect.order,
        bigtiff=4 * height * width * bands > _LARGEST_PLAIN,
        photometric="minisblack",
        planarconfig="contig" if bands > 1 else None,
        tile=(side, side),
        maxworkers=1,
        metadata=None,
        software=False,
        extratags=[*place, (NODATA_TAG, ASCII, None, b"nan\0", True)],
    )
