"""Thousands of small fits on DistilGPT2's weights. PyTorch is optional: see requirements/peers-torch.txt."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from peers import datasets, workloads
from peers.generators import Rows
from peers.jobs._race import Outcome, Task, Work, race_all, timed
from peers.results import NUMPY, Results
from peers.suites import Settings

FLASH, KMEANS1D, TORCH = "flash1dkmeans", "kmeans1d", "torch"


def _weights(data: Rows) -> Rows:
    """Made up, and as uneven as squared gradients."""
    return np.random.default_rng(0).normal(size=data.shape[:2]).astype(np.float32) ** 2


def _error(data: Rows, weights: Rows | float, centers: Any) -> float:
    squares = np.array(
        [
            ((rows[:, None] - np.reshape(own, (-1, rows.shape[1]))) ** 2).sum(axis=2).min(axis=1)
            for rows, own in zip(data.astype(np.float64), centers, strict=True)
        ]
    )
    return float((squares * weights).sum())


def _ours(task: Task, weighted: bool = False, init: Any = "k-means++") -> Outcome:
    import nearkit

    data = task.rows()
    weights = _weights(data) if weighted else None
    return timed(
        lambda: nearkit.kmeans_batch(data, task.k, init=init, weights=weights, **task.ours),
        lambda fits: fits.inertias.sum(),
    )


def _our_loop(task: Task) -> Outcome:
    import nearkit

    data = task.rows()
    problems = list(zip(data, _weights(data), strict=True))
    return timed(
        lambda: [nearkit.kmeans(rows, task.k, weights=weights, **task.ours).inertia for rows, weights in problems], sum
    )


def _flash(task: Task) -> Outcome:
    from flash1dkmeans import kmeans_1d

    data = task.rows()
    weights = _weights(data)

    def fit(count: int) -> list[Rows]:
        return [kmeans_1d(data[i, :, 0], task.k, sample_weights=weights[i], random_state=0)[0] for i in range(count)]

    fit(1)  # Numba compiles it.
    return timed(partial(fit, len(data)), partial(_error, data, weights))


def _kmeans1d(task: Task) -> Outcome:
    from kmeans1d import cluster

    data = task.rows()
    columns = data[..., 0].tolist()
    return timed(lambda: [cluster(column, task.k).centroids for column in columns], partial(_error, data, 1.0))


def _torch(task: Task) -> Outcome:
    """Lloyd's algorithm in float32, from random rows until no center moves. Labels and sums are batched products."""
    import torch

    torch.set_num_threads(task.threads)
    data = task.rows()
    rows, clusters = torch.from_numpy(data), torch.arange(task.k)[:, None]

    def fit() -> Any:
        centers = rows[:, torch.randperm(rows.shape[1], generator=torch.Generator().manual_seed(0))[: task.k]]
        for _ in range(100):
            scores = torch.baddbmm((centers**2).sum(2)[:, None], rows, centers.mT, alpha=-2)
            members = (scores.min(2).indices[:, None] == clusters).float()
            counts = members.sum(2, keepdim=True)
            before, centers = centers, torch.where(counts > 0, members @ rows / counts, centers)
            if torch.equal(before, centers):
                break
        return centers.numpy()

    fit()
    return timed(fit, partial(_error, data, 1.0))


def run(settings: Settings) -> Results:
    def rows() -> Path:
        count = max(8, round(3072 * settings.scale))
        return workloads.cached(f"distilgpt2-rows-{count}", lambda: datasets.layer().T[:count, :, None].copy())

    def heads() -> Path:
        """Each is 64 columns of 128 tokens' embeddings."""
        count = max(8, round(1024 * settings.scale))
        return workloads.cached(
            f"distilgpt2-heads-{count}",
            lambda: datasets.gpt2(86 * 128).reshape(-1, 128, 12, 64).swapaxes(1, 2).reshape(-1, 128, 64)[:count],
        )

    weighted = partial(_ours, weighted=True)
    works = {
        "loop": Work(rows, weighted, {"a loop of kmeans": (NUMPY, _our_loop)}, 2, 16),
        "weighted": Work(rows, weighted, {FLASH: (FLASH, _flash)}, 2, 16, excess=0.01),
        "optimal": Work(rows, partial(_ours, init="optimal"), {KMEANS1D: (KMEANS1D, _kmeans1d)}, 3, 16, excess=1e-9),
        "heads": Work(heads, _ours, {"PyTorch": (TORCH, _torch)}, 4, 8, excess=0.01),
    }
    return race_all(
        "Many small fits; the loop and the peers for one column use one thread",
        works,
        [FLASH, KMEANS1D, TORCH],
        settings,
    )
