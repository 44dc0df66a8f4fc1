"""Bytes at equal quality, from real files, for a folder of PNG photos.

python scripts/benchmark_size.py FOLDER [--perceptual | --jpegs | --lossless] [--slow] [--plot FILE]
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
from matplotlib.figure import Figure
from measuring import JPEG_2000, Curve, bd_rate, percent, print_table
from numpy.typing import NDArray
from perceptual import BY_EYE, PLAIN, psnr, ssimulacra2
from PIL import Image

import imgpca
from imgpca.errors import collect_warnings
from imgpca.figures import peers
from imgpca.image.pillow import saved
from imgpca.support.threads import limit_threads, single_threaded_blas
from imgpca.web.gallery import codec_comparison

JPEG_QUALITIES = (30, 50, 75, 90)
# On the training photos, libaom did better when it coded the picture itself, not a denoised one.
AVIF_GRAIN = {"advanced": {"denoise-noise-level": "25", "enable-dnl-denoising": "0"}}
Curves = dict[str, dict[str, Curve]]
"""By metric, then by codec."""


def jpeg_xl(pixels: NDArray[np.uint8], distance: float) -> bytes:
    return bytes(imagecodecs.jpegxl_encode(pixels, distance=distance, effort=7, numthreads=1))


JPEG_XL = peers.Codec("JPEG XL", (10, 6, 3.5, 2, 1, 0.5), jpeg_xl, imagecodecs.jpegxl_decode)


def read_rgb(path: Path) -> NDArray[np.uint8]:
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def measure(path: Path, *, slow: bool, by_eye: bool) -> Curves:
    pixels = read_rgb(path)
    if by_eye:  # The peers keep their default tuning, which is for the eye.
        avif = replace(peers.avif(6), settings=(20, 35, 50, 65, 80, 90, 97))
        grainy = replace(avif, name="AVIF, with grain", encode=peers.avif(6, **AVIF_GRAIN).encode)
        codecs = [peers.blocks(tune="eye"), peers.JPEG, peers.WEBP, avif, JPEG_XL]
        codecs += [peers.blocks(tune="eye", grain=True), grainy]
        if slow:
            strongest = replace(peers.avif(2, subsampling="4:4:4"), settings=avif.settings)
            codecs = [codecs[0], replace(strongest, name="AVIF (speed 2, 4:4:4)")]
    else:
        codecs = [peers.blocks(), peers.JPEG, peers.WEBP, JPEG_2000, peers.AVIF, JPEG_XL]
        codecs.append(codec_comparison.top_k_codec(pixels))
    if slow and not by_eye:
        codecs += [replace(peers.blocks(e), name=f".pca, effort {e}") for e in (1, 3)]
        codecs.append(peers.avif(2, **peers.FOR_PSNR))

    curves: dict[str, dict[str, list[tuple[float, float]]]] = {}
    with limit_threads(1), single_threaded_blas:
        for codec in codecs:
            for setting in codec.settings:
                file = codec.encode(pixels, setting)
                decoded = codec.decode(file)
                rate = 8 * len(file) / pixels[:, :, 0].size
                for metric, (score, _) in (BY_EYE if by_eye else PLAIN).items():
                    point = (score(pixels, decoded), rate)
                    curves.setdefault(metric, {}).setdefault(codec.name, []).append(point)
    return {metric: dict(by_codec) for metric, by_codec in curves.items()}


def lossless_sizes(path: Path) -> list[int]:
    pixels = imgpca.read(path)
    with limit_threads(1):
        file = imgpca.encode(path, max_error=0)
        assert np.array_equal(imgpca.decode(file), pixels)
    with Image.open(path) as image:  # In its own mode, so that a palette stays one.
        pngs = [saved(image, "PNG", optimize=True), *[path.read_bytes()] * (image.format == "PNG")]
    # For lossless WebP, the quality is the effort.
    webp = saved(Image.fromarray(pixels), "WEBP", lossless=True, exact=True, method=6, quality=100)
    jxl = imagecodecs.jpegxl_encode(pixels, lossless=True, effort=7)
    return [len(file), min(map(len, pngs)), len(webp), len(jxl)]


def report_lossless(paths: list[Path], sizes: list[list[int]]) -> None:
    totals = np.sum(sizes, axis=0)
    rows = [
        [path.name, *(f"{size:,}" for size in row)] for path, row in zip(paths, sizes, strict=True)
    ]
    rows.append(["Total", *(f"{size:,}" for size in totals)])
    rows.append([".pca against it", "", *map(percent, 100 * (totals[0] / totals[1:] - 1))])
    print_table(["Lossless", ".pca", "PNG", "WebP", "JPEG XL"], rows)


def from_jpegs(path: Path) -> list[list[float]]:
    """With no target: the share of the JPEG's size, and both files' scores against the photo."""
    pixels = read_rgb(path)
    rows = []
    with tempfile.NamedTemporaryFile(suffix=".jpg") as jpeg, limit_threads(1), collect_warnings():
        for quality in JPEG_QUALITIES:
            size = Path(jpeg.name).write_bytes(peers.JPEG.encode(pixels, quality))
            file = imgpca.encode(jpeg.name)
            versions = (imgpca.read(jpeg.name), imgpca.decode(file))
            scores = [score(pixels, each) for score in (ssimulacra2, psnr) for each in versions]
            rows.append([100 * len(file) / size, *scores])
    return rows


def report_jpegs(results: NDArray[np.float64]) -> None:
    rows = (
        [quality, f"{mean[0]:.0f}%", f"{most:.0f}%", *(f"{score:.1f}" for score in mean[1:])]
        for quality, mean, most in zip(
            JPEG_QUALITIES, results.mean(axis=0), results[:, :, 0].max(axis=0), strict=True
        )
    )
    scores = (f"{name}, {file}" for name in ("SSIMULACRA 2", "PSNR") for file in ("JPEG", ".pca"))
    print_table(["JPEG quality", "Mean size", "Largest", *scores], rows)


def report(results: list[Curves], metric: str) -> None:
    names = list(results[0][metric])
    references = [name for name in names if name != ".pca, top-k" and "effort" not in name]

    def cell(name: str, reference: str) -> str:
        rates = [
            bd_rate(r[metric][name], r[metric][reference], (PLAIN | BY_EYE)[metric][1])
            for r in results
        ]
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
    parser.add_argument(
        "--slow", action="store_true", help="use AVIF at speed 2, its strongest here"
    )
    kind.add_argument("--perceptual", action="store_true", help="tune and measure for the eye")
    kind.add_argument("--jpegs", action="store_true", help="start from JPEGs of the photos")
    kind.add_argument(
        "--lossless", action="store_true", help="compare exact files, as for graphics"
    )
    parser.add_argument("--every", type=int, default=1, help="take every Nth image")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    paths = sorted(path for path in options.folder.iterdir() if path.suffix in (".png", ".webp"))
    paths = paths[:: options.every]
    if not paths:
        parser.error(f"{options.folder} holds no PNG or WebP files")

    with ProcessPoolExecutor() as pool:
        if options.lossless:
            return report_lossless(paths, list(pool.map(lossless_sizes, paths)))
        if options.jpegs:
            return report_jpegs(np.array(list(pool.map(from_jpegs, paths))))
        results = list(
            pool.map(partial(measure, slow=options.slow, by_eye=options.perceptual), paths)
        )
    if options.perceptual:
        scores = np.array([result["SSIMULACRA 2"][".pca, blocks"] for result in results])[:, :, 0]
        columns = (
            peers.blocks(tune="eye").settings,
            *np.percentile(scores, (0, 50, 100), axis=0).round(),
        )
        print_table(["Quality", "Least SSIMULACRA 2", "Median", "Most"], zip(*columns, strict=True))
    for metric in results[0]:
        report(results, metric)
    if options.plot:
        plot(results, options.plot)
    return None


if __name__ == "__main__":
    main()
