"""kmeans_batch beside single fits, and the optimal start."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nearkit

RANDOM = np.random.default_rng(0)
DATA = RANDOM.normal(size=(3, 90, 7)).astype(np.float32).T  # Seven problems, with strides in every axis.
WEIGHTS, STARTS = RANDOM.random((7, 90)), RANDOM.normal(size=(7, 4, 3))


@pytest.mark.parametrize(
    ("data", "own", "shared"),
    [
        (DATA, {}, {}),
        (DATA, {"weights": WEIGHTS, "init": STARTS}, {"max_iter": 2}),
        (DATA[::-1], {}, {"weights": WEIGHTS[0], "init": STARTS[0], "tol": 0.1}),
        (DATA, {}, {"init": "random", "n_init": 3, "seed": 5, "metric": "cosine", "min_improvement": 0.1}),
        (DATA[..., :1], {"weights": WEIGHTS}, {"candidates": 1}),
        (DATA[..., :1].astype(np.float16), {"weights": WEIGHTS}, {"init": "optimal"}),
    ],
)
def test_each_problem_has_the_bits_of_its_own_fit(data: Any, own: dict[str, Any], shared: dict[str, Any]) -> None:
    fits = nearkit.kmeans_batch(data, 4, **own, **shared)
    for i, rows in enumerate(data):
        fit = nearkit.kmeans(rows, 4, **{name: values[i] for name, values in own.items()}, **shared)
        for name in ("centers", "labels", "counts"):
            assert_array_equal(getattr(fits, name)[i], getattr(fit, name), strict=True)
        assert (fits.inertias[i], fits.iterations[i], fits.converged[i]) == (fit.inertia, fit.iterations, fit.converged)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": DATA[0]}, "data: the array must have 3 axes, problems, rows and columns, but has 2"),
        ({"data": DATA[:0]}, "problems: there are none"),
        ({"data": DATA[:, :0]}, "problem 0: data: there are 0 rows"),
        ({"weights": WEIGHTS.T}, r"weights has the shape \(90, 7\), but needs \(7, 90\), or \(90,\) for all"),
        ({"weights": WEIGHTS * (np.arange(7) != 5)[:, None]}, "problem 5: weights: all 90 are 0"),
        ({"init": STARTS[:, :3]}, r"init has the shape \(7, 3, 3\), but needs \(7, 4, 3\)"),
        ({"init": "optimal"}, "init is optimal, which needs one column, and there are 3"),
    ],
)
def test_bad_input_is_named(arguments: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        nearkit.kmeans_batch(**{"data": DATA, "k": 4, **arguments})


def test_the_optimal_start_is_the_same_in_the_estimator_and_the_tool(tool: Callable[..., Any], tmp_path: Path) -> None:
    column = DATA.reshape(-1, 1)
    np.save(tmp_path / "column.npy", column)
    fit = nearkit.kmeans(column, 16, init="optimal")
    assert fit.inertia < nearkit.kmeans(column, 16, n_init=5).inertia
    assert_array_equal(nearkit.KMeans(16, init="optimal").fit(column).cluster_centers_, fit.centers)
    assert tool("kmeans", tmp_path / "column.npy", "-k", 16, "--init", "optimal")["inertia"] == fit.inertia
