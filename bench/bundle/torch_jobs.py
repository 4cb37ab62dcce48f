"""Times the jobs of bench/card.cpp in plain PyTorch, on the same kind of data, in float32 and in 16 bits.

As for nearkit, the inputs start in host memory as float32, and the results end there.
"""

import argparse
import math
import time
from collections.abc import Callable

import torch

ITERATIONS, NEIGHBORS, ROWS_PER_QUERY = 25, 10, 100
MAX_ITER, MIN_IMPROVEMENT = 100, 1e-4  # Of a default fit.
PAIRS_AT_ONCE = 1 << 30
Job = Callable[[torch.Tensor, int, torch.dtype], torch.Tensor]


def blobs(rows: int, cols: int, k: int) -> torch.Tensor:
    """Each row is one of 2 k standard normal means plus standard normal noise."""
    random = torch.Generator().manual_seed(1)
    means = torch.randn(2 * k, cols, generator=random)
    return means[torch.randint(2 * k, (rows,), generator=random)] + torch.randn(rows, cols, generator=random)


def scores(rows: torch.Tensor, centers: torch.Tensor) -> torch.Tensor:
    """The squared distances less the rows' own squared lengths, in the rows' type."""
    return torch.addmm(centers.square().sum(dim=1).to(rows.dtype), rows, centers.to(rows.dtype).T, alpha=-2)


def iterate(data: torch.Tensor, rows: torch.Tensor, centers: torch.Tensor, until_settled: bool) -> torch.Tensor:
    """`rows` are the data in the type of the products. The sums are always float32."""
    lengths, before = data.square().sum().item() if until_settled else 0.0, math.inf
    for _ in range(MAX_ITER if until_settled else ITERATIONS):
        lowest, labels = scores(rows, centers).min(dim=1)
        if until_settled:
            inertia = lengths + lowest.sum(dtype=torch.float32).item()
            if inertia >= before * (1 - MIN_IMPROVEMENT):
                return labels
            before = inertia
        sums = torch.zeros_like(centers).index_add_(0, labels, data)
        counts = torch.bincount(labels, minlength=len(centers)).unsqueeze(1)
        centers = torch.where(counts > 0, sums / counts, centers)
    return scores(rows, centers).argmin(dim=1)


def lloyd(data: torch.Tensor, k: int, dtype: torch.dtype) -> torch.Tensor:
    return iterate(data, data.to(dtype), data[:k], until_settled=False)


def fit(data: torch.Tensor, k: int, dtype: torch.dtype) -> torch.Tensor:
    """Greedy k-means++ with 2 + ln k candidates, and then Lloyd's iterations."""
    torch.manual_seed(1)
    rows, lengths = data.to(dtype), data.square().sum(dim=1, keepdim=True)

    def distances(picks: torch.Tensor) -> torch.Tensor:
        return (scores(rows, data[picks]) + lengths).clamp_(min=0)

    seeds = [torch.randint(len(data), (1,), device=data.device)]
    closest = distances(seeds[0])
    for _ in range(k - 1):
        running = closest[:, 0].cumsum(dim=0)
        points = torch.rand(2 + int(math.log(k)), device=data.device) * running[-1]
        picks = torch.searchsorted(running, points).clamp_(max=len(data) - 1)
        trials = torch.minimum(distances(picks), closest)
        best = trials.sum(dim=0).argmin(dim=0, keepdim=True)
        seeds.append(picks[best])
        closest = trials[:, best]
    return iterate(data, rows, data[torch.cat(seeds)], until_settled=True)


def top10(data: torch.Tensor, _: int, dtype: torch.dtype) -> torch.Tensor:
    base, lengths = data.to(dtype), data.square().sum(dim=1).to(dtype)
    blocks = base[: len(base) // ROWS_PER_QUERY].split(max(PAIRS_AT_ONCE // len(base), 1))
    return torch.cat([torch.addmm(lengths, b, base.T, alpha=-2).topk(NEIGHBORS, largest=False).indices for b in blocks])


def kl(data: torch.Tensor, _: int, dtype: torch.dtype) -> torch.Tensor:
    """The two halves of the values are the logits, with 250 rows run together."""
    logp, logq = data.to(dtype).reshape(2, -1, 250 * data.shape[1]).log_softmax(dim=2)
    return (logp.exp() * (logp - logq)).sum(dim=1, dtype=torch.float32).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("shape", metavar="ROWSxCOLSxK", help="the rows are a multiple of 500")
    options = parser.parse_args()
    rows, cols, k = map(int, options.shape.split("x"))
    data = blobs(rows, cols, k)
    torch.set_float32_matmul_precision("highest")
    print(f"PyTorch {torch.__version__} on {options.device}, the best of 3 after a warm-up")
    jobs: tuple[Job, ...] = (lloyd, fit, top10, kl)
    for job in jobs:
        results = []
        for name, dtype in (("float32", torch.float32), ("float16", torch.float16)):
            seconds = []
            for _ in range(4):
                start = time.perf_counter()
                result = job(data.to(options.device), k, dtype).cpu()
                seconds.append(time.perf_counter() - start)
            results.append(result)
            same = torch.isclose(result.double(), results[0].double(), rtol=1e-3 if job is kl else 0).double().mean()
            label = f"card/{job.__name__}/torch-{name}/{options.shape}"
            print(f"{label:<48} {min(seconds[1:]) * 1e6:12.0f} us  {same.item():.2%} as in float32", flush=True)


if __name__ == "__main__":
    main()
