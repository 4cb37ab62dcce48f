"""What each side does in the suite `search`. These run in the peers' processes."""

import time
from functools import lru_cache
from typing import Any

import numpy as np

from peers.generators import Rows
from peers.jobs._race import Outcome, Task, timed

SUBSPACES = 48
CODEBOOK_ROWS = 65_536


def _mean_distance(found: tuple[Rows, Rows]) -> float:
    return float(found[0].mean())


def _spread(rows: Rows, count: int) -> Rows:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows)), dtype=int)]


def our_pairs(task: Task) -> Outcome:
    import nearkit

    rows = task.rows()
    return timed(lambda: nearkit.within(rows, None, 1 - 0.9, metric="cosine", **task.ours), lambda found: found[0][-1])


def faiss_pairs(task: Task) -> Outcome:
    import faiss

    rows = task.rows()
    faiss.normalize_L2(rows)
    index = faiss.IndexFlatIP(rows.shape[1])
    index.add(rows)
    return timed(lambda: index.range_search(rows, 0.9), lambda found: found[0][-1] - len(rows))


def our_graph(task: Task) -> Outcome:
    import nearkit

    rows = task.rows()
    return timed(lambda: nearkit.nearest(rows, None, task.k, **task.ours), _mean_distance)


def _mean_square_of_others(found: tuple[Rows, Rows]) -> float:
    return float((found[0][:, 1:] ** 2).mean())


def pykdtree_graph(task: Task) -> Outcome:
    from pykdtree.kdtree import KDTree  # type: ignore[import-not-found, unused-ignore]

    rows = np.ascontiguousarray(task.rows())
    return timed(lambda: KDTree(rows).query(rows, task.k + 1), _mean_square_of_others)


def scipy_graph(task: Task) -> Outcome:
    from scipy.spatial import KDTree

    rows = np.ascontiguousarray(task.rows())
    return timed(
        lambda: KDTree(rows, balanced_tree=False).query(rows, task.k + 1, workers=task.threads), _mean_square_of_others
    )


def our_top(task: Task, share: float = 1) -> Outcome:
    import nearkit

    base, queries = task.split()
    index = nearkit.SearchIndex(base, **task.ours)
    allowed = None if share == 1 else np.random.default_rng(0).random(len(base)) < share
    return timed(lambda: index.search(queries, task.k, allowed=allowed, **task.ours), _mean_distance)


def faiss_top(task: Task) -> Outcome:
    import faiss

    base, queries = task.split(np.float32)
    index = faiss.IndexFlatL2(base.shape[1])
    index.add(base)
    index.sync_l2norms()
    return timed(lambda: index.search(queries, task.k), _mean_distance)


@lru_cache(maxsize=1)
def _panorama(task: Task) -> tuple[Any, Rows]:
    """It prunes by prefixes of the columns, so it gets the rows in their principal axes."""
    import faiss

    base, queries = task.split(np.float32)
    cols = base.shape[1]
    index = faiss.IndexPreTransform(faiss.PCAMatrix(cols, cols), faiss.IndexFlatL2Panorama(cols, 8, 512))
    index.train(_spread(base, 20_000))
    index.add(base)
    return index, queries


def panorama_top(task: Task) -> Outcome:
    index, queries = _panorama(task)
    return timed(lambda: index.search(queries, task.k), _mean_distance)


def _quantization_error(rows: Rows, centers: Rows, codes: Rows) -> float:
    decoded = centers[np.arange(len(centers)), codes].reshape(rows.shape)
    return float(((rows - decoded) ** 2).sum(axis=1, dtype=np.float64).mean())


def our_codebooks(task: Task, encodes: bool) -> Outcome:
    import nearkit

    rows = task.rows()
    sample = _spread(rows, CODEBOOK_ROWS)
    began = time.perf_counter()
    centers = nearkit.train_codebooks(sample, SUBSPACES, task.k, **task.ours).centers
    training = time.perf_counter() - began
    encoding, error = timed(
        lambda: nearkit.encode(rows, centers, **task.ours), lambda codes: _quantization_error(rows, centers, codes)
    )
    return encoding if encodes else training, error


def faiss_codebooks(task: Task, encodes: bool) -> Outcome:
    import faiss

    rows = task.rows()
    sample = _spread(rows, CODEBOOK_ROWS)
    quantizer = faiss.ProductQuantizer(rows.shape[1], SUBSPACES, 8)
    began = time.perf_counter()
    quantizer.train(sample)
    training = time.perf_counter() - began
    centers = faiss.vector_to_array(quantizer.centroids).reshape(SUBSPACES, task.k, -1)
    encoding, error = timed(
        lambda: quantizer.compute_codes(rows), lambda codes: _quantization_error(rows, centers, codes)
    )
    return encoding if encodes else training, error


def our_start(task: Task) -> Outcome:
    import nearkit

    rows = task.rows(np.float32)
    return timed(
        lambda: nearkit.kmeans(rows, task.k, init="hierarchical", max_iter=0, **task.ours), lambda fit: fit.scores[-1]
    )


def superkmeans_start(task: Task, quantizer: str) -> Outcome:
    """It gives no labels, so finding its error is left out of its time."""
    from superkmeans import SuperKMeans

    import nearkit

    rows = task.rows(np.float32)
    model = SuperKMeans(task.k, rows.shape[1], hierarchical=True, quantizer=quantizer, n_threads=task.threads)
    return timed(
        lambda: model.train(rows),
        lambda centers: nearkit.kmeans(rows, task.k, init=centers, max_iter=0, **task.ours).scores[-1],
    )
