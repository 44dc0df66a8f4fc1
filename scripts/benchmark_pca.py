"""Times `fit_pca(k=)` and `decompose_bands` beside scikit-learn, and measures the large cases.

python scripts/benchmark_pca.py PHOTO CUBE
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from measuring import in_turns, run_command
from numpy.typing import NDArray
from PIL import Image
from sklearn.decomposition import PCA

import imgpca

K = 50


def crops(photo: NDArray[Any], count: int, side: int) -> NDArray[Any]:
    corners = np.random.default_rng(0).integers(np.subtract(photo.shape[:2], side), size=(count, 2))
    return np.array([photo[y : y + side, x : x + side] for y, x in corners])


def leading_components(name: str, matrix: NDArray[Any]) -> None:
    _, singular, axes = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    true = singular[:K] ** 2 / (len(matrix) - 1)

    def errors(variances: NDArray[Any], components: NDArray[Any]) -> str:
        outside = components - components @ axes[:K].T @ axes[:K]
        return f"{np.abs(variances / true - 1).max():.0e}, {np.linalg.norm(outside, 2):.0e}"

    ours = imgpca.fit_pca(matrix, k=K)
    theirs = PCA(K, random_state=0).fit(matrix)
    works = {"own": lambda: imgpca.fit_pca(matrix, k=K), "peer": lambda: PCA(K).fit(matrix)}
    own, peer = in_turns(works, rounds=5, pause=0.15).values()
    print(
        f"| {name} | {own / peer:.2f}× ({own:.2f} s)"
        f" | {errors(ours.explained_variance, ours.components)}"
        f" | {errors(theirs.explained_variance_, theirs.components_)} |"
    )


def bands(cube: NDArray[Any]) -> None:
    pixels = cube.reshape(-1, cube.shape[2])
    works = {
        "own": lambda: imgpca.decompose_bands(cube, k=3).scores,
        "peer": lambda: PCA(3).fit_transform(pixels),
    }
    own, peer = in_turns(works, rounds=10, pause=0.15).values()
    print(f"\nThree components of the bands: {own / peer:.2f}× ({own * 1000:.0f} ms)\n")


def large_cases(photo: NDArray[Any], folder: Path) -> None:
    def run(name: str, *arguments: object) -> None:
        taken, peak = run_command(*arguments, "-o", folder / "out")
        print(f"| {name} | {taken:.0f} s | {peak:.0f} MB |", flush=True)

    (folder / "crops").mkdir()
    for number, crop in enumerate(crops(photo, 10_000, 64)):
        Image.fromarray(crop).save(folder / "crops" / f"{number}.bmp")
    print("| Command | Time | Peak memory |\n|---|---|---|")
    run("`eigenimages`, 10,000 grey images of 64×64", "eigenimages", folder / "crops", "--gray")
    run("The same in colour", "eigenimages", folder / "crops")
    cube = np.resize(photo[:1600, :1600].astype(np.float32), (1600, 1600, 98))
    cube[:100] = np.nan
    np.save(folder / "cube.npy", cube)
    run("`bands`, a float32 cube of 1 GB with gaps", "bands", folder / "cube.npy")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="a large colour photo, to cut samples from")
    parser.add_argument("cube", type=Path, help="an image of many bands")
    parser.add_argument("--large", action="store_true", help="measure the large cases too")
    options = parser.parse_args()
    photo = imgpca.read(options.photo)
    print(
        "| 2,000 × 3,072 | Time against scikit-learn | Our errors | Its errors |\n|---|---|---|---|"
    )
    leading_components("Colour crops of 32×32", crops(photo, 2000, 32).reshape(2000, -1) * 1.0)
    leading_components("Noise", np.random.default_rng(0).normal(size=(2000, 3072)))
    bands(imgpca.read(options.cube))
    if options.large:
        with tempfile.TemporaryDirectory() as folder:
            large_cases(photo, Path(folder))


if __name__ == "__main__":
    main()
