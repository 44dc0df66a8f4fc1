"""Principal component analysis of any matrix: the one place that solves for eigenvectors."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imgpca.errors import warn
from imgpca.linalg.basis_file import write_basis
from imgpca.linalg.dataframes import as_matrix, checked_matrix, column_names
from imgpca.linalg.moments import moments_of
from imgpca.linalg.products import strips, sum_of_products
from imgpca.support.checks import check_count, check_number
from imgpca.support.threads import single_threaded_blas

Matrix = NDArray[np.floating]
_LARGEST_COPIED = 4096


@dataclass(frozen=True, eq=False)
class PCA:
    """The principal components of a matrix of n samples (rows) and d variables (columns).

    Attributes
    ----------
    mean : ndarray, shape (d,)
        Of each column. All zeros if the matrix was not centred.
    scale : ndarray, shape (d,)
        What each centred column was divided by: all ones unless it was standardised.
    components : ndarray, shape (k, d)
        Unit eigenvectors of the covariance, as rows. Each one's largest entry is positive.
    explained_variance : ndarray, shape (k,)
        Their eigenvalues, largest first.
    explained_variance_ratio : ndarray, shape (k,)
        Each one's share of the total. Zeros if nothing varies.
    total_variance : float
        The sum of all the eigenvalues, kept or not.
    covariance : ndarray, shape (d, d)
        Only a fit that kept every component has it.
    sample_count : int
        n.
    feature_names : tuple of str, or None
        A DataFrame's columns. `transform` matches another's by these names.
    whiten : bool
        Whether scores are scaled to a variance of 1.
    """

    mean: Matrix
    scale: Matrix
    components: Matrix
    explained_variance: Matrix
    total_variance: float
    sample_count: int
    feature_names: tuple[str, ...] | None = None
    whiten: bool = False
    _covariance: Matrix | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        shares = ", ".join(f"{share:.1%}" for share in self.explained_variance_ratio[:3])
        return f"<PCA of {self.sample_count} samples × {self.mean.size} features: {shares} …>"

    @cached_property
    def covariance(self) -> Matrix:
        if self._covariance is not None:
            return self._covariance
        if self.explained_variance.sum() < (1 - 1e-10) * self.total_variance:
            raise ValueError("the covariance needs every component; fit without k=")
        return self.components.T * self.explained_variance @ self.components

    @property
    def explained_variance_ratio(self) -> Matrix:
        return self.explained_variance / (self.total_variance or 1.0)

    def k_for_variance(self, share: float) -> int:
        """Return the smallest k that keeps at least this `share` of the variance.

        Examples
        --------
        >>> imgpca.fit_pca(np.eye(5)).k_for_variance(0.6)
        3
        """
        kept = np.cumsum(self.explained_variance_ratio)
        if self.total_variance and kept[-1] < check_number(share, "variance") - 1e-9:
            raise ValueError(f"k={len(kept)} keeps {kept[-1]:.6f} of the variance, not {share}")
        return 1 + int(np.argmax(kept >= min(check_number(share, "variance"), kept[-1] - 1e-12)))

    def transform(self, matrix: ArrayLike, k: int | None = None) -> Matrix:
        """Project rows, shape (n, d), onto the first `k` components. The scores are (n, k).

        Examples
        --------
        >>> imgpca.fit_pca([[0, 0], [6, 8]]).transform([[6, 8]], k=1).round(6)
        array([[5.]])
        """
        rows = as_matrix(matrix, self.feature_names)
        if rows.shape[-1:] != self.mean.shape:
            raise ValueError(f"expected rows of {self.mean.size} values, got shape {rows.shape}")
        if k is not None:
            check_count(k, "k")
        scores = (rows - self.mean) @ (self.components[:k] / self.scale).T
        return scores / self._spreads[:k] if self.whiten else scores

    def inverse_transform(self, scores: ArrayLike) -> Matrix:
        """Rebuild rows, shape (n, d), from their first k `scores`, shape (n, k).

        Examples
        --------
        >>> imgpca.fit_pca([[0, 0], [6, 8]]).inverse_transform([[5]]).round(6)
        array([[6., 8.]])
        """
        scores = np.asarray(scores)
        k = scores.shape[-1]
        if k > len(self.components):
            raise ValueError(f"got {k} scores a row, but only {len(self.components)} components")
        if self.whiten:
            scores = scores * self._spreads[:k]
        return scores @ (self.components[:k] * self.scale) + self.mean

    @property
    def _spreads(self) -> Matrix:
        """Return each component's standard deviation.

        Past the rank an eigenvalue is rounding, and whitening must not blow that up.
        """
        variances = self.explained_variance
        rounding = self.mean.size * np.finfo(float).eps * variances[0]
        return np.sqrt(np.where(variances > rounding, variances, variances[0] or 1))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the fit as a plain `.npz` file, which `load_pca` reads. Returns its path.

        Examples
        --------
        >>> print(imgpca.fit_pca(np.eye(5), k=2).save("basis.npz"))
        basis.npz
        """
        return write_basis(path, saved_fields(self))


def saved_fields(pca: PCA) -> dict[str, Any]:
    return {key: value for key, value in vars(pca).items() if "covariance" not in key}


def fit_pca(
    matrix: ArrayLike,
    *,
    k: int | None = None,
    center: bool = True,
    standardize: bool = False,
    whiten: bool = False,
) -> PCA:
    """Find the principal components of a matrix, exactly.

    Parameters
    ----------
    matrix : array or DataFrame, shape (n, d)
        Its rows are the samples.
    k : int, optional
        Find only the first k components, which is faster and smaller. By default, min(n, d).
    center : bool
        With False, the mean is not subtracted, which gives the plain truncated SVD. Each
        "variance" is then a squared singular value over n − 1.
    standardize : bool
        Divide each column by its standard deviation first. This suits columns in different units.
    whiten : bool
        Scale the scores so that each has a variance of 1.

    Returns
    -------
    pca : PCA

    Examples
    --------
    >>> pca = imgpca.fit_pca([[0, 0], [3, 4], [6, 8]], k=1)
    >>> pca.components.round(6), pca.explained_variance.round(6)
    (array([[0.6, 0.8]]), array([25.]))
    """
    data = checked_matrix(matrix)
    pca = fit_leading(data, count_for(k, *data.shape), center=center, standardize=standardize)
    return replace(pca, feature_names=column_names(matrix), whiten=whiten)


def fit_pca_batches(
    batches: Iterable[ArrayLike],
    *,
    k: int | None = None,
    standardize: bool = False,
    whiten: bool = False,
) -> PCA:
    """Do what `fit_pca` does, for more rows than fit in memory. It gives the same answer.

    Parameters
    ----------
    batches : iterable of arrays or DataFrames, each of shape (rows, d)
        They are read once. Only a d × d matrix is kept between them, so d may be up to 16,384.
    k, standardize, whiten
        As in `fit_pca`.

    Returns
    -------
    pca : PCA

    Examples
    --------
    >>> batches = ([[3 * row, 4 * row]] for row in range(3))
    >>> imgpca.fit_pca_batches(batches, k=1).components.round(6)
    array([[0.6, 0.8]])
    """
    if k is not None:
        check_count(k, "k")
    samples, mean, covariance, names = moments_of(batches)
    scale: Matrix = np.ones_like(mean)
    if standardize:
        scale = _or_one(np.sqrt(np.diag(covariance).clip(0)))
        covariance /= scale
        covariance /= scale[:, None]
    pca = _of_covariance(covariance, count_for(k, samples, len(mean)), mean, scale, samples)
    return replace(pca, feature_names=names, whiten=whiten)


def count_for(k: int | None, samples: int, variables: int) -> int:
    most = min(samples, variables)
    if k is not None and check_count(k, "k") > most:
        warn(
            f"k={k} is more than {samples} samples of {variables} values have, so k={most} is used"
        )
    return most if k is None else min(k, most)


def fit_leading(
    data: NDArray[Any],
    count: int,
    *,
    center: bool = True,
    standardize: bool = False,
    precision: type[Any] = np.float64,
) -> PCA:
    """Fit the first `count` components of a checked matrix, which is centred a strip at a time."""
    samples, variables = data.shape
    degrees = max(samples - 1, 1)
    # A constant column is its own mean: summing it could leave rounding noise as variance.
    varies = data.min(axis=0) < data.max(axis=0)
    mean = np.where(varies, data.mean(axis=0, dtype=np.float64), data[0]).astype(precision)
    scale = np.ones_like(mean)
    if standardize:
        squares = sum(((data[rows] - mean) ** 2).sum(axis=0) for rows in strips(samples, variables))
        scale = _or_one(np.sqrt(squares / degrees))
    if not center:
        mean = np.zeros_like(mean)

    def centred(rows: slice = slice(None), columns: slice = slice(None)) -> Matrix:
        part = np.subtract(data[rows, columns], mean[columns], dtype=precision)
        return part / scale[columns] if standardize else part

    if samples >= variables:
        covariance = sum_of_products(map(centred, strips(samples, variables)), variables, precision)
        covariance /= degrees
        return _of_covariance(covariance, count, mean, scale, samples)

    # X Xᵀ has the non-zero eigenvalues of XᵀX and is smaller; Xᵀ maps its eigenvectors over.
    parts = list(strips(variables, samples))
    gram = sum_of_products((centred(columns=part).T for part in parts), samples, precision)
    gram /= degrees
    total = float(np.trace(gram, dtype=np.float64))
    variances, row_axes = principal_axes(gram, count, may_overwrite=True)
    del gram
    axes = np.hstack([row_axes @ centred(columns=part) for part in parts])
    return PCA(mean, scale, _orthonormal(axes, variances), variances, total, samples)


def _of_covariance(
    covariance: Matrix, count: int, mean: Matrix, scale: Matrix, samples: int
) -> PCA:
    total = float(np.trace(covariance, dtype=np.float64))
    is_whole = count == len(covariance)
    variances, components = principal_axes(covariance, count, may_overwrite=not is_whole)
    kept = covariance if is_whole else None
    return PCA(mean, scale, components, variances, total, samples, _covariance=kept)


def principal_axes(
    covariance: Matrix, count: int | None = None, *, may_overwrite: bool = False
) -> tuple[Matrix, Matrix]:
    """Return the `count` largest eigenvalues, and their eigenvectors as rows."""
    order = len(covariance)
    count = order if count is None else min(count, order)
    is_few = covariance.dtype == np.float32 or (order > 1000 and 4 * count < order)
    if is_few or order > _LARGEST_COPIED:
        # SciPy can stop at the leading few, and work in place. But it is slow to import, and
        # Ctrl-C must wait for it.
        from scipy.linalg import eigh

        single_threaded_blas.include_new_libraries()
        how = {"subset_by_index": (order - count, order - 1)} if is_few else {"driver": "evd"}
        variances, vectors = eigh(
            covariance.T, overwrite_a=may_overwrite, check_finite=False, **how
        )
    else:
        variances, vectors = np.linalg.eigh(covariance)
    # Rounding can leave the eigenvalues of a rank-deficient covariance just below zero.
    variances = np.maximum(variances[::-1][:count], 0)
    return variances, _largest_entry_positive(vectors.T[::-1][:count])


def _or_one(deviations: Matrix) -> Matrix:
    return np.where(deviations > 0, deviations, 1)


def covariance_of(centred: Matrix) -> Matrix:
    """Return the sample covariance, over n - 1, of columns whose mean is zero."""
    return centred.T @ centred / max(len(centred) - 1, 1)


def _orthonormal(rows: Matrix, variances: Matrix) -> Matrix:
    if variances[-1] > 1e6 * np.finfo(rows.dtype).eps * variances[0]:
        return _largest_entry_positive(rows / np.linalg.norm(rows, axis=1, keepdims=True))
    # Near or past the rank a row is rounding noise, or zero, and only the slower QR mends that.
    return _largest_entry_positive(np.linalg.qr(rows.T).Q.T)


def _largest_entry_positive(rows: Matrix) -> Matrix:
    """Flip each eigenvector so that its largest entry is positive.

    Its sign is arbitrary, and fixing it makes results comparable.
    """
    sizes = np.abs(rows)
    # Of entries that tie, the first counts. Otherwise rounding would choose among them.
    ties = sizes >= sizes.max(axis=1, keepdims=True) * (1 - np.sqrt(np.finfo(rows.dtype).eps))
    largest = rows[np.arange(len(rows)), ties.argmax(axis=1)]
    return np.ascontiguousarray(rows * np.sign(largest)[:, None])
