import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal

import imgpca
from imgpca.codec.container.grid import Grid
from tests.samples import GREY, PHOTO, cube, largest_error, psnr, through

FIELD = np.sqrt(GREY[:40, :50] + np.random.default_rng(0).random((40, 50)), dtype=np.float32)
HOLE = np.hypot(*(np.indices(FIELD.shape) - 20)) < 9
TARGETS = [{}, {"psnr": 45}, {"max_bytes": 900}, {"max_error": 0.05}, {"max_error": 0}, {"k": 20}]


def again(array, **options):
    return imgpca.decode(imgpca.encode(array, **options))


@pytest.mark.parametrize("target", TARGETS)
def test_missing_values_come_back_and_count_for_nothing(target):
    field = np.where(HOLE, np.float32(-9999), FIELD)
    field[0, :3] = np.nan, np.inf, -np.inf
    valid = np.isfinite(field) & ~HOLE
    report = imgpca.compress(field, "a.pca", nodata=-9999, **target)
    decoded = imgpca.read("a.pca")
    assert_array_equal(decoded[~valid], field[~valid])
    assert largest_error(decoded[valid], field[valid]) <= target.get("max_error", 3)
    reached = psnr(field[valid], decoded[valid], float(np.ptp(field[valid])))
    assert (
        report.metrics.psnr
        == pytest.approx(reached)
        == imgpca.compare(field, "a.pca", nodata=-9999).psnr
    )
    assert reached >= target.get("psnr", 33)


@pytest.mark.parametrize("target", [{"max_error": 1}, {"max_error": 3}, {"quality": 20}, {"k": 2}])
@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_no_valid_sample_turns_into_nodata(target, dtype):
    noise = np.random.default_rng(0).integers(-6, 7, (30, 30)).astype(dtype)
    decoded = again(noise, nodata=0, **target)
    assert_array_equal(decoded == 0, noise == 0)
    assert largest_error(decoded, noise) <= target.get("max_error", 12)


def test_a_masked_array_comes_back_masked():
    masked = np.ma.MaskedArray(cube(9, 8, 5), np.random.default_rng(0).random((9, 8, 5)) < 0.3)
    decoded = again(masked, max_error=0)
    assert_array_equal(decoded.mask, masked.mask)
    assert_array_equal(decoded.compressed(), masked.compressed())
    assert again(np.ma.masked_all((3, 4))).mask.all()
    assert np.isnan(again(np.full((3, 4, 2), np.nan), relative_error=0.1)).all()


def test_a_grid_shows_gaps_and_measures_the_rest():
    figure = imgpca.grid(np.where(HOLE, np.nan, FIELD), ks=39)
    assert set(np.unique(figure.axes[0].images[0].get_array()[HOLE])) == {215, 255}


@pytest.mark.parametrize("target", [{"max_error": 0.5}, {"quality": 60}])
def test_a_geotiff_keeps_its_place_on_earth(target):
    heights = np.array([np.where(HOLE, np.float32(-9999), FIELD * n) for n in (9, 30)])
    place = {
        "crs": "EPSG:32633",
        "transform": rasterio.Affine(30, 2, 5e5, 1, -30, 46e5),
        "nodata": -9999,
    }
    with rasterio.open(
        "a.tif", "w", count=2, height=40, width=50, dtype="float32", **place
    ) as file:
        file.write(heights)
        file.descriptions, file.units, file.scales = ("ground", "roof"), ("m", "ft"), (1, 0.5)
    with (
        rasterio.open("a.tif") as before,
        rasterio.open(through("a.tif", "b.tif", **target)) as after,
    ):
        for name in (*place, "descriptions", "units", "scales"):
            assert getattr(after, name) == getattr(before, name)
        assert_array_equal(after.read_masks(), before.read_masks())
        assert largest_error(after.read(), heights) <= target.get("max_error", 40)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((), None),
        ((50,), None),
        ((20, 3), 1),
        ((3, 9, 8), 0),
        ((9, 4, 8), -2),
        ((2, 3, 9, 8), None),
        ((2, 9, 8, 3), 3),
        ((2, 1, 3, 4, 5), 0),
    ],
)
def test_any_number_of_axes(shape, axis):
    array = np.random.default_rng(0).integers(0, 99, shape, np.uint8)
    facts = imgpca.info(file := imgpca.encode(array, max_error=2, channel_axis=axis))
    assert (facts.shape, facts.has_alpha) == (shape, False)
    assert largest_error(imgpca.decode(file), array) <= 2
    assert imgpca.compare(array, imgpca.decode(file), channel_axis=axis).max_error <= 2
    assert_array_equal(np.load(through(array, "b.npy", max_error=0, channel_axis=axis)), array)
    if len(shape) > 2:
        assert_array_equal(tifffile.imread(imgpca.decompress("through.pca", "b.tif")), array)


def test_anything_that_numpy_takes():
    import xarray

    for source in (GREY[:5, :6].tolist(), xarray.DataArray(GREY[:5, :6])):
        assert_array_equal(again(source, max_error=0), GREY[:5, :6])


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8"])
@pytest.mark.parametrize("bound", [0, 3, 10**7])
def test_wide_integers(dtype, bound):
    limits = np.iinfo(dtype)
    whole = np.random.default_rng(0).integers(limits.min, limits.max, (9, 11), dtype, True)
    whole[0, :2] = limits.min, limits.max
    for array in (whole, limits.max - GREY[:20, :20].astype(dtype) * 999):
        decoded = again(array, max_error=bound)
        assert decoded.dtype == array.dtype
        assert np.abs(decoded.astype(object) - array.astype(object)).max() <= bound
    assert psnr(whole, again(whole, k=8), float(limits.max)) > 100


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_every_float_array_bit_for_bit(dtype):
    any_bits = np.frombuffer(np.random.default_rng(0).bytes(2400), dtype).reshape(10, -1)
    zeros = np.array([[0.0, -0.0, 1, np.finfo(dtype).smallest_subnormal]], dtype)
    for array in (any_bits, zeros, np.log(FIELD / 9).astype(dtype), np.tile(zeros, (30, 9))):
        assert again(array, max_error=0).tobytes() == array.tobytes()


def test_few_values_cost_no_more_than_their_ranks():
    ranks = GREY // 3
    values = (np.cumsum(np.random.default_rng(0).integers(40, 90, 86)) - 999).astype(np.int16)
    file = imgpca.encode(values[ranks], max_error=0)
    assert_array_equal(imgpca.decode(file), values[ranks])
    assert len(file) < len(imgpca.encode(ranks, max_error=0)) + 200


@pytest.mark.parametrize(
    ("array", "bounds"),
    [(PHOTO, [0, 4, 9]), (PHOTO * np.array([1e-9, 1.1, 1e9]) + np.pi, [2e-9, 0, 9e9])],
)
def test_a_bound_for_each_band(array, bounds):
    errors = np.abs(again(array, max_error=bounds) - array * 1.0).max(axis=(0, 1))
    assert (errors <= bounds).all()
    assert (errors >= np.multiply(bounds, 0.8)).all()
    with pytest.raises(ValueError, match="2 values, but the image has 3 bands"):
        imgpca.encode(array, max_error=[1, 2])


def test_bounds_follow_the_channel_axis():
    array = np.moveaxis(cube(12, 13, 6), 2, 0).reshape(2, 3, 12, 13)
    errors = np.abs(again(array, max_error=[0, 9], channel_axis=0) - array * 1.0)
    assert errors.max(axis=(1, 2, 3)).tolist() == [0, 9]


def test_relative_error_goes_by_each_bands_range(cli):
    array = np.dstack([FIELD * 1e-6, np.where(HOLE, np.nan, FIELD + 300), np.full_like(FIELD, 0.1)])
    np.save("a.npy", np.moveaxis(array, 2, 0))
    cli("compress", "a.npy", "--relative-error", 0.01, "--channel-axis", 0)
    errors = np.nanmax(np.abs(np.moveaxis(imgpca.read("a.npy.pca"), 0, 2) - array), axis=(0, 1))
    bounds = 0.01 * (np.nanmax(array, axis=(0, 1)) - np.nanmin(array, axis=(0, 1)))
    assert ((0.8 * bounds <= errors) & (errors <= bounds)).all()


def test_gaps_do_not_hide_that_floats_are_whole_numbers():
    whole = GREY[:40, :50].astype(np.float32)
    sizes = [
        len(imgpca.encode(each, max_error=0)) for each in (np.where(HOLE, np.nan, whole), whole)
    ]
    assert sizes[0] < sizes[1] + 100


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("share", [6e-8, 3e-7, 0.5, 1])
def test_floats_from_the_lowest_value_to_the_highest(dtype, share):
    largest = np.finfo(dtype).max
    array = (np.random.default_rng(0).uniform(-1, 1, (24, 28)) * largest).astype(dtype)
    array[0, :2] = -largest, largest
    report = imgpca.compress(array, "a.pca", relative_error=share, effort=1)
    halves = np.abs(imgpca.read("a.pca").astype("f8") / 2 - array.astype("f8") / 2)
    assert halves.max() <= share * float(largest)
    assert report.metrics.psnr > 0


def test_a_file_that_would_be_refused_never_leaves_the_encoder(monkeypatch):
    monkeypatch.setattr(Grid, "to_bytes", lambda _: b"")
    with pytest.raises(imgpca.SampleError, match="cannot be stored"):
        imgpca.encode(np.eye(9), max_error=0)


def test_any_psnr_is_reached_far_from_zero():
    array = 1e14 + np.random.default_rng(0).normal(size=(24, 28))
    assert imgpca.compress(array, "a.pca", psnr=70, effort=1).metrics.psnr >= 70


def test_a_batch_of_pictures_is_coded_as_pictures():
    batch = np.array([PHOTO[:48, :64], PHOTO[48:, 64:]])
    data = imgpca.encode(batch, max_error=0, effort=1)
    assert (imgpca.info(data).height, imgpca.info(data).width) == (48, 64)
    assert np.array_equal(imgpca.decode(data), batch)
