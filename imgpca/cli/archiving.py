"""The commands that keep a whole folder, and give it back: archive and restore."""

import os
import shlex
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import click

from imgpca.archiving.archive import plan_archive
from imgpca.archiving.mirroring import alone_in, files_under
from imgpca.archiving.policy import Policy
from imgpca.archiving.restoring import plan_restoring
from imgpca.archiving.verifying import plan_checks
from imgpca.batch import markers
from imgpca.batch.pool import Step, run_in_order
from imgpca.cli import options, running
from imgpca.cli.help import Command
from imgpca.cli.options import PATH
from imgpca.cli.printing import Printer
from imgpca.codec.target import DEFAULT_QUALITY
from imgpca.image.limits import Limits
from imgpca.support import wording
from imgpca.support.threads import thread_count
from imgpca.support.walking import FileType, file_type_of


@click.command(cls=Command, short_help="Keep a whole folder in fewer bytes, and check the result.")
@click.argument("folder", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="ARCHIVE", required=True, help="A folder.")
@click.option(
    "-q",
    "--quality",
    type=float,
    metavar="N",
    help=f"Of the files that become lossy, 1 to 100.  [default: {DEFAULT_QUALITY}]",
)
@click.option("--lossless", is_flag=True, help="Keep JPEGs exactly too.")
@click.option("--all-photos", is_flag=True, help="Make PNG and TIFF photos lossy too, even scans.")
@click.option("--no-grain", is_flag=True, help="Draw no grain in place of lost texture.")
@click.option("--dry-run", is_flag=True, help="Estimate the saving and the time; write nothing.")
@options.jobs
@options.common
def archive(
    folder: str,
    output: str,
    quality: float | None,
    lossless: bool,
    all_photos: bool,
    no_grain: bool,
    dry_run: bool,
    jobs: int | None,
    max_pixels: int | None,
    printer: Printer,
) -> None:
    """Mirror FOLDER, at any depth, so that its originals may be deleted.

    JPEGs become lossy .pca files. PNG, TIFF, BMP and PNM files become exact ones. All else is
    copied, and so is any file that would lose something or gain little.

    Run it again to bring the archive up to date. Whatever is then in the way is moved into the
    archive's folder "earlier versions".

    \b
    Examples:
      imgpca archive photos/ -o small/ --dry-run
      imgpca archive photos/ -o small/
    """
    policy = options.checked(Policy, quality, lossless, all_photos, not no_grain, max_pixels)
    with ExitStack() as lock:
        with printer.attempt(folder):
            plan = plan_archive(folder, output, policy)
            if not dry_run:
                lock.enter_context(alone_in(Path(output), Path(folder)))
        if printer.has_failed:
            return
        if dry_run:
            _foretell(printer, policy, folder, jobs)
        else:
            _archive(printer, plan, folder, output, Limits(max_pixels), jobs)


def _archive(
    printer: Printer,
    plan: Iterator[Step],
    folder: str,
    output: str,
    limits: Limits,
    jobs: int | None,
) -> None:
    """Run the plan, check the result, and say what became of the files."""
    total = sum(1 for _ in files_under(folder))
    reasons = Counter[str]()
    examples = {}
    failed = set()
    runs: set[Path] = set()
    for result in running.recorded(printer, plan, total, jobs, "Archiving", is_archiving=True):
        if result.reason:
            reasons[kind := result.reason.partition(":")[0]] += 1
            examples[kind] = f"{result.input}{result.reason[len(kind) :]}"
        if result.status == "failed":
            failed.add(result.input)
        if result.set_aside:
            runs.add(Path(output, *result.set_aside.relative_to(output).parts[:2]))
    counts = printer.counts.copy()
    before, after = _check(printer, folder, output, limits, total, jobs, failed)
    printer.line(
        f"{counts['ok']:,} compressed, {counts['copied']:,} copied,"
        f" {counts['exists']:,} up to date, {printer.counts['failed']:,} failed."
        f" {_saving(before, after)}"
    )
    for kind, count in reasons.most_common():
        printer.line(
            f"{wording.counted(count, 'image')} copied, since {kind}; such as {examples[kind]}"
        )
    for run in sorted(runs):
        count = sum(not markers.is_marker(each.path) for each in files_under(run))
        printer.line(f"{wording.counted(count, 'file')} set aside in {run}, until you empty that.")
    if printer.has_failed:
        printer.line(f"DO NOT DELETE {folder}: some files failed, as the errors say.")
    else:
        printer.line(
            f"Everything in {folder} is in {output}. Before you delete it, judge the photos:"
        )
        join = subprocess.list2cmdline if os.name == "nt" else shlex.join
        printer.line(f"  {join(['imgpca', 'view', output, '--originals', folder])}")


def _check(
    printer: Printer,
    folder: str,
    output: str,
    limits: Limits,
    total: int,
    jobs: int | None,
    failed: set[Path],
) -> tuple[int, int]:
    """Record what `verify` would refuse, and return the bytes before and after."""
    before = after = 0
    checks = plan_checks(Path(output), Path(folder), False, limits) if total else []
    for result in printer.progress(run_in_order(checks, jobs=jobs), total, "Checking"):
        if result.status == "failed" and result.input not in failed:
            figures = running.archiving_figures(result)
            printer.record(result.input, result.output, "failed", result.error, **figures)
        elif result.report:
            before += result.report.input_bytes
            after += result.report.bytes
        elif result.output and file_type_of(result.output) is FileType.FILE:
            before += (size := os.path.getsize(result.output))
            after += size
    return before, after


def _saving(before: int, after: int) -> str:
    share = 1 - after / before if before else 0
    return f"From {wording.size(before)} to {wording.size(after)}, which saves {share:.0%}."


def _foretell(printer: Printer, policy: Policy, folder: str, jobs: int | None) -> None:
    from imgpca.archiving.estimating import estimate

    with printer.attempt(folder):
        found = estimate(
            Path(folder),
            policy,
            jobs or thread_count(),
            lambda some: printer.progress(some, len(some), "Trying"),
        )
        printer.record(folder, None, **found._asdict())
        tried = f"{found.sampled} of {wording.counted(found.files, 'file')}"
        printer.line(f"An estimate from {tried}. {_saving(found.input_bytes, found.bytes)}")
        printer.line(f"It would take about {wording.duration(found.seconds)}. Nothing was written.")


@click.command(cls=Command, short_help="Give back the folder that an archive holds.")
@click.argument("archive", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="FOLDER", required=True, help="Where it goes.")
@options.jobs
@options.common
def restore(
    archive: str, output: str, jobs: int | None, max_pixels: int | None, printer: Printer
) -> None:
    """Give back the tree that ARCHIVE was made from, with its names and its formats.

    This undoes `archive`, copies included. To convert single .pca files, use `decompress`.

    Nothing in FOLDER is ever replaced, so a different file that is in the way is a failure.

    \b
    Example:
      imgpca restore small/ -o photos-again/
    """
    with ExitStack() as lock:
        with printer.attempt(archive):
            plan = plan_restoring(archive, output, max_pixels)
            lock.enter_context(alone_in(Path(output), Path(archive)))
        if printer.has_failed:
            return
        total = sum(1 for _ in files_under(archive))
        for _ in running.recorded(printer, plan, total, jobs, "Restoring"):
            pass
    counts = printer.counts
    printer.line(
        f"{counts['ok']:,} restored, {counts['copied']:,} copied,"
        f" {counts['exists']:,} already there, {counts['failed']:,} failed."
    )
