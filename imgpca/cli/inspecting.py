"""The commands that only look: compare and info."""

import json
import os
from pathlib import Path

import click

from imgpca.api import describe
from imgpca.api.comparing import compare_pictures
from imgpca.api.describe import Info
from imgpca.api.loading import load
from imgpca.api.sources import find_pictures, is_pca, naming, read_pca
from imgpca.batch.pairing import pair_files
from imgpca.cli import options
from imgpca.cli.help import Command
from imgpca.cli.options import PATH, PIPE
from imgpca.cli.printing import Printer, metric_rows, tuned_for
from imgpca.codec.decoder import decode_in_full
from imgpca.codec.methods import method_of
from imgpca.image.limits import Limits
from imgpca.image.read_options import ReadOptions
from imgpca.support import wording
from imgpca.support.checks import check_number

_LONGEST = 200


@click.command(cls=Command, short_help="Measure one image against another.")
@click.argument("reference", type=PATH)
@click.argument("test", type=PATH)
@options.data_range
@options.channel_axis
@options.nodata
@options.gray
@options.recursive
@options.reading
def compare(
    reference: str,
    test: str,
    data_range: float | None,
    recursive: bool,
    read_options: ReadOptions,
    printer: Printer,
) -> None:
    """Measure TEST against REFERENCE. Either may be a .pca file.

    Two folders are compared file by file, paired by their mirrored names.

    This measures only the pixels. To know whether originals may be deleted, use `verify`.

    \b
    Examples:
      imgpca compare photo.png photo.png.pca
      imgpca compare photos/ small/ -r
    """
    if data_range is not None:
        options.checked(check_number, data_range, "data_range")
    if reference == test == PIPE:
        raise click.UsageError("only one of the images can come from standard input")
    pairs: list[tuple[object, object]] = [(reference, test)]
    if are_folders := os.path.isdir(reference) and os.path.isdir(test):
        pairs = list(pair_files(Path(reference), Path(test), recursive=recursive))
    if not pairs:
        printer.fail("the folders hold no images; -r looks in their subfolders")
    for first, second in pairs:
        if first is None or second is None:
            cause = f"{first or second}: it has no partner in {test if first else reference}"
            printer.record(first or second, None, "failed", cause, reference=first and str(first))
            continue
        with printer.attempt(second):
            sources = (options.source_of(str(name)) for name in (first, second))
            one, other = (load(source, read_options) for source in sources)
            metrics = compare_pictures(one, other, data_range)
            printer.record(second, None, reference=str(first), **metrics.to_json())
            if are_folders:
                psnr = wording.decibels(metrics.psnr, metrics.peak)
                figures = f"{psnr}, largest error {metrics.max_error:.6g}"
                printer.line(f"{second} against {first}: {figures}")
            else:
                printer.table(f"{second} against {first}", metric_rows(metrics))


@click.command(cls=Command, short_help="Describe .pca files.")
@click.argument("inputs", metavar="FILE_OR_FOLDER...", type=PATH, nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Decode each file in full, too.")
@options.recursive
@options.common
def info(
    inputs: tuple[str, ...], check: bool, recursive: bool, max_pixels: int | None, printer: Printer
) -> None:
    """Describe .pca files from their headers, and verify their checksums.

    \b
    Example:
      imgpca info photo.png.pca --check
    """
    entries = find_pictures(inputs, recursive=recursive)
    names = [str(entry.path) for entry in entries if entry.is_named or is_pca(entry.path)]
    if not names:
        printer.fail(f"{inputs[0]}: it is a folder with no .pca files; -r looks in its subfolders")
    described = []
    for name in names:
        with printer.attempt(name), naming(source := options.source_of(name)):
            data = read_pca(source)
            facts = describe.info(data)
            if check:
                decode_in_full(data, Limits(max_pixels))
            printer.record(name, None, **vars(facts))
            checked = [("Check", "decodes in full")] if check else []
            printer.table(name, _rows(facts) + checked)
            described.append(facts)
    if recursive or len(names) > 1:
        printer.line(_totals(described, printer.counts["failed"]))


def _totals(described: list[Info], failed: int) -> str:
    size = sum(facts.bytes for facts in described)
    pixels = sum(facts.width * facts.height for facts in described)
    text = f"Total: {wording.counted(len(described), 'file')}, {size:,} bytes"
    if pixels:
        text += f", {pixels / 1e6:,.1f} megapixels, {8 * size / pixels:.3f} bits a pixel"
    if described and all(facts.source_bytes for facts in described):
        text += f", from {sum(facts.source_bytes or 0 for facts in described):,} bytes"
    return f"{text}; {failed} more failed" if failed else text


def _rows(facts: Info) -> list[tuple[str, str]]:
    held = {"alpha": facts.has_alpha, "grain": facts.has_grain, "a preview": facts.has_preview}
    extras = [name for name, is_held in held.items() if is_held]
    rows = [
        ("Image", f"{facts.width}×{facts.height}, {facts.dtype}"),
        ("Bands", str(facts.bands)),
        ("Size", f"{facts.bytes:,} bytes, {facts.bits_per_pixel:.3f} bits a pixel"),
        ("Method", f"{facts.method}{tuned_for(facts.tune)}, format version {facts.version}"),
        (
            "Components",
            method_of(facts.method).module.describe(facts.components, facts.variance_kept),
        ),
        ("Carries", ", ".join([*extras, *facts.metadata]) or "nothing else"),
    ]
    if facts.personal:
        rows.append(("Personal", f"{'; '.join(facts.personal)}. --strip leaves that out"))
    if facts.attrs is not None:
        text = json.dumps(facts.attrs, ensure_ascii=False)
        rows.append(
            ("Attrs", text if len(text) <= _LONGEST else f"{text[:_LONGEST]}… (see --json)")
        )
    if facts.max_error is not None:
        rows.append(("Error bound", f"{facts.max_error:g}"))
    if facts.source_hash:
        rows.append(("Made from", f"{facts.source_bytes:,} bytes with hash {facts.source_hash}"))
    return rows
