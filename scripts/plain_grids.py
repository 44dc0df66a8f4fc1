"""The textbook's job without imgpca, which `benchmark_gallery.py` times it against.

python scripts/plain_grids.py OUTPUT_FOLDER COLOUR_PHOTO...
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from sklearn.decomposition import PCA

KS = (10, 30, 50, 100, 500)


def save_grid(photo: Path, folder: Path) -> None:
    """It fits each channel once, and that fit serves every k."""
    image = np.asarray(Image.open(photo).convert("RGB"))
    channels = image.transpose(2, 0, 1).astype(float)
    fits = [PCA(min(KS[-1], *image.shape[:2])) for _ in channels]
    scores = [fit.fit_transform(channel) for fit, channel in zip(fits, channels, strict=True)]
    panels = {"Original": image}
    for k in KS:
        planes = [
            each[:, :k] @ fit.components_[:k] + fit.mean_
            for fit, each in zip(fits, scores, strict=True)
        ]
        rebuilt = np.dstack(planes).round().clip(0, 255).astype(np.uint8)
        with np.errstate(divide="ignore"):
            psnr = peak_signal_noise_ratio(image, rebuilt)
        # With these settings it is the SSIM of Wang et al., which imgpca reports.
        ssim = structural_similarity(
            image, rebuilt, channel_axis=2, gaussian_weights=True, use_sample_covariance=False
        )
        panels[f"k = {k}: {psnr:.2f} dB, SSIM {ssim:.3f}"] = rebuilt
    figure = Figure((15, 8))
    for axes, (title, pixels) in zip(figure.subplots(2, 3).flat, panels.items(), strict=True):
        axes.imshow(pixels)
        axes.set_title(title)
        axes.set_axis_off()
    figure.savefig(folder / f"{photo.stem}-grid.png")


if __name__ == "__main__":
    for name in sys.argv[2:]:
        save_grid(Path(name), Path(sys.argv[1]))
