"""The command whose samples are whole images."""

import math
import re
from functools import partial
from pathlib import Path

import click
import numpy as np

from imgpca.api.collection import Collection, Preparation, find_images, read_collection
from imgpca.api.holdout import Result, Trial, run_trial
from imgpca.api.loading import load
from imgpca.api.sources import naming
from imgpca.cli import options
from imgpca.cli.help import Command
from imgpca.cli.options import PATH
from imgpca.cli.printing import Printer
from imgpca.image.limits import Limits
from imgpca.image.read_options import ReadOptions
from imgpca.study.options import DEFAULT_KS
from imgpca.support import wording
from imgpca.support.output import make_folder, no_more_open_than, write_file

_IMAGE_FILES = ("basis.npz", "scores.csv", "metrics.csv", "components.png", "reconstructions.png")
_EIGENIMAGES_DRAWN = 17


def _parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(0*[1-9]\d*)\s*[xX×]\s*(0*[1-9]\d*)\s*", text)):
        raise ValueError(f"{text!r} is not a width and a height, like 64x80")
    return int(match[2]), int(match[1])


@click.command(cls=Command, short_help="Find the eigenimages of a collection, as in eigenfaces.")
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
        options.check_folder(folder, _IMAGE_FILES, map(Path, inputs), force)
        preparation = Preparation(gray, size, max_pixels)
        with printer.stage("Reading"):
            collection = _read(inputs, preparation, folder, recursive, printer)
        for path, error in sorted(collection.failures.items()):
            printer.record(path, None, "failed", error)
        with printer.stage("Fitting"):
            trial = run_trial(collection.array, ks or list(DEFAULT_KS), preparation)
            results = [trial.measure(k, held_out) for k in trial.ks for held_out in (False, True)]
        names = [str(path or f"image {n}") for n, path in enumerate(collection.paths)]
        with printer.stage("Drawing"), no_more_open_than([*inputs, *collection.paths]):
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
            array = load(
                inputs[0], ReadOptions(Limits(preparation.max_pixels), channel_axis=0)
            ).array()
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
    header = ["image", "held_out", *wording.component_names(trial.scores.shape[1])]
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
