"""The commands that show PCA at work: reconstruct, grid and gallery."""

from pathlib import Path

import click

from imgpca.api.sources import naming
from imgpca.cli import options
from imgpca.cli.help import Command
from imgpca.cli.options import PATH, PIPE
from imgpca.cli.printing import Printer
from imgpca.figures import report
from imgpca.figures.previews import previews_of
from imgpca.figures.study import Study, study_of
from imgpca.image.formats import BY_SUFFIX
from imgpca.image.writing import check_suffix
from imgpca.metrics import for_json
from imgpca.study.columns import COLUMNS, In
from imgpca.study.options import StudyOptions
from imgpca.study.tables import cells
from imgpca.support import wording


@click.command(cls=Command, short_help="Rebuild an image from k components, and show the error.")
@click.argument("image", type=PATH)
@options.ks
@options.shares
@options.output(
    "PATH", "The folder, or for one k the picture.  [default: NAME-pca, or NAME-kN.png]"
)
@options.width
@options.force
@options.studying
def reconstruct(
    image: str,
    output: str | None,
    width: float,
    force: bool,
    study_options: StudyOptions,
    printer: Printer,
) -> None:
    """Rebuild IMAGE from its first k components, and measure the error.

    By default k is 10, 30, 50, 100 and 500. A folder then gets each picture, the metrics as CSV
    and as LaTeX, a comparison grid, and plots of the error and of the singular values. With one k
    or one share of the variance, only that picture is written, unless -o names a folder.

    \b
    Examples:
      imgpca reconstruct images/astronaut.png --gray
      imgpca reconstruct images/camera.png --variance 0.9,0.95,0.99
      imgpca reconstruct images/camera.png -k 50 -o camera-50.png
    """
    is_folder = output not in (None, PIPE) and not Path(str(output)).suffix
    is_one = len(study_options.shares or study_options.ks) == 1
    if is_one and not (is_folder or options.names_folder(output)):
        _write_picture(image, study_options, output, force, printer)
    else:
        _write_folder(image, study_options, output, width, force, printer)


def _write_picture(
    image: str, study_options: StudyOptions, output: str | None, force: bool, printer: Printer
) -> None:
    output = output or (PIPE if image == PIPE else None)
    if output not in (None, PIPE):
        options.checked(check_suffix, Path(str(output)).suffix)
    with printer.attempt(image), naming(source := options.source_of(image)):
        if output:
            options.check_destination(output, image, force=force)
        study = study_of(source, study_options)
        at, suffix = study.at(*study.ks), report.suffix_of(study)
        if not output:
            output = f"{Path(image).stem}-k{at.k}{suffix}"
            options.check_destination(output, image, force=force)
        row = study.row(at)
        data = report.picture_bytes(study, at.picture, Path(output).suffix or suffix)
        options.deliver(output, data, force=force)
        printer.record(image, output, **for_json(row))
        lines = [(column.heading, column.text(row[name])) for name, column in COLUMNS.items()]
        printer.table(f"{image} → {output}", lines)
        _print_limit(printer, study)


def _write_folder(
    image: str,
    study_options: StudyOptions,
    output: str | None,
    width: float,
    force: bool,
    printer: Printer,
) -> None:
    folder = Path(output or (PIPE if image == PIPE else f"{Path(image).stem}-pca"))
    if folder.suffix.lower() in BY_SUFFIX and not options.names_folder(output):
        raise click.UsageError(f"{folder}: several ks make a folder; for one picture, give one -k")
    with printer.attempt(image), naming(source := options.source_of(image)):
        options.check_folder(folder, report.TABLES_AND_FIGURES, [Path(image)], force)
        study = study_of(source, study_options, needs_all=True)
        report.write_report(study, folder, width, force=force)
        _print_study(printer, study, image, folder)


def _print_study(printer: Printer, study: Study, image: str, output: object) -> None:
    rows = study.rows()
    printer.record(image, output, reconstructions=list(map(for_json, rows)))
    headings, *body = cells(rows, In.PRINT)
    printer.table(f"{image} → {output}", body, headings)
    if study.k_of_share:
        shares = (f"k = {k} for {100 * share:g}%" for share, k in study.k_of_share.items())
        printer.line(f"The least k that keeps each share of the variance: {', '.join(shares)}.")
    if note := wording.peak_note(study.peak):
        printer.line(f"{note}.")
    _print_limit(printer, study)


def _print_limit(printer: Printer, study: Study) -> None:
    printer.line(f"Past k = {study.last_saving_k}, the factors hold more numbers than the picture.")


@click.command(cls=Command, short_help="Draw an image beside its reconstructions.")
@click.argument("image", type=PATH)
@options.ks
@options.output("FILE", "A .png, .svg or .pdf.  [default: NAME-grid.png]")
@options.width
@click.option("--columns", type=click.IntRange(1), metavar="N", help="Put N pictures in a row.")
@click.option("--errors", is_flag=True, help="Add error maps, all on one scale.")
@click.option("--crops", is_flag=True, help="Add a detail of each picture at 1:1.")
@options.force
@options.studying
def grid(
    image: str,
    output: str | None,
    width: float,
    columns: int | None,
    errors: bool,
    crops: bool,
    force: bool,
    study_options: StudyOptions,
    printer: Printer,
) -> None:
    """Draw IMAGE beside its reconstruction at each k, with quality and real file size.

    By default k is 10, 30, 50, 100 and 500, or with --patch 8, 1, 3, 6, 10 and 20.

    \b
    Examples:
      imgpca grid images/camera.png -k 5,20,80 --errors -o grid.pdf
      imgpca grid images/camera.png --columns 6 --width 12 -o slide.png
    """
    from imgpca.figures.comparison import draw_grid
    from imgpca.figures.drawing import figure_bytes

    output, suffix = options.figure_output(image, output, "grid")
    with printer.attempt(image), naming(source := options.source_of(image)):
        options.check_destination(output, image, force=force)
        study = study_of(source, study_options)
        figure = draw_grid(previews_of(study), width, errors=errors, crops=crops, columns=columns)
        options.deliver(output, figure_bytes(figure, suffix), force=force)
        _print_study(printer, study, image, output)


@click.command(cls=Command, short_help="Make a web gallery with a live k slider.")
@click.argument("inputs", metavar="IMAGE_OR_FOLDER...", type=PATH, nargs=-1, required=True)
@options.ks
@options.output("FOLDER", "Where the site goes.  [default: gallery]")
@click.option("--codecs", is_flag=True, help="Compare with JPEG, WebP and AVIF too.")
@options.recursive
@options.force
@options.studying
def gallery(
    inputs: tuple[str, ...],
    output: str | None,
    codecs: bool,
    recursive: bool,
    force: bool,
    study_options: StudyOptions,
    printer: Printer,
) -> None:
    """Write a static site that shows each image at every k. It opens from disk, offline.

    This is for learning PCA. To look through pictures that you have compressed, use `view`.

    \b
    Example:
      imgpca gallery images/ -o gallery
    """
    from imgpca.web.gallery.builder import Site

    if output == PIPE:
        raise click.UsageError("a gallery is a folder, so it cannot go to standard output")
    folder = Path(output or "gallery")
    with printer.attempt(inputs[0]):
        site = Site(map(options.source_of, inputs), folder, recursive=recursive, force=force)
        outcomes = site.build(study_options, codecs=codecs)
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
