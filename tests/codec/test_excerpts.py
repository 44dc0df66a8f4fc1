"""Regions, sizes and previews."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import imgpca
from imgpca.codec import encoder
from imgpca.codec.blocks import decoder
from imgpca.codec.container.sections import Tag
from imgpca.codec.decoder import decode_picture
from imgpca.codec.file.framing import unpack
from imgpca.image.limits import Limits
from tests.codec.damage import GOLDEN
from tests.samples import ASTRONAUT, GREY, PHOTO, psnr


@pytest.mark.parametrize("path", sorted((GOLDEN / "valid").iterdir()), ids=lambda path: path.name)
def test_a_region_is_exactly_the_crop_of_the_whole(path):
    data = path.read_bytes()
    whole = decode_picture(data, Limits())
    height, width, _ = whole.samples.shape
    array = whole.array()
    plane = whole.axes.plane if whole.axes else (0, 1)
    random = np.random.default_rng(len(data))
    for _ in range(2 if path.name.startswith("large-") else 6):
        rows, columns = (np.sort(random.choice(n + 1, 2, replace=False)) for n in (height, width))
        crop = [slice(None)] * array.ndim
        for axis, ends in zip(plane[::-1], (columns, rows), strict=False):
            crop[axis] = slice(*ends)
        found = imgpca.decode(data, region=(columns[0], rows[0], columns[1], rows[1]))
        assert_array_equal(found, array[tuple(crop)], strict=True)
        assert_array_equal(np.ma.getmaskarray(found), np.ma.getmaskarray(array[tuple(crop)]))


@pytest.mark.parametrize("target", [{"quality": 20}, {"max_error": 3}])
def test_regions_at_every_distance_from_a_seam(target, monkeypatch):
    monkeypatch.setattr("imgpca.codec.blocks.encoder.tiles._TILE_SIDE", 64)
    data = imgpca.encode(ASTRONAUT[:128, :128] // 4 + 90, effort=1, **target)
    whole = imgpca.decode(data)
    for at in range(30, 100, 3):
        box = (at, at - 1, at + 2, at + 1)
        assert_array_equal(imgpca.decode(data, region=box), whole[at - 1 : at + 1, at : at + 2])


def test_only_the_tiles_that_a_region_needs_are_decoded_and_each_once(monkeypatch):
    decoded, real = [], decoder.decode_tile
    monkeypatch.setattr(decoder, "decode_tile", lambda *a: decoded.append(a[1]) or real(*a))
    imgpca.read(GOLDEN / "valid/large-eye-six-tiles.pca", region=(400, 0, 500, 100))
    assert sorted(decoded) == [0, 1]


@pytest.mark.parametrize("region", [(0, 0, 129, 5), (5, 5, 5, 9), (-1, 0, 3, 3), (1, 2, 3)])
def test_a_region_must_lie_in_the_image(region):
    with pytest.raises(ValueError, match="region"):
        imgpca.decode(imgpca.encode(GREY, k=2), region=region)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_size_shrinks_as_lanczos_does_and_never_enlarges(dtype):
    data = imgpca.encode(PHOTO.astype(dtype), max_error=0, effort=1)
    found = imgpca.decode(data, region=(0, 0, 100, 50), size=40)
    wanted = Image.fromarray(PHOTO[:50, :100]).resize((40, 20), Image.Resampling.LANCZOS)
    assert found.dtype == dtype
    assert psnr(np.asarray(wanted), found) > 48
    assert imgpca.decode(data, size=999).shape == PHOTO.shape


def test_neither_clear_pixels_nor_gaps_bleed_into_a_smaller_picture():
    is_clear = np.indices((90, 90)).sum(axis=0) > 80
    cut_out = np.where(is_clear[:, :, None], np.uint8([255, 0, 0, 0]), np.uint8([0, 0, 200, 255]))
    small = imgpca.read(cut_out, size=31)
    assert (small[small[:, :, 3] > 0, :3] == [0, 0, 200]).all()
    heights = imgpca.encode(np.where(is_clear, -9999, 5.0), max_error=0, nodata=-9999)
    assert set(imgpca.decode(heights, size=31).ravel()) == {-9999, 5}


@pytest.mark.parametrize("kind", ["Area", "Point"])
@pytest.mark.parametrize("turn", [0, 20])
def test_georeferencing_follows_a_crop_and_a_shrink(kind, turn):
    place = rasterio.Affine(30, 0, 500_000, 0, -30, 4_600_000) * rasterio.Affine.rotation(turn)
    with rasterio.open("a.tif", "w", "GTiff", 128, 96, 1, "EPSG:32633", place, "uint8") as file:
        file.update_tags(AREA_OR_POINT=kind)
        file.write(GREY[None])
    imgpca.compress("a.tif", "a.pca", k=3, size=64)
    with rasterio.open(
        imgpca.decompress("a.pca", "b.tif", region=(10, 6, 50, 26), size=10)
    ) as file:
        wanted = place * rasterio.Affine.translation(20, 12) * rasterio.Affine.scale(8)
        assert file.shape == (5, 10)
        assert_allclose(file.transform, wanted, atol=1e-6)


def test_dpi_and_exif_follow_and_verify_hears_of_a_shrink(cli):
    tags = Image.Exif()
    tags.update({282: 300, 283: 300, 296: 2, 34665: {40962: 128, 40963: 96}})
    Image.fromarray(PHOTO).save("a.jpg", exif=tags)
    cli("compress", "a.jpg", "--size", 64, "-q", 80)
    cli("decompress", "a.jpg.pca", "--region", "0,0,32,16", "--size", 16, "-o", "b.png")
    restored = Image.open("b.png")
    assert restored.info["dpi"] == pytest.approx((75, 75), abs=0.02)
    stored = Image.open(imgpca.decompress("a.jpg.pca", "c.png")).getexif()
    assert (stored[282], stored.get_ifd(34665)) == (150, {40962: 64, 40963: 48})
    run = cli("verify", "a.jpg.pca", "--originals", "a.jpg", status=1)
    assert "128×96, since it was shrunk to 64×48" in run.stderr
    cli("verify", "a.jpg.pca", "--originals", "a.jpg", "--allow-losses")


def test_info_ends_with_totals(cli):
    os.mkdir("in")
    sizes = [Path(f"in/{k}.pca").write_bytes(imgpca.encode(GREY, k=k)) for k in (1, 2)]
    assert (
        cli("info", "in", "-r")
        .stdout.splitlines()[-1]
        .startswith(f"Total: 2 files, {sum(sizes):,} bytes")
    )


@pytest.fixture
def small_previews(monkeypatch):
    """So that a picture need not be large to get one."""
    monkeypatch.setattr(encoder, "_LEAST_PIXELS", 10_000)
    monkeypatch.setattr(encoder, "_PREVIEW_SIDES", [32])
    monkeypatch.setattr(encoder, "_PREVIEW_SHARE", 0.2)


def test_a_megapixel_has_a_preview_that_size_and_pillow_use(cli, monkeypatch):
    large = np.asarray(Image.fromarray(ASTRONAUT).convert("L").resize((1280, 800)))
    large = np.random.default_rng(0).normal(large, 6).clip(0, 255).astype(np.uint8)
    data = imgpca.encode(large, quality=85, effort=1)
    assert 0 < len(unpack(data)[Tag.PREVIEW]) <= 0.03 * len(data)
    assert json.loads(cli("info", "-", "--json", input=data).stdout)["results"][0]["has_preview"]
    monkeypatch.setattr(
        decoder,
        "decode_tile",
        lambda stored, *a, real=decoder.decode_tile: (
            real(stored, *a) if stored.tiling.count == 1 else pytest.fail("the whole was decoded")
        ),
    )
    wanted = np.asarray(Image.fromarray(large).resize((200, 125), Image.Resampling.LANCZOS))
    assert psnr(wanted, imgpca.decode(data, size=200)) > 31
    imgpca.register_pillow()
    image = Image.open(io.BytesIO(data))
    image.thumbnail((256, 256))
    assert np.asarray(image).shape == (160, 256)
    image = Image.open(io.BytesIO(data))
    assert image.draft(None, (400, 400)) is image.draft(None, (224, 224)) is None
    image.draft("L", (100, 100))
    assert np.asarray(image).shape == (200, 320)


def test_a_preview_is_as_large_as_its_share_buys(monkeypatch):
    monkeypatch.setattr(encoder, "_LEAST_PIXELS", 10_000)
    monkeypatch.setattr(encoder, "_PREVIEW_SIDES", [32, 48, 64, 96, 128, 192, 256])
    sides = []
    for quality in (80, 92, 99):
        data = imgpca.encode(ASTRONAUT, quality=quality, effort=1)
        assert len(unpack(data)[Tag.PREVIEW]) <= 0.03 * len(data)
        sides.append(imgpca.info(unpack(data)[Tag.PREVIEW]).width)
    assert sides[0] < sides[1] < sides[2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("tune", ["eye", "psnr"])
def test_a_budget_that_forces_a_quality_under_10_names_size(tune):
    poor, fair = (len(imgpca.encode(ASTRONAUT, quality=q, tune=tune, effort=1)) for q in (6, 14))
    imgpca.encode(ASTRONAUT, max_bytes=fair, tune=tune, effort=1)
    with pytest.warns(imgpca.ImgpcaWarning, match="quality under 10.*size"):
        imgpca.encode(ASTRONAUT, max_bytes=poor, tune=tune, effort=1)


def test_a_preview_counts_inside_a_budget(small_previews):
    data = imgpca.encode(PHOTO, max_bytes=3000, effort=1)
    assert imgpca.info(data).has_preview
    assert 0.97 * 3000 <= len(data) <= 3000
    assert not imgpca.info(imgpca.encode(PHOTO, max_bytes=300, effort=1)).has_preview


def test_a_preview_shows_nothing_that_is_hidden(small_previews):
    is_clear = (GREY < 60)[:, :, None]
    previews = set()
    for hidden in (PHOTO, ~PHOTO):
        cut_out = np.dstack([np.where(is_clear, hidden, PHOTO), ~is_clear * np.uint8(255)])
        previews.add(unpack(imgpca.encode(cut_out, max_error=0, effort=1))[Tag.PREVIEW])
    assert len(previews) == 1
    assert not imgpca.info(imgpca.encode(PHOTO, k=90)).has_preview


def test_a_zarr_chunk_has_none(small_previews):
    import zarr

    options = {"compressors": None, "serializer": {"name": "imgpca"}}
    zarr.create_array("a.zarr", data=GREY, chunks=GREY.shape, **options)
    assert not imgpca.info("a.zarr/c/0/0").has_preview
