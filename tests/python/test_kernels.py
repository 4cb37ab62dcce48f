"""assign, aggregate and inclusive_scan, and the prepared forms of the last two and of a search."""

import math
import pickle
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from numpy.typing import NDArray

import nearkit

Rows = NDArray[np.float64]
scans = pytest.mark.parametrize("scan", [nearkit.inclusive_scan, nearkit.Scanner().run], ids=["plain", "prepared"])


def test_assign(rows: Rows) -> None:
    centers, weights = rows[[3, 1, 3, 7]], np.arange(300) % 3
    squares = ((rows[:, None] - centers) ** 2).sum(2)
    found = nearkit.assign(rows.astype(np.uint8), centers, weights=weights)
    assert_array_equal(found.labels, squares.argmin(1).astype(np.int32), strict=True)
    assert_array_equal(found.distances, squares.min(1), strict=True)
    assert found.inertia == weights @ squares.min(1)
    assert nearkit.assign([[9, 1]], [[9, 2], [1, 0]], metric="cosine").labels.tolist() == [0]
    assert nearkit.assign([[9, 0.5]], [[9, 2], [1, 0]], metric="cosine").labels.tolist() == [1]
    with pytest.raises(ValueError, match="put them in the same order"):
        nearkit.assign(pd.DataFrame({"a": [1], "b": [2]}), pd.DataFrame({"b": [1], "a": [2]}))


def hard_sums() -> tuple[Rows, NDArray[np.int64], Rows]:
    """Values of many magnitudes, and weights that are powers of two, so that fsum gives the right answer."""
    random = np.random.default_rng(0)
    data = random.normal(size=(500, 3)) * 10.0 ** random.integers(-8, 9, (500, 3))
    return data, random.integers(0, 4, 500), 2.0 ** random.integers(-2, 3, 500)


def assert_totals(totals: nearkit.AggregateResult, data: Rows, labels: Any, weights: Rows) -> None:
    sums = [[math.fsum(column[labels == label]) for column in data.T * weights] for label in range(5)]
    assert_array_equal(totals.sums, np.array(sums), strict=True)
    assert_array_equal(totals.weights, np.bincount(labels, weights, 5), strict=True)
    assert_array_equal(totals.counts, np.bincount(labels, minlength=5), strict=True)


def test_aggregate_rounds_once() -> None:
    data, labels, weights = hard_sums()
    assert_totals(nearkit.aggregate(data, labels, 5, weights=weights), data, labels, weights)
    assert_totals(nearkit.aggregate(data[::-1], labels[::-1].astype(np.uint8), 5), data, labels, np.ones(500))
    with pytest.raises(ValueError, match=r"labels: .*3"):
        nearkit.aggregate(data, labels, 3)
    with pytest.raises(ValueError, match=r"labels: .*499"):
        nearkit.aggregate(data, labels[1:], 5)


def test_batches_and_merges_change_no_bit() -> None:
    data, labels, weights = hard_sums()
    first, second = nearkit.Aggregator(5, 3), nearkit.Aggregator(5, 3, threads=2)
    for aggregator, part in [(first, slice(7)), (second, slice(7, 400)), (first, slice(400, 500)), (first, slice(0))]:
        aggregator.add(data[part], labels[part], weights[part])
    first.merge(second)
    assert_totals(first.read(), data, labels, weights)
    assert second.read().counts.sum() == 393
    first.merge(first)
    assert_totals(first.read(), np.tile(data, (2, 1)), np.tile(labels, 2), np.tile(weights, 2))
    first.clear()
    first.add(data[:9], labels[:9])
    assert_totals(first.read(), data[:9], labels[:9], np.ones(9))


def test_an_aggregator_is_as_it_was_after_an_error() -> None:
    aggregator = nearkit.Aggregator(2, 1)
    aggregator.add([[1]], [0])
    with pytest.raises(ValueError, match="row 1, column 0 is NaN"):
        aggregator.add([[1], [np.nan]], [0, 1])
    with pytest.raises(ValueError, match="labels"):
        aggregator.add([[1]], np.empty(0, int))
    with pytest.raises(ValueError, match="other"):
        aggregator.merge(nearkit.Aggregator(3, 1))
    with pytest.raises(TypeError, match="must be an Aggregator"):
        aggregator.merge(aggregator.read())
    assert aggregator.read().sums.tolist() == [[1], [0]]
    with pytest.raises(TypeError, match="pickle"):
        pickle.dumps(aggregator)


@scans
def test_a_scan_keeps_integers_exact(scan: Callable[..., Any]) -> None:
    values = np.random.default_rng(0).integers(-(2**45), 2**46, 100_000)
    assert_array_equal(scan(values), np.cumsum(values), strict=True)
    assert_array_equal(scan([True, False, True]), np.array([1, 1, 2]), strict=True)
    assert_array_equal(scan(np.float32([0.5, 0, 0.25])[::-2]), np.array([0.25, 0.75]), strict=True)
    assert scan([]).shape == (0,)
    sums = np.empty(2)
    assert scan([2**62, 2**62], sums) is sums
    assert sums.tolist() == [2.0**62, 2.0**63]
    with pytest.raises(ValueError, match="int64"):
        scan([2**62, 2**62])


@scans
def test_a_scan_names_what_is_wrong(scan: Callable[..., Any]) -> None:
    values = np.ones(4)
    with pytest.raises(ValueError, match="sums: it overlaps"):
        scan(values, values)
    with pytest.raises(ValueError, match=r"sums: its shape is \(3,\)"):
        scan(values, np.empty(3))
    with pytest.raises(TypeError, match="sums: it must be a writable array of float64"):
        scan(values, np.empty(4, np.float32))
    with pytest.raises(ValueError, match="need float64 sums"):
        scan(values, np.empty(4, np.int64))
    with pytest.raises(ValueError, match="values: the array must have 1 axis"):
        scan(np.ones((2, 2)))


def test_a_searcher_outlives_its_index_and_writes_into_the_callers_arrays(rows: Rows) -> None:
    searcher = nearkit.Searcher(nearkit.SearchIndex(rows, metric="dot"), 3)
    expected = nearkit.nearest(rows, rows[:20], 3, metric="dot")
    distances, indices = np.empty((20, 3)), np.empty((20, 3), np.int64)
    assert searcher.run(rows[:20], distances, indices)[1] is indices
    for found in ((distances, indices), searcher.run(rows[:20])):
        assert_array_equal(found[0], expected[0], strict=True)
        assert_array_equal(found[1], expected[1], strict=True)
    assert searcher.run(rows[:0])[0].shape == (0, 3)
    with pytest.raises(ValueError, match="indices: it overlaps"):
        searcher.run(rows[:20], distances, distances.view(np.int64))
    with pytest.raises(ValueError, match="k is 301"):
        nearkit.Searcher(nearkit.SearchIndex(rows), 301)
    with pytest.raises(TypeError, match="must be a SearchIndex"):
        nearkit.Searcher(rows)


def test_a_second_caller_is_refused() -> None:
    """The first caller adds rows until it is stopped, and is in a call whenever it has let go of the GIL."""
    busy, other, stop = nearkit.Aggregator(1, 8), nearkit.Aggregator(1, 8), threading.Event()
    data, labels = np.ones((200_000, 8)), np.zeros(200_000, np.int32)
    refusals = []

    def keep_adding() -> None:
        while not stop.is_set():
            try:
                busy.add(data, labels)
            except RuntimeError as error:
                refusals.append(error)

    thread = threading.Thread(target=keep_adding)
    thread.start()
    try:
        for call in (busy.read, lambda: other.merge(busy)):
            with pytest.raises(RuntimeError, match="one caller at a time"):
                for _ in range(10_000):
                    stop.wait(0.001)
                    call()
    finally:
        stop.set()
        thread.join()
    totals = busy.read()
    assert (totals.sums == totals.counts[0]).all()
    assert all("one caller at a time" in str(error) for error in refusals)
