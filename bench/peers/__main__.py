"""The command line."""

import argparse
import importlib
import os
import pkgutil
import sys
from pathlib import Path

from peers import chart, cpu, jobs, suites
from peers.results import BenchError, Results
from peers.table import print_checks
from peers.workloads import BUILD

# Each suite, with its default number of repeats.
_SUITES = {
    "lloyd": (suites.lloyd, 3),
    "fit": (suites.fit, 1),
    "layouts": (suites.layouts, 3),
    "regret": (suites.regret, 3),
    "sweep": (suites.sweep, 2),
}
_JOBS = [module.name for module in pkgutil.iter_modules(jobs.__path__) if not module.name.startswith("_")]


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def share(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise ValueError(text)
    return float(text)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench peers", description="Times nearkit beside other libraries.")
    add = parser.add_argument
    add(
        "suite",
        nargs="?",
        default="lloyd",
        choices=[*_SUITES, *_JOBS, "chart"],
        help="lloyd (default): 20 iterations from one start; fit: a whole default fit; "
        "layouts: other layouts and types against row-major float32; "
        "regret: the chosen methods against forced ones; "
        "sweep: many shapes, scaling and memory; chart: draw saved results; the others: the job of that name",
    )
    add("results", nargs="?", type=Path, help="for chart: a file that --out wrote")
    add("--only", default="", metavar="NAMES", help="these workloads, separated by commas")
    add(
        "--photo",
        type=Path,
        metavar="PATH",
        help="a photograph or a folder of them: SIFT takes all (default: scikit-image's), "
        "and 'pixels' the first (default: a generated one)",
    )
    add("--target", default="auto", help="nearkit's target (default: auto)")
    add("--avx2-peers", action="store_true", help="hold the peers to AVX2, for a comparison with --target avx2")
    add(
        "--threads", type=count, default=len(os.sched_getaffinity(0)), metavar="N", help="for every side (default: all)"
    )
    add("--repeats", type=count, metavar="N", help="keep the best of N (default: fit 1, sweep 2, others 3)")
    add("--seeds", type=count, default=1, metavar="N", help="for fit: compare the mean inertia over N seeds")
    add("--scale", type=share, default=1.0, metavar="X", help="use this share of the rows, for a quick trial")
    add("--out", type=Path, metavar="PATH", help="save the results as JSON, or the chart as SVG")
    arguments = parser.parse_intermixed_args()
    if (arguments.suite == "chart") != (arguments.results is not None):
        parser.error("chart takes a file of results, and the other suites take none")
    if arguments.out and (arguments.out.is_dir() or not os.access(arguments.out.parent, os.W_OK)):
        parser.error(f"--out: cannot write {arguments.out}")
    return arguments


def main() -> None:
    arguments = _parse()
    sys.path.insert(0, str(BUILD / "python"))  # The peers' processes inherit it.
    if arguments.avx2_peers:
        os.environ.update(cpu.AVX2_ONLY)
    if arguments.suite == "chart":
        path = arguments.out or arguments.results.with_suffix(".svg")
        path.write_text(chart.draw(Results.load(arguments.results)))
        print(path)
        return
    suite, repeats = _SUITES.get(arguments.suite) or (importlib.import_module(f"peers.jobs.{arguments.suite}").run, 3)
    results = suite(
        suites.Settings(
            threads=arguments.threads,
            target=arguments.target,
            repeats=arguments.repeats or repeats,
            seeds=arguments.seeds,
            scale=arguments.scale,
            only=[name for name in arguments.only.split(",") if name],
            photo=arguments.photo,
        )
    )
    print_checks(results.checks)
    if arguments.out:
        results.save(arguments.out)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench peers: {error}")
