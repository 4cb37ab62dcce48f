"""The threads of a call that asks for none, and threadpoolctl's say in them."""

import contextlib
import os
from pathlib import Path

from nearkit import _core

_limit: int | None = None  # threadpoolctl's, for the whole process.


def _from_openmp() -> int:
    """joblib shares out the CPUs among its workers through OpenMP's variable. The library reads its own."""
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(limit) if limit.isdecimal() and not os.environ.get("NEARKIT_THREADS") else 0


def default_threads() -> int:
    """0 leaves the choice to the library."""
    return _limit or _from_openmp()


def _unlimited_threads() -> int:
    return _from_openmp() or _core.default_threads()


with contextlib.suppress(ImportError):  # It is optional, and has taken other libraries since version 3.2.
    from threadpoolctl import LibController, register

    class _Controller(LibController):  # type: ignore[misc]
        user_api = internal_api = "nearkit"
        filename_prefixes = (Path(_core.__file__).name,)
        check_symbols = ("nearkit_python_module",)

        def get_num_threads(self) -> int:
            return _limit or _unlimited_threads()

        def set_num_threads(self, num_threads: int) -> None:
            """threadpoolctl ends a limit by setting the earlier number. Calls then follow the variables again."""
            global _limit
            _limit = None if num_threads < 1 or num_threads == _unlimited_threads() else num_threads

        def get_version(self) -> str:
            return _core.version

    register(_Controller)
