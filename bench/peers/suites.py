"""The comparisons of k-means: Lloyd's iterations, a whole default fit, layouts, regret, and the sweep over shapes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, geometric_mean

from peers import cpu, generators, workloads
from peers.results import (
    APPROXIMATE_PEERS,
    DROP_IN,
    EXACT_PEERS,
    FORCED_METHODS,
    OURS,
    PLAIN,
    ROW_MAJOR,
    SKLEARN,
    BenchError,
    Case,
    Check,
    Job,
    Results,
    Run,
)
from peers.sides import Nearkit, Package, Side, load_peers, race
from peers.table import Table, print_setup
from peers.workloads import Workload

LLOYD_ITERATIONS = 20
SWEEP_ITERATIONS = 10

# The least ratio that Lloyd's iterations must reach, on two threads of a CPU with VNNI.
_LLOYD_LEADS = {
    "flights-k8": 3,
    "flights-k100": 2.5,
    "flights-float32-k8": 3,
    "cities-k50": 8,
    "cities-k1000": 8,
    "weights-k16": 12,
    "sift-floats-k20": 3.5,
    "sift-k1024": 6,
    "gpt2-k10": 3.5,
    "gpt2-k512": 4.5,
    "multilingual-k2048": 6,
    "sentences-k1024": 7,
    "narrow": 2.5,
}
_AVX2_LEAD = 2
# A default fit over that of the faster of scikit-learn and oneDAL: in the mean, and at the least.
_MEAN_FIT_LEAD, _LEAST_FIT_LEAD = 20, 10
# With few centers, reading the data is the largest share of a fit.
_LAYOUT_WORKLOADS = ("flights-float32-k8", "sift-floats-k20", "gpt2-k10")


@dataclass(frozen=True)
class Settings:
    threads: int
    target: str
    repeats: int
    seeds: int
    scale: float
    only: Sequence[str]
    photo: Path | None

    def select(self, candidates: Sequence[Workload], extras: Sequence[str] = ()) -> list[Workload]:
        known = [workload.name for workload in candidates] + list(extras)
        if unknown := [name for name in self.only if name not in known]:
            raise BenchError(f"--only: unknown {', '.join(unknown)}; choose from {', '.join(known)}")
        return [workload.scaled(self.scale) for workload in candidates if self.wants(workload.name)]

    def wants(self, name: str) -> bool:
        return not self.only or name in self.only

    def lloyd_job(self, workload: Workload, iterations: int) -> Job:
        return Job(workload.data(), workload.k, self.threads, workload.start(), iterations, as_held=workload.as_held)


def _begin(
    title: str, settings: Settings, peer_names: Sequence[str], variants: Sequence[str] = ()
) -> tuple[Results, list[Side]]:
    """The first side is ours, and then come its variants and the peers."""
    peers, notes = load_peers(peer_names, settings.threads)
    ours = Package.beside(peers, settings.threads, settings.target)
    setup = {"CPU": cpu.describe(), "threads": str(settings.threads), "timing": f"best of {settings.repeats}, in turns"}
    if cpu.AVX2_ONLY.items() <= os.environ.items():
        setup["peers"] = "held to AVX2"
    setup[OURS] = ours.describe()
    if settings.scale != 1:
        setup["scale"] = f"{settings.scale:g} of the rows"
    results = Results(title, setup | notes)
    print_setup(results.title, results.setup)
    return results, [ours, *(replace(ours, name=name) for name in variants), *peers]


def _lead_checks(cases: Sequence[Case], leads: Mapping[str, float]) -> list[Check]:
    return [
        Check(f"{case.name}, the fastest peer's time over ours", speedup, leads[case.name], at_most=False)
        for case in cases
        if case.name in leads and (speedup := case.speedup()) is not None
    ]


def lloyd(settings: Settings) -> Results:
    chosen = settings.select(workloads.standard(settings.photo))
    title = f"Lloyd: {LLOYD_ITERATIONS} iterations from the same k distinct rows"
    results, sides = _begin(title, settings, EXACT_PEERS + APPROXIMATE_PEERS)
    table = Table([side.name for side in sides], LLOYD_ITERATIONS, with_inertia=True)
    for workload in chosen:
        runs = race(sides, settings.lloyd_job(workload, LLOYD_ITERATIONS), settings.repeats)
        results.cases.append(Case(workload.name, workload.describe(), runs))
        table.add(results.cases[-1])
    leads = dict.fromkeys(_LLOYD_LEADS, _AVX2_LEAD) if "peers" in results.setup else _LLOYD_LEADS
    results.checks += _lead_checks(results.cases, leads)
    print("\nThe ratio is the fastest exact peer's time over ours. SuperKMeans is approximate and picks its own start.")
    return results


def _mean(runs: Sequence[Run]) -> Run:
    return Run(fmean(r.seconds for r in runs), fmean(r.inertia for r in runs), fmean(r.iterations for r in runs))


def _fit_checks(cases: Sequence[Case]) -> list[Check]:
    leads = [
        min(seconds) / case.runs[OURS].seconds
        for case in cases
        if case.name in _LLOYD_LEADS
        and (seconds := [case.runs[p].seconds for p in (SKLEARN, "oneDAL") if p in case.runs])
    ]
    if not leads:
        return []
    return [
        Check("the geometric mean lead over scikit-learn and oneDAL", geometric_mean(leads), _MEAN_FIT_LEAD, False),
        Check("the least such lead", min(leads), _LEAST_FIT_LEAD, False),
    ]


def fit(settings: Settings) -> Results:
    chosen = settings.select(workloads.standard(settings.photo))
    seeds = "one seed" if settings.seeds == 1 else f"the mean of {settings.seeds} seeds"
    results, sides = _begin(f"A whole default fit, seeding included: {seeds}", settings, EXACT_PEERS, [DROP_IN])
    table = Table([side.name for side in sides], None, with_inertia=True)
    for workload in chosen:
        job = Job(workload.data(), workload.k, settings.threads, as_held=workload.as_held)
        races = [race(sides, replace(job, seed=seed), settings.repeats) for seed in range(settings.seeds)]
        runs = {name: _mean([each[name] for each in races]) for name in races[0] if all(name in each for each in races)}
        results.cases.append(Case(workload.name, workload.describe(), runs))
        table.add(results.cases[-1])
        if settings.seeds > 1 and SKLEARN in runs and runs[SKLEARN].inertia > 0:
            share = runs[OURS].inertia / runs[SKLEARN].inertia
            results.checks.append(
                Check(f"{workload.name}, mean inertia over scikit-learn's", share, 1.005, at_most=True)
            )
    results.checks += _fit_checks(results.cases)
    print(f"\n{OURS} stops by the library's default rule, and {DROP_IN} by its own defaults, which are scikit-learn's.")
    print("Each peer seeds by k-means++, makes one start, uses every row and stops by its own default rule.")
    return results


def layouts(settings: Settings) -> Results:
    chosen = settings.select([each for each in workloads.standard(settings.photo) if each.name in _LAYOUT_WORKLOADS])
    title = f"Layouts and types: {LLOYD_ITERATIONS} iterations from the same k distinct rows"
    results, sides = _begin(title, settings, [], [ROW_MAJOR])
    table = Table([side.name for side in sides], LLOYD_ITERATIONS, with_inertia=False)
    for workload in chosen:
        for layout in generators.LAYOUTS:
            runs = race(sides, replace(settings.lloyd_job(workload, LLOYD_ITERATIONS), layout=layout), settings.repeats)
            if runs[OURS].inertia != runs[ROW_MAJOR].inertia:
                raise BenchError(f"{workload.name}: the fits of {layout} and of row-major float32 differ")
            results.cases.append(Case(layout, f"from {workload.describe()}", runs))
            table.add(results.cases[-1])
            share = runs[OURS].seconds / runs[ROW_MAJOR].seconds
            results.checks.append(Check(f"{workload.name}, {layout} over row-major float32", share, 1.25, at_most=True))
    print(f"\n'{ROW_MAJOR}' is {OURS} on the same values, rounded as the type rounds them, as row-major float32.")
    return results


def regret(settings: Settings) -> Results:
    chosen = settings.select(workloads.standard(settings.photo) + workloads.sweep())
    results, sides = _begin("Regret: the chosen methods against each forced one", settings, [], FORCED_METHODS)
    for workload in chosen:
        job = settings.lloyd_job(workload, SWEEP_ITERATIONS)
        first = race(sides, job, 1)
        # The best of many noisy times flatters, so the two that lead are timed afresh.
        leaders = sorted(sides[1:], key=lambda side: first[side.name].seconds)[:2]
        runs = race([sides[0], *leaders], job, settings.repeats)
        best = min((side.name for side in leaders), key=lambda name: runs[name].seconds)
        results.cases.append(Case(workload.name, workload.describe(), runs))
        share = runs[OURS].seconds / runs[best].seconds
        print(f"{workload.name:<22}{1000 * runs[OURS].seconds:>9.2f} ms, {share:.2f} times {best}", flush=True)
        results.checks.append(Check(f"{workload.name}, our time over that with {best}", share, 1.15, at_most=True))
    results.checks = _worst(results.checks)
    return results


def _worst(checks: Sequence[Check]) -> list[Check]:
    """All that fail, or else the one that comes closest."""
    ordered = sorted(checks, key=lambda check: -check.value)
    return [check for check in ordered if not check.holds()] or ordered[:1]


def _scaling_checks(settings: Settings, ours: Side) -> list[Check]:
    def per_iteration(job: Job) -> float:
        run = race([ours], job, max(settings.repeats, 3))[OURS]
        return run.seconds / max(run.iterations, 1)

    checks = []
    for shape in (
        workloads.blobs("narrow", 3_000_000, 8, 64),
        workloads.blobs("medium", 300_000, 128, 256, means=2000),
    ):
        large = shape.scaled(settings.scale)
        small = replace(large, rows=max(large.rows // 10, large.k))
        job = settings.lloyd_job(large, SWEEP_ITERATIONS)
        growth = per_iteration(job) / per_iteration(settings.lloyd_job(small, SWEEP_ITERATIONS))
        name = f"{shape.name}, time per iteration for {large.rows:,} rows over {small.rows:,}"
        checks.append(Check(name, growth, 1.1 * large.rows / small.rows, at_most=True))
        if len(os.sched_getaffinity(0)) >= 2:
            gain = per_iteration(replace(job, threads=1)) / per_iteration(replace(job, threads=2))
            checks.append(Check(f"{shape.name}, gain from a second thread", gain, 1.7, at_most=False))
    return checks


def _memory_check(settings: Settings, workload: Workload) -> Check:
    """The promise is half the input, 64 bytes a row, 64 MB and a few (here 8) centers' worth, plus results."""
    data = workload.load()
    center_bytes = 8 * workload.k * data.shape[1]
    allowed = data.nbytes / 2 + 64 * len(data) + 64e6 + 8 * center_bytes
    peak = Nearkit(settings.target).peak_bytes(Job(workload.data(), workload.k, settings.threads))
    extra = peak - data.nbytes - center_bytes - 4 * len(data)
    return Check(f"extra MB in a default fit of {workload.describe()}", extra / 1e6, allowed / 1e6, at_most=True)


def sweep(settings: Settings) -> Results:
    chosen = settings.select(workloads.sweep(), extras=["scaling", "memory"])
    title = f"Sweep: {SWEEP_ITERATIONS} iterations from the same k distinct rows"
    results, sides = _begin(title, settings, [SKLEARN], [PLAIN])
    table = Table([side.name for side in sides], SWEEP_ITERATIONS, with_inertia=False)
    for workload in chosen:
        runs = race(sides, settings.lloyd_job(workload, SWEEP_ITERATIONS), settings.repeats)
        results.cases.append(Case(workload.name, workload.describe(), runs))
        table.add(results.cases[-1])

    for rival, bound in ((SKLEARN, 1.0), (PLAIN, 1.15)):
        shares = {
            case.name: case.runs[OURS].seconds / case.runs[rival].seconds
            for case in results.cases
            if rival in case.runs
        }
        results.checks += _worst(
            [Check(f"{name}, our time over {rival}'s", share, bound, at_most=True) for name, share in shares.items()]
        )
    if settings.wants("scaling"):
        results.checks += _scaling_checks(settings, sides[0])
    if settings.wants("memory"):
        shapes = [(10_000_000, 4, 8), (300_000, 128, 256), (10_000, 2048, 128), (40_000, 2, 4096)]
        results.checks += [
            _memory_check(settings, workloads.blobs("", *shape).scaled(settings.scale)) for shape in shapes
        ]
    return results
