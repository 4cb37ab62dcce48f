"""What callers of release 0.1 rely on. Additions pass unchanged, so a failure means that a caller breaks."""

import dataclasses
import inspect
import operator
import pickle
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import base
from sklearn.exceptions import ConvergenceWarning, InconsistentVersionWarning, NotFittedError

import nearkit

# Release 0.1 pickled what made() returns, with protocol 4. A later release must not write these files again.
PICKLES = Path(__file__).parents[1] / "release" / "pickles"

# Two pairs of rows. Each row is at a distance of 1 from the mean of its pair.
ROWS = np.array([[1.0, 1], [1, 3], [11, 1], [11, 3]])
CENTERS = np.array([[1.0, 2], [11, 2]])
FRAME = pd.DataFrame(ROWS, columns=["x", "y"])

EXECUTION = "threads=None, target=None, memory=None"
FIT = (
    "init='k-means++', n_init='auto', max_iter=300, tol=1e-4, verbose=0, random_state=None, copy_x=True, "
    "algorithm='lloyd', min_improvement=0.0"
)
SIGNATURES = {
    "KLResult": "value, min, max, rows, gradient, direction, symmetric",
    "KMeans": f"n_clusters=8, *, {FIT}, metric='l2', {EXECUTION}",
    "KMeans.fit": "self, X, y=None, sample_weight=None",
    "KMeans.fit_predict": "self, X, y=None, sample_weight=None",
    "KMeans.fit_transform": "self, X, y=None, sample_weight=None",
    "KMeans.get_feature_names_out": "self, input_features=None",
    "KMeans.predict": "self, X",
    "KMeans.score": "self, X, y=None, sample_weight=None",
    "KMeans.transform": "self, X",
    "PerLabelKMeans": f"n_per_label=8, *, {FIT}, {EXECUTION}",
    "PerLabelKMeans.fit": "self, X, y, sample_weight=None",
    "PerLabelKMeans.predict": "self, X",
    "PerLabelKMeans.predict_proba": "self, X",
    "PerLabelKMeans.score": "self, X, y, sample_weight=None",
    "QuantizeResult": "palette, indices, counts, scores, iterations, psnr",
    "SearchIndex": f"base, *, metric='l2', {EXECUTION}",
    "SearchIndex.search": f"self, queries, k=1, *, {EXECUTION}",
    "TargetInfo": "name, kind, available, description",
    "interpolate": "points, values, at=None, *, size=None, bounds=None, k=11, power=1, mode='mean', radius=None, "
    f"lonlat=False, {EXECUTION}",
    "kl_divergence": "logp, reference, *, batch=None, reduction='mean', direction='forward', symmetric=False, "
    f"clip=None, logits=False, mask=None, gradient=False, {EXECUTION}",
    "kmeans_plusplus": "X, n_clusters, *, sample_weight=None, x_squared_norms=None, random_state=None, "
    f"n_local_trials=None, {EXECUTION}",
    "load_model": "path",
    "nearest": f"base, queries, k=1, *, metric='l2', {EXECUTION}",
    "pairwise_distances": f"a, b=None, *, metric='l2', {EXECUTION}",
    "quantize": f"image, k, *, space='rgb', dither=False, max_iter=100, seed=0, {EXECUTION}",
    "save_model": "path, model",
    "targets": "",
}


def released_parameters(name: str) -> list[inspect.Parameter]:
    return list(inspect.signature(eval(f"lambda {SIGNATURES[name]}: None")).parameters.values())


def assert_array(actual: Any, expected: Any, dtype: type) -> None:
    assert isinstance(actual, np.ndarray)
    assert_array_equal(actual, np.array(expected, dtype), strict=True)


def test_names() -> None:
    names = {name for name in SIGNATURES if "." not in name} | {"__version__"}
    assert names <= set(nearkit.__all__)
    assert names <= set(dir(nearkit))
    assert isinstance(nearkit.__version__, str)


@pytest.mark.parametrize("name", SIGNATURES)
def test_signature(name: str) -> None:
    """A new parameter is optional, and comes after the positional ones or takes only a keyword."""
    released = released_parameters(name)
    current = inspect.signature(operator.attrgetter(name)(nearkit)).parameters
    names = [old.name for old in released]
    assert [key for key in current if key in names] == names
    positional = [old.name for old in released if old.kind is old.POSITIONAL_OR_KEYWORD]
    assert list(current)[: len(positional)] == positional
    for old in released:
        assert current[old.name].kind is old.kind, old.name
        assert old.default is old.empty or current[old.name].default == old.default, old.name
    for key, new in current.items():
        assert key in names or new.default is not new.empty or new.kind in (new.VAR_POSITIONAL, new.VAR_KEYWORD), key


@pytest.mark.parametrize("name", ["KLResult", "QuantizeResult", "TargetInfo"])
def test_results_are_dataclasses(name: str) -> None:
    names = SIGNATURES[name].split(", ")
    assert [field.name for field in dataclasses.fields(getattr(nearkit, name))][: len(names)] == names


def test_targets() -> None:
    targets = nearkit.targets()
    assert isinstance(targets, list)
    assert isinstance(targets[0], nearkit.TargetInfo)
    assert (targets[0].name, targets[0].kind, targets[0].available) == ("baseline", "cpu", True)
    assert isinstance(targets[0].description, str)
    assert set(targets) == set(nearkit.targets())


def test_neighbors() -> None:
    distances, indices = nearkit.nearest(ROWS, CENTERS, 2, threads=1, target="auto", memory="512M")
    assert_array(distances, [[1, 1], [1, 1]], np.float64)
    assert_array(indices, [[0, 1], [2, 3]], np.int64)
    assert_array(nearkit.pairwise_distances(CENTERS), [[0, 100], [100, 0]], np.float64)
    assert_array(nearkit.pairwise_distances([[1, 0]], [[0, 1]], metric="cosine"), [[1]], np.float64)


def test_kmeans_plusplus() -> None:
    centers, indices = nearkit.kmeans_plusplus(ROWS, 4, random_state=0)
    assert_array(centers, ROWS[indices], np.float64)
    assert_array(np.sort(indices), range(4), np.int64)


def test_quantize() -> None:
    image = np.array([[10, 12], [200, 202]], np.uint8)
    result = nearkit.quantize(image, 2)
    assert isinstance(result, nearkit.QuantizeResult)
    assert_array(result.palette, [11, 201], np.uint8)
    assert_array(result.indices, [[0, 0], [1, 1]], np.int32)
    assert_array(result.image, [[11, 11], [201, 201]], np.uint8)
    assert_array(result.counts, [2, 2], np.int64)
    assert isinstance(result.iterations, int)
    assert (result.scores.dtype, result.scores.shape) == (np.float64, (result.iterations + 1,))
    assert result.psnr == pytest.approx(20 * np.log10(255))
    assert nearkit.quantize(image, 4, space="lab", dither=True).psnr == np.inf


def test_interpolate() -> None:
    points = [[0, 0], [4, 0]]
    means = nearkit.interpolate(points, [10, 50], size=(2, 1), bounds=(0, -1, 4, 1))
    assert (means.dtype, means.shape) == (np.float64, (1, 2))
    assert_allclose(means, [[20, 40]], atol=1e-4)
    assert_array(nearkit.interpolate(points, [3, 7], [[1, 0]], mode="majority"), [3], np.int64)
    assert nearkit.interpolate(points, [3, 7], [[1, 0], [2, 9]], mode="majority", radius=2).tolist() == [3, None]


def test_kl_divergence() -> None:
    logp, reference, first = np.log([[0.5, 0.5]] * 2), np.log([[0.25, 0.75], [0.5, 0.5]]), np.log(4 / 3) / 2
    result = nearkit.kl_divergence(logp, reference)
    assert isinstance(result, nearkit.KLResult)
    assert_allclose([float(result), result.value, result.min, result.max], [first / 2, first / 2, 0, first], atol=1e-6)
    assert (result.rows, result.gradient, result.direction, result.symmetric) == (None, None, "forward", False)

    result = nearkit.kl_divergence(logp, "teacher", batch={"teacher": reference}, reduction="none", gradient=True)
    assert_allclose(result.rows, [first, 0], atol=1e-6)
    assert_allclose(result.gradient[1], [0.5, 0.5], atol=1e-6)
    result = nearkit.kl_divergence(reference, lambda at, count: logp[at:][:count], reduction="sum", direction="reverse")
    assert result.value == pytest.approx(first, abs=1e-6)


def made(name: str) -> Any:
    return {
        "kmeans": lambda: nearkit.KMeans(2, init=CENTERS).fit(FRAME),
        "kmeans_cosine": lambda: nearkit.KMeans(2, metric="cosine", random_state=0).fit([[1, 0], [3, 0], [0, 2]]),
        "per_label": lambda: nearkit.PerLabelKMeans(1, random_state=0).fit(FRAME, ["a", "a", "b", "b"]),
        "search_index": lambda: nearkit.SearchIndex(ROWS, metric="dot"),
    }[name]()


def unpickled(name: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        return pickle.loads((PICKLES / f"{name}.pickle").read_bytes())


new_and_pickled = pytest.mark.parametrize("get", [made, unpickled])


@new_and_pickled
def test_kmeans(get: Callable[[str], Any]) -> None:
    model = get("kmeans")
    assert type(model) is nearkit.KMeans
    assert all(hasattr(model, parameter.name) for parameter in released_parameters("KMeans"))
    assert_array(model.cluster_centers_, CENTERS, np.float64)
    assert_array(model.labels_, [0, 0, 1, 1], np.int32)
    assert_array(model.counts_, [2, 2], np.int64)
    assert_array(model.scores_[-1:], [1], np.float64)
    assert_array(model.feature_names_in_, ["x", "y"], object)
    assert (model.inertia_, model.n_iter_, model.n_features_in_) == (4, 1, 2)
    assert_array(model.predict(FRAME[::-1]), [1, 1, 0, 0], np.int32)
    assert_array(model.transform(FRAME[:1]), np.sqrt([[1, 101]]), np.float64)
    assert model.score(FRAME) == -4
    assert_array(model.get_feature_names_out(), ["kmeans0", "kmeans1"], object)


@new_and_pickled
def test_kmeans_by_cosine(get: Callable[[str], Any]) -> None:
    model = get("kmeans_cosine")
    assert_array(model.cluster_centers_[model.labels_], [[1, 0], [1, 0], [0, 1]], np.float64)
    assert_array(model.predict([[9, 1], [1, 9]]), model.labels_[1:], np.int32)
    assert_array(model.transform([[5, 0]])[0, model.labels_[1:]], [0, 1], np.float64)


@new_and_pickled
def test_per_label(get: Callable[[str], Any]) -> None:
    model = get("per_label")
    assert type(model) is nearkit.PerLabelKMeans
    assert all(hasattr(model, parameter.name) for parameter in released_parameters("PerLabelKMeans"))
    assert model.classes_.tolist() == ["a", "b"]
    assert_array(model.cluster_centers_, CENTERS, np.float64)
    assert_array(model.offsets_, [0, 1, 2], np.int64)
    assert_array(model.counts_, [2, 2], np.int64)
    assert_array(model.scores_, [1, 1], np.float64)
    assert_array(model.n_iter_, [1, 1], np.int32)
    assert_array(model.feature_names_in_, ["x", "y"], object)
    assert model.n_features_in_ == 2
    assert model.predict(FRAME[::-1]).tolist() == ["b", "b", "a", "a"]
    assert_allclose(model.predict_proba(FRAME[:1]), [[101 / 102, 1 / 102]], rtol=1e-12)
    assert model.score(FRAME, ["a", "a", "a", "b"]) == 0.75


@new_and_pickled
def test_search_index(get: Callable[[str], Any]) -> None:
    index = get("search_index")
    assert type(index) is nearkit.SearchIndex
    assert (len(index), index.metric) == (4, "dot")
    assert_array_equal(index.base, ROWS)
    distances, indices = index.search([[1, 1]], 2)
    assert_array(distances, [[14, 12]], np.float64)
    assert_array(indices, [[3, 2]], np.int64)


@pytest.mark.parametrize("name", ["kmeans", "per_label"])
def test_a_pickled_estimator_saves_as_a_model(name: str, tmp_path: Path) -> None:
    model = unpickled(name)
    nearkit.save_model(tmp_path / "model.npz", model)
    loaded = nearkit.load_model(str(tmp_path / "model.npz"))
    assert type(loaded) is type(model)
    assert_array_equal(loaded.predict(FRAME), model.predict(FRAME))


def test_estimators_are_scikit_learns() -> None:
    for parent in (base.BaseEstimator, base.ClusterMixin, base.TransformerMixin):
        assert issubclass(nearkit.KMeans, parent)
    for parent in (base.BaseEstimator, base.ClassifierMixin):
        assert issubclass(nearkit.PerLabelKMeans, parent)
    model = nearkit.KMeans(2, init="random", algorithm="elkan", random_state=0).set_output(transform="pandas")
    assert isinstance(base.clone(model).fit_transform(ROWS), pd.DataFrame)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda: nearkit.nearest([[np.nan]], [[1]])),
        (ValueError, lambda: nearkit.nearest(ROWS, ROWS, metric="manhattan")),
        (ValueError, lambda: nearkit.nearest(ROWS, ROWS, target="abacus")),
        (ValueError, lambda: nearkit.KMeans(5).fit(ROWS)),
        (ValueError, lambda: nearkit.load_model(__file__)),
        (TypeError, lambda: nearkit.nearest([["text"]], [[1]])),
        (TypeError, lambda: nearkit.nearest(ROWS, ROWS, 1.5)),
        (TypeError, lambda: nearkit.quantize(ROWS, 2)),
        (FileNotFoundError, lambda: nearkit.load_model(PICKLES / "missing.npz")),
        (NotFittedError, lambda: nearkit.KMeans().predict(ROWS)),
        (NotFittedError, lambda: nearkit.PerLabelKMeans().predict(ROWS)),
    ],
)
def test_exceptions(error: type[Exception], call: Callable[[], object]) -> None:
    with pytest.raises(error):
        call()


@pytest.mark.parametrize(
    ("category", "call"),
    [
        (ConvergenceWarning, lambda: nearkit.KMeans(2).fit([[1], [1], [1]])),
        (ConvergenceWarning, lambda: nearkit.PerLabelKMeans(3).fit(ROWS, [0, 0, 1, 1])),
        (RuntimeWarning, lambda: nearkit.KMeans(2, init=CENTERS, n_init=2).fit(ROWS)),
        (UserWarning, lambda: nearkit.interpolate(ROWS, [1, 2, 3, np.nan], CENTERS)),
    ],
)
def test_warnings(category: type[Warning], call: Callable[[], object]) -> None:
    with pytest.warns(category) as caught:
        call()
    # A ConvergenceWarning is a UserWarning too, and a filter for it must not hide the others.
    assert all(issubclass(one.category, ConvergenceWarning) == (category is ConvergenceWarning) for one in caught)
