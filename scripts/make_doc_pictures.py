"""Redraw the pictures in docs/pictures. It needs the test extra, Chromium and `bm3d`.

python -m scripts.make_doc_pictures
"""

import shutil
import tempfile
from bisect import bisect_right
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from playwright.sync_api import sync_playwright
from skimage.data import chelsea, lfw_subset

import imgpca
from imgpca.figures import peers
from imgpca.image.limits import Limits
from imgpca.web.viewer.contents import find_album
from imgpca.web.viewer.writing import write_album
from scripts.benchmark_denoise import bm3d, psnr
from scripts.cameras import Camera

IMAGES, PICTURES = (Path(__file__).parents[1] / name for name in ("images", "docs/pictures"))


def same_bytes() -> Figure:
    original = imgpca.read(IMAGES / "astronaut.png")
    jpeg = peers.JPEG.encode(original, 20)
    avif = peers.avif(6)
    quality = bisect_right(range(100), len(jpeg), key=lambda q: len(avif.encode(original, q)))
    files = {"JPEG": jpeg, "AVIF": avif.encode(original, quality - 1)}
    files[".pca"] = imgpca.encode(original, max_bytes=len(files["AVIF"]))
    panels = {"Original": original}
    for name, data in files.items():
        decode = imgpca.decode if name == ".pca" else avif.decode
        panels[f"{name}: {len(data):,} bytes"] = decode(data)
    return side_by_side(panels, np.s_[30:222, 130:322])


def with_grain() -> Figure:
    original = chelsea()
    plain = imgpca.encode(original, quality=35)
    grainy = imgpca.encode(original, max_bytes=len(plain), grain=True)
    panels = {
        "Original": original,
        f"Without grain: {len(plain):,} bytes": imgpca.decode(plain),
        f"With grain: {len(grainy):,} bytes": imgpca.decode(grainy),
    }
    return side_by_side(panels, np.s_[110:230, 200:320])


def pairs_of_pixels() -> Figure:
    image = imgpca.read(IMAGES / "camera.png")
    pairs = image.reshape(-1, 2)
    fit = imgpca.fit_pca(pairs)
    figure = Figure((10.5, 4.2), layout="constrained")
    cloud, *panels = figure.subplots(1, 3)
    cloud.plot(*pairs.T, ",", color="#2f7fe0")
    cloud.set(aspect=1, xlabel="Left pixel", ylabel="Right pixel", title="Each pair as a point")
    lines = (
        ("A poor line", np.array([0, 1]), "#d64545"),
        ("The first eigenvector", fit.components[0], "#0b7a58"),
    )
    for axes, (name, line, colour) in zip(panels, lines, strict=True):
        cloud.axline(fit.mean, fit.mean + line, color=colour)
        rebuilt = (np.outer((pairs - fit.mean) @ line, line) + fit.mean).reshape(image.shape)
        axes.imshow(rebuilt[70:230, 160:320], cmap="gray", vmin=0, vmax=255)
        axes.set_title(f"{name}: MSE {np.mean((rebuilt - image) ** 2):.0f}", color=colour)
        axes.set_axis_off()
    return figure


def colours_first(k: int = 50) -> Figure:
    photo = imgpca.read(IMAGES / "astronaut.png")
    bands = imgpca.decompose_bands(photo)
    planes = [imgpca.decompose(plane) for plane in bands.scores.transpose(2, 0, 1)]
    least = np.sort(np.concatenate([plane.explained_variance for plane in planes]))[-3 * k]
    kept = [plane.reconstruct(int((plane.explained_variance >= least).sum())) for plane in planes]
    better = bands.pca.inverse_transform(np.dstack(kept)).round().clip(0, 255).astype(np.uint8)
    panels = {
        "Original": photo,
        f"Each channel alone, k = {k}": imgpca.decompose(photo).reconstruct(k),
        "The colours first, as many numbers": better,
    }
    return side_by_side(panels, np.s_[30:222, 130:322])


def side_by_side(panels: dict[str, NDArray[np.uint8]], crop: tuple[slice, slice]) -> Figure:
    figure = Figure((3.5 * len(panels), 3.9), layout="constrained")
    for axes, (title, pixels) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        axes.imshow(pixels[crop], interpolation="nearest")
        axes.set_title(title)
        axes.set_axis_off()
    return figure


def noise_floor() -> Figure:
    clean = imgpca.read(IMAGES / "camera.png")
    noisy = np.random.default_rng(0).normal(clean, 25)
    figure = Figure((13, 4.4), layout="constrained")
    chart, *panels = figure.subplots(1, 3)
    for label, image in (("With noise, σ = 25", noisy), ("Clean", clean)):
        chart.semilogy(
            range(1, 65), imgpca.decompose(image, patch=8).explained_variance, label=label
        )
    chart.axhline(25**2, color="grey", linestyle=":", label="The floor, σ² = 625")
    chart.set(xlabel="Component of the 8×8 patches", ylabel="Eigenvalue", title="The spectrum")
    chart.legend(frameon=False)
    for axes, title, image in zip(
        panels, ("Noisy", "Denoised"), (noisy, imgpca.denoise(noisy)), strict=True
    ):
        axes.imshow(image[60:360, 130:430], cmap="gray", vmin=0, vmax=255)
        axes.set_title(f"{title}: {imgpca.compare(clean, image).psnr:.1f} dB")
        axes.set_axis_off()
    return figure


def night_shot() -> Figure:
    scene = imgpca.read(IMAGES / "astronaut.png")[:256, 100:356]
    jpeg, clean = Camera(photons=150).shoot(scene, np.random.default_rng(0))
    noisy = imgpca.read(jpeg)
    tried = {sigma: bm3d(noisy, sigma) for sigma in (20, 25, 30, 40, 50)}
    best = max(tried, key=lambda sigma: psnr(clean, tried[sigma]))
    results = {
        "Noisy": noisy,
        f"BM3D at its best σ, {best}": tried[best].clip(0, 255).round().astype(np.uint8),
        "imgpca, told nothing": imgpca.denoise(noisy),
    }
    panels = {f"{name}: {psnr(clean, each):.1f} dB": each for name, each in results.items()}
    return side_by_side(panels | {"Without noise": clean}, np.s_[30:222, 30:222])


def deep_field() -> Figure:
    field = imgpca.read(IMAGES / "hubble.png")
    results = {"As it was published": field, "Denoised": imgpca.denoise(field)}
    results["With strength 1.5"] = imgpca.denoise(field, strength=1.5)
    lifted = {k: (255 * (each / 255) ** 0.6).astype(np.uint8) for k, each in results.items()}
    return side_by_side(lifted, np.s_[400:540, 400:540])


def photograph_pages() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 760})
        page.goto(imgpca.gallery(IMAGES / "astronaut.png", folder).as_uri())
        page.click(".cards a")
        page.wait_for_selector("#live[aria-busy=false]")
        page.fill("#k-number", "20")
        page.wait_for_selector("#live[aria-busy=false]")
        page.fill("#divider", "43")
        page.locator("#divider").blur()
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(path=PICTURES / "gallery.png")

        archive, album = Path(folder, "archive"), Path(folder, "album.html")
        list(imgpca.archive_folder(IMAGES, archive, quality=50, all_photos=True))
        write_album(
            find_album([archive], Limits(), recursive=True, originals=IMAGES), album, force=True
        )
        page.goto(album.as_uri())
        page.click("#folders a")
        page.wait_for_selector("dialog[aria-busy=false] #whole")
        page.screenshot(path=PICTURES / "viewer.png")


def four_choices_of_sample() -> None:
    camera = imgpca.read(IMAGES / "camera.png")
    bands = imgpca.decompose_bands(IMAGES / "astronaut.png")
    choices = {
        "rows": imgpca.fit_pca(camera, k=4).components,
        "patches": imgpca.decompose(camera, patch=8).components[0, 1:5].reshape(4, 8, 8),
        "bands": [imgpca.read(IMAGES / "astronaut.png"), *bands.scores.transpose(2, 0, 1)],
        "images": imgpca.decompose_images(lfw_subset()[:100], k=4).components,
    }
    for name, components in choices.items():
        figure = Figure((2, 2), layout="constrained")
        for axes, component in zip(figure.subplots(2, 2).flat, components, strict=True):
            if component.ndim == 1:
                axes.plot(component, linewidth=1)
            else:
                axes.imshow(component, cmap="gray")
            axes.set(xticks=[], yticks=[])
        figure.savefig(PICTURES / f"samples-{name}.png", dpi=90)


def main() -> None:
    four_choices_of_sample()
    camera = IMAGES / "camera.png"
    imgpca.grid(IMAGES / "astronaut.png", gray=True).savefig(PICTURES / "grid.png")
    imgpca.plot_error(camera).savefig(PICTURES / "error.png", dpi=130)
    pairs_of_pixels().savefig(PICTURES / "pairs.png", dpi=90)
    colours_first().savefig(PICTURES / "colour.png", dpi=80)
    imgpca.grid(camera, ks=(10, 50), errors=True, crops=True).savefig(PICTURES / "errors.png")
    imgpca.explain(camera).savefig(PICTURES / "steps.png", dpi=80)
    imgpca.explain(imgpca.encode(IMAGES / "astronaut.png")).savefig(PICTURES / "codec.png", dpi=80)
    imgpca.plot_components(imgpca.decompose(camera, patch=8), k=16).savefig(
        PICTURES / "patches.png", dpi=80
    )
    imgpca.plot_bases(camera).savefig(PICTURES / "bases.png", dpi=80)
    noise_floor().savefig(PICTURES / "noise.png", dpi=80)
    night_shot().savefig(PICTURES / "night.png", dpi=90)
    deep_field().savefig(PICTURES / "deep-field.png", dpi=90)
    same_bytes().savefig(PICTURES / "same-bytes.png", dpi=100)
    with_grain().savefig(PICTURES / "grain.png", dpi=100)
    photograph_pages()


if __name__ == "__main__":
    main()
