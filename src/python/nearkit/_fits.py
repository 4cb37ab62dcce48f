"""k-means and product quantization as plain functions, with the options and the defaults of the tool."""

import os
from dataclasses import dataclass
from typing import Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from nearkit import _core
from nearkit._arrays import Array, Data, Integers, Reals, as_array, as_matrix, as_weights, is_sparse
from nearkit._cuda import empty_beside, on_host
from nearkit._execution import Keywords, execution, job
from nearkit._ranks import together
from nearkit._shards import Shards, as_source, naming_shards
from nearkit._sparse import SparseRows


@dataclass(frozen=True)
class KMeansResult:
    """What `kmeans` returns.

    Attributes
    ----------
    centers : float64 array of shape (k, columns)
    labels : int32 array
        Each row's nearest center, and the lowest on a tie.
    counts : int64 array
        The number of rows with each label.
    inertia : float
        The weighted sum of the rows' distances to their centers.
    scores : float64 array
        The weighted mean distance before each update, and last that of `centers`.
    iterations : int
        The number of updates.
    converged : bool
        False when only `max_iter` stopped the fit.
    metric : {"l2", "cosine"}
    """

    centers: Reals
    labels: NDArray[np.int32]
    counts: Integers
    inertia: float
    scores: Reals
    iterations: int
    converged: bool
    metric: Literal["l2", "cosine"] = "l2"


def _rows_to_fit(data: Data, init: object, in_group: bool) -> Array | Shards | SparseRows:
    if is_sparse(data) and not in_group:
        return SparseRows("data", data)
    streams = not isinstance(init, str) or init in ("k-means++", "random")
    return as_source("data", data) if streams else as_matrix("data", data)


@job
def kmeans(
    data: Data,
    k: int,
    *,
    init: Literal["k-means++", "random", "hierarchical", "optimal"] | Data = "k-means++",
    candidates: int = 0,
    n_init: int = 1,
    max_iter: int = 100,
    min_improvement: float = 1e-4,
    tol: float = 0.0,
    weights: Data | None = None,
    seed: int = 0,
    metric: Literal["l2", "cosine"] = "l2",
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: float = 60,
    group: object = None,
    **keywords: Unpack[Keywords],
) -> KMeansResult:
    """Clusters the rows around k centers with Lloyd's algorithm. It needs no scikit-learn.

    Parameters
    ----------
    data : array, `Shards` or SciPy sparse matrix of shape (rows, columns)
    k : int
    init : "k-means++", "random", "hierarchical", "optimal" or an array of shape (k, columns)
        "hierarchical" is for thousands of centers. It fits sqrt(k) coarse clusters, and splits each in proportion to
        its rows. Only the start is cheaper: the iterations and the labels are exact.
        "optimal" is for one column. It finds the clusters with the least inertia, and puts their centers in rising
        order. That takes O(k n log n) for n distinct values, on one thread and with no seed.
    candidates : int
        The candidates in each round of k-means++, at most 32. 0 means 2 + floor(ln k).
    n_init : int
        The number of starts, of which the lowest inertia is kept.
    max_iter : int
        The most updates of the centers. 0 only assigns the rows to the starting centers.
    min_improvement : float
        Stop when an update lowers the inertia by at most this share of it. 0 turns the test off.
    tol : float
        Stop when the centers' squared movements add up to at most this times the mean variance of the columns.
    weights : array of shape (rows,), optional
        At least 0 for each row.
    seed : int
    metric : {"l2", "cosine"}
        Under "cosine", rows count as unit vectors and the centers are unit vectors.
    checkpoint : path, optional
        A file for the state of the fit, which is replaced whole at intervals and at the end. If it exists, the fit goes
        on from it, to the same bits. A state of other data or options is a ValueError. The tool's `--checkpoint` reads
        and writes the same file.
    checkpoint_every : float
        The least seconds between two saves. They come between rounds of seeding and between iterations.
    group : mpi4py communicator or torch.distributed process group, optional
        Every rank calls with its own dense rows, which may be none, and their weights. Each gets the fit of all the
        rows in the order of the ranks, with its own rows' labels. The options must agree, but for the five below, and
        the checkpoint is that of rank 0. If one rank raises an exception, all do.
    threads, target, memory, profile, progress
        See `help(nearkit)`.
    """
    with together(group) as ranks:
        rows = _rows_to_fit(data, init, ranks is not None)
        start = None if isinstance(init, str) else as_matrix("init", init)
        if start is not None and len(rows) and start.shape != (k, rows.shape[1]):
            raise ValueError(f"init has the shape {start.shape}, but k and the columns make {(k, rows.shape[1])}")
        weights = as_weights(weights, rows, "weights")
        with naming_shards("data", data, ranks.rows_before(len(rows)) if ranks else 0):
            fit = _core.kmeans(
                X=rows,
                k=k,
                centers=start,
                init=init if isinstance(init, str) else "k-means++",
                candidates=candidates,
                n_init=n_init,
                max_iter=max_iter,
                min_improvement=min_improvement,
                tol=tol,
                sample_weight=weights if weights is not None and weights.size else None,
                seed=seed,
                metric=metric,
                checkpoint=None if checkpoint is None else os.fsencode(checkpoint),
                checkpoint_every=checkpoint_every,
                ranks=ranks,
                **execution(**keywords),
            )
    return KMeansResult(*fit, metric)


@dataclass(frozen=True)
class KMeansBatchResult:
    """What `kmeans_batch` returns. The first axis of each array picks the problem.

    Attributes
    ----------
    centers : float64 array of shape (problems, k, columns)
    labels : int32 array of shape (problems, rows)
    counts : int64 array of shape (problems, k)
    inertias : float64 array of shape (problems,)
    iterations : int32 array of shape (problems,)
    converged : bool array of shape (problems,)
    """

    centers: Reals
    labels: NDArray[np.int32]
    counts: Integers
    inertias: Reals
    iterations: NDArray[np.int32]
    converged: NDArray[np.bool_]


def _for_each_problem(name: str, values: Data, shape: tuple[int, ...]) -> Array:
    array = as_array(name, on_host(values))
    if array.shape not in (shape, shape[1:]):
        raise ValueError(f"{name} has the shape {array.shape}, but needs {shape}, or {shape[1:]} for all the problems")
    return np.broadcast_to(array, shape)


@job
def kmeans_batch(
    data: Data,
    k: int,
    *,
    init: Literal["k-means++", "random", "hierarchical", "optimal"] | Data = "k-means++",
    candidates: int = 0,
    n_init: int = 1,
    max_iter: int = 100,
    min_improvement: float = 1e-4,
    tol: float = 0.0,
    weights: Data | None = None,
    seed: int = 0,
    metric: Literal["l2", "cosine"] = "l2",
    **keywords: Unpack[Keywords],
) -> KMeansBatchResult:
    """Makes many separate fits, side by side.

    Problem i gets the bits of `kmeans(data[i], k, weights=weights[i])` with the same options and seed. An error or a
    warning about one problem begins with its number.

    Parameters
    ----------
    data : array of shape (problems, rows, columns)
    k : int
    init : str or an array of shape (problems, k, columns) or (k, columns)
        A method as in `kmeans`, or the centers to start from.
    weights : array of shape (problems, rows) or (rows,), optional
    candidates, n_init, max_iter, min_improvement, tol, seed, metric
        As in `kmeans`, for each problem.
    threads, target, memory, profile, progress
        See `help(nearkit)`.
    """
    problems = as_array("data", data)
    if problems.ndim != 3:
        raise ValueError(f"data: the array must have 3 axes, problems, rows and columns, but has {problems.ndim}")
    count, rows, columns = problems.shape
    centers, labels, counts, inertias, iterations, converged = _core.kmeans_batch(
        X=problems,
        k=k,
        centers=None if isinstance(init, str) else _for_each_problem("init", init, (count, k, columns)),
        init=init if isinstance(init, str) else "k-means++",
        candidates=candidates,
        n_init=n_init,
        max_iter=max_iter,
        min_improvement=min_improvement,
        tol=tol,
        weights=None if weights is None else _for_each_problem("weights", weights, (count, rows))[..., None],
        seed=seed,
        metric=metric,
        **execution(**keywords),
    )
    return KMeansBatchResult(
        centers.reshape(count, k, columns),
        labels.reshape(count, rows),
        counts.reshape(count, k),
        inertias,
        iterations,
        converged.view(np.bool_),
    )


@dataclass(frozen=True)
class CodebookResult:
    """What `train_codebooks` returns.

    Attributes
    ----------
    centers : float64 array of shape (subspaces, k, columns / subspaces)
    inertias : float64 array of shape (subspaces,)
        Their sum is the squared error of the rows' codes.
    iterations : int32 array of shape (subspaces,)
    """

    centers: Reals
    inertias: Reals
    iterations: NDArray[np.int32]


@job
def train_codebooks(
    data: Data,
    subspaces: int,
    k: int = 256,
    *,
    init: Literal["k-means++", "random"] = "random",
    candidates: int = 0,
    n_init: int = 1,
    max_iter: int = 25,
    min_improvement: float = 1e-4,
    tol: float = 0.0,
    weights: Data | None = None,
    seed: int = 0,
    **keywords: Unpack[Keywords],
) -> CodebookResult:
    """Cuts the columns into `subspaces` equal slices, and fits k centers to each, for product quantization.

    A slice gets the bits that `kmeans` gives it with the same options. k is at most 65,536. Every row is used, so
    pass a sample of a large set: 256 rows for each center are plenty.

    Parameters
    ----------
    data : array of shape (rows, columns)
    subspaces : int
        It must divide the number of columns.
    k : int
        The centers of each slice.
    init, candidates, n_init, max_iter, min_improvement, tol, weights, seed
        As in `kmeans`, for the fit of each slice.
    threads, target, memory, profile, progress
        See `help(nearkit)`.
    """
    rows = as_matrix("data", data)
    centers, inertias, iterations = _core.train_codebooks(
        X=rows,
        subspaces=subspaces,
        k=k,
        init=init,
        candidates=candidates,
        n_init=n_init,
        max_iter=max_iter,
        min_improvement=min_improvement,
        tol=tol,
        sample_weight=as_weights(weights, rows, "weights"),
        seed=seed,
        **execution(**keywords),
    )
    return CodebookResult(centers.reshape(subspaces, k, -1), inertias, iterations)


@job
def encode(data: Data, centers: Data, **keywords: Unpack[Keywords]) -> Array:
    """Returns each row's nearest center in each subspace, and the lowest on a tie.

    Parameters
    ----------
    data : array of shape (rows, columns)
    centers : array of shape (subspaces, k, columns / subspaces)
    threads, target, memory, profile, progress
        See `help(nearkit)`.

    Returns
    -------
    array of shape (rows, subspaces)
        The codes: uint8 up to k = 256, and uint16 beyond.
    """
    rows, books = as_matrix("data", data), as_array("centers", on_host(centers))
    if books.ndim != 3:
        raise ValueError(f"centers: the array must have 3 axes, subspaces, centers and columns, but has {books.ndim}")
    subspaces, k, width = books.shape
    if subspaces * width != rows.shape[1]:
        raise ValueError(f"data: there are {rows.shape[1]} columns, but the centers make {subspaces} x {width}")
    codes = empty_beside(rows, (len(rows), subspaces), np.uint8 if k <= 256 else np.uint16)
    _core.encode(
        X=rows,
        centers=books.reshape(subspaces * k, width),
        subspaces=subspaces,
        codes=codes,
        **execution(**keywords),
    )
    return codes
