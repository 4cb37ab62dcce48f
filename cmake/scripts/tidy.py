"""tidy.py BUILD JOBS [FILE..] runs clang-tidy on those files, or on all the C++ that this processor builds.

Parsing the same system headers for each file would take most of the time, so they are precompiled for Clang first.
"""

import json
import platform
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CLANG, CLANG_TIDY = "clang++-22", "clang-tidy-22"
FLAGS = ["-std=c++20", "-fPIC", "-DNDEBUG", "-DHALIDE_ENABLE_RTTI", "-DHALIDE_WITH_EXCEPTIONS"]
STANDARD = ("algorithm", "array", "atomic", "charconv", "chrono", "cmath", "filesystem", "functional", "map", "memory")
STANDARD_TOO = ("mutex", "numeric", "optional", "random", "ranges", "span", "sstream", "thread", "variant", "vector")
HEADERS = {"plain": (), "test": ("gtest/gtest.h",), "generator": ("Halide.h",)}


def sources() -> list[Path]:
    folders = [path for path in ROOT.iterdir() if path.is_dir() and not path.name.startswith((".", "build"))]
    found = [path for folder in folders for path in folder.rglob("*.cpp")]
    return [path for path in found if "cpu_features_" not in path.name or platform.machine() in path.name]


def kind_of(source: Path) -> str:
    return (
        "generator" if source.stem.endswith("_generator") else "test" if ROOT / "tests" in source.parents else "plain"
    )


def flags_of(source: Path, commands: dict[Path, str]) -> list[str]:
    """Its include paths and definitions. A file outside the build takes those of the nearest of its kind."""
    alike = (other for other in commands if kind_of(other) == kind_of(source))
    nearest = max(alike, key=lambda other: len(set(other.parents) & set(source.parents)) + (other == source))
    words = shlex.split(commands[nearest].replace("-isystem ", "-isystem"))
    return [word for word in words if re.match(r"-(I|D|isystem)", word)]


def precompile(kind: str, folder: Path, flags: list[str]) -> None:
    header = folder / f"{kind}.h"
    header.write_text("".join(f"#include <{name}>\n" for name in STANDARD + STANDARD_TOO + HEADERS[kind]))
    includes = [flag for flag in flags if not flag.startswith("-D")]
    options = [*FLAGS, *includes, "-fpch-instantiate-templates", "-w", "-xc++-header"]
    subprocess.run([CLANG, *options, str(header), "-o", str(header.with_suffix(".pch"))], check=True)


def main() -> int:
    build, jobs = Path(sys.argv[1]).resolve(), int(sys.argv[2])
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    files = [Path(name).resolve() for name in sys.argv[3:]] or sources()
    folder = build / "lint"
    folder.mkdir(exist_ok=True)

    def check(source: Path) -> bool:
        flags = [*FLAGS, *flags_of(source, commands), "-include-pch", str(folder / f"{kind_of(source)}.pch")]
        done = subprocess.run([CLANG_TIDY, "--quiet", str(source), "--", *flags], capture_output=True, text=True)
        if done.returncode != 0:
            print(done.stdout or done.stderr, flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(jobs) as pool:
        samples = {kind_of(source): source for source in files}
        list(pool.map(lambda kind: precompile(kind, folder, flags_of(samples[kind], commands)), samples))
        return 0 if all(list(pool.map(check, files))) else 1


if __name__ == "__main__":
    sys.exit(main())
