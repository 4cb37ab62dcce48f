"""The calls that need only NumPy, against NumPy's float64 arithmetic."""

import doctest
import inspect
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray
from sklearn.metrics import silhouette_score

import nearkit

Rows = NDArray[np.float64]


@pytest.mark.parametrize("metric", ["l2", "cosine", "dot"])
def test_neighbors(metric: Any, rows: Rows) -> None:
    base, queries = rows[20:], rows[:20]
    products = queries @ base.T
    expected = {
        "l2": ((queries[:, None] - base) ** 2).sum(axis=2),
        "cosine": 1 - products / np.outer(np.linalg.norm(queries, axis=1), np.linalg.norm(base, axis=1)),
        "dot": products,
    }[metric]
    order = np.argsort(-expected if metric == "dot" else expected, axis=1, kind="stable")[:, :7]
    assert_allclose(nearkit.pairwise_distances(queries, base, metric=metric), expected, atol=1e-14)
    index = nearkit.SearchIndex(base.astype(np.uint8), metric=metric)
    copy = pickle.loads(pickle.dumps(index))
    assert repr(copy) == f"<SearchIndex of 280 rows and 5 columns, by {metric}>"
    for distances, indices in (
        nearkit.nearest(base, queries, 7, metric=metric),
        index.search(queries, 7),
        copy.search(queries, k=7),
    ):
        assert_array_equal(indices, order, strict=True)
        assert_allclose(distances, np.take_along_axis(expected, order, 1), atol=1e-14)


def test_neighbors_by_default() -> None:
    distances, indices = nearkit.nearest(np.array([[10000], [10001]], "f4"), np.array([[10000.75]], "f4"))
    assert (distances.tolist(), indices.tolist()) == ([[0.0625]], [[1]])
    assert nearkit.pairwise_distances([[0], [3]]).tolist() == [[0, 9], [9, 0]]
    with pytest.raises(ValueError, match="metric is 'l1', but must be 'l2', 'cosine' or 'dot'"):
        nearkit.nearest([[0]], [[0]], metric="l1")  # type: ignore[arg-type]


def test_the_shared_keywords_show_in_a_signature_and_others_are_refused(rows: Rows) -> None:
    shared = ["threads", "target", "memory", "profile", "progress"]
    assert list(inspect.signature(nearkit.encode).parameters) == ["data", "centers", *shared]
    assert str(inspect.signature(nearkit.Scanner)).startswith("(*, threads: int | None = 1, target")
    with pytest.raises(TypeError, match=r"^kmeans\(\) got an unexpected keyword argument 'thread'"):
        nearkit.kmeans(rows, 2, thread=1)
    with pytest.raises(TypeError, match=r"^Assigner.__init__\(\) got an unexpected keyword argument 'progress'"):
        nearkit.Assigner(rows, progress=print)


def test_targets(rows: Rows) -> None:
    names = [target.name for target in nearkit.targets() if target.kind == "cpu" and target.available]
    assert names[0] == "baseline"
    for name in names:
        assert_array_equal(nearkit.nearest(rows, rows, 3, target=name, memory="1.5G"), nearkit.nearest(rows, rows, 3))


def test_seeds_are_rows_with_weight(rows: Rows) -> None:
    twice = np.concatenate([rows, rows]).astype(np.float32)
    weights = np.arange(600) >= 300
    centers, indices = nearkit.kmeans_plusplus(twice, 30, sample_weight=weights, n_local_trials=1, random_state=0)
    assert_array_equal(centers, twice[indices], strict=True)
    assert len(set(indices)) == 30
    assert weights[indices].all()

    few = np.array([[0.0], [0], [7], [7]])
    with pytest.warns(UserWarning, match="only 2 distinct rows"):
        centers, indices = nearkit.kmeans_plusplus(few, 3, sample_weight=2)
    assert_array_equal(centers, few[indices])
    with pytest.raises(ValueError, match="n_clusters is 5"):
        nearkit.kmeans_plusplus(few, 5)


@pytest.mark.parametrize("shape", [(30, 40), (30, 40, 1), (30, 40, 3), (1, 40, 4), (30, 1, 2)])
def test_quantize(shape: tuple[int, ...]) -> None:
    image = np.random.default_rng(0).integers(1, 255, shape, np.uint8)
    for view in (image, image[::-1], image[:, ::-1], image[::2, :25], np.broadcast_to(image[:1], shape)):
        result = nearkit.quantize(view, 5)
        assert_array_equal(result.image, nearkit.quantize(view.copy(), 5).image)
        assert (result.image.shape, result.image.dtype) == (view.shape, view.dtype)
        assert_array_equal(result.counts, np.bincount(result.indices.ravel()))
    assert_array_equal(nearkit.quantize(image, 2000).image, image)


def test_the_options_of_quantize() -> None:
    image = 4 * np.indices((64, 64, 1), np.uint8)[..., 0].T
    plain = nearkit.quantize(image, 7)
    distances = ((image[:, :, None].astype(int) - plain.palette) ** 2).sum(axis=3)
    assert_array_equal(plain.indices, distances.argmin(axis=2))
    assert plain.psnr == pytest.approx(10 * np.log10(3 * 255**2 / distances.min(axis=2).mean()))
    changes: list[dict[str, Any]] = [{"space": "lab"}, {"dither": True}, {"seed": 1}, {"max_iter": 0}]
    for options in changes:
        assert nearkit.quantize(image, 7, **options).psnr != plain.psnr
    with pytest.raises(TypeError, match="uint8, not float64"):
        nearkit.quantize(image / 255, 7)
    for bad, message in ((image[0, 0], "2 or 3 axes"), (image[:0], "no pixels"), (image.T, "64 channels")):
        with pytest.raises(ValueError, match=message):
            nearkit.quantize(bad, 7)


def test_interpolate() -> None:
    random = np.random.default_rng(0)
    points, values = random.random((200, 2)), random.random((200, 3))
    cells = np.stack(np.meshgrid((np.arange(5) + 0.5) / 5, 2 - (np.arange(4) + 0.5) / 2), axis=-1)
    distances = np.linalg.norm(cells[:, :, None] - points, axis=-1)
    weights = (distances <= np.sort(distances)[..., 6:7]) / distances**2
    expected = weights @ values / weights.sum(axis=-1, keepdims=True)
    grid = nearkit.interpolate(points, values, size=(5, 4), bounds=(0, 0, 1, 2), k=7, power=2)
    assert_allclose(grid, expected, atol=1e-6)
    listed = nearkit.interpolate(points, values[:, 1], cells.reshape(-1, 2), k=7, power=2)
    assert_allclose(listed, expected[..., 1].ravel(), atol=1e-6)
    assert (grid.shape, listed.shape) == (expected.shape, (expected[..., 1].size,))
    assert grid.dtype == listed.dtype == np.float64


def test_interpolate_with_classes_a_radius_and_longitudes() -> None:
    points, classes, at = [[179.0, 0], [-179.9, 0]], [70000, -1], [[179.9, 0], [0.0, 0]]
    assert nearkit.interpolate(points, classes, at, mode="majority").tolist() == [70000, 70000]
    assert nearkit.interpolate(points, classes, at, mode="majority", lonlat=True, radius=500).tolist() == [-1, None]
    assert_array_equal(nearkit.interpolate(points, classes, at, radius=1), [70000, np.nan])
    with pytest.warns(UserWarning, match="skipped"):
        assert nearkit.interpolate(points, [3, np.nan], at).tolist() == [3, 3]
    with pytest.raises(TypeError, match="either at or size"):
        nearkit.interpolate(points, classes)
    with pytest.raises(ValueError, match="needs a size"):
        nearkit.interpolate(points, classes, at, bounds=(0, 0, 1, 1))


def log_softmax(logits: Rows) -> Rows:
    return np.asarray(logits - np.log(np.exp(logits).sum(axis=-1, keepdims=True)))


def test_kl_divergence() -> None:
    a, b = np.random.default_rng(0).standard_normal((2, 3, 4, 50))
    logp, logq = log_softmax(a), log_softmax(b)
    forward, reverse = (np.exp(logp) * (logp - logq)).sum(axis=-1), (np.exp(logq) * (logq - logp)).sum(axis=-1)
    mask = np.arange(12).reshape(3, 4) % 3 > 0
    cases: list[tuple[dict[str, Any], float]] = [
        ({}, forward.mean()),
        ({"reduction": "sum", "direction": "reverse"}, reverse.sum()),
        ({"symmetric": True}, (forward + reverse).mean() / 2),
        ({"mask": mask}, forward[mask].mean()),
        ({"clip": 0.5}, (np.exp(logp) * np.clip(logp - logq, -0.5, 0.5)).sum() / 12),
    ]
    for options, expected in cases:
        assert float(nearkit.kl_divergence(logp, logq, **options)) == pytest.approx(expected, rel=1e-5)
    result = nearkit.kl_divergence(a, b, logits=True, reduction="none")
    assert result.rows is not None
    assert_allclose(result.rows, forward, rtol=1e-5)
    assert (result.min, result.max, result.gradient) == (result.rows.min(), result.rows.max(), None)
    for dtype in (np.float32, np.float64):
        gradient = nearkit.kl_divergence(logp.astype(dtype), logq, gradient=True).gradient
        assert gradient is not None
        assert gradient.dtype == dtype
        assert_allclose(gradient, np.exp(logp) * (logp - logq + 1) / 12, atol=1e-7)


def test_a_reference_by_key_or_callable(tmp_path: Path) -> None:
    logp, logq = log_softmax(np.random.default_rng(0).standard_normal((2, 3000, 1000))).astype(np.float32)
    expected = nearkit.kl_divergence(logp, logq).value
    np.savez(tmp_path / "batch.npz", teacher=logq)
    with np.load(tmp_path / "batch.npz") as archive:
        assert nearkit.kl_divergence(logp, "teacher", batch=archive).value == expected
    calls = []

    def block(first: int, count: int) -> Any:
        calls.append((first, count))
        return logq[first : first + count].copy()

    assert nearkit.kl_divergence(logp, block).value == expected
    assert sum(count for _, count in calls) == 3000
    with pytest.raises(ZeroDivisionError):
        nearkit.kl_divergence(logp, lambda first, count: 1 / first)


@pytest.mark.parametrize(
    ("reference", "batch", "error", "message"),
    [
        (None, None, ValueError, "reference: it is missing"),
        ("q", None, ValueError, "no batch was given"),
        ("q", {"r": 0}, ValueError, r"no field 'q'; its fields are \['r'\]"),
        (np.zeros((1, 2)), {"r": 0}, TypeError, "one of its keys"),
        (np.zeros((1, 3)), None, ValueError, r"\(1, 3\)"),
        (lambda first, count: np.zeros((5, 2)), None, ValueError, r"\(5, 2\)"),
        ([[0, np.nan]], None, ValueError, "NaN"),
    ],
)
def test_a_bad_reference(reference: Any, batch: Any, error: Any, message: str) -> None:
    with pytest.raises(error, match=message):
        nearkit.kl_divergence(np.zeros((1, 2)), reference, batch=batch)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_silhouette(metric: Any, rows: Rows) -> None:
    labels = np.array(["low", "middle", "high"])[(rows[:, 0] // 34).astype(int)]
    score = nearkit.silhouette_score(rows, labels, metric=metric)
    assert score == pytest.approx(silhouette_score(rows, labels, metric=metric), abs=1e-12)
    samples = [nearkit.silhouette_score(rows, labels, metric=metric, sample_size=99, random_state=s) for s in (1, 1, 2)]
    assert samples[0] == samples[1] != samples[2] == pytest.approx(score, abs=0.1)


@pytest.mark.parametrize("name", [name for name in nearkit.__all__ if ">>>" in (getattr(nearkit, name).__doc__ or "")])
def test_the_examples_in_help_run(name: str) -> None:
    example = doctest.DocTestParser().get_doctest(getattr(nearkit, name).__doc__, {}, name, None, None)
    assert doctest.DocTestRunner().run(example) == (0, len(example.examples))


def test_a_given_palette() -> None:
    gray = np.array([[0, 100, 200]], np.uint8)
    assert_array_equal(nearkit.quantize(gray, use_palette=[255, 0]).image, [[0, 0, 255]])
    assert_array_equal(nearkit.quantize(gray, use_palette=[[255, 255, 0], [0, 0, 9]]).image[0, 2], [255, 255, 0])
    with pytest.raises(ValueError, match="integers from 0 to 255"):
        nearkit.quantize(gray, use_palette=[256])
    with pytest.raises(TypeError, match="either k or use_palette"):
        nearkit.quantize(gray)


def test_frames_with_their_columns_in_another_order() -> None:
    a = pd.DataFrame({"x": [-1.0, -2.0], "y": [-3.0, -0.5]})
    index = pickle.loads(pickle.dumps(nearkit.SearchIndex(a)))
    calls: list[Any] = [
        lambda b: nearkit.nearest(a, b),
        index.search,
        lambda b: nearkit.pairwise_distances(a, b),
        lambda b: nearkit.interpolate(a, [1, 2], b),
        lambda b: nearkit.kl_divergence(a, b, logits=True),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=r"the columns \['y', 'x'\] where .* has \['x', 'y'\]"):
            call(a[["y", "x"]])
        for allowed in (a, a.set_axis(["y", "z"], axis=1), a.to_numpy()):
            call(allowed)


def test_kl_warns_of_rows_that_are_not_normalized() -> None:
    with pytest.warns(UserWarning, match="not normalized"):
        nearkit.kl_divergence(np.log([[0.5, 0.5]]), [[3.0, 4.0]])


@pytest.mark.parametrize("options", [{"k": 3, "power": 2}, {"radius": 4}, {"mode": "majority", "radius": 4}], ids=str)
def test_an_interpolator_gives_the_bits_of_the_plain_call(options: dict[str, Any], rows: Rows) -> None:
    points, values = rows[:, :2].copy(), rows[:, 2].astype(int) if "mode" in options else rows[:, 2:].copy()
    places: list[dict[str, Any]] = [{"at": rows[:, 3:]}, {"size": (7, 5)}, {"size": (2, 3), "bounds": (0, 0, 300, 90)}]
    expected = [nearkit.interpolate(points, values, **place, **options) for place in places]
    interpolator = nearkit.Interpolator(points, values, **options)
    points[:], values[:] = 0, 0
    for place, estimates in zip(places, expected, strict=True):
        found = interpolator.interpolate(**place)
        assert_array_equal(np.ma.getdata(found), np.ma.getdata(estimates), strict=True)
        assert_array_equal(np.ma.getmaskarray(found), np.ma.getmaskarray(estimates))


def test_an_interpolator_skips_missing_values_and_checks_its_queries() -> None:
    interpolator = nearkit.Interpolator([[0], [1], [4]], [10, np.nan, 20])
    assert len(interpolator) == 2
    with pytest.warns(UserWarning, match="skipped"):
        assert interpolator.interpolate([[2]]).tolist() == [15]
    with pytest.raises(TypeError, match="either at or size"):
        interpolator.interpolate()
    with pytest.raises(ValueError, match="queries"):
        interpolator.interpolate([[2, 2]])
