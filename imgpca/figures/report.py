"""All that a report on one picture needs, as a folder: pictures, tables and figures."""

from pathlib import Path

from imgpca.figures.layout import DPI
from imgpca.figures.study import Study, study_of
from imgpca.figures.tables import as_csv, as_latex, rows_of
from imgpca.image.picture import Picture
from imgpca.image.privacy import to_be_shown
from imgpca.image.writing import encode_image, fitting_suffix
from imgpca.reconstruction import Decomposition
from imgpca.support.output import make_folder, write_file

TABLES_AND_FIGURES = ("metrics.csv", "metrics.tex", "grid.png", "error.png")


def picture_names(picture: Picture, ks: list[int]) -> dict[int | None, str]:
    """The file of each k, and under None that of the original."""
    suffix = fitting_suffix(to_be_shown(picture))
    return {None: f"original{suffix}"} | {k: f"k{k}{suffix}" for k in ks}


def write_report(
    picture: Picture,
    decomposition: Decomposition,
    ks: list[int],
    name: str,
    folder: Path,
    width: float,
) -> Study:
    """The decomposition must be whole, and reach every k. `width` is the figures', in inches."""
    from imgpca.figures.comparison import draw_grid
    from imgpca.figures.drawing import figure_bytes, panel
    from imgpca.figures.error_curve import draw_error_curve

    names = picture_names(picture, ks)

    def save(k: int | None, whole: Picture) -> None:
        path = folder / names[k]
        write_file(path, encode_image(to_be_shown(whole), path.suffix))

    make_folder(folder)
    save(None, picture)
    study = study_of(picture, decomposition, ks, picture.valid, save)
    curve, axes = panel(None, width, max(0.6 * width, 2.8))
    draw_error_curve(axes, decomposition, {s.k: s.metrics.mse for s in study.steps}, study.peak)
    contents = (
        as_csv(rows_of(name, study.figures)),
        as_latex(study.steps),
        figure_bytes(draw_grid(study, name, width), ".png"),
        figure_bytes(curve, ".png", DPI),
    )
    for file, data in zip(TABLES_AND_FIGURES, contents, strict=True):
        write_file(folder / file, data)
    return study
