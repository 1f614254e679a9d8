"""Starts threads that end up in layers.c, and waits until they are there."""

import ctypes
import threading
import time


def start(library, tid_name, function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.daemon = True
    thread.start()
    tid = ctypes.c_int.in_dll(library, tid_name)
    while not tid.value:
        time.sleep(0.001)
    return thread, tid.value


def state(tid):
    with open("/proc/self/task/%d/stat" % tid) as stat:
        return stat.read().rpartition(")")[2].split()[0]


def start_spinner(library, function):
    start(library, "spinner_tid", function)


def start_sleeper(library, function, *arguments):
    thread, tid = start(library, "sleeper_tid", function, *arguments)
    while state(tid) != "S":
        time.sleep(0.001)
    return thread
