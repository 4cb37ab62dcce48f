"""A whole default fit of nearkit.KMeans on TF-IDF rows, beside scikit-learn's."""

import time
from functools import lru_cache
from typing import Any

import numpy as np

from peers.jobs import begin
from peers.results import OURS, SKLEARN, BenchError, Case, Check, Results, Run
from peers.sides import Package, load_peers
from peers.suites import Settings
from peers.table import Table

_ROWS, _WORDS, _TOPICS, _K = 20_000, 20_000, 40, 30


@lru_cache(maxsize=1)
def tfidf(rows: int, mean_words: int) -> Any:
    """Generated documents. Words follow Zipf's law, and a fifth of a document's come from its topic's own order."""
    from scipy.sparse import csr_array
    from sklearn.feature_extraction.text import TfidfTransformer

    random = np.random.default_rng(0)
    frequencies = 1 / np.arange(20, _WORDS + 20)
    orders = np.stack([random.permutation(_WORDS) for _ in range(_TOPICS + 1)])
    documents = np.repeat(np.arange(rows), np.ceil(random.lognormal(np.log(mean_words) - 0.32, 0.8, rows)).astype(int))
    ranks = random.choice(_WORDS, len(documents), p=frequencies / frequencies.sum())
    sources = np.where(random.random(len(documents)) < 0.2, random.integers(_TOPICS, size=rows)[documents], _TOPICS)
    places = (documents.astype(np.int32), orders[sources, ranks].astype(np.int32))
    return TfidfTransformer().fit_transform(csr_array((np.ones(len(documents)), places), (rows, _WORDS)))


def _fit(side: str, rows: int, mean_words: int, seed: int, settings: Settings) -> Run:
    import sklearn.cluster

    import nearkit

    matrix = tfidf(rows, mean_words)
    ours = nearkit.KMeans(_K, random_state=seed, threads=settings.threads, target=settings.target)
    model = ours if side == OURS else sklearn.cluster.KMeans(_K, random_state=seed)
    began = time.perf_counter()
    model.fit(matrix)
    return Run(time.perf_counter() - began, model.inertia_, model.n_iter_)


def run(settings: Settings) -> Results:
    lengths = {"short-texts": 30, "long-texts": 150}
    settings.select([], extras=list(lengths))
    peers, notes = load_peers([SKLEARN], settings.threads)
    if not peers:
        raise BenchError(f"this suite needs scikit-learn, which is {notes[SKLEARN]}")
    ours = Package.beside(peers, settings.threads, settings.target)
    timing = f"the mean over {settings.repeats} seeds, in turns"
    results = begin("k-means on sparse rows", settings, {OURS: ours.describe(), "timing": timing} | notes)
    table = Table([OURS, SKLEARN], None, with_inertia=True)
    rows = max(1000, round(_ROWS * settings.scale))
    for name, words in lengths.items():
        if not settings.wants(name):
            continue
        fits: dict[str, list[Run]] = {OURS: [], SKLEARN: []}
        for seed in range(settings.repeats):
            for side, runs in fits.items():
                runs.append(peers[0].call(_fit, side, rows, words, seed, settings))
        means = {
            side: Run(*np.mean([(one.seconds, one.inertia, one.iterations) for one in runs], axis=0).tolist())
            for side, runs in fits.items()
        }
        results.cases.append(Case(name, f"{rows:,} x {_WORDS:,}, {words} words in a text, k={_K}", means))
        table.add(results.cases[-1])
        lead = means[SKLEARN].seconds / means[OURS].seconds
        results.checks.append(Check(f"{name}, scikit-learn's time over ours (the aim is 4)", lead, 2, at_most=False))
    return results
