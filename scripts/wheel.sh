#!/usr/bin/env bash
# wheel.sh [FOLDER]: builds the wheel, bundles the libraries that it needs with their licences, and
# leaves it in FOLDER or dist.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

export PATH=$venv/bin:$PATH
output=${1:-dist}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# add_notice FILE FOLDER: copies the notice of the system's package that has the file.
add_notice() {
    local package text
    # dpkg knows a file under only one of /lib and /usr/lib.
    package=$(dpkg-query -S "*/${1##*/}" | grep -m1 -F ":$(dpkg --print-architecture):")
    package=${package%%: *}
    cp "/usr/share/doc/${package%%:*}/copyright" "$2/${package%%:*}.copyright"
    dpkg-query -W -f '${Package}: ${source:Package}=${source:Version}\n' "$package" >>"$2/SOURCES"
    for text in GPL-2 GPL-3 LGPL-2 LGPL-2.1 LGPL-3; do
        cp "/usr/share/common-licenses/$text" "$2"
    done
}

if ! command -v dpkg-query >/dev/null; then
    say "The licences of the bundled libraries come from Debian's or Ubuntu's packages."
    say "For this machine alone, \`pip install .\` needs none."
    exit 1
fi

python -m pip wheel --quiet --disable-pip-version-check --no-build-isolation --no-deps \
    --wheel-dir "$work/plain" .
auditwheel repair --wheel-dir "$work/repaired" "$work"/plain/*.whl 2>"$work/log" ||
    { cat "$work/log" >&2 && exit 1; }
wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl >/dev/null

tree=$(echo "$work"/unpacked/*)
notices=$(echo "$tree"/*.dist-info)/licenses/python/bundled
mkdir -p "$notices" "$output"
add_notice libiberty.a "$notices"
for library in "$tree"/stackweave.libs/*; do
    # auditwheel has put a hash into the name.
    add_notice "$(sed -E 's/(-[0-9a-f]{8})(\.|-)/\2/' <<<"${library##*/}")" "$notices"
done
wheel pack --dest-dir "$work" "$tree" >/dev/null

# Before 20.3, and so on Python 3.4, pip knows no tag that names a version of glibc.
name=$(wheel tags --platform-tag "+linux_$(uname -m)" "$work"/*.whl)
mv "$work/$name" "$output"
say "The wheel is $output/$name"
