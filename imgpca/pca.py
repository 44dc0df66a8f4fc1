"""Principal component analysis of any matrix: the one place that solves for eigenvectors."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imgpca.support.checks import check_count, check_number
from imgpca.support.dataframes import as_matrix, checked_matrix, column_names
from imgpca.support.threads import single_threaded_blas

Matrix = NDArray[np.floating]


@dataclass(frozen=True, eq=False)
class PCA:
    """The principal components of a matrix of n samples (rows) and d variables (columns)."""

    mean: Matrix
    """Of each column, shape (d,)."""
    scale: Matrix
    """What each centred column was divided by: all ones unless standardised."""
    components: Matrix
    """Unit eigenvectors of the covariance as rows, shape (min(n, d), d)."""
    explained_variance: Matrix
    """Their eigenvalues, largest first."""
    total_variance: float
    _centred: Matrix = field(repr=False)
    feature_names: tuple[str, ...] | None = None
    """A DataFrame's columns. `transform` matches another's by these names."""

    def __repr__(self) -> str:
        shares = ", ".join(f"{share:.1%}" for share in self.explained_variance_ratio[:3])
        return f"<PCA of {len(self._centred)} samples × {self.mean.size} features: {shares} …>"

    @cached_property
    def covariance(self) -> Matrix:
        """Shape (d, d); formed on demand because a wide matrix is solved without it."""
        return covariance_of(self._centred)

    @property
    def explained_variance_ratio(self) -> Matrix:
        """Each component's share of the variance; zeros if nothing varies."""
        return self.explained_variance / (self.total_variance or 1.0)

    def k_for_variance(self, share: float) -> int:
        """The smallest k that keeps at least this share of the variance."""
        kept = np.cumsum(self.explained_variance_ratio)
        return 1 + int(np.argmax(kept >= min(check_number(share, "variance"), kept[-1] - 1e-12)))

    def transform(self, matrix: ArrayLike, k: int | None = None) -> Matrix:
        """Project rows, shape (n, d), onto the first `k` components; returns (n, k)."""
        rows = as_matrix(matrix, self.feature_names)
        if rows.shape[-1:] != self.mean.shape:
            raise ValueError(f"expected rows of {self.mean.size} values, got shape {rows.shape}")
        if k is not None:
            check_count(k, "k")
        return (rows - self.mean) / self.scale @ self.components[:k].T

    def inverse_transform(self, scores: ArrayLike) -> Matrix:
        """Rebuild rows, shape (n, d), from their first k scores, shape (n, k)."""
        scores = np.asarray(scores)
        k = scores.shape[-1]
        if k > len(self.components):
            raise ValueError(f"got {k} scores a row, but only {len(self.components)} components")
        return scores @ self.components[:k] * self.scale + self.mean


def fit_pca(matrix: ArrayLike, *, standardize: bool = False) -> PCA:
    """Find the principal components of `matrix`, whose rows are the samples.

    With `standardize`, each column is divided by its standard deviation first, so that the
    covariance is the correlation matrix.
    """
    data = checked_matrix(matrix)
    pca = fit_leading(data, min(data.shape), standardize=standardize)
    return replace(pca, feature_names=column_names(matrix))


def fit_leading(data: Matrix, count: int, *, standardize: bool = False) -> PCA:
    """The first `count` components of a checked matrix, in the precision of `data`."""
    samples, variables = data.shape
    degrees = max(samples - 1, 1)
    # A constant column is its own mean: summing it could leave rounding noise as variance.
    varies = np.ptp(data, axis=0) > 0
    mean = np.where(varies, data.mean(axis=0, dtype=np.float64), data[0]).astype(data.dtype)
    centred = data - mean
    scale = np.ones_like(mean)
    if standardize:
        scale[varies] = np.sqrt((centred[:, varies] ** 2).sum(axis=0) / degrees)
        centred /= scale

    if samples >= variables:
        covariance = covariance_of(centred)
        total = np.trace(covariance, dtype=np.float64)
        variances, components = principal_axes(covariance, count)
    else:
        # X Xᵀ has the non-zero eigenvalues of XᵀX and is smaller; Xᵀ maps its eigenvectors over.
        gram = centred @ centred.T / degrees
        total = np.trace(gram, dtype=np.float64)
        variances, row_axes = principal_axes(gram, count)
        components = _orthonormal(row_axes @ centred, variances)
    return PCA(mean, scale, components, variances, float(total), centred)


def covariance_of(centred: Matrix) -> Matrix:
    """The sample covariance, over n - 1, of columns whose mean is zero."""
    return centred.T @ centred / max(len(centred) - 1, 1)


def principal_axes(covariance: Matrix, count: int | None = None) -> tuple[Matrix, Matrix]:
    """The `count` largest eigenvalues, and their eigenvectors as rows."""
    order = len(covariance)
    count = order if count is None else min(count, order)
    if covariance.dtype == np.float32 or 4 * count < order > 1000:
        # Unlike NumPy, SciPy is faster in single precision and can stop at the leading few.
        from scipy.linalg import eigh

        single_threaded_blas.include_new_libraries()
        variances, vectors = eigh(covariance, subset_by_index=(order - count, order - 1))
    else:
        variances, vectors = np.linalg.eigh(covariance)
    # Rounding can leave the eigenvalues of a rank-deficient covariance just below zero.
    variances = np.maximum(variances[::-1][:count], 0)
    return variances, _largest_entry_positive(vectors.T[::-1][:count])


def _orthonormal(rows: Matrix, variances: Matrix) -> Matrix:
    if variances[-1] > 1e6 * np.finfo(rows.dtype).eps * variances[0]:
        return _largest_entry_positive(rows / np.linalg.norm(rows, axis=1, keepdims=True))
    # Near or past the rank a row is rounding noise, or zero, and only the slower QR mends that.
    return _largest_entry_positive(np.linalg.qr(rows.T).Q.T)


def _largest_entry_positive(rows: Matrix) -> Matrix:
    """An eigenvector's sign is arbitrary; fixing it makes results comparable."""
    largest = rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)]
    return np.ascontiguousarray(rows * np.sign(largest)[:, None])
