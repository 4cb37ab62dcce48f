"""How well labels separate the rows."""

from typing import Literal, Unpack

import numpy as np

from nearkit import _core
from nearkit._arrays import Data, as_array
from nearkit._execution import Keywords, execution, forwards_to
from nearkit._seeding import RandomState, as_integer, as_seed
from nearkit._sparse import as_rows


@forwards_to(execution)
def silhouette_score(
    X: Data,
    labels: Data,
    *,
    metric: Literal["l2", "euclidean", "cosine"] = "l2",
    sample_size: int | None = None,
    random_state: RandomState = 0,
    **keywords: Unpack[Keywords],
) -> float:
    """Returns the rows' mean silhouette, from -1 to 1, as `sklearn.metrics.silhouette_score` does.

    Parameters
    ----------
    X : array or SciPy sparse matrix of shape (rows, columns)
    labels : array of shape (rows,)
        Integers or strings. There must be at least 2 different ones, and fewer than there are rows.
    metric : {"l2", "euclidean", "cosine"}
        The first two both mean the Euclidean distance, which is not squared here.
    sample_size : int or None
        None scores all the rows, in a time that grows with their square. Otherwise so many are drawn. Unlike in
        scikit-learn, each of those is measured against all the rows, so small clusters do not bias the score.
    random_state : int, RandomState or Generator
        An integer is the tool's `--seed`. It does not reproduce scikit-learn's draws.
    threads, target, memory, profile, progress
        See `help(nearkit)`.
    """
    if not hasattr(labels, "__dlpack_device__") or isinstance(labels, np.ndarray):
        labels = np.asarray(labels)
        if labels.dtype.kind in "OSU":
            labels = np.unique(labels, return_inverse=True)[1]
    return _core.silhouette_score(
        X=as_rows("X", X),
        labels=as_array("labels", labels),
        metric="l2" if metric == "euclidean" else metric,
        sample_size=0 if sample_size is None else as_integer("sample_size", sample_size, 1),
        seed=as_seed(random_state),
        **execution(**keywords),
    )
