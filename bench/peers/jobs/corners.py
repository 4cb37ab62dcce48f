"""Awkward inputs beside their plain neighbours, and small or odd jobs beside the usual tool."""

import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from peers import datasets, workloads
from peers.jobs import _corner_sides as do
from peers.jobs._race import Outcome, Task, Work, race_all
from peers.results import NUMPY, SKLEARN, Results
from peers.suites import Settings

FAISS = "faiss"


def _time(prepare: "partial[do.Call]", task: Task) -> Outcome:
    """An interrupted call tells its own time."""
    call = prepare(task)
    began = time.perf_counter()
    answer = call()
    return answer if prepare.func is do.interrupted_graph else time.perf_counter() - began, 0


def _works(scale: float) -> dict[str, Work]:
    def data(name: str, rows: int, make: Callable[[int], Any]) -> Callable[[], Path]:
        rows = max(5000, round(rows * scale))
        return partial(workloads.cached, f"{name}-{rows}", partial(make, rows))

    def normal(rows: int, cols: int) -> Callable[[], Path]:
        return data(f"normal-{cols}", rows, lambda n: np.random.default_rng(0).standard_normal((n, cols), np.float32))

    def cliff(source: Callable[[], Path], hard: Any, k: int = 10, queries: int = 0, **plain: Any) -> Work:
        """The hard case may take twice as long as the plain one, which has other keywords or unchanged rows."""
        keywords = {name: value for name, value in hard.keywords.items() if name != "change"} | plain
        rival = (NUMPY, partial(_time, partial(hard.func, **keywords)))
        return Work(source, partial(_time, hard), {"plain": rival}, 0.5, k, queries, math.inf)

    def race(
        rows: Callable[[], Path], ours: Any, host: str, theirs: Any, must: float, k: int = 10, queries: int = 0
    ) -> Work:
        rival = (host, partial(_time, theirs))
        return Work(rows, partial(_time, ours), {host: rival}, must, k, queries, math.inf)

    def both(rows: Callable[[], Path], job: Any, host: str, must: float, k: int = 10, queries: int = 0) -> Work:
        return race(rows, partial(job, ours=True), host, partial(job, ours=False), must, k, queries)

    def changed(job: Any, change: Any, **keywords: Any) -> Any:
        return partial(job, change=partial(change, **keywords))

    words = partial(data, "multilingual-MiniLM", make=datasets.multilingual)
    flights = data("flight-categories", 327_346, datasets.flight_categories)
    dot, cosine = partial(do.nearest, metric="dot"), partial(do.nearest, metric="cosine")
    faiss_cosine, faiss_dot = partial(do.faiss_search, metric="cosine"), partial(do.faiss_search, metric="dot")
    return {
        "fill-values": cliff(normal(100_000, 8), changed(do.kmeans, do.with_fill_values), 256),
        "sparse-outlier": cliff(normal(20_000, 50), changed(do.sparse_kmeans, do.with_one_value, value=1e30), 30),
        "dot-outlier": cliff(normal(30_000, 128), changed(dot, do.with_one_value, value=1e20), 10, 1000),
        "sorted-rows": cliff(normal(100_000, 3), changed(do.nearest, do.sorted_by_first_column), 10, 1000),
        "graph-of-copies": cliff(words(30_000), changed(do.graph, do.with_copies, share=1 / 3)),
        "dot-of-copies": cliff(normal(30_000, 128), changed(dot, do.with_copies, share=0.5), 10, 1000),
        "far-queries": cliff(normal(60_000, 128), partial(do.nearest, scale=1e5), 10, 1000, scale=1),
        "few-values": cliff(normal(30_000, 32), changed(do.codebooks, do.with_few_values), 256),
        "many-labels": cliff(normal(10_000, 64), partial(do.silhouette, labels=round(5000 * scale) + 2), labels=100),
        "255-queries": cliff(normal(1_000_000, 2), partial(do.nearest, drop=1), 10, 256, drop=0),
        "17-columns": cliff(normal(200_000, 17), partial(do.kmeans, cols=17), 8, cols=16),
        "tenth-allowed": cliff(normal(100_000, 3), partial(do.search, share=0.1), 10, 1000, share=0.2),
        "ctrl-c": cliff(normal(3_000_000, 128), partial(do.interrupted_graph, rows=3_000_000), rows=30_000),
        "one-hot-predict": both(flights, partial(do.one_hot, method="predict"), SKLEARN, 1, 8),
        "one-hot-transform": both(flights, partial(do.one_hot, method="transform"), SKLEARN, 1, 8),
        "one-hot-fit": both(flights, partial(do.one_hot, method="fit"), SKLEARN, 2, 8),
        "text-neighbors": both(normal(20_000, 50), do.text_neighbors, SKLEARN, 1, 10, 1000),
        "text-transform": both(normal(20_000, 50), do.text_transform, SKLEARN, 1, 30),
        "text-silhouette": both(normal(4000, 50), do.text_silhouette, SKLEARN, 1, 30),
        "one-query": race(words(63_000), dot, NUMPY, partial(do.numpy_one_query), 0.8, 10, 1),
        "20-queries": race(words(63_000), cosine, NUMPY, partial(do.numpy_queries), 1, 10, 20),
        "top-1000": race(words(65_000), cosine, FAISS, faiss_cosine, 2, 1000, 2000),
        "top-200": race(words(65_000), partial(do.search, metric="dot"), FAISS, faiss_dot, 3, 200, 2000),
        "small-clusters": both(words(63_000), do.small_clusters, NUMPY, 1),
        "rerank": both(words(65_000), do.rerank, NUMPY, 2, 10, 2000),
    }


def run(settings: Settings) -> Results:
    return race_all("Corners", _works(settings.scale), [SKLEARN, FAISS], settings)
