"""Bytes at equal quality, from real files, for a folder of PNG photos.

python scripts/benchmark_size.py FOLDER [--slow] [--perceptual] [--plot rate.png]
"""

import argparse
import io
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from measuring import Curve, bd_rate, percent, print_table
from numpy.typing import NDArray
from PIL import Image

import imgpca
from imgpca.figures import peers
from imgpca.figures.site import contest
from imgpca.support.threads import limit_threads, single_threaded_blas

# SSIM is taken as -10·log10(1 - SSIM): from 0.80 to 0.98.
WINDOWS = {"PSNR": (30.0, 42.0), "SSIM": (7.0, 17.0), "SSIMULACRA 2": (30.0, 85.0)}
Curves = dict[str, dict[str, Curve]]
"""By metric, then by codec."""


def ssimulacra2(reference: NDArray[np.uint8], test: NDArray[np.uint8]) -> float:
    from ssimulacra2 import compute_ssimulacra2

    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{name}.bmp" for name in "ab"]
        for path, pixels in zip(paths, (reference, test), strict=True):
            Image.fromarray(pixels).save(path)
        return float(compute_ssimulacra2(*paths))


def measure(path: Path, *, slow: bool, perceptual: bool) -> Curves:
    with Image.open(path) as image:
        pixels = np.asarray(image.convert("RGB"))
    ours = peers.blocks()
    if perceptual:  # The peers keep their default tuning, which is for the eye.
        codecs = [ours, peers.JPEG, peers.WEBP, peers.avif(6)]
    else:
        codecs = [
            ours,
            peers.JPEG,
            peers.WEBP,
            peers.JPEG_2000,
            peers.AVIF,
            contest.top_k_codec(pixels),
        ]
    if slow:
        codecs += [replace(peers.blocks(e), name=f".pca, effort {e}") for e in (1, 3)]
        codecs.append(peers.avif(2, **peers.FOR_PSNR))

    curves: dict[str, dict[str, list[tuple[float, float]]]] = {}
    with limit_threads(1), single_threaded_blas:
        for codec in codecs:
            for setting in codec.settings:
                file = codec.encode(pixels, setting)
                if perceptual:
                    scores = {"SSIMULACRA 2": ssimulacra2(pixels, codec.decode(file))}
                else:
                    found = imgpca.compare(pixels, codec.decode(file))
                    scores = {
                        "PSNR": found.psnr,
                        "SSIM": -10 * np.log10(1 - (found.ssim or 0) + 1e-9),
                    }
                for metric, score in scores.items():
                    point = (score, 8 * len(file) / pixels[:, :, 0].size)
                    curves.setdefault(metric, {}).setdefault(codec.name, []).append(point)
    return {metric: dict(by_codec) for metric, by_codec in curves.items()}


def lossless_saving(path: Path) -> float:
    with Image.open(path) as image:
        pixels, png = np.asarray(image.convert("RGB")), io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG", optimize=True)
    with limit_threads(1):
        file = imgpca.encode(pixels, max_error=0)
        assert np.array_equal(imgpca.decode(file), pixels)
    return 100 * (len(file) / png.tell() - 1)


def report(results: list[Curves], metric: str) -> None:
    names = list(results[0][metric])
    references = [name for name in names if name != ".pca, top-k" and "effort" not in name]

    def cell(name: str, reference: str) -> str:
        rates = [bd_rate(r[metric][name], r[metric][reference], WINDOWS[metric]) for r in results]
        covered = [rate for rate in rates if np.isfinite(rate)]
        part = f" ({len(covered)} of {len(rates)})" if 0 < len(covered) < len(rates) else ""
        return "" if name == reference else percent(np.mean(covered or np.nan)) + part

    rows = ([name, *(cell(name, reference) for reference in references)] for name in names)
    print_table([f"At equal {metric}", *(f"vs {name}" for name in references)], rows)


def plot(results: list[Curves], path: Path) -> None:
    figure = Figure((8, 5), layout="constrained")
    axes = figure.add_subplot(xlabel="Bits a pixel", ylabel="PSNR (dB)", xlim=(0, 3), ylim=(26, 44))
    for name in results[0]["PSNR"]:
        if "effort" not in name:
            psnr, rate = np.mean([result["PSNR"][name] for result in results], axis=0).T
            axes.plot(rate, psnr, marker="o", markersize=3, label=name)
    axes.set_title(f"Mean of {len(results)} images at each setting")
    axes.grid(alpha=0.25)
    axes.legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--slow", action="store_true", help="add AVIF speed 2, and efforts 1 and 3")
    kind.add_argument("--perceptual", action="store_true", help="use SSIMULACRA 2")
    kind.add_argument("--lossless", action="store_true", help="compare with optimised PNG")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    paths = sorted(path for path in options.folder.iterdir() if path.suffix in (".png", ".webp"))
    if not paths:
        parser.error(f"{options.folder} holds no PNG or WebP files")

    with ProcessPoolExecutor() as pool:
        if options.lossless:
            savings = list(pool.map(lossless_saving, paths))
            ends = f"from {percent(min(savings))} to {percent(max(savings))}"
            print(f"Lossless vs optimised PNG: {percent(np.mean(savings))}, {ends}")
            return
        results = list(
            pool.map(partial(measure, slow=options.slow, perceptual=options.perceptual), paths)
        )
    for metric in results[0]:
        report(results, metric)
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
