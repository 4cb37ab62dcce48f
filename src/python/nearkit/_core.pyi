"""The compiled module, from module.cpp. Its arrays come from `as_array`, and a missing keyword is None."""

from collections.abc import Callable
from typing import Any, Literal, NotRequired, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from nearkit._arrays import Array, Integers, Reals
from nearkit._execution import Execution
from nearkit._shards import Shards
from nearkit._sparse import Rows

version: str

class Fit(Execution):
    X: Rows | Shards
    init: str
    candidates: int
    n_init: int
    max_iter: int
    min_improvement: float
    tol: float
    sample_weight: NotRequired[Array | None]
    seed: int

class Search(Execution):
    queries: Array | None
    allowed: Array | None

class Known(TypedDict):
    points: Array
    values: Array
    k: int
    power: float
    mode: str
    radius: float
    lonlat: bool

class Queries(Execution):
    at: Array | None
    width: int
    height: int
    bounds: Reals | None

class Interpolation(Known, Queries): ...
class Indexing(Known, Execution): ...

class CudaArray:
    _layout: Array
    device: int
    def __init__(self, layout: Array, device: int) -> None: ...
    def _export(self) -> Any: ...
    def _upload(self, values: Array, /) -> None: ...
    def _download(self, offset: int, size: int, /) -> NDArray[np.uint8]: ...

class Ranks:
    def __init__(self, rank: int, size: int, on_machine: int, add_up: Callable[[Integers], None], /) -> None: ...
    def rows_before(self, own_rows: int, /) -> int: ...
    def finish(self, failure: str | None, is_bad_input: bool, /) -> None: ...

class KMeansResult(TypedDict):
    centers: Reals
    labels: NDArray[np.int32]
    counts: Integers
    scores: Reals
    inertia: float
    iterations: int
    converged: bool

class AssignResult(TypedDict):
    labels: NDArray[np.int32]
    distances: Reals
    inertia: float

class TrainResult(TypedDict):
    labels: Integers
    offsets: Integers
    centers: Reals
    counts: Integers
    scores: Reals
    iterations: NDArray[np.int32]

class QuantizeResult(TypedDict):
    palette: NDArray[np.uint8]
    indices: NDArray[np.int32]
    counts: Integers
    scores: Reals
    iterations: int
    psnr: float

class KLResult(TypedDict):
    value: float
    min: float
    max: float
    rows: Reals

class Assigner:
    def __init__(self, *, centers: Array, metric: str, **execution: Unpack[Execution]) -> None: ...
    def run(self, *, X: Array, labels: NDArray[np.int32], distances: Reals | None) -> None: ...
    def set_centers(self, *, centers: Array) -> None: ...
    def centers(self) -> Reals: ...
    def holds(self, centers: Reals, /) -> bool: ...

class Aggregator:
    def __init__(self, *, k: int, cols: int, **execution: Unpack[Execution]) -> None: ...
    def add(self, *, data: Array, labels: Array, weights: Array | None) -> None: ...
    def merge(self, other: Aggregator, /) -> None: ...
    def read(self, *, sums: Reals, weights: Reals, counts: Integers) -> None: ...
    def clear(self) -> None: ...

class Scanner:
    def __init__(self, **execution: Unpack[Execution]) -> None: ...
    def run(self, *, values: Array, sums: Array) -> None: ...

class Searcher:
    def __init__(self, index: Index, /, *, k: int, **execution: Unpack[Execution]) -> None: ...
    def run(self, *, queries: Array, distances: Reals, indices: Integers) -> None: ...

class Interpolator:
    def interpolate(self, **queries: Unpack[Queries]) -> tuple[Reals, Integers, int]: ...
    def size(self) -> int: ...

class Index:
    def search(self, *, k: int, home: CudaArray | None, **search: Unpack[Search]) -> tuple[Reals, Integers]: ...
    def within(self, *, radius: float, **search: Unpack[Search]) -> tuple[Integers, Reals, Integers]: ...
    def save(self, *, path: bytes) -> None: ...
    def rerank(self, *, candidates: Array, k: int, **search: Unpack[Search]) -> tuple[Reals, Integers]: ...
    def rows(self, as_kept: bool, /) -> tuple[Array, int]: ...
    def shape(self) -> tuple[int, int]: ...
    def metric(self) -> int: ...
    def column_names(self) -> list[str]: ...

def targets() -> list[tuple[str, Literal["cpu", "gpu"], bool, str]]: ...
def default_threads() -> int: ...
def bfloat16_bits(tensor: object, /) -> NDArray[np.uint16] | None: ...
def import_layout(capsule: object, /) -> tuple[Array, bool] | None: ...
def allocate_layout(device: int, size: int, /) -> NDArray[np.uint8]: ...
def kmeans(
    *,
    k: int,
    centers: Array | None = None,
    metric: str,
    checkpoint: bytes | None = None,
    checkpoint_every: float = ...,
    ranks: Ranks | None = None,
    **fit: Unpack[Fit],
) -> KMeansResult: ...
def kmeans_batch(
    *, k: int, weights: Array | None, centers: Array | None, metric: str, **fit: Unpack[Fit]
) -> tuple[Reals, NDArray[np.int32], Integers, Reals, NDArray[np.int32], NDArray[np.uint8]]: ...
def assign(
    *,
    X: Rows,
    centers: Array,
    metric: str,
    sample_weight: Array | None = None,
    labels_only: bool = ...,
    **execution: Unpack[Execution],
) -> AssignResult: ...
def aggregate(
    *, data: Array, labels: Array, k: int, weights: Array | None, **execution: Unpack[Execution]
) -> tuple[Reals, Reals, Integers]: ...
def inclusive_scan(*, values: Array, sums: Array, **execution: Unpack[Execution]) -> None: ...
def train(*, y: Array, n_per_label: int, **fit: Unpack[Fit]) -> TrainResult: ...
def predict(
    *,
    X: Array,
    labels: Integers,
    offsets: Integers,
    centers: Reals,
    probabilities: bool,
    **execution: Unpack[Execution],
) -> Array: ...
def copy_access(*, path: bytes, descriptor: int) -> None: ...
def check_model(**members: Any) -> None: ...
def train_codebooks(*, subspaces: int, k: int, **fit: Unpack[Fit]) -> tuple[Reals, Reals, NDArray[np.int32]]: ...
def encode(*, X: Array, centers: Array, subspaces: int, codes: Array, **execution: Unpack[Execution]) -> None: ...
def nearest(*, base: Array | Shards, k: int, metric: str, **search: Unpack[Search]) -> tuple[Reals, Integers]: ...
def search_sparse(
    *, base: Rows, queries: Rows | None, metric: str, k: int = ..., radius: float = ..., **execution: Unpack[Execution]
) -> Any: ...
def transform_sparse(*, X: Rows, centers: Array, metric: str, **execution: Unpack[Execution]) -> Reals: ...
def duplicate_groups(
    *, data: Array | Shards, radius: float, metric: str, partition: Array | None, **execution: Unpack[Execution]
) -> Integers: ...
def within(
    *, base: Array, radius: float, metric: str, **search: Unpack[Search]
) -> tuple[Integers, Reals, Integers]: ...
def make_index(*, base: Array, metric: str, column_names: list[str], **execution: Unpack[Execution]) -> Index: ...
def load_index(*, path: bytes, **execution: Unpack[Execution]) -> Index: ...
def pairwise_distances(*, a: Array, b: Array, metric: str, **execution: Unpack[Execution]) -> Reals: ...
def silhouette_score(
    *, X: Rows, labels: Array, metric: str, sample_size: int, seed: int, **execution: Unpack[Execution]
) -> float: ...
def quantize(
    *,
    image: Array,
    k: int,
    palette: Array | None,
    space: str,
    dither: bool,
    max_iter: int,
    seed: int,
    **execution: Unpack[Execution],
) -> QuantizeResult: ...
def interpolate(**arguments: Unpack[Interpolation]) -> tuple[Reals, Integers, int]: ...
def make_interpolator(**arguments: Unpack[Indexing]) -> Interpolator: ...
def kl_divergence(
    *,
    logp: Array,
    reference: Array | Callable[[int, int], Array],
    reduction: str,
    direction: str,
    symmetric: bool,
    clip: float,
    logits: bool,
    mask: Array | None,
    gradient: Array | None,
    **execution: Unpack[Execution],
) -> KLResult: ...
