"""Prepares a picture, decomposes it, and measures it at each k. It keeps figures, not pictures."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from imgpca import metrics
from imgpca.api.sources import ImageLike, name_of, path_of
from imgpca.errors import warn
from imgpca.image.arrays.filling import fill_smoothly
from imgpca.image.picture import Picture
from imgpca.image.privacy import without_hidden_samples
from imgpca.image.resizing import shrunk_with_metadata
from imgpca.reconstruction import Decomposition, decompose_picture, last_saving_k, warn_if_lowered
from imgpca.study.columns import COLUMNS
from imgpca.study.options import StudyOptions
from imgpca.study.rebuilt import Rebuilt
from imgpca.study.tables import Row
from imgpca.support.threads import side_by_side, single_threaded_blas

Result = TypeVar("Result")
_QUICK_SIDE = 1500  # Up to here, finding every component takes hardly longer than finding a few.


class Reconstructions:
    """The part of a `Study` that computes. Every figure, page and command goes through it."""

    def __init__(
        self,
        picture: Picture,
        options: StudyOptions,
        source: ImageLike | None = None,
        *,
        needs_all: bool = False,
    ) -> None:
        """Decompose a picture, and settle the ks.

        `picture` is as `options.read_options` loads it. `needs_all` asks for every component.
        """
        self.options = options
        self.name = name_of(source)
        self.path: Path | None = path_of(source)
        self.picture = picture = prepared(picture, options)
        self.counted = picture.visible
        self.peak = options.data_range or metrics.peak_of(picture.samples, self.counted)
        black = np.broadcast_to(picture.samples.dtype.type(0), picture.samples.shape)
        everything = metrics.measure(
            picture.samples, black, self.peak, self.counted, with_ssim=False
        )
        self._magnitude = everything.rmse
        is_quick = options.patch or min(picture.samples.shape[:2]) <= _QUICK_SIDE
        most = None if needs_all or is_quick or options.shares else max(options.ks[-1], 1)
        with single_threaded_blas if is_quick else nullcontext():  # Threads slow a small matrix.
            self.fit = decompose_picture(picture, most, options.patch, center=options.center)
        self._rows: dict[int, Row] = {}
        self.k_of_share = {share: self.fit.k_for_variance(share) for share in options.shares}
        self.ks = sorted(set(map(self.fit.k_used, self.k_of_share.values() or options.ks)))

    def warn_of_surprises(self) -> None:
        """Warn where k does not mean what was probably expected."""
        if self.picture.is_bands:
            features = "patches" if self.options.patch else "columns"
            warn(
                f"k counts components of each band's {features}; for a PCA across its"
                f" {self.picture.samples.shape[2]} bands, use `imgpca bands` or `decompose_bands`"
            )
        if not self.options.shares:
            warn_if_lowered(self.fit, self.options.ks)

    def whole_fit(self) -> Decomposition:
        if self.fit._is_cut_short:
            options = self.options
            self.fit = decompose_picture(self.picture, None, options.patch, center=options.center)
        return self.fit

    @property
    def last_saving_k(self) -> int:
        return last_saving_k(self.fit)

    @property
    def summary(self) -> str:
        picture, side = self.picture, self.options.patch
        height, width, channels = picture.samples.shape
        kind = "RGB" if picture.is_rgb else "grey" if channels == 1 else f"{channels} bands"
        alpha = "" if picture.alpha is None else " with alpha"
        patches = f", in {side}×{side} patches" if side else ""
        centring = "" if self.options.center else ", not centred"
        return f"{width}×{height}, {kind}{alpha}, {picture.samples.dtype}{patches}{centring}"

    def at(self, k: int) -> Rebuilt:
        fit = self.whole_fit() if k > self.fit.rank else self.fit
        return Rebuilt(fit.k_used(k), self.picture, fit, self.peak, self.counted, self._magnitude)

    def each(self, work: Callable[[Rebuilt], Result]) -> list[Result]:
        """Do the work for every k. Only as many pictures exist at once as there are cores."""
        # The largest k takes longest, so it starts first.
        return side_by_side(lambda k: work(self.at(k)), self.ks[::-1])[::-1]

    def row(self, at: Rebuilt, names: Sequence[str] = tuple(COLUMNS)) -> Row:
        known = self._rows.setdefault(at.k, {})
        for name in names:
            if name not in known:
                known[name] = COLUMNS[name].measure(at)
        return {name: known[name] for name in names}

    def rows(self, names: Sequence[str] = tuple(COLUMNS)) -> list[Row]:
        return self.each(lambda at: self.row(at, names))


def prepared(picture: Picture, options: StudyOptions) -> Picture:
    """Make the picture that is decomposed. Nothing in it depends on what cannot be seen."""
    loaded = picture
    if picture.samples.dtype == np.int64:  # Typing whole numbers gives these.
        picture = picture.in_floats()
    picture = shrunk_with_metadata(without_hidden_samples(picture), options.size)
    if picture.alpha is not None and (visible := picture.visible) is not picture.valid:
        assert visible is not None
        picture = picture.with_samples(fill_smoothly(picture.samples, visible))
    if picture is not loaded or options.read_options.gray:  # Its file's size is no longer its own.
        picture = picture.with_metadata(origin=None)
    # A copy, since a caller may change an array. A turned photo is also slow to read as a view.
    return replace(picture, samples=np.array(picture.samples, order="C"))
