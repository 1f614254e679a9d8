"""Short calls into C from two functions, all through one line, which also makes a large write."""

import ctypes
import os
import threading
import time

import lifecycle

SIZE = 1 << 18

libc = ctypes.CDLL(None)
room = ctypes.create_string_buffer(SIZE)
zeros = os.open("/dev/zero", os.O_RDONLY)
source, sink = os.pipe()


def call(function, *arguments):
    function(*arguments)


def draws():
    call(libc.getrandom, room, 4096, 0)


def reads():
    call(libc.read, zeros, room, SIZE)


def drain():
    while os.read(source, SIZE):
        time.sleep(0.002)


drainer = threading.Thread(target=drain)
drainer.daemon = True
drainer.start()
lifecycle.ready()
while True:
    call(libc.write, sink, room, SIZE)
    for _ in range(2000):
        draws()
        reads()
