"""The modelled speed-up of a default fit on many cores. bench/cores/main.cpp describes the model."""

import json

from peers import workloads
from peers.jobs import begin
from peers.results import Case, Check, Results, Run
from peers.sides import output_of
from peers.suites import Settings

# The cores, and the least speed-up on them.
_TARGETS = {"flights-k100": (16, 12), "cities-k1000": (16, 8), "weights-k16": (16, 8), "sentences-k1000": (64, 36)}


def run(settings: Settings) -> Results:
    settings.select([], extras=list(_TARGETS))
    results = begin("A default fit on many cores, modelled", settings, {"threads": "one, which plays them all"})
    for whole in [*workloads.standard(settings.photo), workloads.sentences(100_000, 1000)]:
        if whole.name not in _TARGETS or not settings.wants(whole.name):
            continue
        workload, (cores, least) = whole.scaled(settings.scale), _TARGETS[whole.name]
        rows = workload.load()
        matrix = [workload.data(), rows.dtype, "C" if rows.flags.c_contiguous else "F", *rows.shape]
        program = workloads.BUILD / "bin" / "nearkit-cores"
        model = json.loads(output_of([program, *matrix, workload.k, cores, settings.repeats, settings.target]))
        one, many = model["one_core"], model["many_cores"]
        print(
            f"{whole.name:<18}{one:.3f} s on one core and {many:.4f} s on {cores}, of which {model['serial']:.4f} s "
            f"are serial, in {model['rounds']:,} parallel rounds",
            flush=True,
        )
        runs = {"one core": Run(one, 0, 0), f"{cores} cores, modelled": Run(many, 0, 0)}
        results.cases.append(Case(whole.name, workload.describe(), runs))
        results.checks.append(Check(f"{whole.name}, modelled on {cores} cores", one / many, least, at_most=False))
    return results
