"""PCA of R's USArrests table: the variance of each component, and the states on the first two.

    python scripts/usarrests.py USArrests.csv -o usarrests.png

In R, `write.csv(USArrests, "USArrests.csv")` makes the file.
"""

import argparse
import csv
import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import imgpca

VARIABLES = ("Murder", "Assault", "UrbanPop", "Rape")


def read_table(path: Path) -> tuple[list[str], NDArray[np.float64]]:
    """The states, from the first column that is no variable, and their four numbers."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        lines = enumerate(([cell.strip() for cell in row] for row in csv.reader(file)), 1)
        rows = [(number, row) for number, row in lines if any(row)]
    header = [name.lower() for name in rows[0][1]] if rows else []
    names = [name.lower() for name in VARIABLES]
    if len(rows) < 3 or not set(names) < set(header):
        raise ValueError(
            f"expected the comma-separated header state,{','.join(VARIABLES)} and a row for each"
            f" state; found {len(rows)} rows that start with {header}"
        )
    label = next((column for column, name in enumerate(header) if name not in names), 0)

    states, table = [], []
    for number, row in rows[1:]:
        try:
            values = [float(row[header.index(name)]) for name in names]
        except (ValueError, IndexError):
            values = [math.nan]
        if len(row) != len(header) or not all(map(math.isfinite, values)):
            raise ValueError(f"line {number}: expected a state and four numbers like 13.2: {row}")
        if not row[label] or row[label].lower().startswith(("total", "sum")):
            raise ValueError(f"line {number}: {row[label]!r} is not a state; remove the row")
        states.append(row[label])
        table.append(values)
    return states, np.array(table)


def draw(states: list[str], table: NDArray[np.float64], pca: imgpca.PCA) -> Figure:
    figure = Figure((13, 6.5), layout="constrained")
    bars, plane = figure.subplots(1, 2, width_ratios=(1, 2.6))
    shares = pca.explained_variance_ratio
    drawn = bars.bar([f"PC{i + 1}" for i in range(len(shares))], pca.explained_variance)
    bars.bar_label(drawn, [f"{share:.1%}" for share in shares])
    bars.set(ylabel="Variance", title="Variance of each component")

    scores = pca.transform(table, k=2)
    plane.scatter(*scores.T, s=12)
    for state, point in zip(states, scores, strict=True):
        across, up = ((scores - point) / np.ptp(scores, axis=0).clip(1e-9)).T
        is_crowded = ((abs(across) < 0.07) & (up > 0) & (up < 0.025)).any()
        offset = (0, -10 if is_crowded else 4)
        plane.annotate(
            state, point, offset, textcoords="offset points", size=7, ha="center", parse_math=False
        )
    plane.set(xlabel="PC1", ylabel="PC2", title="The states on the first two components")
    plane.margins(0.08)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("usarrests.png"))
    parser.add_argument("--standardize", action="store_true", help="use the correlations")
    options = parser.parse_args()
    try:
        states, table = read_table(options.csv)
        pca = imgpca.fit_pca(table, standardize=options.standardize)
        draw(states, table, pca).savefig(options.output, dpi=120)
    except (OSError, ValueError, csv.Error) as error:
        parser.exit(1, f"{options.csv}: {error}\n")
    print(f"Total variance: {pca.total_variance:.3f}")
    print("Eigenvalues:", ", ".join(f"{value:.4f}" for value in pca.explained_variance))
    print("First component:", ", ".join(f"{value:.4f}" for value in pca.components[0]))


if __name__ == "__main__":
    main()
