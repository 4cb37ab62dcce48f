"""What is measured, and how it is saved."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

OURS = "nearkit"
PLAIN = "nearkit plain"
# Values of NEARKIT_METHOD: each screen that can come first, and each other method on and off.
FORCED_METHODS = (
    *("int16", "bytes,no-int16", "no-bytes,no-int16"),
    *("bounds", "no-bounds", "boxes", "no-boxes", "collapse", "no-collapse"),
)
DROP_IN = "nearkit.KMeans"  # With scikit-learn's rule for stopping, in place of the library's.
ROW_MAJOR = "float32 rows"  # nearkit, on the same values as row-major float32.
NUMPY = "NumPy"
SKLEARN = "scikit-learn"
EXACT_PEERS = (SKLEARN, "faiss", "AOCL-DA", "oneDAL")
APPROXIMATE_PEERS = ("SuperKMeans",)


class BenchError(Exception):
    """A failure whose message is all that the user needs."""


@dataclass(frozen=True)
class Job:
    data: Path
    k: int
    threads: int
    # With a start, the job is that many of Lloyd's iterations. Without, it is each library's default fit.
    start: Path | None = None
    iterations: int = 0
    seed: int = 0
    # Whether the peers get the array as a user holds it, and pay for any conversion. If not, they get float32 for free.
    as_held: bool = False
    layout: str = ""  # One of generators.LAYOUTS, in which nearkit gets the data.


@dataclass(frozen=True)
class Run:
    seconds: float
    inertia: float
    iterations: float  # A mean, where there are several seeds.


@dataclass
class Case:
    name: str
    description: str
    runs: dict[str, Run]

    def speedup(self) -> float | None:
        """The fastest exact peer's time over ours."""
        times = [run.seconds for side, run in self.runs.items() if side in (*EXACT_PEERS, NUMPY)]
        return min(times) / self.runs[OURS].seconds if times else None


@dataclass(frozen=True)
class Check:
    name: str
    value: float
    bound: float
    at_most: bool

    def holds(self) -> bool:
        return self.value <= self.bound if self.at_most else self.value >= self.bound


@dataclass
class Results:
    title: str
    setup: dict[str, str]
    cases: list[Case] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        try:
            saved = json.loads(path.read_text())
            cases = [
                Case(case["name"], case["description"], {side: Run(**run) for side, run in case["runs"].items()})
                for case in saved["cases"]
            ]
            return Results(saved["title"], saved["setup"], cases, [Check(**check) for check in saved["checks"]])
        except (ValueError, KeyError, TypeError) as error:
            raise BenchError(f"{path} was not written by --out: {error!r}") from error
