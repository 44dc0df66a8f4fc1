"""Whether a `.pca` file was made from an original, and what of that original it lacks."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.api.describe import describe
from imgpca.api.loading import load
from imgpca.api.report import Report, report_on
from imgpca.api.settings import shrunk_for_storing
from imgpca.api.sources import head_of, origin_of, read_pca
from imgpca.archiving.restoring import is_restored_as
from imgpca.archiving.stamps import Stamp
from imgpca.codec.decoder import decode_in_full
from imgpca.codec.encoder import erased_colours
from imgpca.codec.file.framing import unpack
from imgpca.errors import ImgpcaError, collect_warnings
from imgpca.image.arrays.axes import Axes
from imgpca.image.arrays.gaps import bits_of
from imgpca.image.formats import BY_NAME, format_of
from imgpca.image.limits import Limits
from imgpca.image.picture import Loss, Picture, from_bands, with_missing
from imgpca.image.read_options import ReadOptions

_MADE_LOSSY = "not kept: its exact pixels, which an earlier `archive` made lossy; archive it again"


class NotMadeFromError(ImgpcaError):
    """A `.pca` file does not stand for the original that it is named after."""


def examine(original: Path, compressed: Path, limits: Limits) -> tuple[Report, tuple[Loss, ...]]:
    """Measure how near a file is to its original, and list each thing that it lacks."""
    try:
        data = read_pca(compressed)
        facts = describe(data)
        decoded = decode_in_full(data, limits)
    except ImgpcaError as damage:
        raise NotMadeFromError(f"{compressed}: {damage.cause}") from damage
    recorded = decoded.metadata.origin
    is_its_source = bool(recorded and recorded.is_same_file(origin_of(original)))
    is_restored = not is_its_source and is_restored_as(
        compressed, data, original, limits.max_pixels
    )
    if recorded and not (is_its_source or is_restored):
        raise NotMadeFromError(f"{compressed} was made from another file, or before this changed")

    with collect_warnings():  # They are the losses.
        picture = load(original, ReadOptions(limits, is_stored=True))
    size = original.stat().st_size
    if is_restored:  # Restoring gives these very bytes again, so nothing is lacking.
        report = report_on(arranged_like(picture, decoded), decoded, facts, size)
        return replace(report, output=compressed), ()
    is_array = format_of(head_of(original)) is BY_NAME["NumPy"]  # It may be a table.
    must_be_bounded = picture.is_measurements or is_array
    losses = picture.losses
    if not recorded:
        losses += (Loss("it records no hash of its source, so it may be of another picture"),)
    stamp = Stamp.of(unpack(data))
    if stamp and facts.max_error != 0 and stamp.is_lossy_unasked(original):
        losses += (Loss(_MADE_LOSSY),)
    lacking = []
    if shrunk_from := decoded.metadata.shrunk_from:
        height, width, _ = decoded.samples.shape
        lacking.append(
            f"its size, {shrunk_from[1]}×{shrunk_from[0]}, since it was shrunk to {width}×{height}"
        )
    picture = arranged_like(picture, decoded)
    if shrunk_from:
        picture = shrunk_for_storing(replace(picture, losses=losses), max(height, width))
        losses = picture.losses
    lacking.append(picture.metadata.names_without(decoded.metadata))
    in_colour = picture
    if picture.samples.shape[2] > decoded.samples.shape[2] == 1:
        lacking.append("its colours or bands, since it was made grey")
        picture = picture.to_gray()
    if picture.gaps and picture.gaps.is_masked and not (decoded.gaps and decoded.gaps.is_masked):
        lacking.append("its mask")
    if picture.palette and not decoded.palette:
        lacking.append("its palette")
    losses += tuple(Loss(f"not kept: {names}") for names in lacking if names)

    if fault := _exact_parts_fault(picture, decoded, is_shrunk=bool(shrunk_from)):
        raise NotMadeFromError(f"{compressed} is not this picture: {fault}")
    report = report_on(picture, decoded, facts, size)
    error = report.metrics.max_error
    if facts.tune == "eye" and picture.hides_colours:
        losses += (erased_colours(),)
    if error and facts.max_error is None and must_be_bounded:
        losses += (
            Loss(f"not kept: its measurements, which differ by up to {error:g} with no bound"),
        )
    if facts.max_error is not None and not shrunk_from and error > facts.max_error:
        raise NotMadeFromError(
            f"{compressed} promises an error of at most {facts.max_error:g},"
            f" but differs from it by {error:g}"
        )
    if picture is not in_colour:  # The lost colours are part of how far it is from its original.
        grey = np.broadcast_to(decoded.samples, in_colour.samples.shape)
        report = report_on(in_colour, decoded.with_samples(grey), facts, size)
    return replace(report, output=compressed), losses


def arranged_like(picture: Picture, decoded: Picture) -> Picture:
    """Arrange the picture as it was read when it was compressed, perhaps with `channel_axis` or
    `nodata`.
    """
    axes = _axes(decoded)
    shape = decoded.samples.shape
    if size := decoded.metadata.shrunk_from:
        axes = axes and axes.with_size(*size)
        shape = (*size, shape[2])
    is_alike = (
        picture.samples.shape == shape
        and _axes(picture) == axes
        and (picture.alpha is None) == (decoded.alpha is None)
    )
    file_shape = axes.shape if axes else (*shape[:2], shape[2] + (decoded.alpha is not None))
    if not is_alike and (array := _file_array(picture)).shape == file_shape:
        bands = axes.to_bands(array) if axes else array
        rearranged = from_bands(bands, picture.metadata, has_alpha=decoded.alpha is not None)
        picture = with_missing(replace(rearranged, axes=decoded.axes and axes), picture.nodata)
        if (own := picture.metadata.tiff) and (layout := decoded.metadata.tiff):
            picture = picture.with_metadata(tiff=replace(own, axes=layout.axes))
    return picture if decoded.nodata is None else with_missing(picture, decoded.nodata)


def _axes(picture: Picture) -> Axes | None:
    layout = picture.metadata.tiff
    axes = layout.as_axes if layout else picture.axes
    return axes and axes._replace(channel=None)


def _file_array(picture: Picture) -> NDArray[Any]:
    axes = _axes(picture)
    return axes.from_bands(picture.bands()) if axes else picture.bands()


def _exact_parts_fault(picture: Picture, decoded: Picture, *, is_shrunk: bool) -> str | None:
    """Name a difference in what no target may change: the size, the sample type, alpha or the
    gaps.
    """

    def kind(each: Picture) -> str:
        height, width, channels = each.samples.shape
        return f"{width}×{height}×{channels} {each.samples.dtype}"

    if kind(picture) != kind(decoded):
        return f"it is {kind(decoded)}, not {kind(picture)}"
    if is_shrunk:  # Another release of Pillow may round the filter differently.
        return None
    if not np.array_equal(picture.alpha, decoded.alpha):  # type: ignore[arg-type]
        return "its alpha differs"
    if picture.valid is None and decoded.valid is None:
        return None
    # Compared by value, since only one of them may know that a value means missing.
    missing: NDArray[np.bool_] = np.zeros(picture.samples.shape, bool)
    for valid in (each.valid for each in (picture, decoded) if each.valid is not None):
        missing |= ~valid
    first, second = (
        bits_of(p.bands()[:, :, : missing.shape[2]][missing]) for p in (picture, decoded)
    )
    return None if np.array_equal(first, second) else "its missing samples differ"
