"""The forms in which a picture is handed to the methods: on a grid, by rank, or as indices."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.envelope import Assembler, Envelope
from imgpca.codec.request import EncodeRequest
from imgpca.codec.samples.curves import seen_grid
from imgpca.codec.samples.fitting import fit_grid, fit_ranks
from imgpca.codec.samples.gaps import gap_sections
from imgpca.codec.target import Promise, Target
from imgpca.errors import option
from imgpca.image.arrays.gaps import Gaps, gaps_at
from imgpca.image.arrays.ranges import robust_range
from imgpca.image.picture import Picture

_FARTHEST_CODED = 256  # In robust ranges. With outliers past this, no step is fine enough.


def band_bounds(picture: Picture, target: Target) -> NDArray[np.float64] | None:
    if target.relative_error is not None:  # The stand-ins for missing samples lie within the range.
        lows, highs = (
            end(picture.samples, axis=(0, 1)).astype(np.float64) for end in (np.min, np.max)
        )
        halves = target.relative_error * (highs / 2) - target.relative_error * (lows / 2)
        return 2 * np.minimum(halves, np.finfo(np.float64).max / 2)  # A whole range may overflow.
    return (
        None if target.max_error is None else picture.for_each_band(target.max_error, "max_error")
    )


def requests_for(
    picture: Picture,
    target: Target,
    assembler: Assembler,
    encode_part: Callable[[Picture, Target], bytes],
) -> Iterator[EncodeRequest]:
    bounds = band_bounds(picture, target)
    notes: tuple[str, ...] = ()
    promised = None if bounds is None else float(bounds.max())
    if picture.palette:
        indices = Picture(picture.palette.indices)
        grid, exact = fit_grid(indices.samples, None)
        envelope = Envelope(picture, grid.sections(), assembler, promised)
        yield EncodeRequest(indices, target, grid, exact, envelope, encode_part, is_indexed=True)
        if bounds is not None:  # Indices may be class numbers, so no bound but 0 applies.
            return
        metadata = picture.metadata.with_nodata_tag(None)  # It names an index.
        keeps = option("max_error", 0)
        notes = (f"not kept: its palette and indices, only their colours; {keeps} keeps them",)
        if lost := picture.metadata.names_without(metadata):
            notes += (f"not kept without the palette: {lost}",)
        picture = replace(picture, palette=None, metadata=metadata)

    outliers = None
    if target.promise is Promise.QUALITY and picture.samples.itemsize > 1:
        picture, outliers = _without_far_outliers(picture)
    real = samples = picture.samples
    if picture.valid is not None:  # Smooth stand-ins would hide a grid that the rest lie on.
        real = samples[picture.valid]
        samples = np.where(picture.valid, samples, samples.min(axis=(0, 1)))
    grid, allowed = fit_grid(samples, bounds)
    is_photo = picture.is_rgb and picture.samples.dtype == np.uint8 and allowed.any()
    if (
        bounds is not None
        and not is_photo
        and (bounds == bounds[0]).all()
        and (ranks := fit_ranks(real, grid, bounds[0]))
    ):
        grid = ranks
        allowed = 0 * allowed
    gaps = gap_sections(picture, outliers)
    envelope = Envelope(picture, grid.sections() | gaps, assembler, promised)
    request = EncodeRequest(picture, target, grid, allowed, envelope, encode_part, notes=notes)
    if request.tune == "eye" and (seen := seen_grid(picture, target)):
        envelope = Envelope(picture, seen.grid.sections() | gaps, assembler)
        yield replace(request, grid=seen.grid, envelope=envelope, white=seen.white)
    yield request


def by_rank(request: EncodeRequest) -> EncodeRequest:
    """Use ranks for an exact method that stands in for a lossy one. A bound has had its ranks."""
    picture = request.picture
    if request.target.is_bounded or request.is_indexed or picture.gaps:
        return request
    if not (ranks := fit_ranks(picture.samples, request.grid, 0)):
        return request
    envelope = copy(request.envelope)
    rest = {
        tag: body for tag, body in envelope.shared.items() if tag not in request.grid.sections()
    }
    envelope.shared = ranks.sections() | rest
    return replace(request, grid=ranks, envelope=envelope)


def _without_far_outliers(picture: Picture) -> tuple[Picture, Gaps | None]:
    """Clip the far outliers for the method, and list them to be stored exactly."""
    samples = picture.samples
    low, high = robust_range(samples, picture.valid)
    if low == high or float(samples.max()) - float(samples.min()) <= _FARTHEST_CODED * (high - low):
        return picture, None
    is_far = (samples < low - (high - low)) | (samples > high + (high - low))
    ends = np.array([samples[~is_far].min(), samples[~is_far].max()])
    is_far &= True if picture.valid is None else picture.valid
    return picture.with_samples(samples.clip(*ends)), gaps_at(samples, is_far)
