"""All that a report on one picture needs, as a folder: pictures, tables and figures."""

import csv
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from imgpca.figures.layout import DPI
from imgpca.figures.previews import previews_of
from imgpca.image.display import view_of
from imgpca.image.picture import Picture
from imgpca.image.privacy import to_be_shown
from imgpca.image.writing import encode_image, fitting_suffix
from imgpca.study.reconstructions import Reconstructions
from imgpca.study.tables import as_csv, as_latex
from imgpca.support.output import check_output, make_folder, no_more_open_than, remove, write_file
from imgpca.support.walking import is_same_file

_TABLE = "metrics.csv"
TABLES_AND_FIGURES = (_TABLE, "metrics.tex", "grid.png", "error.png", "spectrum.png")
_PICTURE_SUFFIXES = (".png", ".tif", ".npy")


def picture_bytes(study: Reconstructions, picture: Picture, suffix: str) -> bytes:
    """Encode one of a study's pictures. If it is cut to 8 bits, that is on the original's scale."""
    return encode_image(to_be_shown(picture), suffix, view=view_of(study.picture))


def suffix_of(study: Reconstructions) -> str:
    return fitting_suffix(to_be_shown(study.picture))


def write_report(study: Reconstructions, folder: Path, width: float, *, force: bool) -> None:
    """Write the folder, in place of any earlier report. `width` is the figures', in inches."""
    from imgpca.figures.comparison import draw_grid
    from imgpca.figures.drawing import figure_bytes, panel
    from imgpca.figures.error_curve import draw_error_curve, draw_spectrum

    suffix = suffix_of(study)
    pictures = _picture_names(study.ks, suffix)
    for name in (*pictures, *TABLES_AND_FIGURES) if folder.exists() else ():
        check_output(folder / name, [study.path], force=force)
    outdated = _earlier_pictures(folder) - pictures

    def save(stem: str, picture: Picture) -> None:
        write_file(folder / f"{stem}{suffix}", picture_bytes(study, picture, suffix))

    def plotted(draw: Callable[..., None]) -> bytes:
        figure, axes = panel(None, width, max(0.6 * width, 2.8))
        draw(axes, study)
        return figure_bytes(figure, ".png", DPI)

    make_folder(folder)
    for path in (folder / name for name in outdated):
        if path.is_file() and not is_same_file(path, study.path):
            remove(path)
    with no_more_open_than([study.path]):
        save("original", study.picture)
        previews = previews_of(study, keep=lambda at: save(f"k{at.k}", at.picture))
        rows = [{"image": study.name, **step.figures} for step in previews.steps]
        grid = figure_bytes(draw_grid(previews, width), ".png")
        contents = (
            as_csv(rows),
            as_latex(rows),
            grid,
            *map(plotted, (draw_error_curve, draw_spectrum)),
        )
        for name, data in zip(TABLES_AND_FIGURES, contents, strict=True):
            write_file(folder / name, data)


def _picture_names(ks: Iterable[int], suffix: str) -> set[str]:
    return {f"original{suffix}", *(f"k{k}{suffix}" for k in ks)}


def _earlier_pictures(folder: Path) -> set[str]:
    """Name the pictures of an earlier report by its table, so that the user's own files stay."""
    with suppress(OSError, ValueError, KeyError, TypeError, csv.Error):
        with open(folder / _TABLE, encoding="utf-8", newline="") as file:
            ks = [int(row["k"]) for row in csv.DictReader(file) if row["file_psnr"]]
        found = (_picture_names(ks, suffix) for suffix in _PICTURE_SUFFIXES if ks)
        return max(found, key=lambda names: sum((folder / name).exists() for name in names))
    return set()
