"""The commands that write and restore `.pca` files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from imgpca.cli import options, streams
from imgpca.cli.options import PATH, PIPE
from imgpca.cli.printing import Printer, metric_rows, tuned_for
from imgpca.codec.methods import method_of
from imgpca.codec.target import DEFAULT_EFFORT, DEFAULT_QUALITY, TUNINGS
from imgpca.files import batch
from imgpca.files.compressing import SUFFIX, Report, Settings
from imgpca.files.folders import Entry
from imgpca.files.restoring import FORMAT_NAMES, ORIGINAL, Restoring
from imgpca.files.sources import Piped
from imgpca.files.tasks import Compression, Decompression, FileResult, Task, Work
from imgpca.image.writing import check_suffix
from imgpca.support import wording


@click.command(short_help="Write .pca files at a promised quality or size.")
@click.argument("inputs", metavar="IMAGE_OR_FOLDER...", type=PATH, nargs=-1, required=True)
@options.output("FILE_OR_FOLDER", "[default: beside each input, with .pca added]")
@options.k
@options.variance
@options.patch
@click.option(
    "-q", "--quality", type=float, metavar="N", help=f"1 to 100.  [default: {DEFAULT_QUALITY}]"
)
@click.option("--psnr", type=float, metavar="DB", help="Reach this PSNR.")
@click.option(
    "--max-bytes", type=options.parse_size, metavar="SIZE", help="Fit in this: 40K, 1.5MB."
)
@click.option(
    "--max-error",
    type=options.parse_bounds,
    metavar="N[,N...]",
    help="Change no sample by more; one bound, or one a band.",
)
@click.option(
    "--relative-error", type=float, metavar="F", help="The same, as a share of each band's range."
)
@click.option("--lossless", is_flag=True, help="The same as --max-error 0.")
@click.option(
    "--effort", type=int, metavar="1..3", default=DEFAULT_EFFORT, help="1 is fast; 3 is small."
)
@click.option(
    "--tune",
    type=click.Choice(TUNINGS),
    help="What -q and --max-bytes spend on.  [default: eye, for photos]",
)
@click.option("--skip-if-larger", is_flag=True, help="Write nothing for a file that would grow.")
@click.option("--update", is_flag=True, help="Redo an output whose input has changed.")
@options.copy_rest
@options.strip
@options.jobs
@options.channel_axis
@options.nodata
@options.gray
@options.recursive
@options.force
@options.common
def compress(
    inputs: tuple[str, ...],
    output: str | None,
    lossless: bool,
    skip_if_larger: bool,
    update: bool,
    copy_rest: bool,
    strip: bool,
    jobs: int | None,
    channel_axis: int | None,
    nodata: float | None,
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
    settings = Settings(options.target_of(**target), gray, strip, max_pixels, channel_axis, nodata)
    work = Compression(settings, skip_if_larger, force=force, update=update)
    planned = _plan(work, inputs, output, recursive=recursive, copy_rest=copy_rest)
    printer, is_one = _printer_for(planned, as_json, quiet), _is_one_file(planned)
    before = after = 0
    for result in _run(printer, work, planned, jobs, "Compressing"):
        if report := result.report:
            before, after = before + report.input_bytes, after + report.bytes
            _show(printer, f"{result.input} → {result.output}", report, in_full=is_one)
    if not is_one:
        printer.line(
            f"{_summary(printer)}; {before:,} bytes before, {after:,} after{_rest(printer)}"
        )
    printer.finish()


def _figures(report: Report | None) -> dict[str, Any]:
    if report is None:
        return {}
    plain = {
        key: value
        for key, value in vars(report).items()
        if key not in ("output", "metrics", "warnings")
    }
    return plain | report.metrics.to_json()


def _show(printer: Printer, title: str, report: Report, *, in_full: bool) -> None:
    if not in_full:
        sizes = f"{wording.size(report.input_bytes)} to {wording.size(report.bytes)}"
        return printer.line(f"{title}: {sizes}, {wording.decibels(report.metrics.psnr)}")
    rows = [
        ("Size", f"{report.bytes:,} bytes, {report.bits_per_pixel:.3f} bits a pixel"),
        ("Ratio", f"{report.ratio:.2f} to 1, from {report.input_bytes:,} bytes"),
        ("Method", report.method + tuned_for(report.tune)),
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
@click.option(
    "--format",
    "form",
    type=click.Choice(FORMAT_NAMES),
    help="original is the one that each file came from.",
)
@click.option("-q", "--quality", type=float, metavar="N", help="1 to 100, for JPEG, WebP and AVIF.")
@options.copy_rest
@options.strip
@options.jobs
@options.recursive
@options.force
@options.common
def decompress(
    inputs: tuple[str, ...],
    output: str | None,
    form: str | None,
    quality: float | None,
    copy_rest: bool,
    strip: bool,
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
      imgpca decompress small/ -r -o restored/ --format original --copy-rest
    """
    work = Decompression(options.checked(Restoring, form, quality, strip, max_pixels), force=force)
    planned = _plan(work, inputs, output, recursive=recursive, copy_rest=copy_rest)
    for task in planned.tasks:
        if task.is_named_output and task.output:
            named = options.checked(check_suffix, task.output.suffix)
            if form not in (None, ORIGINAL) and check_suffix(f".{form}") is not named:
                raise click.UsageError(f"--format {form} does not suit the name {task.output}")
    printer = _printer_for(planned, as_json, quiet)
    for result in _run(printer, work, planned, jobs, "Decompressing"):
        printer.line(f"{result.input} → {result.output}")
    if not _is_one_file(planned):
        printer.line(_summary(printer) + _rest(printer))
    printer.finish()


def _plan(
    work: Work, inputs: Sequence[str], output: str | None, *, recursive: bool, copy_rest: bool
) -> batch.Plan:
    """Piped in, an image is piped out by default."""
    name, output = inputs[0], output or (PIPE if PIPE in inputs else None)
    has_folder = len(inputs) > 1 or options.names_folder(output)
    if PIPE in (*inputs, output) and (has_folder or options.names_folder(name)):
        raise click.UsageError("a pipe carries one file, so - goes with one input and no folder")
    if (
        output is None
        or has_folder
        or (options.names_folder(name) and Path(output).suffix.lower() not in (SUFFIX, ".png"))
    ):
        folder = Path(output) if output else None
        return options.checked(
            batch.plan, work, inputs, folder, recursive=recursive, copy_rest=copy_rest
        )
    if copy_rest:
        raise click.UsageError("--copy-rest needs an output folder; end its name with /")
    if output == PIPE:
        options.check_destination(PIPE, name, force=True)
    source = options.source_of(name)
    task = Task(
        Entry(Path(name), Path(Path(name).name), is_named=True),
        Path(output),
        is_named_output=output != PIPE,
        piped=source if isinstance(source, Piped) else None,
        send=streams.send if output == PIPE else None,
    )
    return batch.Plan([task])


def _printer_for(planned: batch.Plan, as_json: bool, quiet: bool) -> Printer:
    return Printer(as_json=as_json, quiet=quiet, pipes_output=any(t.send for t in planned.tasks))


def _is_one_file(planned: batch.Plan) -> bool:
    return len(planned.tasks) == 1 and planned.tasks[0].entry.is_named


def _run(
    printer: Printer, work: Work, planned: batch.Plan, jobs: int | None, label: str
) -> Iterator[FileResult]:
    """Record every result, and yield those that were converted."""
    if not planned.tasks and not planned.folders:
        printer.fail("the folder holds no files; -r looks in its subfolders")
    watcher = printer.watch if len(planned.tasks) == 1 else None
    results = printer.progress(
        batch.run(work, planned, jobs=jobs, watcher=watcher), len(planned.tasks), label
    )
    for result, task in zip(results, planned.tasks, strict=True):
        outcome = (result.input, result.output, result.status, result.error, result.warnings)
        printer.record(*outcome, **_figures(result.report))
        if result.status == "ok":
            yield result
        elif result.status == "exists" and task.entry.is_named and not work.update:
            printer.fail(result.error)  # In a folder it is work already done; by name, a refusal.
        elif result.status == "copied":
            printer.line(f"{result.input} → {result.output}: copied")
        elif result.status == "skipped" and (result.report or "not supported" in str(result.error)):
            printer.line(str(result.error))


def _summary(printer: Printer) -> str:
    words = {"ok": "done", "exists": "already existing", "skipped": "skipped", "failed": "failed"}
    return ", ".join(f"{printer.counts[status]} {word}" for status, word in words.items())


def _rest(printer: Printer) -> str:
    copied = printer.counts["copied"]
    return f"; {copied} copied" * bool(copied) + f"; {printer.counts['warned']} with warnings"
