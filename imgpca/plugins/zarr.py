"""The Zarr 3 codec `imgpca`, which Zarr finds by its entry point. Each chunk is a `.pca` file."""

import asyncio
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from imgpca.codec.decoder import decode_picture
from imgpca.codec.encoder import encode_picture
from imgpca.codec.target import DEFAULT_EFFORT, Target
from imgpca.errors import DamagedFileError
from imgpca.image.arrays.axes import axes_of
from imgpca.image.arrays.gaps import bits_of
from imgpca.image.limits import MAX_BANDS, Limits
from imgpca.image.picture import check_array, from_array, with_missing
from imgpca.support import threads

NAME = "imgpca"
Result = TypeVar("Result")

# Zarr and Dask bring their own threads. A chunk gets one core, and no more run than there are.
_cores = threading.BoundedSemaphore(threads.thread_count())


def _on_one_core(work: Callable[..., Result], *arguments: Any) -> Result:
    with _cores, threads.limit_threads(1), threads.single_threaded_blas:
        return work(*arguments)


@dataclass(frozen=True, kw_only=True)
class ImgpcaCodec(ArrayBytesCodec):
    """Lossless unless given a bound. The options are those of `imgpca.encode`."""

    is_fixed_size = False

    max_error: float | Sequence[float] | None = None
    relative_error: float | None = None
    nodata: float | None = None
    channel_axis: int | None = None
    effort: int = DEFAULT_EFFORT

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
            if value is not None
        }
        return {"name": NAME, "configuration": given}

    def validate(self, *, shape: tuple[int, ...], dtype: Any, chunk_grid: Any) -> None:
        check_array((1,) * len(shape), dtype.to_native_dtype(), self.channel_axis)

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size depends on the samples")

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        data = await asyncio.to_thread(
            _on_one_core, self._encode, chunk_data.as_numpy_array(), chunk_spec.fill_value
        )
        return chunk_spec.prototype.buffer.from_bytes(data)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        array = await asyncio.to_thread(_on_one_core, _decode, chunk_data.to_bytes(), chunk_spec)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(array)

    def _encode(self, chunk: NDArray[Any], fill_value: Any) -> bytes:
        target, padding = self._target, _padding(chunk, fill_value)
        axis = 0 if self.channel_axis is None and chunk.ndim == 3 else self.channel_axis
        if axes_of(chunk.shape, axis).picture_shape[2] > MAX_BANDS and isinstance(
            target.max_error, int | float
        ):
            chunk, padding, axis = (
                chunk.reshape(len(chunk), -1),
                padding.reshape(len(chunk), -1),
                None,
            )
        axes = axes_of(chunk.shape, axis)
        Limits(chunk.size).check(*axes.picture_shape)
        picture = from_array(chunk, has_alpha=False, channel_axis=axis)
        return encode_picture(
            with_missing(picture, self.nodata, also=axes.to_bands(padding)), target
        )


def _padding(chunk: NDArray[Any], fill_value: Any) -> NDArray[np.bool_]:
    """Where an edge chunk reaches past its array. That must not count in a band's range."""
    is_fill = bits_of(chunk) == bits_of(np.asarray(fill_value, chunk.dtype))
    padding = np.zeros(chunk.shape, bool)
    for axis in range(chunk.ndim):
        slabs, last = np.moveaxis(is_fill, axis, 0), chunk.shape[axis]
        while last > 0 and slabs[last - 1].all():
            last -= 1
        np.moveaxis(padding, axis, 0)[last:] = True
    return padding


def _decode(data: bytes, spec: ArraySpec) -> NDArray[Any]:
    dtype, size = spec.dtype.to_native_dtype(), math.prod(spec.shape)
    array = decode_picture(data, Limits(size)).array()
    if array.size != size or array.dtype.name != dtype.name:
        raise DamagedFileError(
            f"a chunk holds {array.shape} {array.dtype}, not {spec.shape} {dtype}"
        )
    return np.asarray(array.reshape(spec.shape), dtype)
