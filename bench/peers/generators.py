"""Synthetic data. The same arguments always give the same rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Rows = NDArray[Any]


def blobs(rows: int, cols: int, means: int = 100) -> Rows:
    """Each row is one of some standard normal means plus standard normal noise."""
    random = np.random.default_rng(0)
    centers = random.standard_normal((means, cols), dtype=np.float32)
    data = random.standard_normal((rows, cols), dtype=np.float32)
    data += centers[random.integers(means, size=rows)]
    return data


def byte_blobs(rows: int, cols: int) -> Rows:
    return np.asarray(np.clip(128 + 32 * blobs(rows, cols), 0, 255), dtype=np.uint8)


def picture(rows: int) -> Rows:
    """Pixels with detail at every scale and more contrast in brightness than in hue, as a photograph has."""
    random = np.random.default_rng(0)
    side = int(np.sqrt(rows)) + 1

    def field() -> Rows:
        total = np.zeros((side, side), dtype=np.float32)
        for cells in (4, 16, 64, 256, 1024):
            coarse = Image.fromarray(random.standard_normal((cells, cells), dtype=np.float32))
            total += np.asarray(coarse.resize((side, side), Image.Resampling.BICUBIC)) * cells**-0.4
        return np.asarray((total / total.std()).ravel()[:rows])

    brightness = 120 + 55 * field()
    return np.stack([np.clip(brightness + 18 * field(), 0, 255) for _ in range(3)], axis=1).astype(np.uint8)


def uniform(rows: int, cols: int) -> Rows:
    return np.random.default_rng(0).random((rows, cols), dtype=np.float32)


def scales(rows: int, cols: int) -> Rows:
    return np.asarray(blobs(rows, cols) * np.logspace(-3, 3, cols), dtype=np.float32)


def tails(rows: int, cols: int) -> Rows:
    return np.random.default_rng(0).standard_t(1.5, (rows, cols)).astype(np.float32)


def lattice(rows: int, cols: int) -> Rows:
    return np.random.default_rng(0).integers(4, size=(rows, cols)).astype(np.float32)


def float64(rows: int, cols: int) -> Rows:
    """Values that float32 cannot hold."""
    return np.asarray(blobs(rows, cols) + 1e-3 * np.random.default_rng(1).standard_normal((rows, cols)))


HOSTILE: tuple[Callable[[int, int], Rows], ...] = (uniform, scales, tails, lattice, float64)

LAYOUTS = ("column-major", "strided rows", "strided columns", "float16", "bfloat16", "int8", "int16")


def lay_out(rows: Rows, layout: str, largest: float) -> Rows:
    """An integer type is scaled so that its range reaches `largest`."""
    if layout == "column-major":
        return np.asfortranarray(rows)
    if layout == "strided rows":
        return rows.repeat(2, axis=0)[::2]
    if layout == "strided columns":
        return rows.repeat(2, axis=1)[:, ::2]
    if layout == "bfloat16":
        import ml_dtypes  # type: ignore[import-not-found, unused-ignore]

        return rows.astype(ml_dtypes.bfloat16)
    if layout.startswith("int"):
        rows = np.rint(rows * (np.iinfo(layout).max / largest))
    return rows.astype(layout)
