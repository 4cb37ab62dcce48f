"""The commands, flags, choices and JSON keys of release 0.1, on the tool that NEARKIT_TOOL names.

What is expected of a JSON value is written as:

    a type          any value of that type; float takes every number
    a dict          an object with at least these keys
    [one]           a list that is not empty, and whose items all match
    a tuple         a list whose items match these in turn
    anything else   that value, with its type
"""

import json
import os
import struct
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path
from typing import Any

TOOL = Path(os.environ["NEARKIT_TOOL"]).resolve()
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("NEARKIT_")}
ENVIRONMENT["NEARKIT_PROFILE"] = "none"

COMMANDS = "kmeans train predict nearest quantize interpolate kl info check tune"
COMMON = "--threads 2 --target baseline --memory 1.5G --profile none --quiet"
TABLE = "--columns x,y --header 1 --decimal point"
FIT = "--candidates 2 --n-init 2 --max-iter 5 --min-improvement 0 --tol 1e-9 --weights threes.csv --seed 1"


def png(width: int, height: int, grey: list[int]) -> bytes:
    def chunk(name: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))

    lines = b"".join(bytes([0, *grey[at : at + width]]) for at in range(0, len(grey), width))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(lines)) + chunk(b"IEND", b"")


INPUTS = {
    # Two pairs of rows. Each row is at a distance of 1 from the mean of its pair.
    "rows.csv": b"x,y\n1,1\n1,3\n11,1\n11,3\n",
    "centers.csv": b"x,y\n1,2\n11,2\n",
    "labelled.csv": b"x,y,number,text\n1,1,3,left\n1,3,3,left\n11,1,7,right\n11,3,7,right\n",
    "commas.csv": b"1,5;1\n1,5;3\n",
    "threes.csv": b"3\n3\n3\n3\n",
    "halves.csv": b"-0.6931471805599453,-0.6931471805599453\n" * 2,
    "certain.csv": b"0,-inf\n" * 2,
    "mask.csv": b"1\n0\n",
    "a.png": png(3, 2, [10, 11, 12, 200, 201, 202]),
    "b.png": png(3, 2, [10, 11, 12, 200, 201, 202]),
}


def faults(actual: Any, expected: Any, path: str = "") -> list[str]:
    if isinstance(expected, dict) and isinstance(actual, dict):
        missing = [f"{path}/{key} is missing" for key in expected if key not in actual]
        pairs = [(key, actual[key], expected[key]) for key in expected if key in actual]
    elif isinstance(expected, list) and isinstance(actual, list) and actual:
        missing, pairs = [], [(at, item, expected[0]) for at, item in enumerate(actual)]
    elif isinstance(expected, tuple) and isinstance(actual, list) and len(actual) == len(expected):
        missing, pairs = [], [(at, item, expected[at]) for at, item in enumerate(actual)]
    else:
        kind = expected if isinstance(expected, type) else type(expected)
        has_type = type(actual) is kind or (kind is float and type(actual) is int)
        matches = has_type and (expected is kind or actual == expected)
        return [] if matches else [f"{path} is {actual!r}, and was {expected!r}"]
    return missing + [fault for key, item, wanted in pairs for fault in faults(item, wanted, f"{path}/{key}")]


class Tool(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, contents in INPUTS.items():
            (self.folder / name).write_bytes(contents)

    def output(self, line: str, status: int = 0) -> str:
        command = [TOOL, *line.split()]
        done = subprocess.run(command, cwd=self.folder, env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True)
        self.assertEqual(done.returncode, status, f"nearkit {line}: {done.stderr.decode()}")
        return done.stdout.decode()

    def expect(self, line: str, keys: dict[str, Any], writes: str = "", status: int = 0) -> None:
        """Runs the line with --json and the options of every command. `writes` names the files that it must leave."""
        actual = json.loads(self.output(f"{line} --json {COMMON}", status))
        expected = {"target": "baseline", "seconds": float, "warnings": list, **keys}
        self.assertEqual(faults(actual, expected), [], f"nearkit {line}")
        self.assertEqual([name for name in writes.split() if not (self.folder / name).is_file()], [], f"nearkit {line}")

    def test_help_and_version(self) -> None:
        self.assertRegex(self.output("--version"), r"^nearkit \d+\.\d+\.\d+")
        for flag in ("-h", "--help"):
            overview = self.output(flag)
            for command in COMMANDS.split():
                self.assertIn(command, overview)
                self.assertIn("--json", self.output(f"{command} {flag}"))

    def test_common_options(self) -> None:
        before_the_command = json.loads(self.output(f"--json {COMMON} kmeans rows.csv -k 2"))
        self.assertEqual(faults(before_the_command, {"target": "baseline", "inertia": 4.0}), [])
        self.assertEqual(self.output("kmeans rows.csv -k2 --quiet --threads=0 --target=auto --memory 512M"), "")
        self.output("kmeans rows.csv -k 2 --target gpu")
        warned = json.loads(self.output("kmeans rows.csv -k 2 --profile missing --json"))
        self.assertEqual(faults(warned, {"warnings": [str]}), [])

    def test_exit_status(self) -> None:
        self.output("kmeans missing.csv -k 2", status=1)
        self.output("kmeans rows.csv -k 2 --no-such-flag", status=2)

    def test_kmeans(self) -> None:
        keys = {"rows": 4, "columns": 2, "streamed": False, "ranks": 1, "resumed": False, "inertia": 12.0}
        keys |= {"iterations": int, "converged": True, "scores": [float], "counts": (2, 2)}
        line = f"kmeans labelled.csv -k 2 --init k-means++ --metric l2 {FIT} {TABLE} --checkpoint state"
        outputs = "--centers c.npy --labels l.csv --model m.npz --plot p.png"
        self.expect(f"{line} --checkpoint-every 0 {outputs}", keys, writes="state c.npy l.csv m.npz p.png")
        self.expect(line, {"resumed": True})
        self.expect("kmeans rows.csv -k 4 --init random --metric cosine", {"counts": (1, 1, 1, 1)})
        self.expect("kmeans rows.csv -k 2 --init centers.csv", {"scores": [1.0]})
        self.expect("kmeans commas.csv -k 1 --header none --decimal comma", {"rows": 2, "inertia": 2.0})

    def test_train_and_predict_a_classifier(self) -> None:
        for column, init, labels in (("number", "k-means++", (3, 7)), ("text", "random", ("left", "right"))):
            truth, model = f"labelled.csv:{column}", f"{column}.npz"
            fitted = tuple({"label": label, "count": 2, "centers": 1, "score": 1.0} for label in labels)
            self.expect(
                f"train labelled.csv {truth} --per-label 1 --model {model} --init {init} {FIT} {TABLE}",
                {"rows": 4, "columns": 2, "labels": fitted},
            )
            keys = {"rows": 4, "columns": 2, "streamed": False, "accuracy": 1.0}
            keys["labels"] = tuple({"label": label, "count": 2} for label in labels)
            keys["confusion"] = tuple({"truth": label, "predicted": label, "count": 2} for label in labels)
            outputs = f"--labels {column}.csv --probabilities {column}.npy"
            line = f"predict {model} labelled.csv --truth {truth} {outputs} {TABLE}"
            self.expect(line, keys, writes=f"{column}.csv {column}.npy")

    def test_predict_clusters(self) -> None:
        self.output("kmeans rows.csv -k 2 --init centers.csv --model m.npz")
        keys = {"rows": 4, "columns": 2, "streamed": False, "accuracy": 0.0, "purity": 1.0}
        keys["labels"] = ({"label": 0, "count": 2}, {"label": 1, "count": 2})
        self.expect("predict m.npz rows.csv --truth labelled.csv:number", keys)

    def test_nearest(self) -> None:
        keys = {"rows": 4, "columns": 2, "streamed": False, "queries": 2, "k": 3}
        for metric in ("l2", "cosine", "dot"):
            line = f"nearest rows.csv centers.csv -k 3 --metric {metric} --indices i.npy --distances d.csv {TABLE}"
            self.expect(line, keys, writes="i.npy d.csv")

    def test_quantize(self) -> None:
        picture = {"width": 3, "height": 2, "colors": 2, "psnr": float, "iterations": int}
        picture |= {"input_bytes": len(INPUTS["a.png"]), "output_bytes": int}
        self.expect(
            "quantize a.png -k 2 -o q.png --space rgb --palette p.json --max-iter 5 --seed 1",
            {**picture, "scores": [float], "counts": (3, 3)},
            writes="q.png",
        )
        color = dict.fromkeys(["index", "red", "green", "blue", "alpha", "pixels"], int) | {"hex": str, "share": 0.5}
        palette = json.loads((self.folder / "p.json").read_text())
        self.assertEqual(faults(palette, {"version": 1, "colors": [color]}), [])
        self.expect("quantize a.png -k 2 -o q.jpg --space lab --dither --palette p.csv", picture, writes="q.jpg p.csv")
        self.expect("quantize a.png -k 6 -o whole.png", {"psnr": None})

        done = [{"input": name, "output": f"out/{name}", **picture} for name in ("a.png", "b.png")]
        files = (*done, {"input": "missing.png", "error": str})
        self.expect("quantize a.png b.png missing.png -k 2 -o out", {"files": files}, writes="out/b.png", status=1)

    def test_interpolate(self) -> None:
        means = "interpolate labelled.csv --columns x,y,number"
        options = "-k 2 --power 2 --mode mean --radius 2 --header 1 --decimal point"
        keys = {"points": 4, "queries": 3, "no_data": 1, "bounds": (-4.0, 1.0, 16.0, 3.0)}
        self.expect(f"{means} --size 3x1 --bounds=-4,1,16,3 {options} -o grid.asc", keys, writes="grid.asc")
        self.expect(f"{means} --at centers.csv --lonlat -o at.csv", {"queries": 2, "no_data": 0}, writes="at.csv")
        self.expect(
            "interpolate labelled.csv --columns x,y,text --size 2x2 --mode majority -o map.png",
            {"no_class": -9999, "classes": ({"code": 0, "text": "left"}, {"code": 1, "text": "right"})},
            writes="map.png",
        )

    def test_kl(self) -> None:
        keys = {"rows": 2, "columns": 2, "kl_divergence": float, "kl_min": float, "kl_max": float}
        for reduction in ("mean", "sum", "none"):
            self.expect(
                f"kl certain.csv halves.csv --reduction {reduction} --direction forward -o v.csv --gradient g.npy",
                {**keys, "kl_direction": "forward", "kl_symmetric": False},
                writes="v.csv g.npy",
            )
        self.expect(
            "kl certain.csv halves.csv --symmetric --clip 5 --logits --mask mask.csv --bfloat16",
            {**keys, "kl_symmetric": True},
        )
        self.expect(
            "kl certain.csv halves.csv --direction reverse",
            {"kl_direction": "reverse", **dict.fromkeys(["kl_divergence", "kl_min", "kl_max"], "Infinity")},
        )

    def test_info(self) -> None:
        target = {"name": str, "kind": str, "available": bool, "description": str}
        self.expect("info", {"version": str, "targets": [target]})

    def test_check(self) -> None:
        outcome = {"target": str, "compared": int, "mismatches": 0, "first_mismatch": str, "seconds": float}
        kernel = dict.fromkeys(["kernel", "variant", "type", "shape"], str) | outcome
        self.expect("check", {"mismatches": 0, "kernels": [kernel]})

        self.output("interpolate labelled.csv --columns x,y,number --size 2x2 -o grid.npy --save-case case.npz")
        keys = {"mismatches": 0, "cases": [{"case": "case.npz", **outcome}]}
        self.expect("check case.npz --diff diff.png", keys, writes="diff.png")
        self.expect("check case.npz case.npz", keys)

    def test_tune(self) -> None:
        keys = {"profile": "first", "candidates": int, "kmeans_speedup": float, "nearest_speedup": float}
        self.expect(f"tune rows.csv -k 2 --seconds 0 -o first {TABLE}", keys, writes="first")
        self.expect("tune rows.csv -k 2 --seconds 0 --start first -o second", {"profile": "second"}, writes="second")


if __name__ == "__main__":
    unittest.main()
