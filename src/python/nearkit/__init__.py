"""Exact k-means, nearest neighbours and the jobs built on them.

Every label is the one that float64 arithmetic picks, and a seed gives the same bits on any number of threads.
The estimators, such as `KMeans` and `NearestNeighbors`, need scikit-learn, as do `save_model` and `load_model`. The
rest needs only NumPy.

An array may be on a CUDA device, as PyTorch, CuPy or JAX keep it. The call then runs there, after the work that is
queued for the array, and its arrays of numbers come back on that device, in the same library.

Every call takes four keywords that say where and with what it runs. None changes a label, an index or a distance,
though on another target the values of `kl_divergence` and `interpolate` may differ within their error bounds.

threads : int, optional
    By default the limit that threadpoolctl has set, then NEARKIT_THREADS, then OMP_NUM_THREADS, then every CPU that
    the process may use.
target : str, optional
    "auto", "gpu" or a name from `targets()`. By default the device of the arrays, then NEARKIT_TARGET, then the best
    CPU target.
memory : int or str, optional
    The most that the call may allocate for data and state: bytes, or a size such as "512M".
profile : path, optional
    A file that `nearkit tune` wrote. One that does not apply is ignored, with a warning.

The functions, `SearchIndex` and `Interpolator` take one more. The k-means estimators have `verbose` in its place.

progress : callable, optional
    Gets `(stage, done, total)` on the calling thread, between steps and during long ones, so a short call may never
    use it. `stage` is a word for display, and `total` is the most steps that the stage can take. To cancel the call,
    raise an exception, which comes out of the call as it is.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING

from nearkit._argmin import pairwise_distances_argmin, pairwise_distances_argmin_min
from nearkit._core import version as __version__
from nearkit._execution import TargetInfo, targets
from nearkit._fits import CodebookResult, KMeansBatchResult, KMeansResult, encode, kmeans, kmeans_batch, train_codebooks
from nearkit._interpolate import Interpolator, interpolate
from nearkit._kernels import AggregateResult, AssignResult, aggregate, assign, inclusive_scan
from nearkit._kl import KLResult, kl_divergence
from nearkit._neighbors import SearchIndex, duplicate_groups, nearest, pairwise_distances, within
from nearkit._prepared import Aggregator, Assigner, Scanner, Searcher
from nearkit._quantize import QuantizeResult, quantize
from nearkit._seeding import kmeans_plusplus
from nearkit._shards import Shards
from nearkit._silhouette import silhouette_score

__all__ = [
    "AggregateResult",
    "Aggregator",
    "AssignResult",
    "Assigner",
    "CodebookResult",
    "Interpolator",
    "KLResult",
    "KMeans",
    "KMeansBatchResult",
    "KMeansResult",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "NearestNeighbors",
    "PerLabelKMeans",
    "QuantizeResult",
    "Scanner",
    "SearchIndex",
    "Searcher",
    "Shards",
    "TargetInfo",
    "__version__",
    "aggregate",
    "assign",
    "duplicate_groups",
    "encode",
    "inclusive_scan",
    "interpolate",
    "kl_divergence",
    "kmeans",
    "kmeans_batch",
    "kmeans_plusplus",
    "load_model",
    "nearest",
    "pairwise_distances",
    "pairwise_distances_argmin",
    "pairwise_distances_argmin_min",
    "quantize",
    "save_model",
    "silhouette_score",
    "targets",
    "train_codebooks",
    "within",
]

# Pickles and documentation name a class by its public place. The estimators, which load later, see to that themselves.
for _public in map(globals().get, __all__):
    if isinstance(_public, type):
        _public.__module__ = __name__

if TYPE_CHECKING:
    from nearkit._graphs import KNeighborsTransformer, NearestNeighbors
    from nearkit._kmeans import KMeans
    from nearkit._models import load_model, save_model
    from nearkit._per_label import PerLabelKMeans
    from nearkit._voters import KNeighborsClassifier, KNeighborsRegressor
else:
    # These are loaded on first use, since scikit-learn is optional and takes a second to import.
    _LAZY = {
        "KMeans": "_kmeans",
        "KNeighborsClassifier": "_voters",
        "KNeighborsRegressor": "_voters",
        "KNeighborsTransformer": "_graphs",
        "NearestNeighbors": "_graphs",
        "PerLabelKMeans": "_per_label",
        "load_model": "_models",
        "save_model": "_models",
    }
    if importlib.util.find_spec("sklearn") is None:
        __all__ = [name for name in __all__ if name not in _LAZY]

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'nearkit' has no attribute {name!r}")
        try:
            from sklearn.utils.validation import validate_data  # noqa: F401
        except ImportError as error:
            raise ImportError(f"nearkit.{name} needs scikit-learn 1.6 or later: pip install -U scikit-learn") from error
        globals()[name] = getattr(importlib.import_module(f"nearkit.{_LAZY[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return list(__all__)
