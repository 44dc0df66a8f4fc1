"""What is said of a compressed file: its real size, and the error of what it decodes to."""

from dataclasses import dataclass, field
from pathlib import Path

from imgpca.api.describe import Info
from imgpca.api.sources import ImageLike, naming
from imgpca.errors import warn
from imgpca.image.picture import Lost, Picture
from imgpca.metrics import Metrics, measure
from imgpca.support import wording


@dataclass(frozen=True)
class Report:
    """A compressed file's real size, and the error of what it decodes to.

    Attributes
    ----------
    output : Path or None
        Where the file is. None for a file object.
    bytes, input_bytes : int
        The size of the file and of its input. For an image in memory, that is its raw samples.
    ratio : float
        `input_bytes` over `bytes`. Below 1, the file grew.
    bits_per_pixel : float
        The file's bits over the image's pixels.
    method : str
        "top-k", "blocks", "patterns", "prediction", "rows", or "mixed" for a page with photos.
    metrics : Metrics
        The decoded image against the input.
    k, bands, components, variance_kept, tune, has_grain
        As in `Info`.
    warnings : tuple of str
        All that was not kept.
    """

    output: Path | None
    bytes: int
    input_bytes: int
    ratio: float
    bits_per_pixel: float
    method: str
    metrics: Metrics
    k: int | None
    bands: int
    components: int
    variance_kept: float
    warnings: tuple[str, ...] = ()
    tune: str | None = None
    has_grain: bool = False
    _has_all_samples: bool = field(default=True, repr=False)

    def __repr__(self) -> str:
        figures = f"{self.bytes:,} bytes, {self.ratio:.1f} to 1, {closeness(self)}"
        warned = f", {len(self.warnings)} warnings" if self.warnings else ""
        return f"<Report of {self.output}: {self.method}, {figures}{warned}>"


def closeness(report: Report) -> str:
    """Put a report's PSNR in words.

    A file is not exact if some samples were lost as its source was read.
    """
    if report.metrics.max_error == 0 and not report._has_all_samples:
        return "∞ for what was read"
    return wording.decibels(report.metrics.psnr, report.metrics.peak) + (
        " with its grain" if report.has_grain else ""
    )


def report_on(picture: Picture, decoded: Picture, facts: Info, input_bytes: int) -> Report:
    visible = picture.visible if facts.tune == "eye" else picture.valid
    metrics = measure(picture.samples, decoded.samples, valid=visible)
    if metrics.max_error == 0 and visible is not picture.valid:  # All that changed is hidden.
        metrics = measure(picture.samples, decoded.samples, valid=picture.valid)
    return Report(
        output=None,
        bytes=facts.bytes,
        input_bytes=input_bytes,
        ratio=input_bytes / facts.bytes,
        bits_per_pixel=facts.bits_per_pixel,
        method=facts.method,
        metrics=metrics,
        k=facts.k,
        bands=facts.bands,
        components=facts.components,
        variance_kept=facts.variance_kept,
        tune=facts.tune,
        has_grain=facts.has_grain,
        _has_all_samples=not any(loss.kind is Lost.SAMPLES for loss in picture.losses),
    )


def warn_if_larger(source: ImageLike, report: Report) -> None:
    if report.ratio < 1:
        with naming(source):
            warn(
                f"the .pca file is larger than its input: {sizes_of(report)};"
                " `archive` keeps such a file as a copy"
            )


def sizes_of(report: Report) -> str:
    return f"{report.bytes:,} bytes against {report.input_bytes:,}"
