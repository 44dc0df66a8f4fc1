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
from zarr.core.codec_pipeline import BatchedCodecPipeline
from zarr.registry import get_pipeline_class

from imgpca.codec.decoder import decode_picture
from imgpca.codec.encoder import encode_picture
from imgpca.codec.target import DEFAULT_EFFORT, Target
from imgpca.errors import DamagedFileError, warn
from imgpca.image.arrays.axes import axes_of
from imgpca.image.arrays.gaps import bits_of, nodata_as
from imgpca.image.limits import MAX_BANDS, Limits
from imgpca.image.picture import check_array, from_array, with_missing
from imgpca.support import threads

NAME = "imgpca"
_STORED_EXACTLY = (
    "this Zarr pipeline does not tell a codec when a write is part of a chunk, so to keep the bound"
    " the chunks are stored exactly; Zarr's BatchedCodecPipeline gives a much smaller store"
)
Result = TypeVar("Result")


async def _on_one_core(work: Callable[..., Result], *arguments: Any) -> Result:
    """Zarr and Dask bring their own threads. A chunk gets one core, and waits for a free one."""

    def run() -> Result:
        with threads.free_core, threads.limit_threads(1), threads.single_threaded_blas:
            return work(*arguments)

    return await asyncio.to_thread(run)


def _pipeline_tells_of_parts() -> bool:
    return issubclass(get_pipeline_class(), BatchedCodecPipeline)


@dataclass(frozen=True, kw_only=True)
class ImgpcaCodec(ArrayBytesCodec, ArrayBytesCodecPartialEncodeMixin):
    """Lossless unless given a bound. The options are those of `imgpca.encode`."""

    is_fixed_size = False

    max_error: float | Sequence[float] | None = None
    relative_error: float | None = None
    nodata: float | None = None
    channel_axis: int | None = None
    effort: int = DEFAULT_EFFORT
    _is_told_of_parts: bool = field(default=True, repr=False)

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

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        """Zarr picks an array's pipeline as it opens it, and a shard's at each write."""
        return self if _pipeline_tells_of_parts() else replace(self, _is_told_of_parts=False)

    def validate(self, *, shape: tuple[int, ...], dtype: Any, chunk_grid: Any) -> None:
        check_array((1,) * len(shape), dtype.to_native_dtype(), self.channel_axis)

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size depends on the samples")

    def _target_of_whole_chunk(self) -> Target:
        is_told = self._is_told_of_parts and _pipeline_tells_of_parts()
        if is_told or not (np.any(self.max_error) or self.relative_error):
            return self._target
        warn(_STORED_EXACTLY)  # The chunk may hold decoded samples, which have used up their error.
        return Target(max_error=0, effort=self.effort)

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        chunk = chunk_data.as_numpy_array()
        target = self._target_of_whole_chunk()
        data = await _on_one_core(self._encode, chunk, chunk_spec.fill_value, target)
        return chunk_spec.prototype.buffer.from_bytes(data)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        array = await _on_one_core(_decode, chunk_data.to_bytes(), chunk_spec)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(array)

    async def _encode_partial_single(
        self, byte_setter: ByteSetter, chunk_array: NDBuffer, selection: Any, chunk_spec: ArraySpec
    ) -> None:
        """Zarr sends every write here if this is the array's only codec."""
        fill = np.asarray(chunk_spec.fill_value, chunk_spec.dtype.to_native_dtype())
        chunk = np.full(chunk_spec.shape, fill)
        is_new = np.zeros(chunk.shape, bool)
        is_new[selection] = True
        if not is_new.all() and (stored := await byte_setter.get(chunk_spec.prototype)):
            chunk[...] = await _on_one_core(_decode, stored.to_bytes(), chunk_spec)
        values = chunk_array.as_numpy_array()
        chunk[selection] = values.reshape(is_new[selection].shape) if values.ndim else values

        is_fill = bits_of(chunk) == bits_of(fill)
        if is_fill.all() and not chunk_spec.config.write_empty_chunks:
            return await byte_setter.delete()
        if (is_new | is_fill).all():
            target = self._target_of_whole_chunk()
        else:
            # The samples that stay have used up their error, so they must not change again.
            chunk = np.where(is_new, self._coarsened(chunk, fill), chunk)
            target = Target(max_error=0, effort=self.effort)
        data = await _on_one_core(self._encode, chunk, fill, target)
        return await byte_setter.set(chunk_spec.prototype.buffer.from_bytes(data))

    def _coarsened(self, chunk: NDArray[Any], fill: NDArray[Any]) -> NDArray[Any]:
        """Floats rounded within the bound, which makes them far cheaper to store exactly."""
        bound = float(np.min(self.max_error or 0))
        if chunk.dtype.kind != "f" or not bound:
            return chunk
        spacing = 2.0 ** math.floor(math.log2(2 * bound))  # A power of 2 adds no rounding.
        with np.errstate(all="ignore"):
            rounded = (np.rint(chunk / np.float64(spacing)) * spacing).astype(chunk.dtype)
        nodata = nodata_as(self.nodata, chunk.dtype)
        stays = ~np.isfinite(rounded)
        for reserved in (fill, nodata) if nodata is not None else (fill,):
            stays |= (chunk == reserved) | (rounded == reserved)
        return np.where(stays, chunk, rounded)

    def _encode(self, chunk: NDArray[Any], fill_value: Any, target: Target) -> bytes:
        axis = self.channel_axis
        has_one_bound = isinstance(target.max_error, int | float)
        # Where a bound goes by bands, those must be the leading axes, whatever the chunk's shape.
        if axis is None and (chunk.ndim == 3 or (chunk.ndim > 3 and not has_one_bound)):
            axis = 0
        if has_one_bound and axes_of(chunk.shape, axis).picture_shape[2] > MAX_BANDS:
            chunk = chunk.reshape(len(chunk), -1)
            axis = None
        axes = axes_of(chunk.shape, axis)
        Limits(chunk.size).check(*axes.picture_shape)
        picture = from_array(chunk, has_alpha=False, channel_axis=axis)

        fill = np.asarray(fill_value, chunk.dtype)
        is_fill = bits_of(chunk) == bits_of(fill)
        if target.max_error == 0:
            missing = axes.to_bands(_padding(is_fill))
            picture = with_missing(picture, self.nodata, also=missing)
        else:  # The fill value often means missing, so no sample may drift from it or onto it.
            nodata = fill.item() if self.nodata is None else self.nodata
            picture = with_missing(picture, nodata, also=axes.to_bands(is_fill | (chunk == fill)))
            picture = replace(picture, reserved=fill)
        return encode_picture(picture, target, with_preview=False).data


def _padding(is_fill: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Where an edge chunk reaches past its array. As a gap, it costs less than as samples."""
    padding = np.zeros(is_fill.shape, bool)
    for axis, last in enumerate(is_fill.shape):
        slabs = np.moveaxis(is_fill, axis, 0)
        while last > 0 and slabs[last - 1].all():
            last -= 1
        np.moveaxis(padding, axis, 0)[last:] = True
    return padding


def _decode(data: bytes, spec: ArraySpec) -> NDArray[Any]:
    dtype = spec.dtype.to_native_dtype()
    size = math.prod(spec.shape)
    array = decode_picture(data, Limits(size)).array()
    if array.size != size or array.dtype.name != dtype.name:
        raise DamagedFileError(
            f"a chunk holds {array.shape} {array.dtype}, not {spec.shape} {dtype}"
        )
    return np.asarray(array.reshape(spec.shape), dtype)
