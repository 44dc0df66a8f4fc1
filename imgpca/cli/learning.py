"""The commands that show PCA at work: reconstruct, grid and gallery."""

from dataclasses import dataclass
from pathlib import Path

import click

from imgpca.api.loading import load
from imgpca.api.sources import ImageLike, name_of, naming
from imgpca.cli import options
from imgpca.cli.help import Command
from imgpca.cli.options import PATH, PIPE
from imgpca.cli.printing import Printer, metric_rows
from imgpca.codec.target import Target
from imgpca.errors import warn
from imgpca.figures import report
from imgpca.figures.calls import study_up_to
from imgpca.figures.study import Study, check_ks
from imgpca.image.formats import BY_SUFFIX
from imgpca.image.picture import Picture
from imgpca.image.privacy import to_be_shown
from imgpca.image.read_options import ReadOptions
from imgpca.image.resizing import shrunk_with_metadata
from imgpca.image.writing import check_suffix, encode_image, fitting_suffix
from imgpca.metrics import measure
from imgpca.reconstruction import (
    decompose_for,
    decompose_picture,
    last_saving_k,
    rebuild_picture,
    storage_of,
    warn_if_lowered,
)
from imgpca.support import wording


@dataclass(frozen=True)
class _Exercise:
    """The image that was named, and how to take its PCA."""

    image: str
    read_options: ReadOptions
    size: int | None
    patch: int | None
    center: bool

    def load(self, source: ImageLike) -> Picture:
        picture = shrunk_with_metadata(load(source, self.read_options, with_origin=True), self.size)
        if picture.is_bands:  # A user of cubes expects k to count components across the bands.
            warn(
                f"k counts components of each band's {'patches' if self.patch else 'columns'};"
                f" for a PCA across its {picture.samples.shape[2]} bands, use `imgpca bands`"
            )
        return picture


@click.command(cls=Command, short_help="Rebuild an image from k components, and show the error.")
@click.argument("image", type=PATH)
@options.ks
@options.variance
@options.gray
@options.size
@options.patch
@options.no_center
@options.output(
    "PATH", "The folder, or for one k the picture.  [default: NAME-pca, or NAME-kN.png]"
)
@options.width
@options.channel_axis
@options.nodata
@options.force
@options.reading
def reconstruct(
    image: str,
    ks: list[int] | None,
    variance: float | None,
    size: int | None,
    patch: int | None,
    no_center: bool,
    output: str | None,
    width: float,
    force: bool,
    read_options: ReadOptions,
    printer: Printer,
) -> None:
    """Rebuild IMAGE from its first k components, and measure the error.

    By default k is 10, 30, 50, 100 and 500. A folder then gets each picture, the metrics as CSV
    and as LaTeX, a comparison grid, and a plot of the error against k. With one k, or with
    --variance, only that picture is written.

    \b
    Examples:
      imgpca reconstruct images/astronaut.png --gray
      imgpca reconstruct images/camera.png -k 50 -o camera-50.png
    """
    if ks and variance is not None:
        raise click.UsageError("give one target at a time, not -k and --variance")
    options.checked(Target, variance=variance)
    exercise = _Exercise(image, read_options, size, patch, not no_center)
    if variance is not None or (ks and len(ks) == 1):
        _write_picture(exercise, ks[0] if ks else None, variance, output, force, printer)
    else:
        _write_folder(exercise, check_ks(ks, patch), output, width, force, printer)


def _write_picture(
    exercise: _Exercise,
    k: int | None,
    variance: float | None,
    output: str | None,
    force: bool,
    printer: Printer,
) -> None:
    image = exercise.image
    output = output or (PIPE if image == PIPE else None)
    if output not in (None, PIPE):
        options.checked(check_suffix, Path(str(output)).suffix)
    with printer.attempt(image), naming(source := options.source_of(image)):
        if output:
            options.check_destination(output, image, force=force)
        picture = exercise.load(source)
        decomposition, k = decompose_for(
            picture, k, variance, exercise.patch, center=exercise.center
        )
        rebuilt = rebuild_picture(decomposition, k)
        kept = decomposition.variance_kept(k)
        used = decomposition.k_used(k)
        suffix = fitting_suffix(to_be_shown(picture))
        if not output:
            output = f"{Path(image).stem}-k{used}{suffix}"
            options.check_destination(output, image, force=force)
        metrics = measure(picture.samples, rebuilt.samples, valid=picture.valid)
        options.deliver(
            output, encode_image(to_be_shown(rebuilt), Path(output).suffix or suffix), force=force
        )
        numbers = decomposition.numbers_stored(k)
        printer.record(
            image, output, k=used, variance_kept=kept, **metrics.to_json(), numbers=numbers
        )
        rows = [
            ("k", str(used)),
            ("Stored", storage_of(decomposition, k)),
            ("Last k that saves", str(last_saving_k(decomposition))),
            ("Variance kept", wording.share(kept)),
            *metric_rows(metrics),
        ]
        printer.table(f"{image} → {output}", rows)


def _write_folder(
    exercise: _Exercise,
    ks: list[int],
    output: str | None,
    width: float,
    force: bool,
    printer: Printer,
) -> None:
    image = exercise.image
    folder = Path(output or (PIPE if image == PIPE else f"{Path(image).stem}-pca"))
    if folder.suffix.lower() in BY_SUFFIX and not options.names_folder(output):
        raise click.UsageError(f"{folder}: several ks make a folder; for one picture, give one -k")
    with printer.attempt(image), naming(source := options.source_of(image)):
        options.check_folder(folder, report.TABLES_AND_FIGURES, [Path(image)], force)
        picture = exercise.load(source)
        decomposition = decompose_picture(picture, None, exercise.patch, center=exercise.center)
        warn_if_lowered(decomposition, ks)
        used = [decomposition.k_used(k) for k in ks]
        options.check_folder(
            folder, report.picture_names(picture, used).values(), [Path(image)], force
        )
        study = report.write_report(picture, decomposition, used, name_of(source), folder, width)
        _print_study(printer, study, image, folder)


def _print_study(printer: Printer, study: Study, image: str, output: object) -> None:
    printer.record(image, output, reconstructions=[step.to_json() for step in study.steps])
    rows = [
        (
            str(step.k),
            wording.error(step.metrics.mse),
            wording.decibels(step.metrics.psnr),
            wording.similarity(step.metrics.ssim),
            wording.share(step.variance_kept),
            f"{step.numbers:,}",
            wording.ratio(step.numbers / study.picture.samples.size),
            wording.size(step.file_bytes),
        )
        for step in study.steps
    ]
    headings = (
        "k",
        "MSE",
        "PSNR",
        "SSIM",
        "Variance kept",
        "Numbers",
        "Of the picture's",
        ".pca file",
    )
    printer.table(f"{image} → {output}", rows, headings)
    printer.line(f"Past k = {study.last_saving_k}, the factors hold more numbers than the picture.")


@click.command(cls=Command, short_help="Draw an image beside its reconstructions.")
@click.argument("image", type=PATH)
@options.ks
@options.gray
@options.size
@options.patch
@options.no_center
@options.output("FILE", "A .png, .svg or .pdf.  [default: NAME-grid.png]")
@options.width
@click.option("--errors", is_flag=True, help="Add error maps, all on one scale.")
@click.option("--crops", is_flag=True, help="Add a detail of each picture at 1:1.")
@options.channel_axis
@options.nodata
@options.force
@options.reading
def grid(
    image: str,
    ks: list[int] | None,
    size: int | None,
    patch: int | None,
    no_center: bool,
    output: str | None,
    width: float,
    errors: bool,
    crops: bool,
    force: bool,
    read_options: ReadOptions,
    printer: Printer,
) -> None:
    """Draw IMAGE beside its reconstruction at each k, with quality and real file size.

    By default k is 10, 30, 50, 100 and 500, or with --patch 8, 1, 3, 6, 10 and 20.

    \b
    Example:
      imgpca grid images/camera.png -k 5,20,80 --errors -o grid.pdf
    """
    from imgpca.figures.comparison import draw_grid
    from imgpca.figures.drawing import figure_bytes

    output, suffix = options.figure_output(image, output, "grid")
    with printer.attempt(image), naming(source := options.source_of(image)):
        options.check_destination(output, image, force=force)
        picture = _Exercise(image, read_options, size, patch, not no_center).load(source)
        study = study_up_to(picture, check_ks(ks, patch), patch, not no_center)
        figure = draw_grid(study, name_of(source), width, errors=errors, crops=crops)
        options.deliver(output, figure_bytes(figure, suffix), force=force)
        _print_study(printer, study, image, output)


@click.command(cls=Command, short_help="Make a web gallery with a live k slider.")
@click.argument("inputs", metavar="IMAGE_OR_FOLDER...", type=PATH, nargs=-1, required=True)
@options.ks
@options.patch
@options.output("FOLDER", "Where the site goes.  [default: gallery]")
@click.option("--codecs", is_flag=True, help="Compare with JPEG, WebP and AVIF too.")
@options.channel_axis
@options.nodata
@options.gray
@options.recursive
@options.force
@options.reading
def gallery(
    inputs: tuple[str, ...],
    ks: list[int] | None,
    patch: int | None,
    output: str | None,
    codecs: bool,
    recursive: bool,
    force: bool,
    read_options: ReadOptions,
    printer: Printer,
) -> None:
    """Write a static site that shows each image at every k. It opens from disk, offline.

    This is for learning PCA. To look through pictures that you have compressed, use `view`.

    \b
    Example:
      imgpca gallery images/ -o gallery
    """
    from imgpca.web.gallery.builder import Site
    from imgpca.web.gallery.index import Options

    if output == PIPE:
        raise click.UsageError("a gallery is a folder, so it cannot go to standard output")
    folder = Path(output or "gallery")
    with printer.attempt(inputs[0]):
        site = Site(map(options.source_of, inputs), folder, recursive=recursive, force=force)
        outcomes = site.build(Options(check_ks(ks, patch), patch, codecs, read_options))
        for outcome in printer.progress(outcomes, len(site.outcomes), "Making pages"):
            source = outcome.source if isinstance(outcome.source, Path) else PIPE
            if outcome.error:
                printer.record(source, None, "failed", outcome.error)
            else:
                printer.record(
                    source, folder / outcome.place / "index.html", reconstructions=outcome.steps
                )
        printer.line(
            f"Made {printer.counts['ok']} of {len(site.outcomes)} pages. Open {site.index}"
        )
