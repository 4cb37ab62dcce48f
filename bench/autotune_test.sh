#!/usr/bin/env bash
# autotune_test.sh BUILD PYTHON: a short search from poor parameters tries candidates, and a second run reuses them.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PYTHONPATH=${BASH_SOURCE[0]%/*}
search=("$2" -m autotune --build "$1" --cache "$work" --out "$work/tuned.cmake" --targets baseline --groups products --start "tile=4,panel=1")

"${search[@]}" --seconds 3 2>"$work/first" | grep '^products baseline .*tile='
grep 'tile=4 panel=1: .* us$' "$work/first"
"${search[@]}" --seconds 0 2>"$work/second"
diff <(cut -d ']' -f 2 "$work/first") <(cut -d ']' -f 2 "$work/second")

# It reads the table's rules.
("${search[@]}" --start panel=24 2>&1 || true) | grep "breaks the rule 'panel divides 32'"

# This autoscheduler's kernel refuses very small calls, and must still be checked and timed.
"$2" - "$1" "$work" <<'END'
import sys
from pathlib import Path
from autotune.groups import read_groups
from autotune.workshop import Workshop

build, work = map(Path, sys.argv[1:])
(group,) = (group for group in read_groups(build) if (group.name, group.target) == ("products", "baseline"))
assert Workshop(build, work).time(group.rows[0], group.defaults | {"autoscheduler": "Mullapudi2016"}) > 0
END
