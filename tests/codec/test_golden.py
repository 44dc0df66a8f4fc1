import hashlib
import json
import re

import numpy as np
import pytest
import tifffile
from PIL import Image

import imgpca
from imgpca.codec.blocks.common.stored_blocks import read_stored_blocks
from imgpca.codec.blocks.decoder import decode_tile
from imgpca.codec.container.header import read_header
from imgpca.codec.container.sections import Tag
from imgpca.codec.file.framing import unpack
from tests.codec.damage import GOLDEN
from tests.samples import ROOT, python

VALID = json.loads((GOLDEN / "valid.json").read_text())
INVALID = json.loads((GOLDEN / "invalid.json").read_text())


def fingerprint(array):
    digest = hashlib.sha256(array.astype(array.dtype.newbyteorder("<")).tobytes()).hexdigest()
    digest += f" with {np.ma.count_masked(array)} masked" * bool(np.ma.is_masked(array))
    return f"{array.dtype} {'x'.join(map(str, array.shape))} {digest}"


def test_every_file_is_listed():
    for folder, listed in (("valid", VALID), ("invalid", INVALID)):
        assert {path.name for path in (GOLDEN / folder).iterdir()} == set(listed)


@pytest.mark.parametrize("name", VALID)
def test_decodes_to_its_pixels(name):
    assert fingerprint(imgpca.decode((GOLDEN / "valid" / name).read_bytes())) == VALID[name]


def test_the_files_use_every_class_of_block():
    sections = unpack((GOLDEN / "valid/blocks-every-class.pca").read_bytes())
    header = read_header(sections[Tag.HEADER])
    planes = decode_tile(
        read_stored_blocks(sections, header.shape, header.components, 255), 0
    ).planes
    assert set(planes.classes[planes.activity > 0].tolist()) == set(range(64))


@pytest.mark.parametrize(
    "environment",
    [
        {"IMGPCA_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        {"IMGPCA_THREADS": "2", "OPENBLAS_NUM_THREADS": "2", "OPENBLAS_CORETYPE": "Nehalem"},
    ],
    ids=str,
)
@pytest.mark.slow
def test_threads_and_blas_change_nothing(environment):
    code = """
import json, imgpca
from tests.codec.test_golden import GOLDEN, VALID, fingerprint
print(json.dumps({name: fingerprint(imgpca.read(GOLDEN / "valid" / name)) for name in VALID}))
"""
    assert json.loads(python(code, **environment)) == VALID


def test_metadata_is_restored():
    with Image.open(imgpca.decompress(GOLDEN / "valid/metadata-photo.pca", "a.png")) as photo:
        assert (photo.getexif()[271], photo.info["gamma"]) == ("Maker", 0.45455)
        assert photo.info["icc_profile"][36:40] == b"acsp"
    with tifffile.TiffFile(imgpca.decompress(GOLDEN / "valid/metadata-stack.pca", "a.tif")) as tiff:
        assert (tiff.series[0].axes, tiff.series[0].shape) == ("ZCYX", (3, 2, 7, 9))
        assert tiff.pages[0].resolution == (2.5, 4)


@pytest.mark.parametrize("name", INVALID)
def test_is_refused(name):
    error, words = INVALID[name].split(": ")
    with pytest.raises(getattr(imgpca, error), match=re.escape(words)):
        imgpca.decode((GOLDEN / "invalid" / name).read_bytes())


def test_the_dictionary_is_the_one_in_the_specification():
    dictionary = (ROOT / "imgpca/codec/blocks/data/dictionary1.npz").read_bytes()
    assert hashlib.sha256(dictionary).hexdigest() in (ROOT / "docs/format.md").read_text("utf-8")


def test_attrs_and_the_rest_of_a_jpeg_are_restored():
    assert imgpca.info(GOLDEN / "valid/attrs.pca").attrs == {"unit": "µm", "bands": [450, 550.5]}
    path = imgpca.decompress(GOLDEN / "valid/archived-jpeg-rest.pca", "a.jpg")
    assert path.read_bytes().endswith(b"ftypmp42 a video")
    with Image.open(path) as photo:
        assert (photo.n_frames, photo.getexif()[274]) == (2, 6)
