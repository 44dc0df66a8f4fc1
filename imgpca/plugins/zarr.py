"""The Zarr 3 codec `imgpca`, which Zarr finds by its entry point. Each chunk is a `.pca` file."""

import asyncio
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar
from uuid import UUID, uuid4

import numpy as np
from numpy.typing import NDArray
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from imgpca.codec.decoder import decode_picture
from imgpca.codec.encoder import encode_picture
from imgpca.codec.target import DEFAULT_EFFORT, EffortLevel, Target
from imgpca.errors import DamagedFileError
from imgpca.image.arrays.axes import axes_of
from imgpca.image.arrays.gaps import bits_of, nodata_as
from imgpca.image.arrays.rounding import rounded_within
from imgpca.image.guessing import axes_for
from imgpca.image.limits import MAX_BANDS, Limits
from imgpca.image.metadata.carried import Metadata
from imgpca.image.picture import Picture, check_sample_type, from_array, with_missing
from imgpca.support import threads

NAME = "imgpca"
_ON_THE_GRID = b'{"rounded":true}'
"""The attrs of a chunk in which each sample is as it was written, or has only been rounded."""
_off_the_grid: set[Hashable] = set()
"""The arrays from which this process has read any other chunk, as older stores have."""
Result = TypeVar("Result")


async def _on_one_core(work: Callable[..., Result], *arguments: Any) -> Result:
    """Zarr and Dask bring their own threads. A chunk gets one core, and waits for a free one."""

    def run() -> Result:
        with threads.free_core, threads.limit_threads(1), threads.single_threaded_blas:
            return work(*arguments)

    return await asyncio.to_thread(run)


@dataclass(frozen=True, kw_only=True)
class ImgpcaCodec(ArrayBytesCodec):
    """Lossless unless given a bound. The options are those of `imgpca.encode`.

    Any sample may have been decoded before, and lossy coding would add its error each time. So the
    samples are rounded to a grid, which changes nothing the second time, and are stored exactly.
    """

    is_fixed_size = False

    max_error: float | Sequence[float] | None = None
    relative_error: float | None = None
    nodata: float | None = None
    channel_axis: int | None = None
    effort: EffortLevel = DEFAULT_EFFORT
    _id: UUID = field(default_factory=uuid4, repr=False, compare=False)

    def __post_init__(self) -> None:
        target = Target(
            max_error=self.max_error, relative_error=self.relative_error, effort=self.effort
        )
        object.__setattr__(self, "max_error", target.max_error)  # A list has become a tuple.
        if self.nodata is not None and not math.isfinite(float(self.nodata)):
            object.__setattr__(self, "nodata", None)  # It is missing anyway, and JSON lacks it.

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
        check_sample_type(dtype.to_native_dtype())
        axes_of((1,) * len(shape), self.channel_axis)  # It refuses an axis that is not there.

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size depends on the samples")

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        data = await _on_one_core(self._encode, chunk_data.as_numpy_array(), chunk_spec)
        return chunk_spec.prototype.buffer.from_bytes(data)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        array = await _on_one_core(self._decode, chunk_data.to_bytes(), chunk_spec)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(array)

    def _arrays_of(self, spec: ArraySpec) -> set[Hashable]:
        """Name an array by its codec, which xarray passes on, and by what is alike on reopening."""
        return {self._id, (self, spec.shape, spec.dtype.to_native_dtype())}

    def _encode(self, chunk: NDArray[Any], spec: ArraySpec) -> bytes:
        fill = np.asarray(spec.fill_value, chunk.dtype)
        nodata = nodata_as(self.nodata, chunk.dtype)
        # Where a bound goes by bands, those are the leading axes, whatever the chunk's shape.
        has_one_bound = not isinstance(self.max_error, tuple) and self.relative_error is None
        leads = chunk.ndim == 3 or (chunk.ndim > 3 and not has_one_bound)
        axes = axes_for(
            chunk.shape, 0 if leads and self.channel_axis is None else self.channel_axis
        )
        apart, attrs = _padding(bits_of(chunk) == bits_of(fill)), b""
        # Samples that are off the grid have used up their error, so rounding would add to it.
        is_lossy = np.any(self.max_error) or self.relative_error
        if is_lossy and _off_the_grid.isdisjoint(self._arrays_of(spec)):
            bands = axes.to_bands(chunk)
            bounds: Any = self.max_error
            if isinstance(bounds, tuple):
                bounds = Picture(bands, axes=axes).for_each_band(bounds, "max_error")
            stated = [fill] if nodata is None else [fill, nodata]
            rounded, is_odd = rounded_within(bands, bounds, self.relative_error, stated)
            chunk, apart = axes.from_bands(rounded), apart | axes.from_bands(is_odd)
            attrs = _ON_THE_GRID
        if axes.picture_shape[2] > MAX_BANDS:
            chunk, apart = (each.reshape(len(chunk), -1) for each in (chunk, apart))
            axes = axes_of(chunk.shape, None)
        picture = from_array(chunk, axes, Metadata(attrs=attrs), fills_gaps=False)
        picture = with_missing(picture, nodata, also=axes.to_bands(apart))
        exact = Target(max_error=0, effort=self.effort)
        return encode_picture(picture, exact, with_preview=False).data

    def _decode(self, data: bytes, spec: ArraySpec) -> NDArray[Any]:
        dtype, size = spec.dtype.to_native_dtype(), math.prod(spec.shape)
        picture = decode_picture(data, Limits(size))
        array = picture.array()
        if array.size != size or array.dtype.name != dtype.name:
            raise DamagedFileError(
                f"a chunk holds {array.shape} {array.dtype}, not {spec.shape} {dtype}"
            )
        if picture.metadata.attrs != _ON_THE_GRID:
            _off_the_grid.update(self._arrays_of(spec))
        return np.asarray(array.reshape(spec.shape), dtype)


def _padding(is_fill: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Find where an edge chunk reaches past its array. As a gap, it costs less than as samples."""
    padding = np.zeros(is_fill.shape, bool)
    for axis, last in enumerate(is_fill.shape):
        slabs = np.moveaxis(is_fill, axis, 0)
        while last > 0 and slabs[last - 1].all():
            last -= 1
        np.moveaxis(padding, axis, 0)[last:] = True
    return padding
