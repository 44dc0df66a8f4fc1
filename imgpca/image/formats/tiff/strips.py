"""Writes a page's samples as strips, coded as their source was, so that its readers open them."""

from collections.abc import Callable
from typing import IO, Any, Literal, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, PREDICTOR, TIFF

from imgpca.image.arrays.gaps import bits_of
from imgpca.image.metadata import ifd
from imgpca.image.pillow import saved
from imgpca.support.threads import parallel_map

_WIDTH, _HEIGHT, _BITS, _COMPRESSION = 256, 257, 258, 259
_OFFSETS, _SAMPLES, _ROWS_IN_STRIP, _LENGTHS = 273, 277, 278, 279
_PLANAR, _PREDICTOR, _SAMPLE_FORMAT = 284, 317, 339
_SAMPLE_FORMATS = {"u": 1, "i": 2, "f": 3}
_STRIP_BYTES = 1 << 19
_LOSSLESS = (1, 5, 8, 32946, 32773, 34925, 50000)  # None, LZW, two deflates, PackBits, LZMA, zstd.


class _Coding(NamedTuple):
    compression: int
    predictor: int
    encode: Callable[[NDArray[Any]], bytes]


def write_page(
    file: IO[bytes], dialect: ifd.Dialect, planes: NDArray[Any], bits: int, source: tuple[int, int]
) -> list[ifd.Entry]:
    """Append `planes`, shape (planes, height, width, samples); returns the tags that find them.

    `source` is the compression and the predictor of the TIFF that they came from, or zeros.
    """
    count, height, width, samples = planes.shape
    rows = min(max(_STRIP_BYTES // planes[0, 0].nbytes, 1), height)
    strips = [plane[top : top + rows] for plane in planes for top in range(0, height, rows)]
    coding = _coding(planes, bits, dialect.order, *source)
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


def _coding(
    planes: NDArray[Any], bits: int, order: Literal["<", ">"], compression: int, predictor: int
) -> _Coding:
    """Choose the compression: the source's own if that was lossless, and otherwise the plainest."""
    if compression == COMPRESSION.CCITTFAX4 and bits == planes.shape[3] == 1:
        return _Coding(compression, PREDICTOR.NONE, _as_fax)
    if compression not in _LOSSLESS:
        compression = COMPRESSION.NONE if bits % 8 else COMPRESSION.ADOBE_DEFLATE
        predictor = PREDICTOR.NONE
    # Readers disagree on the predictor for floats in the other byte order.
    may_predict = {
        PREDICTOR.HORIZONTAL: bits % 8 == 0,
        PREDICTOR.FLOATINGPOINT: planes.dtype.kind == "f" and order == "<",
    }
    if compression in (COMPRESSION.NONE, COMPRESSION.PACKBITS) or not may_predict.get(predictor):  # type: ignore[call-overload]
        predictor = PREDICTOR.NONE

    def encode(samples: NDArray[Any]) -> bytes:
        if predictor == PREDICTOR.FLOATINGPOINT:
            data = imagecodecs.floatpred_encode(np.ascontiguousarray(samples), axis=-2).tobytes()
        elif bits % 8:
            data = _packed(samples, bits)
        else:
            values = bits_of(samples)
            if predictor == PREDICTOR.HORIZONTAL:
                values = np.diff(values, axis=1, prepend=np.zeros_like(values[:, :1]))
            data = values.astype(values.dtype.newbyteorder(order)).tobytes()
        # PackBits starts anew on each row.
        rows = np.frombuffer(data, np.uint8).reshape(len(samples), -1)
        return (
            data if compression == COMPRESSION.NONE else bytes(TIFF.COMPRESSORS[compression](rows))
        )

    return _Coding(compression, predictor, encode)


def _packed(samples: NDArray[Any], bits: int) -> bytes:
    """Pack samples into bits, highest first, whatever the file's byte order.

    Each row starts a byte.
    """
    flat = np.ascontiguousarray(samples).reshape(len(samples), -1)
    return bytes(imagecodecs.packints_encode(flat, bits, runlen=flat.shape[1]))


def _as_fax(samples: NDArray[Any]) -> bytes:
    """Code a strip as CCITT group 4, which only Pillow's libtiff can write."""
    image = Image.fromarray(samples[:, :, 0] > 0)
    data = saved(image, "TIFF", compression="group4", strip_size=2**31 - 1)
    reader = ifd.Reader(data)
    tags = {entry.tag: entry for entry in reader.directory(reader.first)}
    start, length = (int(reader.dialect.numbers(tags[tag])[0]) for tag in (_OFFSETS, _LENGTHS))
    return data[start : start + length]
