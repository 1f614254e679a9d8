#!/usr/bin/env bash
# Runs every linter and type checker, and fails at the end if any did. With --fix, formats instead.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

export PATH=$venv/bin:$cache/node/node_modules/.bin:$PATH
export NODE_PATH=$cache/node/node_modules
failed=()

# The project's files that match any of the patterns, each ended by a NUL.
files() {
    local file
    git ls-files -z --cached --others --exclude-standard -- "$@" | while read -rd '' file; do
        [[ ! -f $file ]] || printf '%s\0' "$file"
    done
}

# each PATTERNS COMMAND...: runs the command on the matching files, if there are any.
each() {
    local patterns
    read -ra patterns <<<"$1"
    files "${patterns[@]}" | xargs -0 --no-run-if-empty "${@:2}"
}

tidy() {
    cmake -S . -B build/lint -GNinja -DSW_TESTS=ON >/dev/null || return
    each '*.c' python scripts/tidy.py build/lint "$cache/tidy"
}

check() {
    say "$1"
    "${@:2}" || failed+=("$1")
}

if [[ ${1:-} == --fix ]]; then
    each '*.c *.h *.cc *.cpp' clang-format -i
    ruff check --quiet --fix-only .
    ruff format --quiet .
    exit
fi

check clang-format each '*.c *.h *.cc *.cpp' clang-format --dry-run --Werror
check "ruff check" ruff check --quiet .
check "ruff format" ruff format --quiet --check .
check mypy each '*.py :!tests' mypy
check eslint each '*.js *.cjs *.mjs' eslint --max-warnings 0
check tsc each 'web/*.js' tsc --allowJs --checkJs --noEmit --strict --target es2022 \
    --lib es2022,dom,dom.iterable
check shellcheck each '*.sh .ci/run' shellcheck --external-sources
check layers python scripts/check_layers.py src
check clang-tidy tidy

if ((${#failed[@]})); then
    say "Failed:$(printf ' [%s]' "${failed[@]}")"
    exit 1
fi
