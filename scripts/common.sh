# shellcheck shell=bash
# Sourced by the other scripts: stops at the first failure, and works from the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/stackweave
# shellcheck disable=SC2034 # for the scripts that source this one
venv=$cache/venv

# A new checkout, and the wheel's test, compile everything again, and find it here.
export CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

say() {
    echo "== $*" >&2
}

# rows LIST: the lines of a list in scripts/packages.
rows() {
    grep -v -e '^#' -e '^$' "scripts/packages/$1.txt"
}

# stamped STAMP TEXT: whether an install of just that has been finished.
stamped() {
    [[ -f $1 && $(<"$1") == "$2" ]]
}
