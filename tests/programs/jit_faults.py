"""One planted fault for PyPy's JIT in each scene, on the line that is marked with its name.

Usage: jit_faults.py SCENE SECONDS, which are of processor time, so that load changes nothing."""

import sys
import time


def make_shapes(count):
    return [type("Shape%d" % n, (), {"area": lambda _, x, n=n: x + n})() for n in range(count)]


def measure(shapes):
    total = 0
    for shape in shapes:
        total += shape.area(2)  # many_classes, some_classes
    return total


def many_classes():
    """Too many for the chain ever to be whole."""
    shapes = make_shapes(300) * 1000
    return lambda: measure(shapes)


def some_classes():
    shapes = make_shapes(30) * 500
    return lambda: measure(shapes)


class Point:
    def __init__(self, x, y):
        self.x = x
        self.y = y


def allocate(recent):
    total = 0
    for i in range(1000000):
        total += i & 3
        recent[0] = Point(i, [total, i, None, 0.5])  # allocation
        total ^= 5
    return total


def allocation():
    return lambda: allocate([None])


def keep_frame(recent, i):
    recent[0] = sys._getframe()  # forced_frame
    return i & 3


def force(recent):
    total = 0
    for i in range(1000000):
        total += keep_frame(recent, i)
    return total


def forced_frame():
    return lambda: force([None])


class Patched:
    pass


def patch():
    total = 0
    for i in range(5000):  # aborts
        Patched.value = lambda _, i=i: i
        total += Patched().value()
        del Patched.value
    return total


def aborts():
    return patch


def rebind():
    for i in range(5000):
        globals()["passing"] = i  # silent_aborts
        del globals()["passing"]  # silent_aborts


def silent_aborts():
    """PyPy gives these up before it logs anything."""
    return rebind


def spin(count):
    total = 0
    for i in range(count):
        total += (i * i + 1) % 7 - (i ^ 5) % 3 + (i * i + 2) % 7 - (i ^ 6) % 3  # never_compiled
    return total


def spin_afresh(count):
    """The JIT takes each copy of the code for a function that it has never seen."""
    return type(spin)(spin.__code__.replace(), globals())(count)


def never_compiled():
    return lambda: spin_afresh(900)


TEMPLATE = "for i in range(1100):\n" + "    total = (total * 3 + i) % 1001\n" * 10


def compiling():
    code = compile(TEMPLATE, "<template>", "exec")
    return lambda: exec(code.replace(), {"total": 0})  # compiling


def main():
    step = globals()[sys.argv[1]]()
    end = time.process_time() + float(sys.argv[2])
    while time.process_time() < end:
        step()


main()
