"""The peers, with their fastest settings, and nearkit's package. This code runs in a process for each peer."""

import importlib.metadata
import os
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np

from peers.generators import Rows, lay_out, uniform
from peers.results import DROP_IN, FORCED_METHODS, NUMPY, PLAIN, ROW_MAJOR, Job, Run

# Takes the data, the start and the job. Returns the centers and the number of iterations.
Fit = Callable[[Rows, Rows | None, Job], tuple[Rows, int]]


def _estimator(kmeans: Any, data: Rows, start: Rows | None, job: Job) -> tuple[Rows, int]:
    if start is None:
        model = kmeans(job.k, random_state=job.seed, n_init=1, copy_x=False)
    else:
        model = kmeans(job.k, init=start, n_init=1, max_iter=job.iterations, tol=0, algorithm="lloyd", copy_x=False)
    model.fit(data)
    return model.cluster_centers_, int(model.n_iter_)


def _sklearn(data: Rows, start: Rows | None, job: Job) -> tuple[Rows, int]:
    from sklearn.cluster import KMeans

    return _estimator(KMeans, data, start, job)


def _onedal(data: Rows, start: Rows | None, job: Job) -> tuple[Rows, int]:
    from sklearnex.cluster import KMeans

    return _estimator(lambda *args, **options: KMeans(*args, n_jobs=job.threads, **options), data, start, job)


def _faiss(data: Rows, start: Rows | None, job: Job) -> tuple[Rows, int]:
    import faiss

    faiss.omp_set_num_threads(job.threads)
    seeding = {"init_method": faiss.ClusteringInitMethod_KMEANS_PLUS_PLUS, "seed": job.seed}
    options = seeding if start is None else {"niter": job.iterations}
    model = faiss.Kmeans(data.shape[1], job.k, min_points_per_centroid=1, max_points_per_centroid=len(data), **options)
    model.train(data, init_centroids=None if start is None else np.ascontiguousarray(start, np.float32))
    return model.centroids, len(model.obj)


def _aoclda(data: Rows, start: Rows | None, job: Job) -> tuple[Rows, int]:
    from aoclda.clustering import kmeans  # type: ignore[import-not-found, unused-ignore]

    if start is None:
        model = kmeans(job.k, n_init=1, seed=job.seed)
    else:
        start = np.asarray(start, order="F" if data.flags.f_contiguous else "C")
        model = kmeans(job.k, C=start, n_init=1, max_iter=job.iterations, tol=0.0)  # An integer tol refuses float64.
    model.fit(data)
    return model.cluster_centres.reshape(job.k, -1), int(model.n_iter)  # It flattens a single column.


def _superkmeans(data: Rows, start: Rows | None, job: Job) -> tuple[Rows, int]:
    """It cannot be given a start."""
    from superkmeans import SuperKMeans

    model = SuperKMeans(
        job.k,
        data.shape[1],
        hierarchical=False,
        iters=job.iterations,
        sampling_fraction=1.0,
        max_points_per_cluster=len(data),
        n_threads=job.threads,
        early_termination=False,
    )
    return model.train(np.ascontiguousarray(data, np.float32)), len(model.iteration_stats) or job.iterations


_PEERS: dict[str, tuple[str, Fit]] = {
    "scikit-learn": ("scikit-learn", _sklearn),
    "faiss": ("faiss-cpu", _faiss),
    "AOCL-DA": ("aoclda", _aoclda),
    "oneDAL": ("scikit-learn-intelex", _onedal),
    "SuperKMeans": ("superkmeans", _superkmeans),
}


def _blas_kernels() -> dict[str, str]:
    from threadpoolctl import threadpool_info

    return {
        library["filepath"]: f"{library['internal_api']} {library['version']} {library.get('architecture', '')}".strip()
        for library in threadpool_info()
        if library["user_api"] == "blas"
    }


def warm_up(name: str, job: Job) -> str:
    """Loads the peer and starts its threads, outside any timing. Returns its version and its BLAS."""
    warnings.simplefilter("ignore")
    of_numpy = _blas_kernels()
    if name == NUMPY:
        return f"numpy {np.__version__}, BLAS: {', '.join(of_numpy.values())}"
    if name not in _PEERS:  # A package that a suite calls by itself.
        importlib.import_module(name)
        return f"{name} {importlib.metadata.version(name)}"
    package, fit = _PEERS[name]
    data = uniform(2000, 16)
    fit(data, data[:4].copy(), replace(job, k=4, iterations=2))
    own = sorted({kernel for path, kernel in _blas_kernels().items() if path not in of_numpy})
    # oneDAL loads scikit-learn and so SciPy's BLAS, but computes with the one that is linked into it.
    blas = "built in" if name == "oneDAL" or not own else ", ".join(own)
    return f"{package} {importlib.metadata.version(package)}, BLAS: {blas}"


def _inertia(data: Rows, centers: Rows) -> float:
    """In float64 for all, since the peers' own figures are rounded or belong to the centers before the last."""
    middle = centers.mean(axis=0, dtype=np.float64)
    shifted = centers - middle
    half_norms = (shifted**2).sum(axis=1) / 2
    step = max(1, 2**20 // max(shifted.shape))
    total = 0.0
    for first in range(0, len(data), step):
        rows = data[first : first + step] - middle
        total += float(((rows - shifted[(half_norms - rows @ shifted.T).argmin(axis=1)]) ** 2).sum())
    return total


def run(name: str, job: Job, with_inertia: bool) -> Run:
    data = np.load(job.data)
    # No peer computes on integers, and left to themselves some would convert them to the slower float64.
    dtype = np.float64 if job.as_held and data.dtype == np.float64 else np.float32
    if not job.as_held:
        data = data.astype(dtype, copy=False)
    start = None if job.start is None else np.load(job.start).astype(dtype)
    began = time.perf_counter()
    centers, iterations = _PEERS[name][1](data.astype(dtype, copy=False), start, job)
    seconds = time.perf_counter() - began
    inertia = _inertia(np.load(job.data, mmap_mode="r"), centers) if with_inertia else float("nan")
    return Run(seconds, inertia, iterations)


def warm_up_ours(target: str) -> None:
    """Loads the package outside any timing."""
    import nearkit

    nearkit.kmeans_plusplus(uniform(2000, 16), 4, target=target)


def run_ours(name: str, target: str, job: Job) -> Run:
    """Timed as the peers are: the whole call from Python, on an array in memory."""
    import nearkit

    data = np.load(job.data)
    start = None if job.start is None else np.load(job.start)
    if job.layout:
        largest = float(np.abs(data).max())
        data = lay_out(data, job.layout, largest)
        start = None if start is None else lay_out(start, job.layout, largest).astype(np.float32, order="C")
    if name == ROW_MAJOR:
        data = data.astype(np.float32, order="C")
    model = nearkit.KMeans(job.k, random_state=job.seed, threads=job.threads, target=target)
    if start is not None:
        model.set_params(init=start, max_iter=job.iterations, tol=0)
    elif name != DROP_IN:
        model.set_params(max_iter=100, min_improvement=1e-4, tol=0)
    with patch.dict(
        os.environ, NEARKIT_METHOD="plain" if name == PLAIN else name if name in FORCED_METHODS else "auto"
    ):
        began = time.perf_counter()
        model.fit(data)
        seconds = time.perf_counter() - began
    return Run(seconds, model.inertia_, model.n_iter_)
