"""Random nested values whose repr stackweave must give exactly."""

import collections
import datetime
import decimal
import struct
import sys
import uuid

IS_2 = sys.version_info[0] == 2
TEXT = type(b"".decode())
LONG = type(1 << 70)


class Plain(object):
    """Its repr is what stackweave shows of any instance."""

    __slots__ = ()

    def __repr__(self):
        kind = type(self)
        names = [name for base in kind.__mro__[::-1] for name in sorted(slots_of(base))]
        names = [name for name in names if hasattr(self, name)] + list(
            getattr(self, "__dict__", ())
        )
        shown = ", ".join("%s=%r" % (name, getattr(self, name)) for name in names)
        return object.__repr__(self)[:-1] + (": " + shown if shown else "") + ">"


def slots_of(kind):
    return vars(kind).get("__slots__", ())


class Slotted(Plain):
    __slots__ = ("a", "b")


class MoreSlotted(Slotted):
    __slots__ = ("c", "d")


class Mixed(MoreSlotted):
    pass


class Failure(Exception):
    pass


def subclass(base):
    return type("My" + base.__name__, (base,), {})


Point = collections.namedtuple("Point", "x y")
SUBCLASSES = {}


class Maker(object):
    def __init__(self, random):
        self.random = random
        self.classes = [type("Thing%d" % number, (Plain,), {}) for number in range(12)]
        self.lenders = []

    def some(self, make, most=5):
        return [make() for _ in range(self.random.randint(0, most))]

    def integer(self):
        bits = self.random.choice([1, 8, 15, 29, 30, 31, 60, 62, 63, 64, 65, 90, 91, 200, 1000])
        near = self.random.choice([1 << bits, 10 ** (bits // 3), self.random.getrandbits(bits)])
        number = (near + self.random.randint(-1, 1)) * self.random.choice([1, -1])
        return self.random.choice([int, LONG])(number)

    def real(self):
        random = self.random
        return random.choice([1, -1]) * random.choice(
            [
                struct.unpack("d", struct.pack("Q", random.getrandbits(64)))[0],
                struct.unpack("d", struct.pack("Q", random.getrandbits(random.randint(1, 52))))[0],
                round(random.random(), random.randint(0, 17)) * 10 ** random.randint(-7, 19),
                random.choice([0.0, 1e16, 1e15, 1e-4, 1e-5, 1e23, float("inf"), float("nan")]),
            ]
        )

    def character(self, end):
        if self.random.random() < 0.4:
            return ord(self.random.choice("'\"\\\n\r\t\0\x7f ab"))
        return self.random.randrange(end)

    def text(self):
        end = self.random.choice([0x80, 0x100, 0x3000, 0x10000, 0x20000, 0x110000])
        return text_of(self.some(lambda: self.character(end), 12))

    def binary(self):
        return bytes(bytearray(self.some(lambda: self.character(256), 12)))

    def moment(self):
        def pick(end):
            return self.random.choice([0, self.random.randrange(end)])

        day = datetime.date.fromordinal(1 + pick(3652059))
        more = {"fold": pick(2)} if sys.version_info >= (3, 6) else {}
        if not IS_2 and pick(2):
            offset = datetime.timedelta(minutes=pick(700) - pick(700))
            more["tzinfo"] = datetime.timezone(offset, *["zone"] * pick(2))
        time = datetime.time(pick(24), pick(60), pick(60), pick(10**6), **more)
        span = datetime.timedelta(pick(999) - pick(999), pick(86400), pick(10**6))
        return self.random.choice([day, time, datetime.datetime.combine(day, time), span])

    def decimal(self):
        if IS_2 or not hasattr(decimal, "HAVE_THREADS"):
            return None  # it is an ordinary class there
        number = "%de%d" % (self.integer() % 10**45, self.random.randint(-30, 3))
        rare = self.random.choice(["0", "0.00", "Inf", "NaN", "sNaN", "NaN12", "1e-7", "1e-6"])
        return decimal.Decimal(self.random.choice(["", "-"]) + self.random.choice([number, rare]))

    def span(self):
        ends = [self.random.randint(-9, 9) for _ in range(2)] + [self.random.choice([1, 1, -2, 3])]
        return (xrange if IS_2 else range)(*ends)  # noqa: F821

    def named(self):
        thing = self.random.choice(self.classes)()
        choices = [None, True, False, Ellipsis, NotImplemented, object(), int, Slotted, Failure]
        choices += [collections.deque, type(thing), sys, collections, struct, slots_of, len]
        choices += [lambda: 0, [].append, struct.pack, thing.__repr__, Plain.__repr__]
        choices += [Maker.named.__code__, uuid.UUID(int=abs(self.integer()) % 2**128)]
        return self.random.choice(choices + [(x for x in ()), sys.version_info])

    def atom(self):
        makers = [self.integer, self.real, self.text, self.binary, self.named] * 3
        makers += [self.moment, self.decimal, self.span, lambda: complex(self.real(), self.real())]
        return self.random.choice(makers)()

    def key(self):
        if self.random.random() < 0.1:
            return self.random.choice([tuple, frozenset])(self.some(self.key, 3))
        return self.random.choice([self.integer, self.text, self.binary, self.name])()

    def name(self):
        return self.random.choice("abcdefgh")

    def mapping(self, value, kind=dict, key=None):
        """Deletions leave holes, and a key that comes back comes last."""
        result = kind()
        for _ in range(self.random.choice([0, 1, 4, 8])):
            result[(key or self.key)()] = value()
        for number in range(self.random.choice([0] * 9 + [300])):
            result[number] = number
        for name in list(result):
            if self.random.random() < 0.4:
                item = result.pop(name)
                if self.random.random() < 0.5:
                    result[name] = item
        return result

    def view(self, value):
        name = "view" * IS_2 + self.random.choice(["keys", "values", "items"])
        return getattr(self.mapping(value), name)()

    def group(self):
        result = set(self.some(self.key, 12) + list(range(self.random.choice([0] * 9 + [200]))))
        for item in list(result):
            if self.random.random() < 0.3:
                result.remove(item)
        return result

    def queue(self, value):
        items = self.some(value) + list(range(self.random.choice([0, 0, 150])))
        result = collections.deque(items, self.random.choice([None, 140]))
        result.rotate(self.random.randint(-70, 70))
        return result

    def instance(self, value, kinds=None):
        """Instances of one class share keys, but each has its own order and its own gaps."""
        result = self.random.choice(kinds or self.classes + [Slotted, MoreSlotted, Mixed] * 2)()
        for _ in range(self.random.randint(0, 6)):
            name = self.name()
            try:
                if self.random.random() < 0.15:
                    delattr(result, name)
                else:
                    setattr(result, name, value())
            except AttributeError:
                pass
        if type(result) is self.classes[0]:
            for number in range(self.random.choice([0, 40])):
                setattr(result, "n%d" % number, number)
        if self.random.random() < 0.2:
            getattr(result, "__dict__", None)  # which makes it a real dict
        return result

    def borrowed_dict(self, value):
        self.lenders.append(self.instance(value, self.classes))
        return vars(self.lenders[-1])

    def derived(self, value):
        plain = self.random.choice(
            [
                self.integer(),
                self.real(),
                self.text(),
                self.binary(),
                bytearray(self.binary()),
                self.group(),
                self.some(value),
                tuple(self.some(value)),
                self.mapping(value),
            ]
        )
        kind = type(plain)
        return SUBCLASSES.setdefault(kind, subclass(kind))(plain)

    def value(self, depth):
        if not depth or self.random.random() < 0.3:
            return self.atom()

        def inner():
            return self.value(depth - 1)

        makers = [
            lambda: self.some(inner),
            lambda: tuple(self.some(inner, 3)),
            lambda: self.mapping(inner),
            lambda: self.mapping(inner, key=self.name),
            lambda: self.instance(inner),
            lambda: self.borrowed_dict(inner),
            self.group,
        ] * 2 + [
            lambda: frozenset(self.group()),
            lambda: bytearray(self.binary()),
            lambda: self.queue(inner),
            lambda: self.mapping(inner, collections.OrderedDict),
            lambda: collections.defaultdict(self.random.choice([None, int]), self.mapping(inner)),
            lambda: self.random.choice([KeyError, Failure])(*self.some(inner, 2)),
            lambda: self.view(inner),
            lambda: Point(inner(), inner()),
            lambda: slice(inner(), inner(), inner()),
            lambda: self.derived(inner),
        ]
        if sys.version_info >= (3, 15):
            makers.append(lambda: frozendict(self.mapping(inner)))  # noqa: F821
        return self.random.choice(makers)()


def text_of(numbers):
    return TEXT().join(("\\U%08x" % n).encode().decode("unicode-escape") for n in numbers)
