"""A dictionary, laid out for the search."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from imgpca.codec.blocks.common.dictionary import Dictionary, load_dictionary, load_tables
from imgpca.codec.blocks.encoder import ranking
from imgpca.codec.entropy.arithmetic import PROBABILITY_BITS
from imgpca.codec.jit.kernel import Array


@dataclass(frozen=True, eq=False)
class EncoderTables:
    """The dictionary, and the estimates of bits that only the encoder needs."""

    dictionary: Dictionary
    rates: Array

    @cached_property
    def bases(self) -> tuple[ranking.Bases, ...]:
        return tuple(ranking.lay_out(classes) for classes in self.dictionary.classes)

    @cached_property
    def bits_of_logit(self) -> Array:
        return PROBABILITY_BITS - np.log2(self.dictionary.tables["sigmoid"].astype(np.int32))


@cache
def load_encoder_tables(number: int) -> EncoderTables:
    rates = load_tables(f"rates{number}.npz")["bits"].astype(np.float32)
    return EncoderTables(load_dictionary(number), rates)
