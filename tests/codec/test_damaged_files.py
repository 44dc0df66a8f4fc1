from collections import Counter
from pathlib import Path

import pytest

import imgpca
from imgpca.codec.container.fields import chunk, numbers
from imgpca.codec.container.packing import deflate
from imgpca.codec.container.sections import Tag
from imgpca.codec.file.framing import pack, unpack
from tests.codec.damage import GOLDEN, damaged_file, outcome_of

pytestmark = pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")


@pytest.mark.parametrize("name", ["blocks-uint8.pca", "top-k-uint8.pca"])
def test_a_cut_or_a_flipped_bit_is_refused(name):
    file = (GOLDEN / "valid" / name).read_bytes()
    whole = int.from_bytes(file)
    flipped = [(whole ^ 1 << bit).to_bytes(len(file)) for bit in range(0, 8 * len(file), 61)]
    for damaged in flipped + [file[:length] for length in range(0, len(file), 7)]:
        with pytest.raises(imgpca.UnreadableFileError):
            imgpca.decode(damaged)


@pytest.mark.slow
def test_wrong_fields_under_a_right_checksum_are_refused_or_decode():
    outcomes = Counter(outcome_of(damaged_file(seed)) for seed in range(1500))
    assert min(outcomes["refused"], outcomes["decoded"]) > 200


def test_a_tiff_layout_that_cannot_be_written_is_one_error():
    sections = unpack((GOLDEN / "valid/metadata-stack.pca").read_bytes())
    six_extra_samples = numbers(3, 6, 7, 9, 6, *[0] * 6, 0, 1) + chunk(b"ZYX") + chunk(b"")
    Path("a.pca").write_bytes(pack(sections | {Tag.TIFF_LAYOUT: deflate(six_extra_samples)}))
    with pytest.raises(imgpca.OutputError, match="TIFF cannot hold this image"):
        imgpca.decompress("a.pca")
