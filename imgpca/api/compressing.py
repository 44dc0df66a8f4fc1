"""Compressing one image, in memory or as a file."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from imgpca.api.describe import Info, describe
from imgpca.api.destinations import Destination, Output
from imgpca.api.loading import load, warn_of
from imgpca.api.sources import ImageLike, is_file, naming, path_of
from imgpca.codec.candidate import Candidate
from imgpca.codec.container.tiling import whole_area
from imgpca.codec.encoder import encode_picture
from imgpca.codec.excerpts import Excerpt
from imgpca.codec.target import DEFAULT_EFFORT, Target
from imgpca.errors import OutputError, UnsupportedFileError, noting_warnings, option, warn
from imgpca.image.formats import BY_SUFFIX
from imgpca.image.intake import Intake
from imgpca.image.metadata.attrs import attrs_bytes
from imgpca.image.picture import Loss, Lost, Picture
from imgpca.image.resizing import shrunk, with_reframed_metadata
from imgpca.metrics import Metrics, measure
from imgpca.support import wording

SUFFIX = ".pca"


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
    """Its PSNR in words. A file is not exact if some samples were lost as its source was read."""
    if report.metrics.max_error == 0 and not report._has_all_samples:
        return "∞ for what was read"
    return wording.decibels(report.metrics.psnr) + (" with its grain" if report.has_grain else "")


@dataclass(frozen=True)
class Settings:
    """Everything about a compression but its image and its output."""

    target: Target
    intake: Intake
    strip: bool = False
    size: int | None = None
    attrs: bytes = b""
    is_stamped: bool = False
    """Whether the file records these settings, so that a later run can tell if it is up to date."""

    @classmethod
    def of(
        cls,
        target: Target,
        *,
        channel_axis: int | None = None,
        nodata: float | None = None,
        gray: bool = False,
        size: int | None = None,
        strip: bool = False,
        attrs: Mapping[str, Any] | None = None,
        max_pixels: int | None = None,
    ) -> "Settings":
        limits = target.limits(max_pixels)
        intake = Intake(
            limits, channel_axis, nodata, gray, is_stored=True, keeps_indices=target.is_bounded
        )
        facts = b"" if attrs is None else attrs_bytes(attrs)
        return cls(target, intake, bool(strip), Excerpt(size=size).size, facts)

    @property
    def stamp(self) -> bytes:
        """A short hash of all that decides the file, but for its source."""
        reading = (self.intake.channel_axis, self.intake.nodata, bool(self.intake.gray))
        asked = [*vars(self.target).values(), *reading, self.strip, self.size]
        # As floats, since 75 and 75.0 ask for the same.
        plain = [
            each if each is None or isinstance(each, str) else np.float64(each).tolist()
            for each in asked
        ]
        return zlib.crc32(json.dumps(plain).encode() + self.attrs).to_bytes(4) + b"C"

    def encoded(self, source: ImageLike, passed: Mapping[str, Any] | None = None) -> Candidate:
        with naming(source), noting_warnings():
            picture = load(source, self.intake, with_origin=True, passed=passed)
            target = self.target
            if target.is_default and picture.is_measurements:
                target = Target(max_error=0, effort=target.effort)
            _refuse_lost_samples(picture, target)
            return encode_picture(self._prepared(picture), target)

    def _prepared(self, picture: Picture) -> Picture:
        if self.is_stamped:
            picture = picture.with_metadata(options=self.stamp)
        if self.strip:
            picture = replace(picture, metadata=picture.metadata.stripped())
        if self.attrs:
            picture = picture.with_metadata(attrs=self.attrs)
        small = shrunk_for_storing(picture, self.size) if self.size else picture
        warn_of(small.losses[len(picture.losses) :])
        return small


def _refuse_lost_samples(picture: Picture, target: Target) -> None:
    for loss in picture.losses:
        if loss.kind is Lost.PICTURES:
            raise UnsupportedFileError(
                f"it cannot be stored whole, because {loss.cause};"
                " pass the one that you want, or keep the file with `archive`"
            )
        if loss.kind is Lost.SAMPLES and target.is_bounded:
            raise UnsupportedFileError(
                f"it cannot be stored losslessly or within a bound, because {loss.cause};"
                f" {option('quality')} accepts that"
            )


def check_name(output: Path | None) -> None:
    """Other programs go by the suffix, and would take the file for what it is not."""
    if output and (form := BY_SUFFIX.get(output.suffix.lower())):
        raise OutputError(f"is a name for {form.name}; end it in {SUFFIX}", output)


def shrunk_for_storing(picture: Picture, side: int) -> Picture:
    height, width, _ = picture.samples.shape
    if max(height, width) <= side:
        return picture
    if picture.palette:
        loss = Loss("not kept at another size: its palette and indices, only their colours")
        metadata = picture.metadata.with_nodata_tag(None)
        picture = replace(picture, metadata=metadata, losses=(*picture.losses, loss))
    small = with_reframed_metadata(
        shrunk(picture, side), (height, width), whole_area(height, width)
    )
    return small.with_metadata(shrunk_from=(height, width))


def encode(
    image: ImageLike,
    *,
    k: int | None = None,
    variance: float | None = None,
    quality: float | None = None,
    psnr: float | None = None,
    ssim: float | None = None,
    max_bytes: int | None = None,
    max_error: float | Sequence[float] | None = None,
    relative_error: float | None = None,
    lossless: bool = False,
    effort: int = DEFAULT_EFFORT,
    tune: str | None = None,
    grain: bool = False,
    patch: int | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    gray: bool = False,
    size: int | None = None,
    strip: bool = False,
    attrs: Mapping[str, Any] | None = None,
    max_pixels: int | None = None,
) -> bytes:
    """Compress an image to the bytes of a `.pca` file.

    The first nine options are *targets*. Give at most one, or `quality` with `max_bytes`.
    With none, a picture gets a `quality` of 75, and measurements are exact. Those are stacks, maps,
    floats, deep data, and grey images of up to 64 values. An animation is refused.

    A size is checked on the finished file. A PSNR, an SSIM or a bound is checked on what a lossy
    method's file decodes to. An exact method's file is not decoded here, as it is by `compress`.

    Parameters
    ----------
    image : file, PIL image or array
        A file is a path, its bytes, or a binary file object.
        An array has shape (H, W), (H, W, C) or any other. It is never changed.
    k : int, optional
        Keep the image's own first k eigenvectors. This is the textbook method.
    variance : float, optional
        As `k`, with the fewest eigenvectors that hold this share of the variance.
    quality : float, optional
        From 1 to 100. Higher is better, and larger.
    psnr : float, optional
        The decoded image reaches this many decibels.
    ssim : float, optional
        The decoded image reaches this SSIM, as `compare` measures it.
    max_bytes : int, optional
        The whole file is no larger. Alone, it is a budget to fill. With `quality`, it is a cap: you
        get that quality if it fits, and otherwise the best that does.
    max_error : float or sequence of float, optional
        No sample differs by more, so 0 is lossless. A sequence gives a bound for each band.
    relative_error : float, optional
        As `max_error`, with this share of each band's range.
    lossless : bool
        The same as `max_error=0`.
    effort : int
        1 is the fastest, and 3 gives the smallest file.
    tune : str, optional
        For `quality` and `max_bytes`: "eye" puts the error where people see it least, and "psnr"
        makes the squared error least. Photos are tuned for the eye by default.
    grain : bool
        For `quality` and `max_bytes`: have the decoder draw noise in place of a photo's fine
        texture, where that was lost. It looks nearer the original, and its PSNR is lower.
    patch : int, optional
        For `k` and `variance`: take square patches of this side as the samples.
    channel_axis : int, optional
        The axis of an array's bands. With it, no channel is taken for alpha.
    nodata : float, optional
        A value that means missing, as NaN, infinities and masked entries always do.
        Missing samples come back exactly.
    gray : bool
        Convert to grey first.
    size : int, optional
        Shrink the image first, so that its longer side is this. The target is then for that image.
    strip : bool
        Drop all of the source's metadata that may be personal.
    attrs : dict, optional
        Your own facts, which `info` gives back: a JSON object of up to 1 MB, nested up to 32 deep.
        NumPy's arrays and numbers become JSON's.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    data : bytes

    Raises
    ------
    TargetError
        If the target cannot be met. The message names the nearest one that can.

    Examples
    --------
    >>> data = imgpca.encode("images/camera.png", max_bytes=5000)
    >>> len(data) <= 5000
    True
    """
    target = Target.of(
        k=k,
        variance=variance,
        quality=quality,
        psnr=psnr,
        ssim=ssim,
        max_bytes=max_bytes,
        max_error=max_error,
        relative_error=relative_error,
        lossless=lossless,
        effort=effort,
        tune=tune,
        grain=grain,
        patch=patch,
    )
    settings = Settings.of(
        target,
        channel_axis=channel_axis,
        nodata=nodata,
        gray=gray,
        size=size,
        strip=strip,
        attrs=attrs,
        max_pixels=max_pixels,
    )
    return settings.encoded(image).data


def compress(
    image: ImageLike,
    output: Output | None = None,
    *,
    k: int | None = None,
    variance: float | None = None,
    quality: float | None = None,
    psnr: float | None = None,
    ssim: float | None = None,
    max_bytes: int | None = None,
    max_error: float | Sequence[float] | None = None,
    relative_error: float | None = None,
    lossless: bool = False,
    effort: int = DEFAULT_EFFORT,
    tune: str | None = None,
    grain: bool = False,
    patch: int | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    gray: bool = False,
    size: int | None = None,
    strip: bool = False,
    attrs: Mapping[str, Any] | None = None,
    max_pixels: int | None = None,
    force: bool | None = None,
) -> Report:
    """Write an image as a `.pca` file, and measure what that file decodes to.

    If it does not decode as its method promised, `TargetError` is raised and nothing is written.

    Parameters
    ----------
    image : file, PIL image or array
        An array has shape (H, W), (H, W, C) or any other. It is never changed.
    output : path or binary file object, optional
        By default, the input's name with `.pca` added.
    k, variance, quality, psnr, ssim, max_bytes, max_error, relative_error, lossless : optional
        The target, as in `encode`.
    effort, tune, grain, patch, channel_axis, nodata, gray, size, strip, attrs : optional
        As in `encode`.
    max_pixels : int, optional
        As in `encode`.
    force : bool, optional
        Whether an output that exists is replaced. By default, only one that you have named is.
        The input is never replaced.

    Returns
    -------
    report : Report

    Examples
    --------
    >>> report = imgpca.compress("images/camera.png", "camera.pca", psnr=35)
    >>> report.method, report.metrics.psnr >= 35
    ('blocks', True)
    """
    target = Target.of(
        k=k,
        variance=variance,
        quality=quality,
        psnr=psnr,
        ssim=ssim,
        max_bytes=max_bytes,
        max_error=max_error,
        relative_error=relative_error,
        lossless=lossless,
        effort=effort,
        tune=tune,
        grain=grain,
        patch=patch,
    )
    settings = Settings.of(
        target,
        channel_axis=channel_axis,
        nodata=nodata,
        gray=gray,
        size=size,
        strip=strip,
        attrs=attrs,
        max_pixels=max_pixels,
    )
    replaces = output is not None if force is None else force
    if output is None and path_of(image) is None:
        raise ValueError("name an output for an image in memory, or call encode() for its bytes")
    default = f"{path_of(image)}{SUFFIX}"
    destination = Destination(default if output is None else output, image, replaces)
    check_name(destination.path)
    with noting_warnings() as messages:
        data, report = encode_and_measure(image, settings)
        destination.write(data, strips=strip)
        if is_file(image):
            warn_if_larger(image, report)
    return replace(report, output=destination.path, warnings=tuple(map(str, messages)))


def encode_and_measure(source: ImageLike, settings: Settings) -> tuple[bytes, Report]:
    file = settings.encoded(source)
    picture = file.original
    origin = picture.metadata.origin
    raw_bytes = picture.samples.nbytes + (0 if picture.alpha is None else picture.alpha.nbytes)
    input_bytes = origin.size if origin else raw_bytes
    return file.data, report_on(picture, file.decoded, describe(file.data), input_bytes)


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
