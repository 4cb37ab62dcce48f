import json
import os
import subprocess
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray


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
