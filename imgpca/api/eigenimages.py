"""PCA where each sample is a whole image, as in eigenfaces (Turk and Pentland, 1991)."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imgpca.api.collection import Collection, Images, Preparation, read_collection
from imgpca.api.sources import ImageLike, PathLike, naming, path_of
from imgpca.codec.container.header import SAMPLE_TYPES
from imgpca.errors import LimitError, SampleError, option, warn
from imgpca.image.picture import from_bands
from imgpca.linalg.basis_file import Basis, damaged, read_basis, write_basis
from imgpca.linalg.moments import MAX_COLUMNS
from imgpca.linalg.products import strips
from imgpca.pca import PCA, Matrix, count_for, fit_leading, saved_fields
from imgpca.support.checks import check_count

_LARGEST_IN_DOUBLE = 7000  # The side of a matrix that takes 400 MB.


@dataclass(frozen=True, eq=False)
class ImageBasis:
    """The mean and the principal components of some images, as `decompose_images` returns them.

    Attributes
    ----------
    pca : PCA
        The fit, in which each image is one row.
    mean : ndarray, shape (H, W) or (H, W, C)
        The mean image.
    components : ndarray, shape (k, H, W) or (k, H, W, C)
        The eigenimages.
    paths : tuple of Path or None
        The file of each image that was fitted, in order. They are not saved with the basis.
    """

    pca: PCA
    _shape: tuple[int, ...]
    _dtype: np.dtype[Any]
    _preparation: Preparation
    paths: tuple[Path | None, ...] = field(default=(), repr=False)

    def __repr__(self) -> str:
        height, width = self._shape[:2]
        k = len(self.pca.components)
        return f"<ImageBasis of {self.pca.sample_count} {width}×{height} images, {k} components>"

    @property
    def mean(self) -> Matrix:
        return self.pca.mean.reshape(self._shape)

    @property
    def components(self) -> Matrix:
        return self.pca.components.reshape(-1, *self._shape)

    def transform(self, images: Images, *, recursive: bool = False) -> Matrix:
        """Return the scores of some images, shape (N, k), whether they were in the fit or not.

        They are given as to `decompose_images`, and get its `gray` and `size`. Only in a folder is
        an unreadable file passed over, with a warning.

        Examples
        --------
        >>> digits = np.random.default_rng(0).random((20, 8, 8))
        >>> imgpca.decompose_images(digits, k=5).transform(digits[:2]).shape
        (2, 5)
        """
        if isinstance(images, np.ndarray) and images.shape == self._shape:
            images = images[None]
        collection = read_collection(images, self._preparation, recursive=recursive)
        folder = path_of(images)
        if collection.failures and not (folder and os.path.isdir(folder)):
            raise next(iter(collection.failures.values()))
        _warn_of(collection)
        with naming(collection.paths[0]):
            return scores_of(self, collection.array)

    def inverse_transform(self, scores: ArrayLike) -> Matrix:
        """Rebuild images, shape (N, H, W) or (N, H, W, C), from their first k `scores`, shape (N,
        k).

        They are floats, neither rounded nor clipped.

        Examples
        --------
        >>> digits = np.random.default_rng(0).random((20, 8, 8))
        >>> basis = imgpca.decompose_images(digits)
        >>> np.allclose(basis.inverse_transform(basis.transform(digits)), digits)
        True
        """
        rows = self.pca.inverse_transform(scores)
        return rows.reshape(*rows.shape[:-1], *self._shape)

    def reconstruct(self, image: ImageLike, k: int) -> NDArray[Any]:
        """Rebuild one image from its first `k` scores, in its own sample type. 0 gives the mean.

        Examples
        --------
        >>> digits = np.random.default_rng(0).random((20, 8, 8))
        >>> np.allclose(imgpca.decompose_images(digits).reconstruct(digits[0], 19), digits[0])
        True
        """
        kept = len(self.pca.components)
        is_cut_short = kept < min(self.pca.sample_count - 1, self.pca.mean.size)
        if check_count(k, "k", 0) > kept and is_cut_short:
            raise ValueError(f"k={k} needs more than the {kept} components that were kept")
        samples = self._preparation.samples_of(image)
        with naming(image):
            return rebuilt(self, scores_of(self, samples[None])[:, :k], samples)[0]

    def save(self, path: PathLike) -> Path:
        """Write the basis as a plain `.npz` file, which `load_pca` reads. Returns its path.

        Examples
        --------
        >>> print(imgpca.decompose_images(np.eye(12).reshape(12, 3, 4), k=2).save("faces.npz"))
        faces.npz
        """
        own = {
            "image_shape": self._shape,
            "image_dtype": self._dtype.name,
            "gray": self._preparation.gray,
            "resizes": self._preparation.size is not None,
        }
        return write_basis(path, saved_fields(self.pca), own)


def scores_of(basis: ImageBasis, images: NDArray[Any]) -> Matrix:
    shape = basis._shape
    if images.shape[1:] == shape[:2] and shape[2:] in ((1,), (3,)):  # Grey, among colour.
        images = np.broadcast_to(images[..., None], (len(images), *shape))
    if images.shape[1:] != shape:
        raise SampleError(f"the basis is for images of shape {shape}, not {images.shape[1:]}")
    if {images.dtype.name, basis._dtype.name} == {"uint8", "uint16"}:
        raise SampleError(f"the basis is for {basis._dtype} images, not {images.dtype}")
    size = basis.pca.mean.size
    parts = strips(len(images), size)
    return np.vstack([basis.pca.transform(images[part].reshape(-1, size)) for part in parts])


def rebuilt(basis: ImageBasis, scores: Matrix, like: NDArray[Any]) -> NDArray[Any]:
    """Return an array of shape (N, H, W) or (N, H, W, C), in the sample type of the image that
    they are `like`.
    """
    return from_bands(like).as_samples(basis.inverse_transform(scores))


def decompose_images(
    images: Images,
    *,
    k: int | None = None,
    gray: bool = False,
    size: tuple[int, int] | None = None,
    recursive: bool = False,
    max_pixels: int | None = None,
) -> ImageBasis:
    """Find the principal components of a collection, with whole images as the samples.

    A file that cannot be read is left out, with a warning.

    Parameters
    ----------
    images : folder, iterable of images, or array of shape (N, H, W) or (N, H, W, C)
        They must all have one size, unless `size` is given. Grey and colour may be mixed.
    k : int, optional
        Find only the first k eigenimages, which is faster and smaller.
    gray : bool
        Convert to grey first.
    size : (height, width), optional
        Resize every image to this first.
    recursive : bool
        Look in subfolders too.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    basis : ImageBasis

    Examples
    --------
    >>> from skimage.data import lfw_subset
    >>> faces = imgpca.decompose_images(lfw_subset()[:100], k=16)
    >>> faces.mean.shape, faces.components.shape
    ((25, 25), (16, 25, 25))
    """
    preparation = Preparation(gray, size, max_pixels)
    if k is not None:
        check_count(k, "k")
    collection = read_collection(images, preparation, recursive=recursive)
    _warn_of(collection)
    basis = fit_images(collection.array, k, preparation)
    return replace(basis, paths=tuple(collection.paths))


def _warn_of(collection: Collection) -> None:
    for note in collection.warnings:
        warn(*note)
    for _, error in sorted(collection.failures.items()):
        warn(f"{error.cause}; it is left out", error.path)


def fit_images(images: NDArray[Any], k: int | None, preparation: Preparation) -> ImageBasis:
    matrix = images.reshape(len(images), -1)
    side = min(matrix.shape)
    if side > MAX_COLUMNS:
        raise LimitError(
            f"the images or their samples must number at most {MAX_COLUMNS:,}, but they are"
            f" {matrix.shape[0]:,} and {matrix.shape[1]:,}; shrink them with {option('size')}"
        )
    # Single precision halves the memory, and still has five more digits than 8-bit images do.
    is_single = side > _LARGEST_IN_DOUBLE and images.itemsize == 1
    precision = np.float32 if is_single else np.float64
    pca = fit_leading(matrix, count_for(k, *matrix.shape), precision=precision)
    return ImageBasis(replace(pca, _covariance=None), images.shape[1:], images.dtype, preparation)


def load_pca(path: PathLike) -> PCA | ImageBasis:
    """Read a basis that `PCA.save` or `ImageBasis.save` wrote. Nothing in it is ever unpickled.

    Parameters
    ----------
    path : path

    Returns
    -------
    fit : PCA or ImageBasis
        Whichever was saved.

    Examples
    --------
    >>> path = imgpca.fit_pca(np.eye(5), k=2).save("basis.npz")
    >>> imgpca.load_pca(path).components.shape
    (2, 5)
    """
    with naming(path):
        basis = read_basis(Path(path))
        pca = _saved_pca(basis)
        if "image_shape" not in basis:
            return pca
        shape = tuple(basis.checked("image_shape", "iu", (None,)).tolist())
        if len(shape) not in (2, 3) or min(shape) < 1 or np.prod(shape) != pca.mean.size:
            raise damaged(f"images of shape {shape} do not have {pca.mean.size} values")
        if (dtype := str(basis.checked("image_dtype", "U"))) not in SAMPLE_TYPES:
            raise damaged(f"{dtype!r} is no sample type")
        size = shape[:2] if basis.checked("resizes", "b") else None
        preparation = Preparation(bool(basis.checked("gray", "b")), size)
        return ImageBasis(pca, shape, np.dtype(dtype), preparation)


def _saved_pca(basis: Basis) -> PCA:
    components = basis.checked("components", "f", (None, None))
    count, size = components.shape
    names = basis.checked("feature_names", "U", (size,)) if "feature_names" in basis else None
    pca = PCA(
        mean=basis.checked("mean", "f", (size,)),
        scale=basis.checked("scale", "f", (size,)),
        components=components,
        explained_variance=basis.checked("explained_variance", "f", (count,)),
        total_variance=float(basis.checked("total_variance", "f")),
        sample_count=int(basis.checked("sample_count", "iu")),
        feature_names=None if names is None else tuple(names.tolist()),
        whiten=bool(basis.checked("whiten", "b")),
    )
    if pca.scale.min() <= 0 or min(pca.explained_variance.min(), pca.total_variance) < 0:
        raise damaged("a scale or a variance is negative")
    return pca
