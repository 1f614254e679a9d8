"""Files as people have them: gzipped, piped, saved by PowerShell, cut off, or empty."""

import bz2
import gzip
import lzma
import os
import random
import select
import subprocess
import zlib

import pytest

from support import slot_files, targets, weave

STACKS = {"main (größe.py:3);測 𠮷 (job.py:9)": 5, "main (größe.py:4)": 2}
TEXT = "".join(f"{stack} {count}\n" for stack, count in STACKS.items())


def profile(samples=50):
    file = slot_files.Vmprof(period_us=990).name(0x10, "py:main:1:job.py")
    choice = random.Random(1)
    for _ in range(samples):
        file.sample(0x10, thread=0x7F00DE000000, count=1).metadata("noise", f"{choice.random()}")
    return file.end()


def members(data, size):
    return b"".join(gzip.compress(data[at : at + size]) for at in range(0, len(data), size))


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        lambda data: members(data, 1),
        lambda data: gzip.compress(b"") + members(data, 100) + bytes(700),
        lambda data: gzip.compress(gzip.compress(data)),
    ],
    ids=["once", "a member a byte", "padded", "twice"],
)
def test_gzip_is_told_by_content(reader, pack):
    assert reader.folded(pack(profile())) == {"main (job.py:1)": 50}
    assert reader.said == ""


def test_standard_input_may_be_a_nonblocking_pipe_that_comes_a_byte_at_a_time(stackweave):
    packed = gzip.compress(profile(3))
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    command = [stackweave, "convert", "-", "-f", "raw", "-o", "-"]
    with subprocess.Popen(command, stdin=reading, stdout=subprocess.PIPE) as process:
        for byte in packed[:12]:
            os.write(writing, bytes([byte]))
            for _ in targets.attempts("the byte to be read"):
                if not select.select([reading], [], [], 0)[0]:
                    break
        os.write(writing, packed[12:])
        os.close(writing)
        os.close(reading)
        assert process.stdout.read() == b"main (job.py:1) 3\n"


def test_cut_off_gzip_gives_all_that_precedes_the_cut(reader):
    packed = gzip.compress(profile(5000))
    cut = packed[: len(packed) // 2]
    expected = reader.folded(zlib.decompressobj(31).decompress(cut))
    assert 2000 < expected.total() < 3000
    assert reader.folded(cut) == expected
    assert f"the gzip data is cut off; using the {expected.total():,} samples" in reader.said


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda packed: packed[:-8] + bytes(8), "the gzip data is damaged"),
        (lambda packed: packed[:-3], "the gzip data is cut off"),
        (lambda packed: packed + b"junk", "other bytes follow the gzip data"),
    ],
)
def test_a_fault_at_the_end_of_gzip_is_told_though_the_content_ended(reader, spoil, cause):
    packed = gzip.compress(profile() + bytes(300_000))
    assert reader.folded(spoil(packed)).total() == 50
    assert cause in reader.said


def test_a_gzip_bomb_is_stopped(reader):
    file = slot_files.Vmprof().name(0x10, "py:main:1:job.py").sample(0x10)
    start = len(file.data)
    filler = file.metadata("filler", "x" * 2**20).data[start:]
    bomb = gzip.compress(file.data) + gzip.compress(filler) * 4000
    assert reader.folded(bomb).total() == 1
    assert "grows over 200 times and past 256 MiB" in reader.said


TINY_RECORDS = {
    "folded": (b"", b"a 1\n"),
    "speedscope": (b'{"profiles":[{"type":"sampled","samples":[', b"[],"),
    "pprof": (b"\x32\0\x0a\0\x12\2\x10\1", b"\x32\0"),
}


@pytest.mark.parametrize("name", TINY_RECORDS)
def test_a_gzip_bomb_of_tiny_records_is_stopped(reader, name):
    start, record = TINY_RECORDS[name]
    bomb = gzip.compress(start) + gzip.compress(record * 100_000) * 40
    assert 0 < reader.flat(bomb)["samples"] < 2_000_010
    assert "holds over 2 million records" in reader.said


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("mark", ["\ufeff", ""], ids=["marked", "unmarked"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_text_reads_the_same_in_any_encoding(reader, encoding, mark, pack):
    assert reader.folded(pack((mark + TEXT.replace("\n", "\r\n")).encode(encoding))) == STACKS
    assert reader.said == ""


def test_surrogate_pairs_survive_the_edges_of_buffers(reader):
    name = "𠮷" * 1000
    assert reader.folded((f"{name} 1\n" * 301).encode("utf-16")) == {name: 301}


def test_a_lone_surrogate_is_replaced(reader):
    text = "a\ud800b;c\udc00d 3\n".encode("utf-16", "surrogatepass")
    assert reader.folded(text) == {"a\ufffdb;c\ufffdd": 3}


def test_half_a_character_is_a_cut(reader):
    assert reader.folded((TEXT + "m").encode("utf-16")[:-1]) == STACKS
    assert "the UTF-16 text ends inside a character" in reader.said


REDIRECTS = {
    "Windows PowerShell": lambda data: data.decode("cp437").replace("\n", "\r\n").encode("utf-16"),
    "Out-File -Encoding utf8": lambda data: data.decode("cp850").encode("utf-8-sig"),
    "PowerShell 7": lambda data: data.decode(errors="replace").encode() + b"\n",
}


@pytest.mark.parametrize("redirect", REDIRECTS)
def test_binary_files_that_went_through_a_redirect_are_explained(reader, redirect):
    recording = weave.job().save(reader.folder / "job.weave").read_bytes()
    native = slot_files.gperftools([[1, 0x401020], *[[200, 0x7FD0C0A09080]] * 3])
    for data in (recording, profile(), gzip.compress(profile()), native):
        assert "binary data that was saved as text" in reader.refusal(REDIRECTS[redirect](data))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the file is empty"),
        (b"\xff\xfe", "the file is empty"),
        (gzip.compress(b""), "the file is empty"),
        (b"\x1f\x8b\x08", "the gzip data is cut off"),
        (b"\x1f\x8b" + b"\xff" * 40, "the gzip data is damaged"),
        (lzma.compress(TEXT.encode(), preset=0), "packed with xz"),
        (bz2.compress(TEXT.encode()), "packed with bzip2"),
    ],
    ids=range(7),
)
def test_a_file_without_content_gets_one_line(reader, data, cause):
    assert cause in reader.refusal(data)


def test_a_folder_is_no_file(reader):
    assert "Is a directory" in reader.refusal(reader.folder)
