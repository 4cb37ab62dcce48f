"""`nearkit kl` against PyTorch, eager and compiled. PyTorch is optional: see requirements/peers-torch.txt."""

import importlib.util
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from peers.generators import Rows
from peers.jobs import begin
from peers.results import OURS, Case, Check, Results, Run
from peers.sides import Nearkit
from peers.suites import Settings
from peers.table import Table
from peers.workloads import Workload

EAGER = "PyTorch"
COMPILED = "compiled"

# Returns the seconds and the divergence.
Side = Callable[[], tuple[float, float]]


@dataclass(frozen=True)
class Problem:
    rows: int
    cols: int
    logits: bool = False


PROBLEMS = {
    "kl": Problem(1024, 32_000),
    "logits": Problem(1024, 32_000, logits=True),
    "long": Problem(1, 32_768_000),
    "short": Problem(10_000_000, 3),
}


def _log_softmax(logits: Rows) -> Rows:
    return np.asarray(logits - np.log(np.exp(logits).sum(axis=-1, keepdims=True)))


def _log_probabilities(cols: int, seed: int, rows: int) -> Rows:
    return _log_softmax(np.random.default_rng(seed).standard_normal((rows, cols), dtype=np.float32))


def _files(problem: Problem) -> list[Path]:
    makers = [partial(_log_probabilities, problem.cols, seed) for seed in (0, 1)]
    return [Workload("", f"logp{i}-{problem.cols}", problem.rows, 0, make).data() for i, make in enumerate(makers)]


def _in_float64(problem: Problem) -> float:
    logp, logq = (np.load(path).astype(np.float64) for path in _files(problem))
    if problem.logits:
        logp, logq = _log_softmax(logp), _log_softmax(logq)
    return float((np.exp(logp) * (logp - logq)).sum()) / problem.rows


def _ours(problem: Problem, settings: Settings) -> tuple[float, float]:
    flags = ["--threads", settings.threads, *(["--logits"] if problem.logits else [])]
    report = Nearkit(settings.target).report("kl", *_files(problem), *flags)
    return report["seconds"], report["kl_divergence"]


def _torch_sides(problem: Problem, threads: int) -> dict[str, Side]:
    import torch

    torch.set_num_threads(threads)
    torch.compiler.reset()
    inputs = [torch.from_numpy(np.load(path)) for path in _files(problem)]

    def divergence(logp: Any, logq: Any) -> Any:
        if problem.logits:
            logp, logq = logp.log_softmax(-1), logq.log_softmax(-1)
        return torch.nn.functional.kl_div(logq, logp, reduction="batchmean", log_target=True)

    def timed(function: Callable[[Any, Any], Any]) -> tuple[float, float]:
        with torch.no_grad():
            began = time.perf_counter()
            value = float(function(*inputs))
            seconds = time.perf_counter() - began
        time.sleep(0.15)  # Its idle threads spin for a moment, which would slow down the next side.
        return seconds, value

    return {EAGER: partial(timed, divergence), COMPILED: partial(timed, torch.compile(divergence, dynamic=False))}


def run(settings: Settings) -> Results:
    chosen = settings.select([Workload(name, "", each.rows, 0, np.empty) for name, each in PROBLEMS.items()])
    has_torch = importlib.util.find_spec("torch") is not None
    missing = "missing (build/peers-venv/bin/pip install -r requirements/peers-torch.txt)"
    version = importlib.import_module("torch").__version__ if has_torch else missing
    timing = f"best of {settings.repeats}, in turns, after one run to compile and warm up"
    results = begin("KL divergence of float32 rows, as their mean", settings, {"timing": timing, EAGER: version})
    table = Table([OURS, EAGER, COMPILED], 0, with_inertia=False)
    for workload in chosen:
        name, problem = workload.name, replace(PROBLEMS[workload.name], rows=workload.rows)
        sides: dict[str, Side] = {OURS: partial(_ours, problem, settings)}
        sides |= _torch_sides(problem, settings.threads) if has_torch else {}
        exact = _in_float64(problem)
        errors = {side: abs(call()[1] / exact - 1) for side, call in sides.items()}
        best = dict.fromkeys(sides, math.inf)
        for _ in range(settings.repeats):
            best = {side: min(best[side], call()[0]) for side, call in sides.items()}

        ratio = min(best[EAGER], best[COMPILED]) / best[OURS] if has_torch else None
        if ratio and name == "kl":
            results.checks.append(Check("kl, the faster PyTorch's time over ours", ratio, 3, at_most=False))
        results.checks.append(Check(f"{name}, our relative error", errors[OURS], 1e-6, at_most=True))
        listed = ", ".join(f"{error:.1e}" for error in errors.values())
        runs = {side: Run(seconds, 0, 0) for side, seconds in best.items()}
        results.cases.append(Case(name, f"{problem.rows:,} x {problem.cols:,}, relative errors {listed}", runs))
        table.add(results.cases[-1], ratio)
    return results
