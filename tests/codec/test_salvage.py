import json
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import imgpca
from imgpca.codec.container.sections import Tag
from imgpca.codec.file.framing import unpack
from tests.codec.damage import GOLDEN, salvage_outcome_of, spoilt_file
from tests.samples import ASTRONAUT, PHOTO, TEXT, psnr, with_alpha

SCENE = ASTRONAUT[:256, :384]
KINDS = {
    "for the eye": (SCENE, {"quality": 70}),
    "bounded": (SCENE[:, :, 1], {"max_error": 1}),
    "patterns": (np.vstack([TEXT, TEXT[::-1]]), {"max_error": 0}),
    "prediction": (SCENE[:, :, 1], {"max_error": 0}),
}


@pytest.fixture(scope="module", params=KINDS)
def file(request):
    """Of many small tiles."""
    image, target = KINDS[request.param]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("imgpca.codec.blocks.encoder.tiles._TILE_SIDE", 64)
        patch.setattr("imgpca.codec.patterns.tiles._LARGEST_SIDE", 80)
        patch.setattr("imgpca.codec.prediction.tiles._USUAL_SIDE", 64)
        if request.param == "patterns":
            patch.setattr("imgpca.codec.rows.suits", lambda _: False)
        return imgpca.encode(image, effort=1, **target)


def salvaged(data, **options):
    with pytest.warns(imgpca.ImgpcaWarning, match="salvaged") as caught:
        image = imgpca.decode(bytes(data), salvage=True, **options)
    return image, str(caught[0].message)


def named_in(message, shape):
    named = np.zeros(shape[:2], bool)
    for box in re.findall(r"\((\d+), (\d+), (\d+), (\d+)\)", message):
        left, top, right, bottom = map(int, box)
        named[top:bottom, left:right] = True
    return named


def test_a_sound_file_needs_no_salvage_and_a_damaged_one_is_told_of_it(file):
    assert_array_equal(imgpca.decode(file, salvage=True), imgpca.decode(file))
    with pytest.raises(imgpca.DamagedFileError, match="salvage=True"):
        imgpca.decode(file[:-1])


def test_one_flipped_bit_anywhere_is_mended(file):
    whole = imgpca.decode(file)
    for place in (0, 4, 9, 60, len(file) // 2, len(file) - 1):
        data = bytearray(file)
        data[place] ^= 1 << place % 8
        image, message = salvaged(data)
        assert_array_equal(image, whole)
        assert "one bit" in message


def test_a_scratch_costs_the_boxes_that_are_named_and_no_more(file):
    whole = imgpca.decode(file)
    data = bytearray(file)
    place = 7 * len(file) // 10
    data[place : place + 2] = bytes(~byte & 255 for byte in data[place : place + 2])
    image, message = salvaged(data)
    named = named_in(message, whole.shape)
    assert 0 < named.mean() < 0.2
    assert_array_equal(image[~named], whole[~named])
    assert psnr(whole, image) > 22
    assert_array_equal(salvaged(data, region=(0, 0, 40, 30))[0], whole[:30, :40])


@pytest.mark.parametrize("bit", range(8))
def test_a_flip_in_the_header_is_mended_and_not_blamed_on_the_release(file, bit):
    for place in (4, 7, 8):
        data = bytearray(file)
        data[place] ^= 1 << bit
        assert_array_equal(salvaged(data)[0], imgpca.decode(file))


@pytest.mark.parametrize("share", [0.6, 0.9, 0.99])
def test_every_tile_that_missing_bytes_ruin_is_named(file, share):
    place = min(int(share * len(file)), len(file) - 12)
    image, message = salvaged(file[:place] + file[place + 7 :])
    is_sound = ~named_in(message, image.shape)
    assert_array_equal(image[is_sound], imgpca.decode(file)[is_sound])


def test_a_large_alpha_does_not_take_the_picture_with_it():
    data = imgpca.encode(with_alpha(SCENE), effort=1)
    image, message = salvaged(data[: 6 * len(data) // 10])
    assert "alpha" in message
    assert psnr(SCENE, image) > 30


def test_half_a_file_is_about_half_the_picture(file):
    whole = imgpca.decode(file)
    image, message = salvaged(file[: len(file) * 11 // 20])
    named = named_in(message, whole.shape)
    assert_array_equal(image[~named], whole[~named])
    assert np.mean(np.abs(image - whole.astype(int))[: len(whole) * 4 // 10] < 12) > 0.97


def test_a_preview_fills_what_is_lost(monkeypatch):
    monkeypatch.setattr("imgpca.codec.blocks.encoder.tiles._TILE_SIDE", 128)
    monkeypatch.setattr("imgpca.codec.encoder._LEAST_PIXELS", 1)
    monkeypatch.setattr("imgpca.codec.encoder._PREVIEW_SIDES", [64])
    monkeypatch.setattr("imgpca.codec.encoder._PREVIEW_SHARE", 0.2)
    data = imgpca.encode(SCENE, effort=1)
    assert psnr(SCENE, salvaged(data[: len(data) // 2])[0]) > 25
    image, message = salvaged(data[: len(unpack(data)[Tag.PREVIEW]) + 70])
    assert "only its preview" in message
    assert psnr(SCENE, image) > 22


@pytest.mark.parametrize("name", ["large-eye-six-tiles", "patterns-text-and-photo", "top-k-rgb"])
def test_an_older_file_gives_what_it_can(name):
    data = (GOLDEN / f"valid/{name}.pca").read_bytes()
    assert Tag.TILE_CHECKS not in unpack(data)
    whole = imgpca.decode(data)
    image, message = salvaged(data[: len(data) * 3 // 4])
    assert "cannot be placed" in message
    corner = np.s_[: len(whole) // 4, : whole.shape[1] // 2, 0]
    assert_array_equal(image[corner], whole[corner])


def test_a_file_with_nothing_left_is_refused():
    for data in (b"", b"\x89PCA", imgpca.encode(PHOTO)[:30]):
        with pytest.raises(imgpca.DamagedFileError, match="nothing can be salvaged"):
            imgpca.decode(data, salvage=True)


def test_the_command_never_calls_it_plain_success(cli, file):
    Path("a.pca").write_bytes(file[:-200])
    run = cli("decompress", "a.pca", "--salvage", "--json", status=1)
    [result] = json.loads(run.stdout)["results"]
    assert (result["status"], result["output"]) == ("salvaged", "a.png")
    assert "are wrong" in result["warnings"][0]
    assert imgpca.read("a.png").shape == imgpca.info(file).shape


@pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")
@pytest.mark.slow
def test_any_damage_is_salvaged_or_refused():
    outcomes = [salvage_outcome_of(spoilt_file(seed)) for seed in range(300)]
    assert min(outcomes.count("refused"), outcomes.count("salvaged")) > 40
