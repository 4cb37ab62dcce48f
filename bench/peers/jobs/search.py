"""The jobs of vector search on real data: pairs within a radius, graphs, top-10, codebooks and many centers."""

import math
from functools import partial
from pathlib import Path

from peers import datasets, workloads
from peers.jobs import _search_sides as sides
from peers.jobs._race import Rivals, Work, race_all
from peers.results import NUMPY, Results
from peers.suites import Settings

FAISS, SUPERKMEANS = "faiss", "SuperKMeans"
_MULTILINGUAL_ROWS = 250_037


def _works(settings: Settings) -> dict[str, Work]:
    real = {workload.name: workload for workload in workloads.standard(settings.photo)}

    def scaled(rows: int) -> int:
        return max(5000, round(rows * settings.scale))

    def multilingual(rows: int) -> Path:
        return workloads.cached(f"multilingual-MiniLM-{scaled(rows)}", partial(datasets.multilingual, scaled(rows)))

    def gpt2(rows: int) -> Path:
        return workloads.cached(f"distilgpt2-tokens-{scaled(rows)}", partial(datasets.gpt2, scaled(rows)))

    def flights(cols: int) -> Path:
        whole = real["flights-k8"].scaled(settings.scale)
        return workloads.cached(f"flights-{whole.rows}x{cols}", lambda: whole.load()[:, :cols])

    sift = real["sift-k1024"].scaled(settings.scale).data
    sentences = workloads.sentences(100_000, 1000).scaled(settings.scale).data
    all_words = partial(multilingual, _MULTILINGUAL_ROWS)
    trees: Rivals = {"pykdtree": (NUMPY, sides.pykdtree_graph), "SciPy": (NUMPY, sides.scipy_graph)}
    flat: Rivals = {FAISS: (FAISS, sides.faiss_top), "Panorama": (FAISS, sides.panorama_top)}
    starts: Rivals = {
        f"{SUPERKMEANS} {kind}": (SUPERKMEANS, partial(sides.superkmeans_start, quantizer=kind))
        for kind in ("f32", "sq8")
    }

    def codebooks(encodes: bool) -> Work:
        theirs = partial(sides.faiss_codebooks, encodes=encodes)
        return Work(
            all_words, partial(sides.our_codebooks, encodes=encodes), {FAISS: (FAISS, theirs)}, 4, 256, excess=0.005
        )

    return {
        "pairs-gpt2": Work(partial(gpt2, 30_000), sides.our_pairs, {FAISS: (FAISS, sides.faiss_pairs)}, 5),
        **{f"graph-flights-{cols}": Work(partial(flights, cols), sides.our_graph, trees, 2) for cols in (4, 6, 13)},
        "top-sift": Work(sift, sides.our_top, flat, 8, queries=2000),
        "top-sentences": Work(sentences, sides.our_top, flat, 8, queries=2000),
        "top-gpt2": Work(partial(gpt2, 50_257), sides.our_top, flat, 4, queries=2000),
        "top-multilingual": Work(partial(multilingual, 120_000), sides.our_top, flat, 4, queries=2000),
        "half-allowed": Work(
            sift,
            partial(sides.our_top, share=0.5),
            {"all rows": (NUMPY, sides.our_top)},
            1,
            queries=2000,
            excess=math.inf,
        ),
        "codebooks": codebooks(encodes=False),
        "encode": codebooks(encodes=True),
        "start-sift": Work(sift, sides.our_start, starts, 1, 4096, excess=0),
        "start-multilingual": Work(all_words, sides.our_start, starts, 1, 4096, excess=0),
    }


def run(settings: Settings) -> Results:
    return race_all("Vector search", _works(settings), [FAISS, SUPERKMEANS], settings)
