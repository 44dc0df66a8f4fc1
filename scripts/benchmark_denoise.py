"""Measure `denoise` on real noise, on photon counts, on clean photos and on white noise.

python -m scripts.benchmark_denoise [PHOTOS] [--every 3] [--ours] [--pairs FOLDER] [--cube CUBE]
                                    [--large PHOTO]

The pairs are NAME_real.JPG, and NAME_mean.JPG, which is the mean of many shots. scikit-image's
wavelet method needs PyWavelets. BM3D is measured if `bm3d` is installed; its licence is
non-commercial, so no extra installs it.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import restoration

import imgpca
from imgpca.pca import Matrix
from scripts.measuring import print_table, run_command

Denoiser = Callable[[Matrix, float], Matrix]
"""Takes shape (height, width, channels), from 0 to 255, and σ."""
SIGMAS = (10, 25, 50)
TRIED_WITH_BM3D = (10, 15, 20, 30)
CENTRE = np.s_[128:384, 128:384]
GAIN, OFFSET, READ_NOISE = 4, 100, 1


def non_local_means(noisy: Matrix, sigma: float, side: int, reach: int, h: float) -> Matrix:
    return restoration.denoise_nl_means(noisy, side, reach, h * sigma, sigma=sigma, channel_axis=-1)


def total_variation(noisy: Matrix, sigma: float, weight: float) -> Matrix:
    return restoration.denoise_tv_chambolle(noisy, weight * sigma, channel_axis=-1)


def wavelets(noisy: Matrix, sigma: float, wavelet: str) -> Matrix:
    options = {"channel_axis": -1, "convert2ycbcr": noisy.shape[2] == 3, "rescale_sigma": True}
    return 255 * restoration.denoise_wavelet(noisy / 255, sigma / 255, wavelet, **options)


def bm3d(noisy: Matrix, sigma: float) -> Matrix:
    import bm3d

    method = bm3d.bm3d_rgb if noisy.shape[2] == 3 else bm3d.bm3d
    return 255 * method(noisy.squeeze() / 255, sigma / 255)


SETTINGS: dict[str, list[Denoiser]] = {
    "Non-local means": [
        partial(non_local_means, side=side, reach=reach, h=h)
        for side, reach, h in product((3, 5, 7), (6, 11), (0.4, 0.5, 0.6, 0.8))
    ],
    "Total variation": [partial(total_variation, weight=w) for w in (0.4, 0.55, 0.7, 0.85, 1)],
    "Wavelets": [partial(wavelets, wavelet=name) for name in ("db1", "db2", "sym8")],
    "BM3D": [bm3d],
    "imgpca": [lambda noisy, sigma: imgpca.denoise(noisy, sigma=sigma)],
    "σ estimated": [lambda noisy, _: imgpca.denoise(noisy)],
    "effort=1": [lambda noisy, sigma: imgpca.denoise(noisy, sigma=sigma, effort=1)],
}


def measure(denoiser: Denoiser, photos: list[Matrix], sigma: float) -> tuple[float, float]:
    """The mean PSNR, and the mean seconds."""
    results = []
    for seed, clean in enumerate(photos):
        noisy = np.random.default_rng(seed).normal(clean, sigma)
        start = time.perf_counter()
        result = denoiser(noisy, sigma)
        seconds = time.perf_counter() - start
        result = result.reshape(clean.shape).clip(0, 255)
        results.append((imgpca.compare(clean, result, data_range=255).psnr, seconds))
    return tuple(np.mean(results, axis=0))


def white_noise(paths: list[Path], *, is_ours_only: bool) -> None:
    needs = {"Wavelets": "pywt", "BM3D": "bm3d"}
    methods = {name: each for name, each in SETTINGS.items() if find_spec(needs.get(name, "os"))}
    if is_ours_only:
        methods = {"σ estimated": SETTINGS["σ estimated"]}
    rows = []
    for gray, sigma in product((True, False), SIGMAS):
        photos = [np.atleast_3d(imgpca.read(path, gray=gray)).astype(float) for path in paths]
        centres = [photo[CENTRE] for photo in photos]
        row = [f"{'Grey' if gray else 'Colour'}, σ = {sigma}"]
        for settings in methods.values():
            # A peer's setting is chosen with the clean photos in hand, which favours the peer.
            if len(settings) > 1:
                settings = [max(settings, key=lambda each: measure(each, centres, sigma)[0])]
            row.append("{:.2f} dB, {:.2f} s".format(*measure(settings[0], photos, sigma)))
        rows.append(row)
    print_table(["Noise", *methods], rows)


def psnr(clean: Matrix, result: Matrix) -> float:
    return imgpca.compare(clean.astype(float), result.clip(0, 255).round(), data_range=255).psnr


def real_pairs(folder: Path, *, is_ours_only: bool) -> None:
    pairs = [
        (imgpca.read(path), imgpca.read(str(path).replace("_real.", "_mean.")))
        for path in sorted(folder.glob("*_real.*"))
    ]
    cleans, ours = [clean for _, clean in pairs], [imgpca.denoise(noisy) for noisy, _ in pairs]
    results = {"Noisy": [noisy for noisy, _ in pairs], "imgpca": ours}
    print_gains(
        f"{len(pairs)} real photos", {k: list(map(psnr, cleans, v)) for k, v in results.items()}
    )
    if find_spec("bm3d") and not is_ours_only:  # It is too slow for the whole of each.
        cleans, noisy, ours = ([each[CENTRE] for each in v] for v in (cleans, *results.values()))
        scores = {"Noisy": list(map(psnr, cleans, noisy)), "imgpca": list(map(psnr, cleans, ours))}
        tried = np.array(
            [
                [psnr(b, bm3d(a, sigma)) for a, b in zip(noisy, cleans, strict=True)]
                for sigma in TRIED_WITH_BM3D
            ]
        )
        best = tried.mean(axis=1).argmax()
        scores[f"BM3D at its best σ, {TRIED_WITH_BM3D[best]}"] = tried[best]
        scores["BM3D at each photo's best σ"] = tried.max(axis=0)
        print_gains("Their central 256×256", scores)


def print_gains(title: str, scores: dict[str, list[float]]) -> None:
    noisy = np.array(scores["Noisy"])
    rows = ((k, f"{np.mean(v):.2f}", f"{np.min(v - noisy):+.2f}") for k, v in scores.items())
    print_table([title, "Mean dB", "Least gain"], rows)


def clean_photos(paths: list[Path]) -> None:
    found = sorted((psnr(p := imgpca.read(path), imgpca.denoise(p)), path.stem) for path in paths)
    print_table(["Clean, against itself", "dB"], ((name, f"{db:.1f}") for db, name in found))


def by_the_true_root(counts: Matrix) -> Matrix:
    """Anscombe's root with the sensor's true figures, and Mäkitalo and Foi's inverse."""
    photons = (counts - OFFSET) / GAIN
    root = imgpca.denoise(2 * np.sqrt((photons + 3 / 8 + READ_NOISE**2).clip(0)), sigma=1).clip(1)
    terms = np.array([1 / 4, 0, -1 / 8, np.sqrt(1.5) / 4, -11 / 8, 5 * np.sqrt(1.5) / 8])
    return OFFSET + GAIN * (np.polyval(terms[::-1], 1 / root) * root**2 - READ_NOISE**2)


def photon_counts(paths: list[Path]) -> None:
    rows = []
    for darkest, brightest in ((1, 30), (3, 200), (3, 2000), (100, 20000)):
        behind, worst = [], []
        for seed, path in enumerate(paths):
            photons = darkest + brightest * (imgpca.read(path, gray=True) / 255) ** 3
            random = np.random.default_rng(seed)
            clean = OFFSET + GAIN * photons
            counts = (OFFSET + GAIN * random.normal(random.poisson(photons), READ_NOISE)).round()
            results = (counts, imgpca.denoise(counts.astype(np.uint32)), by_the_true_root(counts))
            noisy, ours, root = ((each - clean).ravel() ** 2 for each in results)
            behind.append(10 * np.log10(ours.mean() / root.mean()))
            tenths = np.array_split(np.argsort(clean, axis=None), 10)
            worst += [10 * np.log10(noisy[part].mean() / ours[part].mean()) for part in tenths]
        figures = (f"{each:.2f}" for each in (np.mean(behind), max(behind), min(worst)))
        rows.append((f"{darkest} to {brightest}", *figures))
    print_table(["Photons", "dB behind the true root", "At most", "Least gain of a tenth"], rows)


def cube(path: Path) -> None:
    clean = imgpca.read(path).astype(float)
    random = np.random.default_rng(0)
    sigma = np.full(clean.shape[2], 40.0)
    sigma[random.choice(len(sigma), 20, replace=False)] = 400
    noisy = random.normal(clean, sigma)
    plain = imgpca.decompose_bands(noisy)
    results = {
        "Noisy": [noisy],
        "PCA of the bands, at the best k": map(plain.reconstruct, range(1, 30)),
        "denoise": [imgpca.denoise(noisy)],
    }
    rows = (
        (name, f"{min(imgpca.compare(clean, each).rmse for each in tried):.1f}")
        for name, tried in results.items()
    )
    print_table(["Cube", "RMSE"], rows)


def scaling(path: Path) -> None:
    whole = imgpca.read(path)
    tenth = whole[: round(len(whole) / 10**0.5), : round(whole.shape[1] / 10**0.5)]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for photo in (tenth, whole):
            noisy = np.random.default_rng(0).normal(photo, 15).round().clip(0, 255)
            Image.fromarray(noisy.astype(np.uint8)).save(source := Path(folder, "noisy.tif"))
            seconds, megabytes = run_command("denoise", source, "-o", Path(folder, "out.tif"))
            rows.append((f"{photo[..., 0].size / 1e6:.1f}", f"{seconds:.1f}", f"{megabytes:.0f}"))
    print_table(["Megapixels", "Seconds", "Peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="?")
    parser.add_argument("--every", type=int, default=1, help="take every nth photo")
    parser.add_argument("--ours", action="store_true", help="leave out the peers")
    parser.add_argument("--pairs", type=Path)
    parser.add_argument("--cube", type=Path)
    parser.add_argument("--large", type=Path)
    arguments = parser.parse_args()
    if arguments.cube:
        cube(arguments.cube)
    if arguments.large:
        scaling(arguments.large)
    if arguments.pairs:
        real_pairs(arguments.pairs, is_ours_only=arguments.ours)
    if arguments.photos:
        paths = sorted(arguments.photos.glob("*.png"))
        clean_photos(paths)
        photon_counts(paths[:: arguments.every])
        white_noise(paths[:: arguments.every], is_ours_only=arguments.ours)


if __name__ == "__main__":
    main()
