import json
import os
import shutil
import subprocess
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray


def pytest_configure() -> None:
    """Where the tools are required, no test may skip for want of one. PyTorch is too large to require."""
    if "NEARKIT_REQUIRE_TOOLS" not in os.environ:
        return
    missing = [package for package in ("mpi4py", "pandas", "polars", "pyarrow") if find_spec(package) is None]
    missing += [program for program in ("mpirun", os.getenv("NEARKIT_TOOL", "nearkit")) if not shutil.which(program)]
    if missing:
        raise pytest.UsageError(f"these are required, but missing: {', '.join(missing)}")


@pytest.fixture
def rows() -> NDArray[np.float64]:
    """Whole numbers that every element type holds."""
    return np.random.default_rng(0).integers(0, 100, (300, 5)).astype(np.float64)


@pytest.fixture
def tool() -> Callable[..., Any]:
    """Runs the command-line tool, and returns its JSON object."""
    if "NEARKIT_TOOL" not in os.environ:
        pytest.skip("NEARKIT_TOOL does not name the tool")

    def run(*arguments: object) -> Any:
        command = [os.environ["NEARKIT_TOOL"], *map(str, arguments), "--json"]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    return run


@pytest.fixture
def mpirun() -> Callable[..., None]:
    """Runs a program on that many ranks, which talk through shared memory."""
    if not shutil.which("mpirun"):
        pytest.skip("there is no mpirun")
    settings = {"pml": "ob1", "btl": "self,vader", "btl_vader_single_copy_mechanism": "none"}
    settings |= {"mpi_yield_when_idle": "1", "rmaps_base_oversubscribe": "1"}
    environment = os.environ | {f"OMPI_MCA_{name}": value for name, value in settings.items()}
    environment |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}

    def run(ranks: int, *command: object) -> None:
        subprocess.run(["mpirun", "-n", str(ranks), *map(str, command)], env=environment, check=True, timeout=200)

    return run
