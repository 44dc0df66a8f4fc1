"""Plans and runs a batch from the command line's inputs, and records its results."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click

from imgpca.api.compressing import SUFFIX
from imgpca.batch.planning import Plan
from imgpca.batch.pool import FileResult, FileWork, Observer, Step, run_in_order
from imgpca.batch.tasks import Conversion, FileTask
from imgpca.cli import options, streams
from imgpca.cli.options import PIPE
from imgpca.cli.printing import Printer
from imgpca.support.streams import Stream

unsaid_warnings: dict[Path, tuple[str, ...]] = {}
"""These are the warnings of the files that are finished, and whose results wait for an earlier
file's.
"""


class Batch(NamedTuple):
    steps: Iterable[Step]
    total: int
    named: set[Path]
    """The files that were given by name."""
    output: str | None = None
    """If that is one file, and no folder."""

    @property
    def is_one_file(self) -> bool:
        return self.total == len(self.named) == 1


def plan(
    operation: Conversion,
    inputs: Sequence[str],
    output: str | None,
    *,
    recursive: bool,
) -> Batch:
    """Plan where each input's output goes. Piped in, an image is piped out by default."""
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
        steps = options.checked(Plan, operation, inputs, output, recursive=recursive)
        named = {Path(each) for each in inputs if not os.path.isdir(each)}
        return Batch(steps, steps.count(), named)
    if output == PIPE:
        options.check_destination(PIPE, name, force=True)
    source = options.source_of(name)
    task = FileTask(
        Path(name),
        Path(output),
        exists=output != PIPE and os.path.lexists(output),
        is_named_output=output != PIPE,
        piped=source if isinstance(source, Stream) else None,
        send=streams.send if output == PIPE else None,
    )
    return Batch([FileWork(Path(name), partial(operation, task))], 1, {Path(name)}, output)


def run(
    printer: Printer, operation: Conversion, batch: Batch, jobs: int | None, label: str
) -> Iterator[FileResult]:
    """Record every result, and yield those that were converted."""
    if not batch.total:
        printer.fail("the folder holds no files; -r looks in its subfolders")
    for result in recorded(printer, batch.steps, batch.total, jobs, label):
        if result.status == "ok":
            yield result
        elif result.status == "exists" and result.input in batch.named and not operation.update:
            printer.fail(result.error)  # In a folder it is work already done; by name, a refusal.
        elif result.status == "skipped" and (result.report or result.unsupported_format):
            printer.line(str(result.error))


def recorded(
    printer: Printer,
    steps: Iterable[Step],
    total: int,
    jobs: int | None,
    label: str,
    *,
    is_archiving: bool = False,
) -> Iterator[FileResult]:
    def hold_warnings(result: FileResult) -> None:
        unsaid_warnings[result.input] = result.warnings

    observer = Observer(printer.watch if total == 1 else None, hold_warnings)
    for result in printer.progress(run_in_order(steps, jobs=jobs, observer=observer), total, label):
        outcome = (result.input, result.output, result.status, result.error, result.warnings)
        more = archiving_figures(result) if is_archiving else {}
        printer.record(*outcome, **more | _figures(result))
        unsaid_warnings.pop(result.input, None)
        yield result


def summary(printer: Printer, *sizes: str) -> str:
    counts = printer.counts
    words = {"ok": "done", "exists": "already existing", "skipped": "skipped", "failed": "failed"}
    if counts["salvaged"]:
        words["salvaged"] = "salvaged"
    parts = [", ".join(f"{counts[status]} {word}" for status, word in words.items()), *sizes]
    return "; ".join([*parts, f"{counts['warned']} with warnings"])


def archiving_figures(result: FileResult) -> dict[str, Any]:
    return {"reason": result.reason, "set_aside": result.set_aside and str(result.set_aside)}


def _figures(result: FileResult) -> dict[str, Any]:
    """Return the figures of its report, or else those that its operation added to it."""
    if (report := result.report) is None:
        return {k: v for k, v in vars(result).items() if k not in FileResult.__annotations__}
    nested = ("output", "metrics", "warnings", "_has_all_samples")
    return {k: v for k, v in vars(report).items() if k not in nested} | report.metrics.to_json()
