"""The command that removes noise."""

from pathlib import Path
from typing import cast

import click

from imgpca.api.denoising import DenoiseOptions, Sigma
from imgpca.batch.denoising import DenoisedFile, Denoising
from imgpca.cli import options, running
from imgpca.cli.help import Command
from imgpca.cli.options import PATH, PIPE
from imgpca.cli.printing import Printer
from imgpca.codec.excerpts import Box, Excerpt
from imgpca.denoising.model import BLOTCHY
from imgpca.image.read_options import ReadOptions
from imgpca.image.writing import check_suffix

_MOST_LISTED = 8
_WORTH_SAYING = 1.2  # A ratio of two σ.


@click.command(cls=Command, short_help="Remove noise from photos, micrographs and cubes.")
@click.argument("inputs", metavar="IMAGE_OR_FOLDER...", type=PATH, nargs=-1, required=True)
@options.output("FILE_OR_FOLDER", "Where results go.  [default: NAME-denoised.png, .tif or .npy]")
@click.option(
    "--strength",
    type=float,
    default=1.0,
    metavar="X",
    help="Less keeps more grain, and more smooths more.",
    show_default=True,
)
@click.option("--region", type=options.parse_region, metavar="L,T,R,B", help="Try only this box.")
@click.option(
    "--sigma",
    type=options.parse_numbers,
    metavar="S[,S...]",
    help="Take the noise as white, with this σ, or one for each band.  [default: measured]",
)
@click.option(
    "--effort", type=click.IntRange(1, 2), default=2, help="1 is faster.", show_default=True
)
@options.jobs
@options.channel_axis
@options.nodata
@options.recursive
@options.force
@options.reading
def denoise(
    inputs: tuple[str, ...],
    output: str | None,
    strength: float,
    region: Box | None,
    sigma: Sigma,
    effort: int,
    jobs: int | None,
    recursive: bool,
    force: bool,
    read_options: ReadOptions,
    printer: Printer,
) -> None:
    """Measure each image's noise, remove it, and say what was found.

    One file's result goes in the current folder. With several, each goes beside its input.

    \b
    Examples:
      imgpca denoise night.jpg
      imgpca denoise night.jpg --region 800,600,1312,1112 --strength 1.5 -o trial.png
      imgpca denoise photos/ -r -o clean/
    """
    excerpt = options.checked(Excerpt, region)
    denoise_options = options.checked(DenoiseOptions, sigma, strength, excerpt, effort)
    operation = Denoising(denoise_options, read_options, force=force)
    first = Path(inputs[0])
    if output is None and len(inputs) == 1 and first.is_file():
        output = operation.outputs_for(first, first)[0].name
    planned = running.plan(operation, inputs, output, recursive=recursive)
    if planned.output and planned.output != PIPE:
        options.checked(check_suffix, Path(planned.output).suffix)
    for result in running.run(printer, operation, planned, jobs, "Denoising"):
        printer.line(f"{result.input} → {result.output}: {_finding(cast('DenoisedFile', result))}")
    if not planned.is_one_file:
        printer.line(running.summary(printer))


def _finding(result: DenoisedFile) -> str:
    words = [f"σ = {_in_words(result.sigma)}", "estimated" if result.is_estimated else "as given"]
    if result.blotchiness > BLOTCHY:
        words.append("blotchy")
    if (change := result.light_over_dark) > _WORTH_SAYING:
        words.append(f"{change:.1f} times as strong in the lights as in the shadows")
    elif change < 1 / _WORTH_SAYING:
        words.append(f"{1 / change:.1f} times as strong in the shadows as in the lights")
    return ", ".join(words)


def _in_words(levels: list[float]) -> str:
    rounded = [float(f"{level:.3g}") for level in levels]
    if len(set(rounded)) == 1:
        return f"{rounded[0]:g}"
    if len(levels) > _MOST_LISTED:
        return f"{min(rounded):g} to {max(rounded):g}, by band"
    return ", ".join(f"{level:g}" for level in rounded)
