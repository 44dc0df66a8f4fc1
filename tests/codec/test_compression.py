import json

import pytest

from tests.codec.compression import CASES, TABLE, measure

TOLERANCES = {"bytes": {"rel": 0.005}, "psnr": {"abs": 0.03}, "ssimulacra2": {"abs": 0.3}}


@pytest.mark.parametrize("name", CASES)
def test_bytes_and_quality_are_those_of_the_table(name):
    pinned = json.loads(TABLE.read_text())[name]
    assert measure(name) == {key: pytest.approx(pinned[key], **TOLERANCES[key]) for key in pinned}
