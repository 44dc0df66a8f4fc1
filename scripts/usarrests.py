"""PCA of R's USArrests table: the variance of each component, and the states on the first two.

    python scripts/usarrests.py USArrests.csv -o usarrests.png

It needs pandas. In R, `write.csv(USArrests, "USArrests.csv")` makes the file.
"""

import argparse
import csv
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import imgpca

VARIABLES = ["Murder", "Assault", "UrbanPop", "Rape"]


def read_table(path: Path) -> pd.DataFrame:
    # With no separator given, pandas finds it: a comma, a semicolon or a tab.
    table = pd.read_csv(
        path, sep=None, engine="python", decimal=",", encoding="utf-8-sig", skipinitialspace=True
    )
    table = table.dropna(how="all").dropna(axis=1, how="all")
    known = {name.lower(): name for name in VARIABLES}
    table = table.rename(columns=lambda name: known.get(name.strip().lower(), name))
    others = table.columns.difference(VARIABLES, sort=False)
    if not set(VARIABLES) < set(table.columns):
        raise ValueError(f"expected the header state,{','.join(VARIABLES)}")
    table = table.set_index(others[0])[VARIABLES]
    if table.index.hasnans or table.index.astype(str).str.match("total|sum", case=False).any():
        raise ValueError("a row has no state, or is a total; remove it")
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("usarrests.png"))
    parser.add_argument("--standardize", action="store_true", help="use the correlations")
    options = parser.parse_args()
    figure = Figure((14, 7.5), layout="constrained")
    bars, plane = figure.subplots(1, 2, width_ratios=(1, 3))
    try:
        table = read_table(options.csv)
        pca = imgpca.fit_pca(table, standardize=options.standardize)
        imgpca.plot_variance(pca, ax=bars)
        imgpca.plot_scores(pca, table, ax=plane).savefig(options.output, dpi=120)
    except (OSError, ValueError, csv.Error) as error:
        parser.exit(1, f"{options.csv}: {error}\n")
    print(f"Total variance: {pca.total_variance:.3f}")
    print("Eigenvalues:", ", ".join(f"{value:.4f}" for value in pca.explained_variance))
    print("First component:", ", ".join(f"{value:.4f}" for value in pca.components[0]))


if __name__ == "__main__":
    main()
