"""The jobs other than k-means. Each module is a suite of its name, with a `run(settings)` that returns Results."""

from peers import cpu
from peers.results import OURS, Results
from peers.sides import Nearkit
from peers.suites import Settings
from peers.table import print_setup


def begin(title: str, settings: Settings, notes: dict[str, str]) -> Results:
    """Prints the setup that all the jobs share, which `notes` add to or amend."""
    setup = {"CPU": cpu.describe(), "threads": str(settings.threads), "timing": f"best of {settings.repeats}, in turns"}
    results = Results(title, setup | {OURS: Nearkit(settings.target).describe()} | notes)
    print_setup(results.title, results.setup)
    return results
