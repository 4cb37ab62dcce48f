"""How everything that runs on PyTorch is timed."""

import time
from collections.abc import Callable
from typing import TypeVar

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
Result = TypeVar("Result")


def _now() -> float:
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def best_time(call: Callable[[], Result]) -> tuple[float, Result]:
    """The seconds of the best of three calls after a warm-up, and the last result. Float32 products are not TF32."""
    torch.set_float32_matmul_precision("highest")
    result, seconds = call(), []
    for _ in range(3):
        start = _now()
        result = call()
        seconds.append(_now() - start)
    return min(seconds), result
