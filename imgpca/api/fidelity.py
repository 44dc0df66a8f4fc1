"""Whether a `.pca` file was made from an original, and what of that original it lacks."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.api.compressing import Report, report_on
from imgpca.api.describe import describe, read_pca
from imgpca.api.likeness import unlikeness
from imgpca.api.sources import load, naming, origin_of
from imgpca.codec.decoder import decode_picture
from imgpca.errors import ImgpcaError, collect_warnings, warn
from imgpca.image.arrays.axes import Axes
from imgpca.image.arrays.gaps import bits_of
from imgpca.image.intake import Intake
from imgpca.image.limits import Limits
from imgpca.image.picture import Picture, from_array, with_missing


class NotMadeFromError(ImgpcaError):
    """A `.pca` file does not stand for the original that it is named after."""


def examine(original: Path, compressed: Path, limits: Limits) -> tuple[Report, list[str]]:
    """How near the file is to its original, and each thing that it lacks."""
    with naming(compressed):
        data = read_pca(compressed)
        facts = describe(data)
        decoded = decode_picture(data, limits)
    recorded = decoded.metadata.origin
    if recorded and not recorded.is_same_file(origin_of(original)):
        raise NotMadeFromError(f"{compressed} was made from another file, or before this changed")

    # A reader warns of all that it sees and does not keep, just as it did when it was compressed.
    with collect_warnings() as messages:
        picture = load(original, Intake(limits, is_stored=True))
    losses = [message.removeprefix(f"{original}: ") for message in messages]
    lacking = [picture.metadata.names_without(decoded.metadata)]
    picture = _arranged_like(picture, decoded)
    if picture.samples.shape[2] > decoded.samples.shape[2] == 1:
        lacking.append("its colours or bands, since it was made grey")
        picture = picture.to_gray()
    if picture.palette and not decoded.palette:
        lacking.append("its palette")
    losses += [f"not kept: {names}" for names in lacking if names]

    if fault := _exact_parts_fault(picture, decoded):
        raise NotMadeFromError(f"{compressed} is not this picture: {fault}")
    report = report_on(picture, decoded, facts, original.stat().st_size)
    error = report.metrics.max_error
    if facts.max_error is not None and error > facts.max_error:
        raise NotMadeFromError(
            f"{compressed} promises an error of at most {facts.max_error:g},"
            f" but differs from it by {error:g}"
        )
    if not recorded:
        is_proven = facts.max_error is not None or error == 0
        if not is_proven and (fault := unlikeness(picture, decoded, report.metrics)):
            raise NotMadeFromError(
                f"{compressed} records no hash of its source, and its pixels are not like this"
                f" file's: {fault}; compress it again with --force"
            )
        warn(f"{compressed} records no hash of its source, so it is compared by its pixels")
    return replace(report, output=compressed), losses


def _arranged_like(picture: Picture, decoded: Picture) -> Picture:
    """As it was read when it was compressed, perhaps with `channel_axis` or `nodata`."""
    is_alike = (
        picture.samples.shape == decoded.samples.shape
        and _axes(picture) == _axes(decoded)
        and (picture.alpha is None) == (decoded.alpha is None)
    )
    if not is_alike and (array := _file_array(picture)).shape == _file_array(decoded).shape:
        axes = _axes(decoded)
        bands = Axes(*axes).to_bands(array) if axes else np.atleast_3d(array)
        rearranged = from_array(bands, picture.metadata, has_alpha=decoded.alpha is not None)
        picture = with_missing(rearranged, picture.nodata)
    return picture if decoded.nodata is None else with_missing(picture, decoded.nodata)


def _axes(picture: Picture) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    layout = picture.metadata.tiff
    axes = layout.as_axes if layout else picture.axes
    return (axes.shape, axes.plane) if axes else None


def _file_array(picture: Picture) -> NDArray[Any]:
    axes = _axes(picture)
    return Axes(*axes).from_bands(picture.bands()) if axes else np.asarray(picture.array())


def _exact_parts_fault(picture: Picture, decoded: Picture) -> str | None:
    """No target changes the size, the sample type, alpha or the missing samples."""

    def kind(each: Picture) -> str:
        height, width, channels = each.samples.shape
        return f"{width}×{height}×{channels} {each.samples.dtype}"

    if kind(picture) != kind(decoded):
        return f"it is {kind(decoded)}, not {kind(picture)}"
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
