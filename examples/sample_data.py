"""Writes the files that the guides use into the current folder. All but the photograph are made up."""

import math
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet


def write_table(name: str, header: str, rows: Iterable[Iterable[object]]) -> None:
    Path(name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows), ""]))


def write_vectors(random: np.random.Generator) -> None:
    means = 3 * random.normal(size=(50, 32))
    rows = (means[random.integers(50, size=5100)] + random.normal(size=(5100, 32))).astype(np.float32)
    rows[4990:5000] = rows[:10] + 0.01  # Near-duplicates.
    np.save("rows.npy", rows[:5000])
    np.save("queries.npy", rows[5000:])
    np.save("allowed.npy", np.arange(5000) % 2 == 0)

    embeddings = random.normal(size=(5000, 16)) @ random.normal(size=(16, 96))
    embeddings[-100:] = embeddings[:100] + 0.001  # Near-duplicates.
    np.save("embeddings.npy", (embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)).astype(np.float32))


def write_shards(count: int) -> None:
    """In each, the last 100 rows nearly repeat the first 100."""
    random = np.random.default_rng(1)
    directions = random.normal(size=(24, 96))
    Path("shards").mkdir()
    for part in range(count):
        rows = (random.normal(size=(30_000, 24)) @ directions).astype(np.float32)
        rows[-100:] = rows[:100] + 0.001
        column = pa.FixedSizeListArray.from_arrays(rows.ravel(), 96)
        parquet.write_table(pa.table({"embedding": column}), f"shards/part-{part}.parquet", use_dictionary=False)


def customers() -> Iterator[list[object]]:
    """Four groups that differ in age, visits and rating. The draws are plain integers, so the guide's output stays."""
    state = 1

    def noise() -> float:
        nonlocal state
        first = state * 16807 % 2147483647
        state = first * 16807 % 2147483647
        return (state - first) / 2147483647

    for i in range(1, 601):
        age = int(30 + 25 * (i % 4 > 1) + 12 * noise())
        income = "" if i % 50 == 3 else int(52000 + 30000 * noise())
        visits = int(6 + 14 * (i % 2) + 6 * noise())
        yield [f"C{i:03}", age, income, visits, f"{2.4 + 1.6 * (i % 4 > 0) + noise():.1f}"]


def write_plants(random: np.random.Generator) -> None:
    sizes = {"fern": (40, 30, 9), "moss": (30, 22, 7), "reed": (55, 24, 8)}
    for name, count in (("plants.csv", 100), ("new_plants.csv", 20)):
        rows = [[*random.normal(size, (5, 3, 1)).round(1), kind] for kind, size in sizes.items() for _ in range(count)]
        write_table(name, "height,width,leaf,species", rows)


def write_survey() -> None:
    def height(x: float, y: float) -> float:
        return 300 + 120 * math.sin(x / 170) * math.cos(y / 130) + 60 * math.sin((x + 2 * y) / 150) + x / 10

    places = [(1200 * (i * 0.7548777 % 1), 800 * (i * 0.5698403 % 1)) for i in range(1, 1501)]
    write_table("hills.csv", "x,y,height", [(x, y, height(x, y)) for x, y in places])
    write_table("cover.csv", "x,y,cover", [(x, y, "rock" if height(x, y) > 400 else "grass") for x, y in places])
    write_table("plots.csv", "x,y", [(100, 100), (600, 400), (1100, 700)])
    write_table("stations.csv", "lon,lat,rain", [(x / 300, 48 + y / 300, height(x, y)) for x, y in places[:200]])


def write_distributions(random: np.random.Generator) -> None:
    old = random.normal(size=(4, 16, 1000)).astype(np.float32)
    new = old + random.normal(0, 0.1, old.shape).astype(np.float32)
    np.savez("batch.npz", new=new, old=old, mask=np.arange(16) < np.array([[16], [12], [9], [16]]))
    for name, logits in (("logp.npy", new), ("logq.npy", old)):
        np.save(name, logits - np.log(np.exp(logits).sum(axis=-1, keepdims=True)))


def main() -> None:
    random = np.random.default_rng(0)
    write_vectors(random)
    write_shards(3)
    write_table("customers.csv", "Customers, spring survey\n\nname,age,income,visits,rating", customers())
    write_plants(random)
    write_survey()
    write_distributions(random)
    np.save("layer.npy", random.normal(0, 0.1, (32, 768)).astype(np.float32))
    shutil.copyfile(Path(__file__).resolve().parents[1] / "docs/images/quantize.png", "photo.png")


if __name__ == "__main__":
    main()
