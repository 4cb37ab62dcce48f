"""Sparse input gives the bits of the same rows written out."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import nearkit


def make_rows(dtype):
    random = np.random.default_rng(0)
    return (random.integers(1, 9, (200, 60)) * (random.random((200, 60)) < 0.2)).astype(dtype)


@pytest.mark.parametrize("container", [scipy.sparse.csr_matrix, scipy.sparse.csc_array, scipy.sparse.coo_array])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, bool])
@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_the_estimator_has_the_dense_bits(container, dtype, metric):
    rows = make_rows(dtype)
    matrix = container(rows)
    dense, sparse = (nearkit.KMeans(7, random_state=1, metric=metric).fit(X) for X in (rows, matrix))
    for name in ("cluster_centers_", "labels_", "scores_", "inertia_", "n_features_in_"):
        assert_array_equal(getattr(sparse, name), getattr(dense, name))
    for method in (dense.predict, dense.transform, dense.score):
        assert_array_equal(method(matrix), method(rows), strict=True)


def test_unsorted_and_repeated_entries_are_summed_in_a_copy():
    matrix = scipy.sparse.csr_array(([1.0, 2.0, 4.0, 8.0], [2, 0, 2, 1], [0, 3, 4]), shape=(2, 3))
    assert_array_equal(nearkit.kmeans(matrix, 1).centers, [[1, 4, 2.5]])
    assert_array_equal(matrix.indices, [2, 0, 2, 1])


@pytest.mark.parametrize("columns", [[2, 0, 1], [2, 2, 1]])
def test_a_stale_canonical_flag_is_not_believed(columns):
    matrix = scipy.sparse.csr_array(([1.0, 2.0, 4.0], [0, 2, 1], [0, 2, 2, 3]), shape=(3, 3))
    assert matrix.has_canonical_format
    matrix.indices[:] = columns
    assert_array_equal(nearkit.kmeans(matrix, 1).centers, nearkit.kmeans(matrix.toarray(), 1).centers)
    assert_array_equal(matrix.indices, columns)


def test_the_functions_take_sparse_rows():
    rows = make_rows(np.float32)
    matrix = scipy.sparse.csr_array(rows)
    dense, sparse = (nearkit.kmeans_plusplus(X, 5, random_state=0) for X in (rows, matrix))
    assert_array_equal(sparse[0], dense[0], strict=True)
    assert_array_equal(nearkit.assign(matrix, dense[0]).distances, nearkit.assign(rows, dense[0]).distances)
    assert nearkit.kmeans(scipy.sparse.csr_array((4, 3)), 1).inertia == 0


def test_equal_rows_are_at_a_cosine_distance_of_zero():
    rows = make_rows(np.float64) / 7
    assert nearkit.assign(scipy.sparse.csr_array(rows), rows, metric="cosine").inertia == 0


def test_errors_name_the_place():
    rows = make_rows(np.float64)
    rows[150, 7] = np.nan
    with pytest.raises(ValueError, match="data: row 150, column 7 is NaN"):
        nearkit.KMeans(2).fit(scipy.sparse.csr_array(rows))
    with pytest.raises(ValueError, match="X has 5 features"):
        nearkit.KMeans(2).fit(rows[:9]).predict(scipy.sparse.csr_array(rows[:9, :5]))


@pytest.fixture(params=[1, 37, 1000])
def block_rows(request, monkeypatch):
    monkeypatch.setattr(nearkit._sparse.SparseRows, "block_rows", request.param)
    return request.param


@pytest.mark.parametrize(("metric", "radius"), [("euclidean", 21), ("cosine", 0.6)])
@pytest.mark.parametrize("zeros", [0, 6000], ids=["in an index", "in place"])
def test_neighbors_have_the_dense_bits(block_rows, metric, radius, zeros):
    rows = np.pad(make_rows(np.float32)[: 12 if block_rows == 1 else 100], [(0, 0), (zeros, 0)])
    rows[1:9] = rows[0]  # More copies than neighbours.
    matrix = scipy.sparse.coo_array(rows)
    dense, sparse = (nearkit.NearestNeighbors(metric=metric, radius=radius).fit(X) for X in (rows, matrix))
    for model, queries, same in [
        (sparse, None, None),
        (sparse, rows, rows),
        (sparse, matrix, rows),
        (dense, matrix, rows),
    ]:
        for method in ("kneighbors_graph", "radius_neighbors_graph"):
            ours, expected = (
                getattr(model, method)(queries, mode="distance"),
                getattr(dense, method)(same, mode="distance"),
            )
            assert expected.nnz > len(rows)
            for name in ("indptr", "indices", "data"):
                assert_array_equal(getattr(ours, name), getattr(expected, name))
    expected = nearkit.pairwise_distances_argmin_min(rows + 1, rows, metric=metric)
    for X in (rows + 1, scipy.sparse.csr_array(rows + 1)):
        for Y in (rows, matrix):
            assert_array_equal(nearkit.pairwise_distances_argmin_min(X, Y, metric=metric), expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_long_sparse_base_is_searched_in_place(metric):
    random = np.random.default_rng(0)
    rows = random.integers(1, 4, (4500, 300)) * (random.random((4500, 300)) < 0.02) / 7
    rows[np.arange(4500), np.arange(4500) % 300] = 1
    rows[4000, 5] = 1e30
    dense = nearkit.NearestNeighbors(metric=metric).fit(rows)
    sparse = nearkit.NearestNeighbors(metric=metric, threads=2).fit(scipy.sparse.csr_array(rows))
    assert isinstance(sparse._index, nearkit._sparse.SparseRows)
    assert_array_equal(sparse.kneighbors(rows[3990:4060]), dense.kneighbors(rows[3990:4060]))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, bool])
def test_the_classifier_has_the_dense_bits(block_rows, weighted, dtype):
    rows, y = make_rows(dtype), np.minimum(np.arange(200) % 5, np.arange(200) // 20)
    matrix, weights = scipy.sparse.csc_array(rows), np.arange(200) / 7 if weighted else None
    dense, sparse = (nearkit.PerLabelKMeans(3, random_state=1).fit(X, y, weights) for X in (rows, matrix))
    for name in ("cluster_centers_", "counts_", "scores_", "n_iter_"):
        assert_array_equal(getattr(sparse, name), getattr(dense, name))
    for method in (dense.predict, dense.predict_proba):
        assert_array_equal(method(matrix), method(rows), strict=True)


def test_a_class_too_large_to_copy_has_the_dense_bits():
    matrix = scipy.sparse.random(2500, 2500, density=0.002, format="csr", random_state=0)
    y = np.arange(2500) % 100 == 1
    dense, sparse = (
        nearkit.PerLabelKMeans(2, random_state=1, max_iter=2).fit(X, y) for X in (matrix.toarray(), matrix)
    )
    assert_array_equal(sparse.cluster_centers_, dense.cluster_centers_)


@pytest.mark.parametrize("metric", ["l2", "cosine"])
@pytest.mark.parametrize("sample_size", [None, 150])
def test_the_silhouette_has_the_dense_bits(metric, sample_size):
    rows, labels = make_rows(np.float32), np.minimum(np.arange(200) % 9, 2)
    dense, sparse = (
        nearkit.silhouette_score(X, labels, metric=metric, sample_size=sample_size)
        for X in (rows, scipy.sparse.csr_array(rows))
    )
    assert sparse == dense


def thin_rows(count, cols, draw):
    random = np.random.default_rng(0)
    matrix = scipy.sparse.random(count, cols, density=12 / cols, format="csr", random_state=random)
    matrix.data = draw(random, matrix.nnz)
    return matrix


@pytest.mark.parametrize("sample_size", [None, 150])
@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_the_silhouette_of_thin_rows_has_the_dense_bits(metric, sample_size):
    matrix = thin_rows(301, 1003, lambda random, size: random.normal(size=size)).tolil()
    if metric == "l2":
        matrix[:40] = 0
    labels = np.minimum(np.arange(301) // 20, 3)
    dense, sparse = (
        nearkit.silhouette_score(X, labels, metric=metric, sample_size=sample_size) for X in (matrix.toarray(), matrix)
    )
    assert sparse == dense


@pytest.mark.parametrize(
    "draw",
    [
        pytest.param(lambda random, size: random.normal(size=size), id="normal"),
        pytest.param(
            lambda random, size: random.integers(1, 8, size) * 2.0 ** random.integers(-29, 1, size), id="ties"
        ),
        pytest.param(lambda random, size: random.normal(size=size) * 1e-155, id="subnormal sums"),
        pytest.param(lambda random, size: 10.0 ** random.uniform(-100, 100, size), id="many exponents"),
    ],
)
@pytest.mark.parametrize("cols", [2003, 70_001])
def test_sums_that_leap_between_entries_have_the_dense_bits(draw, cols):
    matrix, random = thin_rows(150 if cols < 10_000 else 40, cols, draw), np.random.default_rng(1)
    centers = draw(random, (4, cols)) * [[1], [2**-4], [2**-12], [2**-6]]
    centers[3, random.random(cols) < 0.7] = 0
    model = nearkit.KMeans(4, init=centers, max_iter=1).fit(centers)
    assert_array_equal(model.transform(matrix), model.transform(rows := matrix.toarray()))
    assert_array_equal(nearkit.assign(matrix, centers).distances, nearkit.assign(rows, centers).distances)


@pytest.mark.parametrize("method", ["auto", "collapse", "no-collapse"])
@pytest.mark.parametrize(("metric", "dtype"), [("l2", np.float64), ("cosine", np.float32)])
def test_repeated_rows_have_the_dense_bits(monkeypatch, method, metric, dtype):
    distinct = make_rows(dtype) / 7
    distinct[100:] = distinct[:100] * 2  # The same columns with other values.
    rows = distinct[np.random.default_rng(0).integers(200, size=5000)]
    matrix = scipy.sparse.csr_array(rows)
    dense = nearkit.KMeans(9, random_state=1, metric=metric, tol=0.01, threads=2).fit(rows)
    expected = [dense.predict(rows), dense.transform(rows), dense.score(rows)]
    monkeypatch.setenv("NEARKIT_METHOD", method)
    sparse = nearkit.KMeans(**dense.get_params()).fit(matrix)
    for name in ("cluster_centers_", "labels_", "counts_", "scores_", "inertia_"):
        assert_array_equal(getattr(sparse, name), getattr(dense, name))
    for call, result in zip((sparse.predict, sparse.transform, sparse.score), expected, strict=True):
        assert_array_equal(call(matrix), result, strict=True)


def test_a_pipeline_with_one_hot_rows():
    words = np.random.default_rng(0).integers(0, 6, (120, 3))
    for model in (nearkit.KNeighborsClassifier(1), nearkit.KNeighborsRegressor(1), nearkit.PerLabelKMeans(4)):
        assert make_pipeline(OneHotEncoder(), model).fit(words, words[:, 0]).score(words, words[:, 0]) > 0.95


def test_an_error_in_a_block_counts_all_the_rows(block_rows):
    rows, y = make_rows(np.float64), np.arange(200) % 2
    models = [nearkit.KNeighborsClassifier().fit(rows, y), nearkit.PerLabelKMeans(2).fit(rows, y)]
    rows[150, 7] = np.inf
    matrix = scipy.sparse.csr_array(rows)
    for model in models:
        with pytest.raises(ValueError, match="row 150, column 7 is infinite"):
            model.predict(matrix)
        with pytest.raises(ValueError, match="row 150, column 7 is infinite"):
            model.fit(matrix, y)
