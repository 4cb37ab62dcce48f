"""`KMeans.predict` on one row at a time, as a service calls it."""

import time
from typing import Any

import numpy as np

from peers import cpu
from peers.results import OURS, SKLEARN, Case, Check, Results, Run
from peers.sides import Peer
from peers.suites import Settings
from peers.table import Table, print_setup

SHAPES = ((8, 8), (1024, 128), (1024, 768))
CALLS = 200


def _time_calls(ours: bool, k: int, cols: int) -> tuple[float, Any]:
    """The median seconds of a call, and the labels. The centers are the same on both sides."""
    if ours:
        from nearkit import KMeans
    else:
        from sklearn.cluster import KMeans  # type: ignore[no-redef]

    random = np.random.default_rng(0)
    centers, rows = (random.standard_normal((count, cols), np.float32) for count in (k, CALLS))
    model = KMeans(k, init=centers, n_init=1, max_iter=1).fit(centers)
    seconds, labels = [], []
    for row in rows:
        began = time.perf_counter()
        labels.append(model.predict(row[None])[0])
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds)), np.array(labels)


def run(settings: Settings) -> Results:
    peer = Peer(SKLEARN, settings.threads)
    setup = {"CPU": cpu.describe(), "threads": str(settings.threads), SKLEARN: peer.description}
    setup["timing"] = f"a thousand times the median of {CALLS} calls, the best of {settings.repeats}, in turns"
    results = Results("KMeans.predict on one float32 row", setup)
    print_setup(results.title, results.setup)
    table = Table([OURS, SKLEARN], 0, with_inertia=False)
    for k, cols in SHAPES:
        turns = [[peer.call(_time_calls, ours, k, cols) for ours in (True, False)] for _ in range(settings.repeats)]
        our_time, peer_time = (1000 * min(seconds for seconds, _ in side) for side in zip(*turns, strict=True))
        name = f"{k}x{cols}"
        runs = {OURS: Run(our_time, 0, 0), SKLEARN: Run(peer_time, 0, 0)}
        results.cases.append(Case(name, f"k = {k}, {cols} columns", runs))
        table.add(results.cases[-1])
        results.checks.append(Check(f"{name}, the peer's time over ours", peer_time / our_time, 1, at_most=False))
        differing = float(np.mean(turns[0][0][1] != turns[0][1][1]))
        results.checks.append(Check(f"{name}, the share of labels that differ", differing, 0.01, at_most=True))
    return results
