"""Inverse-distance interpolation of scattered points."""

import math
from typing import Literal

import numpy as np

from nearkit import _core
from nearkit._arrays import Array, Data, as_array, check_column_order, column_names
from nearkit._execution import ProfilePath, execution


def interpolate(
    points: Data,
    values: Data,
    at: Data | None = None,
    *,
    size: tuple[int, int] | None = None,
    bounds: tuple[float, float, float, float] | None = None,
    k: int = 11,
    power: float = 1,
    mode: Literal["mean", "majority"] = "mean",
    radius: float | None = None,
    lonlat: bool = False,
    threads: int | None = None,
    target: str | None = None,
    memory: int | str | None = None,
    profile: ProfilePath = None,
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
    threads, target, memory, profile
        See `help(nearkit)`.

    Returns
    -------
    array of shape (queries,) or (height, width), with a last axis for the columns if `values` has one
        Means are float64, and NaN where no point is within the radius. Classes are int64, and with a radius they come
        as a masked array.
    """
    if (at is None) == (size is None):
        raise TypeError("give either at or size")
    if size is not None and np.shape(size) != (2,):
        raise ValueError(f"size is {size!r}, but must be (width, height)")
    if bounds is not None and (size is None or np.shape(bounds) != (4,)):
        raise ValueError(f"bounds is {bounds!r}, but must be (xmin, ymin, xmax, ymax), and needs a size")
    check_column_order("at", at, "points", column_names(points))
    width, height = (0, 0) if size is None else size
    known = as_array("values", values)
    estimates, no_class = _core.interpolate(
        points=as_array("points", points),
        values=known[:, None] if known.ndim == 1 else known,
        at=None if at is None else as_array("at", at),
        width=width,
        height=height,
        bounds=None if bounds is None else np.array(bounds, np.float64),
        k=k,
        power=power,
        mode=mode,
        radius=math.inf if radius is None else radius,
        lonlat=lonlat,
        **execution(threads, target, memory, profile),
    )
    shape = (len(estimates),) if size is None else (height, width)
    estimates = estimates.reshape(shape + known.shape[1:])
    if no_class is None or radius is None:
        return estimates
    return np.ma.masked_array(estimates, estimates == no_class, fill_value=no_class)
