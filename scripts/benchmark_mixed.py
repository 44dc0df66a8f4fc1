"""Pages with photos on them, beside their parts coded apart and beside other formats.

python scripts/benchmark_mixed.py PHOTO_FOLDER
"""

import argparse
import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
from measuring import in_turns, print_table
from numpy.typing import NDArray
from PIL import Image, ImageDraw

import imgpca
from imgpca.codec.mixed.areas import find_photos
from imgpca.figures import peers

Pixels = NDArray[np.uint8]
WORDS = ("mean", "variance", "score", "basis", "pixel", "column", "rank", "error", "the", "of")
LAYOUTS = {  # The ground, the ink, and each photo's left, top, width and height.
    "An article with a photo": ("white", "black", [(701, 43, 500, 333)]),
    "A dark slide with a caption on its photo": ("#1d2330", "#e8e8e8", [(333, 205, 640, 427)]),
    "Three photos with round corners": (
        "#f4f1ea",
        "#222",
        [(left, 431, 381, 254) for left in (37, 449, 861)],
    ),
}


def pages(photos: Iterator[Path]) -> Iterator[tuple[str, Pixels, list[Pixels]]]:
    """Each page's name, its pixels, and its parts: the page without photos, then those."""
    random = np.random.default_rng(0)
    for name, (ground, ink, boxes) in LAYOUTS.items():
        bare = Image.new("RGB", (1280, 720), ground)
        draw = ImageDraw.Draw(bare)
        for top in range(12, 700, 22):
            draw.text((24, top), " ".join(random.choice(WORDS, 26)), ink, font_size=15)
        parts = []
        for left, top, width, height in boxes:
            draw.rectangle((left - 9, top - 9, left + width + 8, top + height + 8), ground)
            parts.append(Image.open(next(photos)).convert("RGB").resize((width, height)))
        page = bare.copy()
        for (left, top, width, height), photo in zip(boxes, parts, strict=True):
            mask = Image.new("1", photo.size)
            ImageDraw.Draw(mask).rounded_rectangle((0, 0, width, height), 14 * ("round" in name), 1)
            page.paste(photo, (left, top), mask)
            for each in (bare, page) if "caption" in name else ():
                ImageDraw.Draw(each).rectangle(
                    (left + 30, top + 370, left + 420, top + 404), "black"
                )
                ImageDraw.Draw(each).text((left + 40, top + 376), " ".join(WORDS[:6]), font_size=18)
        yield name, np.asarray(page), [np.asarray(part) for part in (bare, *parts)]


def at_equal_psnr(codec: peers.Codec, pixels: Pixels, psnr: float) -> str:
    for quality in range(40, 101, 2):
        file = codec.encode(pixels, quality)
        if imgpca.compare(pixels, codec.decode(file)).psnr >= psnr:
            return f"{len(file):,}"
    return "never"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    paths = sorted(parser.parse_args().photos.glob("*.png"))
    lossy = []
    exact = []
    for name, page, (bare, *photos) in pages(iter(paths)):
        file = imgpca.encode(page)
        apart = len(imgpca.encode(bare, max_error=0)) + sum(map(len, map(imgpca.encode, photos)))
        psnr = imgpca.compare(page, imgpca.decode(file)).psnr
        jpeg_xl = peers.Codec(
            "",
            (),
            lambda p, q: imagecodecs.jpegxl_encode(p, q, effort=7),
            imagecodecs.jpegxl_decode,
        )
        sizes = (at_equal_psnr(codec, page, psnr) for codec in (jpeg_xl, peers.WEBP, peers.AVIF))
        lossy.append([name, f"{len(file):,}", f"{len(file) / apart:.2f}×", f"{psnr:.1f}", *sizes])
        webp = io.BytesIO()
        Image.fromarray(page).save(webp, "WEBP", lossless=True, quality=100, method=6)
        files = (
            imgpca.encode(page, max_error=0),
            imagecodecs.jpegxl_encode(page, lossless=True, effort=7),
            webp.getvalue(),
            imagecodecs.avif_encode(page, 100, speed=6),
        )
        exact.append([name, *(f"{len(each):,}" for each in files)])
    others = ["JPEG XL", "WebP", "AVIF"]
    print_table(["No target", "`.pca`", "Against its parts", "PSNR", *others], lossy)
    print_table(["Lossless", "`.pca`", *others], exact)

    times = []
    for pixels in map(imgpca.read, paths):
        works = {"finding": partial(find_photos, pixels), "all": partial(imgpca.encode, pixels)}
        times.append(list(in_turns(works, rounds=2).values()))
    shares = np.divide(*np.transpose(times))
    print(
        f"\nLooking for photos in a plain one: {np.median(shares):.1%}, at most {shares.max():.1%}"
    )


if __name__ == "__main__":
    main()
