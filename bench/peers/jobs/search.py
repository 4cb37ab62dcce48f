"""The jobs of vector search on real data: pairs within a radius, graphs, top-10, codebooks and many centers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from peers import datasets, workloads
from peers.jobs import _search_sides as sides
from peers.jobs import begin
from peers.jobs._search_sides import Outcome, Task
from peers.results import NUMPY, OURS, BenchError, Case, Check, Results, Run
from peers.sides import Package, Peer, load_peers
from peers.suites import Settings

FAISS, SUPERKMEANS = "faiss", "SuperKMeans"
_MULTILINGUAL_ROWS = 250_037

Side = Callable[[Task], Outcome]
Rivals = dict[str, tuple[str, Side]]  # By name: the process that each runs in, and what it does.


@dataclass(frozen=True)
class Work:
    data: Callable[[], Path]
    ours: Side
    rivals: Rivals
    must: float
    k: int = sides.NEIGHBORS
    queries: int = 0
    # How far our error may be above the least of the rivals'. None where all should give the same answer.
    excess: float | None = None


def _works(settings: Settings) -> dict[str, Work]:
    real = {workload.name: workload for workload in workloads.standard(settings.photo)}

    def scaled(rows: int) -> int:
        return max(5000, round(rows * settings.scale))

    def multilingual(rows: int) -> Path:
        return workloads.cached(f"multilingual-MiniLM-{scaled(rows)}", partial(datasets.multilingual, scaled(rows)))

    def gpt2(rows: int) -> Path:
        return workloads.cached(f"distilgpt2-tokens-{scaled(rows)}", partial(datasets.gpt2, scaled(rows)))

    def flights(cols: int) -> Path:
        whole = real["flights-k8"].scaled(settings.scale)
        return workloads.cached(f"flights-{whole.rows}x{cols}", lambda: whole.load()[:, :cols])

    sift = real["sift-k1024"].scaled(settings.scale).data
    all_words = partial(multilingual, _MULTILINGUAL_ROWS)
    trees: Rivals = {"pykdtree": (NUMPY, sides.pykdtree_graph), "SciPy": (NUMPY, sides.scipy_graph)}
    flat: Rivals = {FAISS: (FAISS, sides.faiss_top), "Panorama": (FAISS, sides.panorama_top)}
    starts: Rivals = {
        f"{SUPERKMEANS} {kind}": (SUPERKMEANS, partial(sides.superkmeans_start, quantizer=kind))
        for kind in ("f32", "sq8")
    }

    def codebooks(encodes: bool) -> Work:
        theirs = partial(sides.faiss_codebooks, encodes=encodes)
        return Work(
            all_words, partial(sides.our_codebooks, encodes=encodes), {FAISS: (FAISS, theirs)}, 4, 256, excess=0.005
        )

    return {
        "pairs-gpt2": Work(partial(gpt2, 30_000), sides.our_pairs, {FAISS: (FAISS, sides.faiss_pairs)}, 5),
        **{f"graph-flights-{cols}": Work(partial(flights, cols), sides.our_graph, trees, 2) for cols in (4, 6, 13)},
        "top-sift": Work(sift, sides.our_top, flat, 4, queries=2000),
        "top-gpt2": Work(partial(gpt2, 50_257), sides.our_top, flat, 4, queries=2000),
        "top-multilingual": Work(partial(multilingual, 120_000), sides.our_top, flat, 4, queries=2000),
        "half-allowed": Work(
            sift,
            partial(sides.our_top, share=0.5),
            {"all rows": (NUMPY, sides.our_top)},
            1,
            queries=2000,
            excess=math.inf,
        ),
        "codebooks": codebooks(encodes=False),
        "encode": codebooks(encodes=True),
        "start-sift": Work(sift, sides.our_start, starts, 1, 4096, excess=0),
        "start-multilingual": Work(all_words, sides.our_start, starts, 1, 4096, excess=0),
    }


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
    return Case(name, f"{len(data):,} x {data.shape[1]}", runs)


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


def run(settings: Settings) -> Results:
    works = _works(settings)
    settings.select([], extras=list(works))
    peers, notes = load_peers([NUMPY, FAISS, SUPERKMEANS], settings.threads)
    if settings.scale != 1:
        notes["scale"] = f"{settings.scale:g} of the rows"
    ours = Package.beside(peers, settings.threads, settings.target)
    results = begin("Vector search", settings, {OURS: ours.describe()} | notes)
    for name, work in works.items():
        if not settings.wants(name):
            continue
        case = _race(name, work, {peer.name: peer for peer in peers}, settings)
        times = ", ".join(f"{side} {run.seconds:.3f} s" for side, run in case.runs.items())
        print(f"{name:<20}{case.description:<16}{times}", flush=True)
        results.cases.append(case)
        results.checks += _checks(case, work)
    return results
