"""Scientific arrays beside SPERR, SZ3, JPEG-LS, LERC, JPEG XL and zstd, from real files.

python scripts/benchmark_bands.py FOLDER [--more | --scaling]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import zarr
from measuring import bd_rate, in_turns, percent, print_table, seconds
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


def in_zarr(cube: Cube, bound: float) -> Result:
    """One chunk, so that it is given what the peers are."""
    codec = {"name": "imgpca", "configuration": {"max_error": bound}}
    store: dict[str, Any] = {}
    array = zarr.create_array(
        store, data=cube, chunks=cube.shape, serializer=codec, compressors=None
    )
    return array.nbytes_stored() - len(store["zarr.json"]), np.asarray(array[...])


def zarr_against_peers(folder: Path) -> Iterator[list[str]]:
    for pattern, (bounds, names) in DATA_SETS.items():
        [path] = folder.glob(pattern)
        cube = as_cube(imgpca.read(path))
        for bound in filter(None, bounds):
            size, got = in_zarr(cube, bound)
            assert metrics.errors(cube, got)[1] <= bound
            runs = {name: PEERS[name](cube, bound) for name in names}
            least, name = min(
                (peer, name)
                for name, (peer, got) in runs.items()
                if metrics.errors(cube, got)[1] <= bound
            )
            own = f"{size:,} ({percent(100 * (size / least - 1))})"
            yield [path.stem.partition("_")[0], str(bound), f"{name}: {least:,}", own]


def like(cube: Cube, decoded: Cube) -> Cube:
    return (decoded if cube.dtype.kind == "f" else np.rint(decoded)).reshape(cube.shape)


def sperr(cube: Cube, level: float, mode: str) -> Result:
    file = imagecodecs.sperr_encode(cube.astype(np.float32), level=level, mode=mode)
    return len(file), like(cube, imagecodecs.sperr_decode(file))


def sz3(cube: Cube, bound: float) -> Result:
    file = imagecodecs.sz3_encode(cube.astype(np.float32), mode="abs", abs=bound)
    return len(file), like(cube, imagecodecs.sz3_decode(file, cube.shape, np.float32))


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
    peak = metrics.peak_of(cube)
    psnrs = range(34, 60, 4)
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


def lerc(cube: Cube, bound: float) -> Result:
    encode = partial(imagecodecs.lerc_encode, level=bound, compression="zstd")
    return by_band(cube, encode, imagecodecs.lerc_decode)


def jpeg_xl(cube: Cube, bound: float) -> Result:
    unsigned = cube.view(cube.dtype.str.replace("i", "u"))
    size, got = by_band(
        unsigned, partial(imagecodecs.jpegxl_encode, lossless=True), imagecodecs.jpegxl_decode
    )
    return size, got.view(cube.dtype)


def zstd(cube: Cube, bound: float) -> Result:
    file = imagecodecs.zstd_encode(cube.tobytes(), level=19)
    return len(file), np.frombuffer(imagecodecs.zstd_decode(file), cube.dtype).reshape(cube.shape)


def by_floats(codec: Callable[[Cube, float], Result]) -> Callable[[Cube, float], Result]:
    """A float codec may err by almost half more on integers, since its output is rounded."""
    return lambda cube, bound: codec(cube, bound + 0.49 * (cube.dtype.kind != "f"))


PEERS: dict[str, Callable[[Cube, Any], Result]] = {
    "SPERR": by_floats(lambda cube, bound: sperr(cube, bound, "pwe")),
    "SZ3": by_floats(sz3),
    "JPEG-LS": jpeg_ls,
    "LERC": lerc,
    "JPEG XL": jpeg_xl,
    "zstd": zstd,
}
DATA_SETS = {
    "jasper*": ((0, 8, 32), ("SPERR", "SZ3", "JPEG-LS")),
    "ct*": ((0,), ("JPEG XL", "zstd")),
    "basins*": ((0,), ("JPEG XL", "zstd")),
    "wind*": ((0.05,), ("SPERR", "SZ3")),
    "landsat*": ((0, 4), ("JPEG-LS", "LERC")),
    "hillshade*": ((0, 4), ("JPEG-LS", "LERC")),
    "staph*": ((0, 4), ("JPEG-LS", "LERC", "JPEG XL")),
}


def as_cube(array: Cube) -> Cube:
    bands = array if array.ndim > 3 else np.moveaxis(np.atleast_3d(array), 2, 0)
    return np.ascontiguousarray(bands.reshape(-1, *bands.shape[-2:]))


def timed(work: Callable[..., Result], *arguments: Any) -> tuple[int, Cube, float]:
    return *work(*arguments), seconds(partial(work, *arguments))


def at_equal_bound(folder: Path) -> Iterator[list[str]]:
    """Times are of encoding and decoding together, and the best of three."""

    def own(path: Path, bound: float, effort: int) -> Result:
        file = imgpca.encode(path, max_error=bound, effort=effort)
        return len(file), as_cube(imgpca.decode(file))

    for pattern, (bounds, names) in DATA_SETS.items():
        [path] = folder.glob(pattern)
        cube = as_cube(imgpca.read(path))
        for bound in bounds:
            runs = {effort: timed(own, path, bound, effort) for effort in (2, 1)}
            assert all(metrics.errors(cube, got)[1] <= bound for _, got, _ in runs.values())
            others = {name: timed(PEERS[name], cube, bound) for name in names}
            kept = (
                name for name in others if metrics.errors(cube, others[name][1])[1] <= bound * 1.001
            )
            best = min(kept, key=lambda name: others[name][0])
            size, _, taken = others[best]
            cells = (
                f"{own:,} ({percent(100 * (own / size - 1))}), {t:.2f} s ({t / taken:.0f}×)"
                for own, _, t in runs.values()
            )
            yield [pattern[:-1], f"{bound:g}", f"{best}: {size:,}, {taken:.3f} s", *cells]


def against_each_band_alone() -> None:
    """Stacks where PCA across bands has little or nothing to find."""
    random = np.random.default_rng(0)
    from skimage import data

    photos = [
        getattr(data, name)()[:256, :256]
        for name in ("camera", "brick", "grass", "gravel", "coins")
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


def ten_times_the_bands() -> None:
    """Made-up cubes of three materials and noise."""
    from skimage import data

    def cube(side: int, bands: int) -> Cube:
        spectra = 3 + 2 * np.sin(np.outer([10, 22, 46], np.linspace(0, 1, bands)))
        clean = data.astronaut()[:side, 150 : 150 + side] @ spectra + 200
        return np.random.default_rng(0).normal(clean, 4).astype(np.uint16)

    def cell(side: int, bound: int | None) -> str:
        target = {"quality": 75} if bound is None else {"max_error": bound}
        works = {
            str(bands): partial(imgpca.encode, cube(side, bands), **target) for bands in (200, 2000)
        }
        few, many = in_turns(works, rounds=2).values()
        return f"{many / few:.1f}× ({many:.1f} s)"

    rows = ([f"{side}×{side}", *(cell(side, b) for b in (None, 8, 0))] for side in (32, 64, 128))
    print_table(["2,000 bands against 200", "quality 75", "max_error 8", "Lossless"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"it holds {', '.join(DATA_SETS)}")
    parser.add_argument("--more", action="store_true", help="equal PSNR and made-up stacks instead")
    parser.add_argument("--scaling", action="store_true", help="time against bands instead")
    parser.add_argument("--zarr", action="store_true", help="the Zarr codec's sizes instead")
    options = parser.parse_args()
    if options.zarr:
        print_table(
            ["Data", "Bound", "The smallest peer", "Zarr"], zarr_against_peers(options.folder)
        )
    elif options.scaling:
        ten_times_the_bands()
    elif not options.more:
        headings = ["Data", "Bound", "The smallest peer", ".pca", ".pca, effort 1"]
        print_table(headings, at_equal_bound(options.folder))
    else:
        at_equal_psnr(as_cube(imgpca.read(next(options.folder.glob("jasper*")))))
        against_each_band_alone()


if __name__ == "__main__":
    main()
