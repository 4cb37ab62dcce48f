"""Times the top 10 and the KL divergence of bench/card.cpp in plain PyTorch, in float32 and in 16 bits.

As for nearkit, the inputs start in host memory as float32, and the results end there.
"""

import argparse
from collections.abc import Callable
from functools import partial

import torch

from torch_timing import DEVICE, best_time

NEIGHBORS, ROWS_PER_QUERY = 10, 100
PAIRS_AT_ONCE = 1 << 30
Job = Callable[[torch.Tensor, torch.dtype], torch.Tensor]


def blobs(rows: int, cols: int, k: int) -> torch.Tensor:
    """Each row is one of 2 k standard normal means plus standard normal noise."""
    random = torch.Generator().manual_seed(1)
    means = torch.randn(2 * k, cols, generator=random)
    return means[torch.randint(2 * k, (rows,), generator=random)] + torch.randn(rows, cols, generator=random)


def top10(data: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    base, lengths = data.to(dtype), data.square().sum(dim=1).to(dtype)
    blocks = base[: len(base) // ROWS_PER_QUERY].split(max(PAIRS_AT_ONCE // len(base), 1))
    return torch.cat([torch.addmm(lengths, b, base.T, alpha=-2).topk(NEIGHBORS, largest=False).indices for b in blocks])


def kl(data: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """The two halves of the values are the logits, with 250 rows run together."""
    logp, logq = data.to(dtype).reshape(2, -1, 250 * data.shape[1]).log_softmax(dim=2)
    return (logp.exp() * (logp - logq)).sum(dim=1, dtype=torch.float32).mean()


def from_host(job: Job, data: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return job(data.to(DEVICE), dtype).cpu()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", metavar="ROWSxCOLSxK", help="the rows are a multiple of 500")
    options = parser.parse_args()
    rows, cols, k = map(int, options.shape.split("x"))
    data = blobs(rows, cols, k)
    for job in (top10, kl):
        results = []
        for name, dtype in (("float32", torch.float32), ("float16", torch.float16)):
            seconds, result = best_time(partial(from_host, job, data, dtype))
            results.append(result)
            same = torch.isclose(result.double(), results[0].double(), rtol=1e-3 if job is kl else 0).double().mean()
            label = f"card/{job.__name__}/torch-{name}/{options.shape}"
            print(f"{label:<48} {seconds * 1e6:12.0f} us  {same.item():.2%} as in float32", flush=True)


if __name__ == "__main__":
    main()
