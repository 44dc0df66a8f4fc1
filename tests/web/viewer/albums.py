"""A folder with one picture of each kind, for the viewer's tests."""

import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from imagecodecs import png_encode
from PIL import Image

import imgpca
from imgpca.image.limits import Limits
from imgpca.web.viewer.contents import find_album
from imgpca.web.viewer.server import AlbumServer
from tests.codec.damage import GOLDEN
from tests.samples import PHOTO, PROFILE, cube, with_alpha

ODD_NAME = '<img src=x onerror=alert(1)> 50% #1?&".pca'
# sRGB with its red and blue exchanged, so that ignoring it is plain to see.
SWAPPED = PROFILE.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")


def server_of(*inputs, port=0, **options):
    find = partial(find_album, inputs, Limits(), **{"recursive": True} | options)
    return AlbumServer(find, port)


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def serving_files(serving):
    """The address of an ordinary web server for the present folder."""
    server = serving(ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=Path.cwd())))
    return f"http://127.0.0.1:{server.server_port}"


def opened(page, name):
    page.wait_for_function("name => document.getElementById('name').textContent === name", arg=name)
    page.wait_for_selector("dialog[aria-busy=false]")


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(download.value.suggested_filename)
    return download.value.suggested_filename


def make_folder():
    Path("in/more").mkdir(parents=True)
    exif = Image.Exif()
    exif.update({271: "Acme", 272: "<b>One</b>", 306: "2024:05:17 10:15:32"})
    Image.fromarray(PHOTO).save("in/2.jpg", exif=exif)
    imgpca.compress("in/2.jpg", "in/1.pca", quality=50, effort=1)
    Image.new("RGB", (40, 30), (200, 0, 0)).save("red.png", icc_profile=SWAPPED)
    imgpca.compress("red.png", "in/10-profile.pca", max_error=0)
    imgpca.compress(cube(), "in/more/cube.pca", max_error=0, effort=1)
    Path("deep.png").write_bytes(png_encode(with_alpha(PHOTO[:20, :30] * np.uint16(257))))
    imgpca.compress("deep.png", "in/more/deep.pca", max_error=0, effort=1)
    np.save("in/more/heights.npy", np.linspace(-5, 5, 600).reshape(20, 30))
    shutil.copy(GOLDEN / "invalid/cut-short.pca", f"in/{ODD_NAME}")
    Path("in/notes.txt").write_text("no picture")
