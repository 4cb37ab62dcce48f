"""Sets of scattered points, and inverse-distance weighting by other means than nearkit's."""

import importlib.metadata
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peers.sides import output_of

Array = NDArray[Any]
Bounds = tuple[float, float, float, float]
K = 11
CLASSES = 16
TREES = ("pykdtree", "scipy")


@dataclass(frozen=True)
class Survey:
    """Known points with a value each, and either a list of queries or a grid."""

    points: Array
    values: Array
    size: tuple[int, int] = (0, 0)
    bounds: Bounds = (0, 0, 1, 1)
    listed: Array | None = None
    votes: bool = False

    def queries(self) -> Array:
        if self.listed is not None:
            return self.listed
        (width, height), (left, bottom, right, top) = self.size, self.bounds
        x = left + (np.arange(width) + 0.5) * ((right - left) / width)
        y = top - (np.arange(height) + 0.5) * ((top - bottom) / height)
        return np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)


def surveys(scale: float) -> dict[str, Callable[[], Survey]]:
    """The first three have targets. The others are as large, and awkward."""
    count, side, listed = round(200_000 * scale), round(2000 * scale**0.5), round(1_000_000 * scale)

    def uniform(rows: int, seed: int, cols: int = 2) -> Array:
        return np.random.default_rng(seed).random((rows, cols))

    def on_grid(points: Array, bounds: Bounds = (0, 0, 1, 1)) -> Survey:
        return Survey(points, 100 * uniform(len(points), 1)[:, 0], (side, side), bounds)

    def at_list(cols: int) -> Survey:
        return Survey(uniform(count, 0, cols), 100 * uniform(count, 1)[:, 0], listed=uniform(listed, 2, cols))

    def lattice() -> Survey:
        across = side // 5
        points = Survey(np.empty(0), np.empty(0), (across, across)).queries()
        return Survey(points, np.floor(CLASSES * uniform(len(points), 1)[:, 0]), (side, side), votes=True)

    def clustered() -> Survey:
        random = np.random.default_rng(0)
        towns, spreads = random.random((50, 2)), 10 ** random.uniform(-5, -1.5, (50, 1))
        town = random.integers(50, size=count)
        return on_grid(towns[town] + spreads[town] * random.standard_normal((count, 2)))

    def tracks() -> Survey:
        points = uniform(count, 0)
        points[:, 1] = np.round(20 * points[:, 1]) / 20
        return on_grid(points)

    return {
        "scatter": lambda: on_grid(uniform(count, 0)),
        "lattice": lattice,
        "list": lambda: at_list(2),
        "clustered": clustered,
        "repeated": lambda: on_grid(uniform(200, 0)[np.random.default_rng(2).integers(200, size=count)]),
        "tracks": tracks,
        "far": lambda: on_grid(uniform(count, 0), (1000, 1000, 1001, 1001)),
        "around": lambda: on_grid(uniform(count, 0), (-10, -10, 10, 10)),
        "list-3d": lambda: at_list(3),
    }


def weigh(distances: Array, values: Array, votes: bool) -> Array:
    """From a row of neighbors for each query. A point that lies on a query outweighs all others."""
    weights = 1 / np.maximum(distances, 1e-30)
    if not votes:
        return np.asarray(np.einsum("ij,ij->i", weights, values) / np.einsum("ij->i", weights))
    ballots = values + CLASSES * np.arange(len(values))[:, None]
    totals = np.bincount(ballots.ravel(), weights.ravel(), CLASSES * len(values))
    return np.asarray(totals.reshape(-1, CLASSES).argmax(axis=1))


def by_brute_force(survey: Survey, queries: Array) -> Array:
    """In float64, with ties to the lowest index."""
    distances, indices = [], []
    columns = np.ascontiguousarray(survey.points.T)
    for query in queries:
        squares = ((columns - query[:, None]) ** 2).sum(axis=0)
        near = np.flatnonzero(squares <= np.partition(squares, K - 1)[K - 1])
        indices.append(near[np.argsort(squares[near], kind="stable")[:K]])
        distances.append(np.sqrt(squares[indices[-1]]))
    values = survey.values[np.array(indices)]
    return weigh(np.array(distances), values.astype(np.int64) if survey.votes else values, survey.votes)


def tree_version(name: str) -> str | None:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return None


def by_tree(name: str, survey: Survey, threads: int, exact: bool = False) -> tuple[float, Array]:
    """Builds a peer's tree, searches it and weighs with NumPy. Returns the seconds and the results.

    The queries' coordinates and float32 come free. Threads take chunks, so that the weighing is parallel too, and
    works in cache.
    """
    os.environ["OMP_NUM_THREADS"] = "1"
    module = importlib.import_module("pykdtree.kdtree" if name == "pykdtree" else "scipy.spatial")
    real = np.float32 if name == "pykdtree" and not exact else np.float64  # SciPy has only float64.
    points, queries = survey.points.astype(real), survey.queries().astype(real)
    values = survey.values.astype(np.int64 if survey.votes else real)

    start = time.perf_counter()
    tree = module.KDTree(points) if name == "pykdtree" else module.KDTree(points, leafsize=16, balanced_tree=False)

    def chunk(first: int) -> Array:
        distances, indices = tree.query(queries[first : first + 16384], k=K)
        return weigh(distances, values.take(indices), survey.votes)

    with ThreadPoolExecutor(threads) as pool:
        results = np.concatenate(list(pool.map(chunk, range(0, len(queries), 16384))))
    return time.perf_counter() - start, results


def gdal(*command: object, threads: int = 1, text: str = "") -> str:
    return output_of(command, os.environ | {"GDAL_NUM_THREADS": str(threads)}, text)


def by_gdal(survey: Survey, radius: float, threads: int, folder: Path) -> tuple[float, Array]:
    """The seconds of the whole gdal_grid process, from a binary file of points to a raw one of cells, and the cells."""
    table, points, cells = folder / "gdal.csv", folder / "gdal.shp", folder / "gdal.raw"
    np.savetxt(table, np.c_[survey.points, survey.values], "%.17g", ",", header="x,y,z", comments="")
    axes = [word for axis in "XYZ" for word in ("-oo", f"{axis}_POSSIBLE_NAMES={axis.lower()}")]
    gdal("ogr2ogr", "-overwrite", *axes, "-oo", "KEEP_GEOM_COLUMNS=NO", points, table)
    left, bottom, right, top = survey.bounds
    method = f"invdistnn:power=1:radius={radius}:max_points={K}"
    grid = ["-txe", left, right, "-tye", top, bottom, "-outsize", *survey.size]
    start = time.perf_counter()
    gdal("gdal_grid", "-q", "-a", method, *grid, "-ot", "Float64", "-of", "ENVI", points, cells, threads=threads)
    return time.perf_counter() - start, np.fromfile(cells)
