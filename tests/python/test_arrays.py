"""Arrays of every type and layout give the same result, and are not copied."""

import ctypes
import datetime
import gc
import sys
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from numpy.typing import NDArray

import nearkit

Rows = NDArray[Any]
TYPES = [f"{kind}{size}" for kind in "iuf" for size in (1, 2, 4, 8) if (kind, size) != ("f", 1)]


class Tensor:
    """Offers only DLPack."""

    def __init__(self, array: Rows, device: int = 1) -> None:
        self.array, self.device = array, device

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device, 0


class BFloat16Tensor(Tensor):
    """The upper halves of float32 values. NumPy exports them as uint16, and the type's code is then changed."""

    def __init__(self, array: Rows) -> None:
        super().__init__(array.view(np.uint16)[..., 1::2])

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.array.__dlpack__()
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        offset_of_code, bfloat = 20, 4
        ctypes.c_uint8.from_address(tensor + offset_of_code).value = bfloat
        return capsule


def in_records(array: Rows, folder: Path) -> Rows:
    """Unaligned, with strides that are no multiple of the element's size."""
    records = np.zeros(array.shape, [("tag", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


def mapped(array: Rows, folder: Path) -> Any:
    np.save(folder / "rows.npy", array)
    return np.load(folder / "rows.npy", mmap_mode="r")


LAYOUTS: dict[str, Callable[[Rows, Path], Any]] = {
    "plain": lambda array, _: array,
    "fortran": lambda array, _: np.asfortranarray(array),
    "strided": lambda array, _: array.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda array, _: array[::-1, ::-1].copy()[::-1, ::-1],
    "records": in_records,
    "mapped": mapped,
    "frame": lambda array, _: pd.DataFrame(array),
    "dlpack": lambda array, _: Tensor(np.asfortranarray(array)),
}


def results(X: Any) -> list[Rows]:
    model = nearkit.KMeans(4, random_state=0).fit(X)
    classifier = nearkit.PerLabelKMeans(2, random_state=0).fit(X, model.labels_ % 2)
    seeds = nearkit.kmeans_plusplus(X, 4, random_state=0)
    return [model.cluster_centers_, model.predict(X), classifier.predict_proba(X), *seeds, *nearkit.nearest(X, X, 3)]


def assert_same_results(X: Any, rows: Rows) -> None:
    for actual, expected in zip(results(X), results(rows), strict=True):
        assert_array_equal(actual, expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_type_and_layout_gives_the_same_bits(layout: str, rows: Rows, tmp_path: Path) -> None:
    for dtype in TYPES:
        values = rows - 50 if dtype[0] != "u" else rows + 150
        assert_same_results(LAYOUTS[layout](values.astype(dtype), tmp_path), values)


def test_the_rarer_kinds_of_input(rows: Rows) -> None:
    assert_same_results(BFloat16Tensor(rows.astype(np.float32)), rows)
    assert_same_results(rows > 50, (rows > 50).astype(float))
    mixed = pd.DataFrame(rows).astype({0: "int8", 1: "Int64", 2: "float32"})
    for X in (
        rows.tolist(),
        rows.astype(">f4"),
        rows.astype(object),
        rows.astype(np.longdouble),
        mixed,
        np.ma.array(rows),
    ):
        assert_same_results(X, rows)


@pytest.mark.parametrize("layout", [*LAYOUTS, "bfloat16"])
def test_the_rows_are_not_copied(layout: str, tmp_path: Path) -> None:
    """NumPy reports its allocations to tracemalloc. The library's own are bounded by its tests."""
    array = np.random.default_rng(0).random((4000, 256), np.float32)
    X = BFloat16Tensor(array) if layout == "bfloat16" else LAYOUTS[layout](array, tmp_path)
    results(array[:100])
    tracemalloc.start()
    try:
        nearkit.KMeans(2, max_iter=1).fit(X).transform(X)
        nearkit.PerLabelKMeans(1).fit(X, np.arange(len(array)) % 2).predict(X)
        nearkit.nearest(X, array[:1])
        nearkit.SearchIndex(array[:1]).search(X)
        nearkit.kmeans_plusplus(X, 2)
        nearkit.kl_divergence(X, X, logits=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < array.nbytes / 8


def test_inputs_are_let_go_and_results_are_owned(rows: Rows) -> None:
    before = sys.getrefcount(rows)
    distances, indices = nearkit.nearest(rows, Tensor(rows))
    base = nearkit.SearchIndex(rows).base
    with pytest.raises(ValueError, match="301"):
        nearkit.nearest(rows, rows, 301)
    gc.collect()
    assert sys.getrefcount(rows) == before
    nearkit.SearchIndex(rows + 1)
    assert_array_equal(base, rows)
    assert distances.flags.writeable
    assert indices.flags.writeable
    assert not base.flags.writeable


@pytest.mark.parametrize(
    ("queries", "error", "message"),
    [
        ([1.0, 2.0], ValueError, "queries: the array must have 2 axes, rows and columns, but has 1"),
        (7, ValueError, "queries: the array must have 2 axes"),
        (np.empty((0, 2)), ValueError, "0 rows"),
        ([[1, 2, 3]], ValueError, "3 columns"),
        ([[1, np.inf]], ValueError, "row 0, column 1 is infinite"),
        ([[1, 2**53 + 1]], ValueError, "9007199254740993, which float64 cannot hold"),
        ([[1j, 2]], ValueError, "queries: Complex"),
        ([["1", "2"]], TypeError, "queries: the elements must be numbers"),
        (np.zeros((1, 2), "datetime64[s]"), TypeError, "queries: the elements must be numbers"),
        (np.ma.array([[1, 2]], mask=[[False, True]]), ValueError, "queries: masked values"),
        (Tensor(np.zeros((1, 2)), device=10), TypeError, "move it to the CPU"),
    ],
)
def test_what_cannot_be_read_is_refused(queries: Any, error: Any, message: str) -> None:
    with pytest.raises(error, match=message):
        nearkit.nearest([[0, 0]], queries)


@pytest.mark.parametrize(
    "make",
    [
        lambda value: pd.DataFrame({"a": [value], "b": [0.5]}),
        lambda value: pd.DataFrame({"a": [value]}, dtype="Int64"),
        lambda value: np.array([[value]], object),
        lambda value: [[value, 0.5]],
    ],
)
def test_no_conversion_rounds_an_integer(make: Callable[[int], Any]) -> None:
    assert nearkit.pairwise_distances(make(2**53 + 2)) == 0
    with pytest.raises(ValueError, match="9007199254740993, which float64 cannot hold"):
        nearkit.pairwise_distances(make(2**53 + 1))


@pytest.mark.parametrize(("package", "kind"), [("polars", "DataFrame"), ("pyarrow", "table")])
def test_the_frames_of_other_packages_are_checked_too(package: str, kind: str) -> None:
    frame = getattr(pytest.importorskip(package), kind)
    assert nearkit.pairwise_distances(frame({"a": [2**53 + 2], "b": [1e20]}), frame({"a": [2**53], "b": [1e20]})) == 4
    for data in (frame({"a": [0.5], "b": [2**53 + 1]}), frame({"a": [None, 2**53 + 1]})["a"]):
        with pytest.raises(ValueError, match="9007199254740993, which float64 cannot hold"):
            nearkit.pairwise_distances(data)
    with pytest.raises(TypeError):
        nearkit.pairwise_distances(frame({"a": [0.5], "b": [datetime.date(2020, 1, 1)]}))
    with pytest.raises(ValueError, match="put them in the same order"):
        nearkit.pairwise_distances(frame({"a": [1], "b": [2]}), frame({"b": [2], "a": [1]}))


@pytest.mark.parametrize("data", [pd.DataFrame({"zip": ["02134"]}), np.array([[np.datetime64("2020"), 1.0]], object)])
def test_text_and_dates_are_not_converted(data: Any) -> None:
    with pytest.raises(TypeError, match="must be numbers"):
        nearkit.pairwise_distances(data)


def test_seeds_are_the_rows_that_their_indices_name() -> None:
    rows = np.array([[1e-200], [2e-200], [3e-200]])
    for seed in range(4):
        with warnings.catch_warnings(action="ignore"):
            centers, indices = nearkit.kmeans_plusplus(rows, 2, random_state=seed)
        assert_array_equal(centers, rows[indices])
