import numpy as np

from imgpca.codec.blocks.common.dictionary import load_dictionary
from imgpca.codec.entropy import arithmetic
from imgpca.codec.entropy.logistic import SIGMOID
from tests.samples import python


def test_bits_come_back_and_cost_their_entropy():
    bits = (np.random.default_rng(0).random(4000) < 0.1).astype(int).tolist()
    writer = arithmetic.new_writer(1000)
    for bit in bits:
        arithmetic.code_bit(writer, 6554, bit)
    stream = arithmetic.finish(writer)
    reader = arithmetic.new_reader(stream)
    assert [arithmetic.code_bit(reader, 6554, 0) for _ in bits] == bits
    entropy = -(sum(bits) * np.log2(0.1) + bits.count(0) * np.log2(0.9))
    assert abs(len(stream) - entropy / 8) < 2


def test_the_sigmoid_is_the_released_one():
    assert np.array_equal(SIGMOID, load_dictionary(1).tables["sigmoid"])


def test_the_residual_coder_needs_nothing_of_the_block_method():
    code = """
import sys, numpy as np
from imgpca.codec.residual.coded_integers import pack_table
pack_table(np.arange(9), 0, 8)
print("imgpca.codec.blocks.common" in sys.modules)
"""
    assert python(code) == "False"
