"""Arrays as people hold them. A wrong guess may cost bytes, but never data."""

import warnings
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import rasterio
import tifffile
import xarray
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage

import imgpca
from tests.samples import ASTRONAUT, CROP, MAP_PLACE, PHOTO, encoded, raster

pytestmark = pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
SMOOTH = ndimage.gaussian_filter(PHOTO.mean(axis=2), 2)
INFRARED = np.dstack([PHOTO, PHOTO[:, :, 0] // 2 * (np.median(SMOOTH) < SMOOTH)])


def classes(count, field=SMOOTH):
    return np.digitize(field, np.quantile(field, np.linspace(0, 1, count + 1)[1:-1])).astype("u1")


def made_up(dice):
    """An array with its channels last, and whether it is a photo."""
    height, width = dice.choice([1, 7, 15, 24, 41, 50], 2)
    channels = dice.choice([*range(1, 21), 1, 2, 3, 3, 4, 4])
    dtype = np.dtype(dice.choice(["u1", "u1", "u1", "i1", "u2", "i2", "i8", "f2", "f4", "f8"]))
    top, left = dice.integers(100, 200, 2)
    photo = ASTRONAUT[top : top + height, left : left + width]
    fields = photo @ dice.dirichlet(np.ones(3), channels).T
    kind = dice.choice(["one-hot", "classes", "smooth", "photo"])
    if kind == "one-hot":
        array = np.eye(channels)[classes(channels, fields[:, :, 0])] * dice.choice([1, 127])
    elif kind == "classes":
        array = dice.permutation(120)[classes(dice.integers(2, 65), fields)]
    else:
        array = np.resize(photo.T, (channels, width, height)).T if kind == "photo" else fields
        array = array / (255 if dtype.kind == "f" else 2 if dtype == "i1" else 1)
    array = array.astype(dtype)
    if dice.random() < 0.3:
        return np.ma.MaskedArray(array, fields > np.quantile(fields, 0.7)), False
    is_rich = kind in ("smooth", "photo") and min(height, width) >= 16
    return array, is_rich and dtype == "u1" and channels in (1, 3)


@pytest.mark.parametrize(
    "seed", [*range(25), *(pytest.param(n, marks=pytest.mark.slow) for n in range(25, 300))]
)
def test_anything_but_a_photo_comes_back_bit_for_bit(seed):
    dice = np.random.default_rng(seed)
    last, is_photo = made_up(dice)
    height, width, channels = last.shape
    first = np.moveaxis(last, 2, 0)
    first_is_clear = 2 * channels <= min(height, width) and width > 4
    last_is_clear = height > max(4, min(width, channels) // 2) and width != channels
    is_first = first_is_clear and dice.random() < 0.5
    array = first if is_first else last
    data = imgpca.encode(array, effort=1)
    if not is_photo:
        back = imgpca.decode(data)
        assert_array_equal(np.ma.getdata(back), np.ma.getdata(array), strict=True)
        assert_array_equal(np.ma.getmaskarray(back), np.ma.getmaskarray(array))
    if not is_photo and (is_first or last_is_clear):
        top, left = dice.integers(height), dice.integers(width)
        crop = imgpca.decode(data, region=(left, top, width, height))
        wanted = first[:, top:, left:] if is_first else last[top:, left:]
        assert_array_equal(np.ma.getdata(crop), np.ma.getdata(wanted))
        assert_array_equal(np.ma.getmaskarray(crop), np.ma.getmaskarray(wanted))
    if first_is_clear and last_is_clear and not np.ma.getmaskarray(last).any(axis=2).all():
        one, other = (imgpca.decompose_bands(each).pca for each in (first, last))
        assert_allclose(one.mean, other.mean)
        assert_allclose(one.explained_variance, other.explained_variance, atol=1e-7)


@pytest.mark.parametrize(
    ("shape", "bands"),
    [((13, 26, 40), 13), ((30, 20, 20), 30), ((3, 5, 9), 3), ((14, 26, 40), 40), ((20, 20, 20), 20),
     ((20, 20, 50), 50), ((8, 40, 4), 4)],
)  # fmt: skip
def test_the_shape_tells_where_the_bands_are(shape, bands):
    assert imgpca.info(imgpca.encode(np.zeros(shape), effort=1)).bands == bands


@pytest.mark.parametrize(
    ("names", "size"),
    [
        ("band y x", (9, 30)),
        ("y x band", (6, 9)),
        ("lat time lon", (6, 30)),
        ("a channel b", (6, 30)),
    ],
)
def test_an_xarrays_names_decide(names, size):
    array = xarray.DataArray(np.random.default_rng(0).random((6, 9, 30)), dims=names.split())
    facts = imgpca.info(data := imgpca.encode(array, effort=1))
    assert (facts.height, facts.width) == size
    assert_array_equal(imgpca.decode(data), array)
    assert imgpca.compare(array, array.values).max_error == 0


def test_bands_first_are_denoised_and_compared_as_bands():
    last = np.random.default_rng(0).normal(PHOTO[:40, :48] @ np.linspace(0, 1, 39).reshape(3, 13))
    first = np.moveaxis(last, 2, 0)
    assert_allclose(
        imgpca.denoise(first, effort=1), np.moveaxis(imgpca.denoise(last, effort=1), 2, 0)
    )
    assert imgpca.compare(first, first + 1).ssim == pytest.approx(
        imgpca.compare(last, last + 1).ssim
    )


@pytest.mark.parametrize(
    "array", [INFRARED, (INFRARED / 700).astype("f4"), np.eye(4, dtype="u1")[classes(4)] * 255]
)
@pytest.mark.parametrize("is_tiff", [False, True])
def test_a_fourth_channel_that_is_no_opacity_is_a_band(array, is_tiff):
    tifffile.imwrite("a.tif", array, photometric="rgb", extrasamples=["unassalpha"])
    source = "a.tif" if is_tiff else array
    assert len(imgpca.decompose(source).channels) == 4
    data = imgpca.encode(source, effort=1)
    assert_array_equal(
        imgpca.read(imgpca.decompress(data, "b.tif", region=(0, 0, 90, 80))), array[:80, :90]
    )


def test_an_error_in_the_fourth_band_counts_in_full():
    reflectance = (INFRARED / 700).astype("f4")
    changed = reflectance + np.float32([0, 0, 0, 0.05])
    assert imgpca.compare(reflectance, changed).max_error == pytest.approx(0.05)


def test_alpha_that_is_stated_or_stored_stays_alpha():
    veil = Image.fromarray(INFRARED)
    veil.save("veil.tif")
    for source in (veil, Image.open("veil.tif"), encoded(INFRARED, "PNG")):
        assert imgpca.info(data := imgpca.encode(source, lossless=True, effort=1)).has_alpha
        assert len(imgpca.decompose(data).channels) == 3


def test_a_palette_image_keeps_its_indices():
    radar = Image.fromarray(SMOOTH.astype("u1"))
    radar.putpalette(np.random.default_rng(0).bytes(768))
    radar.save("radar.png")
    for options, name in (({}, "back.png"), ({"size": 64}, "small.png")):
        with Image.open(imgpca.decompress(imgpca.encode("radar.png", **options), name)) as back:
            assert_array_equal(back, radar.resize(back.size, Image.Resampling.NEAREST))
            assert back.getpalette() == radar.getpalette()


@pytest.mark.parametrize("scale", [1, 10])
def test_a_map_of_classes_is_shrunk_to_classes_even_from_its_preview(scale):
    cover = np.uint8([11, 21, 41, 82, 95])[classes(5, ndimage.zoom(SMOOTH, scale, order=1))]
    for small in (imgpca.read(cover, size=50), imgpca.decode(imgpca.encode(cover), size=50)):
        assert set(np.unique(small)) == {11, 21, 41, 82, 95}


@pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")
def test_values_under_a_mask_are_kept_but_never_shown():
    values = SMOOTH.astype("f4")
    values[0, :3], values[1, 0] = (np.nan, np.inf, np.nan), np.nan
    mask = SMOOTH > 150
    mask[0, :3], mask[1, 0] = True, False
    array = np.ma.MaskedArray(values, mask, fill_value=-1)
    back = imgpca.decode(data := imgpca.encode(array, lossless=True))
    assert_array_equal(back.data, values)
    assert_array_equal(back.mask, mask)
    assert back.fill_value == -1
    imgpca.decompress(data, "crop.tif", region=(0, 0, 99, 90))
    assert set(tifffile.imread("crop.tif", key=0)[mask[:90, :99]]) == {-1}


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("stated", ["-3.40282e+38", "-3.4e+38", "9.96921e+36", "-9999.9", "0"])
def test_a_float_nodata_matches_as_it_does_in_gdal(dtype, stated):
    values = SMOOTH.astype(dtype)
    values[0, :6] = float(stated) * (1 - np.array([0, 1e-9, 2e-7, 4e-7, 6e-7, 1e-4]))
    values[1, :3] = np.finfo("f4").min, 9.969209968386869e36, 1e-30
    tifffile.imwrite("a.tif", values, extratags=[(42113, "s", 0, stated)])
    with pytest.warns(rasterio.errors.NotGeoreferencedWarning), rasterio.open("a.tif") as file:
        is_missing = file.read_masks(1) == 0
    assert_array_equal(np.isnan(imgpca.decompose_bands("a.tif").scores[:, :, 0]), is_missing)
    back = imgpca.decode(imgpca.encode("a.tif", relative_error=0.01, effort=1))
    assert_array_equal(back[is_missing], values[is_missing])
    if np.abs(values[~is_missing]).max() < 1e3:
        assert np.abs(back - values).max() < 3


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
@pytest.mark.parametrize(
    "array",
    [
        CROP[:, :, 0] // 4,
        CROP[:, :, 0] * np.uint16(9),
        CROP * np.uint16(257),
        np.c_[100_000 + np.arange(50), np.random.default_rng(0).random((50, 6))],
        np.dstack([CROP, CROP]),
        np.stack([CROP, CROP[::-1]]),
    ],
    ids=["classes", "deep", "deep colour", "table", "bands", "frames"],
)
def test_measurements_are_exact_unless_a_quality_is_given(array):
    assert_array_equal(imgpca.decode(imgpca.encode(array)), array, strict=True)
    assert imgpca.info(imgpca.encode(array, quality=20)).max_error is None


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_pictures_stay_lossy():
    deep_photo = bytes(imagecodecs.avif_encode(CROP * np.uint16(4), 95, bitspersample=10))
    for image in (CROP, CROP[:, :, 0], np.moveaxis(CROP, 2, 0), deep_photo):
        with warnings.catch_warnings(action="ignore"):
            assert imgpca.info(imgpca.encode(image)).method == "blocks"


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_a_map_is_exact_and_comes_back_in_its_place():
    imgpca.compress(raster("map.tif", np.moveaxis(CROP, 2, 0)), "kept.pca")
    with rasterio.open(imgpca.decompress("kept.pca")) as back:
        assert (back.driver, back.transform) == ("GTiff", rasterio.Affine(*MAP_PLACE))
        assert_array_equal(back.read(), np.moveaxis(CROP, 2, 0))
    Image.fromarray(CROP).save("aerial.png")
    Path("aerial.pgw").write_text("1\n0\n0\n-1\n5\n4\n")
    assert imgpca.compress("aerial.png").metrics.max_error == 0


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_channels_may_come_first():
    data = imgpca.encode(np.moveaxis(CROP, 2, 0))
    assert len(data) < 1.02 * len(imgpca.encode(CROP))
    assert imgpca.decode(data, size=48).shape == (3, 32, 48)
    imgpca.decompress(data, "back.tif")
    assert_array_equal(tifffile.imread("back.tif"), imgpca.decode(data))
    tifffile.imwrite("thin.tif", np.zeros((9, 3, 20), "u1"), photometric="minisblack")
    assert imgpca.read("thin.tif").shape == (3, 20, 9)


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_floats_from_matplotlib_are_a_picture_with_alpha():
    Image.fromarray(CROP).convert("RGBA").save("opaque.png")
    floats = imread("opaque.png")
    assert len(imgpca.decompose(floats).channels) == 3
    assert len(imgpca.decompose(floats * 2).channels) == 4
    shown = imgpca.grid(floats, ks=3).axes[0].images[0].get_array()
    assert_array_equal(shown, CROP)
