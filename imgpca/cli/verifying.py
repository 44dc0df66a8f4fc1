"""The command that says whether the originals may be deleted."""

import heapq
import math
from functools import partial
from pathlib import Path

import click

from imgpca.api.compressing import Report
from imgpca.archiving.pool import FileResult
from imgpca.archiving.verifying import plan_checks
from imgpca.cli import options, running
from imgpca.cli.options import PATH
from imgpca.cli.printing import Printer
from imgpca.image.limits import Limits
from imgpca.support import wording

_MOST_CHANGED = 5


@click.command(short_help="Check an archive before you delete its originals.")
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

    \b
    Examples:
      imgpca verify small/ --originals photos/
      imgpca verify small/
    """
    top = None if originals is None else Path(originals)
    checks = partial(plan_checks, Path(archive), top, allow_losses, Limits(max_pixels))
    results = list(running.recorded(printer, checks(), sum(1 for _ in checks()), jobs, "Verifying"))
    reports = {result.input: result.report for result in results if result.report}
    _show_most_changed(printer, reports)
    _show_totals(printer, results)
    printer.line(_verdict(printer, archive, originals))


def _show_most_changed(printer: Printer, reports: dict[Path, Report]) -> None:
    changed = {
        path: report.metrics for path, report in reports.items() if report.metrics.psnr < math.inf
    }
    rows = [
        (
            wording.decibels(changed[path].psnr),
            f"largest error {changed[path].max_error:.6g}",
            str(path),
        )
        for path in heapq.nsmallest(_MOST_CHANGED, changed, key=lambda path: changed[path].psnr)
    ]
    if rows:
        printer.table("The pictures that changed most, to judge by eye:", rows)


def _show_totals(printer: Printer, results: list[FileResult]) -> None:
    counts = printer.counts
    totals = f"{counts['ok']} compressed, {counts['copied']} copied, {counts['failed']} failed"
    if reports := [result.report for result in results if result.report and result.status == "ok"]:
        before = sum(report.input_bytes for report in reports)
        after = sum(report.bytes for report in reports)
        totals += f"; the compressed took {before:,} bytes before, and {after:,} after"
    printer.line(f"{totals}; {counts['warned']} with warnings")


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
    caveat = ", if you accept what the warnings name" * bool(printer.counts["warned"])
    return f"Everything in {originals} is in {archive}. The originals may be deleted{caveat}."
