"""Times a peer's Lloyd iterations as bench/card.cpp does ours: on rows that are on the device, from the first k."""

import argparse
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch

from torch_timing import DEVICE, best_time

ITERATIONS = 20
PAIRS_AT_ONCE = 1 << 28
# The labels before the last update, the centers after it, and the number of updates.
Result = tuple[torch.Tensor, torch.Tensor, int]
# Takes the rows, the starting centers, which it may overwrite, and the number of updates.
Lloyd = Callable[[torch.Tensor, torch.Tensor, int], Result]


def scores(rows: torch.Tensor, centers: torch.Tensor) -> torch.Tensor:
    """The squared distances less the rows' own squared lengths, in the rows' type."""
    return torch.addmm(centers.square().sum(dim=1).to(rows.dtype), rows, centers.to(rows.dtype).T, alpha=-2)


def plain_loop(rows: torch.Tensor, start: torch.Tensor, iterations: int) -> Result:
    """The products are in the rows' type, and the sums in float32."""
    values, centers, blocks = rows.float(), start.float(), rows.split(PAIRS_AT_ONCE // len(start))
    for _ in range(iterations):
        labels = torch.cat([scores(block, centers).argmin(dim=1) for block in blocks])
        sums = torch.zeros_like(centers).index_add_(0, labels, values)
        counts = torch.bincount(labels, minlength=len(centers)).unsqueeze(1)
        centers = torch.where(counts > 0, sums / counts, centers)
    return labels, centers, iterations


def flash(package: str, **settings: object) -> Lloyd:
    if DEVICE != "cuda":
        raise ImportError("it needs a card")
    if package == "flashlib":
        from flashlib import flash_kmeans as fit

        if settings["backend"] == "cutedsl":
            from flashlib._optional import require_cutedsl

            require_cutedsl("k-means")
    else:
        # The package's own name for this may stand for a slow fallback.
        from flash_kmeans.kmeans_triton_impl import batch_kmeans_Euclid as fit

    def lloyd(rows: torch.Tensor, start: torch.Tensor, iterations: int) -> Result:
        labels, centers, made = fit(
            rows[None], len(start), max_iters=iterations, tol=0.0, init_centroids=start[None], **settings
        )
        return labels[0], centers[0], made

    return lloyd


# Each side's package, its type of rows, and what loads it. flashlib's own choice is one of its three.
SIDES: dict[str, tuple[str, torch.dtype, Callable[[str], Lloyd]]] = {
    "torch-float32": ("torch", torch.float32, lambda _: plain_loop),
    "torch-float16": ("torch", torch.float16, lambda _: plain_loop),
    "flashlib": ("flashlib", torch.float16, partial(flash, backend="triton")),
    "flashlib-autotuned": ("flashlib", torch.float16, partial(flash, backend="triton", use_heuristic=False)),
    "flashlib-cutedsl": ("flashlib", torch.float16, partial(flash, backend="cutedsl")),
    "flash-kmeans": ("flash-kmeans", torch.float16, flash),
    "flash-kmeans-autotuned": ("flash-kmeans", torch.float16, partial(flash, use_heuristic=False)),
}


def count_differing(rows: torch.Tensor, centers: torch.Tensor, labels: torch.Tensor) -> int:
    """The rows for which float64 finds a nearer center than that of their label. A tie does not count."""
    count, size = 0, PAIRS_AT_ONCE // len(centers)
    for block, chosen in zip(rows.split(size), labels.long().split(size), strict=True):
        exact = scores(block.double(), centers.double())
        count += int((exact.gather(1, chosen[:, None])[:, 0] > exact.amin(dim=1)).sum())
    return count


def measure(label: str, lloyd: Lloyd, data: torch.Tensor, dtype: torch.dtype, k: int) -> None:
    rows = data.to(dtype)
    seconds, (_, centers, made) = best_time(lambda: lloyd(rows, rows[:k].clone(), ITERATIONS))
    print(f"{label} {seconds * 1e6:.0f} us {made} iterations", flush=True)
    # The labels that a fit returns are one update old, which is no error of arithmetic.
    labels, _, _ = lloyd(rows, centers.clone(), 1)
    print(f"{label} {count_differing(data, centers, labels)} of {len(data)} labels differ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a .npy file; one for a process, as the autotuners ignore the columns")
    parser.add_argument("--k", type=int, nargs="+", required=True)
    parser.add_argument("--sides", choices=SIDES, nargs="+", required=True)
    options = parser.parse_args()
    data = torch.from_numpy(np.load(options.file)).to(DEVICE)
    for side in options.sides:
        package, dtype, load = SIDES[side]
        try:
            lloyd = load(package)
        except ImportError as error:
            print(f"not run: {side}: {error}", flush=True)
            continue
        print(f"note: {package} is version {version(package)}, on {DEVICE}.")
        for k in options.k:
            measure(f"kmeans/{options.file.stem}/{k}/{side}", lloyd, data, dtype, k)


if __name__ == "__main__":
    main()
