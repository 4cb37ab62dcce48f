"""Exact nearest neighbours through the Python package, beside faiss, scikit-learn and NumPy."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from peers import generators, workloads
from peers.generators import Rows
from peers.jobs import begin
from peers.results import NUMPY, OURS, SKLEARN, BenchError, Case, Check, Results, Run
from peers.sides import Nearkit, Package, load_peers
from peers.suites import Settings
from peers.table import Table

FAISS = "faiss"
_CHECKED_QUERIES = 16
_LEAST_SECONDS = 0.2  # A shorter call is repeated for this long, and its best time counts.

# Takes the queries and k, and returns the indices, nearest first.
Search = Callable[[Rows, int], Rows]


@dataclass(frozen=True)
class Problem:
    name: str
    base: Path
    queries: Path
    count: int
    k: int
    prepared: bool = False  # Whether packing the base is left out of the time.
    rival: str | None = None  # The peer that the ratios are for, or None for the fastest.
    must: float = 1
    aim: float = 3


def _faiss(base: Rows, threads: int, prepared: bool) -> list[Search]:
    """Both of its methods: through BLAS, and direct, which it prefers for few queries."""
    import faiss

    faiss.omp_set_num_threads(threads)
    index = faiss.IndexFlatL2(base.shape[1])
    if prepared:
        index.add(base)
        index.sync_l2norms()

    def search(threshold: int, queries: Rows, k: int) -> Rows:
        faiss.cvar.distance_compute_blas_threshold = threshold if len(queries) <= 100 else 0
        return np.asarray((index.search(queries, k) if prepared else faiss.knn(queries, base, k))[1])

    return [partial(search, threshold) for threshold in ((0, 2**30) if prepared else (0,))]


def _sklearn(base: Rows, threads: int, prepared: bool) -> list[Search]:
    import sklearn
    from sklearn.metrics import pairwise_distances_argmin
    from sklearn.neighbors import NearestNeighbors

    fit = NearestNeighbors(algorithm="brute").fit
    model = fit(base) if prepared else None

    def search(queries: Rows, k: int) -> Rows:
        with sklearn.config_context(assume_finite=True):
            if k == 1 and model is None:
                return np.asarray(pairwise_distances_argmin(queries, base))[:, None]
            return np.asarray((model or fit(base)).kneighbors(queries, k, return_distance=False))

    return [search]


def _numpy(base: Rows, threads: int, prepared: bool) -> list[Search]:
    kept_norms = np.einsum("ij,ij->i", base, base) if prepared else None

    def search(queries: Rows, k: int) -> Rows:
        norms = np.einsum("ij,ij->i", base, base) if kept_norms is None else kept_norms
        found = []
        for first in range(0, len(queries), 1024):
            scores = (-2 * queries[first : first + 1024]) @ base.T
            scores += norms
            if k == 1:
                found.append(scores.argmin(axis=1)[:, None])
                continue
            best = np.argpartition(scores, k - 1, axis=1)[:, :k]
            found.append(np.take_along_axis(best, np.take_along_axis(scores, best, 1).argsort(axis=1), 1))
        return np.concatenate(found)

    return [search]


def _ours(base: Rows, threads: int, prepared: bool, target: str) -> list[Search]:
    import nearkit

    if not prepared:
        return [lambda queries, k: nearkit.nearest(base, queries, k, threads=threads, target=target)[1]]
    index = nearkit.SearchIndex(base, threads=threads, target=target)
    return [lambda queries, k: index.search(queries, k, threads=threads)[1]]


@lru_cache(maxsize=2)  # One process serves a peer and us.
def _searches(side: str, path: Path, prepared: bool, threads: int, target: str) -> list[Search]:
    if side == OURS:
        return _ours(np.load(path), threads, prepared, target)
    peer = {FAISS: _faiss, SKLEARN: _sklearn, NUMPY: _numpy}[side]
    return peer(np.load(path).astype(np.float32, copy=False), threads, prepared)


def _measure(side: str, problem: Problem, threads: int, target: str) -> tuple[float, Rows]:
    """Runs in a peer's process. Returns the best time, and the neighbours of the first few queries."""
    queries = np.load(problem.queries)[: problem.count]
    if side != OURS:
        queries = queries.astype(np.float32)
    best = math.inf
    for search in _searches(side, problem.base, problem.prepared, threads, target):
        deadline = time.perf_counter() + _LEAST_SECONDS
        while (began := time.perf_counter()) < deadline:
            indices = search(queries, problem.k)
            best = min(best, time.perf_counter() - began)
    return best, indices[:_CHECKED_QUERIES]


def _true_neighbors(problem: Problem) -> Rows:
    base = np.load(problem.base, mmap_mode="r")
    queries = np.load(problem.queries)[: min(problem.count, _CHECKED_QUERIES)].astype(np.float64)
    distances = np.empty((len(queries), len(base)))
    for first in range(0, len(base), 256):
        rows = base[first : first + 256].astype(np.float64)
        for query, row in zip(queries, distances, strict=True):
            differences = rows - query
            row[first : first + 256] = np.einsum("ij,ij->i", differences, differences)
    return np.argsort(distances, axis=1, kind="stable")[:, : problem.k]


def _split(source: str, make: Callable[[int], Rows], rows: int, count: int) -> tuple[Path, Path]:
    """A base, and queries from the same source that are not in it."""
    whole = lru_cache(make)
    name = f"{source}-{rows}-{count}"
    return (
        workloads.cached(f"{name}-base", lambda: whole(rows + count)[:rows]),
        workloads.cached(f"{name}-queries", lambda: whole(rows + count)[rows:]),
    )


def _gaussian(rows: int) -> Rows:
    return np.random.default_rng(0).standard_normal((rows, 500), dtype=np.float32)


def _problems(settings: Settings) -> list[Problem]:
    def scaled(rows: int) -> int:
        return max(200, round(rows * settings.scale))

    def images() -> tuple[Path, Path]:
        rows, count = scaled(60_000), scaled(10_000)
        if not workloads.FASHION_MNIST.exists():
            return _split("generated-bytes", partial(generators.byte_blobs, cols=784), rows, count)
        return (
            workloads.cached(f"Fashion-MNIST-{rows}", partial(workloads.fashion_mnist, rows)),
            workloads.cached(f"Fashion-MNIST-test-{count}", partial(workloads.fashion_mnist, count, "t10k")),
        )

    gaussian = partial(_split, "gaussian-500", _gaussian, scaled(5000), scaled(1000))
    blobs = partial(_split, "blobs-128-2000", partial(generators.blobs, cols=128, means=2000), scaled(1_000_000), 100)
    problems: dict[str, Callable[[str], Problem]] = {
        "argmin": lambda name: Problem(name, *gaussian(), scaled(1000), 1, must=2.5, aim=5),
        "top-10": lambda name: Problem(name, *images(), scaled(10_000), 10, must=4, aim=6),
        "top-100": lambda name: Problem(name, *images(), scaled(10_000), 100, rival=FAISS),
        "prepared-1": lambda name: Problem(name, *blobs(), 1, 10, prepared=True, rival=FAISS),
        "prepared-10": lambda name: Problem(name, *blobs(), 10, 10, prepared=True, rival=FAISS),
        "prepared-100": lambda name: Problem(name, *blobs(), 100, 10, prepared=True, rival=FAISS),
    }
    settings.select([], extras=list(problems))
    return [make(name) for name, make in problems.items() if settings.wants(name)]


def _describe(problem: Problem) -> str:
    base = np.load(problem.base, mmap_mode="r")
    packing = "prepared" if problem.prepared else "packing included"
    return f"{problem.count:,} on {base.shape[0]:,} x {base.shape[1]} {base.dtype}, k={problem.k}, {packing}"


def _in_a_fresh_process(problem: Problem, settings: Settings) -> float:
    """The tool's own time, which includes its first touch of every page and the start of its threads."""
    arguments = ("nearest", problem.base, problem.queries, "-k", problem.k, "--threads", settings.threads)
    return float(min(Nearkit(settings.target).report(*arguments)["seconds"] for _ in range(3 * settings.repeats)))


def run(settings: Settings) -> Results:
    problems = _problems(settings)
    peers, notes = load_peers([FAISS, SKLEARN, NUMPY], settings.threads)
    ours = Package.beside(peers, settings.threads, settings.target)
    if settings.scale != 1:
        notes["scale"] = f"{settings.scale:g} of the rows"
    results = begin("Exact nearest neighbours by l2", settings, {OURS: ours.describe()} | notes)

    hosts = {OURS: ours.host} | {peer.name: peer for peer in peers}
    table = Table(list(hosts), 0, with_inertia=False)
    wrong = 0
    for problem in problems:
        best = dict.fromkeys(hosts, math.inf)
        found = {}
        for _ in range(settings.repeats):
            for side, host in hosts.items():
                seconds, found[side] = host.call(_measure, side, problem, settings.threads, settings.target)
                best[side] = min(best[side], seconds)
        results.cases.append(Case(problem.name, _describe(problem), {side: Run(best[side], 0, 0) for side in hosts}))
        table.add(results.cases[-1])

        truth = _true_neighbors(problem)
        wrong += int((found[OURS] != truth).sum())
        # Rounding may swap a few of a peer's neighbours. More would mean that it was asked something else.
        if strays := [side for side in hosts if side != OURS and np.mean(found[side] == truth) < 0.9]:
            raise BenchError(f"{problem.name}: other neighbours were found by {', '.join(strays)}")
        if rivals := [best[peer.name] for peer in peers if problem.rival in (None, peer.name)]:
            name = f"{problem.name}, {problem.rival or 'the fastest peer'}'s time over ours (the aim is {problem.aim})"
            results.checks.append(Check(name, min(rivals) / best[OURS], problem.must, at_most=False))
            if problem.name == "argmin":
                lead = min(rivals) / _in_a_fresh_process(problem, settings)
                results.checks.append(
                    Check("argmin, the same for a fresh process of the tool", lead, 2.5, at_most=False)
                )
    name = f"neighbours that differ from float64's, among the first {_CHECKED_QUERIES} queries of each"
    results.checks.append(Check(name, wrong, 0, at_most=True))
    print("\nThe ratio is the fastest peer's time over ours. The peers get float32 rows, and are not exact.")
    return results
