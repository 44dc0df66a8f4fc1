import csv
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import rasterio
import scipy.linalg
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

import imgpca
from tests.samples import ASTRONAUT, CROP, PHOTO, cube, raster

CUBE = cube(300, 40, 12)
PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 500_000, 0, -30, 4_600_000)}


@pytest.fixture(autouse=True)
def many_strips(monkeypatch):
    monkeypatch.setattr("imgpca.bands._STRIP", 10_000)


@pytest.mark.parametrize("standardize", [False, True])
def test_agrees_with_scikit_learn(standardize):
    pixels = CUBE.reshape(-1, 12) / (CUBE.reshape(-1, 12).std(axis=0, ddof=1) if standardize else 1)
    theirs = PCA(3, svd_solver="full").fit(pixels)
    ours = imgpca.decompose_bands(
        np.moveaxis(CUBE, 2, 0), k=3, standardize=standardize, channel_axis=0
    )
    assert_allclose(ours.pca.explained_variance_ratio, theirs.explained_variance_ratio_)
    assert_allclose(ours.scores.reshape(-1, 3), theirs.transform(pixels), atol=1e-7)
    rebuilt = ours.reconstruct(3)
    assert (rebuilt.shape, rebuilt.dtype) == ((12, 300, 40), np.uint16)
    assert np.abs(np.moveaxis(rebuilt, 0, 2) - CUBE.astype(int)).mean() < 4
    with pytest.raises(ValueError, match="more than the 3"):
        ours.reconstruct(4)


@pytest.mark.parametrize("kind", ["nan", "nodata", "mask"])
def test_missing_pixels_are_left_out_and_stay_missing(kind):
    gaps = np.zeros(CUBE.shape, bool)
    gaps[:30], gaps[100:104, 5:9, 7] = True, True
    image = {
        "nan": np.where(gaps, np.nan, CUBE),
        "nodata": np.where(gaps, 0, CUBE),
        "mask": np.ma.MaskedArray(CUBE, gaps),
    }[kind]
    bands = imgpca.decompose_bands(image, nodata=0 if kind == "nodata" else None)
    whole = ~gaps.any(axis=2)
    assert_allclose(bands.pca.explained_variance, PCA().fit(CUBE[whole]).explained_variance_, 1e-6)
    assert_array_equal(np.isnan(bands.scores).all(axis=2), ~whole)
    rebuilt = bands.reconstruct(2)
    assert_array_equal(np.ma.filled(np.isnan(rebuilt) | (rebuilt == 0), True), gaps)


def test_a_band_that_is_wholly_missing_is_named():
    with pytest.raises(imgpca.SampleError, match="wholly missing: 3, counting"):
        imgpca.decompose_bands(np.where(np.arange(12) == 2, np.nan, CUBE))


def test_the_plots_take_it():
    bands = imgpca.decompose_bands(PHOTO)
    assert len(imgpca.plot_components(bands).axes) == 3
    assert len(imgpca.plot_variance(bands).axes[0].patches) == 3


@pytest.mark.parametrize("order", ["little", "big"])
@pytest.mark.parametrize("k", [1, 3])
def test_the_command_puts_the_components_where_gdal_found_the_source(cli, order, k):
    stored = np.moveaxis(CUBE, 2, 0).copy()
    stored[4, 10:20, 3:9] = 7
    options = {"dtype": "uint16", "nodata": 7, "endianness": order, **PLACE}
    with rasterio.open("scene.tif", "w", "GTiff", 40, 300, 12, **options) as file:
        file.write(stored)
    [result] = json.loads(cli("bands", "scene.tif", "-k", k, "-o", "out", "--json").stdout)[
        "results"
    ]
    assert (result["k"], result["pixels"]) == (k, 300 * 40 - 60)
    bands = imgpca.decompose_bands("scene.tif", k=k)
    with rasterio.open("out/components.tif") as file:
        assert (file.crs, file.transform) == (PLACE["crs"], PLACE["transform"])
        assert file.dtypes == ("float32",) * k
        assert_allclose(np.moveaxis(file.read(), 0, 2), bands.scores, atol=1e-3)
        assert_array_equal(file.read_masks(1) == 0, stored[4] == 7)
    loadings = np.loadtxt("out/loadings.csv", delimiter=",", skiprows=1)
    assert_allclose(loadings[:, 1:], bands.pca.components.T, atol=1e-9)
    with open("out/variance.csv") as file:
        assert float(list(csv.DictReader(file))[-1]["cumulative_share"]) == pytest.approx(1)
    assert "already exists" in cli("bands", "scene.tif", "-o", "out", status=1).stderr


def test_the_teaching_calls_take_channel_axis_and_nodata():
    stack = np.moveaxis(CUBE[:20, :, :4], 2, 0).copy()
    stack[:, :3] = 0
    options = {"channel_axis": 0, "nodata": 0}
    decomposition = imgpca.decompose(stack, **options)
    assert len(decomposition.channels) == 4
    assert_array_equal(decomposition.reconstruct(1) == 0, stack == 0)
    assert "40×20, 4 bands" in imgpca.gallery(stack, "site", ks=2, **options).read_text("utf-8")
    texts = imgpca.grid(stack, ks=2, **options).findobj(lambda each: hasattr(each, "get_text"))
    assert any("40×20, 4 bands" in text.get_text() for text in texts)


def noisy_cube():
    """Two signals in 30 bands, and a third band of noise that is stronger than either."""
    random = np.random.default_rng(0)
    sigma = np.where(np.arange(30) == 2, 300, np.linspace(2, 6, 30))
    signal = random.normal(size=(64, 64, 2)) @ random.normal(size=(2, 30)) * 10
    return random.normal(signal + 1000, sigma), sigma


def test_mnf_solves_the_eigenproblem_of_signal_over_noise():
    image, sigma = noisy_cube()
    fit = imgpca.decompose_bands(image, mnf=True)
    assert fit.pca.scale == pytest.approx(sigma, rel=0.2)
    rows = image.reshape(-1, 30)
    ratios, vectors = scipy.linalg.eigh(np.cov(rows.T), np.diag(fit.pca.scale**2))
    assert fit.pca.explained_variance == pytest.approx(ratios[::-1])
    assert np.abs(fit.scores[:, :, 0].ravel()) == pytest.approx(
        np.abs((rows - rows.mean(axis=0)) @ vectors[:, -1])
    )
    assert fit.reconstruct(30) == pytest.approx(image)
    assert abs(imgpca.decompose_bands(image).pca.components[0, 2]) > 0.99
    assert abs(fit.pca.components[0, 2]) < 0.01


def test_excluded_bands_take_no_part():
    image, _ = noisy_cube()
    image[:, :, 5] = np.nan
    fit = imgpca.decompose_bands(image, exclude=np.array([5, 2, 2]))
    assert fit.scores == pytest.approx(imgpca.decompose_bands(np.delete(image, [2, 5], 2)).scores)
    assert np.array_equal(fit.reconstruct(1)[:, :, [2, 5]], image[:, :, [2, 5]], equal_nan=True)
    for options, message in (
        ({"exclude": range(30)}, "names every band"),
        ({"exclude": [30]}, "past the last of the image's 30"),
        ({"exclude": [-1]}, "at least 0"),
        ({"mnf": True, "standardize": True}, "give one"),
    ):
        with pytest.raises(ValueError, match=message):
            imgpca.decompose_bands(image, **options)


def test_more_bands_than_pixels_needs_no_covariance_of_the_bands():
    image = np.random.default_rng(0).normal(size=(8, 8, 4000))
    tracemalloc.start()
    fit = imgpca.decompose_bands(image, k=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2
    assert fit.pca.components == pytest.approx(
        imgpca.fit_pca(image.reshape(64, -1), k=5).components
    )


def geotiff(name, bands):
    count, height, width = bands.shape
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 4e6)}
    file = rasterio.open(
        name, "w", width=width, height=height, count=count, dtype=bands.dtype, **place
    )
    file.write(bands)
    return file


def test_the_command_labels_its_loadings_and_saves_its_basis(cli):
    image = noisy_cube()[0][:, :, :6]
    with geotiff("a.tif", image.transpose(2, 0, 1)) as file:
        for band, name in enumerate(["=blue", "grün", "R&D", "$nir$", "swir", "tir"], 1):
            file.set_band_description(band, name)
            file.update_tags(band, wavelength=400 + 50 * band, wavelength_units="nm")
    assert "Signal to noise" in cli("bands", "a.tif", "--mnf", "--exclude", "5-6", "-k", "2").stdout
    table = pd.read_csv("a-bands/loadings.csv")
    assert list(table) == ["band", "pc1", "pc2", "wavelength", "name"]
    assert list(table.wavelength) == [450, 500, 550, 600]
    assert list(table.name) == ["'=blue", "grün", "R&D", "$nir$"]
    scores = imgpca.load_pca("a-bands/basis.npz").transform(image[:, :, :4])
    assert scores == pytest.approx(imgpca.read("a-bands/components.tif"), abs=1e-4)
    channels = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP", "RFP"]}}
    tifffile.imwrite("b.ome.tif", image.T[:3], metadata=channels, photometric="minisblack")
    cli("bands", "b.ome.tif", "--exclude", "2", "-o", "b")
    assert pd.read_csv("b/loadings.csv")[["band", "name"]].values.tolist() == [
        [1, "DAPI"],
        [3, "RFP"],
    ]


@pytest.mark.parametrize("is_inside", [True, False], ids=["in the file", "beside it"])
def test_pixels_under_a_geotiffs_mask_are_left_out(cli, is_inside):
    is_valid = np.tri(*PHOTO.shape[:2], dtype=bool)
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_inside),
        geotiff("a.tif", PHOTO.transpose(2, 0, 1)) as file,
    ):
        file.write_mask(is_valid)
        file.build_overviews([2])
    assert cli("bands", "a.tif").stderr == ""
    assert np.array_equal(np.isfinite(imgpca.read("a-bands/components.tif")[:, :, 0]), is_valid)
    assert imgpca.decompose_bands("a.tif").pca.mean == pytest.approx(PHOTO[is_valid].mean(axis=0))


@pytest.mark.parametrize("command", ["reconstruct", "grid"])
def test_a_cube_by_columns_points_to_bands(cli, photo, command):
    np.save("a.npy", noisy_cube()[0][:16, :16, :5])
    assert (
        "columns; for a PCA across its 5 bands, use `imgpca bands`"
        in cli(command, "a.npy", "-k", "2").stderr
    )
    assert cli(command, photo, "-k", "2").stderr == ""


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_a_fourth_band_is_a_band():
    four = np.dstack([CROP, ASTRONAUT[:64, :96, 1]])
    for image in (four, raster("infrared.tif", np.moveaxis(four, 2, 0))):
        assert imgpca.decompose_bands(image).pca.mean.size == 4
    four[:, :, 3] = 255 * (four[:, :, 3] > 99)
    assert imgpca.decompose_bands(raster("cut.tif", np.moveaxis(four, 2, 0))).pca.mean.size == 3


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
@pytest.mark.parametrize("dtype", ["f8", "i2"])
def test_a_mended_band_hides_no_noise(dtype):
    spectra = 0.33 + 0.2 * np.sin(np.outer([0.05, 0.11, 0.23], 3 * np.arange(24)))
    cube = np.random.default_rng(0).normal(ASTRONAUT[:192:2, :192:2] @ spectra, 10).astype(dtype)
    cube[:, :, 5] = (cube[:, :, 4] + cube[:, :, 6]) / 2
    noise = imgpca.decompose_bands(cube, mnf=True).pca.scale
    assert_allclose(noise[3:8], [10, 10, 7.1, 10, 10], rtol=0.15)
