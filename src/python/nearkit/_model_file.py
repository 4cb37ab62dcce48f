"""The .npz format of docs/reference/formats.md, through NumPy, so that the package needs no zip library of its own."""

import os
import uuid
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from nearkit import _core
from nearkit._arrays import refuse_rounded
from nearkit._cuda import on_host

KMEANS, PER_LABEL = "nearkit.kmeans", "nearkit.per_label"
_NEWEST = {KMEANS: 2, PER_LABEL: 1}

Members: TypeAlias = dict[str, Any]

# Each array's type and number of axes.
_COMMON = {"centers": (np.float64, 2), "counts": (np.int64, 1), "column_names": (np.str_, 1)}
_LAYOUTS: dict[str, dict[str, tuple[type, int]]] = {
    KMEANS: {**_COMMON, "metric": (np.str_, 0), "score": (np.float64, 0)},
    PER_LABEL: {
        **_COMMON,
        "labels": (np.int64, 1),
        "offsets": (np.int64, 1),
        "scores": (np.float64, 1),
        "label_names": (np.str_, 1),
    },
}
# From version 2 on, a k-means model may have both of these.
_SCALING: dict[str, tuple[type, int]] = {"means": (np.float64, 1), "scales": (np.float64, 1)}
_OPTIONAL = {"counts", "column_names", "score", "scores", "label_names"}
_KINDS: dict[type, tuple[str, str]] = {
    np.float64: ("fiu", "float32 or float64"),
    np.int64: ("iu", "integers"),
    np.str_: ("U", "text"),
}

# What zipfile and NumPy raise on bytes that they cannot parse.
_DAMAGE = (ValueError, EOFError, OSError, RuntimeError, MemoryError, zipfile.BadZipFile, zlib.error)


def _member(source: Mapping[str, Any], name: str, dtype: type, axes: int) -> Any:
    if name not in source:
        raise ValueError(f"array '{name}' is missing")
    array = np.asarray(on_host(source[name]))
    kinds, what = _KINDS[dtype]
    if array.ndim != axes:
        raise ValueError(f"array '{name}' has {array.ndim} axes, and should have {axes}")
    if array.dtype.kind not in kinds or (array.dtype.kind == "f" and array.itemsize not in (4, 8)):
        raise ValueError(f"array '{name}' should hold {what}")
    if dtype is np.int64 and array.dtype.kind == "u" and array.max(initial=0) >= 2**63:
        raise ValueError(f"array '{name}' holds {array.max()}, which int64 cannot")
    converted: Any = np.array(array, dtype, order="C")
    if array.dtype.kind in "iu":
        refuse_rounded(f"array '{name}'", array, converted)
    return converted if axes else converted.item()


def _checked(kind: str, version: int, source: Mapping[str, Any]) -> Members:
    layout = _LAYOUTS[kind] | (_SCALING if version >= 2 and any(name in source for name in _SCALING) else {})
    wanted = [name for name in layout if name in source or name not in _OPTIONAL]
    members = {name: _member(source, name, *layout[name]) for name in wanted}
    _core.check_model(**members)
    return {name: value for name, value in members.items() if np.size(value)}


def _check_archive(file: BinaryIO, archive: zipfile.ZipFile) -> None:
    """Without this, damage to the archive's directory could hide an optional array, such as the labels' names."""
    if name := archive.testzip():
        raise ValueError(f"{name!r} fails its checksum")
    if len(set(archive.namelist())) != len(archive.infolist()):
        raise ValueError("two arrays have the same name")
    file.seek(-len(archive.comment) - 12, os.SEEK_END)  # The number of members, in the record that ends the file.
    if int.from_bytes(file.read(2), "little") not in (len(archive.infolist()), 0xFFFF):
        raise ValueError("the archive's directory is not whole")


def _parse(file: BinaryIO) -> tuple[str, Members]:
    if file.read(2) != b"PK":
        raise ValueError("is not a .npz archive")
    file.seek(0)
    try:
        with np.load(file, allow_pickle=False) as archive:
            _check_archive(file, archive.zip)
            kind = _member(archive, "format", np.str_, 0) if "format" in archive else None
            version = _member(archive, "version", np.int64, 0) if kind in _LAYOUTS else None
            if kind is not None and version is not None and 1 <= version <= _NEWEST[kind]:
                return kind, _checked(kind, version, archive)
    except _DAMAGE as error:
        raise ValueError(f"damaged: {error}") from error
    if kind is None or version is None:
        cause = "it has no array 'format'" if kind is None else f"its format is {kind[:64]!r}"
        raise ValueError(f"is not a nearkit model: {cause}")
    if version < 1:
        raise ValueError(f"damaged: its version is {version}")
    raise ValueError(
        f"has version {version} of the format {kind}, and this nearkit reads up to version {_NEWEST[kind]}: "
        "it needs a newer nearkit"
    )


def read(path: str | os.PathLike[str]) -> tuple[str, Members]:
    """Returns the format's name and the checked arrays."""
    with Path(path).open("rb") as file:
        try:
            return _parse(file)
        except ValueError as error:
            raise ValueError(f"{os.fspath(path)}: {error}") from error.__cause__


def _check_padding(texts: list[str]) -> None:
    """As check_npy_texts in src/io/npy.h."""
    longest = max(texts, key=len, default="")
    if len(longest) > 1000 and len(longest) * len(texts) > 2**24:
        raise ValueError(
            f"{longest[:40]!r}... has {len(longest)} characters, and .npy pads all {len(texts)} texts to that length; "
            f"for so many, the limit is {max(1000, 2**24 // len(texts))}"
        )


def write(path: str | os.PathLike[str], kind: str, members: Members) -> None:
    """Replaces the file whole or not at all, and keeps its owner and permissions."""
    for name in ("label_names", "column_names"):
        _check_padding(members.get(name, []))
    version = _NEWEST[kind]
    checked = _checked(kind, version, members)
    destination = Path(path).resolve()
    if destination.exists() and not destination.is_file():
        raise OSError(f"{os.fspath(path)}: is not a regular file")
    unfinished = destination.with_name(f".nearkit-{uuid.uuid4().hex}")
    try:
        mode = 0o600 if destination.exists() else 0o666
        with open(unfinished, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            _core.copy_access(path=os.fsencode(destination), descriptor=file.fileno())
            np.savez(file, format=kind, version=np.int64(version), **checked)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(destination)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        unfinished.unlink(missing_ok=True)
