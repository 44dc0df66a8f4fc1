"""Files that one system writes must decode to the same samples on another.

python exchange.py write|check FOLDER
"""

import sys
from pathlib import Path

import numpy as np

import imgpca


def write(folder: Path) -> None:
    folder.mkdir()
    photo = imgpca.read("images/astronaut.png")[40:200, 150:310]
    field = np.cumsum(photo, axis=0, dtype=np.float32) / 7
    files = {
        "blocks": imgpca.encode(photo, quality=60),
        "grain": imgpca.encode(photo, quality=30, grain=True),
        "top-k": imgpca.encode(photo, k=20),
        "exact": imgpca.encode(photo, lossless=True),
        "drawing": imgpca.encode(photo // 128 * 255),
        "bounded": imgpca.encode(field, max_error=0.5),
        "relative": imgpca.encode(field, relative_error=0.01),
    }
    for name, data in files.items():
        (folder / f"{name}.pca").write_bytes(data)
        np.save(folder / name, imgpca.decode(data))


def check(folder: Path) -> None:
    paths = sorted(folder.glob("*.pca"))
    assert paths
    for path in paths:
        assert np.array_equal(imgpca.read(path), np.load(path.with_suffix(".npy"))), path
    print(f"{len(paths)} files decode to the same samples")


{"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
