import csv
import json

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

import imgpca
from tests.samples import PHOTO, cube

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
