"""Inverse-distance interpolation of scattered points."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Unpack

import numpy as np

from nearkit import _core
from nearkit._arrays import Array, Data, Integers, Reals, as_array, check_column_order, column_names
from nearkit._cuda import on_host
from nearkit._execution import Execution, Keywords, execution, forwards_to, job

Mode = Literal["mean", "majority"]


def _known(
    points: Data, values: Array, k: int, power: float, mode: Mode, radius: float | None, lonlat: bool
) -> "_core.Known":
    return {
        "points": as_array("points", on_host(points)),
        "values": values[:, None] if values.ndim == 1 else values,
        "k": k,
        "power": power,
        "mode": mode,
        "radius": math.inf if radius is None else radius,
        "lonlat": lonlat,
    }


def _queries(
    at: Data | None,
    size: tuple[int, int] | None,
    bounds: tuple[float, float, float, float] | None,
    columns: list[Any] | None,
    options: Execution,
) -> "_core.Queries":
    if (at is None) == (size is None):
        raise TypeError("give either at or size")
    if size is not None and np.shape(size) != (2,):
        raise ValueError(f"size is {size!r}, but must be (width, height)")
    if bounds is not None and (size is None or np.shape(bounds) != (4,)):
        raise ValueError(f"bounds is {bounds!r}, but must be (xmin, ymin, xmax, ymax), and needs a size")
    check_column_order("at", at, "points", columns)
    width, height = (0, 0) if size is None else size
    return {
        "at": None if at is None else as_array("at", on_host(at)),
        "width": width,
        "height": height,
        "bounds": None if bounds is None else np.array(bounds, np.float64),
        **options,
    }


@dataclass(frozen=True)
class _Layout:
    """How the library's estimates are handed back."""

    value_shape: tuple[int, ...]
    mode: Mode
    has_radius: bool

    def arrange(self, queries: "_core.Queries", means: Reals, classes: Integers, no_class: int) -> Array:
        places = (queries["height"], queries["width"]) if queries["at"] is None else queries["at"].shape[:1]
        if self.mode == "mean":
            return means.reshape(places + self.value_shape)
        classes = classes.reshape(places + self.value_shape)
        return np.ma.masked_array(classes, classes == no_class, fill_value=no_class) if self.has_radius else classes


@job
def interpolate(
    points: Data,
    values: Data,
    at: Data | None = None,
    *,
    size: tuple[int, int] | None = None,
    bounds: tuple[float, float, float, float] | None = None,
    k: int = 11,
    power: float = 1,
    mode: Mode = "mean",
    radius: float | None = None,
    lonlat: bool = False,
    **keywords: Unpack[Keywords],
) -> Array:
    """Estimates values from the k nearest points, either at given places or on a grid.

    Parameters
    ----------
    points : array of shape (points, coordinates)
    values : array of shape (points,) or (points, columns)
        A point with a NaN among its values is skipped, with a warning.
    at : array of shape (queries, coordinates), optional
    size : (width, height), optional
        In place of `at`, the centers of a grid's cells. Row 0 is north, at ymax.
    bounds : (xmin, ymin, xmax, ymax), optional
        The grid's outer edges. By default the points' extent. Under `lonlat`, an xmin above xmax crosses the date line.
    k : int
        With fewer points, all are used.
    power : float
        A neighbour weighs 1 / distance ** power.
    mode : {"mean", "majority"}
        The weighted mean, or of one column of integer classes, the one with the most weight and the lowest on a tie.
    radius : float, optional
        Points at a greater distance do not count.
    lonlat : bool
        Coordinates are longitude and latitude in degrees, and distances are kilometers along a great circle.
    threads, target, memory, profile, progress
        See `help(nearkit)`.

    Returns
    -------
    array of shape (queries,) or (height, width), with a last axis for the columns if `values` has one
        Means are float64, and NaN where no point is within the radius. Classes are int64, and with a radius they come
        as a masked array.
    """
    queries = _queries(at, size, bounds, column_names(points), execution(**keywords))
    array = as_array("values", on_host(values))
    estimates = _core.interpolate(**_known(points, array, k, power, mode, radius, lonlat), **queries)
    return _Layout(array.shape[1:], mode, radius is not None).arrange(queries, *estimates)


class Interpolator:
    """Points that are checked and indexed once, and queried many times, from any number of threads.

    It holds its own copy of the points and their values, and does not pickle. `len()` gives the number of points that
    were not skipped.

    Parameters
    ----------
    points, values, k, power, mode, radius, lonlat
        As in `interpolate`. They hold for every query.
    threads, target, memory, profile, progress
        See `help(nearkit)`. These are for the indexing, and a query takes its own.
    """

    @forwards_to(execution)
    def __init__(
        self,
        points: Data,
        values: Data,
        *,
        k: int = 11,
        power: float = 1,
        mode: Mode = "mean",
        radius: float | None = None,
        lonlat: bool = False,
        **keywords: Unpack[Keywords],
    ) -> None:
        array = as_array("values", on_host(values))
        self._core = _core.make_interpolator(
            **_known(points, array, k, power, mode, radius, lonlat), **execution(**keywords)
        )
        self._columns = column_names(points)
        self._layout = _Layout(array.shape[1:], mode, radius is not None)

    @job
    def interpolate(
        self,
        at: Data | None = None,
        *,
        size: tuple[int, int] | None = None,
        bounds: tuple[float, float, float, float] | None = None,
        **keywords: Unpack[Keywords],
    ) -> Array:
        """Returns the bits that `nearkit.interpolate` gives.

        Parameters
        ----------
        at, size, bounds
            The places or the grid, as in `nearkit.interpolate`.
        threads, target, memory, profile, progress
            See `help(nearkit)`. The default target is the one indexed for, and `memory` does not count the index.
        """
        queries = _queries(at, size, bounds, self._columns, execution(**keywords))
        return self._layout.arrange(queries, *self._core.interpolate(**queries))

    def __len__(self) -> int:
        return self._core.size()
