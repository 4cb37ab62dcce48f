"""Sparse input gives the bits of the same rows written out."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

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
