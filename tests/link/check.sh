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
need() {
  command -v "$1" >/dev/null && return
  [[ -z ${NEARKIT_REQUIRE_TOOLS-} ]] || fail "there is no $1"
  echo "skipped: no $1" && exit 77
}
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
  local name
  for name in kmeans targets version Profile::Profile; do
    grep -q "^nearkit::$name(" exports || fail "$name is not exported"
  done
  if grep -vE '^(typeinfo (name )?for )?nearkit::' exports || grep -E '^nearkit::(detail|c|io)::' exports; then
    fail "those are exported too"
  fi
}

has_notices() {
  local name
  for name in Halide CLI11 nlohmann-json; do
    grep -qi copyright "$1/share/doc/nearkit/licenses/$name/LICENSE" || fail "$1 lacks the notice of $name"
  done
}

installed() {
  need pkg-config
  "$cmake" --install "$build" --prefix "$work/first"
  mv first moved
  if grep -rlF -e "$source" -e "$work" --include='*.cmake' --include='*.pc' moved; then fail "those hold paths"; fi
  moved/bin/nearkit info
  has_notices moved
  consume "$work/moved"

  local flags
  read -ra flags <<<"$(PKG_CONFIG_PATH=$(dirname "$(find moved -name nearkit.pc)") pkg-config --cflags --libs nearkit)"
  c++ -std=c++20 consumer/main.cpp "${flags[@]}" -o by_hand
  runs_kmeans env LD_LIBRARY_PATH=moved/lib ./by_hand
}

# Installs the build in prefix/, and copies an example beside it.
start_example() {
  need pkg-config
  "$cmake" --install "$build" --prefix "$work/prefix" >/dev/null
  cp -r "$source/examples/$1" .
  PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name nearkit.pc)")
  export PKG_CONFIG_PATH LD_LIBRARY_PATH=${PKG_CONFIG_PATH%/*}
}

build_example() {
  "$cmake" -S "$1" -B built -G Ninja -DCMAKE_MAKE_PROGRAM="$(setting CMAKE_MAKE_PROGRAM)" -DCMAKE_PREFIX_PATH="$work/prefix" \
    -DHalide_DIR="$(setting Halide_DIR)" -DHalideHelpers_DIR="$(setting HalideHelpers_DIR)" --no-warn-unused-cli "${@:2}"
  "$cmake" --build built --parallel 1
}

# compile_c PACKAGE SOURCE [FLAG..] makes a.out with plain gcc.
compile_c() {
  local flags
  read -ra flags <<<"$(pkg-config --cflags --libs "$1")"
  gcc -std=c99 -Wall -Wextra -pedantic -Werror "${@:2}" "${flags[@]}"
}

# maps_frames PROGRAM SECOND: two frames of two pixels. The first gets the starting palette.
maps_frames() {
  local found
  found=$(printf '\12\24\36\372\360\144%.0s' 1 2 | "$1" 2 1 | od -An -tu1 | xargs)
  [[ $found == "0 0 0 255 255 85 $2" ]] || fail "$1 wrote $found"
}

c_programs() {
  start_example palette
  local package three=$source/tests/link/three_kernels.c header=$source/include/nearkit/c.h
  for package in nearkit nearkit-c; do
    compile_c $package palette/palette.c
    maps_frames ./a.out '10 20 30 250 240 100'
  done
  [[ $(readelf -d a.out) == *'[libnearkit_c.so.1]'* ]] || fail "the shared library's SONAME has changed"
  diff <(nm -D --defined-only -j "$LD_LIBRARY_PATH/libnearkit_c.so.1") <(grep -oP 'nearkit_\w+(?=\()' "$header" | LC_ALL=C sort)
  c++ -std=c++11 -Wall -Wextra -pedantic -Werror -fsyntax-only -I "$source/include" -x c++ "$header"
  c++ -std=c++17 -fsyntax-only -I "$source/include" -x c++ - <<<'#include <nearkit/nearkit.h>' 2>errors || true
  [[ $(grep error: errors) == *'serves C and older C++."' ]] || fail "C++17 gets: $(cat errors)"

  build_example palette -DTARGETS=baseline
  maps_frames built/palette '10 20 30 250 240 100'
  [[ -f $PKG_CONFIG_PATH/nearkit-avx2.pc ]] || return 0
  if nm built/palette | grep -E ' T nearkit_.*_(avx2|cuda)$'; then fail "those kernels were to be left out"; fi
  if "$cmake" built -DTARGETS=avx3 2>errors || ! grep -q "names 'avx3'" errors; then fail "avx3 was not refused"; fi

  compile_c nearkit-baseline "$three"
  [[ $(./a.out) == 'sums 6 9, ends 3 4, on baseline' ]] || fail "$(./a.out)"
  [[ $(./a.out avx2) == 'the target avx2 cannot run here: this program was linked without it' ]] || fail "$(./a.out avx2)"
  compile_c nearkit-avx2 "$three" -s
  [[ $(./a.out) =~ ^'sums 6 9, ends 3 4, on '(avx2|baseline)$ ]] || fail "$(./a.out)"
  echo "the three kernels take $(wc -c <a.out) bytes"
  (($(wc -c <a.out) < 1000000)) || fail "that is not under 1 MB"
}

# With NVIDIA's header, which ./dev installs beside ptxas, and on the interpreter.
cuda_stream() {
  need ptxas
  [[ -f $build/tests/ptx/libcuda.so.1 ]] || exit 77
  start_example cuda_stream
  compile_c nearkit cuda_stream/cuda_stream.c -isystem "$(dirname "$(command -v ptxas)")/../include" \
    "$build/tests/ptx/libcuda.so.1"
  LD_LIBRARY_PATH=$build/tests/ptx ./a.out | grep -x '0 of 600 labels are wrong'
}

rust() {
  need rustc
  start_example palette
  rustc --edition 2021 -D warnings palette/palette.rs -L "$LD_LIBRARY_PATH" -lnearkit_c -o mapped
  maps_frames ./mapped '0 0 0 255 255 85'
}

own_pipeline() {
  start_example own_pipeline
  build_example own_pipeline
  built/own_pipeline | grep -x '0 of 33300 labels are wrong'
  if ldd built/own_pipeline | grep -iE 'halide|nearkit'; then fail "the program needs those libraries"; fi
}

# Beside the example, one kernel for this machine is called from C.
wasm() {
  need node
  need wasm-ld
  start_example wasm
  cat >>wasm/CMakeLists.txt <<END
nearkit_add_kernel(running_sums KERNEL scan TYPE int64)
add_executable(no_driver $source/tests/link/no_driver.c)
target_link_libraries(no_driver PRIVATE running_sums)
END
  build_example wasm
  node wasm/check.mjs built/kernels.wasm | grep -x '364 cases agree with the oracle'
  [[ $(built/no_driver) == '1 3 6' ]] || fail "no_driver printed $(built/no_driver)"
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
  local own='targets|value_range|to_columns|(center|quantize|unit|list)_rows|(nearest|lower_bounds)_(narrow|wide|sparse)'
  own+='|convert_rows|gather_columns|pair_bounds|probe|frame_(rows|limits)|pack_(rows|centers)|(guess|mark)_(bytes|floats)|mark_wide'
  own+='|count_marks|(list|refine)_pairs|find_ties|confirm_(squared|cosine)|select_nearest'
  own+='|loosen_bounds|(squared|cosine)_distances|dot_products|gather|sequence|scan_(totals|sums)|aggregate|move_rows|score|quotients'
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
  has_notices from_tar
  has_notices from_deb/usr
  consume "$work/from_deb/usr"
}

"$1"
