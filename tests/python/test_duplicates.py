"""Groups of duplicates, reranking, and indexes of narrow types, against NumPy, SciPy and the tool."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import connected_components

import nearkit


def squares(a, b):
    return ((a[:, None] - b) ** 2).sum(axis=2)


def test_groups_are_connected_components(rows):
    distances = squares(rows, rows)
    radius = np.median(np.sort(distances)[:, 1])
    partition = np.arange(len(rows)) % 2
    for parts, near in ((None, True), (partition, partition[:, None] == partition)):
        _, components = connected_components((distances <= radius) & near)
        expected = np.unique(components, return_index=True)[1][components]
        assert 1 < len(set(expected)) < len(rows)
        assert_array_equal(nearkit.duplicate_groups(rows, radius, partition=parts), expected)
        shards = nearkit.Shards([rows[:7], rows[7:]])
        assert_array_equal(nearkit.duplicate_groups(shards, radius, partition=parts), expected)
    with pytest.raises(ValueError, match="metric is 'dot', but must be 'l2' or 'cosine'"):
        nearkit.duplicate_groups(rows, 1, metric="dot")


def test_groups_of_a_file_that_is_larger_than_the_memory_limit(tmp_path, tool):
    random = np.random.default_rng(0)
    originals = np.arange(24_000) % 20_000
    data = random.normal(size=(20_000, 128))[originals] + random.normal(0, 0.01, (24_000, 128))
    np.save(tmp_path / "rows.npy", data.astype(np.float32))
    np.save(tmp_path / "parts.npy", originals % 50)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    groups = nearkit.duplicate_groups(mapped, 1, partition=originals % 50, memory="8M", threads=1)
    assert_array_equal(groups, originals)
    paths = [tmp_path / "rows.npy", "--partition", tmp_path / "parts.npy", "--groups", tmp_path / "groups.npy"]
    tool("nearest", *paths, "--radius", "1", "--memory", "8M", "--threads", "1")
    assert_array_equal(np.load(tmp_path / "groups.npy"), originals)


def test_rerank_of_all_rows_is_a_search(rows):
    index = nearkit.SearchIndex(rows, metric="cosine")
    shuffled = np.random.default_rng(0).permuted(np.tile(np.arange(-1, len(rows)), (9, 2)), axis=1)
    for found, expected in zip(index.rerank(rows[:9], shuffled, 5), index.search(rows[:9], 5), strict=True):
        assert_array_equal(found, expected)
    distances, indices = index.rerank(rows[:1], [[4, -1, 4]], 2)
    assert (indices.tolist(), distances[0, 1]) == ([[4, -1]], np.inf)
    with pytest.raises(ValueError, match="candidates: row 0, column 1 is -2"):
        index.rerank(rows[:1], [[4, -2]])


@pytest.mark.parametrize(("dtype", "factor"), [(np.float16, 1.6), (np.int8, 2.1)])
def test_an_index_keeps_a_narrow_type(dtype, factor, tmp_path):
    base = np.random.default_rng(0).normal(0, 30, (2048, 128)).clip(-127, 127).astype(dtype)
    index = nearkit.SearchIndex(base)
    stored = pickle.dumps(index)
    assert len(stored) < 1.01 * base.nbytes
    index.save(tmp_path / "rows.index")
    for other in (index, pickle.loads(stored), nearkit.SearchIndex.load(tmp_path / "rows.index")):
        assert_array_equal(other.search(base[:9], 3), nearkit.nearest(base.astype(np.float64), base[:9], 3))
        assert_array_equal(other.base, base.astype(np.float32), strict=True)
        assert not other.base.flags.writeable
    saved = (tmp_path / "rows.index").read_bytes()
    has_8_bit_products = int.from_bytes(saved[88:96], "little") >= 4
    assert len(saved) <= factor * base.nbytes + (0 if has_8_bit_products else 1.01 * base.size)
