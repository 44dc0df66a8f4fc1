"""Redraw the pictures in docs/pictures. It needs the test extra, and Chromium.

python scripts/make_doc_pictures.py
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import imgpca
from imgpca.figures import peers

IMAGES, PICTURES = (Path(__file__).parents[1] / name for name in ("images", "docs/pictures"))


def spectrum() -> Figure:
    pca = imgpca.fit_pca(imgpca.read(IMAGES / "camera.png"))
    figure, ks = Figure((10, 3), layout="constrained"), np.arange(1, 501)
    values, kept, vectors = figure.subplots(1, 3)
    values.loglog(ks, pca.explained_variance[:500])
    values.set(title="Eigenvalues", xlabel="Component")
    kept.semilogx(ks, 100 * pca.explained_variance_ratio[:500].cumsum())
    kept.set(title="Variance kept (%)", xlabel="k")
    vectors.plot(pca.components[:3].T, label=["1", "2", "3"])
    vectors.set(title="The first three eigenvectors", xlabel="Column")
    vectors.legend(ncols=3, handlelength=1)
    return figure


def same_bytes() -> Figure:
    original = imgpca.read(IMAGES / "astronaut.png")
    jpeg = peers.JPEG.encode(original, 15)
    file = imgpca.encode(original, max_bytes=len(jpeg))
    panels = {"Original": original}
    for name, data, decode in (("JPEG", jpeg, peers.JPEG.decode), (".pca", file, imgpca.decode)):
        psnr = imgpca.compare(original, decode(data)).psnr
        panels[f"{name}: {len(data):,} bytes, {psnr:.1f} dB"] = decode(data)
    figure = Figure((12, 4.45), layout="constrained")
    for axes, (title, pixels) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(pixels[30:222, 130:322], interpolation="nearest")
        axes.set_title(title)
        axes.set_axis_off()
    return figure


def photograph_gallery(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 700})
        page.goto(imgpca.gallery(IMAGES / "astronaut.png", folder).as_uri())
        page.click(".cards a")
        page.wait_for_selector("#live[aria-busy=false]")
        page.fill("#k-number", "20")
        page.wait_for_selector("#live[aria-busy=false]")
        page.fill("#divider", "43")
        page.locator("#divider").blur()
        page.screenshot(path=path)


def main() -> None:
    camera = IMAGES / "camera.png"
    imgpca.grid(camera).savefig(PICTURES / "grid.png")
    imgpca.grid(camera, ks=(10, 50), errors=True, crops=True).savefig(PICTURES / "errors.png")
    spectrum().savefig(PICTURES / "spectrum.png", dpi=100)
    same_bytes().savefig(PICTURES / "same-bytes.png", dpi=100)
    photograph_gallery(PICTURES / "gallery.png")


if __name__ == "__main__":
    main()
