"""Writes a TIFF page's samples as strips, in whichever lossless coding makes them smallest."""

import zlib
from collections.abc import Callable
from typing import IO, Any, Literal, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, PREDICTOR

from imgpca.image.metadata import ifd
from imgpca.image.pillow import saved
from imgpca.support.threads import parallel_map

_WIDTH, _HEIGHT, _BITS, _COMPRESSION = 256, 257, 258, 259
_OFFSETS, _SAMPLES, _ROWS_IN_STRIP, _LENGTHS = 273, 277, 278, 279
_PLANAR, _PREDICTOR, _SAMPLE_FORMAT = 284, 317, 339
_SAMPLE_FORMATS = {"u": 1, "i": 2, "f": 3}
_STRIP_BYTES = 1 << 19


class _Coding(NamedTuple):
    compression: int
    predictor: int
    encode: Callable[[NDArray[Any]], bytes]


def write_page(
    file: IO[bytes], dialect: ifd.Dialect, planes: NDArray[Any], bits: int
) -> list[ifd.Entry]:
    """Append `planes`, shape (planes, height, width, samples); returns the tags that find them."""
    count, height, width, samples = planes.shape
    rows = min(max(_STRIP_BYTES // planes[0, 0].nbytes, 1), height)
    strips = [plane[top : top + rows] for plane in planes for top in range(0, height, rows)]
    trial = strips[len(strips) // 2]
    coding = min(_codings(trial, bits, dialect.order), key=lambda each: len(each.encode(trial)))
    coded = parallel_map(coding.encode, strips)
    offset_type = ifd.LONG8 if dialect.is_big else ifd.LONG
    entries = [
        (_WIDTH, ifd.LONG, [width]),
        (_HEIGHT, ifd.LONG, [height]),
        (_BITS, ifd.SHORT, [bits] * count * samples),
        (_COMPRESSION, ifd.SHORT, [coding.compression]),
        (_OFFSETS, offset_type, [ifd.place(file, strip) for strip in coded]),
        (_SAMPLES, ifd.SHORT, [count * samples]),
        (_ROWS_IN_STRIP, ifd.LONG, [rows]),
        (_LENGTHS, offset_type, [len(strip) for strip in coded]),
        (_PLANAR, ifd.SHORT, [2 if count > 1 else 1]),
    ]
    if planes.dtype.kind != "u":
        kinds = [_SAMPLE_FORMATS[planes.dtype.kind]] * count * samples
        entries.append((_SAMPLE_FORMAT, ifd.SHORT, kinds))
    if coding.predictor != PREDICTOR.NONE:
        entries.append((_PREDICTOR, ifd.SHORT, [coding.predictor]))
    return [dialect.entry(*entry) for entry in entries]


def _codings(strip: NDArray[Any], bits: int, order: Literal["<", ">"]) -> list[_Coding]:
    """Only those that every common reader knows."""

    def deflated(predictor: int, to_bytes: Callable[[NDArray[Any]], bytes]) -> _Coding:
        return _Coding(COMPRESSION.ADOBE_DEFLATE, predictor, lambda s: zlib.compress(to_bytes(s)))

    def in_order(samples: NDArray[Any]) -> bytes:
        return samples.astype(samples.dtype.newbyteorder(order)).tobytes()

    def differences(samples: NDArray[Any]) -> bytes:
        return in_order(np.diff(samples, axis=1, prepend=np.zeros_like(samples[:, :1])))

    def float_differences(samples: NDArray[Any]) -> bytes:
        return imagecodecs.floatpred_encode(np.ascontiguousarray(samples), axis=-2).tobytes()

    if bits % 8:
        fax = [_Coding(COMPRESSION.CCITTFAX4, PREDICTOR.NONE, _as_fax)]
        packed = deflated(PREDICTOR.NONE, lambda samples: _packed(samples, bits))
        return [packed, *fax * (bits == strip.shape[2] == 1)]
    codings = [deflated(PREDICTOR.NONE, in_order)]
    if strip.dtype.kind != "f" and bits <= 32:
        codings.append(deflated(PREDICTOR.HORIZONTAL, differences))
    elif strip.dtype.kind == "f" and order == "<":  # Readers disagree on it in the other order.
        codings.append(deflated(PREDICTOR.FLOATINGPOINT, float_differences))
    return codings


def _packed(samples: NDArray[Any], bits: int) -> bytes:
    """A stream of bits, highest first, whatever the file's byte order. Each row starts a byte."""
    flat = np.ascontiguousarray(samples).reshape(len(samples), -1)
    return bytes(imagecodecs.packints_encode(flat, bits, runlen=flat.shape[1]))


def _as_fax(samples: NDArray[Any]) -> bytes:
    """CCITT group 4, which only Pillow's libtiff can write."""
    image = Image.fromarray(samples[:, :, 0] > 0)
    data = saved(image, "TIFF", compression="group4", strip_size=2**31 - 1)
    reader = ifd.Reader(data)
    tags = {entry.tag: entry for entry in reader.directory(reader.first)}
    start, length = (int(reader.dialect.numbers(tags[tag])[0]) for tag in (_OFFSETS, _LENGTHS))
    return data[start : start + length]
