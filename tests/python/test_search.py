"""Radius, graphs, masks, saved indexes, codebooks and the plain `kmeans`, against NumPy and the tool."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import nearkit


def squares(a, b):
    return ((a[:, None] - b) ** 2).sum(axis=2)


def test_a_base_against_itself_with_a_mask(rows):
    allowed = np.arange(len(rows)) % 3 > 0
    expected = np.where(allowed & ~np.eye(len(rows), dtype=bool), squares(rows, rows), np.inf)
    order = np.argsort(expected, axis=1, kind="stable")
    ranked = np.take_along_axis(expected, order, 1)
    index = nearkit.SearchIndex(rows)
    for _, indices in (nearkit.nearest(rows, None, 4, allowed=allowed), index.search(None, 4, allowed=allowed)):
        assert_array_equal(indices, order[:, :4])
    near = ranked <= 900
    for offsets, distances, indices in (
        nearkit.within(rows, None, 900, allowed=allowed),
        index.within(None, 900, allowed=allowed.tolist()),
    ):
        assert_array_equal(np.diff(offsets), near.sum(axis=1))
        assert_array_equal(distances, ranked[near])
        assert_array_equal(indices, order[near])


def test_no_pairs_and_too_many(rows):
    offsets, distances, indices = nearkit.within(rows, rows + 0.5, 0)
    assert (offsets.any(), distances.shape, indices.shape) == (False, (0,), (0,))
    with pytest.raises(ValueError, match=r"too many pairs: \d+ pairs had been found"):
        nearkit.within(rows, None, np.inf, memory="1M", threads=1)


def test_a_saved_index_serves_python_and_the_tool(rows, tmp_path, tool):
    frame = pd.DataFrame(rows + 1, columns=list("abcde"))
    nearkit.SearchIndex(frame, metric="cosine").save(tmp_path / "python.index")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    tool("nearest", tmp_path / "rows.csv", "--metric", "cosine", "--save-index", tmp_path / "tool.index")
    expected = nearkit.nearest(frame, None, 3, metric="cosine")[1]
    tool("nearest", tmp_path / "python.index", "-k", 3, "--indices", tmp_path / "found.npy")
    assert_array_equal(np.load(tmp_path / "found.npy"), expected)

    index = nearkit.SearchIndex.load(tmp_path / "tool.index")
    assert index.metric == "cosine"
    assert_array_equal(index.search(None, 3)[1], expected)
    with pytest.raises(ValueError, match="put them in the same order"):
        index.search(frame[list("bacde")])
    with pytest.raises(ValueError, match="not an index"):
        nearkit.SearchIndex.load(tmp_path / "rows.csv")
    with pytest.raises(FileNotFoundError):
        nearkit.SearchIndex.load(tmp_path / "none")
    with pytest.raises(OSError, match="cannot write"):
        index.save(tmp_path / "no" / "folder")


def test_kmeans_has_the_bits_of_the_tool(rows, tmp_path, tool):
    np.save(tmp_path / "rows.npy", rows)
    for init in ("k-means++", "hierarchical"):
        report = tool("kmeans", tmp_path / "rows.npy", "-k", 30, "--init", init, "--centers", tmp_path / "centers.npy")
        fit = nearkit.kmeans(rows, 30, init=init)
        assert_array_equal(fit.centers, np.load(tmp_path / "centers.npy"))
        assert_array_equal(fit.labels, squares(rows, fit.centers).argmin(axis=1))
        assert fit.inertia == report["inertia"]
    assert nearkit.kmeans(rows, 30, init=fit.centers, max_iter=0).inertia == fit.inertia
    with pytest.raises(ValueError, match=r"init has the shape \(30, 5\)"):
        nearkit.kmeans(rows, 3, init=fit.centers)


@pytest.mark.parametrize(("k", "dtype"), [(256, np.uint8), (257, np.uint16)])
def test_codebooks(k, dtype, tmp_path, tool):
    rows = np.random.default_rng(0).normal(size=(400, 6))
    books = nearkit.train_codebooks(rows, 3, k)
    codes = nearkit.encode(rows, books.centers)
    assert (books.centers.shape, codes.shape, codes.dtype) == ((3, k, 2), (400, 3), dtype)
    last = nearkit.kmeans(rows[:, 4:], k, init="random", max_iter=25)
    assert_array_equal(books.centers[2], last.centers)
    assert_array_equal(codes[:, 2], last.labels)

    np.save(tmp_path / "rows.npy", rows)
    command = ("codebooks", tmp_path / "rows.npy", "--subspaces", 3, "--codes", tmp_path / "codes.npy")
    for centers in (tmp_path / "centers.npy", tmp_path / "centers.csv"):
        for arguments in (("-k", k, "--centers", centers), ("--use-centers", centers)):
            tool(*command, *arguments)
            assert_array_equal(np.load(tmp_path / "codes.npy"), codes, strict=True)
    assert_array_equal(np.load(tmp_path / "centers.npy"), books.centers)
    with pytest.raises(ValueError, match="there are 4 columns, but the centers make 3 x 2"):
        nearkit.encode(rows[:, :4], books.centers)
