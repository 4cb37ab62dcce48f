#!/usr/bin/env bash
# usage: c_sizes_test.sh COMPILER
# A struct of c.h that begins with its size must grow with any field that is appended, or that size could not tell its
# versions apart.
set -euo pipefail
include=$(dirname "$0")/../../include

names=$(grep -B1 '^  size_t size;' "$include/nearkit/c.h" | sed -n 's/^typedef struct \(.*\) {$/\1/p')
[[ $names == *nearkit_execution* ]]
{
  echo '#include "nearkit/c.h"'
  for name in $names; do
    sed -n "/^typedef struct $name {/,/^}/{s/$name/later_&/; s/^}/char appended; }/; p}" "$include/nearkit/c.h"
    echo "static_assert(sizeof(later_$name) > sizeof($name), \"$name ends in padding\");"
  done
} | "$1" -I "$include" -fsyntax-only -x c++ -
