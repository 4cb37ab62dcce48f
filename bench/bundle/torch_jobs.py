"""Times a search, a graph or a KL divergence on tensors that are on the device: nearkit's, PyTorch's and flashlib's."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

import nearkit
from torch_timing import DEVICE, best_time

NEIGHBORS, ROWS_PER_QUERY = 10, 100
PAIRS_AT_ONCE = 1 << 30
# PyTorch's graph is timed on this share of the rows, and its time multiplied up. The whole would take a minute.
GRAPH_PARTS = 20


def report(label: str, call: Callable[[], torch.Tensor], ours: torch.Tensor | None, parts: int = 1) -> torch.Tensor:
    seconds, result = best_time(call)
    result = torch.as_tensor(result).double()
    expected = result if ours is None else ours[: len(result)]
    same = torch.isclose(result, expected.to(result.device), rtol=1e-4 if result.ndim == 1 else 0).double().mean()
    print(f"job/{label} {parts * seconds * 1e6:.0f} us {same.item():.2%}", flush=True)
    return result


def plain_search(base: torch.Tensor, queries: torch.Tensor, k: int) -> torch.Tensor:
    lengths, blocks = base.square().sum(dim=1), queries.split(max(PAIRS_AT_ONCE // len(base), 1))
    return torch.cat([torch.addmm(lengths, b, base.T, alpha=-2).topk(k, largest=False).indices for b in blocks])


def top10(file: str) -> None:
    """No side has an index, so each call packs what it needs."""
    name, base = f"top10/{Path(file).stem}", torch.from_numpy(np.load(file)).to(DEVICE)
    queries = base[::ROWS_PER_QUERY].contiguous()
    ours = report(f"{name}/nearkit", lambda: nearkit.nearest(base, queries, NEIGHBORS, target="cuda")[1], None)
    wide = base.float(), queries.float()
    report(f"{name}/torch-float32", lambda: plain_search(*wide, NEIGHBORS), ours)
    if DEVICE != "cuda":
        print("not run: flashlib: it needs a card")
        return
    from flashlib import flash_knn

    halves = queries.half(), base.half()
    report(f"{name}/flashlib", lambda: flash_knn(*halves, NEIGHBORS)[1], ours)


def graph(file: str) -> None:
    name, rows = f"graph/{Path(file).stem}", torch.from_numpy(np.load(file)).to(DEVICE)
    ours = report(f"{name}/nearkit", lambda: nearkit.nearest(rows, None, NEIGHBORS, target="cuda")[1], None)
    wide = rows.float()
    some = wide[: len(wide) // GRAPH_PARTS]
    report(f"{name}/torch-float32", lambda: plain_search(wide, some, NEIGHBORS + 1)[:, 1:], ours, GRAPH_PARTS)


def kl(shape: str) -> None:
    size = (2, *map(int, shape.split("x")))
    p, q = 3 * torch.randn(size, generator=torch.Generator().manual_seed(1)).to(DEVICE)

    def plain() -> torch.Tensor:
        logp, logq = p.log_softmax(dim=1), q.log_softmax(dim=1)
        return torch.nn.functional.kl_div(logq, logp, reduction="none", log_target=True).sum(dim=1)

    options: dict[str, Any] = {"logits": True, "reduction": "none", "target": "cuda"}
    ours = report("kl/logits/nearkit", lambda: nearkit.kl_divergence(p, q, **options).rows, None)
    report("kl/logits/torch-float32", plain, ours)


def main() -> None:
    jobs = {job.__name__: job for job in (top10, graph, kl)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("input", help="a .npy file, or for kl ROWSxCOLUMNS")
    options = parser.parse_args()
    jobs[options.job](options.input)


if __name__ == "__main__":
    main()
