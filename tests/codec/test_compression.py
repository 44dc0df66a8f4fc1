import json

import pytest

from tests.codec.compression import CASES, TABLE, measure


@pytest.mark.parametrize("name", CASES)
def test_bytes_and_psnr_are_those_of_the_table(name):
    assert measure(name) == pytest.approx(json.loads(TABLE.read_text())[name], rel=0.01)
