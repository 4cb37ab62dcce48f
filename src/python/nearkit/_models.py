"""Estimators as the model files that the tool and the C++ library read and write."""

import os

import numpy as np
from sklearn.utils.validation import check_is_fitted

from nearkit import _model_file
from nearkit._arrays import Array
from nearkit._cuda import on_host
from nearkit._fits import KMeansResult
from nearkit._kmeans import KMeans
from nearkit._model_file import KMEANS, PER_LABEL, Members
from nearkit._per_label import PerLabelKMeans

# The arrays that an estimator keeps as they are in the file, by the names of its attributes.
_PLAIN = {"centers": "cluster_centers_", "counts": "counts_"}
_ATTRIBUTES = {
    KMEANS: {**_PLAIN, "means": "mean_", "scales": "scale_"},
    PER_LABEL: {**_PLAIN, "offsets": "offsets_", "scores": "scores_"},
}


def _label_members(classes: Array) -> Members:
    values = classes.tolist()
    if all(isinstance(value, str) for value in values):
        return {"labels": np.arange(len(values)), "label_names": values}
    if classes.dtype.kind not in "biufO" or not all(-(2**63) <= value < 2**63 for value in values):
        raise ValueError("only classes that are strings, or integers that int64 holds, can be saved")
    return {"labels": classes.astype(np.int64)}


def _in_order_of_names(members: Members) -> Members:
    """scikit-learn's scorers take `classes_` to be sorted, and a file's names need not be."""
    order, offsets = np.argsort(members["label_names"]), members["offsets"]
    rows = np.concatenate([np.arange(offsets[label], offsets[label + 1]) for label in order])
    picks = {"centers": rows, "counts": rows, "label_names": order, "scores": order}
    moved = {name: members[name][pick] for name, pick in picks.items() if name in members}
    return {**members, **moved, "offsets": np.cumsum([0, *np.diff(offsets)[order]])}


def save_model(path: str | os.PathLike[str], model: KMeans | PerLabelKMeans | KMeansResult) -> None:
    """Saves a fitted estimator, or what `kmeans` returned, as a .npz file for `nearkit predict`, `load_model` and C++.

    The file holds the centers, the classes and the columns' names, and no pickle. It does not keep the options of the
    fit or the labels of its rows. An existing file is replaced whole or not at all.

    Parameters
    ----------
    path : path
    model : KMeans, PerLabelKMeans or KMeansResult
    """
    if isinstance(model, KMeansResult):
        fields = {"centers": model.centers, "counts": model.counts, "metric": model.metric}
        _model_file.write(path, KMEANS, {**fields, "score": on_host(model.scores)[-1]})
        return
    if not isinstance(model, KMeans | PerLabelKMeans):
        raise TypeError(f"model must be a KMeans, a PerLabelKMeans or a KMeansResult of nearkit, not {type(model)}")
    check_is_fitted(model)
    kind = KMEANS if isinstance(model, KMeans) else PER_LABEL
    members = {name: getattr(model, own) for name, own in _ATTRIBUTES[kind].items() if hasattr(model, own)}
    if hasattr(model, "feature_names_in_"):
        members["column_names"] = model.feature_names_in_.tolist()
    if isinstance(model, KMeans):
        members["metric"] = model.metric
        if hasattr(model, "scores_"):
            members["score"] = on_host(model.scores_)[-1]
    else:
        members |= _label_members(model.classes_)
    _model_file.write(path, kind, members)


def load_model(path: str | os.PathLike[str]) -> KMeans | PerLabelKMeans:
    """Loads a model that the tool, the C++ library or `save_model` wrote, as a fitted estimator.

    It has no `labels_`, `inertia_` or `n_iter_`, which belong to the fit. A file that is damaged, is not a model or
    has a newer version raises a ValueError that says which.

    Parameters
    ----------
    path : path
    """
    kind, members = _model_file.read(path)
    model: KMeans | PerLabelKMeans
    if kind == KMEANS:
        model = KMeans(len(members["centers"]), metric=members["metric"])
        if "score" in members:
            model.scores_ = np.array([members["score"]])
    else:
        if "label_names" in members:
            members = _in_order_of_names(members)
        model = PerLabelKMeans(int(np.diff(members["offsets"]).max()))
        model.classes_ = members["label_names" if "label_names" in members else "labels"]
    for name in _ATTRIBUTES[kind].keys() & members:
        setattr(model, _ATTRIBUTES[kind][name], members[name])
    model.n_features_in_ = members["centers"].shape[1]
    if "column_names" in members:
        model.feature_names_in_ = members["column_names"].astype(object)
    return model
