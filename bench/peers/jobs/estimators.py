"""scikit-learn's neighbour estimators and argmin on Fashion-MNIST, each timed from the rows to the answer."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from peers import workloads
from peers.jobs._race import Outcome, Task, Work, race_all, timed
from peers.results import SKLEARN, BenchError, Results
from peers.suites import Settings


def _answer(name: str, ours: bool, task: Task) -> Outcome:
    """Both sides get float32, on which scikit-learn is fastest. The class to predict is a row's brightness."""
    base, queries = task.split(np.float32)
    is_estimator = name.startswith("KNeighbors")
    job = getattr(
        import_module("nearkit" if ours else "sklearn.neighbors" if is_estimator else "sklearn.metrics"), name
    )
    keywords: dict[str, Any] = task.ours if ours else {}
    if not is_estimator:
        return timed(lambda: job(queries, base, **keywords), np.mean)
    targets = (base.mean(axis=1) // 16).astype(int)
    return timed(lambda: job(task.k, **keywords).fit(base, targets).predict(queries), np.mean)


def run(settings: Settings) -> Results:
    if not workloads.FASHION_MNIST.exists():
        raise BenchError(f"{workloads.FASHION_MNIST} is missing: install Debian's dataset-fashion-mnist")
    rows = max(600, round(60_000 * settings.scale))

    def data() -> Path:
        return workloads.cached(f"Fashion-MNIST-{rows}", partial(workloads.fashion_mnist, rows))

    names = {
        "classifier": "KNeighborsClassifier",
        "regressor": "KNeighborsRegressor",
        "argmin": "pairwise_distances_argmin",
        "argmin-min": "pairwise_distances_argmin_min",
    }
    works = {
        key: Work(
            data, partial(_answer, name, True), {SKLEARN: (SKLEARN, partial(_answer, name, False))}, 3, 5, rows // 6
        )
        for key, name in names.items()
    }
    return race_all(
        "In place of scikit-learn's neighbours, with a sixth of the rows as queries", works, [SKLEARN], settings
    )
