"""The commands that show PCA at work: reconstruct, grid and gallery."""

from pathlib import Path

import click

from imgpca.api.loading import load
from imgpca.api.sources import name_of, naming
from imgpca.cli import options
from imgpca.cli.options import PATH, PIPE
from imgpca.cli.printing import Printer, metric_rows
from imgpca.codec.target import Target
from imgpca.errors import warn
from imgpca.figures.study import DEFAULT_KS, check_ks, study_of
from imgpca.image.intake import Intake
from imgpca.image.picture import Picture
from imgpca.image.showing import to_be_shown
from imgpca.image.writing import check_suffix, encode_image, fitting_suffix
from imgpca.metrics import measure
from imgpca.reconstruction import decompose_for, last_saving_k, rebuild_picture, storage_of
from imgpca.support import wording


def _point_to_bands(picture: Picture, patch: int | None) -> None:
    """A user of cubes expects k to count components across the bands."""
    if picture.is_bands:
        warn(
            f"k counts components of each band's {'patches' if patch else 'columns'}; for a PCA"
            f" across its {picture.samples.shape[2]} bands, use `imgpca bands`"
        )


@click.command(short_help="Rebuild an image from its first k components.")
@click.argument("image", type=PATH)
@options.k
@options.variance
@options.patch
@options.output("FILE", "Where the picture goes.  [default: NAME-kN.png]")
@options.channel_axis
@options.nodata
@options.gray
@options.force
@options.reading
def reconstruct(
    image: str,
    k: int | None,
    variance: float | None,
    patch: int | None,
    output: str | None,
    force: bool,
    intake: Intake,
    printer: Printer,
) -> None:
    """Rebuild IMAGE from its first k components, save it, and measure the error.

    \b
    Example:
      imgpca reconstruct images/camera.png -k 50 -o camera-50.png
    """
    if not options.checked(Target, k=k, variance=variance).is_top_k:
        raise click.UsageError("give -k or --variance, as in -k 50")
    output = output or (PIPE if image == PIPE else None)
    if output not in (None, PIPE):
        options.checked(check_suffix, Path(str(output)).suffix)
    with printer.attempt(image), naming(source := options.source_of(image)):
        if output:
            options.check_destination(output, image, force=force)
        picture = load(source, intake)
        _point_to_bands(picture, patch)
        decomposition, k = decompose_for(picture, k, variance, patch)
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


@click.command(short_help="Draw an image beside its reconstructions.")
@click.argument("image", type=PATH)
@options.ks
@options.patch
@options.output("FILE", "A .png, .svg or .pdf.  [default: NAME-grid.png]")
@click.option("--errors", is_flag=True, help="Add error maps, all on one scale.")
@click.option("--crops", is_flag=True, help="Add a detail of each picture at 1:1.")
@options.channel_axis
@options.nodata
@options.gray
@options.force
@options.reading
def grid(
    image: str,
    ks: list[int] | None,
    patch: int | None,
    output: str | None,
    errors: bool,
    crops: bool,
    force: bool,
    intake: Intake,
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
        picture = load(source, intake, with_origin=True)
        _point_to_bands(picture, patch)
        study = study_of(picture, check_ks(ks or DEFAULT_KS, patch), patch)
        figure = draw_grid(study, name_of(source), errors=errors, crops=crops)
        options.deliver(output, figure_bytes(figure, suffix), force=force)
        printer.record(image, output, reconstructions=[step.to_json() for step in study.steps])
        rows = [
            (
                str(step.k),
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
            "PSNR",
            "SSIM",
            "Variance kept",
            "Numbers",
            "Of the picture's",
            ".pca file",
        )
        printer.table(f"{image} → {output}", rows, headings)
        printer.line(
            f"Past k = {study.last_saving_k}, the factors hold more numbers than the picture."
        )


@click.command(short_help="Make a web gallery with a live k slider.")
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
    intake: Intake,
    printer: Printer,
) -> None:
    """Write a static site that shows each image at every k. It opens from disk, offline.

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
        outcomes = site.build(Options(check_ks(ks or DEFAULT_KS, patch), patch, codecs, intake))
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
