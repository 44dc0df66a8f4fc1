import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from imgpca.codec.blocks import decoder
from imgpca.codec.blocks.common.seams import mend_seams
from imgpca.codec.blocks.encoder import tiles as encoder
from imgpca.codec.blocks.encoder.effort import EFFORTS
from imgpca.codec.blocks.encoder.rates import load_encoder_tables
from imgpca.codec.blocks.encoder.spectrum import Basis, Spectrum
from imgpca.codec.container.header import Header
from imgpca.codec.container.sections import Sections
from imgpca.codec.container.tiling import Tiling
from imgpca.codec.request import Damage, DecodeRequest
from tests.samples import ASTRONAUT, PHOTO, ROOT, cube, python


@pytest.mark.parametrize("basis", Basis)
@pytest.mark.parametrize("levels", [PHOTO[:45, :70], cube(37, 35, 9)], ids=["photo", "cube"])
def test_the_encoders_own_picture_is_the_decoders(levels, basis, monkeypatch):
    monkeypatch.setattr(encoder, "_TILE_SIDE", 32)
    span = int(levels.max())
    projection = Spectrum(levels, span).project(basis, 5)
    lossy = encoder.encode(load_encoder_tables(1), levels, span, projection, EFFORTS[2])
    for encoding in (lossy, encoder.add_residual(lossy, levels, 2)):
        sections, count = Sections(encoding.stored.sections()), len(projection.mixing.vectors)
        header = Header(1, levels.dtype, levels.shape, True, False, False, count)
        decoded = np.zeros_like(levels)
        area = encoding.stored.tiling.whole
        decoder.decode(DecodeRequest(sections, header, span, area, decoded.__setitem__, Damage()))
        assert_array_equal(decoded, encoding.decoded)


def test_a_faint_seam_becomes_a_ramp_and_a_real_edge_stays():
    faint, real = planes = np.zeros((2, 32, 64), np.int32)
    faint[:, 32:], real[:, 32:] = 50, 5000
    mend_seams(planes, Tiling(32, 64, 32, 32), np.s_[0:32, 0:64])
    assert np.abs(np.diff(faint)).max() <= 5
    assert np.abs(np.diff(real)).max() == 5000


@pytest.mark.slow
def test_training_is_seeded_and_makes_tables_of_the_shipped_shapes(tmp_path):
    from imgpca.codec.blocks.common.dictionary import load_dictionary
    from scripts.training.recipe import Schedule, train

    Image.fromarray(ASTRONAUT).save("a.png")
    schedule = Schedule(crops=1, clustering_rounds=1, coding_rounds=1, descent_steps=2)
    first, second = (train([tmp_path / "a.png"], schedule, 1).dictionary.tables for _ in range(2))
    shipped = load_dictionary(1).tables
    assert {name: t.shape for name, t in first.items()} == {
        name: t.shape for name, t in shipped.items()
    }
    assert all(np.array_equal(first[name], second[name]) for name in first)
    components = first["rows8"][0, -64:] / 2**14
    assert np.abs(components @ components.T - np.eye(64)).max() < 0.001


def test_top_k_never_imports_numba():
    code = f"""
import sys, imgpca
image = imgpca.read({str(ROOT / "images/camera.png")!r})[:64, :64]
imgpca.decompress(imgpca.compress(image, "a.pca", k=5).output)
imgpca.gallery([image], "site")
print("numba" in sys.modules)
"""
    assert python(code) == "False"
