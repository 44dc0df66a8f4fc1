"""Eigenfaces (Turk and Pentland, 1991): PCA where each sample is a whole face.

The faces are the subset of Labeled Faces in the Wild that comes with scikit-image.
"""

import numpy as np
from skimage import data

import imgpca

faces = data.lfw_subset()[:100]  # The other hundred pictures are not faces.
known, unseen = np.split(faces.reshape(100, -1), [90])
pca = imgpca.fit_pca(known)
imgpca.plot_components(pca, k=16, shape=faces.shape[1:]).savefig("eigenfaces.png")
print(f"{pca.k_for_variance(0.9)} eigenfaces hold 90% of the variance; see eigenfaces.png")
for k in (1, 10, 80):
    rebuilt = pca.inverse_transform(pca.transform(unseen, k))
    print(f"Faces that it has not seen, from {k}: {imgpca.compare(unseen, rebuilt).psnr:.1f} dB")
