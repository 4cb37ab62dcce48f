"""The estimators, against scikit-learn's checks and its own KMeans."""

import inspect
import pickle
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray
from sklearn import cluster, datasets
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils._test_common.instance_generator import _get_expected_failed_checks

import nearkit
from nearkit import KMeans, PerLabelKMeans

Rows = NDArray[np.float64]
both = pytest.mark.parametrize("kind", [KMeans, PerLabelKMeans])


@both
@pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::sklearn.exceptions.SkipTestWarning"
)
def test_check_estimator(kind: Any) -> None:
    excused = _get_expected_failed_checks(cluster.KMeans())
    results = estimator_checks.check_estimator(kind(), expected_failed_checks=excused)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.filterwarnings(
    "ignore:X (has|does not have valid) feature names", "ignore::sklearn.exceptions.ConvergenceWarning"
)
def test_the_checks_of_column_names_that_check_estimator_leaves_out() -> None:
    estimator_checks.check_dataframe_column_names_consistency("PerLabelKMeans", PerLabelKMeans())
    for check in (
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
    ):
        check("KMeans", KMeans())


@pytest.mark.parametrize(
    ("ours", "theirs"), [(KMeans, cluster.KMeans), (nearkit.kmeans_plusplus, cluster.kmeans_plusplus)]
)
def test_the_arguments_begin_with_scikit_learns(ours: Any, theirs: Any) -> None:
    def arguments(function: Any) -> list[object]:
        return [(one.name, one.kind, one.default) for one in inspect.signature(function).parameters.values()]

    assert arguments(ours)[: len(arguments(theirs))] == arguments(theirs)
    assert cluster.KMeans().get_params().items() - {("n_clusters", 8)} <= PerLabelKMeans().get_params().items()


def squared_distances(X: Rows, centers: Rows) -> Rows:
    return np.asarray(((X[:, None] - centers) ** 2).sum(axis=2))


@pytest.mark.parametrize(("load", "k"), [(datasets.load_digits, 10), (datasets.load_iris, 3)])
@pytest.mark.parametrize("options", [{}, {"tol": 0}, {"tol": 0.05}, {"max_iter": 2}], ids=str)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_same_start_gives_scikit_learns_fit(load: Any, k: int, options: dict[str, Any], weighted: bool) -> None:
    X = load().data
    for seed in range(3):
        random = np.random.default_rng(seed)
        weights = random.random(len(X)) if weighted else None
        # Off the data's lattice, so that no row is as far from one center as from another.
        start = X[random.choice(len(X), k, replace=False)] + random.normal(0, 0.01, (k, X.shape[1]))
        ours = KMeans(k, init=start, **options).fit(X, sample_weight=weights)
        theirs = cluster.KMeans(k, init=start, **options).fit(X, sample_weight=weights)
        assert_array_equal(ours.labels_, theirs.labels_, strict=True)
        assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
        assert_allclose(ours.inertia_, theirs.inertia_, rtol=1e-12)
        assert theirs.n_iter_ - ours.n_iter_ in (0, 1)
        assert_array_equal(ours.predict(X), theirs.predict(X))
        assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-6)
        assert_allclose(ours.score(X, sample_weight=weights), theirs.score(X, sample_weight=weights), rtol=1e-12)


@pytest.mark.parametrize(("load", "k"), [(datasets.load_digits, 10), (datasets.load_iris, 3)])
def test_from_rows_of_the_data_the_labels_differ_only_by_a_tie(load: Any, k: int) -> None:
    X = load().data
    equal = 0
    for seed in range(20, 40):
        start = X[np.random.default_rng(seed).choice(len(X), k, replace=False)]
        if np.array_equal(KMeans(k, init=start).fit(X).labels_, cluster.KMeans(k, init=start).fit(X).labels_):
            equal += 1
            continue
        # Then some rows are tied in the first step, and scikit-learn's fit is ours with those rows given otherwise.
        after = cluster.KMeans(k, init=start, max_iter=1).fit(X).cluster_centers_
        distances = squared_distances(X, start)
        tied = np.isclose(distances, distances.min(axis=1, keepdims=True), rtol=1e-12, atol=0)
        assert (tied.sum(axis=1) > 1).any()
        moved = ~np.isclose(KMeans(k, init=start, max_iter=1).fit(X).cluster_centers_, after, rtol=0, atol=1e-12).all(
            axis=1
        )
        assert moved.any()
        assert tied[tied.sum(axis=1) > 1].any(axis=0)[moved].all()
        assert_array_equal(KMeans(k, init=after).fit(X).labels_, cluster.KMeans(k, init=start).fit(X).labels_)
    assert equal >= 10


def test_random_state(rows: Rows) -> None:
    def inertia(state: Any, **options: Any) -> float:
        return KMeans(20, random_state=state, **options).fit(rows).inertia_

    assert inertia(1) == inertia(np.int32(1), threads=3, target="baseline") != inertia(2)
    assert inertia(None) != inertia(None)
    for make in (np.random.RandomState, np.random.default_rng):
        shared = make(0)
        assert inertia(make(0)) == inertia(shared) != inertia(shared)
    assert inertia(1, init="random") == inertia(1, init="random", n_init=10) < inertia(1, init="random", n_init=1)
    start = nearkit.kmeans_plusplus(rows, 20, random_state=1)[0]
    assert inertia(None, init=start) == inertia(1)


def test_a_callable_init_makes_each_start(rows: Rows) -> None:
    starts = []

    def init(X: Rows, n_clusters: int, random_state: np.random.RandomState) -> Rows:
        starts.append(X[random_state.choice(len(X), n_clusters, replace=False)])
        return starts[-1]

    best = KMeans(init=init, random_state=0).fit(rows)
    assert len(starts) == 10
    assert best.inertia_ == min(KMeans(init=start).fit(rows).inertia_ for start in starts)


def test_cosine(rows: Rows) -> None:
    model = KMeans(metric="cosine").fit(rows)
    expected = 1 - rows @ model.cluster_centers_.T / np.linalg.norm(rows, axis=1, keepdims=True)
    assert_allclose(model.transform(rows), expected, atol=1e-14)
    assert_array_equal(model.predict(4 * rows), expected.argmin(axis=1))


def test_pipeline_grid_search_and_pickle() -> None:
    X, y = datasets.load_iris(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler(), KMeans(random_state=0), PerLabelKMeans(random_state=0))
    grid = {"kmeans__n_clusters": [1, 6], "perlabelkmeans__n_per_label": [1, 3]}
    search = GridSearchCV(pipeline.set_output(transform="pandas"), grid, cv=3).fit(X, y)
    assert search.best_params_["kmeans__n_clusters"] == 6
    assert search.best_score_ > 0.8
    assert list(search.best_estimator_[-1].feature_names_in_) == [f"kmeans{i}" for i in range(6)]
    saved = pickle.dumps(search)
    assert b"nearkit._" not in saved
    assert_array_equal(pickle.loads(saved).predict_proba(X), search.predict_proba(X))


def test_the_classifier_follows_its_formula(rows: Rows) -> None:
    y = np.array(["b", "é", "a"])[np.arange(len(rows)) % 3]
    model = PerLabelKMeans(4, random_state=5).fit(rows, y)
    fits = [KMeans(4, random_state=5).fit(rows[y == label]) for label in model.classes_]
    assert list(model.classes_) == ["a", "b", "é"]
    assert list(model.n_iter_) == [fit.n_iter_ for fit in fits]
    assert_array_equal(model.cluster_centers_, np.concatenate([fit.cluster_centers_ for fit in fits]))
    least = np.minimum.reduceat(squared_distances(rows, model.cluster_centers_), model.offsets_[:-1], axis=1)
    assert_allclose(model.predict_proba(rows), (1 - least / least.sum(axis=1, keepdims=True)) / 2)
    assert_array_equal(model.predict(rows), model.classes_[least.argmin(axis=1)])


def test_warnings_name_the_cause_and_the_callers_line(rows: Rows) -> None:
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows") as caught:
        KMeans(3).fit([[0], [0], [0], [7], [7]])
    assert caught[0].filename == __file__
    with pytest.warns(ConvergenceWarning, match="class 70 has no weight"):
        model = PerLabelKMeans(1).fit([[0], [1], [2]], [-5, 70, 1000], sample_weight=[1, 0, 1])
    assert list(model.predict([[2], [0]])) == [1000, -5]
    with pytest.warns(RuntimeWarning, match="n_init is 2"):
        KMeans(init=rows[:8], n_init=2).fit(rows)


@both
def test_verbose(kind: Any, rows: Rows, capsys: pytest.CaptureFixture[str]) -> None:
    y = np.arange(len(rows)) % 2
    kind().fit(rows, y)
    assert capsys.readouterr().out == ""
    kind(verbose=2).fit(rows, y)
    lines = capsys.readouterr().out.splitlines()
    assert ("iterating: 1 of at most 300" if kind is KMeans else "train: 0 of 2") in lines
    assert lines[-1].startswith("converged after" if kind is KMeans else "fitted 16 centers")


@both
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        (
            {"init": "best"},
            ValueError,
            r"init is 'best', but must be 'k-means\+\+', 'random', 'hierarchical' or 'optimal'",
        ),
        ({"n_init": 0}, ValueError, "n_init is 0"),
        ({"n_init": "many"}, TypeError, "n_init is 'many'"),
        ({"max_iter": 1.5}, TypeError, "max_iter is 1.5, but must be an integer"),
        ({"max_iter": 2**40}, ValueError, "max_iter is 1099511627776, which is out of range"),
        ({"tol": -1}, ValueError, "tol is -1"),
        ({"tol": "1"}, TypeError, "tol is '1', but must be a number"),
        ({"algorithm": "full"}, ValueError, "algorithm is 'full'"),
        ({"random_state": -1}, ValueError, "random_state is -1"),
        ({"threads": -1}, ValueError, "threads is -1"),
        ({"target": "z80"}, ValueError, "z80"),
        ({"memory": "1K"}, ValueError, "the memory limit is 1024 bytes"),
        ({"memory": "lots"}, ValueError, "memory is 'lots'"),
    ],
)
def test_a_bad_option_is_named(kind: Any, rows: Rows, options: dict[str, Any], error: Any, message: str) -> None:
    model = kind(**options)
    with pytest.raises(error, match=message):
        model.fit(rows, np.arange(len(rows)) % 2)
    with pytest.raises(NotFittedError):
        model.predict(rows)


@both
def test_bad_data_is_named_and_leaves_the_last_fit(kind: Any, rows: Rows) -> None:
    y = np.arange(len(rows)) % 2
    model = kind().fit(rows, y)
    expected = model.predict(rows)
    with pytest.raises(TypeError, match="sparse input is not supported"):
        nearkit.train_codebooks(scipy.sparse.csr_array(rows), 1)
    for weights in ([], [1, 2], -y):
        with pytest.raises(ValueError, match="weight"):
            model.fit(rows, y, sample_weight=weights)
    frame = pd.DataFrame(rows[:, :2], columns=["a", "b"], dtype="Float64")
    frame.iloc[7, 1] = pd.NA
    with pytest.raises(ValueError, match="row 7, column 1 is NaN"):
        model.fit(frame, y)
    assert_array_equal(model.predict(rows), expected)


def test_a_start_of_the_wrong_shape(rows: Rows) -> None:
    for start in (rows[:7], rows[:8, :2], rows[:0], rows[0]):
        with pytest.raises(ValueError, match=r"init has the shape .* \(8, 5\)"):
            KMeans(init=start).fit(rows)
    with pytest.raises(TypeError, match="each class needs centers of its own"):
        PerLabelKMeans().set_params(init=rows[:8]).fit(rows, np.arange(len(rows)) % 2)


def test_empty_weights_are_refused() -> None:
    rows = np.arange(6.0).reshape(3, 2)
    model = nearkit.KMeans(2).fit(rows)
    for call in (model.fit, model.score):
        with pytest.raises(ValueError, match="0 values for 3 rows"):
            call(rows, sample_weight=np.empty(0))
