#!/usr/bin/env bash
# Installs the package as users do, into fresh environments outside the checkout, and uses it there.
#
#   git       pip install git+file://, of the last commit; then the wheel that this built, with the tests
#   source    pip install . in the checkout, which must be left as it was
#   wheel FILE PYTHON REQUIREMENTS [TEST..]
#             that wheel for that Python, and those files of tests, or all, with requirements/REQUIREMENTS.txt
#   portable FILE PYTHON REQUIREMENTS COMPILER
#             the same with all the tests; then its targets, and a run on the C library in that compiler's sysroot
#
# The first two are each a cold build of every kernel.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
export PIP_DISABLE_PIP_VERSION_CHECK=1
if command -v ccache >/dev/null; then export CMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache; fi

use='
import importlib.metadata, nearkit
assert nearkit.__version__ == importlib.metadata.version("nearkit")
assert nearkit.nearest([[0], [2]], [[3]])[1].tolist() == [[1]]
assert nearkit.kmeans([[row % 2 * 9, row % 3] for row in range(600_000)], 6, threads=2).inertia == 0
try:
    nearkit.kmeans([[0]], 2)
except ValueError:
    pass
else:
    raise AssertionError("no error")
files = importlib.metadata.files("nearkit")
assert {"py.typed", "_core.pyi"} <= {file.name for file in files}
assert {"Halide", "nanobind", "robin-map"} <= {file.parent.name for file in files if file.stem == "LICENSE"}
assert all(file.parts[0].startswith("nearkit") for file in files), files'

fail() { echo "check_install: $*" >&2 && exit 1; }

# install NAME PYTHON ARG.. makes an environment, runs pip install in it, and checks the result.
install() {
  local name=$1 bin=$work/$1/bin
  "$2" -m venv "$work/$name"
  shift 2
  SECONDS=0
  PATH=${path-$PATH} "$bin/pip" install --quiet "$@"
  echo "check_install: $name took $SECONDS s to install, with NumPy"
  local packages libraries
  packages=$("$bin/pip" list --format freeze --exclude pip --exclude setuptools | cut -d = -f 1 | xargs)
  [[ $packages == "nearkit numpy" ]] || fail "$name: the environment holds $packages"
  libraries=$(ldd "$work/$name"/lib/*/site-packages/nearkit/_core*.so)
  ! grep -vE 'vdso|ld-linux|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so' <<<"$libraries" || fail "$name: it links those"
  "$bin/python" -I -c "$use"
  echo "check_install: $name works"
}

# check_wheel FILE PYTHON REQUIREMENTS [TEST..]. Nothing but the environment is on the path, so there is no compiler.
check_wheel() {
  local bin=$work/wheel/bin
  local path=$bin
  echo "check_install: ${1##*/} has $(du -k "$1" | cut -f 1) KB, and is tested with $("$2" --version) and $3.txt"
  install wheel "$2" --only-binary :all: "$1"
  PATH=$path "$bin/pip" install --quiet --only-binary :all: --no-compile -r "$root/requirements/$3.txt"
  ln -s /bin/cat "$bin" # scikit-learn counts the cores with it.
  (cd "$root/tests/python" &&
    PATH=$path OMP_WAIT_POLICY=passive "$bin/python" -I -X pycache_prefix="$work/bytecode" -m pytest "${@:4}")
}

# check_portable COMPILER, after check_wheel.
check_portable() {
  local python=$work/wheel/bin/python old=$1/x86_64-conda-linux-gnu/sysroot/lib64 wanted found
  wanted=$(grep '^target(' "$root/generators/targets.cmake" | grep -v aarch64 | sed -E 's/target\(([^ ]+).*/\1/' | sort | xargs)
  found=$("$python" -I -c 'import nearkit; print(*sorted({one.name.split(":")[0] for one in nearkit.targets()}))')
  [[ $found == "$wanted" ]] || fail "the wheel has the targets $found, and not $wanted"
  ! readelf -d "$work"/wheel/lib/*/site-packages/nearkit/_core*.so | grep PATH || fail "it names a folder of the build"
  "$old/ld-linux-x86-64.so.2" --library-path "$old:$1/lib" "$python" -I -c "$use
import os
assert os.confstr('CS_GNU_LIBC_VERSION') == 'glibc 2.28'"
  echo "check_install: it works on glibc 2.28"
}

# The files that pip must not touch.
state() {
  git -C "$root" status --porcelain --ignored
  stat -c '%n %y' "$root"/build/{CMakeCache.txt,build.ninja} 2>/dev/null || true
}

case ${1-} in
  git)
    # pip keeps the wheel of an exact commit in its cache, which saves a build.
    (unset PIP_NO_CACHE_DIR && install git python3 --cache-dir "$work/cache" "git+file://$root@$(git -C "$root" rev-parse HEAD)")
    wheel=$(find "$work/cache" -name 'nearkit-*.whl')
    [[ -f $wheel ]] || fail "pip kept no wheel"
    check_wheel "$wheel" python3 test
    ;;
  source)
    before=$(state)
    (cd "$root" && install source python3 .)
    [[ $(state) == "$before" ]] || fail "pip changed the checkout"
    ;;
  wheel) check_wheel "${@:2}" ;;
  portable)
    check_wheel "${@:2:3}"
    check_portable "$5"
    ;;
  *) fail "unknown way '${1-}'; choose from git, source, wheel and portable" ;;
esac
