"""How a magnitude becomes binary decisions: a zero flag, a unary prefix, then raw low bits.

It is a Golomb-Rice code whose prefix is modelled, as in CABAC (Marpe, Schwarz and Wiegand, 2003).
"""

from collections.abc import Callable

from imgpca.codec.entropy.arithmetic import Coder, code_escape, code_raw
from imgpca.codec.jit.kernel import Record, inlined

Decide = Callable[[Coder, Record, int, int], int]
"""Codes one bit, given a model and the decision's number."""


def magnitude_coder(decide: Decide, bins: int) -> Callable[[Coder, Record, int, int, int], int]:
    """Make the coder of magnitudes for one kind of model.

    It uses `bins` decisions, numbered from `first`.
    """

    def code_magnitude(coder: Coder, model: Record, first: int, shift: int, magnitude: int) -> int:
        if not decide(coder, model, first, int(magnitude > 0)):
            return 0
        high = 0
        wanted = (magnitude - 1) >> shift
        while high < bins - 1 and decide(coder, model, first + 1 + high, int(high < wanted)):
            high += 1
        if high == bins - 1:
            high += code_escape(coder, wanted - high)
        low = code_raw(coder, shift, magnitude - 1) if shift else 0
        return (high << shift) + low + 1

    code_magnitude.__qualname__ += f"_{decide.__module__}"  # Numba links cached code by name.
    return inlined(code_magnitude)
