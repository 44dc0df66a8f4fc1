"""Plans and runs a batch from the command line's inputs, and records its results."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from imgpca.api import batch
from imgpca.api.compressing import SUFFIX, Report
from imgpca.api.folders import Entry
from imgpca.api.pool import FileResult, Observer
from imgpca.api.sources import Piped
from imgpca.api.tasks import BatchOperation, FileTask
from imgpca.cli import options, streams
from imgpca.cli.options import PIPE
from imgpca.cli.printing import Printer

unsaid_warnings: dict[Path, tuple[str, ...]] = {}
"""Of the files that are finished, and whose results wait for an earlier file's."""


def plan(
    operation: BatchOperation,
    inputs: Sequence[str],
    output: str | None,
    *,
    recursive: bool,
    copy_rest: bool,
) -> batch.Plan:
    """Piped in, an image is piped out by default."""
    name = inputs[0]
    output = output or (PIPE if PIPE in inputs else None)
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
            batch.plan, operation, inputs, folder, recursive=recursive, copy_rest=copy_rest
        )
    if copy_rest:
        raise click.UsageError("--copy-rest needs an output folder; end its name with /")
    if output == PIPE:
        options.check_destination(PIPE, name, force=True)
    source = options.source_of(name)
    task = FileTask(
        Entry(Path(name), Path(Path(name).name), is_named=True),
        Path(output),
        is_named_output=output != PIPE,
        piped=source if isinstance(source, Piped) else None,
        send=streams.send if output == PIPE else None,
    )
    return batch.Plan([task])


def printer_for(planned: batch.Plan, as_json: bool, quiet: bool) -> Printer:
    return Printer(as_json=as_json, quiet=quiet, pipes_output=any(t.send for t in planned.tasks))


def is_one_file(planned: batch.Plan) -> bool:
    return len(planned.tasks) == 1 and planned.tasks[0].entry.is_named


def run(
    printer: Printer, operation: BatchOperation, planned: batch.Plan, jobs: int | None, label: str
) -> Iterator[FileResult]:
    """Record every result, and yield those that were converted."""
    if not planned.tasks and not planned.folders:
        printer.fail("the folder holds no files; -r looks in its subfolders")
    start = partial(batch.run, operation, planned, jobs=jobs)
    results = recorded(printer, start, len(planned.tasks), label)
    for result, task in zip(results, planned.tasks, strict=True):
        if result.status == "ok":
            yield result
        elif result.status == "exists" and task.entry.is_named and not operation.update:
            printer.fail(result.error)  # In a folder it is work already done; by name, a refusal.
        elif result.status == "copied":
            printer.line(f"{result.input} → {result.output}: copied")
        elif result.status == "skipped" and (result.report or result.unsupported_format):
            printer.line(str(result.error))


def recorded(
    printer: Printer, start: Callable[..., Iterator[FileResult]], count: int, label: str
) -> Iterator[FileResult]:
    """Run `start`, which takes an `observer`, and record each of its results."""

    def hold_warnings(result: FileResult) -> None:
        unsaid_warnings[result.input] = result.warnings

    observer = Observer(printer.watch if count == 1 else None, hold_warnings)
    for result in printer.progress(start(observer=observer), count, label):
        outcome = (result.input, result.output, result.status, result.error, result.warnings)
        printer.record(*outcome, **_figures(result.report))
        unsaid_warnings.pop(result.input, None)
        yield result


def summary(printer: Printer) -> str:
    words = {"ok": "done", "exists": "already existing", "skipped": "skipped", "failed": "failed"}
    if printer.counts["salvaged"]:
        words["salvaged"] = "salvaged"
    return ", ".join(f"{printer.counts[status]} {word}" for status, word in words.items())


def copies_and_warnings(printer: Printer) -> str:
    copied = printer.counts["copied"]
    return f"; {copied} copied" * bool(copied) + f"; {printer.counts['warned']} with warnings"


def _figures(report: Report | None) -> dict[str, Any]:
    if report is None:
        return {}
    plain = {
        key: value
        for key, value in vars(report).items()
        if key not in ("output", "metrics", "warnings")
    }
    return plain | report.metrics.to_json()
