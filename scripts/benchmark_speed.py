"""The block method's speed and memory, beside peers in the same run. Linux only.

python scripts/benchmark_speed.py PHOTO_FOLDER LARGE_PHOTO
"""

import argparse
import compileall
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from imagecodecs import jpegxl_encode
from measuring import JPEG_2000, in_turns, print_table, run_command, seconds
from numpy.typing import NDArray

import imgpca
from imgpca.figures import peers
from imgpca.support.threads import limit_threads

QUALITIES = (30, 50, 75)
Pixels = NDArray[np.uint8]


def matching(codec: peers.Codec, pixels: Pixels, psnr: float) -> float:
    """The peer's setting that gives about the same PSNR, since time depends on quality."""
    settings = codec.settings[::2] + codec.settings[-1:]  # type: ignore[operator]
    found = [imgpca.compare(pixels, codec.decode(codec.encode(pixels, s))).psnr for s in settings]
    return round(np.interp(psnr, found, settings))


def time_photo(pixels: Pixels, quality: int, *, slow: bool) -> dict[str, float]:
    file = imgpca.encode(pixels, quality=quality)
    psnr = imgpca.compare(pixels, imgpca.decode(file)).psnr
    avif = peers.avif(6)
    encode = partial(imgpca.encode, pixels)
    setting = matching(avif, pixels, psnr)
    plain_file = encode(quality=quality, tune="psnr")
    jpeg_2000 = JPEG_2000.encode(pixels, psnr)
    # Off the quality's own point, so that the search cannot start on its answer.
    plain = imgpca.compare(pixels, imgpca.decode(plain_file))
    budget = int(len(file) * 1.05)
    times = in_turns(
        {
            "AVIF, speed 6": partial(avif.encode, pixels, setting),
            "quality=": partial(encode, quality=quality),
            "tune=psnr": partial(encode, quality=quality, tune="psnr"),
            "psnr=": partial(encode, psnr=plain.psnr + 0.3),
            "ssim=": partial(encode, ssim=1 - 0.93 * (1 - plain.ssim)),
            "grain": partial(encode, quality=quality, grain=True),
            "max_bytes=": partial(encode, max_bytes=budget),
            "effort 1": partial(encode, quality=quality, effort=1),
        },
        rounds=3,
    )
    decoders = {
        "decode": partial(imgpca.decode, file),
        "decode, tune=psnr": partial(imgpca.decode, plain_file),
        "decode, grain": partial(imgpca.decode, encode(quality=quality, grain=True)),
        "JPEG 2000 decode": partial(JPEG_2000.decode, jpeg_2000),
    }
    times |= in_turns(decoders, rounds=10)
    if slow:
        thorough = {
            "effort 3": partial(encode, quality=quality, effort=3),
            "AVIF, speed 2": partial(peers.avif(2).encode, pixels, setting),
        }
        times |= in_turns(thorough, rounds=1)
    return times


def in_one_process(paths: list[Path]) -> None:
    times: dict[tuple[str, int], list[float]] = defaultdict(list)
    for index, path in enumerate(paths):
        for quality in QUALITIES:
            for name, taken in time_photo(imgpca.read(path), quality, slow=index % 3 == 0).items():
                times[name, quality].append(taken)

    def cell(own: str, peer: str, quality: int) -> str:
        ours = np.mean(times[own, quality])
        theirs = np.mean(times[peer, quality])
        return f"{ours / theirs:.2f}× ({1000 * ours:.0f} ms)"

    pairs = [
        ("quality=", "AVIF, speed 6"),
        ("quality=", "tune=psnr"),
        ("psnr=", "tune=psnr"),
        ("ssim=", "tune=psnr"),
        ("max_bytes=", "quality="),
        ("grain", "quality="),
        ("effort 1", "AVIF, speed 6"),
        ("effort 3", "AVIF, speed 2"),
        ("decode", "JPEG 2000 decode"),
        ("decode", "decode, tune=psnr"),
        ("decode, grain", "decode"),
    ]
    rows = ([*pair, *(cell(*pair, quality) for quality in QUALITIES)] for pair in pairs)
    print_table(["Work", "Against", *(f"Quality {quality}" for quality in QUALITIES)], rows)


def on_two_cores(pixels: Pixels) -> None:
    file = imgpca.encode(pixels)
    rows = []
    for name, work in (
        ("Encode", partial(imgpca.encode, pixels)),
        ("Decode", partial(imgpca.decode, file)),
    ):
        with limit_threads(1):
            one = seconds(work, 2)
        with limit_threads(2):
            two = seconds(work, 2)
        rows.append([name, f"{one:.2f} s", f"{two:.2f} s", f"{one / two:.2f}×"])
    print_table(["The large photo", "One core", "Two cores", "Faster by"], rows)


def whole_commands(photo: Path, large: Path, folder: Path) -> Iterator[list[str]]:
    """Each takes turns with the floor: a process that only imports numba and Pillow."""
    compileall.compile_dir(imgpca.__path__[0], quiet=1)  # As an installation has it.
    file = folder / "a.pca"
    restored = folder / "a.png"
    floor = partial(subprocess.run, [sys.executable, "-c", "import numba, PIL.Image"], check=True)

    def row(name: str, rounds: int, *arguments: object, **environment: str) -> list[str]:
        turns = [
            (seconds(floor, 5 // rounds), *run_command(*arguments, **environment))
            for _ in range(rounds)
        ]
        least, taken, peak = np.min(turns, axis=0)
        return [name, f"{taken:.2f} s", f"{taken / least:.1f}× ({least:.2f} s)", f"{peak:.0f} MB"]

    yield row(
        "The very first compress", 1, "compress", photo, "-o", file, NUMBA_CACHE_DIR=f"{folder}/1"
    )
    yield row(
        "The very first decompress",
        1,
        "decompress",
        file,
        "-o",
        restored,
        NUMBA_CACHE_DIR=f"{folder}/2",
    )
    yield row("Compress a photo", 5, "compress", photo, "-o", file)
    yield row("Decompress it", 5, "decompress", file, "-o", restored)
    yield row("Compress the large photo", 1, "compress", large, "-q", 75, "-o", file)
    yield row("Decompress it", 1, "decompress", file, "-o", restored)


def with_its_report(pixels: Pixels, folder: Path) -> None:
    works = {
        "compress": partial(imgpca.compress, pixels, folder / "c.pca"),
        "encode": partial(imgpca.encode, pixels),
    }
    times = in_turns(works, rounds=2)
    print(f"\nThe large photo with its report: {times['compress'] / times['encode']:.2f}× encode")


def to_png(folder: Path) -> None:
    works = {
        "decompress": partial(imgpca.decompress, folder / "c.pca", folder / "c.png"),
        "decode": partial(imgpca.decode, (folder / "c.pca").read_bytes()),
    }
    times = in_turns(works, rounds=3)
    print(f"\nThe large photo to PNG: {times['decompress'] / times['decode']:.2f}× decode")


def exact_photos(paths: list[Path]) -> None:
    times = []
    for pixels in map(imgpca.read, paths):
        works = {
            "encode": partial(imgpca.encode, pixels, max_error=0),
            "decode": partial(imgpca.decode, imgpca.encode(pixels, max_error=0)),
            "peer": partial(jpegxl_encode, pixels, lossless=True, effort=7, numthreads=2),
        }
        times.append(list(in_turns(works, rounds=3).values()))
    *own, peer = np.mean(times, axis=0)
    cells = (f"{taken / peer:.2f}× ({1000 * taken:.0f} ms)" for taken in own)
    print("\nLossless, against JPEG XL's encode: {} to encode, {} to decode".format(*cells))


def scaling(pixels: Pixels, folder: Path) -> Iterator[list[str]]:
    """Five megapixels of the photo, and ten copies of them: the same content at both sizes."""
    part = pixels[:2000, :2500]
    file = folder / "b.pca"
    found = []
    for image in (part, np.tile(part, (5, 2, 1))):
        np.save(folder / "b.npy", image)
        encoding = seconds(partial(imgpca.encode, image), 1 if found else 3)
        compressing = run_command("compress", folder / "b.npy", "-o", file)[1]
        decoding = seconds(partial(imgpca.decode, file.read_bytes()), 3)
        found.append(
            (
                encoding,
                decoding,
                compressing,
                run_command("decompress", file, "-o", folder / "b.tif")[1],
            )
        )
    names = ("Encode (s)", "Decode (s)", "Compress (MB)", "Decompress (MB)")
    for name, small, large in zip(names, *found, strict=True):
        yield [name, f"{small:.4g}", f"{large:.4g}", f"{large / small:.1f}×"]


def on_screenshots(paths: list[Path], folder: Path) -> None:
    """Lossless, beside the block method at its default quality; then memory at 3840×2160."""
    rows = []
    for path in paths:
        pixels = imgpca.read(path)
        file = imgpca.encode(pixels, max_error=0)

        def by_blocks(pixels: Pixels = pixels) -> None:
            with mock.patch("imgpca.codec.patterns.method.suits", return_value=False):
                imgpca.encode(pixels)

        works = {
            "No target": partial(imgpca.encode, pixels),
            "Lossless": partial(imgpca.encode, pixels, max_error=0),
            "Decode": partial(imgpca.decode, file),
        }
        times = in_turns(works | {"blocks": by_blocks}, rounds=3)
        rows.append([path.name, *(f"{times[name] / times['blocks']:.2f}×" for name in works)])
    print_table(["Against the block method's encode", *works], rows)
    large = folder / "large.npy"
    small = folder / "small.npy"
    file = folder / "d.pca"
    np.save(large, np.tile(imgpca.read(paths[0])[:, :, :3], (9, 9, 1))[:2160, :3840])
    np.save(small, np.load(large)[:200, :200])
    peaks = [
        (
            run_command("compress", source, "--lossless", "-o", file)[1],
            run_command("decompress", file, "-o", folder / "d.png")[1],
        )
        for source in (small, large)
    ]
    print(
        "\n3840×2160, above a small image: {:.0f} MB to compress, {:.0f} MB to decompress".format(
            *np.diff(peaks, axis=0)[0]
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("large", type=Path, nargs="?")
    parser.add_argument("--every", type=int, default=3, help="time every Nth photo")
    parser.add_argument("--screenshots", action="store_true", help="the folder holds those")
    options = parser.parse_args()
    if options.screenshots:
        with tempfile.TemporaryDirectory() as folder:
            on_screenshots(sorted(options.photos.iterdir()), Path(folder))
        return
    paths = sorted(options.photos.iterdir())[:: options.every]
    in_one_process(paths)
    exact_photos(paths)
    if options.large:
        pixels = imgpca.read(options.large)
        on_two_cores(pixels)
        with tempfile.TemporaryDirectory() as folder:
            with_its_report(pixels, Path(folder))
            to_png(Path(folder))
            rows = whole_commands(paths[0], options.large, Path(folder))
            print_table(["Whole process", "Time", "Against the floor", "Peak memory"], rows)
            print_table(
                ["Scaling", "5 megapixels", "50 megapixels", "Ratio"], scaling(pixels, Path(folder))
            )


if __name__ == "__main__":
    main()
