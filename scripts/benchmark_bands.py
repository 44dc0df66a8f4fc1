"""A many-band image beside SPERR, SZ3, JPEG-LS and JPEG 2000, from real files.

python scripts/benchmark_bands.py CUBE.tif
"""

import argparse
from collections.abc import Callable
from typing import Any

import imagecodecs
import numpy as np
from measuring import bd_rate, percent, print_table
from numpy.typing import NDArray

import imgpca
from imgpca import metrics

Cube = NDArray[Any]
Result = tuple[int, Cube]
"""Bytes, and what they decode to; cubes here have their bands first."""

PSNR_WINDOW = (38.0, 54.0)
BOUNDS = (0, 8, 32)


def ours(cube: Cube, **target: Any) -> Result:
    file = imgpca.encode(np.moveaxis(cube, 0, 2), **target)
    return len(file), np.moveaxis(imgpca.decode(file), 2, 0)


def sperr(cube: Cube, level: float, mode: str) -> Result:
    file = imagecodecs.sperr_encode(cube.astype(np.float32), level=level, mode=mode)
    return len(file), np.rint(imagecodecs.sperr_decode(file)).reshape(cube.shape)


def sz3(cube: Cube, bound: float) -> Result:
    file = imagecodecs.sz3_encode(cube.astype(np.float32), mode="abs", abs=bound)
    return len(file), np.rint(imagecodecs.sz3_decode(file, cube.shape, np.float32))


def by_band(cube: Cube, encode: Callable[[Cube], Any], decode: Callable[[Any], Cube]) -> Result:
    files = [encode(band) for band in cube]
    return sum(map(len, files)), np.array([decode(file) for file in files])


def jpeg_ls(cube: Cube, bound: int) -> Result:
    return by_band(
        cube, lambda band: imagecodecs.jpegls_encode(band, level=bound), imagecodecs.jpegls_decode
    )


def jpeg_2000(cube: Cube, **options: Any) -> Result:
    def encode(band: Cube) -> Any:
        return imagecodecs.jpeg2k_encode(band, codecformat="j2k", **options)

    return by_band(cube, encode, imagecodecs.jpeg2k_decode)


def at_equal_psnr(cube: Cube) -> None:
    peak, psnrs = metrics.peak_of(cube), range(34, 60, 4)
    type_gap = 20 * np.log10(np.iinfo(cube.dtype).max / peak)  # OpenJPEG's peak is the type's.
    runs = {
        ".pca": [ours(cube, psnr=psnr) for psnr in psnrs],
        "JPEG 2000 by band": [
            jpeg_2000(cube, level=round(p + type_gap), reversible=False) for p in psnrs
        ],
        "SPERR": [sperr(cube, psnr, "psnr") for psnr in psnrs],
        "SZ3": [sz3(cube, 3 * peak * 10 ** (-psnr / 20)) for psnr in range(30, 64, 4)],
    }
    curves = {
        name: [(metrics.psnr_of(metrics.errors(cube, got)[0], peak), size) for size, got in results]
        for name, results in runs.items()
    }
    own = curves.pop(".pca")
    rates = [percent(bd_rate(own, curve, PSNR_WINDOW)) for curve in curves.values()]
    print_table(["At equal PSNR", *(f"vs {name}" for name in curves)], [[".pca", *rates]])


def at_equal_bound(cube: Cube) -> None:
    rows = []
    for bound in BOUNDS:
        # The float codecs may err by almost half more, since their output is rounded.
        runs = [
            ours(cube, max_error=bound),
            sperr(cube, bound + 0.49, "pwe"),
            sz3(cube, bound + 0.49),
        ]
        runs += [jpeg_ls(cube, bound), jpeg_2000(cube, reversible=True)]
        own, *others = [
            size if metrics.errors(cube, got)[1] <= bound else None for size, got in runs
        ]
        assert own is not None
        sizes = [f"{size:,}" if size else "breaks the bound" for size in (own, *others)]
        rows.append([bound, *sizes, percent(100 * (own / min(filter(None, others)) - 1))])
    peers = ("SPERR", "SZ3", "JPEG-LS by band", "JPEG 2000 by band, lossless")
    print_table(["max_error", ".pca", *peers, "vs the best"], rows)


def against_each_band_alone() -> None:
    """Stacks where PCA across bands has little or nothing to find."""
    random = np.random.default_rng(0)
    from skimage import data

    photos = [
        getattr(data, name)()[:256, :256] for name in ("camera", "brick", "grass", "gravel", "moon")
    ]
    scene = data.camera()[100:132, 200:232, None] * 2.0
    stacks = {
        "5 unrelated photos": np.dstack(photos).astype(np.uint16),
        "64 bands of noise, 64×64": random.normal(1000, 50, (64, 64, 64)).astype(np.uint16),
        "1,000 noisy frames, 32×32": random.poisson(scene + 20, (32, 32, 1000)).astype(np.uint16),
    }
    rows = []
    for name, stack in stacks.items():
        changes = []
        for bound in BOUNDS:
            alone = sum(
                len(imgpca.encode(band, max_error=bound)) for band in np.moveaxis(stack, 2, 0)
            )
            changes.append(percent(100 * (len(imgpca.encode(stack, max_error=bound)) / alone - 1)))
        rows.append([name, *changes])
    print_table(["vs each band alone", *(f"max_error {bound}" for bound in BOUNDS)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cube", help="an image with many bands of integers")
    cube = np.ascontiguousarray(np.moveaxis(imgpca.read(parser.parse_args().cube), 2, 0))
    at_equal_psnr(cube)
    at_equal_bound(cube)
    against_each_band_alone()


if __name__ == "__main__":
    main()
