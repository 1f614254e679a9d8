#!/usr/bin/env bash
# Builds for another system and runs tests there: foreign.sh i386|aarch64|x86_64 [PYTEST ARGUMENT...]
#
# All use a Debian root in the cache, and need root. i386 runs on this kernel, in a chroot. The others
# run on Debian's own kernel under qemu: aarch64 since qemu-user has no ptrace, and x86_64 for the sake
# of an older kernel, whose settings the tests may change. SW_KERNEL names another package for that one.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

case ${1:-} in
i386) debian=i386 compiler=i686-linux-gnu triplet=i386-linux-gnu kernel= ;;
aarch64)
    debian=arm64 compiler=aarch64-linux-gnu triplet=$compiler kernel=linux-image-cloud-arm64
    machine=(-machine virt -cpu "max,pauth-impdef=on,sve=off") console=ttyAMA0
    ;;
x86_64)
    debian=amd64 compiler=x86_64-linux-gnu triplet=$compiler
    kernel=${SW_KERNEL:-linux-image-cloud-amd64}
    # "Oops: int3" is qemu 7.2 mishandling a kernel that patches its own code: run it again. Putting
    # both processors on one thread would distort the shares that the tests measure.
    machine=(-machine q35 -cpu Nehalem) console=ttyS0
    ;;
*) say "usage: $0 i386|aarch64|x86_64 [PYTEST ARGUMENT...]" && exit 2 ;;
esac
architecture=$1
shift
root=$cache/foreign/$architecture
build=build/$architecture
if (($# == 0)); then
    mapfile -t < <(grep -v '^#' "tests/foreign-$architecture.txt")
    set -- "${MAPFILE[@]}"
fi

# Packages are only unpacked, so this does what their scripts would.
make_root() {
    local packages link
    packages=$(rows foreign-root | xargs)${kernel:+ $kernel}
    stamped "$root.stamp" "$packages" && return
    say "Unpacking Debian for $architecture in $root"
    rm -rf "$root.stamp" "$root.cpio" "$root"
    mkdir -p "$root"
    mmdebstrap --quiet --variant=extract --arch="$debian" --include="$packages" bookworm "$root"
    find "$root/usr/lib" -type l -lname '/*' | while read -r link; do
        ln -sfnr "$root$(readlink "$link")" "$link"
    done
    ln -s gcc "$root/usr/bin/cc"
    (cd "$root/usr/lib/$triplet" && ln -s blas/libblas.so.3 lapack/liblapack.so.3 .)
    cp "$root/usr/share/base-passwd/passwd.master" "$root/etc/passwd"
    cp "$root/usr/share/base-passwd/group.master" "$root/etc/group"
    rm -rf "${root:?}"/lib/modules "$root"/usr/share/{doc,locale,man}
    python3 -m compileall -qq -s "$root" -p / "$root"/usr/lib/python3* >/dev/null || true
    echo "$packages" >"$root.stamp"
}

cross_build() {
    local folders="-B$root/usr/lib/$triplet -Wl,-rpath-link,$root/usr/lib/$triplet:$root/lib/$triplet"
    PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$root/usr/lib/$triplet/pkgconfig \
        PKG_CONFIG_SYSTEM_INCLUDE_PATH=/usr/include:$root/usr/include \
        cmake -S . -B "$build" -GNinja -DSW_TESTS=ON -DSW_WERROR=ON -DCMAKE_SYSTEM_NAME=Linux \
        -DCMAKE_SYSTEM_PROCESSOR="$architecture" -DCMAKE_C_COMPILER="$(command -v "$compiler-gcc")" \
        -DCMAKE_C_COMPILER_LAUNCHER="$(command -v ccache)" -DCMAKE_SYSROOT="$root" \
        -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER -DCMAKE_EXE_LINKER_FLAGS="$folders" >/dev/null
    cmake --build "$build"
}

# The tests, as the first process of a new system or a new namespace.
write_init() {
    cat <<EOF
#!/bin/bash
mount -t proc proc /proc && mount -t devtmpfs dev /dev && mount -t sysfs sys /sys
mkdir -p /dev/pts /dev/shm && mount -t devpts pts /dev/pts && mount -t tmpfs shm /dev/shm
ip link set lo up
export PATH=/usr/bin:/bin:/sbin HOME=/root LANG=C.UTF-8 SW_BUILD=$build SW_PYTHONS='system-*'
export SW_OWN_KERNEL=$kernel
cd /project && status=0
for test in $build/test_*; do \$test || status=1; done
python3 -m pytest -p no:cacheprovider --color=no $(printf '%q ' "$@") || status=1
echo "Status of the tests: \$status"
EOF
}

make_root
cross_build
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/project"
{ git ls-files --cached --others --exclude-standard && find "$build" "$build/package" -maxdepth 1 ! -type d; } |
    cpio --quiet -pd "$stage/project"
write_init "$@" >"$stage/init"
chmod 755 "$stage" "$stage/init"

if [[ $kernel ]]; then
    if [[ ! -f $root.cpio ]]; then
        (cd "$root" && find . | cpio --quiet -o -H newc) >"$root.cpio.part"
        mv "$root.cpio.part" "$root.cpio"
    fi
    (cat "$root.cpio" && cd "$stage" && find init project | cpio --quiet -o -H newc) >"$stage/image"
    "qemu-system-$architecture" "${machine[@]}" -accel tcg -smp 2 -m 4G -nic none -no-reboot \
        -display none -serial stdio -kernel "$root"/boot/vmlinuz-* -initrd "$stage/image" \
        -append "console=$console quiet panic=-1" </dev/null
else
    rm -rf "${root:?}/project" && mv "$stage"/{init,project} "$root"
    env -i /usr/bin/unshare --mount --net --pid --fork setarch i686 /usr/sbin/chroot "$root" /init
fi | sed -un '1,/^Status of the tests/p' | tee "$build/log" # a kernel panics when its init ends
grep -q '^Status of the tests: 0' "$build/log"
