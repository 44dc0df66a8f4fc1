"""The commands that only look: compare and info."""

import click

from imgpca.cli import options
from imgpca.cli.options import PATH, PIPE
from imgpca.cli.printing import Printer, metric_rows
from imgpca.codec.decoder import decode_picture
from imgpca.codec.methods import method_of
from imgpca.files.analysis import compare_pictures
from imgpca.files.describe import Info, describe, read_pca
from imgpca.files.sources import load, naming
from imgpca.image.limits import Limits
from imgpca.support.checks import check_number


@click.command(short_help="Measure one image against another.")
@click.argument("reference", type=PATH)
@click.argument("test", type=PATH)
@click.option("--data-range", type=float, metavar="N", help="The peak for PSNR and SSIM.")
@options.gray
@options.common
def compare(
    reference: str,
    test: str,
    data_range: float | None,
    gray: bool,
    max_pixels: int | None,
    as_json: bool,
    quiet: bool,
) -> None:
    """Measure TEST against REFERENCE. Either may be a .pca file.

    \b
    Example:
      imgpca compare photo.png photo.png.pca
    """
    if data_range is not None:
        options.checked(check_number, data_range, "data_range")
    if reference == test == PIPE:
        raise click.UsageError("only one of the images can come from standard input")
    printer = Printer(as_json=as_json, quiet=quiet)
    with printer.attempt(test):
        first, second = (
            load(options.source_of(n), Limits(max_pixels), gray=gray) for n in (reference, test)
        )
        metrics = compare_pictures(first, second, data_range)
        printer.record(test, None, reference=reference, **metrics.to_json())
        printer.table(f"{test} against {reference}", metric_rows(metrics))
    printer.finish()


@click.command(short_help="Describe .pca files.")
@click.argument("inputs", metavar="FILE...", type=PATH, nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Decode each file in full, too.")
@options.common
def info(
    inputs: tuple[str, ...], check: bool, max_pixels: int | None, as_json: bool, quiet: bool
) -> None:
    """Describe .pca files from their headers, and verify their checksums.

    \b
    Example:
      imgpca info photo.png.pca --check
    """
    printer = Printer(as_json=as_json, quiet=quiet)
    for name in inputs:
        with printer.attempt(name), naming(source := options.source_of(name)):
            data = read_pca(source)
            facts = describe(data)
            if check:
                decode_picture(data, Limits(max_pixels))
            printer.record(name, None, **vars(facts))
            printer.table(name, _rows(facts) + [("Check", "decodes in full")] * check)
    printer.finish()


def _rows(facts: Info) -> list[tuple[str, str]]:
    extras = {"alpha": facts.has_alpha, "ICC profile": facts.has_profile, "EXIF": facts.has_exif}
    rows = [
        ("Image", f"{facts.width}×{facts.height}, {facts.dtype}"),
        ("Bands", str(facts.bands)),
        ("Size", f"{facts.bytes:,} bytes, {facts.bits_per_pixel:.3f} bits a pixel"),
        ("Method", f"{facts.method}, format version {facts.version}"),
        (
            "Components",
            method_of(facts.method).coding.describe(facts.components, facts.variance_kept),
        ),
        (
            "Carries",
            ", ".join(name for name, is_there in extras.items() if is_there) or "nothing else",
        ),
    ]
    return rows if facts.max_error is None else [*rows, ("Error bound", f"{facts.max_error:g}")]
