"""The Zarr 3 codec `imgpca`, which Zarr finds by its entry point. Each chunk is a `.pca` file."""

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from zarr.abc.codec import ArrayBytesCodec, ArrayBytesCodecPartialEncodeMixin
from zarr.abc.store import ByteSetter
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer
from zarr.storage import StorePath

from imgpca.codec.decoder import decode_picture
from imgpca.codec.encoder import encode_picture
from imgpca.codec.target import DEFAULT_EFFORT, Target
from imgpca.errors import DamagedFileError
from imgpca.image.arrays.axes import axes_of
from imgpca.image.arrays.gaps import bits_of, nodata_as
from imgpca.image.arrays.rounding import ends_of, rounded_within
from imgpca.image.limits import MAX_BANDS, Limits
from imgpca.image.metadata.carried import Metadata
from imgpca.image.picture import Picture, check_array, from_array, with_missing
from imgpca.support import threads

NAME = "imgpca"
_ON_THE_GRID = b'{"rounded":true}'
"""The attrs of a chunk in which each sample is as it was written, or has only been rounded."""
Result = TypeVar("Result")


async def _on_one_core(work: Callable[..., Result], *arguments: Any) -> Result:
    """Zarr and Dask bring their own threads. A chunk gets one core, and waits for a free one."""

    def run() -> Result:
        with threads.free_core, threads.limit_threads(1), threads.single_threaded_blas:
            return work(*arguments)

    return await asyncio.to_thread(run)


@dataclass(frozen=True, kw_only=True)
class ImgpcaCodec(ArrayBytesCodec, ArrayBytesCodecPartialEncodeMixin):
    """Lossless unless given a bound. The options are those of `imgpca.encode`.

    To write part of a chunk, Zarr decodes it and encodes it again. Lossy coding would add its error
    each time, so it is used only where the codec can see that every sample is new. Elsewhere the
    samples are rounded to a grid, which changes nothing the second time, and stored exactly.
    """

    is_fixed_size = False

    max_error: float | Sequence[float] | None = None
    relative_error: float | None = None
    nodata: float | None = None
    channel_axis: int | None = None
    effort: int = DEFAULT_EFFORT
    _has_met_lossy_chunks: list[bool] = field(default_factory=list, repr=False, compare=False)

    def __post_init__(self) -> None:
        bounds = self._target.max_error
        if isinstance(bounds, tuple):
            object.__setattr__(self, "max_error", bounds)
        if self.nodata is not None and not math.isfinite(float(self.nodata)):
            object.__setattr__(self, "nodata", None)  # It is missing anyway, and JSON lacks it.

    @property
    def _target(self) -> Target:
        bound = 0 if self.max_error is None and self.relative_error is None else self.max_error
        return Target(max_error=bound, relative_error=self.relative_error, effort=self.effort)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        given = {
            name: np.asarray(value).tolist()
            for name, value in vars(self).items()
            if value is not None and not name.startswith("_")
        }
        return {"name": NAME, "configuration": given}

    def validate(self, *, shape: tuple[int, ...], dtype: Any, chunk_grid: Any) -> None:
        check_array((1,) * len(shape), dtype.to_native_dtype(), self.channel_axis)

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size depends on the samples")

    @property
    def _is_lossy(self) -> bool:
        return bool(np.any(self.max_error) or self.relative_error)

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        """Any of these samples may have been decoded a moment ago."""
        chunk = chunk_data.as_numpy_array()
        data = await _on_one_core(self._encode_again, chunk, _fill_of(chunk_spec))
        return chunk_spec.prototype.buffer.from_bytes(data)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        array, is_on_grid = await _on_one_core(_decode, chunk_data.to_bytes(), chunk_spec)
        if not is_on_grid:  # Its samples have used up their error, and may come back unannounced.
            self._has_met_lossy_chunks[:] = [True]
        return chunk_spec.prototype.nd_buffer.from_numpy_array(array)

    async def _encode_partial_single(
        self, byte_setter: ByteSetter, chunk_array: NDBuffer, selection: Any, chunk_spec: ArraySpec
    ) -> None:
        """Zarr's usual pipeline sends every write here if this is the array's only codec."""
        fill = _fill_of(chunk_spec)
        chunk = np.full(chunk_spec.shape, fill)
        is_new = np.zeros(chunk.shape, bool)
        is_new[selection] = True
        is_on_grid = True
        if not is_new.all() and (stored := await byte_setter.get(chunk_spec.prototype)):
            chunk[...], is_on_grid = await _on_one_core(_decode, stored.to_bytes(), chunk_spec)
        values = chunk_array.as_numpy_array()
        chunk[selection] = values.reshape(is_new[selection].shape) if values.ndim else values

        is_fill = bits_of(chunk) == bits_of(fill)
        if is_fill.all() and not chunk_spec.config.write_empty_chunks:
            return await byte_setter.delete()
        # A whole shard may have been decoded too, so only a chunk that stands alone is known new.
        if isinstance(byte_setter, StorePath) and (is_new | is_fill).all():
            data = await _on_one_core(self._encode, chunk, fill, self._target)
        else:
            data = await _on_one_core(
                self._encode_again, chunk, fill, None if is_on_grid else is_new
            )
        return await byte_setter.set(chunk_spec.prototype.buffer.from_bytes(data))

    def _encode_again(
        self, chunk: NDArray[Any], fill: NDArray[Any], only: NDArray[np.bool_] | None = None
    ) -> bytes:
        """Exactly, after rounding the samples that can bear it: all of them, or `only` some."""
        exact = Target(max_error=0, effort=self.effort)
        if not self._is_lossy or self._has_met_lossy_chunks:
            return self._encode(chunk, fill, exact)
        axes = axes_of(chunk.shape, self._axis_of(chunk))
        bands = axes.to_bands(chunk)
        nodata = nodata_as(self.nodata, chunk.dtype)
        reserved = (fill,) if nodata is None else (fill, nodata)
        bounds: Any = self.max_error
        if isinstance(bounds, tuple):
            bounds = Picture(bands, axes=axes).for_each_band(bounds, "max_error")
        rounded = axes.from_bands(rounded_within(bands, bounds, self.relative_error, reserved))
        if only is not None:
            return self._encode(np.where(only, rounded, chunk), fill, exact, has_stragglers=True)
        return self._encode(rounded, fill, exact, has_stragglers=True, attrs=_ON_THE_GRID)

    def _axis_of(self, chunk: NDArray[Any]) -> int | None:
        """Where a bound goes by bands, those are the leading axes, whatever the chunk's shape."""
        goes_by_bands = chunk.ndim > 3 and not self._has_one_bound
        return (
            0
            if self.channel_axis is None and (chunk.ndim == 3 or goes_by_bands)
            else self.channel_axis
        )

    @property
    def _has_one_bound(self) -> bool:
        return not isinstance(self.max_error, tuple) and self.relative_error is None

    def _encode(
        self,
        chunk: NDArray[Any],
        fill: NDArray[Any],
        target: Target,
        *,
        has_stragglers: bool = False,
        attrs: bytes = b"",
    ) -> bytes:
        axis = self._axis_of(chunk)
        is_exact = target.max_error == 0
        band_count = axes_of(chunk.shape, axis).picture_shape[2]
        if (is_exact or self._has_one_bound) and band_count > MAX_BANDS:
            chunk = chunk.reshape(len(chunk), -1)
            axis = None
        axes = axes_of(chunk.shape, axis)
        Limits(chunk.size).check(*axes.picture_shape)
        picture = from_array(
            chunk, Metadata(attrs=attrs), has_alpha=False, channel_axis=axis, fills_gaps=False
        )
        bands = picture.samples
        is_fill = (bits_of(bands) == bits_of(fill)) | (bands == fill)
        nodata = nodata_as(self.nodata, chunk.dtype)
        reserved = (fill,) if nodata is None else (fill, nodata)
        if is_exact:
            apart = axes.to_bands(_padding(bits_of(chunk) == bits_of(fill)))
            if has_stragglers:  # Among the rest, these few values would hide the grid.
                apart = apart | is_fill | np.isin(bands, ends_of(bands, reserved, count=2))
            picture = with_missing(picture, nodata, also=apart)
        else:  # Any of these may mean missing, so no sample may drift from them or onto them.
            ends = ends_of(bands, reserved)
            if nodata is None:  # Zero often means missing even where a chunk has none of it.
                is_zero_outside = len(ends) and not ends[0] < 0 < ends[-1]
                nodata = 0 if is_zero_outside else fill.item()
            picture = with_missing(picture, nodata, also=is_fill | np.isin(bands, ends))
            picture = replace(picture, reserved=(fill, *ends))
        return encode_picture(picture, target, with_preview=False).data


def _fill_of(spec: ArraySpec) -> NDArray[Any]:
    return np.asarray(spec.fill_value, spec.dtype.to_native_dtype())


def _padding(is_fill: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Find where an edge chunk reaches past its array. As a gap, it costs less than as samples."""
    padding = np.zeros(is_fill.shape, bool)
    for axis, last in enumerate(is_fill.shape):
        slabs = np.moveaxis(is_fill, axis, 0)
        while last > 0 and slabs[last - 1].all():
            last -= 1
        np.moveaxis(padding, axis, 0)[last:] = True
    return padding


def _decode(data: bytes, spec: ArraySpec) -> tuple[NDArray[Any], bool]:
    """It also returns whether the samples can be rounded again without harm."""
    dtype = spec.dtype.to_native_dtype()
    size = math.prod(spec.shape)
    picture = decode_picture(data, Limits(size))
    array = picture.array()
    if array.size != size or array.dtype.name != dtype.name:
        raise DamagedFileError(
            f"a chunk holds {array.shape} {array.dtype}, not {spec.shape} {dtype}"
        )
    return np.asarray(array.reshape(spec.shape), dtype), picture.metadata.attrs == _ON_THE_GRID
