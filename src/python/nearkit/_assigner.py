"""Centers that are packed once: for users, and behind the estimators' `predict`."""

import contextlib
import os
import weakref
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nearkit import _core
from nearkit._cuda import follows_input
from nearkit._arrays import Array, Data, Reals, as_array, as_output
from nearkit._execution import ProfilePath, prepared_execution


class Assigner:
    """Finds each row's nearest center, among centers that are checked and packed once.

    It holds its own copy of them, pickles, and serves one caller at a time.

    Parameters
    ----------
    centers : array of shape (k, columns)
    metric : {"l2", "cosine"}
    threads : int, default=1
        Further threads are kept between calls.
    target, memory, profile
        See `help(nearkit)`.
    """

    __module__ = "nearkit"

    def __init__(
        self,
        centers: Data,
        *,
        metric: Literal["l2", "cosine"] = "l2",
        threads: int | None = 1,
        target: str | None = None,
        memory: int | str | None = None,
        profile: ProfilePath = None,
    ) -> None:
        self._options: dict[str, Any] = {
            "metric": metric,
            "threads": threads,
            "target": target,
            "memory": memory,
            "profile": profile,
        }
        self._execution = prepared_execution(threads, target, memory, profile)
        self._core = _core.Assigner(centers=as_array("centers", centers), metric=metric, **self._execution)

    @follows_input
    def run(
        self, data: Data, labels: NDArray[np.int32] | None = None, distances: Reals | None = None
    ) -> NDArray[np.int32]:
        """Returns each row's nearest center, and the lowest on a tie.

        Parameters
        ----------
        data : array of shape (rows, columns)
        labels : int32 array of shape (rows,), optional
            An array to write the labels into.
        distances : float64 array of shape (rows,), optional
            An array to write each row's distance into, which is squared under "l2".

        Returns
        -------
        int32 array of shape (rows,)
        """
        rows = as_array("data", data)
        labels = as_output("labels", labels, np.int32, rows.shape[:1], rows)
        if distances is not None:
            distances = as_output("distances", distances, np.float64, rows.shape[:1], rows, labels)
        self._core.run(X=rows, labels=labels, distances=distances, **self._execution)
        return labels

    def set_centers(self, centers: Data) -> None:
        """Replaces the centers, which may have another shape."""
        self._core.set_centers(centers=as_array("centers", centers), **self._execution)

    @property
    def centers(self) -> Reals:
        """A copy of the centers, in float64."""
        return self._core.centers()

    def __getstate__(self) -> dict[str, Any]:
        return {"centers": self.centers, **self._options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Assigner.__init__(self, **state)


# More rows repay packing the centers anew, and can use all the threads.
_MOST_CACHED_ROWS = 128

# For the id of each estimator, the assigners that no call is using. They stay out of the estimator itself, and so out
# of its pickles and clones. Taking one and putting it back needs no lock, which a fork could leave held.
_idle: dict[int, list[Assigner]] = {}


def cached_labels(estimator: Any, rows: Array, metric: Literal["l2", "cosine"]) -> NDArray[np.int32] | None:
    """Each row's nearest among `cluster_centers_`. None leaves the job and its errors to the plain call."""
    centers = estimator.cluster_centers_
    chosen = estimator.target or estimator.memory or estimator.profile or os.environ.get("NEARKIT_TARGET")
    if (
        len(rows) > _MOST_CACHED_ROWS
        or chosen
        or {type(rows), type(centers)} != {np.ndarray}
        or centers.dtype.char not in "fd"
    ):
        return None
    centers = np.ascontiguousarray(centers, np.float64)
    if (idle := _idle.get(id(estimator))) is None:
        idle = _idle.setdefault(id(estimator), [])
        weakref.finalize(estimator, _idle.pop, id(estimator), None)

    assigner = None
    with contextlib.suppress(IndexError):
        assigner = idle.pop()
    try:
        if assigner is None or assigner._options["metric"] != metric:
            assigner = Assigner(centers, metric=metric)
        elif not assigner._core.holds(centers):
            assigner.set_centers(centers)
        labels = assigner.run(rows)
    except ValueError:
        return None
    idle.append(assigner)
    return labels
