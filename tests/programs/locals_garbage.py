"""locals_garbage.py SEED COUNT: variables that lead to forged objects.

Each has a real type, and after it words that are all wrong: small and vast numbers, and pointers to
real objects, to other forgeries and to nowhere. Nothing here may be looked at, or freed, by Python.
"""

import ctypes
import gc
import random
import sys
import time

import lifecycle
from locals_random import Maker

WORDS = 64

gc.disable()
dice = random.Random(int(sys.argv[1]))
count = int(sys.argv[2])
real = [Maker(dice).value(1) for _ in range(600)]
types = sorted(set(map(type, real)), key=lambda kind: kind.__name__)
types = [kind for kind in types if not kind.__name__.startswith("Thing")] + types[:1] + [type] * 4
header = object.__basicsize__ // 8

memory = (ctypes.c_uint64 * (WORDS * (count + 2)))()
forged = [ctypes.addressof(memory) + 8 * WORDS * (number + 1) for number in range(count)]
choices = [
    lambda: dice.choice(forged),
    lambda: dice.choice(forged) + 8 * dice.randrange(WORDS),
    lambda: id(dice.choice(real)),
    lambda: id(dice.choice(types)),
    lambda: dice.randrange(8),
    lambda: 1 << dice.randrange(64),
    lambda: dice.getrandbits(dice.choice([8, 16, 32, 64])),
    lambda: 2**64 - 1 - dice.randrange(8),
]
for number in range(count):
    start = WORDS * (number + 1)
    favourites = dice.sample(choices, 3)
    memory[start : start + WORDS] = [dice.choice(favourites)() for _ in range(WORDS)]
    is_of_forged_type = dice.random() < 0.15
    memory[start + header - 1] = (
        dice.choice(forged) if is_of_forged_type else id(dice.choice(types))
    )

holders = [[None] for _ in forged]
for holder, address in zip(holders, forged):
    items = ctypes.c_uint64.from_address(id(holder) + 8 * header + 8).value
    ctypes.c_uint64.from_address(items).value = address


def park():
    lifecycle.ready()
    time.sleep(lifecycle.LIFETIME_SECONDS)


names = "".join("v%d, " % number for number in range(count))
scope = {"holders": holders, "park": park}
exec("def garbage():\n %s= holders\n park()" % names, scope)
scope["garbage"]()
