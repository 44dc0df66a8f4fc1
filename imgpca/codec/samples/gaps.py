"""The section for samples that a method does not code: missing ones, and far outliers."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.fields import Reader, chunk, damaged, numbers
from imgpca.codec.container.header import Header
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.container.tiling import Area, inside, size_of
from imgpca.codec.samples.grids import pack_values, read_values
from imgpca.errors import LimitError
from imgpca.image.arrays.gaps import Gaps
from imgpca.image.picture import Picture

_MOST_VALUES = 1 << 24


def gap_sections(picture: Picture, outliers: Gaps | None = None) -> dict[int, bytes]:
    gaps = picture.gaps
    empty = np.zeros(0, picture.samples.dtype)
    if gaps is None and outliers is None and picture.nodata is None:
        return {}
    if gaps and len(gaps.values) > _MOST_VALUES:
        raise LimitError(
            f"{len(gaps.values):,} different values under its mask is over the limit of"
            f" {_MOST_VALUES:,}; give the masked samples one value first"
        )
    tables = (
        empty if picture.nodata is None else np.array([picture.nodata]),
        gaps.values if gaps else empty,
        outliers.values if outliers else empty,
    )
    section = b"".join(map(pack_values, tables)) + numbers(bool(gaps and gaps.is_masked))
    labels = gaps.labels if gaps else None
    if outliers:
        shifted = np.where(outliers.labels, outliers.labels + np.uint32(len(tables[1])), 0)
        labels = shifted if labels is None else np.where(labels, labels, shifted)
    if labels is not None:
        from imgpca.codec.patterns import tiles  # Numba is slow to import.

        is_shared = bool((labels == labels[:, :, :1]).all())
        coded = tiles.encode(labels[:, :, :1] if is_shared else labels, 1)
        assert coded is not None
        section += numbers(is_shared) + chunk(coded)
    return {Tag.GAPS: section}


def read_nodata(sections: Sections, dtype: np.dtype[np.generic]) -> object:
    found = read_values(Reader(sections[Tag.GAPS]), dtype, 0, 1) if Tag.GAPS in sections else ()
    if len(found) and dtype.kind == "b":
        raise damaged("bool samples have no nodata")
    return next(iter(found), None)


def with_gaps(picture: Picture, sections: Sections, header: Header, area: Area) -> Picture:
    """Add a file's gaps to `picture`, which is that `area` of the image."""
    if Tag.GAPS not in sections:
        return picture
    reader = Reader(sections[Tag.GAPS])
    height, width, channels = header.shape
    most = min(2 * height * width * channels + 1, _MOST_VALUES)  # A mask may repeat a value.
    _, missing, exact = (read_values(reader, picture.samples.dtype, 0, most) for _ in range(3))
    is_masked = bool(reader.number("the flag for a mask", 0, min(len(missing), 1)))
    if len(missing) + len(exact) == 0:
        return picture
    from imgpca.codec.patterns import tiles

    is_shared = reader.number("the flag for shared gaps", 0, 1)
    pages = 1 if is_shared else channels
    found = np.empty((*size_of(area), pages), np.min_scalar_type(len(missing) + len(exact)))

    def keep(piece: Area, labels: NDArray[Any]) -> None:
        if labels.max() > len(missing) + len(exact) or not np.isfinite(exact).all():
            raise damaged("a gap has no value")
        found[inside(piece, area)] = labels

    tiles.decode(reader.chunk(), (height, width, pages), area, keep)
    labels = np.broadcast_to(found, picture.samples.shape)
    if len(exact):
        is_exact = labels > len(missing)
        outliers = Gaps(np.where(is_exact, labels.astype(np.uint32) - len(missing), 0), exact)
        picture = picture.with_samples(outliers.put_into(picture.samples))
        labels = labels * ~is_exact
    return replace(picture, gaps=Gaps(labels, missing, is_masked) if len(missing) else None)
