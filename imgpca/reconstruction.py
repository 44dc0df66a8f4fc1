"""An image's principal components, and the picture rebuilt from the top k of them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.errors import SampleError, warn
from imgpca.image.arrays.patches import check_patch, from_matrix, matrix_shape, to_matrix
from imgpca.image.picture import Picture, from_bands
from imgpca.metrics import peak_of
from imgpca.pca import Matrix, fit_leading
from imgpca.support import wording
from imgpca.support.checks import check_count, check_number
from imgpca.support.threads import check_stop, stop_signal

# A singular value below this share of the largest is rounding, and adds nothing to the rank.
_RANK_TOLERANCE = {np.float64: 1e-10, np.float32: 1e-5}
_SINGLE_PRECISION_SIDE = 1500
_SINGLE_PRECISION_RANGE = 1e-5


@dataclass(frozen=True, eq=False)
class Factors:
    """One channel as mean + scores @ components. The samples are its rows, or its patches."""

    mean: Matrix
    """Shape (features,)."""
    scores: Matrix
    """Shape (samples, rank)."""
    components: Matrix
    """Shape (rank, features)."""
    explained_variance: Matrix
    total_variance: float

    def __repr__(self) -> str:
        samples, rank = self.scores.shape
        return f"<Factors of {samples} samples × {self.mean.size} features, up to k={rank}>"

    def rebuild(self, k: int) -> Matrix:
        """Rebuild the channel's matrix from its first `k` components, before any rounding."""
        rebuilt = self.scores[:, :k] @ self.components[:k]
        rebuilt += self.mean
        return rebuilt


@dataclass(frozen=True, eq=False)
class Decomposition:
    """One PCA for each channel of an image, as `decompose` returns it. It serves every k.

    Attributes
    ----------
    channels : tuple
        For each channel, its `mean`, `scores`, `components` and `explained_variance`.
    patch : int or None
        The side of the patches that are the samples. None if the image's rows are.
    rank : int
        The largest k that adds anything, or `max_k` if that is less. This is the rank of the
        centred matrix. The image's own rank may be one more, since the mean is held apart.
    components : ndarray, shape (channels, rank, features)
        The eigenvectors. A channel of lower rank is filled with zeros.
    explained_variance : ndarray, shape (rank,)
        The eigenvalues, summed over the channels.
    singular_values : ndarray, shape (rank,)
        Those of the centred matrix, or without centring of the image itself. Over several
        channels, each is the root of the sum of their squares.
    explained_variance_ratio : ndarray, shape (rank,)
        Each one's share of the total.
    cumulative_variance : ndarray, shape (rank + 1,)
        The share that k components keep, for k from 0.
    """

    channels: tuple[Factors, ...]
    _picture: Picture = field(repr=False)
    _is_cut_short: bool = field(repr=False)
    patch: int | None = None
    _is_centred: bool = field(default=True, repr=False)
    _read: Callable[[Any], Picture] = field(default=from_bands, repr=False)
    """How `reconstruct` reads another image."""

    def __repr__(self) -> str:
        height, width, channels = self._picture.samples.shape
        samples = f"{self.patch}×{self.patch} patches" if self.patch else "rows"
        image = f"{width}×{height}×{channels} image"
        return f"<Decomposition of a {image} by {samples}, up to k={self.rank}>"

    @property
    def components(self) -> Matrix:
        """Shape (channels, rank, features). A channel of lower rank is filled with zeros."""
        parts = (channel.components for channel in self.channels)
        return np.array([np.pad(part, ((0, self.rank - len(part)), (0, 0))) for part in parts])

    @property
    def explained_variance_ratio(self) -> Matrix:
        """Each component's share of the variance of all the channels; shape (rank,)."""
        return self.explained_variance / (
            sum(channel.total_variance for channel in self.channels) or 1
        )

    @property
    def rank(self) -> int:
        """The largest k that adds anything (0 for equal rows), or `max_k` if that is less."""
        return max(len(channel.components) for channel in self.channels)

    @property
    def explained_variance(self) -> Matrix:
        """The eigenvalues, summed over the channels; shape (rank,)."""
        summed = np.zeros(self.rank)
        for channel in self.channels:
            summed[: len(channel.explained_variance)] += channel.explained_variance
        return summed

    @property
    def singular_values(self) -> Matrix:
        """The lengths of the scores' columns; shape (rank,)."""
        squares = np.zeros(self.rank)
        for channel in self.channels:
            # The roots of the eigenvalues are the same, but lose half the digits of a small one.
            squares[: channel.scores.shape[1]] += np.square(channel.scores, dtype=float).sum(axis=0)
        return np.sqrt(squares)

    @property
    def cumulative_variance(self) -> Matrix:
        """The share of the variance that k components keep, for k from 0 to the rank."""
        total = sum(channel.total_variance for channel in self.channels)
        shares = np.minimum(np.cumsum([0, *self.explained_variance]) / (total or 1), 1)
        if not self._is_cut_short:
            shares[-1] = 1
        return shares

    def k_used(self, k: int) -> int:
        """Return the k that is really used: `k`, lowered to the rank if it is above it.

        Examples
        --------
        >>> imgpca.decompose(np.eye(4)).k_used(10)
        3
        """
        if check_count(k, "k", 0) > self.rank and self._is_cut_short:
            raise ValueError(f"k={k} needs more components than max_k={self.rank}; raise max_k")
        return min(int(k), self.rank)

    def variance_kept(self, k: int) -> float:
        """Return the share of the variance that the first `k` components keep.

        Examples
        --------
        >>> round(imgpca.decompose(np.eye(5)).variance_kept(2), 6)
        0.5
        """
        return float(self.cumulative_variance[self.k_used(k)])

    def k_for_variance(self, share: float) -> int:
        """Return the smallest k that keeps at least this `share` of the variance.

        Examples
        --------
        >>> imgpca.decompose(np.eye(5)).k_for_variance(0.6)
        3
        """
        k = int(np.searchsorted(self.cumulative_variance, check_number(share, "variance")))
        if share == 1 and not self._is_cut_short:
            k = self.rank
        if k > self.rank:
            kept = self.cumulative_variance[-1]
            raise ValueError(f"max_k={self.rank} keeps {kept:.6f} of the variance, not {share}")
        return max(k, 1)

    def numbers_stored(self, k: int) -> int:
        """Count the numbers that rebuild the image from `k` components.

        A channel of m samples and n features takes m × k scores, k × n entries of components, and
        n means. That is k(m + n) + n for each channel, against the m × n of the picture itself.
        Without centring there are no means, so it is k(m + n).

        Examples
        --------
        >>> imgpca.decompose("images/camera.png").numbers_stored(50)
        51712
        """
        samples, features = self.channels[0].scores.shape[0], self.channels[0].mean.size
        return len(self.channels) * (
            self.k_used(k) * (samples + features) + self._is_centred * features
        )

    def reconstruct(self, k: int, *, image: Any = None, rounded: bool = True) -> NDArray[Any]:
        """Rebuild the image, or another one, from the first components.

        Parameters
        ----------
        k : int
            How many components to use. 0 gives the mean.
        image : file, PIL image or array, optional
            Another image to rebuild in this basis. With patches it may have any size, and otherwise
            it must have the same width. A grey basis serves each of its channels.
        rounded : bool
            With False, return floats that are neither rounded nor clipped.

        Returns
        -------
        image : ndarray
            In the original's shape and sample type, so rounded and clipped to that. An int64
            matrix, which is what typing whole numbers gives, is rebuilt as floats.

        Examples
        --------
        >>> imgpca.decompose(np.uint8([[0, 10], [20, 30]])).reconstruct(0).tolist()
        [[10, 20], [10, 20]]
        """
        fit = self if image is None else _applied(self, self._read(image), k)
        if not rounded or fit._picture.samples.dtype == np.int64:
            fit = replace(fit, _picture=fit._picture.in_floats())
        return rebuild_picture(fit, k).array()


def _applied(basis: Decomposition, picture: Picture, k: int) -> Decomposition:
    """Project another picture onto the same means and components."""
    _, width, channels = picture.samples.shape
    _, own_width, own_channels = basis._picture.samples.shape
    if own_channels not in (1, channels):
        raise SampleError(f"the basis is for images of {own_channels} channels, not {channels}")
    if width != own_width and not basis.patch:
        raise SampleError(
            f"a basis of columns is for images {own_width} wide, not {width};"
            " one of patches, from patch=8, serves any size"
        )
    used = basis.k_used(k)
    factors = []
    for number in range(channels):
        own = basis.channels[number % own_channels]
        centred = to_matrix(picture.samples[:, :, number], basis.patch) - own.mean
        factors.append(replace(own, scores=centred @ own.components[:used].T))
    return replace(basis, channels=tuple(factors), _picture=picture)


def last_saving_k(decomposition: Decomposition) -> int:
    """Return the last k at which the factors hold no more numbers than the picture does."""
    first = decomposition.channels[0]
    pixels = decomposition._picture.samples[:, :, 0].size
    means = decomposition._is_centred * first.mean.size
    return max((pixels - means) // (len(first.scores) + first.mean.size), 0)


def matrix_rank(decomposition: Decomposition) -> int:
    """Return the rank as a textbook counts it: the mean is one more direction, unless it is in
    their span.

    It is that of the channel where it is highest. The decomposition must be whole.
    """

    def of_channel(channel: Factors) -> int:
        outside = channel.mean - channel.components @ channel.mean @ channel.components
        is_new = np.linalg.norm(outside) > 1e-6 * np.linalg.norm(channel.mean)
        return len(channel.components) + bool(is_new)

    return max(map(of_channel, decomposition.channels))


def squared_errors(decomposition: Decomposition) -> Matrix:
    """Return the MSE for each k from 0 to the rank, before rounding: the sum of the dropped
    eigenvalues.

    The decomposition must be whole.
    """
    rows, columns = len(decomposition.channels[0].scores), decomposition.channels[0].mean.size
    dropped = np.append(np.cumsum(decomposition.explained_variance[::-1])[::-1], 0)
    return dropped * max(rows - 1, 1) / (rows * columns * len(decomposition.channels))


def warn_if_lowered(decomposition: Decomposition, ks: list[int]) -> None:
    if lowered := [str(k) for k in ks if k > decomposition.rank]:
        matrix = "the matrix of its patches" if decomposition.patch else "the image"
        parts = "the mean and " * decomposition._is_centred
        parts += wording.counted(decomposition.rank, "component")
        warn(
            f"k={wording.some_of(lowered, 4)} is lowered to {decomposition.rank}:"
            f" {matrix} has rank {matrix_rank(decomposition)}, and is rebuilt exactly by {parts}"
        )


def storage_of(decomposition: Decomposition, k: int) -> str:
    """Say it in words, such as "51,712 numbers, 20% of the picture's"."""
    numbers = decomposition.numbers_stored(k)
    share = wording.ratio(numbers / decomposition._picture.samples.size)
    return f"{numbers:,} numbers, {share} of the picture’s"


def rebuild_picture(decomposition: Decomposition, k: int) -> Picture:
    k = decomposition.k_used(k)
    original = decomposition._picture
    samples = np.empty(original.samples.shape, original.samples.dtype)
    for index, channel in enumerate(decomposition.channels):
        rebuilt = from_matrix(
            channel.rebuild(k), len(samples), samples.shape[1], decomposition.patch
        )
        samples[:, :, index] = original.as_samples(rebuilt)
    return original.with_samples(samples)


def decompose_picture(
    picture: Picture, max_k: int | None = None, patch: int | None = None, *, center: bool = True
) -> Decomposition:
    height, width, channels = picture.samples.shape
    check_patch(patch)
    samples, features = matrix_shape(height, width, patch)
    check_range(picture)
    full = max(min(samples - center, features), 1)  # Centring takes one degree of freedom.
    count = full if max_k is None else min(check_count(max_k, "max_k"), full)
    factors = tuple(
        _factorise(to_matrix(picture.samples[:, :, c], patch), count, center)
        for c in range(channels)
    )
    is_cut_short = count < full and any(len(channel.components) == count for channel in factors)
    return Decomposition(factors, picture, is_cut_short, patch, center)


def check_range(picture: Picture) -> None:
    if (
        picture.samples.dtype == np.float64
        and not 1e-100 < (peak := peak_of(picture.samples)) < 1e100
    ):
        raise SampleError(
            f"a range of {peak:g} is past what a covariance can hold; scale the image"
        )


def decompose_for(
    picture: Picture, k: int | None, variance: float | None, patch: int | None
) -> tuple[Decomposition, int]:
    """Decompose for one target, and return its k too. Warn if `k` is more than is needed."""
    decomposition = decompose_picture(picture, None if k is None else max(k, 1), patch)
    if k is None:
        assert variance is not None
        return decomposition, decomposition.k_for_variance(variance)
    warn_if_lowered(decomposition, [k])
    return decomposition, k


def _factorise(channel: NDArray[Any], count: int, center: bool) -> Factors:
    check_stop(stop_signal.get())  # Ctrl-C cannot reach a gallery's threads by itself.
    side = min(channel.shape)
    if channel.dtype == np.uint8 and side >= _SINGLE_PRECISION_SIDE and 3 * count <= side:
        # Twice as fast, and as good while the last eigenvalue stands clear of the rounding.
        factors = _factorise_as(channel, count, center, np.float32)
        variances = factors.explained_variance
        if len(variances) == count and variances[-1] > _SINGLE_PRECISION_RANGE * variances[0]:
            return factors
    return _factorise_as(channel, count, center, np.float64)


def _factorise_as(channel: NDArray[Any], count: int, center: bool, precision: type[Any]) -> Factors:
    matrix = channel.astype(precision)
    pca = fit_leading(matrix, count, center=center, precision=precision)
    scores = pca.transform(matrix)
    lengths = np.linalg.norm(scores, axis=0)
    rank = len(np.trim_zeros(lengths > _RANK_TOLERANCE[precision] * lengths[0], "b"))
    variances = pca.explained_variance[:rank].astype(np.float64)
    return Factors(pca.mean, scores[:, :rank], pca.components[:rank], variances, pca.total_variance)
