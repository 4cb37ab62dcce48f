"""The tool on folders of shards, and on the formats that embeddings come in."""

import gzip
import json
import os
import resource
import struct
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import nearkit

Array = NDArray[Any]
Tool = Callable[..., Any]


@pytest.fixture(autouse=True)
def scratch(tmp_path: Path, monkeypatch: pytest.MonkeyPatch, tool: Tool) -> None:
    monkeypatch.chdir(tmp_path)
    Path("set").mkdir()


def refusal(*arguments: str, status: int = 1) -> str:
    done = subprocess.run([os.environ["NEARKIT_TOOL"], *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr.removeprefix("nearkit: ")


def framed(header: object, values: bytes) -> bytes:
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + values


def tensors(**named: tuple[str, Array]) -> bytes:
    header: dict[str, object] = {"__metadata__": {"format": "pt"}}
    values = b""
    for name, (dtype, array) in named.items():
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [len(values), len(values) + array.nbytes]}
        values += array.tobytes()
    return framed(header, values)


def counted(array: Array) -> bytes:
    return struct.pack("<II", *array.shape) + array.tobytes()


def assert_fits_as(tool: Tool, path: str, rows: Array, *options: str) -> Any:
    report = tool("kmeans", path, "-k", 4, "--centers", "centers.npy", "--labels", "labels.npy", *options)
    fit = nearkit.kmeans(rows, 4)
    assert np.array_equal(np.load("centers.npy"), fit.centers)
    assert np.array_equal(np.load("labels.npy"), fit.labels)
    return report


def write_shards(rows: Array) -> None:
    """In every kind of layout, among files that are no shards."""
    rows = rows.astype(np.float32)
    np.save("set/part-1.npy", np.asfortranarray(rows[:70]))
    np.save("set/part-2.npy", rows[70:71].astype(">f4"))
    np.save("set/part-3.npy", rows[:0])
    Path("set/part-9.fbin").write_bytes(counted(rows[71:150]))
    np.insert(rows[150:200].view(np.int32), 0, rows.shape[1], axis=1).tofile("set/part-10.fvecs")
    Path("set/part-011.safetensors").write_bytes(tensors(x=("F32", rows[200:])))
    for other in ("README.md", "._part-1.npy"):
        Path("set", other).write_text("no array")


def test_a_folder_is_its_shards_end_to_end(tool: Tool, rows: Array) -> None:
    write_shards(rows)
    assert assert_fits_as(tool, "set", rows)["streamed"]
    assert_fits_as(tool, "set/", rows[:, [4, 0, 1]], "--columns", "4,0,1")
    tool("nearest", "set", "set", "-k", 3, "--indices", "hits.npy")
    assert np.array_equal(np.load("hits.npy"), nearkit.nearest(rows, rows, 3)[1])
    tool("nearest", "set", "-k", 3, "--indices", "hits.npy")
    assert np.array_equal(np.load("hits.npy"), nearkit.nearest(rows, None, 3)[1])


def test_a_folder_gives_labels_and_weights(tool: Tool, rows: Array) -> None:
    rows[:, 2] %= 3
    for i, part in enumerate(np.split(rows, 3)):
        np.save(f"set/{i}.npy", part)
    np.save("one.npy", rows)
    for command in ("train {0} {0}:2 --per-label 2 --model m.npz", "kmeans {0} -k 3 --weights {0}:2"):
        shards, one = (
            tool(*command.format(path).split()) | {"seconds": 0, "streamed": 0} for path in ("set", "one.npy")
        )
        assert shards == one


def test_a_folder_splits_over_ranks(mpirun: Tool, rows: Array) -> None:
    program = Path(os.environ["NEARKIT_TOOL"]).with_name("nearkit-mpi")
    if not program.exists():
        pytest.skip("nearkit-mpi is not built")
    write_shards(rows)
    mpirun(2, program, "kmeans", "set", "-k", 4, "--labels", "labels.npy")
    assert np.array_equal(np.load("labels.npy"), nearkit.kmeans(rows, 4).labels)


def test_a_folder_may_exceed_the_memory_and_the_open_files(tool: Tool) -> None:
    rows = np.random.default_rng(0).random((100_000, 64), np.float32)
    for i, part in enumerate(np.split(rows, 200)):
        np.save(f"set/{i}.npy", part)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, limits[1]))
    try:
        report = tool("kmeans", "set", "-k", 4, "--max-iter", 2, "--memory", "16M", "--threads", 2)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert report["inertia"] == nearkit.kmeans(rows, 4, max_iter=2).inertia
    assert "memory" in refusal("nearest", "set", "-k", "1", "--memory", "16M")


def test_errors_name_the_shard(rows: Array) -> None:
    fit = ("kmeans", "set", "-k", "2")
    assert refusal(*fit).startswith("set: is a folder without .npy")
    Path("set/a.parquet").touch()
    assert "nearkit.Shards.parquet" in refusal(*fit)
    np.save("set/a.npy", rows)
    np.save("set/b.npy", rows[:, :4])
    assert refusal(*fit) == "set/b.npy: has 4 columns, but a.npy has 5\n"
    np.save("set/b.npy", rows.astype(np.int8))
    assert refusal(*fit) == "set/b.npy: has int8, but a.npy has float64\n"
    rows[7, 3] = np.nan
    np.save("set/b.npy", rows)
    for command in (fit, ("nearest", "set", "-k", "1")):
        assert refusal(*command).startswith("set: b.npy: row 7, column 3 is NaN")
    assert "input" in refusal(*fit, "--centers", "set/a.npy", status=2)
    Path("set/c.npy.gz").write_bytes(gzip.compress(Path("set/a.npy").read_bytes()))
    assert refusal(*fit).startswith("set/c.npy.gz: is truncated, compressed")
    os.truncate("set/b.npy", 1000)
    assert refusal(*fit).startswith("set/b.npy: is truncated")


@pytest.mark.parametrize(
    ("dtype", "kind"), [("F16", "<f2"), ("F64", "<f8"), ("I8", "i1"), ("U32", "<u4"), ("BF16", "")]
)
def test_a_tensor_is_picked_by_name(tool: Tool, rows: Array, dtype: str, kind: str) -> None:
    rows = rows - 50 if dtype != "U32" else rows * 2**25
    stored = rows.astype(kind) if kind else (rows.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    file = tensors(odd=("U8", np.ones(3, np.uint8)), x=(dtype, stored), last=("F8_E4M3", np.ones(2, np.uint8)))
    Path("set/a.safetensors").write_bytes(file)
    Path("packed").write_bytes(gzip.compress(file))
    for path in ("set/a.safetensors:x", "set:x", "packed:x"):
        assert_fits_as(tool, path, rows)


def test_a_large_tensor_is_streamed(tool: Tool, rows: Array) -> None:
    Path("a.safetensors").write_bytes(tensors(**{"n" * 200_000: ("F64", rows[:1]), "x": ("F64", rows)}))
    assert assert_fits_as(tool, "a.safetensors:x", rows, "--memory", "32M", "--threads", "1")["streamed"]


@pytest.mark.parametrize(("name", "kind"), [("a.fbin", "<f4"), ("a.u8bin", "u1"), ("a.i8bin", "i1")])
def test_counted_binaries(tool: Tool, name: str, kind: str) -> None:
    rows = np.random.default_rng(0).integers(-128, 128, (0x88B1F, 1)).astype(kind)  # It begins as gzip does.
    Path(name).write_bytes(counted(rows))
    assert not assert_fits_as(tool, name, rows)["streamed"]
    rows = rows[:900].reshape(-1, 3)
    Path(name).write_bytes(counted(rows))
    Path(name + ".gz").write_bytes(gzip.compress(counted(rows)))
    assert_fits_as(tool, name + ".gz", rows)
    assert assert_fits_as(tool, name, rows, "--memory", "32M", "--threads", "1")["streamed"]


@pytest.mark.parametrize(("name", "columns", "end"), [("a.txt", 5, b" \n"), ("a.vec", 1, b"\r\n")])
def test_word_vectors(tool: Tool, rows: Array, name: str, columns: int, end: bytes) -> None:
    rows = (rows[:, :columns] - 50) / 7e5
    words = [b"7", b'"', b",", b"#", b"NA", b"a;b", "\N{NO-BREAK SPACE}".encode(), b"cut\xc3", b"</s>", b"'"] * 30
    lines = [b" ".join([word, *(b"%r" % x for x in row)]) for word, row in zip(words, rows.tolist(), strict=True)]
    Path(name).write_bytes(end.join([b"300 %d" % columns, *lines, b""]))
    assert assert_fits_as(tool, name, rows)["warnings"] == []


def test_a_table_that_begins_as_another_format_is_still_a_table(tool: Tool) -> None:
    for text in ("2 1\n3 4\n5 6\n", "PAR1,PAR2\n2,1\n3,4\n5,6\n"):
        Path("a.txt").write_text(text)
        assert tool("kmeans", "a.txt", "-k", 1)["columns"] == 2


def entry(shape: object = (2, 2), offsets: object = (0, 4), dtype: str = "U8") -> dict[str, object]:
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


DAMAGED = [
    ("a.safetensors", b"\xff" * 8 + b"{}", "it claims a header of 18446744073709551615 bytes"),
    ("a.safetensors", b"\1", "ends inside the length"),
    ("a.safetensors", framed([], b""), "no JSON object"),
    ("a", framed({"x": entry()}, b"123"), "claims 4 bytes of tensors, but the file has 3"),
    ("a", framed({"x": entry()}, b"12345"), "goes on after"),
    ("a", framed({"x": entry([2**40, 2**40])}, b"1234"), "more than any file can hold"),
    ("a", framed({"x": entry([3, 2])}, b"1234"), "3 x 2 values in 4 bytes"),
    ("a", framed({"x": entry([-2, -2])}, b"1234"), "shape is no list of counts"),
    ("a", framed({"x": entry(), "y": entry()}, b"1234"), "overlap"),
    ("a", framed({"x": entry(dtype="F8_E5M2")}, b"1234"), "tensor 'x': holds 'F8_E5M2'"),
    ("a", framed({"x": entry(), "y": entry(offsets=[4, 8])}, b"12345678"), "'x', 'y'; pick one as FILE:NAME"),
    ("a:z", framed({"x": entry()}, b"1234"), "has no tensor 'z', only 'x'"),
    ("a.fbin", struct.pack("<II", 10**9, 96) + b"1234", "truncated: the header claims 1000000000 x 96"),
    ("a.u8bin", struct.pack("<II", 1, 2) + b"123", "goes on after"),
    ("a.i8bin", b"123", "ends inside its header"),
    ("a", b"99999999999 3\nw 1 2 3\n", "line 1 claims 99999999999 x 3 values"),
    ("a", b"2 3\nlong_word 1 2 3\n", "claims 2 words, but the file has 1"),
    ("a", b"1 3\nw 1 2 3\nv 1 2 3\n", "goes on after the 1 word"),
    ("a", b"2 3\nw 1 2 3\nv 1 2\n", "line 3 has 2 values after the word 'v'"),
    ("a", b"2 3\nw 1 2 3\nv 1 x 3\n", "line 3, column 1 is 'x'"),
    ("a", b"2 3\nw 1 2 3\nv 1 nan 3\n", "line 3, column 1 is NaN"),
    ("a", b"PAR1\x15\x04\x15\0PAR1", "nearkit.Shards.parquet"),
    ("a", b"\x89HDF\r\n\x1a\n\0\0", "h5py.File"),
]


@pytest.mark.parametrize(("path", "file", "cause"), DAMAGED, ids=[cause for _, _, cause in DAMAGED])
def test_what_cannot_be_read_is_refused_with_its_cause(path: str, file: bytes, cause: str) -> None:
    name = path.partition(":")[0]
    Path(name).write_bytes(file)
    message = refusal("kmeans", path, "-k", "1")
    assert message.startswith(name + ":")
    assert cause in message
