"""The commands whose samples are not an image's rows: bands and eigenimages."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import numpy as np

from imgpca.api.collection import Collection, Preparation, find_images, read_collection
from imgpca.api.holding_out import Result, Trial, run_trial
from imgpca.api.sources import load, naming
from imgpca.bands import BandDecomposition, fit_bands, scores_in
from imgpca.cli import options
from imgpca.cli.options import PATH, PIPE
from imgpca.cli.printing import Printer
from imgpca.codec.target import Target
from imgpca.figures.study import DEFAULT_KS
from imgpca.image.intake import Intake
from imgpca.image.limits import Limits
from imgpca.pca import PCA, count_for
from imgpca.support import wording
from imgpca.support.output import check_output, make_folder, write_file, writing

_USUAL_BANDS_K = 10
_BAND_FILES = ("components.tif", "loadings.csv", "variance.csv", "bands.png")
_IMAGE_FILES = ("basis.npz", "scores.csv", "metrics.csv", "components.png", "reconstructions.png")
_EIGENIMAGES_DRAWN = 17


def _check_folder(folder: Path, names: Iterable[str], inputs: Iterable[Path], force: bool) -> None:
    """Before the work. The folder itself is made only once there is something to put in it."""
    if str(folder) == PIPE:
        raise click.UsageError("the results are a folder, so they cannot go to standard output")
    for name in names if folder.exists() else ():
        check_output(folder / name, inputs, force=force)


@click.command(short_help="Find the principal components of an image's bands.")
@click.argument("image", type=PATH)
@options.k
@options.variance
@click.option("--standardize", is_flag=True, help="Give every band the same variance first.")
@options.channel_axis
@options.nodata
@options.output("FOLDER", "Where the results go.  [default: NAME-bands]")
@options.force
@options.reading
def bands(
    image: str,
    k: int | None,
    variance: float | None,
    standardize: bool,
    output: str | None,
    force: bool,
    intake: Intake,
    printer: Printer,
) -> None:
    """Take each pixel of IMAGE as a sample, and its bands as the variables.

    It writes components.tif, loadings.csv, variance.csv and bands.png. By default the first 10
    components are kept. A pixel that is missing in any band is left out, and stays missing.

    \b
    Example:
      imgpca bands cube.tif --variance 0.999 -o cube-pca/
    """
    options.checked(Target, k=k, variance=variance)
    folder = Path(output or ("bands" if image == PIPE else f"{Path(image).stem}-bands"))
    with printer.attempt(image), naming(source := options.source_of(image)):
        _check_folder(folder, _BAND_FILES, [Path(image)], force)
        with printer.stage("Fitting"):
            whole = fit_bands(load(source, replace(intake, fills_gaps=False)), None, standardize)
        pca = whole.pca
        if variance is not None:
            k = pca.k_for_variance(variance)
        k = count_for(
            k or min(_USUAL_BANDS_K, len(pca.components)), pca.sample_count, pca.mean.size
        )
        leading = replace(
            pca, components=pca.components[:k], explained_variance=pca.explained_variance[:k]
        )
        with printer.stage("Writing"):
            _write_bands(
                folder, replace(whole, pca=leading), pca, "" if image == PIPE else Path(image).name
            )
        shares = pca.explained_variance_ratio[:k]
        kept = min(float(shares.sum()), 1)
        printer.record(
            image, folder, k=k, bands=pca.mean.size, pixels=pca.sample_count, variance_kept=kept
        )
        rows = [
            (str(n + 1), wording.share(share), wording.share(total))
            for n, (share, total) in enumerate(
                zip(shares, np.cumsum(shares).round(12), strict=True)
            )
        ]
        printer.table(f"{image} → {folder}", rows, ("Component", "Variance", "Running total"))


def _write_bands(folder: Path, kept: BandDecomposition, whole: PCA, name: str) -> None:
    from imgpca.figures.drawing import figure_bytes
    from imgpca.figures.lessons.spectra import draw_bands
    from imgpca.image.formats.tiff.streaming import write_float_tiff

    picture = kept._picture
    components = kept.pca.components
    make_folder(folder)
    with writing(folder / "components.tif") as file:
        height, width, _ = picture.samples.shape
        shape = (height, width, len(components))
        write_float_tiff(file, shape, partial(scores_in, kept), picture.metadata)
    rows = ([band + 1, *loadings] for band, loadings in enumerate(components.T.tolist()))
    write_file(folder / "loadings.csv", wording.csv_bytes(["band", *_names(len(components))], rows))
    shares = whole.explained_variance_ratio
    table = np.column_stack([whole.explained_variance, shares, np.cumsum(shares)]).tolist()
    header = ["component", "variance", "share", "cumulative_share"]
    rows = ([n + 1, *figures] for n, figures in enumerate(table))
    write_file(folder / "variance.csv", wording.csv_bytes(header, rows))
    write_file(folder / "bands.png", figure_bytes(draw_bands(kept, shares, name), ".png"))


def _names(count: int) -> list[str]:
    return [f"pc{n + 1}" for n in range(count)]


def _parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(0*[1-9]\d*)\s*[xX×]\s*(0*[1-9]\d*)\s*", text)):
        raise ValueError(f"{text!r} is not a width and a height, like 64x80")
    return int(match[2]), int(match[1])


@click.command(short_help="Find the eigenimages of a collection, as in eigenfaces.")
@click.argument("inputs", metavar="IMAGE_OR_FOLDER...", type=PATH, nargs=-1, required=True)
@options.ks
@click.option("--size", type=_parse_size, metavar="WxH", help="Resize every image to this first.")
@options.output("FOLDER", "Where the results go.  [default: eigenimages]")
@options.gray
@options.recursive
@options.force
@options.common
def eigenimages(
    inputs: tuple[str, ...],
    ks: list[int] | None,
    size: tuple[int, int] | None,
    output: str | None,
    gray: bool,
    recursive: bool,
    force: bool,
    max_pixels: int | None,
    printer: Printer,
) -> None:
    """Take each whole image as a sample, and rebuild images from a few eigenimages.

    One image in ten, and 100 at most, is held out of the fit, to show how well the eigenimages
    serve images that they have not seen. A lone .npy file is taken as an array of images. It writes
    basis.npz, scores.csv, metrics.csv, components.png and reconstructions.png.

    \b
    Example:
      imgpca eigenimages faces/ -r --gray --size 64x80 -k 5,20,80
    """
    folder = Path(output or "eigenimages")
    with printer.attempt(inputs[0]):
        _check_folder(folder, _IMAGE_FILES, map(Path, inputs), force)
        preparation = Preparation(gray, size, max_pixels)
        with printer.stage("Reading"):
            collection = _read(inputs, preparation, folder, recursive, printer)
        for path, error in sorted(collection.failures.items()):
            printer.record(path, None, "failed", error)
        with printer.stage("Fitting"):
            trial = run_trial(collection.array, ks or list(DEFAULT_KS), preparation)
            results = [trial.measure(k, held_out) for k in trial.ks for held_out in (False, True)]
        names = [str(path or f"image {n}") for n, path in enumerate(collection.paths)]
        with printer.stage("Drawing"):
            _write_eigenimages(folder, trial, results, names)
        _report(printer, inputs[0], folder, collection, results)


def _read(
    inputs: tuple[str, ...],
    preparation: Preparation,
    folder: Path,
    recursive: bool,
    printer: Printer,
) -> Collection:
    if len(inputs) == 1 and inputs[0].lower().endswith(".npy"):
        with naming(inputs[0]):
            array = load(inputs[0], Intake(Limits(preparation.max_pixels), channel_axis=0)).array()
        return read_collection(array, preparation)
    own = {(folder / name).resolve() for name in _IMAGE_FILES}
    found = [
        path
        for path in find_images(inputs, recursive=recursive)
        if Path(str(path)).resolve() not in own
    ]
    return read_collection(found, preparation, watch=partial(printer.watch, "Reading"))


def _write_eigenimages(folder: Path, trial: Trial, results: list[Result], names: list[str]) -> None:
    from imgpca.figures.drawing import figure_bytes
    from imgpca.figures.lessons.faces import draw_eigenimages, draw_rebuilt

    make_folder(folder)
    trial.basis.save(folder / "basis.npz")
    rows = (
        [names[place], row in trial.part(held_out=True), *trial.scores[row].astype(np.float32)]
        for place, row in enumerate(np.argsort(trial.places).tolist())
    )
    header = ["image", "held_out", *_names(trial.scores.shape[1])]
    write_file(folder / "scores.csv", wording.csv_bytes(header, rows))
    write_file(folder / "metrics.csv", wording.csv_bytes(Result._fields, results))
    components = draw_eigenimages(trial.basis, _EIGENIMAGES_DRAWN)
    write_file(folder / "components.png", figure_bytes(components, ".png"))
    rebuilt = draw_rebuilt(trial, results, names)
    write_file(folder / "reconstructions.png", figure_bytes(rebuilt, ".png"))


def _report(
    printer: Printer, source: str, folder: Path, collection: Collection, results: list[Result]
) -> None:
    figures = [
        result._asdict() | {"psnr": result.psnr if math.isfinite(result.psnr) else None}
        for result in results
    ]
    warnings = list(map(str, collection.warnings))
    printer.record(
        source, folder, warnings=warnings, images=len(collection.paths), reconstructions=figures
    )
    pairs = list(zip(results[::2], results[1::2], strict=True))
    rows = [
        (
            str(fitted.k),
            wording.decibels(fitted.psnr),
            wording.decibels(held_out.psnr),
            f"{fitted.numbers_stored:,} of {fitted.pixel_values:,}",
        )
        for fitted, held_out in pairs
    ]
    title = f"{results[0].images:,} images fitted and {results[1].images:,} held out → {folder}"
    printer.table(title, rows, ("k", "PSNR, fitted", "PSNR, held out", "Numbers stored"))
