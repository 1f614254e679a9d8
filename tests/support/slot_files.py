"""Writes vmprof and gperftools files, for the versions and machines that no tool here writes."""

import struct
from dataclasses import dataclass

MEMORY, LINES, NATIVE, TAGS, REAL_TIME = 1, 2, 4, 8, 16
VIRTUAL = 0x7000000000000000
START_SECONDS = 1_700_000_000


@dataclass(frozen=True)
class Machine:
    name: str
    word: str = "Q"
    address: str = "Q"
    order: str = "<"

    def words(self, *values):
        return struct.pack(f"{self.order}{len(values)}{self.word}", *values)

    def addresses(self, *values):
        return struct.pack(f"{self.order}{len(values)}{self.address}", *values)

    def longs(self, *values):
        return struct.pack(f"{self.order}{len(values)}Q", *values)


UNIX_64 = Machine("64")
UNIX = [
    UNIX_64,
    Machine("32", "I", "I"),
    Machine("64-big", order=">"),
    Machine("32-big", "I", "I", ">"),
]
WINDOWS_64 = Machine("windows-64", "I", "Q")


class Vmprof:
    """Stacks are innermost first. Version None has the oldest header, and raw addresses."""

    def __init__(self, version=6, mode=0, machine=UNIX_64, interpreter=b"cpython", period_us=4000):
        self.version, self.machine = version or 0, machine
        self.has_memory = version == 3 or (self.version >= 4 and mode & MEMORY)
        self.data = bytearray(machine.words(0, 3, 0, period_us, machine is WINDOWS_64))
        self.header = b"\4" if version is None else b"\5" + struct.pack(">H", version)
        self.header += bytes([mode] * (self.version >= 4) + [len(interpreter)]) + interpreter
        self.data += self.header
        if self.version >= 6:
            self.data += b"\6" + machine.longs(START_SECONDS, 0, 0)

    def text(self, text):
        text = text.encode(errors="surrogateescape")
        return self.machine.words(len(text)) + text

    def sample(self, *slots, count=1, thread=0, resident_kb=0, clock_ns=0):
        self.data += b"\1" + self.machine.words(count, len(slots)) + self.machine.addresses(*slots)
        self.data += self.machine.addresses(thread) * (self.version >= 1)
        self.data += self.machine.addresses(resident_kb) * bool(self.has_memory)
        self.data += self.machine.longs(clock_ns) * (self.version >= 7)
        return self

    def name(self, address, symbol):
        marker = b"\10" if symbol.startswith("n:") else b"\2"
        self.data += marker + self.machine.addresses(address) + self.text(symbol)
        return self

    def metadata(self, key, value):
        self.data += b"\7" + self.text(key) + self.text(value)
        return self

    def end(self, seconds=1, memory_map=""):
        time = self.machine.longs(START_SECONDS + seconds, 0, 0) * (self.version >= 5)
        return bytes(self.data + b"\3" + time + memory_map.encode())


def gperftools(records, memory_map="", machine=UNIX_64, period_us=10000, extra_words=0):
    """A record is a count and then its addresses, innermost first."""
    data = machine.words(0, 3 + extra_words, 0, period_us, 0, *[7] * extra_words)
    for count, *addresses in records:
        data += machine.words(count, len(addresses), *addresses)
    return data + machine.words(0, 1, 0) + memory_map.encode()
