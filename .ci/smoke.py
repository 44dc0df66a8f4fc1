"""Takes each image format through the commands, in one process so that it compiles only once."""

from pathlib import Path

import numpy as np
from PIL import Image

import imgpca
from imgpca.cli import main


def run(command):
    assert not main(command.split(), standalone_mode=False), command


Path("in").mkdir()
picture = Image.open("camera.png").reduce(4)
for suffix in ("png", "jpg", "webp", "avif", "jp2", "gif", "bmp", "pgm", "tif"):
    picture.save(f"in/a.{suffix}")
picture.convert("1").save("in/fax.tif", compression="group4")
np.save("in/heights.npy", np.where(np.eye(128), np.nan, np.sqrt(np.asarray(picture, "f4"))))

run("compress in -o out --lossless --quiet")
run("verify out --originals in")
run("decompress out -o back --format original --quiet")
for name in ("a.png", "a.webp", "a.jp2", "a.tif", "fax.tif", "heights.npy"):
    np.testing.assert_array_equal(imgpca.read(f"back/{name}"), imgpca.read(f"in/{name}"))
run("compress camera.png")
assert imgpca.compare("camera.png", "camera.png.pca").psnr > 30
