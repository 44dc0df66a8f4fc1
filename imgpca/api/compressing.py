"""Compressing one image, in memory or as a file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from imgpca.api.describe import describe
from imgpca.api.destinations import Destination, Output
from imgpca.api.report import Report, report_on, warn_if_larger
from imgpca.api.settings import Settings
from imgpca.api.sources import ImageLike, is_file, path_of
from imgpca.codec.target import DEFAULT_EFFORT, EffortLevel, Target, Tuning
from imgpca.errors import OutputError, noting_warnings
from imgpca.image.formats import BY_SUFFIX

SUFFIX = ".pca"


def check_name(output: Path | None) -> None:
    """Refuse another format's suffix, since other programs would take the file for what it is
    not.
    """
    if output and (form := BY_SUFFIX.get(output.suffix.lower())):
        raise OutputError(f"is a name for {form.name}; end it in {SUFFIX}", output)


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
    effort: EffortLevel = DEFAULT_EFFORT,
    tune: Tuning | None = None,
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
    effort: EffortLevel = DEFAULT_EFFORT,
    tune: Tuning | None = None,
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
