"""The silhouette of 20,000 rows, beside scikit-learn's."""

import time

import numpy as np

from peers.jobs import begin
from peers.results import OURS, SKLEARN, Case, Check, Results, Run
from peers.sides import Package, Peer
from peers.suites import Settings
from peers.table import Table

# Columns, clusters, and the least ratio.
SHAPES = [(8, 8, 5), (32, 12, 5), (128, 12, 5)]


def _score(rows: int, columns: int, clusters: int, ours: tuple[int, str] | None) -> tuple[float, float]:
    """The seconds and the score. `ours` holds nearkit's threads and target."""
    from sklearn.metrics import silhouette_score

    import nearkit

    random = np.random.default_rng(0)
    labels = random.integers(0, clusters, rows)
    data = 3 * random.normal(size=(clusters, columns))[labels] + random.normal(size=(rows, columns))
    began = time.perf_counter()
    if ours:
        score = nearkit.silhouette_score(data, labels, sample_size=None, threads=ours[0], target=ours[1])
    else:
        score = silhouette_score(data, labels)
    return time.perf_counter() - began, score


def run(settings: Settings) -> Results:
    peer = Peer(SKLEARN, settings.threads)
    notes = {OURS: Package(peer, settings.target).describe(), SKLEARN: peer.description}
    results = begin("The silhouette of Gaussian clusters in float64", settings, notes)
    table = Table([OURS, SKLEARN], 0, with_inertia=False)
    rows = max(500, round(20_000 * settings.scale))
    for columns, clusters, least_ratio in SHAPES:
        sides = {OURS: (settings.threads, settings.target), SKLEARN: None}
        rounds = [
            {side: peer.call(_score, rows, columns, clusters, ours) for side, ours in sides.items()}
            for _ in range(settings.repeats)
        ]
        runs = {side: Run(min(one[side][0] for one in rounds), 0, 0) for side in sides}
        name = f"{columns} columns"
        results.cases.append(Case(name, f"{rows:,} rows in {clusters} clusters", runs))
        table.add(results.cases[-1])
        gap = abs(rounds[0][OURS][1] - rounds[0][SKLEARN][1])
        results.checks.append(Check(f"{name}, difference from the peer's score", gap, 1e-9, at_most=True))
        if settings.scale == 1:
            ratio = runs[SKLEARN].seconds / runs[OURS].seconds
            results.checks.append(Check(f"{name}, the peer's time over ours", ratio, least_ratio, at_most=False))
    return results
