"""Walks one group's space, a set of parameters at a time, and then races the best against the default."""

import math
import statistics
import sys
import time
from dataclasses import dataclass

from autotune.groups import Group, Parameters, format_parameters
from autotune.workshop import AUTOSCHEDULERS, Rejected, Workshop

_TURNS = 5
_LEAST_GAIN = 1.03


@dataclass(frozen=True)
class Outcome:
    best: Parameters
    # Microseconds of the first row. The best's is the default's, less the gain in the race.
    default_time: float
    best_time: float
    autoscheduler_time: float
    wins: bool


class Search:
    def __init__(self, workshop: Workshop, group: Group, deadline: float) -> None:
        self._workshop = workshop
        self._group = group
        self._deadline = deadline
        self._times: dict[str, float] = {}

    def _time(self, parameters: Parameters) -> float:
        """Infinite for a candidate that breaks a rule or fails, or for which no time is left."""
        if self._group.broken_rules(parameters):
            return math.inf
        row, name = self._group.rows[0], format_parameters(parameters)
        if name not in self._times:
            if time.monotonic() > self._deadline and not self._workshop.is_known(row, parameters):
                return math.inf
            try:
                self._times[name] = self._workshop.first_time(row, parameters)
                verdict = f"{self._times[name]:.1f} us"
            except Rejected as error:
                self._times[name], verdict = math.inf, f"rejected: {error}"
            left = max(self._deadline - time.monotonic(), 0)
            print(f"[{left:3.0f} s left] {self._group.name} {self._group.target} {name}: {verdict}", file=sys.stderr)
        return self._times[name]

    def _descend(self, best: Parameters) -> Parameters:
        while True:
            before = best
            for move in self._group.moves():
                best = min([best, *(best | changes for changes in move)], key=self._time)
            if best == before:
                return best

    def _time_all(self, parameters: Parameters) -> float:
        """The geometric mean over the rows, each with its own values for what is not searched."""
        changes = self._group.searched(parameters)
        return statistics.geometric_mean(self._workshop.time(row, row.parameters | changes) for row in self._group.rows)

    def run(self, start: Parameters, autoschedulers: bool) -> Outcome:
        group = self._group
        default = self._workshop.first_time(group.rows[0], group.defaults)
        self._time(group.defaults)
        best = self._descend(group.defaults | start)
        names = AUTOSCHEDULERS if autoschedulers and group.rows[0].family in ("narrow", "wide") else ()
        automatic = min((self._time(group.defaults | {"autoscheduler": name}) for name in names), default=math.inf)
        kept = Outcome(group.defaults, default, default, automatic, wins=False)
        if _LEAST_GAIN * self._time(best) > default:
            return kept
        try:
            ratios = [self._time_all(group.defaults) / self._time_all(best) for _ in range(_TURNS)]
        except Rejected as error:
            print(f"{group.name} rejects {format_parameters(best)}: {error}", file=sys.stderr)
            return kept
        gain = statistics.median(ratios)
        wins = gain > _LEAST_GAIN and sum(ratio > 1 for ratio in ratios) >= _TURNS - 1
        return Outcome(best, default, default / gain, automatic, wins) if wins else kept
