"""Progress callbacks, checkpoints, and threadpoolctl's limit on the threads."""

import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal

import nearkit

ROWS = np.random.default_rng(0).random((2000, 4))
FIT: dict[str, Any] = {"seed": 5, "max_iter": 12, "min_improvement": 0}


class Stop(Exception):
    pass


def stop_at(stage: str, step: int) -> Callable[[str, int, int], None]:
    def progress(now: str, done: int, total: int) -> None:
        if now == stage and done >= step:
            raise Stop

    return progress


def test_a_fit_reports_its_steps_on_the_calling_thread() -> None:
    steps, threads = [], set()

    def progress(*step: Any) -> None:
        steps.append(step)
        threads.add(threading.get_ident())

    fit = nearkit.kmeans(ROWS, 20, **FIT, threads=2, progress=progress)
    assert threads == {threading.get_ident()}
    assert {("iterating", done, 12) for done in range(1, 12)} <= set(steps)
    assert "seeding" in [stage for stage, *_ in steps]
    assert_array_equal(fit.centers, nearkit.kmeans(ROWS, 20, **FIT).centers)
    with pytest.raises(TypeError, match="progress is True, but must be a function"):
        nearkit.kmeans(ROWS, 20, progress=True)


# The calls that have no steps report only once they have run a while, so theirs would take seconds.
WIDE = np.lib.stride_tricks.sliding_window_view(np.tile(ROWS.ravel(), 2) + np.arange(16_000), 8000)
CALLS: dict[str, Callable[..., Any]] = {
    "aggregate": lambda **last: nearkit.aggregate(np.broadcast_to(1, (10**9, 9)), np.broadcast_to(0, 10**9), 1, **last),
    "assign": lambda **last: nearkit.assign(WIDE, WIDE[:2000], **last),
    "encode": lambda **last: nearkit.encode(ROWS, np.ones((2, 3, 2)), **last),
    "interpolate": lambda **last: nearkit.interpolate(ROWS[:, :2], ROWS[:, 2], size=(9, 9), **last),
    "Interpolator": lambda **last: nearkit.Interpolator(ROWS[:, :2], ROWS[:, 2]).interpolate(size=(9, 9), **last),
    "kl_divergence": lambda **last: nearkit.kl_divergence(ROWS, ROWS, logits=True, **last),
    "kmeans_plusplus": lambda **last: nearkit.kmeans_plusplus(ROWS, 3, **last),
    "nearest": lambda **last: nearkit.nearest(ROWS, None, **last),
    "pairwise_distances": lambda **last: nearkit.pairwise_distances(WIDE[:2000], **last),
    "quantize": lambda **last: nearkit.quantize((ROWS * 255).astype(np.uint8), 3, **last),
    "SearchIndex": lambda **last: nearkit.SearchIndex(ROWS).search(ROWS, **last),
    "silhouette_score": lambda **last: nearkit.silhouette_score(ROWS, np.arange(2000) % 2, **last),
    "train_codebooks": lambda **last: nearkit.train_codebooks(ROWS, 2, 3, **last),
    "within": lambda **last: nearkit.within(ROWS, None, 0.001, **last),
}


@pytest.mark.parametrize("name", CALLS)
def test_an_exception_in_the_callback_cancels_the_call(name: str) -> None:
    def progress(stage: str, done: int, total: int) -> None:
        raise Stop(stage)

    with pytest.raises(Stop):
        CALLS[name](threads=1, progress=progress)


@pytest.mark.parametrize("stage", ["seeding", "iterating"])
def test_a_fit_goes_on_from_its_checkpoint_to_the_same_bits(stage: str, tmp_path: Path) -> None:
    path, steps = tmp_path / "state", []
    with pytest.raises(Stop):
        nearkit.kmeans(ROWS, 20, **FIT, checkpoint=path, checkpoint_every=0, progress=stop_at(stage, 6))
    resumed = nearkit.kmeans(ROWS, 20, **FIT, checkpoint=path, progress=lambda *step: steps.append(step[:2]))
    whole = nearkit.kmeans(ROWS, 20, **FIT)
    assert (stage, 2) not in steps
    assert ("iterating", 9) in steps
    for field in ("centers", "labels", "scores"):
        assert_array_equal(getattr(resumed, field), getattr(whole, field))
    assert list(tmp_path.iterdir()) == [path]


def test_the_tool_goes_on_from_pythons_checkpoint(tool: Callable[..., Any], tmp_path: Path) -> None:
    rows, state, centers = tmp_path / "rows.npy", tmp_path / "state", tmp_path / "centers.npy"
    np.save(rows, ROWS)
    with pytest.raises(Stop):
        nearkit.kmeans(ROWS, 20, checkpoint=state, checkpoint_every=0, progress=stop_at("iterating", 3))
    tool("kmeans", rows, "-k", 20, "--checkpoint", state, "--centers", centers)
    assert_array_equal(np.load(centers), nearkit.kmeans(ROWS, 20).centers)
    assert_array_equal(np.load(centers), nearkit.kmeans(ROWS, 20, checkpoint=state).centers)


def test_a_checkpoint_that_does_not_fit_is_refused_and_kept(tmp_path: Path) -> None:
    state, notes = tmp_path / "state", tmp_path / "notes"
    nearkit.kmeans(ROWS, 3, checkpoint=state)
    notes.write_text("my notes")
    for path, data in [(state, ROWS + 1), (notes, ROWS)]:
        before = path.read_bytes()
        with pytest.raises(ValueError, match="checkpoint"):
            nearkit.kmeans(data, 3, checkpoint=path)
        assert path.read_bytes() == before
    with pytest.raises(ValueError, match="every"):
        nearkit.kmeans(ROWS, 3, checkpoint=state, checkpoint_every=-1)


def test_a_checkpoint_that_cannot_be_written_is_an_oserror(tmp_path: Path) -> None:
    folder = tmp_path / "folder"
    with pytest.raises(OSError, match="folder/state"):
        nearkit.kmeans(ROWS, 3, checkpoint=folder / "state")
    folder.mkdir()
    with pytest.raises(OSError, match="folder/state"):
        nearkit.kmeans(ROWS, 3, checkpoint=folder / "state", progress=lambda *_: shutil.rmtree(folder, True))


def extra_threads(**options: Any) -> int:
    """The most threads that a fit has beside the caller's."""
    tasks, rows = Path("/proc/self/task"), np.tile(ROWS, (2, 8))
    before, seen = set(tasks.iterdir()), set()
    nearkit.kmeans(rows, 500, max_iter=3, progress=lambda *_: seen.update(tasks.iterdir()), **options)
    return len(seen - before)


def our_threads() -> list[int]:
    return [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "nearkit"]


def test_threadpoolctl_sets_the_default_number_of_threads(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("NEARKIT_THREADS", "3")
    assert (our_threads(), extra_threads()) == ([3], 2)
    with threadpoolctl.threadpool_limits(1):
        assert (our_threads(), extra_threads(), extra_threads(threads=2)) == ([1], 0, 1)
        with threadpoolctl.threadpool_limits(2, "nearkit"):
            assert extra_threads() == 1
        assert extra_threads() == 0
    with threadpoolctl.threadpool_limits(1, "blas"):
        assert extra_threads() == 2
    monkeypatch.setenv("NEARKIT_THREADS", "2")
    assert (our_threads(), extra_threads()) == ([2], 1)
