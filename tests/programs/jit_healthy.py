"""Everyday work that PyPy's JIT does well, or that it has no part in.

Usage: jit_healthy.py SCENE SECONDS, which are of processor time."""

import collections
import heapq
import json
import random
import re
import sys
import time

random.seed(1)


class Vector:
    def __init__(self, x, y):
        self.x = x
        self.y = y

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def scaled(self, factor):
        return Vector(self.x * factor, self.y * factor)


def vectors():
    """The optimiser removes every object."""
    position, speed = Vector(0.0, 1.0), Vector(1.0, 0.0)
    for _ in range(100000):
        speed = speed + position.scaled(-0.01)
        position = position + speed.scaled(0.01)


class Square:
    def area(self, size):
        return size * size


class Circle:
    def area(self, size):
        return 3 * size * size


class Triangle:
    def area(self, size):
        return size * size // 2


class Line:
    def area(self, _size):
        return 0


SHAPES = [random.choice([Square, Circle, Triangle, Line])() for _ in range(5000)]


def few_classes():
    total = 0
    for index, shape in enumerate(SHAPES):
        total += shape.area(index)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def recursion():
    fibonacci(25)


def sieve():
    flags = [True] * 200000
    for n in range(2, len(flags)):
        if flags[n]:
            for multiple in range(n * n, len(flags), n):
                flags[multiple] = False
    return sum(1 for flag in flags if flag)


TEXT = " ".join("".join(random.choices("abcde", k=random.randint(2, 6))) for _ in range(5000))


def words():
    counts = collections.Counter(word.upper() for word in re.findall(r"\w+", TEXT))
    return counts.most_common(10)


EDGES = [[(random.randrange(1000), random.random()) for _ in range(4)] for _ in range(1000)]


def shortest_paths():
    distances, queue = {}, [(0.0, 0)]
    while queue:
        distance, node = heapq.heappop(queue)
        if node not in distances:
            distances[node] = distance
            for neighbour, length in EDGES[node]:
                heapq.heappush(queue, (distance + length, neighbour))


def records():
    rows = [{"id": n, "name": "row %d" % n, "tags": ["a", "b"]} for n in range(2000)]
    return json.loads(json.dumps(rows))


PROGRAM = [random.randrange(5) for _ in range(2000)]


def machine():
    value = 1
    for opcode in PROGRAM:
        if opcode == 0:
            value += 1
        elif opcode == 1:
            value ^= 0x55
        elif opcode == 2:
            value = value * 3 % 10007
        elif opcode == 3:
            value >>= 1
        else:
            value |= 4


def built_ins():
    """It is called too seldom to be compiled, and would gain nothing."""
    digits = hex(7**200000)
    return sorted(digits)


def main():
    scene = globals()[sys.argv[1]]
    end = time.process_time() + float(sys.argv[2])
    while time.process_time() < end:
        scene()


main()
