"""A whole file that a method offers, and what it decodes to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca import metrics
from imgpca.codec.decoder import decode_picture
from imgpca.codec.methods import Method
from imgpca.codec.request import similarity
from imgpca.errors import TargetError
from imgpca.image.arrays.gaps import bits_of
from imgpca.image.limits import Limits
from imgpca.image.picture import Picture


@dataclass(eq=False)
class Candidate:
    """One method's file. It is decoded only when a measure is asked of it, and only once."""

    original: Picture
    method: Method
    data: bytes
    notes: tuple[str, ...]
    known: NDArray[Any] | None = None
    """The samples that it should decode to, where those are known without decoding."""

    @cached_property
    def decoded(self) -> Picture:
        """Decode the file, and check it against its `known` samples and its alpha."""
        decoded = decode_picture(self.data, Limits(self.original.samples.size))
        has_alpha = _agree(self.original.alpha, decoded.alpha, None)
        if not (has_alpha and _agree(self.known, decoded.samples, self.original.valid)):
            raise TargetError(
                f"the {self.method.name} method made a file that does not decode as it promised,"
                " which is a fault in imgpca"
            )
        return decoded

    @property
    def samples(self) -> NDArray[Any]:
        return self.decoded.samples if self.known is None else self.known

    @cached_property
    def psnr(self) -> float:
        wanted = self.original.samples
        return metrics.psnr(wanted, self.samples, metrics.peak_of(wanted), self.original.valid)

    @cached_property
    def ssim(self) -> float:
        return similarity(self.original, self.samples)


def _agree(wanted: NDArray[Any] | None, found: NDArray[Any] | None, valid: metrics.Valid) -> bool:
    if wanted is None or found is None:
        return wanted is None
    if wanted.dtype.kind == "f":  # Even the sign of a zero counts.
        wanted, found = bits_of(wanted), bits_of(found)
    return not np.any(wanted != found, where=True if valid is None else valid)
