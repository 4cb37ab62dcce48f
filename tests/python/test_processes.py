"""The GIL, signals, fork, joblib and life without scikit-learn."""

import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nearkit
from nearkit._execution import execution

ROWS = np.random.default_rng(0).random((20_000, 16), np.float32)


def python(code: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)


def centers() -> Any:
    return nearkit.KMeans(16, max_iter=5, random_state=0, threads=2).fit(ROWS).cluster_centers_


def endless(job: str) -> None:
    """Takes hours."""
    if job == "nearest":
        rows = np.lib.stride_tricks.sliding_window_view(np.random.default_rng(0).random(2_000_000, np.float32), 32)
        nearkit.nearest(rows, rows)
    else:
        getattr(nearkit, job)(n_init=10**9, threads=2).fit(ROWS, np.arange(len(ROWS)) % 8)


@pytest.mark.parametrize("job", ["KMeans", "PerLabelKMeans", "nearest"])
def test_ctrl_c_stops_a_call_that_has_released_the_gil(job: str) -> None:
    """The signal comes from a Python thread, which can run only if the call lets go of the GIL."""
    expected = centers()

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            endless(job)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert_array_equal(centers(), expected)


def test_threads_share_an_index() -> None:
    index = nearkit.SearchIndex(ROWS)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda queries: index.search(queries, 5)[1], np.split(ROWS[:400], 40)))
    assert_array_equal(np.concatenate(parts), nearkit.nearest(ROWS, ROWS[:400], 5)[1])


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_fit_fork_and_fit_in_the_child() -> None:
    expected = centers()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for child in [pool.apply_async(centers) for _ in range(2)]:
            assert_array_equal(child.get(60), expected)


def test_joblib() -> None:
    """Its workers get the rows as a read-only map, and a share of the CPUs."""
    model = nearkit.KMeans(16, max_iter=5, random_state=0)
    with joblib.parallel_config("loky", inner_max_num_threads=3):
        parallel = joblib.Parallel(2, max_nbytes=1000)
        fit, options = parallel([joblib.delayed(model.fit)(ROWS), joblib.delayed(execution)(None, None, None, None)])
    assert_array_equal(fit.cluster_centers_, centers())
    assert options["threads"] == 3


def test_our_own_variable_comes_before_openmps(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("NEARKIT_THREADS", "many")
    with pytest.raises(ValueError, match="NEARKIT_THREADS is 'many'"):
        nearkit.nearest([[0]], [[0]])


def test_the_interpreter_exits_while_daemon_threads_are_in_calls() -> None:
    done = python("""
import threading, time, numpy as np, nearkit
rows = np.random.default_rng(0).random((3000, 16))
def work():
    while True:
        nearkit.nearest(rows, rows[:10])
class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
time.slow_exit = SlowExit()
for _ in range(2):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
""")
    assert (done.returncode, done.stderr) == (0, "")


def test_without_scikit_learn() -> None:
    done = python("""
import sys
sys.modules["sklearn"] = None
from nearkit import *
print(nearest([[0], [2]], [[3]])[1], kmeans_plusplus([[4]], 1)[1])
from nearkit import KMeans
""")
    assert done.stdout == "[[1]] [0]\n"
    assert "ImportError: nearkit.KMeans needs scikit-learn" in done.stderr
