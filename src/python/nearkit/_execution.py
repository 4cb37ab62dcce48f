"""Where and with what a call runs, and how it reports back."""

import functools
import inspect
import os
import re
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, ParamSpec, TypedDict, TypeVar

from nearkit import _core
from nearkit._cuda import follows_input
from nearkit._threads import default_threads

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

ProfilePath = str | os.PathLike[str] | None
Progress = Callable[[str, int, int], object] | None


@dataclass(frozen=True)
class TargetInfo:
    """A set of kernels.

    Attributes
    ----------
    name : str
        The value for `target`.
    kind : {"cpu", "gpu"}
    available : bool
        Whether it can run on this machine.
    description : str
        Its instructions or its device, or why it is not available.
    """

    name: str
    kind: Literal["cpu", "gpu"]
    available: bool
    description: str


def targets() -> list[TargetInfo]:
    """Lists the values for `target`: the CPU's from the plainest to the fastest, and then the GPUs'.

    This loads the GPU drivers, after which a child of `fork` can use only the CPU.
    """
    return [TargetInfo(*fields) for fields in _core.targets()]


class PreparedKeywords(TypedDict, total=False):
    threads: int | None
    target: str | None
    memory: int | str | None
    profile: ProfilePath


class Keywords(PreparedKeywords, total=False):
    """Those that `help(nearkit)` describes, as a caller gives them."""

    progress: Progress


class Execution(TypedDict):
    """The same as the compiled module takes them."""

    threads: int
    target: str
    memory: int
    profile: bytes
    progress: Progress
    warn: Callable[[str, bool, int | None, str], None]
    """Takes the message, whether it is about too few clusters, and its label, if any, with what it says of that."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Points at the first caller outside the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def _pass_on(message: str, *_: object) -> None:
    warn(message)


def _bytes(size: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*)(?:([KMGT])(?:I?B)?|B?)", size.upper())
    count = match and float(match[1]) * 1024 ** " KMGT".index(match[2] or " ")
    if count is None or 0 < count < 1:
        raise ValueError(f"memory is {size!r}, but must be bytes or a size such as '512M'")
    return int(count)


def execution(
    threads: int | None = None,
    target: str | None = None,
    memory: int | str | None = None,
    profile: ProfilePath = None,
    progress: Progress = None,
) -> Execution:
    if progress is not None and not callable(progress):
        raise TypeError(f"progress is {progress!r}, but must be a function of (stage, done, total)")
    return {
        "threads": default_threads() if threads is None else threads,
        "target": "" if target is None else target,
        "memory": 0 if memory is None else _bytes(memory) if isinstance(memory, str) else memory,
        "profile": b"" if profile is None else os.fsencode(profile),
        "progress": progress,
        "warn": _pass_on,
    }


def prepared_execution(
    threads: int | None = 1, target: str | None = None, memory: int | str | None = None, profile: ProfilePath = None
) -> Execution:
    """A prepared kernel keeps its threads, so it has more than one only where it asks for them."""
    return execution(1 if threads is None else threads, target, memory, profile)


def forwards_to(
    receiver: Callable[..., Execution],
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """For a function whose `**keywords` go to `receiver`: spells them out in its signature, and refuses others."""
    shared = [one.replace(kind=one.KEYWORD_ONLY) for one in inspect.signature(receiver).parameters.values()]

    def decorate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        own = inspect.signature(function)
        signature = own.replace(parameters=[*own.parameters.values()][:-1] + shared)
        vars(function)["__signature__"] = signature
        known = frozenset(signature.parameters)

        @functools.wraps(function)
        def call(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
            if not known.issuperset(kwargs):
                unknown = min(kwargs.keys() - known)
                raise TypeError(f"{function.__qualname__}() got an unexpected keyword argument {unknown!r}")
            return function(*args, **kwargs)

        return call

    return decorate


def job(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """A call that takes the `Keywords`, and whose array results follow its input."""
    return follows_input(forwards_to(execution)(function))


class ProgressPrinter:
    """Prints each new stage, and then a line a second, or with `every_step` a line for each step."""

    def __init__(self, every_step: bool) -> None:
        self._interval = 0.0 if every_step else 1.0
        self._shown = ("", 0)
        self._time = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        due = done != self._shown[1] and time.monotonic() - self._time >= self._interval
        if due or stage != self._shown[0]:
            print(f"{stage}: {done} of {'at most ' if stage == 'iterating' else ''}{total}", flush=True)
            self._shown, self._time = (stage, done), time.monotonic()
