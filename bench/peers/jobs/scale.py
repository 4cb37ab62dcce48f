"""Streaming against the plain path in memory, and MPI ranks against threads. The only peer is nearkit itself."""

import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from peers.generators import Rows, blobs, byte_blobs
from peers.jobs import begin
from peers.results import OURS, PLAIN, BenchError, Case, Check, Results, Run
from peers.sides import output_of
from peers.suites import Settings
from peers.table import Table
from peers.workloads import BUILD

STREAMED, RANKS = "streamed", "ranks"
LARGE_ROWS, ITERATIONS = 2_000_000, 10
LEAST_LIMIT = 64 << 20


def _run(command: Sequence[object], streamed: bool = False) -> Run:
    report = json.loads(output_of([*command, "--json"]))
    if report["streamed"] != streamed:
        raise BenchError(f"the rows were {'not ' if streamed else ''}streamed")
    return Run(report["seconds"], report["inertia"], report["iterations"])


def _race(name: str, description: str, commands: dict[str, list[object]], repeats: int) -> Case:
    rounds = [{side: _run(command, side == STREAMED) for side, command in commands.items()} for _ in range(repeats)]
    if len({(run.inertia, run.iterations) for runs in rounds for run in runs.values()}) != 1:
        raise BenchError(f"{name}: the sides' fits differ")
    best = {side: min((runs[side] for runs in rounds), key=lambda run: run.seconds) for side in commands}
    return Case(name, description, best)


def run(settings: Settings) -> Results:
    threads, tool = settings.threads, BUILD / "bin" / "nearkit"
    results = begin("k-means beyond memory and across ranks", settings, {})
    table = Table([OURS, PLAIN, STREAMED, RANKS], ITERATIONS, with_inertia=False)
    lloyd: list[object] = ["--init", "random", "--min-improvement", 0]

    def add(case: Case, side: str, against: str, least: float) -> None:
        results.cases.append(case)
        table.add(case)
        share = case.runs[against].seconds / case.runs[side].seconds
        results.checks.append(Check(f"{case.name}, the speed of {side} over {against}", share, least, at_most=False))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.npy"
        fit: list[object] = ["kmeans", path, "--target", settings.target, "--max-iter", ITERATIONS]

        streams = {f"stream-{k}": ["-k", k, *lloyd] for k in (16, 64, 256)} | {"stream-seeded": ["-k", 64]}
        if any(map(settings.wants, streams)):
            np.save(path, blobs(round(LARGE_ROWS * settings.scale), 128, 2000))
        for name in filter(settings.wants, streams):
            # The cap is on the whole address space, so the file could not even be mapped.
            limit = max(path.stat().st_size // 10, LEAST_LIMIT)
            alone = [tool, *fit, *streams[name], "--threads", threads]
            commands: dict[str, list[object]] = {
                OURS: alone,
                PLAIN: ["env", "NEARKIT_METHOD=plain", *alone],
                STREAMED: ["prlimit", f"--as={limit}", *alone, "--memory", limit],
            }
            description = f"{path.stat().st_size >> 20} MB under a cap of {limit >> 20} MB"
            add(_race(name, description, commands, settings.repeats), STREAMED, PLAIN, 0.5)

        shapes = {"narrow": (4_000_000, 8, 64), "medium": (200_000, 128, 1024), "bytes": (120_000, 784, 256)}
        for shape, (rows, cols, k) in shapes.items():
            if not settings.wants(f"ranks-{shape}"):
                continue
            rows = round(rows * settings.scale)
            data: Rows = byte_blobs(rows, cols) if shape == "bytes" else blobs(rows, cols, 2 * k)
            np.save(path, data)
            launcher = ["mpirun", *(["--allow-run-as-root"] if os.getuid() == 0 else []), "--oversubscribe"]
            commands = {
                OURS: [tool, *fit, "-k", k, "--threads", threads],
                RANKS: [*launcher, "-n", threads, tool.with_name("nearkit-mpi"), *fit, "-k", k, "--threads", 1],
            }
            description = f"{rows:,} x {cols}, k = {k}, seeding included"
            add(_race(f"ranks-{shape}", description, commands, settings.repeats), RANKS, OURS, 0.85)
    return results
