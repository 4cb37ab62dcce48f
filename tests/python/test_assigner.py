import gc
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import nearkit
from nearkit import _estimator


def squares(rows, centers):
    return ((rows[:, None] - centers) ** 2).sum(2)


def test_an_assigner_writes_into_the_callers_arrays(rows):
    assigner = nearkit.Assigner(rows[:9].astype(np.uint8))
    labels, distances = np.empty(300, np.int32), np.empty(300)
    assert assigner.run(rows.astype(np.uint8), labels, distances) is labels
    assert (labels == squares(rows, rows[:9]).argmin(1)).all()
    assert (distances == squares(rows, rows[:9]).min(1)).all()

    assigner.set_centers(rows[5:25])
    copy = pickle.loads(pickle.dumps(assigner))
    assert (copy.centers == rows[5:25]).all()
    assert (copy.run(rows.tolist()) == squares(rows, rows[5:25]).argmin(1)).all()
    assert copy.run(rows[:0]).shape == (0,)


def test_an_assigner_names_what_is_wrong(rows):
    assigner = nearkit.Assigner(rows[:9])
    for labels in (np.empty(300), np.empty(600, np.int32)[::2], np.frombuffer(bytes(1200), np.int32), [0] * 300):
        with pytest.raises(TypeError, match="labels: it must be a writable array of int32"):
            assigner.run(rows, labels)
    with pytest.raises(ValueError, match=r"distances: its shape is \(0,\), but must be \(300,\)"):
        assigner.run(rows, distances=np.empty(0))
    with pytest.raises(ValueError, match="must have 2 axes"):
        assigner.run(rows[0])
    with pytest.raises(ValueError, match="centers: row 0, column 1 is NaN"):
        assigner.set_centers([[0, np.nan]])
    assert assigner.run(rows[:9]).tolist() == list(range(9))


@pytest.mark.parametrize("kind", [nearkit.KMeans, nearkit.PerLabelKMeans])
def test_predict_packs_once_and_notices_every_edit(rows, kind, monkeypatch):
    model = kind(6, random_state=0).fit(rows, np.arange(300) % 4)
    before, threads = pickle.dumps(model), set(Path("/proc/self/task").iterdir())

    def check():
        assert (model.predict(rows[:100]) == model.predict(rows)[:100]).all()

    check()
    with monkeypatch.context() as patch:
        for name in ("make_assigner", "assign", "predict"):
            patch.delattr(nearkit._core, name)
        patch.delattr(nearkit.Assigner, "set_centers")
        model.predict(rows[:1])
    assert pickle.dumps(model) == before
    assert set(Path("/proc/self/task").iterdir()) <= threads

    for row in rows[:5]:
        model.cluster_centers_[-1] = row
        check()
    model.cluster_centers_ = model.cluster_centers_[::-1].astype(np.float32)
    check()
    if kind is nearkit.KMeans:
        model.set_params(metric="cosine")
    else:
        model.offsets_[1] += 2
    check()
    model.cluster_centers_[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.predict(rows[:1])

    key = id(model)
    assert key in _estimator._idle
    model = None
    gc.collect()
    assert key not in _estimator._idle


def test_predict_takes_concurrent_calls():
    rows = np.random.default_rng(0).normal(size=(1200, 64))
    model = nearkit.KMeans(200, max_iter=1, random_state=0).fit(rows)
    with ThreadPoolExecutor(4) as pool:
        assert (np.concatenate(list(pool.map(model.predict, np.split(rows, 400)))) == model.labels_).all()
