#!/usr/bin/env bash
# Fuzzes the readers: fuzz.sh [SECONDS] [READER...]. By default each one, for five minutes.
# It needs build/stackweave, which makes the first inputs.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

folder=build/fuzz
seconds=300
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
    seconds=$1
    shift
fi

cmake -S . -B $folder -GNinja -DSW_FUZZ=ON -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_C_COMPILER_LAUNCHER="$(command -v ccache)" >/dev/null
cmake --build $folder --target fuzzers
all=("$folder"/fuzz_*)
all=("${all[@]#"$folder"/fuzz_}")
for reader; do
    [[ -x $folder/fuzz_$reader ]] && continue
    echo "usage: $0 [SECONDS] [READER...]; the readers are ${all[*]}" >&2
    exit 2
done
(($#)) || set -- "${all[@]}"
export PYTHONPATH=tests:.
"$venv/bin/python" -B tests/fuzz/seeds.py build/stackweave $folder/seeds
if [[ " $* " == *" walkers "* ]]; then
    "$venv/bin/python" -B tests/fuzz/cores.py $folder/cores
fi
export SW_FUZZ_CORES="$folder/cores/*.core"

fuzz() {
    local log=$folder/$1.log seeds=$folder/seeds
    [[ $1 != walkers ]] || seeds=$folder/cores/seeds
    mkdir -p "$folder/corpus/$1"
    # CI's seed is fixed, so that a change is not failed for an old fault that it met by chance.
    if UBSAN_OPTIONS=print_stacktrace=1 "$folder/fuzz_$1" -max_total_time="$seconds" ${CI:+-seed=1} \
        -max_len=8192 -timeout=20 -rss_limit_mb=2048 -malloc_limit_mb=256 -close_fd_mask=2 \
        -artifact_prefix="$folder/$1-" "$folder/corpus/$1" "$seeds" 2>"$log"; then
        echo "$1: $(tail -n1 "$log"), $(grep -o 'cov: [0-9]*' "$log" | tail -n1)"
    else
        grep -v -e '^#[0-9]' -e NEW_FUNC "$log" | tail -n60 >&2
        echo "$1: FAILED; the whole log is $log" >&2
        return 1
    fi
}

export -f fuzz
export folder seconds
say "Fuzzing for $seconds s each: $*"
# shellcheck disable=SC2016 # the inner shell expands it
printf '%s\n' "$@" | xargs -n1 -P"$(nproc)" bash -c 'fuzz "$1"' fuzz
