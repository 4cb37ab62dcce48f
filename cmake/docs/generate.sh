#!/usr/bin/env bash
# generate.sh BUILD PYTHON writes the API references to BUILD/docs, from the comments in the headers and the docstrings.
set -euo pipefail
build=$(realpath "$1")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
rm -rf "$build/docs"
mkdir -p "$build/docs"

# reference FOLDER SETTING.. runs Doxygen with these settings after the shared ones.
reference() { printf '%s\n' '@INCLUDE = cmake/docs/Doxyfile' "HTML_OUTPUT = $build/docs/$1" "${@:2}" | doxygen -; }

reference cpp 'PROJECT_NAME = "nearkit for C++"' 'INPUT = include/nearkit generators/nearkit' \
  'EXCLUDE = include/nearkit/c.h' 'INPUT_FILTER = "sed -E -f cmake/docs/cpp.sed"'
reference c 'PROJECT_NAME = "nearkit for C"' 'INPUT = include/nearkit/c.h' 'OPTIMIZE_OUTPUT_FOR_C = YES' \
  'INPUT_FILTER = "sed -E -z -f cmake/docs/c.sed"'
# pdoc warns of each class that gives the package as its module.
PYTHONPATH=$build/python "$2" -W "ignore:Cannot determine where" -m pdoc nearkit --docformat numpy --no-show-source \
  --template-directory cmake/docs -o "$build/docs/python"

printf '%s\n' "C++     $build/docs/cpp/namespacenearkit.html" "C       $build/docs/c/c_8h.html" \
  "Python  $build/docs/python/nearkit.html"
