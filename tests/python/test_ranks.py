"""kmeans over a group of real processes, each of which runs this file as a script."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import nearkit

RANKS = 3


def run_rank(group: Any, rank: int, folder: Path) -> None:
    """Rank 1 has no rows. A fit comes last, to show that the failures left the group in step."""
    rows = np.random.default_rng(0).random((900, 40), np.float32)
    weights = np.arange(900.0)
    own = [slice(0, 500), slice(0, 0), slice(500, 900)][rank]

    def fit(data: Any = rows[own], k: int = 6, **options: Any) -> nearkit.KMeansResult:
        return nearkit.kmeans(data, k, group=group, max_iter=5, **options)

    def stop(stage: str, *_: int) -> None:
        if stage == "iterating" and rank == 2:
            raise KeyError("stop")

    bad = rows.copy()
    bad[607, 3] = np.nan
    with pytest.raises(ValueError, match="data: row 607, column 3 is NaN"):
        fit(bad[own])
    with pytest.raises(ValueError, match="data: shard 1: row 7, column 3 is NaN"):
        fit(nearkit.Shards([bad[own][:100], bad[own][100:]]))
    with pytest.raises(ValueError, match="k or the options differ"):
        fit(k=2 + rank)
    with pytest.raises(TypeError if rank == 1 else RuntimeError, match="elements must be numbers"):
        fit(np.array([["text"]]) if rank == 1 else rows[own])
    with pytest.raises(KeyError if rank == 2 else RuntimeError, match="stop"):
        fit(progress=stop)

    shards = nearkit.Shards(np.array_split(rows[own], 2) if rank != 1 else [])
    for ours, whole in [
        (fit(weights=weights[own]), nearkit.kmeans(rows, 6, max_iter=5, weights=weights)),
        (fit(shards, init=rows[:6]), nearkit.kmeans(rows, 6, max_iter=5, init=rows[:6])),
        (fit(shards if rank else rows[own], checkpoint=folder / "state"), nearkit.kmeans(rows, 6, max_iter=5)),
    ]:
        assert np.array_equal(ours.centers, whole.centers)
        assert np.array_equal(ours.labels, whole.labels[own])
        assert np.array_equal(ours.counts, whole.counts)
        assert ours.inertia == whole.inertia
    (folder / f"done-{rank}").touch()


def test_mpi4py(mpirun: Callable[..., None], tmp_path: Path) -> None:
    pytest.importorskip("mpi4py")
    mpirun(RANKS, sys.executable, "-m", "mpi4py", __file__, tmp_path)
    assert len(list(tmp_path.glob("done-*"))) == RANKS


def test_torch(tmp_path: Path) -> None:
    pytest.importorskip("torch.distributed")
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    ranks = [subprocess.Popen([sys.executable, __file__, tmp_path, str(i)], env=environment) for i in range(RANKS)]
    try:
        assert [rank.wait(200) for rank in ranks] == [0] * RANKS
    finally:
        for rank in ranks:
            rank.kill()
    assert len(list(tmp_path.glob("done-*"))) == RANKS


def test_another_object_is_no_group() -> None:
    with pytest.raises(TypeError, match="must be an mpi4py communicator"):
        nearkit.kmeans([[1.0]], 1, group=3)


if __name__ == "__main__" and len(sys.argv) == 2:
    from mpi4py import MPI

    run_rank(MPI.COMM_WORLD, MPI.COMM_WORLD.rank, Path(sys.argv[1]))
elif __name__ == "__main__":
    from torch import distributed

    distributed.init_process_group("gloo", f"file://{sys.argv[1]}/store", world_size=RANKS, rank=int(sys.argv[2]))
    run_rank(distributed.group.WORLD, int(sys.argv[2]), Path(sys.argv[1]))
    distributed.destroy_process_group()
