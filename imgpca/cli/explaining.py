"""The commands that draw how PCA works: explain and animate."""

from pathlib import Path

import click

from imgpca.api.sources import naming
from imgpca.cli import options
from imgpca.cli.help import Command
from imgpca.cli.options import PATH, PIPE
from imgpca.cli.printing import Printer
from imgpca.figures.lessons.animation import animation, check_suffix
from imgpca.figures.lessons.calls import explain_source, plot_bases
from imgpca.study.options import StudyOptions


@click.command(
    cls=Command, short_help="Draw the steps of an image's PCA, or a .pca file's insides."
)
@click.argument("image", metavar="IMAGE_OR_PCA", type=PATH)
@options.one_k("Rebuild from N components.  [default: 99% of the variance]", least=1, name="ks")
@click.option("--bases", is_flag=True, help="Compare columns, patches and the DCT instead.")
@options.output("FILE", "A .png, .svg or .pdf.  [default: NAME-explained.png]")
@options.force
@options.studying
def explain(
    image: str,
    bases: bool,
    output: str | None,
    force: bool,
    study_options: StudyOptions,
    printer: Printer,
) -> None:
    """For an image, draw each step of its PCA. For a .pca file, draw what the codec did.

    \b
    Examples:
      imgpca explain images/camera.png --patch 8
      imgpca explain images/camera.png --bases
      imgpca explain photo.jpg.pca -o inside.pdf
    """
    from imgpca.figures.drawing import figure_bytes

    max_pixels = study_options.read_options.limits.max_pixels
    plain = (StudyOptions.of(gray=gray, max_pixels=max_pixels) for gray in (False, True))
    if bases and study_options not in plain:
        raise click.UsageError(
            "--bases draws every k in its own way, so leave out the other options"
        )
    output, suffix = options.figure_output(image, output, "bases" if bases else "explained")
    with printer.attempt(image):
        options.check_destination(output, image, force=force)
        source = options.source_of(image)
        if bases:
            figure = plot_bases(source, max_pixels=max_pixels)
        else:
            figure = explain_source(source, study_options)
        options.deliver(output, figure_bytes(figure, suffix), force=force)
        printer.record(image, output)
        printer.line(f"{image} → {output}")


@click.command(cls=Command, short_help="Animate an image sharpening as k grows.")
@click.argument("image", type=PATH)
@options.ks
@options.output("FILE", "A .gif, .webp or .png.  [default: NAME-animated.gif]")
@options.force
@options.studying
def animate(
    image: str,
    output: str | None,
    force: bool,
    study_options: StudyOptions,
    printer: Printer,
) -> None:
    """Write IMAGE sharpening as k grows, with k and PSNR on each frame.

    \b
    Example:
      imgpca animate images/camera.png -k 1,2,5,10,20,50 -o camera.gif
    """
    output = output or (PIPE if image == PIPE else f"{Path(image).stem}-animated.gif")
    suffix = ".gif" if output == PIPE else Path(output).suffix
    options.checked(check_suffix, suffix)
    with printer.attempt(image), naming(source := options.source_of(image)):
        options.check_destination(output, image, force=force)
        data, used = animation(source, study_options, suffix)
        options.deliver(output, data, force=force)
        printer.record(image, output, ks=used)
        printer.line(f"{image} → {output}: {len(used)} frames")
