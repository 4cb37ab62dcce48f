"""Runs a job on nearkit or on a peer, and races them."""

import json
import multiprocessing
import os
import subprocess
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar
from unittest.mock import patch

from peers import cpu, libraries
from peers.results import NUMPY, OURS, BenchError, Job, Run
from peers.workloads import BUILD

Answer = TypeVar("Answer")

# A child's peak memory starts from its parent's, so a small process stands in between.
_PEAK_KIB = """import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)"""


def output_of(command: Sequence[object], environment: dict[str, str] | None = None, text: str = "") -> str:
    """Runs a program on `text`, and returns what it prints."""
    done = subprocess.run([str(word) for word in command], env=environment, input=text, capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchError(done.stderr.strip() or f"{command[0]} ended with status {done.returncode}")
    return done.stdout


class Side(Protocol):
    @property
    def name(self) -> str: ...

    def run(self, job: Job, with_inertia: bool) -> Run: ...


@dataclass(frozen=True)
class Nearkit:
    """The tool, for jobs on files and for measuring a whole process."""

    target: str

    def describe(self) -> str:
        info = self._call(["info"])
        return f"{info['version']}, target {info['target']}"

    def report(self, *arguments: object) -> Any:
        """The JSON object of any command."""
        return self._call(arguments)

    def peak_bytes(self, job: Job) -> int:
        """Of a default fit."""
        arguments = ["kmeans", job.data, "-k", job.k, "--threads", job.threads, "--seed", job.seed]
        return 1024 * int(self._call(arguments, launcher=[sys.executable, "-S", "-c", _PEAK_KIB]))

    def _call(self, arguments: Sequence[object], launcher: Sequence[str] = ()) -> Any:
        environment = {key: value for key, value in os.environ.items() if key != "NEARKIT_METHOD"}
        command = [*launcher, BUILD / "bin" / "nearkit", *arguments, "--target", self.target, "--json"]
        return json.loads(output_of(command, environment))


class Peer:
    """Lives in a process of its own: the peers' OpenMP runtimes disturb each other, and a crash stays contained."""

    def __init__(self, name: str, threads: int) -> None:
        self.name = name
        self._start(threads, {})
        if "OPENBLAS_CORETYPE" not in os.environ and (kernel := cpu.better_openblas_kernel(self.description)):
            self._process.shutdown()
            self._start(threads, {"OPENBLAS_CORETYPE": kernel})
            self.description += " (set by OPENBLAS_CORETYPE, as it did not know this CPU)"

    def _start(self, threads: int, variables: dict[str, str]) -> None:
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
        # The libraries read these as they load, and a new process inherits them from this one.
        with patch.dict(os.environ, limits | variables):
            self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            # Left to wind down by itself, the pool races with the interpreter's exit.
            weakref.finalize(self, self._process.shutdown)
            self.description: str = self._process.submit(libraries.warm_up, self.name, Job(Path(), 0, threads)).result()

    def run(self, job: Job, with_inertia: bool) -> Run:
        return self.call(libraries.run, self.name, job, with_inertia)

    def call(self, function: Callable[..., Answer], *arguments: object) -> Answer:
        """Runs a module's function in the peer's process."""
        answer = self._process.submit(function, *arguments).result()
        if function is not libraries.run_ours:
            time.sleep(0.15)  # Its idle threads spin for a moment, which would slow down the next side.
        return answer


@dataclass(frozen=True)
class Package:
    """nearkit's Python package, called in the process of a peer."""

    host: Peer
    target: str
    name: str = OURS

    @staticmethod
    def beside(peers: Sequence[Peer], threads: int, target: str) -> "Package":
        """In the first peer's process, or where none is installed, in one with NumPy alone."""
        return Package(peers[0] if peers else Peer(NUMPY, threads), target)

    def describe(self) -> str:
        """Also warms it up."""
        try:
            self.host.call(libraries.warm_up_ours, self.target)
        except (ImportError, ValueError, RuntimeError) as error:
            raise BenchError(f"nearkit's Python package: {error}") from error
        return f"{Nearkit(self.target).describe()}, through Python in the process of {self.host.name}"

    def run(self, job: Job, with_inertia: bool) -> Run:
        return self.host.call(libraries.run_ours, self.name, self.target, job)


def load_peers(names: Sequence[str], threads: int) -> tuple[list[Peer], dict[str, str]]:
    """Returns those that work, and a line on each of all."""
    peers, notes = [], {}
    for name in names:
        try:
            peers.append(Peer(name, threads))
            notes[name] = peers[-1].description
        except Exception as error:
            notes[name] = f"missing ({error!r})"
    return peers, notes


def race(sides: Sequence[Side], job: Job, repeats: int) -> dict[str, Run]:
    """Each side's best time. They take turns, so that a slow minute of the machine hits them all."""
    best: dict[str, Run] = {}
    running = list(sides)
    for _ in range(repeats):
        for side in running.copy():
            try:
                run = side.run(job, with_inertia=side.name not in best)
            except Exception as error:
                if not isinstance(side, Peer):
                    raise
                print(f"{side.name} failed on {job.data.name}: {error!r}", file=sys.stderr)
                running.remove(side)
                continue
            first = best.setdefault(side.name, run)
            best[side.name] = replace(first, seconds=min(first.seconds, run.seconds))
    return best
