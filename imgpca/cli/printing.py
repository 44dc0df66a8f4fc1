"""Results to standard output; progress, warnings and errors to standard error."""

import json
import logging
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from textwrap import indent
from typing import Any, TypeVar

import click

from imgpca.cli import streams
from imgpca.errors import ImgpcaError, Note, OutputError, collect_warnings
from imgpca.metrics import Metrics
from imgpca.support import wording
from imgpca.support.threads import stage_watcher

Item = TypeVar("Item")
_MOST_IN_MEMORY = 1 << 20


def say(kind: str, message: object) -> None:
    with suppress(OSError):  # There is nowhere left to say it.
        print(f"imgpca: {kind}: {wording.printable(message)}", file=sys.stderr, flush=True)


class NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "imgpca" and not Printer.is_quiet:
            say("note", record.getMessage())


def tuned_for(tune: str | None) -> str:
    return {"eye": ", tuned for the eye", "psnr": ", tuned for PSNR"}.get(tune or "", "")


def metric_rows(metrics: Metrics) -> list[tuple[str, str]]:
    return [
        ("PSNR", wording.decibels(metrics.psnr, metrics.peak)),
        ("SSIM", wording.similarity(metrics.ssim)),
        ("MSE", f"{metrics.mse:.5g}"),
        ("RMSE", f"{metrics.rmse:.5g}"),
        ("Largest error", f"{metrics.max_error:.6g}"),
    ]


class Printer:
    """Gathers one command's results, and ends it with the right exit status."""

    is_quiet = False  # Of the process, because notices come from any thread.

    def __init__(self, *, as_json: bool, quiet: bool, pipes_output: bool = False) -> None:
        if as_json and pipes_output:
            raise click.UsageError("--json and the image cannot both go to standard output")
        Printer.is_quiet = quiet
        self.as_json = as_json
        self._is_silent = as_json or quiet
        self._to_stderr = pipes_output
        # A large folder's results go to disk, so that memory does not grow with it.
        self._results = tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY, "w+")  # noqa: SIM115
        self.counts = Counter[str]()
        self.has_failed = self._is_cut_off = False
        self._pending: list[Note] = []
        self._bar: Any = None

    def record(
        self,
        source: object,
        output: object,
        status: str = "ok",
        error: object = None,
        warnings: Sequence[str] = (),
        **figures: Any,
    ) -> None:
        # For a failure, the one error says it all.
        warnings = [] if status == "failed" else [*map(str, self._pending), *warnings]
        self._pending.clear()
        for message in warnings:
            say("warning", message)
        self.counts[status] += 1
        self.counts["warned"] += bool(warnings)
        if status in ("failed", "salvaged"):
            self.fail(error)
        if self.as_json:
            names = {"input": source, "output": output, "status": status, "error": error}
            texts = {key: None if value is None else str(value) for key, value in names.items()}
            result = json.dumps(texts | {"warnings": warnings} | figures, indent=1, allow_nan=False)
            self._results.write(("," if self._results.tell() else "") + "\n" + indent(result, "  "))

    def fail(self, error: object) -> None:
        self.has_failed = True
        say("error", error)

    @contextmanager
    def attempt(self, source: object) -> Iterator[None]:
        """Record an error from within as this input's failure, and warnings with its result."""
        try:
            with collect_warnings() as self._pending:
                yield
        except ImgpcaError as error:
            self.record(source, None, "failed", error)
        except (OSError, ValueError, MemoryError) as error:
            self.record(source, None, "failed", f"{source}: {error or 'out of memory'}")

    def _print(self, text: str) -> None:
        """Write to standard output. If that fails, the work goes on, and the exit status tells."""
        if self._to_stderr:
            return print(text, end="", file=sys.stderr)
        try:
            if not self._is_cut_off:
                streams.send(text)
        except OutputError as error:
            self.has_failed = self._is_cut_off = True
            if not isinstance(error.__cause__, BrokenPipeError):
                say("error", error)

    def line(self, text: str) -> None:
        if not self._is_silent:
            self._print(wording.printable(text) + "\n")

    def table(
        self, title: str, rows: Iterable[Sequence[str]], headings: Sequence[str] = ()
    ) -> None:
        """Print a table. One with headings holds figures, which are aligned to the right."""
        lines = [
            [streams.as_shown(wording.printable(cell)) for cell in cells]
            for cells in ([headings, *rows] if headings else rows)
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        align = str.rjust if headings else str.ljust
        self.line(title)
        for cells in lines:
            self.line("  " + "  ".join(map(align, cells, widths)).rstrip())

    def watch(self, stage: str, done: int, total: int) -> None:
        """Show how far the work on a lone file is."""
        if self._bar:
            # Never quite complete, or the clock would stop before the next stage.
            self._bar.update(
                self._bar.task_ids[0], description=stage, completed=done, total=total + 0.01
            )

    def progress(self, items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
        with self._showing(label, total if total > 1 else None):
            for item in items:
                if self._bar:
                    self._bar.advance(self._bar.task_ids[0])
                yield item

    @contextmanager
    def _showing(self, label: str, total: int | None) -> Iterator[None]:
        if self.is_quiet or not sys.stderr.isatty():
            yield
            return
        from rich import progress
        from rich.console import Console

        counter = progress.MofNCompleteColumn() if total else progress.TimeElapsedColumn()
        with progress.Progress(
            *progress.Progress.get_default_columns()[: 4 if total else 3],
            counter,
            console=Console(stderr=True, markup=False, emoji=False, highlight=False),
            transient=True,
            redirect_stdout=bool(sys.stdout and sys.stdout.isatty()),
        ) as self._bar:
            self._bar.add_task(label, total=total)
            yield

    @contextmanager
    def stage(self, label: str) -> Iterator[None]:
        """Show that this work is going on, and how far its named stages are."""
        token = stage_watcher.set(self.watch)
        try:
            with self._showing(label, None):
                yield
        finally:
            stage_watcher.reset(token)

    def finish(self) -> None:
        if self.as_json:
            self._results.seek(0)
            blocks = iter(partial(self._results.read, _MOST_IN_MEMORY), "")
            for text in chain(['{\n "results": ['], blocks, ["\n ]\n}\n"]):
                self._print(text)
            self.as_json = False  # A server's is printed before it starts, and not again.
        self._results.close()
        if self.has_failed:
            raise click.exceptions.Exit(1)
