"""Makes a set of real rows, writes it as a .npy file, and prints what it holds. It needs bench/ in PYTHONPATH."""

import argparse
import os
import random
import sys
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from peers import datasets
from peers.generators import Rows
from peers.results import BenchError

BATCH = 1000


def source_lines(count: int) -> list[str]:
    """At most that many lines of the installed Python sources, shuffled, no two of them the same to the model."""
    files = sorted({file for name in ("stdlib", "purelib") for file in Path(sysconfig.get_path(name)).rglob("*.py")})
    shuffler = random.Random(0)
    shuffler.shuffle(files)
    lines: dict[str, str] = {}
    for file in filter(Path.is_file, files):
        for line in file.read_text("ascii", errors="ignore").splitlines():
            if 20 <= len(line := line.strip()) <= 120:
                lines.setdefault("".join(line.lower().split()), line)  # It reads neither case nor spacing.
        if len(lines) >= max(count, 100_000):  # A few files would hold a few topics.
            break
    return shuffler.sample(list(lines.values()), min(count, len(lines)))


def embed_until(deadline: float, model: datasets.SentenceModel, lines: list[str]) -> Rows:
    """The first batch, and those that start in time."""

    def embed(first: int) -> Rows:
        return model.embed(lines[first : first + BATCH] if first == 0 or time.monotonic() < deadline else [])

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return np.concatenate(list(pool.map(embed, range(0, len(lines), BATCH))))


def fill(real: Rows, rows: int) -> Rows:
    """Adds rows that each lie up to a tenth of the way from a real one to another. Copies would be too easy."""
    generator = np.random.default_rng(0)
    parts = [real]
    for first in range(len(real), rows, len(real)):
        start = real[: rows - first].astype(np.float32)
        others = (np.arange(len(start)) + generator.integers(1, len(real), len(start))) % len(real)
        shares = generator.random((len(start), 1), np.float32) / 10
        parts.append(datasets.unit_halves(start + shares * (real[others] - start)))
    return np.concatenate(parts)


def sentences(rows: int, model: Path, seconds: float) -> tuple[Rows, str]:
    deadline = time.monotonic() + seconds
    if not (model / "model_quantized.onnx").exists():
        datasets.fetch_minilm(model)
    real = embed_until(deadline, datasets.SentenceModel(model), source_lines(rows))
    note = f"{len(real):,} distinct lines of the installed Python sources, by Sentence Transformers' all-MiniLM-L6-v2"
    if len(real) < rows:
        note += f", and {rows - len(real):,} rows that are not real, each up to a tenth of the way from one to another"
    return fill(real, rows), note


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=("sift", "sentences"))
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--model", type=Path, default=Path("build/minilm"), help="a folder; filled if it is empty")
    parser.add_argument("--seconds", type=float, default=120, help="after which no more sentences are embedded")
    options = parser.parse_args()
    if options.rows < 1:
        parser.error("--rows must be at least 1")
    try:
        if options.set == "sift":
            rows, note = datasets.stretched_sift(options.rows), "SIFT descriptors of scikit-image's photographs"
        else:
            rows, note = sentences(options.rows, options.model, options.seconds)
    except (BenchError, ImportError) as error:
        sys.exit(f"not run: {options.set}: {error}")
    np.save(options.file, rows)
    print(f"note: {options.set} is {len(rows):,} x {rows.shape[1]} in {rows.dtype}: {note}.")


if __name__ == "__main__":
    main()
