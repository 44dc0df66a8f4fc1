"""Compress an image with each method, and print what that cost.

python scripts/compress_image.py images/astronaut.png
"""

import argparse
from pathlib import Path

import imgpca


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("-k", type=int, default=50)
    options = parser.parse_args()

    stem = options.image.stem
    try:
        top_k = imgpca.compress(options.image, f"{stem}-top-k.pca", k=options.k)
        blocks = imgpca.compress(options.image, f"{stem}-blocks.pca", max_bytes=top_k.bytes)
    except (imgpca.ImgpcaError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    for report in (top_k, blocks):
        print(f"{report.output}: {report.bytes:,} bytes, {report.metrics.psnr:.2f} dB")


if __name__ == "__main__":
    main()
