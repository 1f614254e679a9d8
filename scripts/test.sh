#!/usr/bin/env bash
# Builds and tests twice: plain, on every interpreter, then under ASan and UBSan, on two.
# Arguments go to pytest.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

# check FOLDER SANITIZE PYTEST_ARGUMENT...
check() {
    cmake -S . -B "$1" -GNinja -DSW_TESTS=ON -DSW_SANITIZE="$2" -DSW_WERROR="${CI:+ON}" \
        -DCMAKE_C_COMPILER_LAUNCHER="$(command -v ccache)" >/dev/null
    cmake --build "$1"
    (cd "$1" && ctest --output-on-failure --no-tests=error --timeout 300)
    SW_BUILD=$1 "$venv/bin/python" -m pytest --numprocesses=auto --maxprocesses=4 "${@:3}"
}

# Without micromamba, the cache has no interpreters.
oldest='*' newest='*'
[[ ! -x $cache/pythons/3.14/bin/python ]] || oldest=2.7 newest=3.14

say "Testing the plain build"
check build OFF "$@"

say "Testing under ASan and UBSan"
SW_PYTHONS=${SW_PYTHONS:-$oldest,$newest} check build/sanitized ON -m "not slow_tool" "$@"

if (($# == 0)); then
    say "Fuzzing the readers"
    SW_PYTHONS=${SW_PYTHONS:-$newest} scripts/fuzz.sh 2
fi
