"""NearestNeighbors and KNeighborsTransformer, beside scikit-learn's own and in front of its estimators."""

import inspect
import math
import pickle
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster, datasets, manifold, neighbors
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from threadpoolctl import threadpool_limits

from nearkit import KNeighborsTransformer, NearestNeighbors

BLOBS, BLOB_OF_ROW = datasets.make_blobs(240, 6, centers=4, random_state=0)
QUERIES = BLOBS[:30] + 0.5
both = pytest.mark.parametrize("kind", [NearestNeighbors, KNeighborsTransformer])


def assert_same_graph(ours: Any, theirs: Any) -> None:
    assert (type(ours), ours.shape) == (type(theirs), theirs.shape)
    assert_array_equal(ours.indptr, theirs.indptr)
    assert_array_equal(ours.indices, theirs.indices)
    assert_allclose(ours.data, theirs.data, atol=1e-6)


@both
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_check_estimator(kind: Any) -> None:
    results = estimator_checks.check_estimator(kind())
    assert sum(result["status"] == "passed" for result in results) > 35
    estimator_checks.check_dataframe_column_names_consistency(kind.__name__, kind())


@both
def test_the_arguments_begin_with_scikit_learns(kind: Any) -> None:
    def arguments(function: Any) -> list[object]:
        return [(one.name, one.kind, one.default) for one in inspect.signature(function).parameters.values()]

    theirs = getattr(neighbors, kind.__name__)
    assert arguments(kind)[: len(arguments(theirs))] == arguments(theirs)
    for name in ("fit", "kneighbors", "kneighbors_graph", "radius_neighbors", "radius_neighbors_graph", "transform"):
        if hasattr(theirs, name):
            assert arguments(getattr(kind, name)) == arguments(getattr(theirs, name))


@pytest.mark.parametrize(("metric", "radius"), [("minkowski", 2), ("l2", 2), ("sqeuclidean", 4), ("cosine", 0.01)])
@pytest.mark.parametrize("queries", [QUERIES, None], ids=["queries", "itself"])
def test_the_answers_are_scikit_learns(metric: Any, radius: float, queries: Any) -> None:
    ours, theirs = (
        kind(metric=metric, radius=radius).fit(BLOBS) for kind in (NearestNeighbors, neighbors.NearestNeighbors)
    )
    assert_allclose(ours.kneighbors(queries)[0], theirs.kneighbors(queries)[0], atol=1e-9)
    assert_array_equal(ours.kneighbors(queries, 7, False), theirs.kneighbors(queries, 7, False))
    for mode in ("connectivity", "distance"):
        assert_same_graph(ours.kneighbors_graph(queries, 3, mode), theirs.kneighbors_graph(queries, 3, mode))

    graph = ours.radius_neighbors_graph(queries, mode="distance")
    assert 0 < graph.nnz < graph.shape[0] * 60
    assert_same_graph(graph, theirs.radius_neighbors_graph(queries, mode="distance", sort_results=True))
    assert (ours.radius_neighbors_graph(queries) != theirs.radius_neighbors_graph(queries)).nnz == 0
    distances, indices = ours.radius_neighbors(queries)
    assert_array_equal([len(row) for row in indices], np.diff(graph.indptr))
    assert_array_equal(np.concatenate(distances), graph.data)
    assert_array_equal(np.concatenate(ours.radius_neighbors(queries, return_distance=False)), graph.indices)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_the_transformers_graph_is_scikit_learns(mode: Any) -> None:
    ours, theirs = KNeighborsTransformer(mode=mode), neighbors.KNeighborsTransformer(mode=mode)
    assert_same_graph(ours.fit_transform(BLOBS), theirs.fit_transform(BLOBS))
    assert_same_graph(pickle.loads(pickle.dumps(ours)).transform(QUERIES), theirs.transform(QUERIES))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="this scikit-learn has no such setting")
def test_graphs_are_arrays_where_scikit_learns_are() -> None:
    with sklearn.config_context(sparse_interface="sparray"):
        assert isinstance(KNeighborsTransformer().fit_transform(BLOBS), scipy.sparse.csr_array)


def test_a_row_is_within_the_radius_just_when_its_reported_distance_is() -> None:
    model, origin = NearestNeighbors().fit(np.tri(40)), np.zeros((1, 40))
    for count, distance in enumerate(model.kneighbors(origin, 40)[0][0], 1):
        assert distance == math.sqrt(count)
        assert len(model.radius_neighbors(origin, distance)[1][0]) == count
        assert len(model.radius_neighbors(origin, math.nextafter(distance, 0))[1][0]) == count - 1
    for radius, count in [(0, 1), (1e-200, 1), (1e200, 40), (math.inf, 40)]:
        indices = model.radius_neighbors(np.tri(40)[:2], radius, return_distance=False)
        assert (indices.shape, [len(row) for row in indices]) == ((2,), [count, count])


@pytest.mark.parametrize(("metric", "largest"), [("l2", 3), ("sqeuclidean", 9), ("cosine", 0.02)])
@pytest.mark.parametrize("queries", [QUERIES, QUERIES[:1], None], ids=["queries", "one", "itself"])
def test_each_query_may_have_its_own_radius(metric: Any, largest: float, queries: Any) -> None:
    model = NearestNeighbors(metric=metric).fit(BLOBS)
    distances, indices = model.radius_neighbors(queries, largest)
    radii = np.random.default_rng(0).uniform(0, largest, len(indices))
    radii[0] = distances[0][2]
    found = model.radius_neighbors(queries, radii)
    for query, radius in enumerate(radii):
        assert_array_equal(found[0][query], distances[query][distances[query] <= radius])
        assert_array_equal(found[1][query], indices[query][distances[query] <= radius])
    assert_array_equal(model.radius_neighbors_graph(queries, radii.tolist()).indices, np.concatenate(found[1]))
    sparse = None if queries is None else scipy.sparse.csr_array(queries)
    graph = model.fit(scipy.sparse.csr_array(BLOBS)).radius_neighbors_graph(sparse, radii)
    assert_array_equal(graph.indices, np.concatenate(found[1]))


def test_bad_radii_are_refused() -> None:
    model = NearestNeighbors().fit(BLOBS)
    for radii, message in [([1, 2, 3], "there are 2 queries"), ([1, -1], "radius is -1"), ([1, math.nan], "is nan")]:
        with pytest.raises(ValueError, match=message):
            model.radius_neighbors(QUERIES[:2], radii)
    with pytest.raises(ValueError, match="row 1, column 0 is NaN"):
        model.radius_neighbors(QUERIES[:2] * [[1], [math.nan]], [1, 2])


def test_copies_are_at_a_cosine_distance_of_zero() -> None:
    assert not NearestNeighbors(metric="cosine").fit(BLOBS).kneighbors(BLOBS, 1)[0].any()


def test_rows_far_from_the_origin_keep_their_distances() -> None:
    distances, indices = NearestNeighbors(n_neighbors=1).fit(1e9 + np.array([[0.0], [3], [1], [1]])).kneighbors()
    assert (distances.ravel().tolist(), indices.ravel().tolist()) == ([1, 2, 0, 0], [2, 2, 3, 2])


def test_dbscan_runs_on_the_graph() -> None:
    rows = np.concatenate([BLOBS, BLOBS[:50]])
    graph = NearestNeighbors(radius=2).fit(rows).radius_neighbors_graph(rows, mode="distance")
    expected = cluster.DBSCAN(2).fit_predict(rows)
    assert set(expected) == {-1, 0, 1, 2, 3}
    assert_array_equal(cluster.DBSCAN(2, metric="precomputed").fit_predict(graph), expected)


def test_tsne_runs_on_the_graph() -> None:
    tsne = manifold.TSNE(perplexity=10, metric="precomputed", init="random", max_iter=300, random_state=0)
    with threadpool_limits(1):
        plane = make_pipeline(KNeighborsTransformer(n_neighbors=31), tsne).fit_transform(BLOBS)
    nearest = neighbors.NearestNeighbors().fit(plane).kneighbors(return_distance=False)
    assert (BLOB_OF_ROW[nearest] == BLOB_OF_ROW[:, None]).mean() > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "manhattan"}, "metric is 'manhattan', but must be one of 'minkowski', "),
        ({"p": 1}, "p is 1, but must be 2"),
        ({"metric_params": {"w": [1]}}, "metric_params is"),
        ({"algorithm": "fast"}, "algorithm is 'fast'"),
        ({"n_neighbors": 0}, "n_neighbors is 0, but must be at least 1"),
        ({"n_neighbors": 240}, r"n_neighbors is 240, but must be below the fitted rows \(n_samples = 240\)"),
        ({"radius": -1}, "radius is -1, but must be at least 0"),
        ({"radius": math.nan}, "radius is nan"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"target": "abacus"}, "abacus"),
    ],
)
def test_a_bad_option_is_named(options: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        model = NearestNeighbors(**options).fit(BLOBS)
        model.kneighbors()
        model.radius_neighbors()


def test_a_failed_fit_leaves_the_estimator_as_it_was() -> None:
    model = NearestNeighbors(n_neighbors=1)
    with pytest.raises(NotFittedError):
        model.kneighbors()
    frame = pd.DataFrame({"x": [0, 5], "y": [0, 0]})
    model.fit(frame)
    with pytest.raises(ValueError, match="row 0, column 2 is NaN"):
        model.fit([[0, 0, math.nan]])
    assert model.kneighbors(frame + 3, return_distance=False).tolist() == [[1], [1]]
    with pytest.raises(ValueError, match="mode is 'weights'"):
        model.kneighbors_graph(mode="weights")
