"""From a logit to a probability, for every model that adds up evidence."""

import numpy as np

from imgpca.codec.entropy.arithmetic import PROBABILITY_BITS
from imgpca.codec.jit.kernel import Array, inlined, wide

LOGIT_BITS = 6
LOGIT_LIMIT = 704

# No value is within 0.0003 of a tie, so every machine rounds this table alike.
_LOGITS = np.arange(-LOGIT_LIMIT, LOGIT_LIMIT + 1) / 2**LOGIT_BITS
SIGMOID = np.rint(2**PROBABILITY_BITS / (1 + np.exp(-_LOGITS))).astype(np.int32)


@inlined
def sigmoid(table: Array, logit: int) -> int:
    return wide(table[min(max(logit, -LOGIT_LIMIT), LOGIT_LIMIT) + LOGIT_LIMIT])
