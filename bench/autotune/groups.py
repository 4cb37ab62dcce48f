"""The groups of kernels that the build lists, the values worth trying for each, and the schedule file."""

import re
from dataclasses import dataclass
from pathlib import Path

Parameters = dict[str, str]

_HEADER = "# Written by ./dev autotune. A row overrides the kernel table's parameters for one group on one target.\n"


@dataclass(frozen=True)
class Row:
    family: str
    kernel: str
    variant: str
    type: str
    target: str
    halide_target: str

    @property
    def name(self) -> str:
        return f"{self.kernel}/{self.variant or 'plain'}/{self.type}/{self.target}"


@dataclass(frozen=True)
class Group:
    name: str
    target: str
    rows: list[Row]  # The first is the one that is timed.
    defaults: Parameters

    def space(self) -> dict[str, list[int]]:
        """Panels and narrow tiles have to divide the sizes that the driver pads to, and wide tiles their block."""
        halide_target = self.rows[0].halide_target
        lanes = 16 if "avx512" in halide_target else 8 if "avx2" in halide_target else 4
        if self.rows[0].family == "narrow":
            return {"tile": [n * lanes for n in (1, 2, 4)], "panel": [1, 2, 4, 8]}
        widest = 64 if self.name.startswith("neighbor") else 32
        panels = [n * lanes for n in (1, 2, 4) if n * lanes <= widest]
        return {"tile": [2, 4, 6, 8, 12], "panel": panels, "block": [48, 96, 192]}


def parse_parameters(text: str) -> Parameters:
    return dict(word.split("=", 1) for word in text.replace(",", " ").split())


def format_parameters(parameters: Parameters) -> str:
    return " ".join(f"{key}={value}" for key, value in parameters.items())


def read_groups(build: Path) -> list[Group]:
    groups: dict[tuple[str, str], Group] = {}
    for line in (build / "generated" / "groups.tsv").read_text().splitlines():
        name, target, family, kernel, variant, element_type, halide_target, parameters = line.split("\t")
        group = groups.setdefault((name, target), Group(name, target, [], parse_parameters(parameters)))
        group.rows.append(Row(family, kernel, variant, element_type, target, halide_target))
    return list(groups.values())


def save_winner(path: Path, group: Group, parameters: Parameters) -> None:
    """Replaces the group's row, and keeps the others."""
    old = path.read_text() if path.exists() else ""
    rows = {(name, target): rest for name, target, rest in re.findall(r"^tuned\((\S+) (\S+) (.*)\)$", old, re.M)}
    rows[group.name, group.target] = format_parameters({key: parameters[key] for key in group.space()})
    lines = [f"tuned({name} {target} {rest})\n" for (name, target), rest in sorted(rows.items())]
    unfinished = path.with_suffix(".part")
    unfinished.write_text(_HEADER + "".join(lines))
    unfinished.replace(path)
