"""What each side does in the suite `corners`. Each function prepares a call, and only that call is timed."""

import signal
import time
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from peers.generators import Rows
from peers.jobs._race import Task
from peers.jobs.sparse import tfidf

Call: TypeAlias = Callable[[], Any]
Change: TypeAlias = Callable[[Rows], Any]

# What is done to the rows, in place, to make a hard case of a plain one.


def as_it_is(rows: Rows) -> None:
    pass


def with_fill_values(rows: Rows) -> None:
    rows[np.random.default_rng(0).random(len(rows)) < 0.06, 0] = 9.97e36  # NetCDF's mark of a missing value.


def with_one_value(rows: Rows, value: float) -> None:
    rows.flat[rows.size // 3] = value


def with_copies(rows: Rows, share: float) -> None:
    rows[np.random.default_rng(0).random(len(rows)) < share] = rows[0]


def sorted_by_first_column(rows: Rows) -> None:
    rows[:, 0] *= 2
    rows[:] = rows[np.argsort(rows[:, 0])]


def with_few_values(rows: Rows) -> None:
    rows[:] = rows[np.random.default_rng(0).integers(100, size=len(rows))]


def _rows(task: Task, change: Change = as_it_is) -> Rows:
    rows = task.rows()
    change(rows)
    return rows


def _split(task: Task, change: Change = as_it_is) -> tuple[Rows, Rows]:
    rows = _rows(task, change)
    picks = np.linspace(0, len(rows) - 1, task.queries, dtype=int)
    return np.delete(rows, picks, axis=0), rows[picks]


def _nearkit() -> Any:
    import nearkit

    return nearkit


def kmeans(task: Task, change: Change = as_it_is, cols: int | None = None) -> Call:
    rows = np.ascontiguousarray(_rows(task, change)[:, :cols])
    return lambda: _nearkit().kmeans(rows, task.k, max_iter=10, min_improvement=0, **task.ours)


def sparse_kmeans(task: Task, change: Change = as_it_is) -> Call:
    """Each row's values are spread over 5,000 columns."""
    from scipy.sparse import csr_array

    values = np.abs(_rows(task, change))
    count, step = values.shape[1], 5000 // values.shape[1]
    columns = np.arange(count) * step + np.random.default_rng(0).integers(step, size=values.shape)
    rows = csr_array((values.ravel(), columns.ravel(), np.arange(len(values) + 1) * count))
    return lambda: _nearkit().kmeans(rows, task.k, max_iter=10, min_improvement=0, **task.ours)


def codebooks(task: Task, change: Change = as_it_is) -> Call:
    rows = _rows(task, change)
    return lambda: _nearkit().train_codebooks(rows, 4, task.k, **task.ours)


def silhouette(task: Task, labels: int) -> Call:
    rows = task.rows()
    return lambda: _nearkit().silhouette_score(rows, np.arange(len(rows)) % labels, **task.ours)


def nearest(task: Task, change: Change = as_it_is, metric: str = "l2", scale: float = 1, drop: int = 0) -> Call:
    base, queries = _split(task, change)
    queries = queries[drop:] * np.float32(scale)
    return lambda: _nearkit().nearest(base, queries, task.k, metric=metric, **task.ours)


def graph(task: Task, change: Change = as_it_is) -> Call:
    rows = _rows(task, change)
    return lambda: _nearkit().nearest(rows, None, task.k, **task.ours)


def search(task: Task, metric: str = "l2", share: float = 1) -> Call:
    base, queries = _split(task)
    index = _nearkit().SearchIndex(base, metric=metric, **task.ours)
    allowed = None if share == 1 else np.random.default_rng(0).random(len(base)) < share
    return lambda: index.search(queries, task.k, allowed=allowed, **task.ours)


def interrupted_graph(task: Task, rows: int) -> Call:
    """Ctrl-C comes after three seconds, and the call returns how long it took from there."""
    some = task.rows()[:rows]

    def call() -> float:
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 3)
        sent = time.perf_counter() + 3
        try:
            while True:
                _nearkit().nearest(some, None, task.k, **task.ours)
        except KeyboardInterrupt:
            return max(time.perf_counter() - sent, 0.1)  # A person notices nothing shorter.

    return call


def faiss_search(task: Task, metric: str) -> Call:
    """Under cosine it has no index to begin with."""
    import faiss

    base, queries = _split(task)

    def index() -> Any:
        flat = faiss.IndexFlatIP(base.shape[1])
        if metric == "cosine":
            faiss.normalize_L2(base)
            faiss.normalize_L2(queries)
        flat.add(base)
        return flat

    prepared = None if metric == "cosine" else index()
    return lambda: (prepared or index()).search(queries, task.k)


def numpy_one_query(task: Task) -> Call:
    base, queries = _split(task)
    return lambda: np.argpartition(base @ -queries[0], task.k)[: task.k]


def numpy_queries(task: Task) -> Call:
    base, queries = _split(task)
    return lambda: np.argpartition(-queries @ base.T, task.k, axis=1)[:, : task.k]


def small_clusters(task: Task, ours: bool) -> Call:
    clusters = np.array_split(task.rows(), 1000)
    if ours:
        return lambda: [_nearkit().within(rows, None, 0.1, metric="cosine", **task.ours) for rows in clusters]
    return lambda: [np.nonzero(rows @ rows.T >= 0.9) for rows in clusters]


def rerank(task: Task, ours: bool) -> Call:
    base, queries = _split(task)
    candidates = np.random.default_rng(0).integers(len(base), size=(len(queries), 100))
    if ours:
        index = _nearkit().SearchIndex(base, metric="cosine", **task.ours)
        return lambda: index.rerank(queries, candidates, task.k, **task.ours)
    return lambda: [own[np.argsort(base[own] @ -one)[: task.k]] for one, own in zip(queries, candidates, strict=True)]


def one_hot(task: Task, method: str, ours: bool) -> Call:
    """To predict and to transform, both sides get the same centers."""
    from scipy.sparse import csr_array
    from sklearn.cluster import KMeans

    columns = task.rows()
    rows = csr_array((np.ones(columns.size), columns.ravel(), np.arange(0, columns.size + 1, 4, dtype=np.int32)))
    model = _nearkit().KMeans(task.k, random_state=0, **task.ours) if ours else KMeans(task.k, random_state=0)
    if method != "fit":
        model.set_params(init=KMeans(task.k, random_state=0).fit(rows[::16]).cluster_centers_, max_iter=1).fit(rows)
    return lambda: getattr(model, method)(rows)


def text_transform(task: Task, ours: bool) -> Call:
    from sklearn.cluster import KMeans

    texts = tfidf(len(task.rows()), 30)
    model = _nearkit().KMeans(task.k, **task.ours) if ours else KMeans(task.k)
    model.set_params(init=KMeans(task.k, random_state=0).fit(texts).cluster_centers_, max_iter=1).fit(texts)
    return lambda: model.transform(texts)


def text_silhouette(task: Task, ours: bool) -> Call:
    from sklearn.metrics import silhouette_score

    texts = tfidf(len(task.rows()), 30)
    labels = np.arange(texts.shape[0]) % task.k
    return lambda: _nearkit().silhouette_score(texts, labels, **task.ours) if ours else silhouette_score(texts, labels)


def text_neighbors(task: Task, ours: bool) -> Call:
    """As many short texts as the task has rows."""
    from sklearn.neighbors import NearestNeighbors

    texts = tfidf(len(task.rows()), 30)
    model = _nearkit().NearestNeighbors(**task.ours) if ours else NearestNeighbors()
    model.set_params(n_neighbors=task.k, metric="cosine")
    return lambda: model.fit(texts[task.queries :]).kneighbors(texts[: task.queries])
