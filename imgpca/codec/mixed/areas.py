"""Finds the photos on a page, to the pixel."""

import math
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.tiling import Area, coarsen, overlap, size_of

Mask = NDArray[np.bool_]
_CELL = 8
_SMALLEST = 3  # In cells, each way.
_SAMPLED_ROWS = 48
_LEAST_FLAT_SHARE = 0.04
_LEAST_BACKGROUND = 0.002  # A colour that lies flat on this share of the page is a background.
_MOST_GROUND_IN_A_CELL = 0.15
_LEAST_CHANGE_IN_A_CELL = 0.2
_FARTHEST_EDGE = 2 * _CELL
_RAGGED = 2.5  # An outline this much longer than its box's costs more than it saves.
_LEAST_CAPTION = 8
_MOST_PHOTO = 0.95  # With more of the picture than this, it is a photo and no page.
_LEAST_SURROUNDED = 0.6
_HARD_EDGE = 0.2  # Of the way from black to white.
_FEWEST_EDGES = 200  # About a word or two.


class Found(NamedTuple):
    area: Area
    is_photo: Mask
    """Within the area. A caption on the photo, or the page around its corners, is not."""


def _colours(samples: NDArray[Any]) -> NDArray[Any]:
    """Pack each pixel into one integer."""
    colours = samples[..., 0].astype(f"u{4 * samples.itemsize}")
    for channel in range(1, samples.shape[-1]):
        colours <<= 8 * samples.itemsize
        colours |= samples[..., channel]
    return colours


def _is_flat(above: NDArray[Any], below: NDArray[Any]) -> Mask:
    here = below[:, 1:]
    return (here == below[:, :-1]) & (here == above[:, 1:]) & (here == above[:, :-1])


def _has_ground(samples: NDArray[Any]) -> bool:
    """Tell whether a few flat colours cover much of a picture.

    This quick look is all that a plain photo costs.
    """
    # Not the first or the last row, where a scan often has a flat rim.
    rows = np.linspace(1, len(samples) - 1, _SAMPLED_ROWS + 2).astype(int)[1:-1]
    here = _colours(samples[rows])
    flat = here[:, 1:][_is_flat(_colours(samples[rows - 1]), here)]
    counts = np.sort(np.unique(flat, return_counts=True)[1])
    return bool(counts[-3:].sum() >= _LEAST_FLAT_SHARE * here.size)


def find_photos(samples: NDArray[Any]) -> list[Found]:
    if min(samples.shape[:2]) < _SMALLEST * _CELL or not _has_ground(samples):
        return []
    colours = _colours(samples)
    flat = colours[1::2, 1:][_is_flat(colours[:-1:2], colours[1::2])]
    values, counts = np.unique(flat, return_counts=True)
    is_ground = np.isin(colours, values[2 * counts >= max(_LEAST_BACKGROUND * colours.size, 256)])
    changes = np.zeros(colours.shape, bool)
    changes[1:, 1:] = (colours[1:, 1:] != colours[:-1, 1:]) & (colours[1:, 1:] != colours[1:, :-1])
    cells = (_cell_means(is_ground) < _MOST_GROUND_IN_A_CELL) & (
        _cell_means(changes) >= _LEAST_CHANGE_IN_A_CELL
    )
    if cells.sum() < _SMALLEST**2:
        return []
    from scipy import ndimage  # It is slow to import.

    cells = ndimage.binary_opening(cells, np.ones((_SMALLEST, _SMALLEST)))
    boxes = ndimage.find_objects(ndimage.label(cells)[0])
    areas: list[Any] = [
        tuple(slice(_CELL * side.start, _CELL * side.stop) for side in box) for box in boxes
    ]
    areas = _merged([_grown(area, colours, is_ground) for area in _merged(areas)])
    # Deep shadow or a clipped sky is flat too, but only a cut-out's background surrounds the photo.
    is_full = sum(math.prod(size_of(area)) for area in areas) > _MOST_PHOTO * colours.size
    if is_full and _rim(is_ground).mean() < _LEAST_SURROUNDED:
        return []
    cells = np.pad(cells, ((0, 1), (0, 1)))
    found = [Found(area, _photo_mask(area, colours, is_ground, cells)) for area in areas]
    if sum(np.count_nonzero(each.is_photo) for each in found) > _MOST_PHOTO * colours.size:
        return []
    return [each for each in found if each.is_photo.any()]


def has_text_and_photos(samples: NDArray[Any]) -> bool:
    """Tell whether a picture is a page with photos on it.

    A cut-out, or a photo with a clipped sky, has no hard edges beside its photos.
    """
    if not (found := find_photos(samples)):
        return False
    band = samples[:, :, samples.shape[2] // 2].astype(np.int32)
    is_hard = np.abs(np.diff(band, prepend=band[:, :1])) > _HARD_EDGE * np.iinfo(samples.dtype).max
    for (rows, columns), _ in found:
        is_hard[rows, columns.start : columns.stop + 1] = False
    return bool(np.count_nonzero(is_hard) >= _FEWEST_EDGES)


def _rim(values: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def _cell_means(mask: Mask) -> NDArray[Any]:
    from skimage.measure import block_reduce

    rows, columns = (side - side % _CELL for side in mask.shape)
    return block_reduce(mask[:rows, :columns], _CELL, np.sum) / _CELL**2


def _merged(areas: list[Any]) -> list[Area]:
    """Merge the areas until none overlap."""
    while pair := next((p for p in combinations(areas, 2) if min(size_of(overlap(*p)))), None):
        sides = zip(*pair, strict=True)
        union = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in sides)
        areas = [area for area in areas if area not in pair] + [union]
    return areas


def _grown(area: Area, colours: NDArray[Any], is_ground: Mask) -> Area:
    """Move each side out to the first line of one colour, if one is near the photo's end."""
    box = list(area)
    for axis in (0, 1, 0, 1):
        lines, backgrounds = (
            np.moveaxis(each, axis, 0)[:, box[1 - axis]] for each in (colours, is_ground)
        )
        start = box[axis].start - _reach(
            lines[: box[axis].start][::-1], backgrounds[: box[axis].start][::-1]
        )
        stop = box[axis].stop + _reach(lines[box[axis].stop :], backgrounds[box[axis].stop :])
        box[axis] = slice(start, stop)
    return box[0], box[1]


def _reach(lines: NDArray[Any], backgrounds: Mask) -> int:
    photo = 0
    for count, (line, background) in enumerate(zip(lines, backgrounds, strict=True)):
        if np.count_nonzero(line[1:] != line[:-1]) <= len(line) // 100 and background.any():
            return count
        if background.mean() < 0.5 and photo == count:
            photo += 1
        elif count - photo > _FARTHEST_EDGE:
            return photo
    return len(lines)


def _photo_mask(area: Area, colours: NDArray[Any], is_ground: Mask, cells: Mask) -> Mask:
    from scipy import ndimage

    own = colours[area]
    is_page = np.zeros(own.shape, bool)
    ring = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in area)
    outside = _rim(colours[ring])
    is_calm = _is_calm(own)
    values, counts = np.unique(own[is_ground[area] | is_calm], return_counts=True)
    for colour in values[np.argsort(-counts)[:8]]:
        is_colour = own == colour
        is_outside = np.mean(outside == colour) > 0.1
        if not is_outside and np.count_nonzero(is_colour & is_calm) < _LEAST_CAPTION**2 // 2:
            continue
        labels, _ = ndimage.label(is_colour)
        sizes = np.bincount(labels.ravel())
        for number, box in enumerate(ndimage.find_objects(labels), 1):
            if sizes[number] < 4:
                continue
            shape = labels[box] == number
            sides = (shape[0], shape[-1], shape[:, 0], shape[:, -1])
            touches = any(s.start == 0 or s.stop == n for s, n in zip(box, own.shape, strict=True))
            if min(shape.shape) >= _LEAST_CAPTION and min(side.mean() for side in sides) > 0.8:
                is_page[box] |= ndimage.binary_fill_holes(shape)
            elif touches and is_outside and not _is_ragged(shape):
                is_page[box] |= shape
    if not is_page.any():
        return ~is_page
    # What is left is photo if it is joined to a photo's cells. Letters beside it are not.
    labels, _ = ndimage.label(~is_page)
    top, left = (side.start % _CELL for side in area)
    seeds = cells[coarsen(area, _CELL)].repeat(_CELL, 0).repeat(_CELL, 1)[top:, left:]
    joined = np.unique(labels[seeds[: len(own), : own.shape[1]]])
    return np.isin(labels, joined[joined > 0])


def _is_calm(colours: NDArray[Any]) -> Mask:
    return np.pad(_is_flat(colours[:-1], colours[1:]), ((1, 0), (1, 0)))


def _is_ragged(shape: Mask) -> bool:
    from scipy import ndimage

    whole = np.pad(ndimage.binary_fill_holes(shape), 1)
    outline = sum(np.count_nonzero(np.diff(whole, axis=axis)) for axis in (0, 1))
    return bool(outline > _RAGGED * 2 * sum(shape.shape))
