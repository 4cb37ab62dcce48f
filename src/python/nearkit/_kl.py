"""KL divergence between rows of log-probabilities."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Unpack

import numpy as np

from nearkit import _core
from nearkit._arrays import Array, Data, Reals, as_array, check_column_order, column_names
from nearkit._cuda import empty_beside
from nearkit._execution import Keywords, execution, job


@dataclass(frozen=True, eq=False)
class KLResult:
    """What `kl_divergence` returns. `float(result)` is its value.

    Attributes
    ----------
    value : float
        The sum of the rows under reduction="sum", and otherwise their mean.
    min, max : float
        The smallest and the largest row that is not masked.
    rows : array or None
        Under reduction="none", each row's divergence, or 0 where it is masked, in the shape `logp.shape[:-1]`.
    gradient : array or None
        If asked for, with respect to `logp` and in its shape. It is float64 if that is, and otherwise float32.
    direction, symmetric
        As given.
    """

    value: float
    min: float
    max: float
    rows: Reals | None
    gradient: Array | None
    direction: Literal["forward", "reverse"]
    symmetric: bool

    def __float__(self) -> float:
        return self.value


def _resolve(logp: Data, reference: Any, batch: Mapping[Any, Any] | None) -> Array | Callable[[int, int], Array]:
    if batch is not None:
        if not hasattr(batch, "keys"):
            raise TypeError(f"batch must be a mapping, not {type(batch).__name__}")
        if type(reference).__hash__ is None:
            raise TypeError("with a batch, the reference must be one of its keys")
        if reference not in (fields := list(batch.keys())):
            raise ValueError(f"reference: the batch has no field {reference!r}; its fields are {fields}")
        reference = batch[reference]
    if reference is None:
        raise ValueError("reference: it is missing")
    if isinstance(reference, str):
        raise ValueError(f"reference: {reference!r} names a field, but no batch was given")
    if callable(reference):
        return lambda first, count: as_array("reference", reference(first, count))
    check_column_order("reference", reference, "logp", column_names(logp))
    return as_array("reference", reference)


@job
def kl_divergence(
    logp: Data,
    reference: Data | str | Callable[[int, int], Data],
    *,
    batch: Mapping[Any, Any] | None = None,
    reduction: Literal["mean", "sum", "none"] = "mean",
    direction: Literal["forward", "reverse"] = "forward",
    symmetric: bool = False,
    clip: float | None = None,
    logits: bool = False,
    mask: Data | None = None,
    gradient: bool = False,
    **keywords: Unpack[Keywords],
) -> KLResult:
    """Compares log-probabilities along their last axis, in one read of both.

    Parameters
    ----------
    logp : array of float16, bfloat16, float32 or float64
    reference : array, key or callable
        An array of the same shape; or a key into `batch`; or `reference(first, count)`, which returns that many rows
        of `reference.reshape(-1, columns)` from row `first` on. It is called for each block in order.
    batch : mapping, optional
    reduction : {"mean", "sum", "none"}
        The mean is over rows, not elements.
    direction : {"forward", "reverse"}
        Forward is the sum of exp(logp) * (logp - reference), and reverse swaps the two.
    symmetric : bool
        Takes the average of both directions.
    clip : float, optional
        Limits each difference of logarithms to this magnitude.
    logits : bool
        Applies a log-softmax to the rows of both inputs first.
    mask : array of shape logp.shape[:-1], optional
        True for a row that counts, and False for one that is left out.
    gradient : bool
        Also returns the gradient: of the value, or under "none" of each row's own divergence. Autograd sees nothing.
    threads, target, memory, profile, progress
        See `help(nearkit)`.
    """
    values = as_array("logp", logp)
    dtype = np.float64 if values.dtype == np.float64 else np.float32
    room = empty_beside(values, values.shape, dtype) if gradient else None
    value, least, most, each = _core.kl_divergence(
        logp=values,
        reference=_resolve(logp, reference, batch),
        reduction=reduction,
        direction=direction,
        symmetric=symmetric,
        clip=math.inf if clip is None else clip,
        logits=logits,
        mask=None if mask is None else as_array("mask", mask),
        gradient=room,
        **execution(**keywords),
    )
    rows = each.reshape(values.shape[:-1]) if reduction == "none" else None
    return KLResult(value, least, most, rows, room, direction, bool(symmetric))
