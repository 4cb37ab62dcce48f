"""`nearkit interpolate` against pykdtree, SciPy and GDAL, building the index included."""

import math
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np

from peers.jobs import _scattered as scattered
from peers.jobs import begin
from peers.jobs._scattered import Array, K, Survey
from peers.results import OURS, Case, Check, Results, Run
from peers.sides import Nearkit
from peers.suites import Settings
from peers.table import Table
from peers.workloads import BUILD

GDAL = "GDAL"
TARGETS = {"scatter": 10, "lattice": 8, "list": 3}
RACED = (*TARGETS, "list-3d")
# An awkward set, which is not raced, may take this many times as long as scatter.
CLIFF = 3
SAMPLE = 200


def _ours(survey: Survey, settings: Settings, output: Path) -> float:
    points, queries = output.with_name("points.npy"), output.with_name("queries.npy")
    np.save(points, np.c_[survey.points, survey.values])
    command: list[object] = ["interpolate", points, "-o", output, "-k", K]
    command += ["--mode", "majority" if survey.votes else "mean", "--threads", settings.threads]
    if survey.listed is None:
        command += ["--size", "x".join(map(str, survey.size)), f"--bounds={','.join(map(str, survey.bounds))}"]
    else:
        np.save(queries, survey.listed)
        command += ["--at", queries]
    return float(Nearkit(settings.target).report(*command)["seconds"])


def _errors(survey: Survey, found: Array, expected: Array) -> Array:
    return np.asarray(np.abs(found.ravel() - expected) / np.ptp(survey.values))


def _race(name: str, survey: Survey, trees: list[str], settings: Settings, folder: Path) -> tuple[Case, Check]:
    output = folder / "out.npy"
    times: dict[str, list[float]] = {side: [] for side in (OURS, *trees)}
    for _ in range(settings.repeats):
        times[OURS].append(_ours(survey, settings, output))
        for tree in trees:
            times[tree].append(scattered.by_tree(tree, survey, settings.threads)[0])
    found, queries = np.load(output).ravel(), survey.queries()
    sample = np.random.default_rng(0).integers(len(queries), size=SAMPLE)
    error = _errors(survey, found[sample], scattered.by_brute_force(survey, queries[sample])).max()
    description = f"{len(survey.points):,} points, {len(queries):,} queries"
    case = Case(name, description, {side: Run(min(seconds), 0, 0) for side, seconds in times.items()})
    return case, Check(f"{name}, error in {SAMPLE} queries by brute force, over the range", error, 1e-6, at_most=True)


def _gdal_case(survey: Survey, settings: Settings, folder: Path) -> Case:
    """The radius holds 2k points on average. A smaller one leaves many cells short, and a larger one costs time."""
    radius = math.sqrt(2 * K / math.pi / len(survey.points))
    seconds, cells = scattered.by_gdal(survey, radius, settings.threads, folder)
    ours = _ours(survey, settings, folder / "out.npy")
    agreeing = np.mean(_errors(survey, np.load(folder / "out.npy"), cells) <= 1e-6)
    description = f"scatter by invdistnn within {radius:.2g}, once: {agreeing:.1%} of its cells agree"
    return Case("gdal", description, {OURS: Run(ours, 0, 0), GDAL: Run(seconds, 0, 0)})


def _meuse_checks(table: Path, trees: list[str], with_gdal: bool, settings: Settings, folder: Path) -> list[Check]:
    """The bounds are off the whole meters, so that no cell has a tie, which the others break in their own ways."""
    rows = np.genfromtxt(table, delimiter=",", names=True)
    survey = Survey(np.c_[rows["x"], rows["y"]], rows["zinc"], (78, 104), (178440.37, 329600.11, 181560.37, 333760.11))
    _ours(survey, settings, folder / "out.npy")
    found = np.load(folder / "out.npy")
    others = {tree: scattered.by_tree(tree, survey, 1, exact=True)[1] for tree in trees}
    if with_gdal:
        others["gdal_grid"] = scattered.by_gdal(survey, 10_000, 1, folder)[1]
        _ours(survey, settings, folder / "out.asc")
        places = "".join(f"{x} {y}\n" for x, y in survey.queries())
        read = scattered.gdal("gdallocationinfo", "-valonly", "-geoloc", folder / "out.asc", text=places)
        others["the .asc as GDAL places it, in float32"] = np.array(read.split(), dtype=float)
    return [
        Check(f"meuse zinc, difference from {name}, over the range", _errors(survey, found, cells).max(), 1e-6, True)
        for name, cells in others.items()
    ]


def _ratio(case: Case) -> float | None:
    peers = [run.seconds for side, run in case.runs.items() if side != OURS]
    return min(peers) / case.runs[OURS].seconds if peers else None


def _speed_checks(cases: list[Case]) -> list[Check]:
    seconds = {case.name: case.runs[OURS].seconds for case in cases}
    checks = []
    for case in cases:
        if case.name in TARGETS and (ratio := _ratio(case)):
            checks.append(Check(f"{case.name}, speed over the faster peer's", ratio, TARGETS[case.name], at_most=False))
        elif case.name not in (*RACED, "gdal") and "scatter" in seconds:
            checks.append(
                Check(f"{case.name}, time over scatter's", seconds[case.name] / seconds["scatter"], CLIFF, True)
            )
    return checks


def run(settings: Settings) -> Results:
    surveys = scattered.surveys(settings.scale)
    settings.select([], extras=[*surveys, "gdal", "meuse"])
    versions = {tree: scattered.tree_version(tree) for tree in scattered.TREES}
    trees = [tree for tree, version in versions.items() if version]
    with_gdal = shutil.which("gdal_grid") is not None
    versions[GDAL] = scattered.gdal("gdalinfo", "--version").strip() if with_gdal else None
    notes = {name: version or "missing" for name, version in versions.items()}
    results = begin(f"Interpolate: k={K}, power 1, building the index included", settings, notes)
    table = Table([OURS, *trees, GDAL], 0, with_inertia=False)

    def add(case: Case) -> None:
        results.cases.append(case)
        table.add(case, _ratio(case))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for workload in filter(settings.wants, surveys):
            case, check = _race(workload, surveys[workload](), trees if workload in RACED else [], settings, folder)
            add(case)
            results.checks.append(check)
        if with_gdal and settings.wants("gdal"):
            add(_gdal_case(surveys["scatter"](), settings, folder))
        results.checks += _speed_checks(results.cases)
        meuse = Path(os.environ.get("NEARKIT_TEST_DATA", BUILD.parents[1] / "shared" / "data")) / "meuse" / "meuse.csv"
        if settings.wants("meuse") and meuse.exists():
            results.checks += _meuse_checks(meuse, trees, with_gdal, settings, folder)
        elif settings.wants("meuse"):
            print(f"meuse: skipped, as there is no {meuse}")
    return results
