"""Compressing many files at once. One that fails is reported, and the rest go on."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from imgpca.api import compressing
from imgpca.api.compressing import SUFFIX
from imgpca.api.report import sizes_of, warn_if_larger
from imgpca.api.settings import Settings
from imgpca.api.sources import (
    PathLike,
    is_image,
    is_pca,
    open_source,
    origin_of,
    read_pca,
)
from imgpca.batch.planning import Plan
from imgpca.batch.pool import FileResult, result_of, run_in_order
from imgpca.batch.tasks import Conversion, FileTask
from imgpca.codec.container.metadata import read_origin
from imgpca.codec.container.sections import Tag
from imgpca.codec.file.framing import unpack
from imgpca.codec.target import DEFAULT_EFFORT, EffortLevel, Target, Tuning
from imgpca.errors import (
    ImgpcaError,
    OutputError,
    UnreadableFileError,
    collect_warnings,
    option,
    warn,
)
from imgpca.image.formats import unsupported_kind, why_unsupported
from imgpca.support.output import remove


def compress_many(
    inputs: PathLike | Iterable[PathLike],
    folder: PathLike | None,
    *,
    executor: Executor | None = None,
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
    max_pixels: int | None = None,
    recursive: bool = False,
    skip_if_larger: bool = False,
    force: bool = False,
    update: bool = False,
) -> Iterator[FileResult]:
    """Compress files and folders. The work happens as you iterate, and a failure stops nothing.

    Parameters
    ----------
    inputs : path or iterable of paths
        Image files, and folders of them.
    folder : path or None
        Where the inputs' tree is mirrored. With None, each output goes beside its input.
    executor : concurrent.futures.Executor, optional
        Where the files are compressed, one core to a file. By default, on this machine's cores.
    k, variance, quality, psnr, ssim, max_bytes, max_error, relative_error, lossless : optional
        The target, as in `encode`.
    effort, tune, grain, patch, channel_axis, nodata, gray, size, strip, max_pixels : optional
        As in `encode`.
    recursive : bool
        Look in subfolders too.
    skip_if_larger : bool
        Write no `.pca` for a file that would grow.
    force : bool
        Replace every output that exists.
    update : bool
        Replace an output that was not made from its input as that is now, with these same options.
        Without this or `force`, such an output is a failure.

    Yields
    ------
    result : FileResult
        One for each file, in order.

    Examples
    --------
    >>> for result in imgpca.compress_many("images/camera.png", "small", quality=60):
    ...     print(result.status, result.output.name)
    ok camera.png.pca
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
        max_pixels=max_pixels,
    )
    operation = Compression(settings, skip_if_larger, force=force, update=update)
    plan = Plan(operation, inputs, folder, recursive=recursive)
    return run_in_order(plan, executor=executor)


@dataclass(frozen=True)
class Compression(Conversion):
    settings: Settings
    skip_if_larger: bool = False

    def takes(self, path: Path) -> bool:
        return is_image(path)

    def passed_over(self, path: Path) -> FileResult:
        if is_pca(path):
            return result_of(path, "skipped", "already a .pca file")
        with suppress(ImgpcaError), open_source(path) as file:
            if kind := unsupported_kind(file):
                return result_of(path, "skipped", why_unsupported(kind), unsupported_format=kind)
        return result_of(path, "skipped", "not an image")

    def outputs_for(self, source: Path, mirrored: Path) -> list[Path]:
        return [Path(f"{mirrored}{SUFFIX}")]

    def is_outdated(self, task: FileTask, earlier: Path) -> bool:
        difference = self._difference(task, earlier)
        if difference and not (self.update or self.force):
            raise OutputError(
                f"already exists, but does not stand for {task.path}: it {difference};"
                f" {option('update', True)} or {option('force', True)} replaces it",
                earlier,
            )
        return bool(difference)

    def _difference(self, task: FileTask, earlier: Path) -> str | None:
        """Say why an earlier result does not stand for the task's file, if it does not."""
        try:
            sections = unpack(read_pca(earlier))
            origin = read_origin(sections)
        except UnreadableFileError as error:
            return f"cannot be read ({error})"
        if origin is None:
            return "records no hash of its source"
        if not origin.is_same_file(origin_of(task.source)):
            return "was made from another file, or before that one changed"
        if sections.get(Tag.OPTIONS) != self.settings.stamp:
            return "was made with other options, or does not record them"
        return None

    def convert(self, task: FileTask, output: Path) -> FileResult:
        source = task.path
        compressing.check_name(output)
        with collect_warnings() as messages:
            settings = replace(self.settings, is_stamped=not task.send)
            data, report = compressing.encode_and_measure(task.source, settings)
            warn_if_larger(task.source, report)
        if self.skip_if_larger and report.ratio < 1:  # Then nothing was lost either.
            cause = f"not written, as it would be larger: {sizes_of(report)}"
            if task.send:  # An empty stream would pass for the file.
                return result_of(source, "failed", cause, report=report)
            if task.exists and self._difference(task, output):
                remove(output)
                cause += f"; the outdated {output} is removed"
            return result_of(source, "skipped", cause, report=report)
        task.deliver(data, strips=self.settings.strip)
        for note in messages:
            warn(*note)
        report = replace(report, output=output, warnings=tuple(map(str, messages)))
        return FileResult(source, output, "ok", report=report)
