"""Train the block method's tables from a folder of photos. Never train on benchmark images.

    python -m scripts.train_dictionary PHOTOS -o FOLDER

A released dictionary never changes: a new one ships beside it, under the next number.
"""

import argparse
import logging
from pathlib import Path

import numpy as np

from scripts.training.recipe import Schedule, train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of PNG photos")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder")
    parser.add_argument("--seed", type=int, default=1)
    for name, default in vars(Schedule()).items():
        parser.add_argument("--" + name.replace("_", "-"), type=int, default=default)
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("imgpca").setLevel(logging.INFO)

    schedule = Schedule(**{name: getattr(options, name) for name in vars(Schedule())})
    tables = train(sorted(options.photos.glob("*.png")), schedule, options.seed)
    options.output.mkdir(parents=True, exist_ok=True)
    dictionary = tables.dictionary
    np.savez(options.output / f"dictionary{dictionary.number}.npz", **dictionary.tables)
    np.savez_compressed(
        options.output / f"rates{dictionary.number}.npz", bits=tables.rates.astype(np.float16)
    )


if __name__ == "__main__":
    main()
