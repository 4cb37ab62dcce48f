"""Walks one group's space, a parameter at a time, and then races the best against the default."""

import math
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
    # Microseconds, from the race.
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
        """Infinite for a candidate that fails, or for which no time is left."""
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
            for key, values in self._group.space().items():
                best = min([best, *(best | {key: str(value)} for value in values)], key=self._time)
            if best == before:
                return best

    def _others_are_right(self, parameters: Parameters) -> bool:
        try:
            for row in self._group.rows[1:]:
                self._workshop.first_time(row, parameters)
        except Rejected as error:
            print(f"{row.name} rejects {format_parameters(parameters)}: {error}", file=sys.stderr)
            return False
        return True

    def run(self, start: Parameters) -> Outcome:
        group = self._group
        best = self._descend(group.defaults | start)
        automatic = min(self._time(group.defaults | {"autoscheduler": name}) for name in AUTOSCHEDULERS)
        if best == group.defaults or math.isinf(self._time(best)):
            default = self._workshop.time(group.rows[0], group.defaults)
            return Outcome(group.defaults, default, default, automatic, wins=False)
        turns = [[self._workshop.time(group.rows[0], side) for side in (group.defaults, best)] for _ in range(_TURNS)]
        default, tuned = (min(times) for times in zip(*turns, strict=True))
        ahead = default > _LEAST_GAIN * tuned and sum(ours < theirs for theirs, ours in turns) >= _TURNS - 1
        return Outcome(best, default, tuned, automatic, ahead and self._others_are_right(best))
