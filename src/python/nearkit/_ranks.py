"""An mpi4py communicator or a torch.distributed process group, as the ranks of one fit."""

import contextlib
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from nearkit import _core
from nearkit._arrays import Integers


def _connect(group: Any) -> tuple[int, int, Callable[[Integers], None]]:
    """This rank, the number of ranks, and a function that replaces each word by its sum over them."""
    if (mpi := sys.modules.get("mpi4py.MPI")) and isinstance(group, mpi.Comm):
        if group == mpi.COMM_NULL or group.Is_inter():
            raise ValueError("group: it must be an intracommunicator that this process is in")
        return group.Get_rank(), group.Get_size(), lambda words: group.Allreduce(mpi.IN_PLACE, words, mpi.SUM)

    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not isinstance(group, getattr(distributed, "ProcessGroup", ())):
        raise TypeError(f"group is {group!r}, but must be an mpi4py communicator or a torch.distributed process group")
    backend = distributed.get_backend(group)
    device = "cuda" if "nccl" in backend and "gloo" not in backend else "cpu"

    def add_up(words: Integers) -> None:
        host = sys.modules["torch"].from_numpy(words)
        sums = host.to(device)
        distributed.all_reduce(sums, group=group)
        host.copy_(sums)

    return distributed.get_rank(group), distributed.get_world_size(group), add_up


@contextlib.contextmanager
def together(group: object) -> Iterator["_core.Ranks | None"]:
    """If the block raises on one rank, it raises on all, so that none waits for ever. None is one process."""
    if group is None:
        yield None
        return
    rank, size, add_up = _connect(group)
    machines = np.zeros(size, np.int64)
    machines[rank] = zlib.crc32(os.fsencode(os.uname().nodename))
    add_up(machines)
    ranks = _core.Ranks(rank, size, int(np.sum(machines == machines[rank])), add_up)
    try:
        yield ranks
    except BaseException as error:
        is_bad_input = isinstance(error, ValueError)
        message = f"rank {rank}: {error if is_bad_input else repr(error)}"
        with contextlib.suppress(Exception):  # This rank's own error says more.
            ranks.finish(message.encode(errors="replace").decode(), is_bad_input)
        raise
    ranks.finish(None, False)
