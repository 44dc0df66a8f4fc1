import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from imgpca.codec.blocks import decoder, encoder
from imgpca.codec.blocks.layers import read_layers
from imgpca.codec.blocks.search import EFFORTS
from imgpca.codec.blocks.spectrum import Basis, Spectrum
from imgpca.codec.container import Sections
from tests.samples import ASTRONAUT, PHOTO, ROOT, cube, python


@pytest.mark.parametrize("basis", Basis)
@pytest.mark.parametrize("levels", [PHOTO[:45, :70], cube(37, 35, 9)], ids=["photo", "cube"])
def test_the_encoders_own_picture_is_the_decoders(levels, basis, monkeypatch):
    monkeypatch.setattr(encoder, "_TILE_SIDE", 32)
    span = int(levels.max())
    projection = Spectrum(levels, span).project(basis, 5)
    lossy = encoder.encode(levels, span, projection, EFFORTS[2])
    for encoding in (lossy, encoder.add_residual(lossy, levels, 2)):
        sections, count = Sections(encoding.layers.sections()), len(projection.mixing.vectors)
        decoded = decoder.decode(read_layers(sections, levels.shape, count, span))
        assert_array_equal(decoded, encoding.decoded)


def test_tiles_leave_no_seam_in_a_sky():
    sky = np.add.outer(np.linspace(90, 130, 200), np.linspace(0, 60, 1280))[:, :, None]
    levels = np.random.default_rng(0).normal(sky, 1).astype(np.uint8)
    encoding = encoder.encode(
        levels, 255, Spectrum(levels, 255).project(Basis.COMPONENTS, 8), EFFORTS[2]
    )
    seam = encoding.layers.tiling.tile_width
    jumps = np.abs(np.diff(encoding.decoded[:, :, 0].astype(int), axis=1)).mean(axis=0)
    assert seam < 1280
    assert jumps[seam - 1] < 1  # Of 255 levels.


def test_training_is_seeded_and_makes_tables_of_the_shipped_shapes(tmp_path):
    from imgpca.codec.blocks.dictionary import load_dictionary
    from imgpca.codec.blocks.training.recipe import Schedule, train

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
