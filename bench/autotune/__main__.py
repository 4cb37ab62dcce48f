"""The command line."""

import argparse
import json
import math
import subprocess
import sys
import time
from pathlib import Path

from autotune.groups import Group, format_parameters, parse_parameters, read_groups, save_winner
from autotune.search import Search
from autotune.workshop import Rejected, Workshop

ROOT = Path(__file__).resolve().parents[2]


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev autotune", description="Searches the kernels' schedule parameters.")
    add = parser.add_argument
    add("--targets", default="", metavar="NAMES", help="separated by commas (default: every CPU target that runs here)")
    add("--groups", default="", metavar="NAMES", help="groups of the kernel table, separated by commas (default: all)")
    add("--seconds", type=float, default=600, metavar="S", help="start no new candidate after this long (default: 600)")
    add("--start", type=parse_parameters, default={}, metavar="A=1,B=2", help="start here, and not at the defaults")
    add("--autoschedulers", action="store_true", help="also time Halide's own schedules for the screens")
    add("--out", type=Path, default=ROOT / "generators" / "tuned.cmake", metavar="PATH", help="the schedule file")
    add("--build", type=Path, default=ROOT / "build", metavar="PATH", help="the build folder")
    add("--cache", type=Path, metavar="PATH", help="where results are kept for resuming (default: BUILD/autotune)")
    return parser.parse_args()


def _choose(option: str, given: str, choices: set[str]) -> set[str]:
    wanted = {name for name in given.split(",") if name}
    if unknown := wanted - choices:
        sys.exit(f"autotune: {option}: unknown {', '.join(sorted(unknown))}; choose from {', '.join(sorted(choices))}")
    return wanted or choices


def _groups(arguments: argparse.Namespace) -> list[Group]:
    info = json.loads(subprocess.check_output([arguments.build / "bin" / "nearkit", "info", "--json"]))
    runnable = {target["name"] for target in info["targets"] if target["kind"] == "cpu" and target["available"]}
    targets = _choose("--targets", arguments.targets, runnable)
    groups = [group for group in read_groups(arguments.build) if group.target in targets]
    names = _choose("--groups", arguments.groups, {group.name for group in groups})
    return [group for group in groups if group.name in names]


def main() -> None:
    arguments = _parse()
    groups = _groups(arguments)
    for group in groups:
        if broken := group.broken_rules(group.defaults | arguments.start):
            sys.exit(f"autotune: --start: for {group.name} on {group.target}, it breaks the rule '{broken[0]}'")
    workshop = Workshop(arguments.build, arguments.cache or arguments.build / "autotune")
    end = time.monotonic() + arguments.seconds
    lines = [f"{'microseconds':<34}{'default':>9}{'tuned':>9}{'autoscheduler':>15}  best parameters"]
    for done, group in enumerate(groups):
        share = (end - time.monotonic()) / (len(groups) - done)
        outcome = Search(workshop, group, time.monotonic() + share).run(arguments.start, arguments.autoschedulers)
        if outcome.wins:
            save_winner(arguments.out, group, outcome.best)
        automatic = "-" if math.isinf(outcome.autoscheduler_time) else f"{outcome.autoscheduler_time:.1f}"
        best = format_parameters(group.searched(outcome.best)) or "as in the table"
        lines.append(
            f"{group.name + ' ' + group.target:<34}{outcome.default_time:>9.1f}{outcome.best_time:>9.1f}{automatic:>15}"
            f"  {best}, {'saved' if outcome.wins else 'default kept'}"
        )
    print("\n".join(lines))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("autotune: interrupted; the same command goes on from here")
    except (Rejected, OSError, ValueError) as error:
        sys.exit(f"autotune: {error}")
