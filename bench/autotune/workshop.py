"""Compiles candidates, and has nearkit-bench check and time them. What is done once is kept on disk."""

import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

from autotune.groups import Parameters, Row, format_parameters

AUTOSCHEDULERS = ("Mullapudi2016", "Adams2019")
_COMPILE_SECONDS = 20


class Rejected(Exception):
    """The candidate does not compile, or gives a wrong result."""


def _run(command: list[str | Path], timeout: float) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    except subprocess.TimeoutExpired as error:
        raise Rejected(f"{Path(command[0]).name} took over {timeout:g} s") from error
    if done.returncode != 0:
        # Halide's runtime prints its errors to the standard output.
        words = (done.stderr or done.stdout).split() if "error_message" not in done.stdout else ["a wrong result"]
        raise Rejected(" ".join(words)[-160:] or f"status {done.returncode}")
    return done.stdout


class Workshop:
    def __init__(self, build: Path, folder: Path) -> None:
        self._build = build
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def _generator(self, row: Row) -> Path:
        return self._build / "generators" / f"{row.family}_generator"

    def _plugin(self, autoscheduler: str) -> Path:
        """It lies beside libHalide, two folders above Halide's CMake package."""
        package = re.findall(r"^Halide_DIR:\w+=(.*)$", (self._build / "CMakeCache.txt").read_text(), re.M)[0]
        return Path(package).resolve().parents[1] / f"libautoschedule_{autoscheduler.lower()}.so"

    def _path(self, row: Row, parameters: Parameters, suffix: str) -> Path:
        """A rebuilt generator makes the earlier results stale."""
        key = f"{row} {sorted(parameters.items())} {self._generator(row).stat().st_mtime_ns}"
        return self._folder / (hashlib.sha256(key.encode()).hexdigest()[:16] + suffix)

    def _compile(self, row: Row, parameters: Parameters) -> Path:
        library = self._path(row, parameters, ".so")
        if library.exists():
            return library
        command: list[str | Path] = [self._generator(row), "-g", row.kernel, "-f", "candidate", "-n", library.stem]
        command += ["-o", self._folder, "-e", f"{row.emit},stmt", f"target={row.halide_target}-no_runtime"]
        command += [f"type={row.type}", *format_parameters(parameters).split()]
        if autoscheduler := parameters.get("autoscheduler"):
            # The driver brings the threads.
            command += ["-p", self._plugin(autoscheduler), "autoscheduler.parallelism=1"]
        _run(command, _COMPILE_SECONDS)
        _run(["sh", self._build / "generators" / row.target / "assemble", library.with_suffix("")], _COMPILE_SECONDS)
        objects = [library.with_suffix(".o"), self._build / "generators" / "halide_runtime.o"]
        unfinished = library.with_suffix(".part")
        _run([os.environ.get("CXX", "c++"), "-shared", "-pthread", "-o", unfinished, *objects], _COMPILE_SECONDS)
        return unfinished.replace(library)

    def time(self, row: Row, parameters: Parameters, seconds: float = 0.05) -> float:
        """Microseconds for one call on each of the kernel's typical shapes. Checks the results too."""
        description = f"{row.name},{format_parameters(parameters)},{self._compile(row, parameters)}"
        command: list[str | Path] = ["env", "HL_NUM_THREADS=1", self._build / "bin" / "nearkit-bench"]
        command += [f"--candidate={description}", f"--benchmark_min_time={seconds}", "--benchmark_format=json"]
        command += ["--benchmark_filter=^candidate/"]
        return sum(float(run["cpu_time"]) for run in json.loads(_run(command, 300))["benchmarks"])

    def is_known(self, row: Row, parameters: Parameters) -> bool:
        return self._path(row, parameters, ".json").exists()

    def first_time(self, row: Row, parameters: Parameters) -> float:
        """The same, but measured only once, however often the search is interrupted."""
        record = self._path(row, parameters, ".json")
        if not record.exists():
            try:
                outcome: float | str = self.time(row, parameters)
            except Rejected as error:
                outcome = str(error)
            record.with_suffix(".part").write_text(json.dumps(outcome))
            record.with_suffix(".part").replace(record)
        saved = json.loads(record.read_text())
        if isinstance(saved, str):
            raise Rejected(saved)
        return float(saved)
