"""The commands that write and restore `.pca` files."""

from pathlib import Path
from typing import Any

import click

from imgpca.api.decompressing import FORMAT_NAMES, DecompressOptions
from imgpca.api.report import Report, closeness
from imgpca.api.settings import Settings
from imgpca.batch.compression import Compression
from imgpca.batch.decompression import Decompression
from imgpca.cli import options, running
from imgpca.cli.help import Command
from imgpca.cli.options import PATH, PIPE
from imgpca.cli.printing import Printer, metric_rows, tuned_for
from imgpca.codec.excerpts import Box, Excerpt
from imgpca.codec.methods import method_of
from imgpca.codec.target import DEFAULT_EFFORT, DEFAULT_QUALITY, TARGET_KEYWORDS, TUNINGS, Target
from imgpca.support import wording


@click.command(cls=Command, short_help="Write .pca files at a promised quality or size.")
@click.argument("inputs", metavar="IMAGE_OR_FOLDER...", type=PATH, nargs=-1, required=True)
@options.output("FILE_OR_FOLDER", "[default: beside each input, with .pca added]")
@options.k
@options.variance
@options.patch
@click.option(
    "-q",
    "--quality",
    type=float,
    metavar="N",
    help=f"1 to 100.  [default: {DEFAULT_QUALITY}; exact for measurements]",
)
@click.option("--psnr", type=float, metavar="DB", help="Reach this PSNR.")
@click.option("--ssim", type=float, metavar="F", help="Reach this SSIM, like 0.95.")
@click.option(
    "--max-bytes",
    type=options.parse_size,
    metavar="SIZE",
    help="Fill this: 40K, 1.5MB. With -q, only a cap.",
)
@click.option(
    "--max-error",
    type=options.parse_numbers,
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
@click.option("--grain", is_flag=True, help="Draw noise in place of a photo's lost texture.")
@click.option("--skip-if-larger", is_flag=True, help="Write nothing for a file that would grow.")
@click.option("--update", is_flag=True, help="Redo an output whose input or options have changed.")
@options.strip
@options.jobs
@options.channel_axis
@options.nodata
@options.gray
@options.size
@options.recursive
@options.force
@options.common
def compress(
    inputs: tuple[str, ...],
    output: str | None,
    skip_if_larger: bool,
    update: bool,
    jobs: int | None,
    recursive: bool,
    force: bool,
    printer: Printer,
    **keywords: Any,
) -> None:
    """Compress images to .pca files, and measure what they decode to.

    Give one target at most, or -q with --max-bytes. -k and --variance store the image's own top
    components, which is instructive; the others use learned bases on small blocks, which is far
    smaller.

    \b
    Examples:
      imgpca compress photo.png
      imgpca compress photos/ -r -o small/ --psnr 40
      imgpca compress cube.tif --max-error 8
    """
    target = options.checked(Target.of, **{name: keywords.pop(name) for name in TARGET_KEYWORDS})
    settings = options.checked(Settings.of, target, **keywords)
    operation = Compression(settings, skip_if_larger, force=force, update=update)
    planned = running.plan(operation, inputs, output, recursive=recursive)
    is_one = planned.is_one_file
    before = after = 0
    for result in running.run(printer, operation, planned, jobs, "Compressing"):
        if report := result.report:
            before = before + report.input_bytes
            after = after + report.bytes
            _show(printer, f"{result.input} → {result.output}", report, in_full=is_one)
    if not is_one:
        printer.line(running.summary(printer, f"{before:,} bytes before, {after:,} after"))


def _show(printer: Printer, title: str, report: Report, *, in_full: bool) -> None:
    if not in_full:
        sizes = f"{wording.size(report.input_bytes)} to {wording.size(report.bytes)}"
        return printer.line(f"{title}: {sizes}, {closeness(report)}")
    rows = [
        ("Size", f"{report.bytes:,} bytes, {report.bits_per_pixel:.3f} bits a pixel"),
        ("Ratio", f"{report.ratio:.2f} to 1, from {report.input_bytes:,} bytes"),
        ("Method", report.method + tuned_for(report.tune)),
        ("Bands", str(report.bands)),
        (
            "Components",
            method_of(report.method).module.describe(report.components, report.variance_kept),
        ),
    ]
    return printer.table(
        title, [*rows, ("PSNR", closeness(report)), *metric_rows(report.metrics)[1:]]
    )


@click.command(cls=Command, short_help="Write .pca files as ordinary images.")
@click.argument("inputs", metavar="FILE_OR_FOLDER...", type=PATH, nargs=-1, required=True)
@options.output(
    "FILE_OR_FOLDER", "A file's suffix picks its format.  [default: PNG or TIFF, beside each input]"
)
@click.option(
    "--format",
    "form",
    type=click.Choice(FORMAT_NAMES),
    metavar="NAME",
    help=f"One of {', '.join(FORMAT_NAMES)}. The last is the one that each file came from.",
)
@click.option("-q", "--quality", type=float, metavar="N", help="1 to 100, for JPEG, WebP and AVIF.")
@click.option("--region", type=options.parse_region, metavar="L,T,R,B", help="Only this box.")
@options.size
@click.option("--salvage", is_flag=True, help="Give what is left of a damaged file.")
@click.option("--no-grain", is_flag=True, help="Leave out the grain of a file that has it.")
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
    region: Box | None,
    size: int | None,
    salvage: bool,
    no_grain: bool,
    strip: bool,
    jobs: int | None,
    recursive: bool,
    force: bool,
    max_pixels: int | None,
    printer: Printer,
) -> None:
    """Write .pca files as PNG, or as TIFF where PNG cannot hold all that they do.

    This converts pictures. To get back a whole folder that `archive` kept, use `restore`.

    \b
    Examples:
      imgpca decompress photo.png.pca -o restored.png
      imgpca decompress scene.tif.pca --region 800,600,1312,1112 -o field.tif
      imgpca decompress small/ -r -o restored/ --format jpeg
    """
    excerpt = options.checked(Excerpt, region, size, salvage, not no_grain)
    decompress_options = options.checked(
        DecompressOptions, form, quality, strip, max_pixels, excerpt
    )
    operation = Decompression(decompress_options, force=force)
    planned = running.plan(operation, inputs, output, recursive=recursive)
    if planned.output and planned.output != PIPE:
        options.checked(decompress_options.checked_suffix, Path(planned.output))
    for result in running.run(printer, operation, planned, jobs, "Decompressing"):
        printer.line(f"{result.input} → {result.output}")
    if not planned.is_one_file:
        printer.line(running.summary(printer))
