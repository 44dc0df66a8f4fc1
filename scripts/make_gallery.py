"""Make a gallery of some images or folders.

python scripts/make_gallery.py images -o gallery
"""

import argparse

import imgpca


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="+")
    parser.add_argument("-o", "--output", default="gallery")
    options = parser.parse_args()
    try:
        print("Open", imgpca.gallery(options.images, options.output, ks=(10, 30, 50, 100, 500)))
    except imgpca.ImgpcaError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
