"""The command whose samples are pixels, with their bands as the variables."""

import re
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import click
import numpy as np

from imgpca.api.loading import load
from imgpca.api.sources import name_of, naming
from imgpca.bands import BandDecomposition, check_scaling, cube_of, fit_bands, scores_in
from imgpca.cli import options
from imgpca.cli.help import Command
from imgpca.cli.options import PATH, PIPE
from imgpca.cli.printing import Printer
from imgpca.codec.target import Target
from imgpca.image.limits import MAX_BANDS
from imgpca.image.metadata.labels import Labels, labels_of
from imgpca.image.read_options import ReadOptions
from imgpca.pca import PCA, count_for
from imgpca.support import wording
from imgpca.support.output import make_folder, write_file, writing

_USUAL_K = 10
_FILES = ("components.tif", "loadings.csv", "variance.csv", "bands.png", "basis.npz")


def _parse_bands(text: str) -> list[int]:
    """Parse band numbers that count from 1, as in GDAL, and return them counted from 0."""
    parts = [re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", part) for part in text.split(",")]
    ends = [(int(part[1]), int(part[2] or part[1])) if part else (0, 0) for part in parts]
    if not all(1 <= first <= last <= MAX_BANDS for first, last in ends):
        raise ValueError(f"{text!r} is not a list of bands counted from 1, like 1-3,108-112")
    return list(chain.from_iterable(range(first - 1, last) for first, last in ends))


@click.command(cls=Command, short_help="Find the principal components of an image's bands.")
@click.argument("image", type=PATH)
@options.k
@options.variance
@click.option("--standardize", is_flag=True, help="Give every band the same variance first.")
@click.option("--mnf", is_flag=True, help="Order the components by signal to noise.")
@click.option(
    "--exclude", type=_parse_bands, metavar="1-3,9", help="Leave out these bands, counted from 1."
)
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
    mnf: bool,
    exclude: list[int] | None,
    output: str | None,
    force: bool,
    read_options: ReadOptions,
    printer: Printer,
) -> None:
    """Take each pixel of IMAGE as a sample, and its bands as the variables.

    It writes components.tif, loadings.csv, variance.csv, bands.png and basis.npz. By default the
    first 10 components are kept. A pixel that is missing in any band is left out.

    \b
    Example:
      imgpca bands cube.tif --variance 0.999 -o cube-pca/
    """
    options.checked(Target, k=k, variance=variance)
    options.checked(check_scaling, standardize, mnf)
    folder = Path(output or ("bands" if image == PIPE else f"{Path(image).stem}-bands"))
    with printer.attempt(image), naming(source := options.source_of(image)):
        options.check_folder(folder, _FILES, [Path(image)], force)
        with printer.stage("Fitting"):
            cube = cube_of(load(source, replace(read_options, is_cube=True)), exclude or ())
            pca = fit_bands(cube, None, standardize, mnf).pca
        if variance is not None:
            k = pca.k_for_variance(variance)
        k = count_for(k or min(_USUAL_K, len(pca.components)), pca.sample_count, pca.mean.size)
        leading = replace(
            pca, components=pca.components[:k], explained_variance=pca.explained_variance[:k]
        )
        with printer.stage("Writing"):
            kind = "MNF" if mnf else "PCA"
            _write(folder, BandDecomposition(leading, cube), pca, name_of(source), kind)
        shares = pca.explained_variance_ratio[:k]
        kept = min(float(shares.sum()), 1)
        printer.record(
            image, folder, k=k, bands=pca.mean.size, pixels=pca.sample_count, variance_kept=kept
        )
        columns = {
            "Component": map(str, range(1, k + 1)),
            "Variance": map(wording.share, shares),
            "Running total": map(wording.share, np.cumsum(shares).round(12)),
        }
        if mnf:
            ratios = (leading.explained_variance - 1).clip(0)
            columns["Signal to noise"] = map("{:,.1f}".format, ratios)
        printer.table(f"{image} → {folder}", zip(*columns.values(), strict=True), list(columns))


def _write(folder: Path, kept: BandDecomposition, whole: PCA, name: str, kind: str) -> None:
    from imgpca.figures.drawing import figure_bytes
    from imgpca.figures.lessons.spectra import draw_bands
    from imgpca.image.formats.tiff.streaming import write_float_tiff

    picture, used = kept._cube.picture, kept._cube.bands
    height, width, count = picture.samples.shape
    labels = labels_of(picture.metadata, count).of(used)
    make_folder(folder)
    with writing(folder / "components.tif") as file:
        shape = (height, width, len(kept.pca.components))
        write_float_tiff(file, shape, partial(scores_in, kept), picture.metadata)
    write_file(folder / "loadings.csv", _loadings_csv(kept, labels))
    shares = whole.explained_variance_ratio
    table = np.column_stack([whole.explained_variance, shares, np.cumsum(shares)]).tolist()
    header = ["component", "variance", "share", "cumulative_share"]
    rows = ([n + 1, *figures] for n, figures in enumerate(table))
    write_file(folder / "variance.csv", wording.csv_bytes(header, rows))
    figure = draw_bands(kept, shares, labels, name, kind)
    write_file(folder / "bands.png", figure_bytes(figure, ".png"))
    kept.pca.save(folder / "basis.npz")


def _loadings_csv(kept: BandDecomposition, labels: Labels) -> bytes:
    loadings = kept.pca.components.tolist()
    columns = {
        "band": [band + 1 for band in kept._cube.bands],
        **dict(zip(wording.component_names(len(loadings)), loadings, strict=True)),
        "wavelength": labels.wavelengths,
        "name": labels.names,
    }
    present = {heading: column for heading, column in columns.items() if column}
    return wording.csv_bytes(list(present), zip(*present.values(), strict=True))
