"""Model files, between Python and the tool."""

import itertools
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from nearkit import KMeans, PerLabelKMeans, kmeans, load_model, save_model

Rows = NDArray[np.float64]
Tool = Callable[..., Any]
KEPT = sorted((Path(__file__).parents[1] / "io" / "models").glob("*.npz"))


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def assert_same_arrays(path: str | Path, other: str | Path) -> None:
    with np.load(path) as one, np.load(other) as two:
        assert sorted(one) == sorted(two)
        for name in one:
            assert_array_equal(one[name], two[name], strict=True)


@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_kmeans_both_ways(metric: Any, rows: Rows, tool: Tool) -> None:
    frame = pd.DataFrame(rows, columns=["a", "b", "c", "d", "é"])
    frame.to_csv("rows.csv", index=False)
    tool("kmeans", "rows.csv", "-k", 6, "--seed", 3, "--metric", metric, "--model", "tool.npz")
    fit = KMeans(6, random_state=3, metric=metric, tol=0, min_improvement=1e-4).fit(frame)
    save_model("python.npz", fit)
    assert_same_arrays("python.npz", "tool.npz")

    assert_array_equal(load_model("tool.npz").predict(frame), fit.labels_)
    frame.iloc[:, ::-1].to_csv("reversed.csv", index=False)
    tool("predict", "python.npz", "reversed.csv", "--labels", "labels.npy")
    assert_array_equal(np.load("labels.npy"), fit.labels_)


@pytest.mark.parametrize("classes", [[1000, -5, 7], ["cat", "émeu", "Zebra"]])
def test_a_classifier_both_ways(classes: list[Any], rows: Rows, tool: Tool) -> None:
    y = pd.Series(classes * 100, name="label")
    np.save("rows.npy", rows)
    y.to_csv("y.csv", index=False)
    tool("train", "rows.npy", "y.csv:label", "--per-label", 4, "--model", "tool.npz")
    fit = PerLabelKMeans(4, random_state=0, tol=0, min_improvement=1e-4).fit(rows, y)
    save_model("python.npz", fit)
    assert_same_arrays("python.npz", "tool.npz")

    assert list(load_model("tool.npz").predict(rows)) == list(fit.predict(rows))
    report = tool("predict", "python.npz", "rows.npy", "--truth", "y.csv:label", "--probabilities", "p.npy")
    assert report["accuracy"] == pytest.approx(fit.score(rows, y))
    assert_array_equal(np.load("p.npy"), fit.predict_proba(rows))


def test_a_standardized_model_repeats_the_tools_labels(tool: Tool, rows: Rows) -> None:
    rows = rows * [1, 1e3, 1e-3, 7, 0] + 5
    np.save("rows.npy", rows)
    tool("kmeans", "rows.npy", "-k", 6, "--standardize", "--labels", "labels.npy", "--model", "tool.npz")
    model = load_model("tool.npz")
    assert_array_equal(model.predict(rows), np.load("labels.npy"))
    np.testing.assert_allclose(model.scale_, [*rows.std(axis=0)[:4], 1])
    save_model("again.npz", model)
    assert_same_arrays("again.npz", "tool.npz")
    save_model("refitted.npz", model.fit(rows))
    assert ["scales" in np.load(name) for name in ("again.npz", "refitted.npz")] == [True, False]
    assert_array_equal(model.predict(rows), np.asarray(getattr(model, "labels_", None)))


def test_a_label_too_long_to_pad_is_named() -> None:
    model = PerLabelKMeans(1).fit(np.arange(80.0)[:, None], np.arange(80) // 2)
    model.classes_ = np.array(["w" * 10**6, *map(str, range(39))], object)
    with pytest.raises(ValueError, match=r"'w{40}'\.\.\. has 1000000 characters"):
        save_model("long.npz", model)


def test_the_kept_files_of_each_version_load_and_save() -> None:
    assert len(KEPT) >= 3
    for path in KEPT:
        model = load_model(path)
        save_model("again.npz", model)
        with np.load(path) as kept:
            assert_array_equal(load_model("again.npz").cluster_centers_, kept["centers"])


WHOLE: dict[str, dict[str, Any]] = {
    "kmeans": {"format": "nearkit.kmeans", "version": 2, "metric": "cosine"},
    "scaled": {"format": "nearkit.kmeans", "version": 2, "metric": "l2", "means": [9.0, 1], "scales": [0.5, 8]},
    "per_label": {"format": "nearkit.per_label", "version": 1, "labels": [0, 1], "offsets": [0, 1, 3]},
}
OPTIONAL: dict[str, dict[str, Any]] = {
    "nearkit.kmeans": {"counts": [1, 2, 3], "column_names": ["x", "ÿ 😀"], "score": 0.5},
    "nearkit.per_label": {
        "counts": [1, 2, 3],
        "column_names": ["x", "ÿ 😀"],
        "scores": [0.5, 2],
        "label_names": ["a", "é,"],
    },
}


@pytest.mark.parametrize("name", WHOLE)
def test_both_sides_read_every_choice_of_optional_arrays(name: str, rows: Rows, tool: Tool) -> None:
    """Python writes back each array that it read, and the tool then predicts as Python does."""
    optional, frame = OPTIONAL[WHOLE[name]["format"]], pd.DataFrame(rows[:, :2] + 1, columns=["x", "ÿ 😀"])
    frame.to_csv("rows.csv", index=False)
    for keep in itertools.product([False, True], repeat=len(optional)):
        members = dict(itertools.compress(optional.items(), keep))
        np.savez("given.npz", centers=[[1.0, 9], [70, 20], [100, 8]], **WHOLE[name], **members)
        model = load_model("given.npz")
        save_model("python.npz", model)
        assert_same_arrays("python.npz", "given.npz")
        tool("predict", "python.npz", "rows.csv", "--annotate", "out.csv")
        expected = model.predict(frame if "column_names" in members else frame.to_numpy())
        assert len(set(expected)) > 1
        assert pd.read_csv("out.csv").iloc[:, -1].tolist() == expected.tolist()


@pytest.mark.parametrize("label", ["kind", "code"])
def test_python_keeps_every_array_of_a_classifier_of_the_tool(label: str, rows: Rows, tool: Tool) -> None:
    target = {"kind": ["cat", "émeu", "dog"], "code": [-(2**40), 0, 7]}[label] * 100
    pd.DataFrame({"x": rows[:, 0], "é": rows[:, 1], label: target}).to_csv("rows.csv", index=False)
    tool("train", "rows.csv:x,é", f"rows.csv:{label}", "--per-label", 2, "--model", "tool.npz")
    assert ("label_names" in np.load("tool.npz")) == (label == "kind")
    assert load_model("tool.npz").feature_names_in_.tolist() == ["x", "é"]
    save_model("again.npz", load_model("tool.npz"))
    assert_same_arrays("again.npz", "tool.npz")


BAD_FILES = pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": None}, "is not a nearkit model: it has no array 'format'"),
        ({"format": "other"}, "is not a nearkit model: its format is 'other'"),
        ({"version": 2}, "has version 2 .* needs a newer nearkit"),
        ({"version": 0}, "damaged: its version is 0"),
        ({"centers": None}, "damaged: array 'centers' is missing"),
        ({"centers": [0.0, 1.0]}, "damaged: array 'centers' has 1 axes"),
        ({"centers": [[0.0], [np.nan]]}, "damaged: center 1, column 0 is NaN"),
        ({"centers": np.array([[0], [1]], object)}, "damaged: .*pickle"),
        ({"labels": [0.5, 1.5]}, "damaged: array 'labels' should hold integers"),
        ({"labels": np.array([0, 2**63], np.uint64)}, "damaged: .* which int64 cannot"),
        ({"labels": [1, 0]}, "damaged: the labels must rise"),
        ({"offsets": [0, 1, 3]}, "damaged: the offsets must rise"),
        ({"label_names": ["a", "a"]}, "damaged: two labels have the name 'a'"),
        ({"column_names": ["a", "b"]}, "damaged: there are 2 column names for 1 columns"),
        ({"format": "nearkit.kmeans", "metric": "dot"}, "damaged: metric is 'dot'"),
    ],
)


def write_bad_file(change: dict[str, Any]) -> None:
    good = {"format": "nearkit.per_label", "version": 1, "centers": [[0], [1]], "labels": [0, 1], "offsets": [0, 1, 2]}
    members: dict[str, Any] = {name: value for name, value in (good | change).items() if value is not None}
    np.savez("bad.npz", **members)


@BAD_FILES
def test_a_bad_file_says_why(change: dict[str, Any], message: str) -> None:
    write_bad_file(change)
    with pytest.raises(ValueError, match=f"^bad.npz: {message}"):
        load_model("bad.npz")


@BAD_FILES
def test_the_tool_refuses_the_same_files(
    change: dict[str, Any], message: str, tool: Tool, capfd: pytest.CaptureFixture[str]
) -> None:
    write_bad_file(change)
    np.save("rows.npy", [[0.0]])
    with pytest.raises(subprocess.CalledProcessError):
        tool("predict", "bad.npz", "rows.npy")
    assert capfd.readouterr().err.startswith("nearkit: bad.npz: ")


def test_damage_to_any_byte_is_an_error_or_harmless() -> None:
    fit = KMeans(2).fit([[0.5], [1.5]])
    path = Path("model.npz")
    save_model(path, fit)
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            loaded = load_model(path)
        except ValueError as error:
            assert str(error).startswith(("model.npz: damaged: ", "model.npz: is not a"))
        else:
            assert_array_equal(loaded.cluster_centers_, fit.cluster_centers_)
            assert (list(loaded.counts_), list(loaded.scores_)) == ([1, 1], [0])
    path.write_bytes(whole[:-1])
    with pytest.raises(ValueError, match="damaged"):
        load_model(path)


def test_a_save_is_whole_or_nothing(rows: Rows, monkeypatch: pytest.MonkeyPatch) -> None:
    fit, path = KMeans().fit(rows), Path("model")
    path.touch(0o600)
    save_model(path, fit)
    saved = path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(NotFittedError):
        save_model(path, KMeans())
    with pytest.raises(FileNotFoundError, match="missing/model"):
        save_model("missing/model", fit)

    def full_disk(descriptor: int) -> None:
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        save_model(path, KMeans(2).fit(rows))
    assert path.read_bytes() == saved
    assert list(Path().iterdir()) == [path]


def test_a_save_keeps_the_owner_and_the_acl(rows: Rows) -> None:
    path, name, anyone = Path("model"), "system.posix_acl_access", 2**32 - 1
    path.touch(0o600)
    # The owner and user 1234 may read and write, and the group may not.
    acl = np.array([2, 0x60001, anyone, 0x60002, 1234, 4, anyone, 0x60010, anyone, 32, anyone], np.uint32).tobytes()
    try:
        os.setxattr(path, name, acl)
    except OSError:
        pytest.skip("needs ACLs")
    if os.geteuid() == 0:
        os.chown(path, 1111, 2222)
    before = path.stat()
    save_model(path, KMeans().fit(rows))
    assert (path.stat().st_uid, path.stat().st_gid, os.getxattr(path, name)) == (before.st_uid, before.st_gid, acl)


def test_classes_are_sorted_whatever_the_order_of_a_files_names() -> None:
    members = {"centers": [[0.0], [1.0], [9.0]], "labels": [0, 1], "offsets": [0, 2, 3], "counts": [1, 2, 3]}
    np.savez("m.npz", format="nearkit.per_label", version=1, label_names=["zebra", "ant"], **members)
    model = load_model("m.npz")
    assert model.classes_.tolist() == ["ant", "zebra"]
    assert model.counts_.tolist() == [3, 1, 2]
    assert model.predict([[1], [8]]).tolist() == ["zebra", "ant"]


@pytest.mark.parametrize(
    "fault",
    [{"centers": np.ones((1, 1), np.float16)}, {"centers": [[2**53 + 1]]}, {"counts": [-1]}, {"score": np.nan}],
)
def test_what_the_library_refuses_does_not_load(fault: dict[str, Any]) -> None:
    np.savez("m.npz", format="nearkit.kmeans", version=1, metric="l2", **{"centers": [[0.0]], **fault})
    with pytest.raises(ValueError, match="damaged"):
        load_model("m.npz")


@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_the_result_of_kmeans_saves_as_a_model(metric: Any, rows: Any, tmp_path: Path) -> None:
    fit = kmeans(rows, 7, metric=metric)
    save_model(tmp_path / "model.npz", fit)
    model = load_model(tmp_path / "model.npz")
    assert (model.metric, model.scores_[-1]) == (metric, fit.scores[-1])
    assert_array_equal(model.cluster_centers_, fit.centers)
    assert_array_equal(model.counts_, fit.counts)
    assert_array_equal(model.predict(rows), fit.labels)
