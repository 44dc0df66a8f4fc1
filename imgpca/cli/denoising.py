"""The command that removes noise."""

from dataclasses import replace
from pathlib import Path

import click

from imgpca.api.denoising import Sigma, check_denoising, denoised
from imgpca.api.loading import load
from imgpca.api.sources import naming
from imgpca.cli import options
from imgpca.cli.help import Command
from imgpca.cli.options import PATH, PIPE
from imgpca.cli.printing import Printer
from imgpca.errors import warn
from imgpca.image.picture import Picture
from imgpca.image.read_options import ReadOptions
from imgpca.image.writing import check_suffix, encode_image, fitting_suffix
from imgpca.pca import Matrix

_MOST_LISTED = 8


@click.command(cls=Command, short_help="Remove noise from a picture or a cube.")
@click.argument("image", type=PATH)
@options.output("FILE", "Where the result goes.  [default: NAME-denoised.png, .tif or .npy]")
@click.option(
    "--sigma",
    type=options.parse_numbers,
    metavar="S[,S...]",
    help="The noise's standard deviation, or each band's.  [default: estimated]",
)
@click.option(
    "--effort", type=click.IntRange(1, 2), default=2, help="1 is faster.", show_default=True
)
@options.channel_axis
@options.nodata
@options.force
@options.reading
def denoise(
    image: str,
    output: str | None,
    sigma: Sigma,
    effort: int,
    force: bool,
    read_options: ReadOptions,
    printer: Printer,
) -> None:
    """Remove white noise from IMAGE, and print the level that was used.

    A camera's noise is coarser than that, so too little of it is found. For a photo, try a --sigma
    of two or three times the estimate.

    \b
    Example:
      imgpca denoise images/camera.png --sigma 5 -o smooth.png
    """
    options.checked(check_denoising, sigma, effort)
    output = output or (PIPE if image == PIPE else None)
    if output not in (None, PIPE):
        options.checked(check_suffix, Path(str(output)).suffix)
    with printer.attempt(image), naming(source := options.source_of(image)):
        picture = load(source, replace(read_options, is_stored=True))
        suffix = _suffix_for(picture, Path(image))
        output = output or f"{Path(image).stem}-denoised{suffix}"
        options.check_destination(output, image, force=force)
        with printer.stage("Measuring the noise"):
            result, levels = denoised(picture, sigma, effort)
        if rest := picture.metadata.jpeg_rest:
            warn(f"not kept, since the pixels have changed: {', '.join(rest.names)}")
        options.deliver(output, encode_image(result, Path(output).suffix or suffix), force=force)
        printer.record(image, output, sigma=levels.tolist(), is_estimated=sigma is None)
        source_of_level = "estimated" if sigma is None else "as given"
        printer.line(f"{image} → {output}: σ = {_in_words(levels)}, {source_of_level}")


def _suffix_for(picture: Picture, source: Path) -> str:
    if source.suffix.lower() == ".npy":
        return ".npy"
    return ".tif" if picture.metadata.tiff else fitting_suffix(picture)


def _in_words(levels: Matrix) -> str:
    texts = [f"{float(f'{level:.3g}'):g}" for level in levels]
    if len(set(texts)) == 1:
        return texts[0]
    if len(levels) > _MOST_LISTED:
        return f"{texts[levels.argmin()]} to {texts[levels.argmax()]}, by band"
    return ", ".join(texts)
