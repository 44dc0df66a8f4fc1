"""The command that says whether the originals may be deleted."""

import heapq
import math
from dataclasses import dataclass, field
from pathlib import Path

import click

from imgpca.api.compressing import SUFFIX
from imgpca.archiving.mirroring import files_under
from imgpca.archiving.verifying import plan_checks
from imgpca.batch.pool import FileResult
from imgpca.cli import options, running
from imgpca.cli.help import Command
from imgpca.cli.options import PATH
from imgpca.cli.printing import Printer
from imgpca.image.limits import Limits
from imgpca.support import wording

_MOST_CHANGED = 5


@click.command(cls=Command, short_help="Check an archive before you delete its originals.")
@click.argument("archive", type=PATH)
@click.option(
    "--originals", type=PATH, metavar="FOLDER_OR_FILE", help="What the archive was made from."
)
@click.option(
    "--allow-losses", is_flag=True, help="Pass files that lack frames, metadata or the like."
)
@options.jobs
@options.common
def verify(
    archive: str,
    originals: str | None,
    allow_losses: bool,
    jobs: int | None,
    max_pixels: int | None,
    printer: Printer,
) -> None:
    """Check that ARCHIVE holds every one of its originals, so that they may be deleted.

    Each entry, hidden or not and at any depth, must be there as an identical copy, or as a .pca
    file that decodes and was made from it. Without --originals, each .pca file is only decoded.
    Nothing is changed.

    This checks that nothing is lost. To measure how far two images differ, use `compare`.

    \b
    Examples:
      imgpca verify small/ --originals photos/
      imgpca verify small/
    """
    top = None if originals is None else Path(originals)
    checks = plan_checks(Path(archive), top, allow_losses, Limits(max_pixels))
    total = sum(1 for each in files_under(top or archive) if top or each.path.suffix == SUFFIX)
    totals = Totals()
    for result in running.recorded(printer, checks, total, jobs, "Verifying"):
        totals.add(result)
    totals.show_most_changed(printer)
    counts = printer.counts
    parts = [f"{counts['ok']} compressed, {counts['copied']} copied, {counts['failed']} failed"]
    if totals.before:
        parts.append(
            f"the compressed took {totals.before:,} bytes before, and {totals.after:,} after"
        )
    printer.line("; ".join([*parts, f"{counts['warned']} with warnings"]))
    printer.line(_verdict(printer, archive, originals))


@dataclass
class Totals:
    before: int = 0
    after: int = 0
    most_changed: list[tuple[float, float, str, float]] = field(default_factory=list)

    def add(self, result: FileResult) -> None:
        if (report := result.report) is None:
            return
        if result.status == "ok":
            self.before += report.input_bytes
            self.after += report.bytes
        if report.metrics.psnr < math.inf:
            metrics = report.metrics
            row = (metrics.psnr, metrics.max_error, str(result.input), metrics.peak)
            self.most_changed = heapq.nsmallest(_MOST_CHANGED, [*self.most_changed, row])

    def show_most_changed(self, printer: Printer) -> None:
        rows = [
            (wording.decibels(psnr, peak), f"largest error {error:.6g}", name)
            for psnr, error, name, peak in self.most_changed
        ]
        if rows:
            printer.table("The pictures that changed most, to judge by eye:", rows)


def _verdict(printer: Printer, archive: str, originals: str | None) -> str:
    failed = printer.counts["failed"]
    if originals is None:
        if failed:
            return f"NOT SOUND: {failed} failed, as the errors say."
        return (
            f"Every .pca file in {archive} decodes. With --originals, it is checked against them."
        )
    if failed:
        return f"DO NOT DELETE {originals}: {failed} failed, as the errors say."
    caveat = ", if you accept what the warnings name" if printer.counts["warned"] else ""
    return f"Everything in {originals} is in {archive}. The originals may be deleted{caveat}."
