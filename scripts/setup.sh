#!/usr/bin/env bash
# Installs what one job lacks: setup.sh build|wheel|demo|tools|test|lint|bench|agreement|fuzz|foreign.
#
# The lists are in scripts/packages. All but the system's packages go into the cache, where a stamp,
# written last, records what was asked for: so an interrupted install is done again, and a finished
# one needs no network.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

apt_install() {
    local package missing=() sudo=()
    if ! command -v dpkg-query >/dev/null; then
        say "Not Debian or Ubuntu; assuming the equivalents of: $*"
        return
    fi
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            say "There is no sudo. As root, run: apt-get install ${missing[*]}"
            exit 1
        fi
        sudo=(sudo)
    fi
    say "Installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}"
    "${sudo[@]}" apt-get -qq update
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
        install --no-install-recommends "${missing[@]}" >/dev/null
}

apt_list() {
    local packages
    mapfile -t packages < <(rows "apt-$1")
    apt_install "${packages[@]}"
}

make_venv() {
    [[ -f $venv/.stamp ]] && "$venv/bin/python" -c 'import pip' 2>/dev/null && return
    python3 -c 'import ensurepip' 2>/dev/null || apt_list python
    say "Creating $venv"
    python3 -m venv --clear "$venv"
    touch "$venv/.stamp"
}

# pip_list LIST [PREFIX]: the prefix is the venv, or a cached interpreter's.
pip_list() {
    local prefix=${2:-$venv} wanted repair=()
    local stamp=$prefix/.stamp-$1
    wanted=$(rows "pip-$1")
    stamped "$stamp" "$wanted" && return
    # pip may take a half-written package for a whole one.
    stamped "$stamp" started && repair=(--ignore-installed)
    say "Installing with pip in $prefix: $(cut -d= -f1 <<<"$wanted" | uniq | xargs)"
    echo started >"$stamp"
    PIP_ROOT_USER_ACTION=ignore "$prefix/bin/python" -m pip install --quiet "${repair[@]}" \
        --disable-pip-version-check -r "scripts/packages/pip-$1.txt" || return
    echo "$wanted" >"$stamp"
}

# pip_list_in LIST VERSION...: for those of the cached interpreters that are there.
pip_list_in() {
    local version
    for version in "${@:2}"; do
        [[ ! -d $cache/pythons/$version ]] || pip_list "$1" "$cache/pythons/$version" || return
    done
}

# npm_list LIST FOLDER: the folder is in the cache.
npm_list() {
    local packages prefix=$cache/$2
    mapfile -t packages < <(rows "$1")
    command -v npm >/dev/null || apt_install nodejs npm
    stamped "$prefix/.stamp" "${packages[*]}" && return
    say "Installing with npm in $prefix: ${packages[*]}"
    rm -rf "$prefix"
    npm install --prefix "$prefix" --loglevel=error --no-audit --no-fund "${packages[@]}"
    echo "${packages[*]}" >"$prefix/.stamp"
}

# Newer versions of Go build `go tool pprof` on first use, which takes too long for a test.
go_pprof() {
    local prefix=$cache/pprof
    command -v go >/dev/null || apt_install golang-go
    stamped "$prefix/.stamp" "$(go version)" && return
    say "Copying \`go tool pprof\` into $prefix"
    install -D "$(go tool -n pprof)" "$prefix/pprof"
    go version >"$prefix/.stamp"
}

# The OpenTelemetry Collector. It is not optimised, which makes the build quicker.
go_collector() {
    local prefix=$cache/otelcol wanted
    wanted=$(cat tests/otelcol/{go.mod,go.sum,main.go} | sha256sum)
    stamped "$prefix/.stamp" "$wanted" && return
    say "Building the OpenTelemetry Collector in $prefix"
    mkdir -p "$prefix"
    (cd tests/otelcol && CGO_ENABLED=0 go build -buildvcs=false -o "$prefix/otelcol" \
        -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w') || return
    echo "$wanted" >"$prefix/.stamp"
}

# conda_python NAME PACKAGE...
conda_python() {
    local prefix=$cache/pythons/$1
    shift
    stamped "$prefix/.stamp" "$*" && return
    say "Installing with micromamba in $prefix: $*"
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@" \
        </dev/null >/dev/null || return
    echo "$*" >"$prefix/.stamp"
}

# Installs the interpreters whose names match a regular expression.
conda_pythons() {
    local row
    if ! command -v micromamba >/dev/null; then
        say "There is no micromamba: using the interpreters that are installed already"
        return
    fi
    while read -ra row; do
        conda_python "${row[@]}" || say "Python ${row[0]} could not be installed"
    done < <({ rows pythons && rows pypys; } | grep -E "^($1) ")
}

setup_build() {
    apt_list build
}

setup_wheel() {
    apt_list build
    make_venv
    pip_list wheel
}

setup_demo() {
    make_venv
    pip_list demo
}

setup_tools() {
    apt_list build
    apt_list test
    setup_demo
    pip_list tools
}

setup_test() {
    setup_tools
    pip_list wheel
    pip_list targets
    pip_list peers
    npm_list npm-viewers viewers
    go_pprof
    go_collector || say "The Collector did not build (it needs Go 1.26); going on without it"
    conda_pythons '.*'
    pip_list_in greenlet 3.11 3.14
    pip_list_in vmprof 3.10 3.11
}

setup_fuzz() {
    setup_tools
    conda_pythons '.*'
}

setup_foreign() {
    apt_list build
    apt_list foreign
}

setup_lint() {
    setup_tools
    apt_list lint
    npm_list npm node
}

setup_bench() {
    setup_demo
    apt_list bench
    pip_list tools
    npm_list npm-viewers viewers
    if ! command -v go >/dev/null || ! go_collector; then
        say "There is no Collector, so the soak will not run"
    fi
    pip_list peers
    conda_pythons '3\.13|3\.14|3\.15|pypy3\.9'
    pip_list_in vmprof 3.13 || say "vmprof did not install; going on without it"
}

setup_agreement() {
    local prefix=$cache/agreement python=$cache/pythons/3.14/bin/python
    setup_bench
    [[ -x $python ]] || python=python3
    "$prefix/bin/python" -c 'import pip' 2>/dev/null || "$python" -m venv --clear "$prefix"
    pip_list agreement "$prefix"
}

tasks='build|wheel|demo|tools|test|lint|bench|agreement|fuzz|foreign'
if [[ $# != 1 || ! $1 =~ ^($tasks)$ ]]; then
    echo "usage: $0 $tasks" >&2
    exit 2
fi
if [[ $1 != build ]]; then
    mkdir -p "$cache"
    exec 9>"$cache/.lock"
    flock --nonblock 9 || { say "Waiting for another set-up to end" && flock 9; }
fi
"setup_$1"
