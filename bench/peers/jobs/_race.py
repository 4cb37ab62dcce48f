"""Races nearkit against rivals on named pieces of work, each side a function that runs in a peer's process."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from peers.generators import Rows
from peers.jobs import begin
from peers.results import NUMPY, OURS, BenchError, Case, Check, Results, Run
from peers.sides import Package, Peer, load_peers
from peers.suites import Settings

NEIGHBORS = 10


@dataclass(frozen=True)
class Task:
    data: Path
    threads: int
    target: str
    k: int = NEIGHBORS
    queries: int = 0  # So many evenly spread rows are taken out of the base to be the queries.

    def rows(self, dtype: type | None = None) -> Rows:
        return np.asarray(np.load(self.data), dtype)

    def split(self, dtype: type | None = None) -> tuple[Rows, Rows]:
        rows = self.rows(dtype)
        picks = np.linspace(0, len(rows) - 1, self.queries, dtype=int)
        return np.delete(rows, picks, axis=0), rows[picks]

    @property
    def ours(self) -> dict[str, Any]:
        return {"threads": self.threads, "target": self.target}


# The seconds, and a number on which the sides have to agree: a count of pairs, a mean distance or an error.
Outcome = tuple[float, float]


def timed(call: Callable[[], Any], judge: Callable[[Any], Any]) -> Outcome:
    began = time.perf_counter()
    answer = call()
    return time.perf_counter() - began, float(judge(answer))


Side = Callable[[Task], Outcome]
Rivals = dict[str, tuple[str, Side]]  # By name: the process that each runs in, and what it does.


@dataclass(frozen=True)
class Work:
    data: Callable[[], Path]
    ours: Side
    rivals: Rivals
    must: float
    k: int = NEIGHBORS
    queries: int = 0
    # How far our error may be above the least of the rivals'. None where all should give the same answer.
    excess: float | None = None


def _race(name: str, work: Work, hosts: dict[str, Peer], settings: Settings) -> Case:
    """A run's inertia is the number on which the sides have to agree."""
    task = Task(work.data(), settings.threads, settings.target, work.k, work.queries)
    running = {OURS: (NUMPY, work.ours)} | {side: rival for side, rival in work.rivals.items() if rival[0] in hosts}
    runs: dict[str, Run] = {}
    for _ in range(settings.repeats):
        for side, (host, call) in running.items():
            seconds, value = hosts[host].call(call, task)
            runs[side] = Run(min(seconds, runs[side].seconds) if side in runs else seconds, value, 0)
    data = np.load(task.data, mmap_mode="r")
    return Case(name, " x ".join(f"{size:,}" for size in data.shape), runs)


def _checks(case: Case, work: Work) -> list[Check]:
    ours, rivals = case.runs[OURS], [run for side, run in case.runs.items() if side != OURS]
    if not rivals:
        return []
    lead = min(run.seconds for run in rivals) / ours.seconds
    checks = [Check(f"{case.name}, the fastest rival's time over ours", lead, work.must, at_most=False)]
    if work.excess is None:
        # Rounding may move a few of a peer's pairs. More would mean that it was asked something else.
        if not all(math.isclose(run.inertia, ours.inertia, rel_tol=1e-3) for run in rivals):
            raise BenchError(f"{case.name}: the sides disagree: {case.runs}")
    elif math.isfinite(work.excess):
        error = ours.inertia / min(run.inertia for run in rivals)
        checks.append(Check(f"{case.name}, our error over the least of theirs", error, 1 + work.excess, at_most=True))
    return checks


def race_all(title: str, works: dict[str, Work], libraries: list[str], settings: Settings) -> Results:
    """`libraries` name the rivals' processes. A rival whose library is missing is left out."""
    settings.select([], extras=list(works))
    peers, notes = load_peers([NUMPY, *libraries], settings.threads)
    if settings.scale != 1:
        notes["scale"] = f"{settings.scale:g} of the rows"
    ours = Package.beside(peers, settings.threads, settings.target)
    results = begin(title, settings, {OURS: ours.describe()} | notes)
    for name, work in works.items():
        if not settings.wants(name):
            continue
        case = _race(name, work, {peer.name: peer for peer in peers}, settings)
        times = ", ".join(f"{side} {run.seconds:.3f} s" for side, run in case.runs.items())
        print(f"{name:<20}{case.description:<20}{times}", flush=True)
        results.cases.append(case)
        results.checks += _checks(case, work)
    return results
