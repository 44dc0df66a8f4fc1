import pickle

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


@pytest.mark.parametrize("shape", [(200, 30), (30, 200), (1100, 1050)])
def test_k_and_whiten_agree_with_a_full_svd(shape):
    matrix = np.random.default_rng(2).normal(size=shape) / np.arange(1, shape[1] + 1)
    ours = imgpca.fit_pca(matrix, k=5, whiten=True)
    theirs = PCA(5, whiten=True, svd_solver="full").fit(matrix)
    assert_allclose(ours.explained_variance_ratio, theirs.explained_variance_ratio_)
    scores = ours.transform(matrix)
    assert_allclose(scores, theirs.transform(matrix), atol=1e-8)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-8)
    assert len(pickle.dumps(ours)) < 8 * 8 * shape[1] + 1000
    with pytest.raises(ValueError, match="keeps"):
        ours.k_for_variance(0.9999)


def test_whitening_does_not_blow_up_rounding():
    matrix = np.random.default_rng(3).normal(size=(6, 20))
    assert np.abs(imgpca.fit_pca(matrix, whiten=True).transform(matrix)[:, -1]).max() < 1e-9


@pytest.mark.parametrize("standardize", [False, True])
def test_batches_give_the_answer_of_one_fit_even_far_from_zero(standardize):
    near = np.random.default_rng(4).integers(-999, 999, (500, 6)) * [1, 2, 0, 4, 5, 6]
    batches = iter(np.split(near + 1e12, [1, 1, 8, 300]))
    ours = imgpca.fit_pca_batches(batches, k=4, standardize=standardize)
    whole = imgpca.fit_pca(near, k=4, standardize=standardize)
    assert_allclose(ours.explained_variance, whole.explained_variance, rtol=1e-12)
    assert_allclose(ours.components, whole.components, atol=1e-10)
    assert_allclose(ours.mean, whole.mean + 1e12, rtol=1e-15)


@pytest.mark.parametrize(
    ("batches", "error", "words"),
    [
        ([], ValueError, "no rows"),
        ([np.eye(3), np.eye(4)], ValueError, "batch 1: it has 4 columns, not 3"),
        ([np.eye(2), [[1, np.inf]]], imgpca.SampleError, r"batch 1: .* at \(0, 1\)"),
        ([np.zeros((1, 20_000))], imgpca.LimitError, "16,384"),
    ],
)
def test_bad_batches_are_named(batches, error, words):
    with pytest.raises(error, match=words):
        imgpca.fit_pca_batches(batches)


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_a_tie_does_not_let_rounding_choose_a_sign():
    for seed in range(50):
        table = np.random.default_rng(seed).normal(size=(30, 2))
        first, second = (imgpca.fit_pca(each, standardize=True) for each in (table, table[::-1]))
        assert_allclose(first.components, second.components)
