"""Images and small helpers that many tests share."""

import io
import os
import struct
import subprocess
import sys
from concurrent.futures import Executor, Future
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageDraw

import imgpca

ROOT = Path(__file__).parents[1]
CAMERA = np.asarray(Image.open(ROOT / "images/camera.png"))
ASTRONAUT = np.asarray(Image.open(ROOT / "images/astronaut.png"))
PHOTO = ASTRONAUT[60:156, 160:288]
GREY = CAMERA[100:196, 180:308]
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
COMMAND = [sys.executable, "-m", "imgpca"]


def _text():
    page, random = Image.new("RGB", (320, 160), "white"), np.random.default_rng(0)
    for line in range(9):
        words = " ".join(random.choice(["mean", "variance", "score", "basis", "pixel", "rank"], 7))
        ImageDraw.Draw(page).text(
            (8, 4 + 17 * line), words, ("black", "navy")[line % 2], font_size=13
        )
    return np.asarray(page)


TEXT = _text()


def with_alpha(image):
    alpha = np.random.default_rng(0).integers(np.iinfo(image.dtype).max, size=image.shape[:2])
    alpha[::4, ::4] = np.iinfo(image.dtype).max  # Opaque in places, or it would be a band.
    return np.dstack([image, alpha.astype(image.dtype)])


def cube(height=24, width=28, bands=40, noise=4):
    """Three materials, each with a smooth spectrum, under sensor noise."""
    spectra = 3 + 2 * np.sin(np.arange(bands) * np.array([[0.05], [0.11], [0.23]]))
    scene = ASTRONAUT[60 : 60 + height, 160 : 160 + width] @ spectra
    return np.random.default_rng(0).normal(scene + 200, noise).astype(np.uint16)


def largest_error(first, second):
    assert (first.shape, first.dtype) == (second.shape, second.dtype)
    return np.abs(first.astype(np.float64) - second).max()


def psnr(first, second, peak=255):
    """Written out here, so that promises are not judged by the code that makes them."""
    assert first.shape == second.shape
    mse = np.mean((first.astype(np.float64) - second) ** 2)
    return 10 * np.log10(peak**2 / mse) if mse else np.inf


def python(code, **environment):
    """What a new interpreter prints."""
    env = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    return subprocess.check_output([sys.executable, "-c", code], env=env, text=True).strip()


def through(source, output, **options):
    """Compress losslessly unless told otherwise, and restore as `output`."""
    Path("through.pca").write_bytes(
        imgpca.encode(source, **(options or {"max_error": 0, "effort": 1}))
    )
    return imgpca.decompress("through.pca", output)


def encoded(pixels, form, **options):
    """The bytes of the file that Pillow writes."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, form, **options)
    return file.getvalue()


class InTurn(Executor):
    """Does each job at once, so that a seed decides all that happens."""

    def submit(self, work, *arguments):
        future = Future()
        future.set_result(work(*arguments))
        return future


def raster(path, bands, mask=None, *, is_inside=True):
    """Writes a GeoTIFF by GDAL."""
    import rasterio

    count, height, width = bands.shape
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(*MAP_PLACE)}
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_inside),
        rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **place) as file,
    ):
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)
    return path


CROP = ASTRONAUT[100:164, 180:276]
MAP_PLACE = (10, 0, 5e5, 0, -10, 4e6)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
LINEAR_CURVE = b"curv" + struct.pack(">4xIH", 1, 256)  # A gamma of 1.
