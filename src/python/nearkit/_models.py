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
        fields = {
            "centers": model.centers,
            "counts": model.counts,
            "score": on_host(model.scores)[-1],
            "metric": model.metric,
        }
        _model_file.write(path, KMEANS, fields)
        return
    if not isinstance(model, KMeans | PerLabelKMeans):
        raise TypeError(f"model must be a KMeans, a PerLabelKMeans or a KMeansResult of nearkit, not {type(model)}")
    check_is_fitted(model)
    members: Members = {"centers": model.cluster_centers_}
    if hasattr(model, "counts_"):
        members["counts"] = model.counts_
    if hasattr(model, "feature_names_in_"):
        members["column_names"] = model.feature_names_in_.tolist()
    if isinstance(model, KMeans):
        score = {"score": on_host(model.scores_)[-1]} if hasattr(model, "scores_") else {}
        if hasattr(model, "scale_"):
            members |= {"means": model.mean_, "scales": model.scale_}
        _model_file.write(path, KMEANS, {**members, **score, "metric": model.metric})
    else:
        scores = {"scores": model.scores_} if hasattr(model, "scores_") else {}
        _model_file.write(
            path, PER_LABEL, {**members, **scores, **_label_members(model.classes_), "offsets": model.offsets_}
        )


def load_model(path: str | os.PathLike[str]) -> KMeans | PerLabelKMeans:
    """Loads a model that the tool, the C++ library or `save_model` wrote, as a fitted estimator.

    It has no `labels_`, `inertia_` or `n_iter_`, which belong to the fit. A file that is damaged, is not a model or
    has a newer version raises a ValueError that says which.

    Parameters
    ----------
    path : path

    Returns
    -------
    KMeans or PerLabelKMeans
    """
    kind, members = _model_file.read(path)
    model: KMeans | PerLabelKMeans
    if kind == KMEANS:
        model = KMeans(len(members["centers"]), metric=members["metric"])
        if "score" in members:
            model.scores_ = np.array([members["score"]])
        if "scales" in members:
            model.mean_, model.scale_ = members["means"], members["scales"]
    else:
        if "label_names" in members:
            members = _in_order_of_names(members)
        model = PerLabelKMeans(int(np.diff(members["offsets"]).max()))
        model.classes_ = members["label_names" if "label_names" in members else "labels"]
        model.offsets_ = members["offsets"]
        if "scores" in members:
            model.scores_ = members["scores"]
    model.cluster_centers_ = members["centers"]
    model.n_features_in_ = members["centers"].shape[1]
    if "counts" in members:
        model.counts_ = members["counts"]
    if "column_names" in members:
        model.feature_names_in_ = members["column_names"].astype(object)
    return model
