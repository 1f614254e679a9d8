"""seeds.py STACKWEAVE FOLDER: writes small inputs of every kind, for the fuzzers to start from."""

import base64
import gzip
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import binaries, jitlogs, jitrecordings, weave
from support import slot_files as slots

TESTS = Path(__file__).resolve().parents[1]
SIDE_SEPARATOR = b"\n--- side file ---\n"


def converted(stackweave, folder):
    source = weave.job().save(folder / "job.weave")
    weave.Recording().grow([9, 12, 10, 14], [weave.own("load", 8)]).save(folder / "memory.weave")
    jitrecordings.two_traces_at_one_address().save(folder / "jit.weave")
    for name in ("vmprof", "gperftools", "pprof", "raw", "speedscope"):
        output = folder / f"job-{name}"
        subprocess.run([stackweave, "convert", source, "-f", name, "-o", output], check=True)


def from_page(stackweave, folder):
    """Without its script and styles, which no input has room for; and the recording inside it."""
    command = [stackweave, "convert", folder / "job.weave", "-f", "html", "-o", "-"]
    page = re.sub(rb"(?s)<style>.*?</script>", b"", subprocess.check_output(command))
    (folder / "job.html").write_bytes(page)
    recording = re.findall(rb'"stackweave-recording">([^<]*)', page)[0]
    (folder / "columns.weave").write_bytes(base64.b64decode(recording))


def vmprof_files():
    for version in range(8):
        machine = [*slots.UNIX, slots.WINDOWS_64][version % 5]
        for mode in (slots.MEMORY | slots.REAL_TIME, slots.LINES | slots.NATIVE, slots.TAGS):
            file = slots.Vmprof(version, mode, machine).metadata("argv", "job.py")
            file.sample(7, 0x31, 3, 0x20, 1, 0x20, thread=1, resident_kb=9, clock_ns=10**9)
            file.sample(5, 0, 1, 0x10, thread=2**31, resident_kb=12, clock_ns=2 * 10**9)
            file.name(0x10, "py:main:1:/app/job.py").name(0x31, "n:work:0:/lib/libc.so.6")
            yield file.name(0x20, "py:load:8:/lib/python3.9/json/__init__.py").end()


def files_with_maps(library):
    memory_map = (
        f"build={library.parent}\n10001000-10002000 r-xp 00001000 00:00 7 $build/{library.name}\n"
        "20000000-20001000: /nowhere/python (deleted)\n30000000-30001000 rwxp 00000000 00:00 0\n"
    )
    addresses = [0x10001120, 0x10001120, 0x10001187, 0x20000010, 0x30000010]
    for machine in slots.UNIX:
        yield slots.gperftools([[3, *addresses], [1, 0x10001140]], memory_map, machine)
    mixed = [*addresses, 2, slots.VIRTUAL + 4, 3, 0x20000020, slots.VIRTUAL + 8, 0x10001100, 0]
    side = f"# names\n{slots.VIRTUAL + 4:#x}: py:leaf\r\n{slots.VIRTUAL + 8:#x}: a::b\n".encode()
    yield slots.gperftools([[1, *mixed]], memory_map) + SIDE_SEPARATOR + side
    oldest = slots.Vmprof(None).sample(*mixed).name(slots.VIRTUAL + 4, "py:leaf:1:a.py")
    yield oldest.end(memory_map=memory_map)


def files_with_symbols():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        objects = [binaries.compiled(folder, f"{each}-apple-macos11") for each in ("i386", "arm64")]
        libraries = [binaries.elf(folder, machine) for machine in ("x86_64", "i386", "powerpc")]
        for path in (*objects, *libraries, binaries.universal(folder, objects[:1])):
            yield path.read_bytes()


def jit_logs_and_queries():
    for bits in (32, 64):
        yield from variants(bytes(jitlogs.everything(bits).data))
    yield b"loops & !(op(\"int_add\") | func('ma\\'in')) && hot(1_000)"
    yield b'not entries or ~aborted and file("a.py") || bridges & id(2)'


def variants(data):
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    # A mutation of compressed bytes is only damage.
    data = weave.uncompressed(data) if data.startswith(weave.HEADER) else data
    yield data
    yield gzip.compress(data[:20], mtime=0) + gzip.compress(data[20:], mtime=0)
    if b"\0" not in data:
        yield data.decode(errors="replace").replace("\n", "\r\n").encode("utf-16")


def main():
    stackweave, folder = sys.argv[1], Path(sys.argv[2]).resolve()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    converted(stackweave, folder)
    from_page(stackweave, folder)
    samples = [
        path for top in (folder, TESTS / "data") for path in top.rglob("*") if path.is_file()
    ]
    seeds = [seed for path in samples for seed in variants(path.read_bytes())]
    library = folder.parent / "libseed.so"
    source = TESTS / "programs/layers.c"
    subprocess.run(["cc", "-O2", "-g", "-shared", "-fPIC", "-o", library, source], check=True)
    seeds += [*vmprof_files(), *files_with_maps(library), *files_with_symbols()]
    seeds += jit_logs_and_queries()
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
