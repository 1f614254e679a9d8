"""Makes up PyPy JIT logs, writes real ones again as another PyPy would have, and runs `jit`."""

import json
import struct

from support import commands

# Each record's fields: a is an address, s text, and the rest are as `struct` has them.
FIELDS = {
    0x11: "s",
    0x13: "Hss",
    0x14: "Hsas",
    0x15: "aa",
    0x16: "Hs",
    0x17: "a",
    0x18: "a",
    0x19: "a",
    0x1A: "aa",
    0x1B: "asas",
    0x1C: "acQ",
    0x1E: "HBs",
    0x20: "Bs",
    0x21: "a",
    0x23: "aaa",
    0x24: "aq",
}
SINCE_VERSION_2 = (0x13, 0x14, 0x1B)  # their last field
STAGES = {"noopt": 0x17, "opt": 0x18, "asm": 0x19}
OPS = ["label", "jump", "finish", "guard_true", "guard_not_invalidated", "int_add", "new"]
OPS += ["call_assembler_r", "call_malloc_nursery", "gc_store", "increment_debug_counter"]


def text(value):
    value = value.encode() if isinstance(value, str) else value
    return struct.pack("<I", len(value)) + value


def record(mark, *values, bits=64, version=4):
    fields = FIELDS[mark][:-1] if version < 2 and mark in SINCE_VERSION_2 else FIELDS[mark]
    data = bytes([mark])
    for field, value in zip(fields, values, strict=False):
        if field == "a":
            data += (value % 2**bits).to_bytes(bits // 8, "little")
        else:
            data += text(value) if field == "s" else struct.pack("<" + field, value)
    return data


def records(log):
    """Of a whole 64-bit log of version 4: (mark, its values or None, its bytes)."""
    at, layout = 0, b""

    def take(field):
        nonlocal at
        code = f"<{take('I')}s" if field == "s" else "<" + field.replace("a", "Q")
        at += struct.calcsize(code)
        return struct.unpack_from(code, log, at - struct.calcsize(code))[0]

    while at < len(log):
        start, mark, values = at, take("B"), None
        if mark == 0x12:
            for field in "Hs" * take("H"):
                take(field)
        elif mark == 0x1D:
            layout = take(f"{2 * take('H')}s")[1::2]
        elif mark == 0x1F:
            for kind in layout:
                if take("B") != 0xEF:
                    take("Q" if kind == ord("i") else "s")
        else:
            values = [take(field) for field in FIELDS[mark]]
        yield mark, values, log[start:at]


def rewritten(log, bits=64, version=4):
    parts = []
    for mark, values, data in records(log):
        if mark == 0x1E:
            values = [version, bits == 32, "i686" if bits == 32 else values[2]]
        if values is None:
            parts.append(data)
        elif version >= {0x23: 3, 0x24: 4}.get(mark, 1):
            parts.append(record(mark, *values, bits=bits, version=version))
    return b"".join(parts)


class Log:
    """For what no PyPy here writes, or not on demand."""

    def __init__(self, machine="x86_64", bits=64):
        self.bits, self.data, self.offset, self.id = bits, bytearray(), 0, 0
        self.add(0x1E, 4, bits == 32, machine)
        self.data += struct.pack("<BH", 0x12, len(OPS))
        for number, name in enumerate(OPS):
            self.data += struct.pack("<H", number) + text(name)

    def add(self, mark, *values):
        self.data += record(mark, *values, bits=self.bits)
        return self

    def stage(self, name):
        self.data += record(STAGES[name], self.id, bits=self.bits) + record(0x11, "p0,i1")
        self.data += b"\x1d\x05\x00\x01s\x02i\x08s\x04i\x10s"
        return self

    def point(self, file, line, scope):
        self.data += b"\x1f\xff" + text(file) + struct.pack("<Bq", 0, line) + b"\xff" + text(scope)
        self.data += struct.pack("<Bq", 0, 2) + b"\x00" + text("NOP")
        return self

    def op(self, name, number=0, descr="<Descr>"):
        if number:
            return self.add(0x14, OPS.index(name), f"?,i1,{descr}", number, "p0,-")
        return self.add(0x13, OPS.index(name), "i2,i1,1", "")

    def trace(self, start, ops, guard=0, kind=None, place=("app.py", 1, "main"), prologue=16):
        """Each operation is (machine code in hexadecimal, name, descr number, descr)."""
        self.id += 1
        self.add(0x1B, self.id, kind or ("bridge" if guard else "loop"), guard, "")
        for name in ("noopt", "opt"):
            self.stage(name).point(*place)
            for _, *op in ops:
                self.op(*op)
        size = sum(len(code) // 2 for code, *_ in ops)
        self.stage("asm").add(0x15, start, start + prologue + size)
        offset = prologue
        for code, *op in ops:
            self.op(*op).add(0x16, offset % 2**16, bytes.fromhex(code))
            offset += len(code) // 2
        return self.add(0x1A, guard, start) if guard and not kind else self

    def count(self, kind, key, count):
        return self.add(0x1C, key, kind.encode(), count)

    def save(self, path):
        path.write_bytes(self.data)
        return path


def guarded_loop(number=0x10):
    """Its guard jumps over the jump, to a stub of 16 bytes."""
    return [
        ("90", "label", number + 1, "TargetToken(1)"),
        ("85c00f8402000000", "guard_true", number),
        ("ebf5" + "cc" * 16, "jump", number + 1, "TargetToken(1)"),
    ]


def everything(bits=64):
    log = Log(bits=bits).trace(0x1000, guarded_loop())
    call = ("ffd0", "call_assembler_r", 0x20, "<Loop-1>")
    log.add(0x24, 0x20, -1).trace(0x2000, [call, *guarded_loop(0x30)], guard=0x10)
    log.trace(
        0x3000, [("", "guard_not_invalidated", 0x40), ("90" * 5 + "c3", "finish")], 9, "bridge"
    )
    log.add(0x23, 0x20, 0x21, 0x3000).trace(0x4000, guarded_loop(0x50), guard=0x40)
    log.add(0x23, 0x21, 0x22, 1).add(0x1B, 5, "loop", 0, "").stage("noopt").add(0x20, 4, "LOAD_")
    log.point("app.py", 2, "main").op("new").add(0x21, 5)
    log.count("e", 1, 5).count("l", 0x11, 90).count("b", 0x10, 30).count("e", 3, 7)
    log.data += b"\x22" + text("app.py") + struct.pack("<HHB", 1, 1, 4) + text("pass")
    return log


def run(stackweave, *arguments, **options):
    return commands.run(stackweave, "jit", *arguments, **options)


def read(stackweave, *arguments, **options):
    return json.loads(run(stackweave, *arguments, "--json", **options).stdout)


def instructions(trace):
    return [each for op in trace["stages"]["asm"]["ops"] for each in op["code"]]
