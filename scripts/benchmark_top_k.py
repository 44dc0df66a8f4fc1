"""Top-k beside scikit-learn: one fit and five reconstructions of the same grey uint8 array.

python scripts/benchmark_top_k.py IMAGE...
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from measuring import in_turns, print_table
from numpy.typing import NDArray
from sklearn.decomposition import PCA

import imgpca
from imgpca import metrics

KS = (10, 30, 50, 100, 500)
Pixels = NDArray[np.uint8]


def to_pixels(matrix: NDArray[np.floating]) -> Pixels:
    return np.rint(matrix).clip(0, 255).astype(np.uint8)


def with_imgpca(image: Pixels) -> list[Pixels]:
    decomposition = imgpca.decompose(image, max_k=max(KS))
    return [decomposition.reconstruct(k) for k in KS]


def with_scikit_learn(image: Pixels) -> list[Pixels]:
    pca = PCA(max(KS), random_state=0)
    scores = pca.fit_transform(image)
    return [to_pixels(scores[:, :k] @ pca.components_[:k] + pca.mean_) for k in KS]


def with_svd(image: Pixels) -> list[Pixels]:
    mean = image.mean(axis=0)
    left, values, right = np.linalg.svd(image - mean, full_matrices=False)
    return [to_pixels(left[:, :k] * values[:k] @ right[:k] + mean) for k in KS]


def row_for(path: Path) -> list[str]:
    image = imgpca.read(path, gray=True)
    works = {way.__name__: partial(way, image) for way in (with_scikit_learn, with_imgpca)}
    peer, own = in_turns(works, rounds=5 if image.size > 2e6 else 15, pause=0.2).values()
    exact, found = (
        np.array(
            [metrics.psnr_of(metrics.errors(image, rebuilt)[0], 255) for rebuilt in way(image)]
        )
        for way in (with_svd, with_imgpca)
    )
    gap = np.abs(exact[exact < 60] - found[exact < 60]).max()
    return [path.name, f"{peer:.3f} s", f"{own:.3f} s", f"{peer / own:.1f}×", f"{gap:.4f} dB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, nargs="+")
    headings = ["Image", "scikit-learn", "imgpca", "Faster by", "PSNR gap to a float64 SVD"]
    print_table(headings, map(row_for, parser.parse_args().images))


if __name__ == "__main__":
    main()
