"""The commands that write and restore `.pca` files."""

import gc
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from imgpca.cli import options
from imgpca.cli.options import PATH, PIPE
from imgpca.cli.printing import Printer, metric_rows, say
from imgpca.codec.decoder import decode_picture
from imgpca.codec.methods import method_of
from imgpca.codec.target import DEFAULT_EFFORT, DEFAULT_QUALITY
from imgpca.files import batch
from imgpca.files import single as files
from imgpca.files.describe import read_pca
from imgpca.files.folders import Entry
from imgpca.files.sources import naming
from imgpca.image.limits import Limits
from imgpca.image.writer import check_suffix, encode_image
from imgpca.support import wording
from imgpca.support.threads import limit_threads, thread_count


@click.command(short_help="Write .pca files at a promised quality or size.")
@click.argument("inputs", metavar="IMAGE_OR_FOLDER...", type=PATH, nargs=-1, required=True)
@options.output("FILE_OR_FOLDER", "[default: beside each input, with .pca added]")
@options.k
@options.variance
@click.option(
    "-q", "--quality", type=float, metavar="N", help=f"1 to 100.  [default: {DEFAULT_QUALITY}]"
)
@click.option("--psnr", type=float, metavar="DB", help="Reach this PSNR.")
@click.option(
    "--max-bytes", type=options.parse_size, metavar="SIZE", help="Fit in this: 40K, 1.5MB."
)
@click.option("--max-error", type=float, metavar="N", help="Change no sample by more than N.")
@click.option("--lossless", is_flag=True, help="The same as --max-error 0.")
@click.option(
    "--effort", type=int, metavar="1..3", default=DEFAULT_EFFORT, help="1 is fast; 3 is small."
)
@click.option("--skip-if-larger", is_flag=True, help="Write nothing for a file that would grow.")
@click.option("--strip", is_flag=True, help="Drop EXIF.")
@options.jobs
@options.gray
@options.recursive
@options.force
@options.common
def compress(
    inputs: tuple[str, ...],
    output: str | None,
    lossless: bool,
    skip_if_larger: bool,
    strip: bool,
    jobs: int | None,
    gray: bool,
    recursive: bool,
    force: bool,
    max_pixels: int | None,
    as_json: bool,
    quiet: bool,
    **target: Any,
) -> None:
    """Compress images to .pca files, and measure what they decode to.

    Give one target at most. -k and --variance store the image's own top components, which is
    instructive; the others use learned bases on small blocks, which is far smaller.

    \b
    Examples:
      imgpca compress photo.png
      imgpca compress photos/ -r -o small/ --psnr 40
      imgpca compress cube.tif --max-error 8
    """
    if lossless:
        if target["max_error"] is not None:
            raise click.UsageError("give one target at a time, not --lossless and --max-error")
        target["max_error"] = 0
    settings = files.Settings(options.target_of(**target), gray, strip, max_pixels)
    pipes_in, pipes_out = _pipes(inputs, output)
    printer = Printer(as_json=as_json, quiet=quiet, pipes_output=pipes_out)
    if pipes_in or pipes_out:
        with printer.attempt(inputs[0]), limit_threads(jobs or thread_count()):
            _compress_piped(printer, inputs[0], output or PIPE, settings, force, skip_if_larger)
        return printer.finish()

    tasks = _single_task(inputs, output) or batch.plan(
        inputs, Path(output) if output else None, files.SUFFIX, recursive=recursive
    )
    work = partial(
        batch.compress_one, settings=settings, force=force, skip_if_larger=skip_if_larger
    )
    before = after = 0
    for result in _run(printer, work, tasks, jobs, "Compressing"):
        if report := result.report:
            before, after = before + report.input_bytes, after + report.bytes
            _show(printer, f"{result.input} → {result.output}", report, in_full=_is_one_file(tasks))
    if not _is_one_file(tasks):
        printer.line(f"{_summary(printer)}; {before:,} bytes before, {after:,} after")
    return printer.finish()


def _compress_piped(
    printer: Printer,
    name: str,
    output: str,
    settings: files.Settings,
    force: bool,
    skip_if_larger: bool,
) -> None:
    options.check_destination(output, name, force=force)
    data, report = files.encode_and_measure(source := options.source_of(name), settings)
    if skip_if_larger and report.ratio < 1:
        cause = files.skipped_as_larger(name, report)
        say("note", cause)
        printer.record(name, None, "skipped", cause, **_figures(report))
        return
    options.deliver(output, data)
    files.warn_if_larger(source, report)
    printer.record(name, output, **_figures(report))
    _show(printer, f"{name} → {output}", report, in_full=True)


def _figures(report: files.Report | None) -> dict[str, Any]:
    if report is None:
        return {}
    plain = {key: value for key, value in vars(report).items() if key not in ("output", "metrics")}
    return plain | report.metrics.to_json()


def _show(printer: Printer, title: str, report: files.Report, *, in_full: bool) -> None:
    if not in_full:
        sizes = f"{wording.size(report.input_bytes)} to {wording.size(report.bytes)}"
        return printer.line(f"{title}: {sizes}, {wording.decibels(report.metrics.psnr)}")
    rows = [
        ("Size", f"{report.bytes:,} bytes, {report.bits_per_pixel:.3f} bits a pixel"),
        ("Ratio", f"{report.ratio:.2f} to 1, from {report.input_bytes:,} bytes"),
        ("Method", report.method),
        ("Bands", str(report.bands)),
        (
            "Components",
            method_of(report.method).coding.describe(report.components, report.variance_kept),
        ),
    ]
    return printer.table(title, rows + metric_rows(report.metrics))


@click.command(short_help="Restore .pca files as ordinary images.")
@click.argument("inputs", metavar="FILE_OR_FOLDER...", type=PATH, nargs=-1, required=True)
@options.output(
    "FILE_OR_FOLDER", "A file's suffix picks its format.  [default: PNG or TIFF, beside each input]"
)
@options.jobs
@options.recursive
@options.force
@options.common
def decompress(
    inputs: tuple[str, ...],
    output: str | None,
    jobs: int | None,
    recursive: bool,
    force: bool,
    max_pixels: int | None,
    as_json: bool,
    quiet: bool,
) -> None:
    """Restore .pca files as PNG, or as TIFF where PNG cannot hold the samples.

    \b
    Examples:
      imgpca decompress photo.png.pca -o restored.png
      imgpca decompress small/ -r -o restored/
    """
    gc.set_threshold(100_000)  # Or importing numba spends a tenth of the run in collections.
    pipes_in, pipes_out = _pipes(inputs, output)
    printer = Printer(as_json=as_json, quiet=quiet, pipes_output=pipes_out)
    tasks = _single_task(inputs, output)
    suffix = (
        options.checked(check_suffix, tasks[0].output.suffix) if tasks and not pipes_out else None
    )
    if pipes_in or pipes_out:
        with printer.attempt(inputs[0]), naming(source := options.source_of(inputs[0])):
            options.check_destination(output or PIPE, inputs[0], force=force)
            data = read_pca(source)
            picture = decode_picture(data, Limits(max_pixels))
            options.deliver(
                output or PIPE, encode_image(picture, suffix or files.natural_suffix(data))
            )
            printer.record(inputs[0], output or PIPE)
        return printer.finish()

    tasks = tasks or batch.plan_restoring(
        inputs, Path(output) if output else None, recursive=recursive
    )
    work = partial(batch.decompress_one, max_pixels=max_pixels, force=force)
    for result in _run(printer, work, tasks, jobs, "Decompressing"):
        printer.line(f"{result.input} → {result.output}")
    if not _is_one_file(tasks):
        printer.line(_summary(printer))
    return printer.finish()


def _pipes(inputs: Sequence[str], output: str | None) -> tuple[bool, bool]:
    """Whether the input and the output are pipes. Piped in, an image is piped out by default."""
    pipes_in = PIPE in inputs
    pipes_out = output == PIPE or (pipes_in and output is None)
    if (pipes_in or pipes_out) and (
        len(inputs) > 1 or any(map(options.names_folder, (*inputs, output)))
    ):
        raise click.UsageError("a pipe carries one file, so - goes with one input and no folder")
    return pipes_in, pipes_out


def _single_task(inputs: Sequence[str], output: str | None) -> list[batch.Task]:
    """The one task if `-o` names a file; none if it names a folder, or is absent."""
    if output is None or len(inputs) > 1 or options.names_folder(output):
        return []
    if options.names_folder(inputs[0]) and Path(output).suffix.lower() not in (
        files.SUFFIX,
        ".png",
    ):
        return []
    path = Path(inputs[0])
    return [
        batch.Task(Entry(path, Path(path.name), is_named=True), Path(output), makes_folders=False)
    ]


def _is_one_file(tasks: Sequence[batch.Task]) -> bool:
    return len(tasks) == 1 and tasks[0].entry.is_named


def _run(
    printer: Printer, work: batch.Work, tasks: list[batch.Task], jobs: int | None, label: str
) -> Iterator[batch.FileResult]:
    """Record every result, and yield those that were written."""
    if not tasks:
        printer.fail("the folder holds no files; -r looks in its subfolders")
    results = printer.progress(batch.run(work, tasks, jobs=jobs), len(tasks), label)
    for result, task in zip(results, tasks, strict=True):
        for message in result.warnings:
            say("warning", message)
        printer.record(
            result.input, result.output, result.status, result.error, **_figures(result.report)
        )
        if result.status == "ok":
            yield result
        elif result.status == "exists" and task.entry.is_named:
            printer.fail(result.error)  # In a folder it is work already done; by name, a refusal.
        elif result.status == "skipped" and result.report:
            printer.line(str(result.error))


def _summary(printer: Printer) -> str:
    words = {"ok": "done", "exists": "already existing", "skipped": "skipped", "failed": "failed"}
    return ", ".join(f"{printer.counts[status]} {word}" for status, word in words.items())
