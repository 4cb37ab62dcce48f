"""Times a plain Lloyd loop in PyTorch, on the shapes and the kind of data of bench/fits.cpp."""

import argparse
import time

import torch

ITERATIONS = 20
SHAPES = ("1000000x8x64", "200000x128x1024", "50000x768x1024")


def blobs(rows: int, cols: int, k: int) -> torch.Tensor:
    """Each row is one of 2 k standard normal means plus standard normal noise."""
    random = torch.Generator().manual_seed(1)
    means = torch.randn(2 * k, cols, generator=random)
    return means[torch.randint(2 * k, (rows,), generator=random)] + torch.randn(rows, cols, generator=random)


def nearest(data: torch.Tensor, centers: torch.Tensor) -> torch.Tensor:
    return torch.addmm(centers.square().sum(dim=1), data, centers.T, alpha=-2).argmin(dim=1)


def lloyd(host_data: torch.Tensor, k: int, device: str) -> tuple[torch.Tensor, torch.Tensor]:
    """From the first k rows, in float32. As for nearkit, the rows start and the results end in host memory."""
    data = host_data.to(device)
    centers = data[:k]
    for _ in range(ITERATIONS):
        labels = nearest(data, centers)
        sums = torch.zeros_like(centers).index_add_(0, labels, data)
        counts = torch.bincount(labels, minlength=k).unsqueeze(1)
        centers = torch.where(counts > 0, sums / counts, centers)
    return centers.cpu(), nearest(data, centers).cpu()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("shapes", nargs="*", default=SHAPES, metavar="ROWSxCOLSxK")
    options = parser.parse_args()
    if options.device.startswith("cuda") and not torch.cuda.is_available():
        print(f"PyTorch {torch.__version__} has no CUDA device, so its loop was not timed")
        return
    print(f"PyTorch {torch.__version__}, {ITERATIONS} iterations in float32, the best of 3 after a warm-up")
    for shape in options.shapes:
        rows, cols, k = map(int, shape.split("x"))
        data = blobs(rows, cols, k)
        centers, labels = lloyd(data, k, options.device)
        seconds = []
        for _ in range(3):
            start = time.perf_counter()
            lloyd(data, k, options.device)
            seconds.append(time.perf_counter() - start)
        score = (data - centers[labels]).square().sum(dim=1).mean().item()
        print(f"torch/{options.device}/{shape:<18} {min(seconds) * 1e6:12.0f} us  score {score:.4f}")


if __name__ == "__main__":
    main()
