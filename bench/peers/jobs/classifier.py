"""The per-label classifier on Fashion-MNIST: training, prediction and the test accuracy."""

import gzip
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from peers import workloads
from peers.generators import Rows
from peers.jobs import begin
from peers.results import OURS, SKLEARN, BenchError, Case, Check, Results, Run
from peers.sides import Nearkit, Peer
from peers.suites import Settings
from peers.table import Table

PER_LABEL = 100
LEAST_ACCURACY = 0.825


def _path(part: str, what: str) -> Path:
    return workloads.FASHION_MNIST.with_name(f"{part}-{what}-idx{3 if what == 'images' else 1}-ubyte.gz")


def _read(part: str, what: str) -> Rows:
    values = np.frombuffer(gzip.decompress(_path(part, what).read_bytes()), np.uint8)
    return values[16:].reshape(-1, 784) if what == "images" else values[8:]


def _peer_train(folder: Path) -> float:
    """Saves its centers in nearkit's format, with NumPy alone."""
    from sklearn.cluster import KMeans

    data, labels = np.load(folder / "data.npy").astype(np.float32), np.load(folder / "labels.npy")
    began = time.perf_counter()
    values = np.unique(labels)
    fits = [KMeans(PER_LABEL, random_state=0, copy_x=False).fit(data[labels == value]) for value in values]
    seconds = time.perf_counter() - began
    np.savez_compressed(
        folder / "peer.npz",
        format="nearkit.per_label",
        version=1,
        labels=values,
        offsets=PER_LABEL * np.arange(len(values) + 1),
        centers=np.concatenate([fit.cluster_centers_ for fit in fits]),
    )
    return seconds


def _peer_predict(folder: Path, probabilities: bool) -> tuple[float, Rows]:
    """In float32 on nearkit's centers: the faster of scikit-learn's argmin and one matrix product."""
    from sklearn.metrics import pairwise_distances_argmin

    model = np.load(folder / "ours.npz")
    rows, centers = _read("t10k", "images").astype(np.float32), model["centers"].astype(np.float32)
    starts, labels = model["offsets"][:-1], model["labels"]
    owners = np.repeat(labels, np.diff(model["offsets"]))

    began = time.perf_counter()
    scores = rows @ (-2 * centers).T
    scores += np.einsum("ij,ij->i", centers, centers)
    if probabilities:
        least = np.minimum.reduceat(scores, starts, axis=1) + np.einsum("ij,ij->i", rows, rows)[:, None]
        answer = (1 - least / least.sum(axis=1, keepdims=True)) / (len(labels) - 1)
        return time.perf_counter() - began, answer
    answer = owners[scores.argmin(axis=1)]
    seconds = time.perf_counter() - began
    time.sleep(0.15)  # The idle threads of BLAS spin for a moment.
    began = time.perf_counter()
    answer = owners[pairwise_distances_argmin(rows, centers)]
    return min(seconds, time.perf_counter() - began), answer


def run(settings: Settings) -> Results:
    if not workloads.FASHION_MNIST.exists():
        raise BenchError(f"{workloads.FASHION_MNIST} is missing: install Debian's dataset-fashion-mnist")
    ours = Nearkit(settings.target)

    def call(*arguments: object) -> Any:
        return ours.report(*arguments, "--threads", settings.threads)

    peer = Peer(SKLEARN, settings.threads)
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), max(2000, round(60_000 * settings.scale))
        timing = f"training once, prediction the best of {settings.repeats}, in turns"
        title = f"The classifier on Fashion-MNIST, with {PER_LABEL} centers for each label"
        results = begin(title, settings, {"timing": timing, SKLEARN: peer.description})
        table = Table([OURS, SKLEARN], 0, with_inertia=False)

        def add(name: str, description: str, our_seconds: float, peer_seconds: float) -> None:
            runs = {OURS: Run(our_seconds, 0, 0), SKLEARN: Run(peer_seconds, 0, 0)}
            results.cases.append(Case(name, description, runs))
            table.add(results.cases[-1])

        np.save(folder / "data.npy", _read("train", "images")[:rows])
        np.save(folder / "labels.npy", _read("train", "labels")[:rows])
        model, test = folder / "ours.npz", _path("t10k", "images")
        trained = call("train", folder / "data.npy", folder / "labels.npy", "--per-label", PER_LABEL, "--model", model)
        add("train", f"{rows:,} x 784 uint8", trained["seconds"], peer.call(_peer_train, folder))

        for output in ("labels", "probabilities"):
            our_times, peer_times = [], []
            for _ in range(settings.repeats):
                our_times.append(call("predict", model, test, f"--{output}", folder / "out.npy")["seconds"])
                seconds, answer = peer.call(_peer_predict, folder, output == "probabilities")
                peer_times.append(seconds)
            add(output, "10,000 x 784 uint8, on the same centers", min(our_times), min(peer_times))
            ratio = min(peer_times) / min(our_times)
            results.checks.append(Check(f"{output}, the peer's time over ours", ratio, 1, at_most=False))
        gap = float(np.abs(np.load(folder / "out.npy") - answer).max())
        results.checks.append(Check("probabilities, largest difference from the peer's", gap, 1e-5, at_most=True))

        our_accuracy, peer_accuracy = (
            call("predict", path, test, "--truth", _path("t10k", "labels"))["accuracy"]
            for path in (model, folder / "peer.npz")
        )
    print("\nThe peer predicts with NumPy where that is faster.")
    print(f"The test accuracy is {our_accuracy} with nearkit's centers, and {peer_accuracy} with the peer's.")
    if settings.scale == 1:
        results.checks.append(Check("test accuracy", our_accuracy, LEAST_ACCURACY, at_most=False))
    return results
