import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

import imgpca


def test_usarrests_agrees_with_r(public_data):
    table = np.loadtxt(
        public_data / "USArrests.csv", delimiter=",", skiprows=1, usecols=range(1, 5)
    )
    pca = imgpca.fit_pca(table)
    assert_allclose(np.trace(pca.covariance), 7261.384, atol=5e-4)
    assert_allclose(pca.explained_variance, [7011.115, 201.992, 42.113, 6.164], atol=5e-4)
    assert_allclose(pca.components[0], [0.0417, 0.9952, 0.0463, 0.0752], atol=5e-5)
    standardised = imgpca.fit_pca(table, standardize=True)
    assert_allclose(standardised.explained_variance, [2.4802, 0.9898, 0.3566, 0.1734], atol=5e-5)


@pytest.mark.parametrize(
    ("rows", "columns", "rank"), [(60, 7, 7), (7, 60, 6), (40, 20, 3), (9, 50, 2)]
)
def test_agrees_with_scikit_learn(rows, columns, rank):
    random = np.random.default_rng(rows)
    matrix = random.normal(size=(rows, rank)) @ random.normal(size=(rank, columns)) + 5
    ours, theirs = imgpca.fit_pca(matrix), PCA(svd_solver="full").fit(matrix)
    assert_allclose(ours.explained_variance, theirs.explained_variance_, atol=1e-10)
    assert_allclose(ours.explained_variance_ratio, theirs.explained_variance_ratio_, atol=1e-10)
    assert_allclose(ours.components[:rank], theirs.components_[:rank], atol=1e-8)
    assert_allclose(ours.transform(matrix, rank), theirs.transform(matrix)[:, :rank], atol=1e-8)
    assert_allclose(ours.covariance, np.cov(matrix.T), atol=1e-10)
    assert_allclose(ours.components @ ours.components.T, np.eye(min(rows, columns)), atol=1e-10)
    assert ours.explained_variance.min() >= 0


@pytest.mark.parametrize("standardize", [False, True])
def test_all_components_rebuild_a_matrix_with_a_constant_column(standardize):
    matrix = np.random.default_rng(1).normal(size=(20, 4)) * [1, 100, 0, 0.01] + 0.1
    pca = imgpca.fit_pca(matrix, standardize=standardize)
    assert_allclose(pca.inverse_transform(pca.transform(matrix)), matrix, atol=1e-10)
    assert pca.explained_variance[-1] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("matrix", "error", "words"),
    [
        ([1, 2, 3], ValueError, "shape"),
        (np.zeros((0, 3)), ValueError, "shape"),
        ([["a"]], TypeError, "real numbers"),
        (
            [[1, 2], [np.nan, np.inf]],
            ValueError,
            r"2 samples are NaN or infinite, the first at \(1, 0\)",
        ),
    ],
)
def test_refuses_what_is_no_matrix(matrix, error, words):
    with pytest.raises(error, match=words):
        imgpca.fit_pca(matrix)


def test_a_masked_array_is_refused_with_the_cause():
    with pytest.raises(imgpca.SampleError, match="3 of its entries are masked"):
        imgpca.fit_pca(np.ma.masked_equal(np.eye(3), 1))
