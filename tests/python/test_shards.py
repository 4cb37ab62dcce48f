"""Shards, Parquet files and columns of vectors give the bits of one array."""

import os
import pickle
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.typing import NDArray

import nearkit
from nearkit import Shards

Array = NDArray[Any]


class Lazy:
    def __init__(self, rows: Array) -> None:
        self.shape, self.dtype, self.rows, self.slices = rows.shape, rows.dtype, rows, 0

    def __getitem__(self, rows: slice) -> Array:
        self.slices += 1
        return self.rows[rows].copy()


def assert_stands_for(data: Any, rows: Array, **options: Any) -> None:
    fit, expected = (nearkit.kmeans(one, 4, max_iter=3, **options) for one in (data, rows))
    assert np.array_equal(fit.centers, expected.centers)
    assert np.array_equal(fit.labels, expected.labels)
    assert np.array_equal(nearkit.nearest(data, rows[:9], 3), nearkit.nearest(rows, rows[:9], 3))
    assert np.array_equal(nearkit.assign(data, fit.centers).labels, nearkit.assign(rows, fit.centers).labels)


def vectors(rows: Array) -> Any:
    return pytest.importorskip("pyarrow").FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])


def write_parquet(path: Path, column: Any, group_rows: int) -> None:
    table = pytest.importorskip("pyarrow").table({"id": range(len(column)), "x": column})
    pytest.importorskip("pyarrow.parquet").write_table(table, path, row_group_size=group_rows, use_dictionary=False)


@pytest.mark.parametrize("dtype", ["i1", "f2", "f4", "f8"])
def test_shards_of_every_kind(rows: Array, dtype: str, tmp_path: Path) -> None:
    rows = rows.astype(dtype)
    np.save(tmp_path / "part.npy", rows[50:120].astype(">" + dtype))
    lazy = Lazy(rows[120:250])
    mapped = np.load(tmp_path / "part.npy", mmap_mode="r")
    shards = Shards([np.asfortranarray(rows[:50]), rows[:0], mapped, Shards([lazy]), pd.DataFrame(rows[250:])])
    assert (shards.shape, shards.dtype, lazy.slices) == (rows.shape, rows.dtype, 0)
    assert np.array_equal(shards[49:-3], rows[49:-3])
    assert_stands_for(shards, rows)
    assert_stands_for(shards, rows, metric="cosine", init="random", weights=np.arange(300))
    assert_stands_for(shards, rows, init="hierarchical")


def test_shards_are_not_joined() -> None:
    rows = np.random.default_rng(0).random((200_000, 64), np.float32)
    shards = Shards(map(Lazy, np.array_split(rows, 3)))
    tracemalloc.start()
    fit = nearkit.kmeans(shards, 4, max_iter=2, memory="24M", threads=2)
    found = nearkit.nearest(shards, rows[-5:], memory="24M", threads=2)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 4
    assert np.array_equal(fit.centers, nearkit.kmeans(rows, 4, max_iter=2).centers)
    assert found.ravel().tolist() == list(range(199_995, 200_000))


def test_an_exception_on_the_reading_thread_reaches_the_caller() -> None:
    class Broken(Lazy):
        def __getitem__(self, rows: slice) -> Array:
            raise KeyError("gone")

    rows = np.ones((40_000, 64), np.float32)
    with pytest.raises(KeyError, match="while reading shard 1"):
        nearkit.kmeans(Shards([rows, Broken(rows)]), 2)


def test_errors_name_the_shard(rows: Array) -> None:
    with pytest.raises(ValueError, match="shard 2: it has 4 columns, but shard 0 has 5"):
        Shards([rows, rows, rows[:, :4]])
    with pytest.raises(ValueError, match="shard 1: it holds float32, but shard 0 holds float64"):
        Shards([rows, rows.astype(np.float32)])
    with pytest.raises(TypeError, match="shard 0: it is a path"):
        Shards(["part.npy"])
    with pytest.raises(ValueError, match="there are 0 rows"):
        nearkit.kmeans(Shards([]), 1)
    short = Lazy(rows)
    short.shape = (400, 5)
    with pytest.raises(ValueError, match=r"shard 0: a slice gave \(300, 5\)"):
        nearkit.kmeans(Shards([short]), 2)
    bad = rows.copy()
    bad[7, 3] = np.nan
    with pytest.raises(ValueError, match="data: shard 2: row 7, column 3 is NaN"):
        nearkit.kmeans(Shards([rows, rows[:0], bad]), 2)
    with pytest.raises(ValueError, match="base: shard 1: row 7, column 3 is NaN"):
        nearkit.nearest(Shards([rows, bad]), rows)


def test_columns_of_arrow_and_pandas(rows: Array) -> None:
    pa = pytest.importorskip("pyarrow")
    fixed = vectors(rows)
    chunked = pa.chunked_array([fixed[:100], fixed[:0], fixed[100:]])
    lists = chunked.cast(pa.large_list(pa.float64()))
    tensor = pa.FixedShapeTensorArray.from_numpy_ndarray(rows)
    for column in (fixed, chunked, lists, tensor, lists.to_pandas(), pd.Series(pd.arrays.ArrowExtensionArray(lists))):
        assert_stands_for(column, rows)
        assert_stands_for(Shards([rows[:5], column[5:]]), rows)
    assert np.shares_memory(Shards([chunked])[100:200], rows)

    for cell, cause in [([3.0], "has 1 values, but row 0 has 2"), (None, "is missing")]:
        column = pa.chunked_array([[[1.0, 2.0]], [[1.0, 2.0], cell]])
        for bad in (column, column.to_pandas()):
            with pytest.raises(ValueError, match="data: row 2 " + cause):
                nearkit.kmeans(bad, 1)
    with pytest.raises(ValueError, match="data: row 1, column 0 is missing"):
        nearkit.kmeans(pa.array([[1, 2], [None, 3]]), 1)


def test_columns_of_polars(rows: Array) -> None:
    pl = pytest.importorskip("polars")
    fixed = pl.concat([pl.Series(rows[:100]), pl.Series(rows[100:])], rechunk=False)
    for column in (fixed, fixed.arr.to_list(), fixed.rechunk()):
        assert_stands_for(column, rows)
        assert_stands_for(Shards([rows[:5], column[5:]]), rows)
    for column in (pl.Series([[1, 2], None]), pl.Series([[1, 2], None], dtype=pl.Array(pl.Int64, 2))):
        with pytest.raises(ValueError, match="data: row 1 is missing"):
            nearkit.kmeans(column, 1)


def test_parquet_is_read_in_parts(tmp_path: Path) -> None:
    pa = pytest.importorskip("pyarrow")
    rows = np.random.default_rng(0).random((30_000, 64), np.float32)
    write_parquet(tmp_path / "part-2.parquet", vectors(rows[:24_000]), 24_000)
    write_parquet(tmp_path / "part-3.parquet", vectors(rows[:0]), 10)
    write_parquet(tmp_path / "part-10.parquet", vectors(rows[24_000:]).cast(pa.list_(pa.float32())), 700)
    before = pa.total_allocated_bytes()
    shards = Shards.parquet(tmp_path, "x")
    for start, stop in [(0, 5), (3, 9), (23_000, 25_500), (29_999, 30_000), (24_699, 24_701), (9_000, 9_001)]:
        assert np.array_equal(shards[start:stop], rows[start:stop])
    assert pa.total_allocated_bytes() - before < rows[:24_000].nbytes
    assert_stands_for(pickle.loads(pickle.dumps(shards)), rows)


def test_errors_name_the_parquet_file(rows: Array, tmp_path: Path) -> None:
    path = tmp_path / "a.parquet"
    with pytest.raises(ValueError, match=r"no \.parquet files"):
        Shards.parquet(tmp_path, "x")
    rows[207, 3] = np.inf
    write_parquet(path, vectors(rows), 100)
    with pytest.raises(ValueError, match=r"a\.parquet: it has no column 'y', only \['id', 'x'\]"):
        Shards.parquet(path, "y")
    with pytest.raises(TypeError, match=r"a\.parquet: the column 'id' holds int64"):
        Shards.parquet(path, "id")
    shards = Shards.parquet([path], "x")
    with pytest.raises(ValueError, match=r"a\.parquet: row 207, column 3 is inf"):
        nearkit.kmeans(shards, 2)
    os.truncate(path, 100)
    with pytest.raises(OSError, match=r"a\.parquet: the file changed"):
        nearkit.kmeans(shards, 2)
    with pytest.raises(ValueError, match=r"a\.parquet: .*magic"):
        Shards.parquet(path, "x")
