"""The whole process of `nearkit quantize` against pngquant's: 256 colours, PNG in and out."""

import os
import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from PIL import Image

from peers.jobs import begin
from peers.jobs._color import Pixels, mean_ciede2000, psnr
from peers.results import OURS, BenchError, Case, Check, Results, Run
from peers.sides import output_of
from peers.suites import Settings
from peers.workloads import BUILD

PNGQUANT = "pngquant"
SPACES = ("rgb", "lab")


@dataclass(frozen=True)
class Outcome:
    seconds: float
    psnr: float
    ciede2000: float
    size: int


def _photos(settings: Settings) -> list[Path]:
    data = Path(os.environ.get("NEARKIT_TEST_DATA", BUILD.parents[1] / "shared" / "data"))
    place = settings.photo or data / "photos"
    found = sorted(place.iterdir()) if place.is_dir() else [place]
    photos = [path for path in found if path.suffix in (".png", ".jpg") and settings.wants(path.stem)]
    if not photos:
        raise BenchError(f"there are no pictures in {place}; give one, or a folder of them, with --photo")
    return photos


def _pixels(path: Path) -> Pixels:
    return np.asarray(Image.open(path).convert("RGB"))


def _race(source: Path, dither: bool, settings: Settings) -> dict[str, Outcome]:
    """Each side's best time, in turns, and the quality of its file."""
    outputs = {side: source.with_name(f"{side}.out.png") for side in (PNGQUANT, *SPACES)}
    commands: dict[str, list[object]] = {
        PNGQUANT: [PNGQUANT, "--floyd" if dither else "--nofs", "-o", outputs[PNGQUANT], 256, source]
    }
    for space in SPACES:
        commands[space] = [BUILD / "bin" / "nearkit", "quantize", source, "-k", 256, "-o", outputs[space]]
        commands[space] += ["--space", space, "--threads", settings.threads, "--target", settings.target]
        commands[space] += ["--dither"] if dither else []
    environment = os.environ | {"OMP_NUM_THREADS": str(settings.threads)}
    times: dict[str, list[float]] = {side: [] for side in commands}
    for _ in range(settings.repeats):
        for side, command in commands.items():
            outputs[side].unlink(missing_ok=True)
            start = time.perf_counter()
            output_of(command, environment)
            times[side].append(time.perf_counter() - start)
    before = _pixels(source)
    outcomes = {}
    for side, path in outputs.items():
        after = _pixels(path)
        outcomes[side] = Outcome(
            min(times[side]), psnr(before, after), mean_ciede2000(before, after), path.stat().st_size
        )
    return outcomes


def _checks(mode: str, races: list[dict[str, Outcome]]) -> list[Check]:
    checks = []
    for space in SPACES:
        pairs = [(race[space], race[PNGQUANT]) for race in races]
        speedup = geometric_mean(peer.seconds / ours.seconds for ours, peer in pairs)
        size = max(ours.size / peer.size for ours, peer in pairs)
        checks.append(
            Check(f"{mode}, {space}: speed over pngquant's, geometric mean (the aim is 8)", speedup, 3, False)
        )
        checks.append(Check(f"{mode}, {space}: size over pngquant's, at worst", size, 1.1, True))
    gain = min(race["rgb"].psnr - race[PNGQUANT].psnr for race in races)
    error = max(race["lab"].ciede2000 / race[PNGQUANT].ciede2000 for race in races)
    checks.append(Check(f"{mode}, rgb: PSNR above pngquant's in dB, at worst", gain, 0, False))
    checks.append(Check(f"{mode}, lab: mean CIEDE2000 over pngquant's, at worst", error, 1, True))
    return checks


def run(settings: Settings) -> Results:
    if shutil.which(PNGQUANT) is None:
        raise BenchError("pngquant is not installed")
    photos = _photos(settings)
    version = output_of([PNGQUANT, "--version"]).strip()
    results = begin("Quantize: 256 colours, PNG in and out, the whole process", settings, {PNGQUANT: version})
    print(f"{'':<22}{'':<13}{'time':>10}{'ratio':>9}{'PSNR':>8}{'CIEDE2000':>11}{'bytes':>11}")
    races: dict[str, list[dict[str, Outcome]]] = {"plain": [], "dithered": []}
    with tempfile.TemporaryDirectory() as folder:
        for photo in photos:
            # Without its profile, for which pngquant would convert the colours first.
            source = Path(folder) / "in.png"
            Image.fromarray(_pixels(photo)).save(source)
            for mode, done in races.items():
                done.append(race := _race(source, mode == "dithered", settings))
                runs = {}
                for side, one in race.items():
                    name = side if side == PNGQUANT else f"{OURS} {side}"
                    runs[name] = Run(one.seconds, 255**2 / 10 ** (one.psnr / 10), 0)
                    print(
                        f"{f'{photo.stem}, {mode}' if side == PNGQUANT else '':<22}{name:<13}"
                        f"{1000 * one.seconds:>7.1f} ms{race[PNGQUANT].seconds / one.seconds:>8.2f}x"
                        f"{one.psnr:>8.2f}{one.ciede2000:>11.3f}{one.size:>11,}",
                        flush=True,
                    )
                results.cases.append(Case(photo.stem, f"{mode}; the inertia is the mean squared error", runs))
    for mode, done in races.items():
        results.checks += _checks(mode, done)
    return results
