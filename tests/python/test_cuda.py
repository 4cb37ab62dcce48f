"""Arrays on a CUDA device: those of tiny_tensors on any driver, and on a card those of PyTorch and CuPy too."""

import dataclasses
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
import tiny_tensors

import nearkit


@dataclasses.dataclass
class Library:
    tensor: type
    put: Callable
    get: Callable

    def same(self, found, expected):
        if dataclasses.is_dataclass(found):
            found, expected = tuple(vars(found).values()), tuple(vars(expected).values())
        if isinstance(expected, tuple):
            for pair in zip(found, expected, strict=True):
                self.same(*pair)
        elif isinstance(expected, np.ndarray):
            assert isinstance(found, self.tensor)
            np.testing.assert_array_equal(self.get(found), expected, strict=True)
        else:
            assert found == expected


TINY = Library(tiny_tensors.Tensor, tiny_tensors.asarray, tiny_tensors.Tensor.numpy)


@pytest.fixture(autouse=True, scope="module")
def _needs_cuda():
    if not any(target.name == "cuda" and target.available for target in nearkit.targets()):
        assert "cuda" not in os.getenv("NEARKIT_REQUIRED_TARGETS", "").split()
        pytest.skip("there is no CUDA driver")


def _libraries():
    """The interpreter serves no other library, so those are named by whoever has a card."""
    return ["tiny", *os.getenv("NEARKIT_TENSOR_LIBRARIES", "").split()]


@pytest.fixture(params=_libraries())
def xp(request):
    if request.param == "torch":
        import torch

        def put(array):
            if array.dtype == tiny_tensors.BFLOAT16:
                return put(array.view(np.int16)).view(torch.bfloat16)
            return torch.from_numpy(array if min(array.strides) >= 0 else array.copy()).cuda()

        return Library(torch.Tensor, put, lambda tensor: tensor.cpu().numpy())
    if request.param == "cupy":
        import cupy

        return Library(cupy.ndarray, cupy.asarray, cupy.asnumpy)
    return TINY


def table(rows=120, cols=20, dtype="f4", seed=0):
    values = np.random.default_rng(seed).integers(1, 100, (rows, cols)).astype("f4")
    if dtype == "bfloat16":
        return (values.view("u4") >> 16).astype("u2").view(tiny_tensors.BFLOAT16)
    return values.astype(dtype)


JOBS = {
    "kmeans": lambda x, few: nearkit.kmeans(x, 4, max_iter=2),
    "kmeans_plusplus": lambda x, few: nearkit.kmeans_plusplus(x, 3, random_state=1),
    "assign": lambda x, few: nearkit.assign(x, few, metric="cosine"),
    "nearest": lambda x, few: nearkit.nearest(x, few, 3, metric="dot"),
    "self-join": lambda x, few: nearkit.nearest(x, None, 2),
    "within": lambda x, few: nearkit.within(x, few, 20_000),
    "index": lambda x, few: nearkit.SearchIndex(x).search(None, 2),
    "pairwise": lambda x, few: nearkit.pairwise_distances(few, x),
    "argmin": lambda x, few: nearkit.pairwise_distances_argmin_min(x, few),
    "assigner": lambda x, few: nearkit.Assigner(few).run(x),
    "searcher": lambda x, few: nearkit.Searcher(nearkit.SearchIndex(x), 2).run(few),
    "groups": lambda x, few: nearkit.duplicate_groups(x, 9000),
    "codebooks": lambda x, few: nearkit.train_codebooks(x, 2, 3, max_iter=1),
    "encode": lambda x, few: nearkit.encode(x, table(6, 10).reshape(2, 3, 10)),
}


@pytest.mark.parametrize("job", JOBS)
def test_results_stay_on_the_device_with_the_bits_of_the_cpu(xp, job):
    x, few = table(), table(5, seed=1)
    xp.same(JOBS[job](xp.put(x), xp.put(few)), JOBS[job](x, few))


@pytest.mark.parametrize("dtype", ["f4", "f2", "bfloat16", "u1", "i1", "f8", "i8"])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[1::2, 1:], np.s_[::-1, ::2], "T"])
def test_every_type_and_stride(xp, dtype, view):
    if dtype == "bfloat16" and xp.tensor.__module__.startswith("cupy"):
        pytest.skip("CuPy has no bfloat16")
    x, centers = table(40, 40, dtype), table(5, 40, seed=1)
    x = x.T if view == "T" else x[view]
    centers = centers[:, : x.shape[1]]
    xp.same(nearkit.assign(xp.put(x), centers), nearkit.assign(x, centers))


def test_weights_labels_masks_and_outputs_may_be_there_too(xp):
    x, labels = table(), np.arange(120) % 3
    weights = labels + 0.5
    xp.same(
        nearkit.aggregate(xp.put(x), xp.put(labels), 3, weights=xp.put(weights)),
        nearkit.aggregate(x, labels, 3, weights=weights),
    )
    xp.same(nearkit.nearest(x, x[:4], 2, allowed=xp.put(labels > 0)), nearkit.nearest(x, x[:4], 2, allowed=labels > 0))
    xp.same(nearkit.inclusive_scan(xp.put(labels)), labels.cumsum())
    room = xp.put(np.zeros(120))
    assert nearkit.inclusive_scan(xp.put(labels), room) is room
    xp.same(room, labels.cumsum().astype(float))
    with pytest.raises(ValueError, match="overlaps"):
        nearkit.inclusive_scan(room, room)


def test_a_batch(xp):
    x = table(90, 6).reshape(3, 30, 6)
    xp.same(nearkit.kmeans_batch(xp.put(x), 3, max_iter=2), nearkit.kmeans_batch(x, 3, max_iter=2))


def test_kl_and_its_gradient(xp):
    p, q = (table(4, 300, "f2", seed) / np.float16(16) for seed in (0, 1))
    options = {"logits": True, "gradient": True, "reduction": "none"}
    found, expected = nearkit.kl_divergence(xp.put(p), xp.put(q), **options), nearkit.kl_divergence(p, q, **options)
    np.testing.assert_allclose(xp.get(found.rows), expected.rows, rtol=1e-5)
    np.testing.assert_allclose(xp.get(found.gradient), expected.gradient, atol=1e-6)


def test_estimators_keep_their_attributes_there(xp, tmp_path):
    pytest.importorskip("sklearn")
    x, y = table(), np.arange(120) % 3
    there, here = (nearkit.KMeans(3, random_state=0, max_iter=2).fit(rows) for rows in (xp.put(x), x))
    xp.same((there.cluster_centers_, there.labels_), (here.cluster_centers_, here.labels_))
    xp.same((there.predict(xp.put(x)), there.transform(xp.put(x))), (here.predict(x), here.transform(x)))
    np.testing.assert_array_equal(there.predict(x), here.labels_)
    nearkit.save_model(tmp_path / "model.npz", there)
    np.testing.assert_array_equal(nearkit.load_model(tmp_path / "model.npz").cluster_centers_, here.cluster_centers_)

    for make in (
        nearkit.KNeighborsClassifier,
        nearkit.KNeighborsRegressor,
        lambda k: nearkit.PerLabelKMeans(k, random_state=0),
    ):
        xp.same(make(2).fit(xp.put(x), xp.put(y)).predict(xp.put(x[:9])), make(2).fit(x, y).predict(x[:9]))
    there, here = (nearkit.NearestNeighbors(n_neighbors=2, radius=130).fit(rows) for rows in (xp.put(x), x))
    xp.same(there.kneighbors(), here.kneighbors())
    assert (there.radius_neighbors_graph(xp.put(x)) != here.radius_neighbors_graph(x)).nnz == 0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(there)).kneighbors()[1], here.kneighbors()[1])


def test_an_index_of_a_device_array_is_saved_and_searched_from_the_host(xp, tmp_path):
    x = table()
    index, expected = nearkit.SearchIndex(xp.put(x)), nearkit.nearest(x, x[:3], 2)
    index.save(tmp_path / "index")
    assert len(index) == len(x)
    for one in (index, nearkit.SearchIndex.load(tmp_path / "index"), pickle.loads(pickle.dumps(index))):
        np.testing.assert_array_equal(one.search(x[:3], 2), expected)


def test_a_cpu_target_is_refused_with_the_remedy(xp):
    x = table()
    with pytest.raises(ValueError, match="choose target='cuda:0', or move the array to the CPU"):
        nearkit.kmeans(xp.put(x), 2, target="baseline")
    with pytest.raises(ValueError, match="choose target='cuda:0'"):
        nearkit.Assigner(x, target="baseline").run(xp.put(x))


def test_a_bad_value_is_named(xp):
    x = table()
    x[100, 3] = np.inf
    with pytest.raises(ValueError, match="row 100, column 3"):
        nearkit.kmeans(xp.put(x), 2)
    with pytest.raises(ValueError, match="0 rows"):
        nearkit.kmeans(xp.put(x[:0]), 2)


def test_two_devices_are_refused():
    first, second = TINY.put(table()), TINY.put(table())
    second.device = 1
    with pytest.raises(ValueError, match="on cuda:0 and cuda:1; move them to one device"):
        nearkit.nearest(first, second)


def test_the_producer_orders_the_legacy_stream_and_gets_its_memory_back():
    x = TINY.put(table())
    gc.collect()
    before = set(tiny_tensors.lent)
    index = nearkit.SearchIndex(x)
    assert x.streams == [1]
    assert set(tiny_tensors.lent) == before
    del index


def test_a_result_outlives_its_call_and_its_input():
    x = table()
    labels = nearkit.assign(TINY.put(x), x[:5]).labels
    gc.collect()
    nearkit.assign(TINY.put(x), x[5:9])
    TINY.same(labels, nearkit.assign(x, x[:5]).labels)


def test_without_from_dlpack_a_result_has_dlpack_itself():
    class Bare:
        def __init__(self, tensor):
            self.__dlpack__ = tensor.__dlpack__

        def __dlpack_device__(self):
            return 2, 0

    sums = nearkit.inclusive_scan(Bare(TINY.put(np.arange(5))))
    assert sums.__dlpack_device__() == (2, 0)
    TINY.same(tiny_tensors.from_dlpack(sums), np.arange(5).cumsum())
    TINY.same(tiny_tensors.from_dlpack(nearkit.inclusive_scan(sums)), np.arange(5).cumsum().cumsum())


def test_memory_that_the_driver_gives_to_another_device_is_refused():
    if "interpreter" not in next(target.description for target in nearkit.targets() if target.name == "cuda"):
        pytest.skip("only the interpreter can pretend that")
    code = "import nearkit, numpy, tiny_tensors; nearkit.kmeans(tiny_tensors.asarray(numpy.eye(3)), 2)"
    environment = os.environ | {"PTX_MEMORY_OWNER": "1"}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=Path(__file__).parent, env=environment, capture_output=True, text=True
    )
    assert "is in the memory of cuda:1, but the call runs on cuda:0" in done.stderr
