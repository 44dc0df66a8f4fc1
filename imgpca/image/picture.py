"""The one image type that the rest of the package works on."""

from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imgpca.errors import TargetError, option
from imgpca.image.arrays.axes import Axes, axes_of
from imgpca.image.arrays.filling import fill_smoothly
from imgpca.image.arrays.gaps import Gaps, avoid_nodata, gaps_at, is_nodata, nodata_as
from imgpca.image.metadata.carried import NO_METADATA, Metadata
from imgpca.linalg.dataframes import check_finite

_LUMA = np.array([19595, 38470, 7471]) / 65536  # Rec. 601, with Pillow's rounding.


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view


class Palette(NamedTuple):
    """The numbers that a file stored, which may mean more than their colours do."""

    indices: NDArray[Any]
    """Shape (height, width, pages)."""
    colours: NDArray[Any]
    """Shape (entries, channels), alpha included."""

    def expand(self) -> NDArray[Any]:
        return self.colours[self.indices].reshape(*self.indices.shape[:2], -1)


class Lost(Enum):
    """What kind of thing a loss is, which decides who refuses it and who is told."""

    PICTURES = auto()
    """Whole frames, pages or arrays."""
    SAMPLES = auto()
    """The exact values of some samples."""
    MEANING = auto()
    """Something that changes how the picture is to be understood."""
    METADATA = auto()
    """Something that matters only if the picture is to stand in for its file."""
    TO_DAMAGE = auto()


class Loss(NamedTuple):
    """Something that a source holds, and its picture does not."""

    cause: str
    kind: Lost = Lost.METADATA


class LossySource(NamedTuple):
    format: str
    file_bytes: int
    pixel_bytes: int
    """The file's, without its metadata."""


@dataclass(frozen=True, eq=False)
class Picture:
    samples: NDArray[Any]
    """Shape (height, width, channels), without alpha. Never written to."""
    _: KW_ONLY
    alpha: NDArray[Any] | None = None
    has_channel_axis: bool = True
    is_rgb: bool = False
    metadata: Metadata = NO_METADATA
    palette: Palette | None = None
    """Another form of exactly these samples."""
    lossy_source: LossySource | None = None
    gaps: Gaps | None = None
    """Where samples are missing. `samples` has smooth stand-ins there."""
    mask: NDArray[np.bool_] | None = None
    """The samples, or the whole pixels, that a mask hides, until they become gaps."""
    fill: Any = None
    """A masked array's `fill_value`, until its mask becomes gaps."""
    nodata: Any = None
    """A value of the sample type that only a missing sample may have."""
    axes: Axes | None = None
    """These are the axes of the array that it came from, unless those are simply rows, columns and
    channels.
    """
    losses: tuple[Loss, ...] = ()
    is_measurements: bool = False
    """Whether its numbers matter, and not only how they look. `load` decides that."""

    def read_only(self) -> "Picture":
        """Return the same picture, through views that refuse to be written to."""
        return replace(
            self,
            samples=read_only(self.samples),
            alpha=None if self.alpha is None else read_only(self.alpha),
            palette=self.palette and Palette(*map(read_only, self.palette)),
            gaps=self.gaps and self.gaps._replace(labels=read_only(self.gaps.labels)),
        )

    def bands(self) -> NDArray[Any]:
        """Return all the samples, shape (height, width, channels), with gaps filled in and alpha
        last.
        """
        samples = self.gaps.put_into(self.samples) if self.gaps else self.samples
        return samples if self.alpha is None else np.dstack([samples, self.alpha])

    def array(self) -> NDArray[Any]:
        """Return it as users see it: in the shape that it came in, and masked if it was."""

        def shaped(bands: NDArray[Any]) -> NDArray[Any]:
            if self.axes:
                return self.axes.from_bands(bands)
            return bands if self.has_channel_axis or self.alpha is not None else bands[:, :, 0]

        array = shaped(self.bands())
        if not (self.gaps and self.gaps.is_masked):
            return array
        mask = self.gaps.mask(self.nodata)
        if self.alpha is not None:
            mask = np.dstack([mask, mask.all(axis=2)])
        return np.ma.MaskedArray(array, shaped(mask), fill_value=self.gaps.values[0])

    @cached_property
    def valid(self) -> NDArray[np.bool_] | None:
        """Which samples are not missing; None if all."""
        return None if self.gaps is None else read_only(self.gaps.labels == 0)

    @property
    def is_bands(self) -> bool:
        return self.samples.shape[2] > 1 and not self.is_rgb

    @property
    def is_plain(self) -> bool:
        """Grey or RGB in 8 or 16 bits, as PNG holds."""
        return self.samples.dtype in (np.uint8, np.uint16) and not self.is_bands

    @property
    def hides_colours(self) -> bool:
        """Whether there is more under its clear pixels than one flat colour."""
        hidden = self.samples[:0, 0] if self.alpha is None else self.samples[self.alpha == 0]
        return bool((hidden != hidden[:1]).any())

    @property
    def visible(self) -> NDArray[np.bool_] | None:
        """Which samples are neither missing nor clear; None if all."""
        if self.alpha is None or self.alpha.all():
            return self.valid
        return (self.alpha[:, :, None] != 0) & (True if self.valid is None else self.valid)

    def pixels(self) -> NDArray[Any]:
        """Return it as image libraries want it: contiguous, and with no axis for a lone channel."""
        bands = self.bands()
        return np.ascontiguousarray(bands if bands.shape[2] > 1 else bands[:, :, 0])

    @cached_property
    def type_range(self) -> tuple[float, float]:
        """What results are clipped to. Wider types act as a 16-bit one, if it fits."""
        dtype = self.samples.dtype
        if dtype.kind == "b":
            return 0, 1
        if dtype.kind == "f":
            return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
        if dtype.itemsize > 2:
            low = int(self.samples.min())
            high = int(self.samples.max())
            dtype = np.dtype(np.int16 if low < 0 else np.uint16)
            if low < np.iinfo(dtype).min or high > np.iinfo(dtype).max:
                # The floats just inside, since 64-bit ends may round to floats just outside.
                return low + (abs(low) >> 52), high - (abs(high) >> 52)
        return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)

    def as_samples(self, values: NDArray[Any]) -> NDArray[Any]:
        """Round rebuilt floats, and clip them to the sample type. `values` is overwritten."""
        if self.samples.dtype.kind != "f":
            np.rint(values, out=values)
        np.clip(values, *self.type_range, out=values)
        return avoid_nodata(values.astype(self.samples.dtype, copy=False), self.nodata)

    def for_each_band(self, given: ArrayLike, keyword: str) -> NDArray[np.float64]:
        """Expand a user's numbers to one for each band.

        A user gives one number for all, one for each band, or one for each channel.
        """
        channels = self.samples.shape[2]
        values = np.asarray(given, np.float64)
        if values.ndim == 0:
            return np.full(channels, values)
        axes = self.axes or (self.metadata.tiff and self.metadata.tiff.as_axes)
        if axes and (axis := axes.channel) is not None and len(values) == axes.shape[axis]:
            along = values.reshape(-1, *[1] * (len(axes.shape) - 1 - axis))
            spread = np.broadcast_to(along, axes.shape).transpose(axes.order)
            return spread[(0,) * len(axes.plane)].ravel()
        if len(values) not in (channels, channels + (self.alpha is not None)):
            raise TargetError(
                f"{option(keyword)} has {len(values)} values, but the image has {channels} bands"
            )
        return values[:channels]

    def with_samples(self, samples: NDArray[Any]) -> "Picture":
        return replace(self, samples=samples, palette=None)

    def in_floats(self) -> "Picture":
        """Return the same values as float64, in which results are neither rounded nor clipped."""
        return replace(
            self.with_samples(self.samples.astype(np.float64, copy=False)),
            gaps=self.gaps and self.gaps._replace(values=self.gaps.values.astype(np.float64)),
            nodata=None if self.nodata is None else np.float64(self.nodata),
        )

    def with_alpha_as_a_band(self) -> "Picture":
        if self.alpha is None:
            return self
        whole = from_bands(self.bands(), self.metadata, fills_gaps=False)
        mask = self.mask
        if self.gaps and self.gaps.is_masked:
            mask = self.gaps.mask(self.nodata).min(axis=2, keepdims=True)
        return replace(whole, mask=mask, nodata=self.nodata, losses=self.losses)

    def with_loss(self, cause: str, kind: Lost = Lost.METADATA) -> "Picture":
        return replace(self, losses=(*self.losses, Loss(cause, kind)))

    def with_metadata(self, **changes: Any) -> "Picture":
        return replace(self, metadata=replace(self.metadata, **changes))

    def from_lossy(self, form: str, file_bytes: int, pixel_bytes: int | None = None) -> "Picture":
        carried = len(self.metadata.profile + self.metadata.exif + self.metadata.xmp)
        source = LossySource(form, file_bytes, pixel_bytes or file_bytes - carried)
        return replace(self, lossy_source=source)

    def to_gray(self) -> "Picture":
        """Make a picture grey: by luma for colour, and by the mean of the bands otherwise."""
        channels = self.samples.shape[2]
        if channels == 1:
            return self
        weights = _LUMA if self.is_rgb else np.full(channels, 1 / channels)
        gray = np.einsum("yxc,c->yx", self.samples, weights)
        if self.samples.dtype.kind != "f":
            gray = np.floor(gray + 0.5)
        samples = gray.astype(self.samples.dtype)[:, :, None]
        gaps = self.gaps and self.gaps._replace(labels=self.gaps.labels.max(axis=2, keepdims=True))
        grey = replace(self.with_samples(avoid_nodata(samples, self.nodata)), gaps=gaps, axes=None)
        return replace(
            grey, has_channel_axis=False, is_rgb=False, metadata=self.metadata.for_gray()
        )


def from_array(
    array: NDArray[Any],
    axes: Axes,
    metadata: Metadata | None = None,
    *,
    has_alpha: bool = False,
    is_rgb: bool | None = None,
    fills_gaps: bool = True,
) -> Picture:
    check_sample_type(array.dtype)
    samples = axes.to_bands(np.asarray(np.ma.getdata(array), array.dtype.newbyteorder("=")))
    alpha = None
    if has_alpha:
        samples, alpha = samples[:, :, :-1], samples[:, :, -1]
        if alpha.dtype.kind == "f":
            check_finite(alpha)
    own_axes = None if axes.is_usual else axes
    picture = Picture(
        samples,
        alpha=alpha,
        has_channel_axis=array.ndim != 2 or bool(own_axes),
        is_rgb=samples.shape[2] == 3 and array.ndim == 3 and is_rgb is not False,
        metadata=metadata or NO_METADATA,
        axes=own_axes,
    )
    masked = None
    if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
        masked = axes.to_bands(np.ma.getmaskarray(array))
        with np.errstate(over="ignore"):  # NumPy's default does not fit every type.
            picture = replace(picture, fill=np.asarray(array.fill_value).astype(samples.dtype))
    return with_missing(picture, masked=masked) if fills_gaps else replace(picture, mask=masked)


def from_bands(
    bands: NDArray[Any], metadata: Metadata | None = None, *, has_alpha: bool = False, **more: Any
) -> Picture:
    """Make a picture of an array of shape (height, width) or (height, width, channels)."""
    axes = axes_of(bands.shape, 2 if bands.ndim == 3 else None)
    return from_array(bands, axes, metadata, has_alpha=has_alpha, **more)


def with_missing(
    picture: Picture,
    nodata: float | None = None,
    *,
    also: NDArray[np.bool_] | None = None,
    masked: NDArray[np.bool_] | None = None,
) -> Picture:
    """Mark as missing what is not finite, equals `nodata` or is `masked`, and `also` more."""
    samples = picture.samples
    value = nodata_as(nodata, picture.samples.dtype)
    if samples.dtype.kind != "f" and value is None and also is None and masked is None:
        return picture
    fill = picture.fill
    if picture.gaps:
        samples = picture.gaps.put_into(samples)
        if picture.gaps.is_masked:
            fill = picture.gaps.values[0]
            masked = picture.gaps.mask(picture.nodata) | (False if masked is None else masked)
    missing = ~np.isfinite(samples)
    for more in (
        also,
        picture.gaps and picture.gaps.labels > 0,
        None if value is None else is_nodata(samples, value),
    ):
        if more is not None:
            missing |= more
    value = picture.nodata if value is None else value
    if (gaps := gaps_at(samples, missing, masked, fill, value)) is None:
        return replace(picture, nodata=value)
    return replace(
        picture.with_samples(fill_smoothly(samples, gaps.labels == 0)), gaps=gaps, nodata=value
    )


def check_sample_type(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "buif" or dtype.itemsize > 8:
        raise TypeError(f"samples must be integers, floats or bools, not {dtype}")
