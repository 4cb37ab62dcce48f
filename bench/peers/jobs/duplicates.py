"""The recipe of SemDeDup on sentence embeddings: cluster them, and group the near-duplicates within each cluster."""

import time

import numpy as np

from peers import workloads
from peers.jobs._race import Outcome, Task, Work, race_all
from peers.results import Results
from peers.suites import Settings

FAISS = "faiss"
_ROWS, _CLUSTER_ROWS, _LEAST_COSINE = 500_000, 500, 0.95


def _ours(task: Task) -> Outcome:
    import nearkit

    rows = task.rows()
    began = time.perf_counter()
    fit = nearkit.kmeans(rows, task.k, metric="cosine", init="hierarchical", max_iter=2, **task.ours)
    groups = nearkit.duplicate_groups(rows, 1 - _LEAST_COSINE, metric="cosine", partition=fit.labels, **task.ours)
    return time.perf_counter() - began, len(np.unique(groups))


def _theirs(task: Task) -> Outcome:
    """faiss fits a sample, as it does by default. Its float32 copy of the rows is free."""
    import faiss
    from scipy.sparse import coo_array, csgraph

    rows = task.rows(np.float32)
    began = time.perf_counter()
    fit = faiss.Kmeans(rows.shape[1], task.k, spherical=True)
    fit.train(rows)
    labels = fit.assign(rows)[1]
    pairs = []
    for members in np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1]):
        own = rows[members]
        pairs.append(members[np.argwhere(np.triu(own @ own.T >= _LEAST_COSINE, 1))])
    first, second = np.concatenate(pairs).T
    count, _ = csgraph.connected_components(
        coo_array((np.ones(len(first), bool), (first, second)), shape=(len(rows), len(rows))), directed=False
    )
    return time.perf_counter() - began, count


def run(settings: Settings) -> Results:
    """Worse clusters part more duplicates, so the error is the number of rows that it keeps."""
    rows = max(4 * _CLUSTER_ROWS, round(_ROWS * settings.scale))
    sentences = workloads.sentences(rows, rows // _CLUSTER_ROWS)
    works = {"sentences": Work(sentences.data, _ours, {FAISS: (FAISS, _theirs)}, 4, sentences.k, excess=0.01)}
    return race_all("Near-duplicates, beside faiss with NumPy and SciPy", works, [FAISS], settings)
