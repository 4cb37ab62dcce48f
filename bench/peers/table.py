"""Prints results as they arrive."""

from collections.abc import Sequence

from peers.results import APPROXIMATE_PEERS, Case, Check


def print_setup(title: str, setup: dict[str, str]) -> None:
    print(title)
    for key, value in setup.items():
        print(f"  {key:<14}{value}")
    print(flush=True)


def _duration(seconds: float) -> str:
    return f"{seconds:.3f} s" if seconds >= 0.1 else f"{1000 * seconds:.2f} ms"


class Table:
    """A column for each side. The ratio is the fastest exact peer's time over ours, and the others come after it."""

    def __init__(self, sides: Sequence[str], iterations: int | None, with_inertia: bool) -> None:
        self._exact = [side for side in sides if side not in APPROXIMATE_PEERS]
        self._approximate = [side for side in sides if side in APPROXIMATE_PEERS]
        self._iterations = iterations
        self._with_inertia = with_inertia
        self._line(
            "", {side: side for side in self._exact} | {side: f"({side})" for side in self._approximate}, "ratio"
        )

    def add(self, case: Case, speedup: float | None = None) -> None:
        runs = case.runs.items()
        speedup = speedup or case.speedup()
        ratio = "-" if speedup is None else f"{speedup:.2f}x"
        self._line(case.name, {side: _duration(run.seconds) for side, run in runs}, ratio, case.description)
        if any(run.iterations != self._iterations for _, run in runs):
            note = "" if self._iterations is None else f"not all ran {self._iterations}: some converged"
            self._line("  iterations", {side: f"{run.iterations:.4g}" for side, run in runs}, note=note)
        if self._with_inertia:
            self._line("  inertia", {side: f"{run.inertia:.6e}" for side, run in runs})

    def _line(self, name: str, cells: dict[str, str], ratio: str = "", note: str = "") -> None:
        exact, approximate = (
            "".join(f"{cells.get(side, '-'):>15}" for side in group) for group in (self._exact, self._approximate)
        )
        print(f"{name:<20}{exact}{ratio:>10}{approximate}  {note}".rstrip(), flush=True)


def print_checks(checks: Sequence[Check]) -> None:
    if checks:
        print()
    for check in checks:
        bound = f"{'at most' if check.at_most else 'at least'} {check.bound:.4g}"
        print(f"{'ok' if check.holds() else 'MISS':<6}{check.name}: {check.value:.4g} ({bound})")
