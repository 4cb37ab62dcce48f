"""KNeighborsClassifier, KNeighborsRegressor and the argmin functions, beside scikit-learn's own."""

import inspect
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, metrics, neighbors
from sklearn.utils import estimator_checks

import nearkit
from nearkit import KNeighborsClassifier, KNeighborsRegressor

ROWS, BLOBS = datasets.make_blobs(200, 5, centers=4, cluster_std=6, random_state=0)
QUERIES = ROWS[:40] + 2
NAMES = np.array(["ash", "beech", "cedar", "elm"])
both = pytest.mark.parametrize("kind", [KNeighborsClassifier, KNeighborsRegressor])
weightings = pytest.mark.parametrize("weights", ["uniform", None, "distance", lambda distances: 1 / (1 + distances)])


@both
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_check_estimator(kind: Any) -> None:
    results = estimator_checks.check_estimator(kind())
    assert sum(result["status"] == "passed" for result in results) > 45
    estimator_checks.check_dataframe_column_names_consistency(kind.__name__, kind())


@pytest.mark.parametrize(
    "theirs",
    [
        neighbors.KNeighborsClassifier,
        neighbors.KNeighborsRegressor,
        metrics.pairwise_distances_argmin,
        metrics.pairwise_distances_argmin_min,
    ],
)
def test_the_arguments_begin_with_scikit_learns(theirs: Any) -> None:
    def arguments(function: Any) -> list[object]:
        return [(one.name, one.kind, one.default) for one in inspect.signature(function).parameters.values()]

    assert arguments(getattr(nearkit, theirs.__name__))[: len(arguments(theirs))] == arguments(theirs)


@weightings
@pytest.mark.parametrize("y", [NAMES[BLOBS], np.column_stack([BLOBS, BLOBS[::-1] % 2])], ids=["one", "several"])
@pytest.mark.parametrize("queries", [QUERIES, None], ids=["queries", "itself"])
def test_the_votes_are_scikit_learns(weights: Any, y: Any, queries: Any) -> None:
    ours, theirs = (one.KNeighborsClassifier(4, weights=weights).fit(ROWS, y) for one in (nearkit, neighbors))
    assert_array_equal(ours.predict(queries), theirs.predict(queries), strict=True)
    assert_allclose(np.hstack(ours.predict_proba(queries)), np.hstack(theirs.predict_proba(queries)))


@weightings
@pytest.mark.parametrize("y", [ROWS[:, 0], ROWS[:, :1], ROWS[:, :3], BLOBS])
@pytest.mark.parametrize("metric", ["minkowski", "cosine"])
def test_the_means_are_scikit_learns(weights: Any, y: Any, metric: str) -> None:
    ours, theirs = (
        one.KNeighborsRegressor(weights=weights, metric=metric).fit(ROWS, y) for one in (nearkit, neighbors)
    )
    assert ours.predict(QUERIES).shape == theirs.predict(QUERIES).shape
    assert_allclose(ours.predict(QUERIES), theirs.predict(QUERIES))


def test_rows_at_a_distance_of_zero_decide_alone() -> None:
    X, y = [[0], [0], [1e-9], [5]], [1, 2, 7, 7]
    assert KNeighborsRegressor(4, weights="distance").fit(X, y).predict([[0]]) == [1.5]
    assert KNeighborsClassifier(4, weights="distance").fit(X, y).predict_proba([[0]]).tolist() == [[0.5, 0.5, 0]]


@both
def test_a_fit_that_fails_leaves_the_estimator_as_it_was(kind: Any) -> None:
    model = kind().fit(ROWS, BLOBS)
    before = model.predict(QUERIES)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        model.fit(ROWS[:50], BLOBS)
    with pytest.raises(ValueError, match="row 0, column 0 is NaN"):
        model.fit(ROWS * np.nan, BLOBS[::-1])
    with pytest.raises(ValueError, match="weights is 'even', but must be one of 'uniform', 'distance'"):
        kind(weights="even").fit(ROWS, BLOBS)
    assert_array_equal(model.predict(QUERIES), before)


@both
def test_a_query_needs_some_weight(kind: Any) -> None:
    with pytest.raises(ValueError, match="row 1: All neighbors of some sample is getting zero weights"):
        kind(1, weights=lambda distances: distances < 1).fit([[0], [1]], [0, 1]).predict([[0], [9]])


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "sqeuclidean"},
        {"metric": "cosine"},
        {"metric_kwargs": {"squared": True}},
        {"metric": "minkowski", "metric_kwargs": {"p": 2}},
    ],
)
def test_the_argmin_is_scikit_learns(axis: Any, options: dict[str, Any]) -> None:
    ours, theirs = (
        one.pairwise_distances_argmin_min(QUERIES, ROWS, axis=axis, **options) for one in (nearkit, metrics)
    )
    assert_array_equal(ours[0], theirs[0], strict=True)
    assert_allclose(ours[1], theirs[1])
    assert_array_equal(nearkit.pairwise_distances_argmin(QUERIES, ROWS, axis=axis, **options), theirs[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "manhattan"}, "metric is 'manhattan', but must be one of"),
        ({"metric": "minkowski", "metric_kwargs": {"p": 1}}, "p is 1, but must be 2"),
        ({"metric": "cosine", "metric_kwargs": {"squared": True}}, "metric_kwargs has 'squared'"),
        ({"axis": 2}, "axis is 2, but must be 0 or 1"),
    ],
)
def test_the_argmin_names_a_bad_option(options: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        nearkit.pairwise_distances_argmin(QUERIES, ROWS, **options)
