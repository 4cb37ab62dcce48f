#!/usr/bin/env bash
# Installs the package as users do, into fresh environments outside the checkout, and uses it there.
#
#   git      pip install git+file://, of the last commit; then the wheel that this built, with the tests
#   source   pip install . in the checkout, which must be left as it was
#
# Each is a cold build of every kernel. With no argument, both run.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
export PIP_DISABLE_PIP_VERSION_CHECK=1
if command -v ccache >/dev/null; then export CMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache; fi

fail() { echo "check_install: $*" >&2 && exit 1; }

# install NAME ARG.. makes an environment, runs pip install in it, and checks the result.
install() {
  local name=$1 bin=$work/$1/bin
  shift
  python3 -m venv "$work/$name"
  "$bin/pip" install --quiet "$@"
  local packages libraries
  packages=$("$bin/pip" list --format freeze --exclude pip --exclude setuptools | cut -d = -f 1 | xargs)
  [[ $packages == "nearkit numpy" ]] || fail "$name: the environment holds $packages"
  libraries=$(ldd "$work/$name"/lib/*/site-packages/nearkit/_core*.so)
  ! grep -vE 'vdso|ld-linux|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so' <<<"$libraries" || fail "$name: it links those"
  "$bin/python" -I -c '
import importlib.metadata, nearkit
assert nearkit.__version__ == importlib.metadata.version("nearkit")
assert nearkit.nearest([[0], [2]], [[3]])[1].tolist() == [[1]]
files = importlib.metadata.files("nearkit")
assert {"py.typed", "_core.pyi"} <= {file.name for file in files}
assert all(file.parts[0].startswith("nearkit") for file in files), files'
  echo "check_install: $name works"
}

# The files that pip must not touch.
state() {
  git -C "$root" status --porcelain --ignored
  stat -c '%n %y' "$root"/build/{CMakeCache.txt,build.ninja} 2>/dev/null || true
}

(($#)) || set -- git source
for how in "$@"; do
  case $how in
    git)
      # pip keeps the wheel of an exact commit in its cache, which saves a build.
      (unset PIP_NO_CACHE_DIR && install git --cache-dir "$work/cache" "git+file://$root@$(git -C "$root" rev-parse HEAD)")
      wheel=$(find "$work/cache" -name 'nearkit-*.whl')
      [[ -f $wheel ]] || fail "pip kept no wheel"
      echo "check_install: ${wheel##*/} has $(du -k "$wheel" | cut -f 1) KB"
      install wheel "$wheel"
      "$work/wheel/bin/pip" install --quiet -r "$root/requirements/test.txt"
      "$work/wheel/bin/python" -I -B -m pytest "$root/tests/python"
      ;;
    source)
      before=$(state)
      (cd "$root" && install source .)
      [[ $(state) == "$before" ]] || fail "pip changed the checkout"
      ;;
    *) fail "unknown way '$how'; choose from git and source" ;;
  esac
done
