"""The groups of kernels that the build lists, the values worth trying for each, and the schedule file."""

import itertools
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
    emit: str  # What Halide writes, for the target's script `assemble`.
    parameters: Parameters
    rules: list[str]  # As generators/kernel_rules.cmake has them.

    @property
    def name(self) -> str:
        return f"{self.kernel}/{self.variant or 'plain'}/{self.type}/{self.target}"


@dataclass(frozen=True)
class Group:
    name: str
    target: str
    rows: list[Row]  # The search times the first, and the last race all of them.
    defaults: Parameters
    space: str  # As generators/kernel_spaces.cmake has it, with "|" between the strings.

    def moves(self) -> list[list[Parameters]]:
        """For each set of parameters that are varied together, all their combinations."""
        sets = [parse_parameters(words.replace(",", "/")) for words in self.space.split("|")]
        return [
            [
                dict(zip(lists, values, strict=True))
                for values in itertools.product(*(v.split("/") for v in lists.values()))
            ]
            for lists in sets
        ]

    def searched(self, parameters: Parameters) -> Parameters:
        return {key: value for key, value in parameters.items() if any(key in move[0] for move in self.moves())}

    def broken_rules(self, parameters: Parameters) -> list[str]:
        def holds(values: Parameters, left: str, relation: str, right: str) -> bool:
            a, b = (int(values.get(word, word)) for word in (left, right))
            return min(a, b) > 0 and {"divides": b % a == 0, "equals": a == b, "at_most": a <= b}[relation]

        changes = self.searched(parameters)
        return sorted({r for row in self.rows for r in row.rules if not holds(row.parameters | changes, *r.split())})


def parse_parameters(text: str) -> Parameters:
    return dict(word.split("=", 1) for word in text.replace(",", " ").split())


def format_parameters(parameters: Parameters) -> str:
    return " ".join(f"{key}={value}" for key, value in parameters.items())


def read_groups(build: Path) -> list[Group]:
    groups: dict[tuple[str, str], Group] = {}
    for line in (build / "generated" / "groups.tsv").read_text().splitlines():
        name, target, family, kernel, variant, element_type, halide, emit, parameters, space, rules = line.split("\t")
        values, own_rules = parse_parameters(parameters), [rule.strip() for rule in rules.split(",") if rule]
        row = Row(family, kernel, variant, element_type, target, halide, emit, values, own_rules)
        groups.setdefault((name, target), Group(name, target, [], values, space)).rows.append(row)
    return list(groups.values())


def save_winner(path: Path, group: Group, parameters: Parameters) -> None:
    """Replaces the group's row, and keeps the others."""
    old = path.read_text() if path.exists() else ""
    rows = {(name, target): rest for name, target, rest in re.findall(r"^tuned\((\S+) (\S+) (.*)\)$", old, re.M)}
    rows[group.name, group.target] = format_parameters(group.searched(parameters))
    lines = [f"tuned({name} {target} {rest})\n" for (name, target), rest in sorted(rows.items())]
    unfinished = path.with_suffix(".part")
    unfinished.write_text(_HEADER + "".join(lines))
    unfinished.replace(path)
