"""Times reading part of a large photo, beside JPEG's `draft` and JPEG 2000's `reduce`.

python scripts/benchmark_parts.py LARGE_PHOTO
"""

import argparse
import io
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measuring import in_turns, print_table, run_command
from numpy.typing import NDArray
from PIL import Image

import imgpca

SIDE = 256
SQUARE = 512


def by_pillow(data: bytes, *, is_small: bool) -> None:
    image = Image.open(io.BytesIO(data))
    if is_small and image.format == "JPEG2000":
        image.reduce = (max(image.size) // SIDE).bit_length() - 1
    elif is_small:
        image.draft(None, (SIDE, SIDE * image.height // image.width))
    image.load()
    if is_small:
        image.copy().thumbnail((SIDE, SIDE))


def saved(photo: NDArray[Any], form: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(photo).save(buffer, form, **options)
    return buffer.getvalue()


def times(photo: NDArray[Any]) -> None:
    data = imgpca.encode(photo)
    ratio = photo.nbytes / len(data)
    peers = {
        "JPEG": saved(photo, "JPEG", quality=85),
        "JPEG 2000": saved(photo, "JPEG2000", irreversible=True, mct=1, quality_layers=[ratio]),
    }
    corners = np.random.default_rng(0).integers(np.subtract(photo.shape[:2], SQUARE), size=(8, 2))
    boxes = [(x, y, x + SQUARE, y + SQUARE) for y, x in corners.tolist()]
    works = {str(box): partial(imgpca.decode, data, region=box) for box in boxes}
    works |= {
        ".pca": partial(imgpca.decode, data),
        ".pca small": partial(imgpca.decode, data, size=SIDE),
        "screen": partial(imgpca.decode, data, size=SQUARE),
        "past the preview": partial(imgpca.decode, data, size=1280),
    }
    for name, file in peers.items():
        works[name] = partial(by_pillow, file, is_small=False)
        works[f"{name} small"] = partial(by_pillow, file, is_small=True)
    best = in_turns(works, rounds=3)

    def shown(name: str, whole: str) -> str:
        return f"{best[name] * 1000:.0f} ms ({best[name] / best[whole]:.1%})"

    slowest = max(map(str, boxes), key=best.__getitem__)
    rows = [
        [
            name,
            f"{best[name] * 1000:.0f} ms",
            shown(f"{name} small", name),
            shown(slowest, name) if name == ".pca" else "",
        ]
        for name in (".pca", *peers)
    ]
    print_table(
        ["Format", "The whole", f"A thumbnail of {SIDE}", f"The slowest of 8 squares of {SQUARE}"],
        rows,
    )
    print(f"\nShrunk to {SQUARE}: {shown('screen', '.pca')}")
    print(f"Shrunk to 1280: {shown('past the preview', '.pca')}")


def memory(photo: NDArray[Any], folder: Path) -> None:
    four = np.tile(photo, (2, 2, 1))
    imgpca.compress(four, folder / "a.pca", effort=1)
    taken, peak = run_command("decompress", folder / "a.pca", "-o", folder / "a.npy")
    pixels = four.shape[0] * four.shape[1] / 1e6
    print(f"\n{pixels:.0f} megapixels to .npy: {taken:.1f} s, {peak:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    photo = imgpca.read(parser.parse_args().photo)
    times(photo)
    with tempfile.TemporaryDirectory() as folder:
        memory(photo, Path(folder))


if __name__ == "__main__":
    main()
