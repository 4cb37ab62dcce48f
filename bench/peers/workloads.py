"""The workloads, and their cache of .npy files."""

import gzip
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from peers import datasets, generators
from peers.generators import Rows
from peers.results import BenchError

BUILD = Path(__file__).resolve().parents[2] / "build"
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")


@dataclass(frozen=True)
class Workload:
    name: str
    source: str  # With the row count, it names the cached file, so it changes whenever the values do.
    rows: int
    k: int
    make: Callable[[int], Rows]
    as_held: bool = False  # See Job.

    def scaled(self, share: float) -> "Workload":
        rows = min(self.rows, max(100, round(self.rows * share)))
        k = self.k if rows == self.rows else min(self.k, rows // 4)
        return replace(self, rows=rows, k=k)

    def data(self) -> Path:
        return cached(f"{self.source}-{self.rows}", lambda: self.make(self.rows))

    def start(self) -> Path:
        return cached(f"{self.source}-{self.rows}-start{self.k}", lambda: _distinct_rows(self.load(), self.k))

    def load(self) -> Rows:
        data: Rows = np.load(self.data(), mmap_mode="r")
        return data

    def describe(self) -> str:
        data = self.load()
        order = "" if data.flags.c_contiguous else " column-major"
        return f"{self.source}, {data.shape[0]:,} x {data.shape[1]:,}{order} {data.dtype}, k={self.k:,}"


def cached(name: str, make: Callable[[], Rows]) -> Path:
    path = BUILD / "workloads" / f"{name}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part.npy")
        np.save(unfinished, make())
        unfinished.replace(path)
    return path


def _distinct_rows(data: Rows, k: int) -> Rows:
    chosen: dict[bytes, int] = {}
    for row in np.random.default_rng(1).permutation(len(data)):
        chosen.setdefault(data[row].tobytes(), int(row))
        if len(chosen) == k:
            return np.asarray(data[list(chosen.values())])
    raise BenchError(f"the data has {len(chosen)} distinct rows, fewer than k={k}")


def pictures(place: Path) -> list[Path]:
    """The one picture, or those in the folder."""
    if not place.is_dir():
        return [place]
    if found := [path for path in sorted(place.iterdir()) if path.suffix.lower() in (".png", ".jpg", ".jpeg")]:
        return found
    raise BenchError(f"there are no pictures in {place}")


def _pixels(photo: Path | None) -> Workload:
    if photo is None:
        return Workload("pixels", "generated-picture", 2_450_000, 64, generators.picture)
    pixels = np.asarray(Image.open(photo).convert("RGB")).reshape(-1, 3)
    source = f"{photo.stem}-{hashlib.sha256(pixels.tobytes()).hexdigest()[:8]}"
    return Workload("pixels", source, len(pixels), 64, lambda rows: pixels[:: len(pixels) // rows][:rows])


def fashion_mnist(rows: int, part: str = "train") -> Rows:
    header_bytes = 16
    packed = FASHION_MNIST.with_name(FASHION_MNIST.name.replace("train", part)).read_bytes()
    return np.frombuffer(gzip.decompress(packed), np.uint8, rows * 784, header_bytes).reshape(-1, 784)


def _bytes() -> Workload:
    if FASHION_MNIST.exists():
        return Workload("bytes", "Fashion-MNIST", 60_000, 256, fashion_mnist)
    return Workload("bytes", "generated-bytes", 60_000, 256, partial(generators.byte_blobs, cols=784))


def sentences(rows: int, k: int) -> Workload:
    """The model is slow, so only 20,000 of the rows are real."""

    def make(count: int) -> Rows:
        return datasets.sentences(count, min(count, 20_000), BUILD / "minilm")

    return Workload(f"sentences-k{k}", "WordNet-MiniLM", rows, k, make, as_held=True)


def blobs(name: str, rows: int, cols: int, k: int, means: int = 100) -> Workload:
    return Workload(name, f"blobs-{cols}-{means}", rows, k, partial(generators.blobs, cols=cols, means=means))


def _real(photos: list[Path]) -> list[Workload]:
    digest = hashlib.sha256(b"".join(photo.read_bytes() for photo in photos)).hexdigest()[:8]
    sift_source = f"SIFT-{digest if photos else 'scikit-image'}"

    def sift(rows: int) -> Rows:
        """Evenly spread over the photographs, which may give fewer."""
        found = np.load(cached(sift_source, partial(datasets.sift, photos)))
        return np.asarray(found[np.linspace(0, len(found) - 1, min(rows, len(found)), dtype=int)])

    def flights_float32(rows: int) -> Rows:
        return np.ascontiguousarray(datasets.flights(rows), np.float32)

    kinds: list[tuple[str, str, int, list[int], Callable[[int], Rows]]] = [
        ("flights", "flights", 327_346, [8, 100], datasets.flights),
        ("flights-float32", "flights-float32", 327_346, [8], flights_float32),
        ("cities", "cities", 234_908, [50, 1000], datasets.cities),
        ("weights", "distilgpt2-weights", 2_359_296, [16], datasets.weights),
        ("sift-floats", f"{sift_source}-floats", 200_545, [20], lambda rows: sift(rows) / np.float32(512)),
        ("sift", sift_source, 200_545, [1024], sift),
        ("gpt2", "distilgpt2-tokens", 50_257, [10, 512], datasets.gpt2),
        ("multilingual", "multilingual-MiniLM", 80_000, [2048], datasets.multilingual),
    ]
    return [
        Workload(f"{name}-k{k}", source, rows, k, make, as_held=True)
        for name, source, rows, ks, make in kinds
        for k in ks
    ]


def standard(place: Path | None) -> list[Workload]:
    photos = pictures(place) if place else []
    return [
        *_real(photos),
        sentences(100_000, 1024),
        _pixels(photos[0] if photos else None),
        blobs("narrow", 1_000_000, 8, 64),
        blobs("medium", 200_000, 128, 1024, means=2000),
        _bytes(),
        blobs("wide", 50_000, 768, 1024, means=2000),
    ]


def sweep() -> list[Workload]:
    """Each shape is sized so that scikit-learn takes about a second or less on two cores."""
    by_cols = [(500_000, cols, 64) for cols in (1, 2, 3, 5, 16)]
    by_cols += [(100_000, 17, 256), (100_000, 33, 256), (50_000, 100, 256), (20_000, 513, 256), (10_000, 2048, 128)]
    by_k = [(500_000, 32, 2), (500_000, 32, 7), (200_000, 32, 33), (50_000, 32, 1000), (30_000, 32, 4096)]
    by_k += [(20_000, 1024, 2), (40_000, 2, 16_384), (20_000, 32, 16_384)]
    by_rows = [(100, 1, 2), (100, 2048, 10), (1000, 16, 16), (10_000, 16, 16), (1_000_000, 16, 16), (10_000_000, 4, 8)]
    shapes = [blobs(f"{rows}x{cols}-k{k}", rows, cols, k) for rows, cols, k in by_cols + by_k + by_rows]
    hostile = [
        Workload(f"{make.__name__}-{cols}", f"{make.__name__}-{cols}", rows, k, partial(_with_cols, make, cols))
        for make in generators.HOSTILE
        for rows, cols, k in ((300_000, 8, 64), (40_000, 128, 512))
    ]
    return shapes + hostile


def _with_cols(make: Callable[[int, int], Rows], cols: int, rows: int) -> Rows:
    return make(rows, cols)
