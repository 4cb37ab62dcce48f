#!/usr/bin/env bash
# check.sh CHECK BUILD CMAKE uses a build as an application would, outside the source tree. Status 77 is a skip.
set -euo pipefail
build=$2
cmake=$3
source=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$source/examples/consumer" .

fail() { echo "$*" >&2 && exit 1; }
need() { command -v "$1" >/dev/null || { echo "skipped: no $1" && exit 77; }; }
setting() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

runs_kmeans() {
  "$@" >output
  if ! grep -q '^inertia 5 on' output || ! grep -q '^refused: ' output; then fail "$* printed: $(cat output)"; fi
}

# With the oldest CMake that we support if ./dev has installed it, and with Halide and libpng out of reach.
consume() {
  local old=$build/old-cmake/bin/cmake
  [[ -x $old ]] || old=$cmake
  "$old" --version
  "$old" -S consumer -B consumed -DCMAKE_PREFIX_PATH="$1" -DCMAKE_DISABLE_FIND_PACKAGE_{Halide,PNG}=ON --no-warn-unused-cli
  "$old" --build consumed
  runs_kmeans consumed/consumer
  if ldd consumed/consumer | grep -iE 'halide|png|jpeg|mpi'; then fail "the consumer needs those libraries"; fi
}

exports_only_the_api() {
  nm -DC --defined-only "$1" | cut -d ' ' -f 3- >exports
  grep -q '^nearkit::kmeans(' exports || fail "kmeans is not exported"
  if grep -vE '^(typeinfo (name )?for )?nearkit::' exports || grep -E '^nearkit::detail' exports; then
    fail "those are exported too"
  fi
}

installed() {
  need pkg-config
  "$cmake" --install "$build" --prefix "$work/first"
  mv first moved
  if grep -rlF -e "$source" -e "$work" --include='*.cmake' --include='*.pc' moved; then fail "those hold paths"; fi
  moved/bin/nearkit info
  consume "$work/moved"

  local flags
  read -ra flags <<<"$(PKG_CONFIG_PATH=$(dirname "$(find moved -name nearkit.pc)") pkg-config --cflags --libs nearkit)"
  c++ -std=c++20 consumer/main.cpp "${flags[@]}" -o by_hand
  runs_kmeans env LD_LIBRARY_PATH=moved/lib ./by_hand
}

shared() {
  exports_only_the_api "$build/libnearkit.so"
  c++ -std=c++20 -I "$source/include" consumer/main.cpp -L "$build" -lnearkit -o by_hand
  runs_kmeans env LD_LIBRARY_PATH="$build" ./by_hand
}

kernels() {
  local expected='center (0.50, 2.00) ends at row 1000
center (10.50, 2.00) ends at row 2000
center (20.50, 2.00) ends at row 3000'
  [[ $("$build/bin/nearkit_own_loop") == "$expected" ]] || fail "wrong centers: $("$build/bin/nearkit_own_loop")"
  nm -C "$build/bin/nearkit_own_loop" | sed -n 's/.* nearkit::detail::table::\([a-z_]*\)$/\1/p' >linked
  grep -qx nearest_wide linked || fail "the list of kernels is not right"
  local own='targets|value_range|to_columns|(center|quantize|unit|list)_rows|(nearest|lower_bounds)_(narrow|wide)'
  own+='|loosen_bounds|(squared|cosine)_distances|dot_products|gather|scatter|sequence|scan_(totals|sums)|aggregate|score|quotients'
  if grep -vxE "$own" linked; then fail "those are other jobs' kernels"; fi
}

old_processors() {
  need qemu-x86_64
  [[ $(uname -m) == x86_64 && $(setting NEARKIT_TARGETS) == all ]] || exit 77
  local pair
  # The last has AVX2, but no way for the operating system to save its registers.
  for pair in qemu64:baseline Nehalem:baseline SandyBridge:baseline Haswell:avx2 EPYC:avx2 Haswell,-xsave:baseline; do
    runs_kmeans qemu-x86_64 -cpu "${pair%:*}" "$build/bin/nearkit_consumer" 2>/dev/null
    grep -q "on ${pair#*:}$" output || fail "${pair%:*}: $(cat output)"
    qemu-x86_64 -cpu "${pair%:*}" "$build/bin/nearkit_core_tests" --gtest_filter='SameBits.*' --gtest_brief=1 2>/dev/null
  done
}

# Builds the last commit as a part of another project, with the baseline alone, and installs it as a shared library.
fetched() {
  "$cmake" -S consumer -B fetched -G Ninja -DCMAKE_MAKE_PROGRAM="$(setting CMAKE_MAKE_PROGRAM)" -DNEARKIT_GIT="file://$source" \
    -DHalide_DIR="$(setting Halide_DIR)" -DHalideHelpers_DIR="$(setting HalideHelpers_DIR)" \
    -DNEARKIT_TARGETS=baseline -DNEARKIT_INSTALL=ON -DBUILD_SHARED_LIBS=ON
  "$cmake" --build fetched
  runs_kmeans fetched/consumer
  grep -q 'on baseline' output || fail "another target ran"
  strip -o stripped fetched/consumer && wc -c stripped
  if nm fetched/consumer | grep -E 'nearkit_.*_(avx2|cuda)$'; then fail "those kernels were to be left out"; fi
  "$cmake" --install fetched --prefix "$work/prefix"
  exports_only_the_api "$(find prefix -name libnearkit.so)"
  consume "$work/prefix"
}

packages() {
  "$(dirname "$cmake")/cpack" --config "$build/CPackConfig.cmake" -B "$work"
  mkdir from_tar
  tar -xf nearkit-*.tar.gz -C from_tar --strip-components 1
  from_tar/bin/nearkit info
  dpkg-deb --field nearkit_*.deb Depends | grep libpng
  dpkg-deb -x nearkit_*.deb from_deb
  consume "$work/from_deb/usr"
}

"$1"
