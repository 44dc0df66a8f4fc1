"""Denoising: a picture lies in its first few components, and noise in all of them alike."""

import numpy as np
from PIL import Image
from skimage import data

import imgpca

clean = data.camera()
noisy = np.random.default_rng(0).normal(clean, 25).round().clip(0, 255).astype(np.uint8)
decomposition = imgpca.decompose(noisy, patch=8)
psnrs = {k: imgpca.compare(clean, decomposition.reconstruct(k)).psnr for k in range(1, 33)}
best = max(psnrs, key=psnrs.__getitem__)
Image.fromarray(np.hstack([noisy, decomposition.reconstruct(best)])).save("denoised.png")
print(f"Noisy: {imgpca.compare(clean, noisy).psnr:.1f} dB")
print(f"From {best} of 64 components: {psnrs[best]:.1f} dB; see denoised.png")
