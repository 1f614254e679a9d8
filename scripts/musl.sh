#!/usr/bin/env bash
# Builds Debian's source of CPython against musl, in the cache, and tests stackweave on it.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

prefix=$cache/foreign/musl

fetch_source() {
    local options=(-qq -o "Dir::Etc::SourceList=$PWD/source.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/lists" -o APT::Sandbox::User="$(id -un)")
    echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "http://deb.debian.org/debian bookworm main" >source.list
    mkdir -p lists/partial
    apt-get "${options[@]}" update
    apt-get "${options[@]}" source --download-only python3.11
    tar -x --strip-components=1 -f python3.11_*.orig.tar.?z
}

# Modules that need another library are left out, and so is Debian's way of naming folders.
build_python() (
    say "Building CPython against musl in $prefix"
    rm -rf "$prefix" "$prefix.build" && mkdir -p "$prefix.build" && cd "$prefix.build"
    fetch_source
    # shellcheck disable=SC2016 # it is the text of configure
    sed -i 's/MULTIARCH=$($CC.*)/MULTIARCH=/' configure
    sed -i 's/self.add_multiarch_paths()/pass/' setup.py
    {
        ./configure CC=musl-gcc OPT="-O2 -DNDEBUG" --prefix="$prefix" --without-ensurepip \
            --disable-test-modules --with-pkg-config=no
        make -j"$(nproc)" && make install
    } >log 2>&1 || { tail -n30 log && exit 1; }
    touch "$prefix/.stamp"
    rm -rf "$prefix.build"
)

[[ -f $prefix/.stamp ]] || build_python
"$venv/bin/python" -m pytest tests/test_musl.py "$@"
