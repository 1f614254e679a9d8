"""Does something that a profiler could disturb, and prints how often it was disturbed.

Usage: hazards.py NAME LIBRARY [ARGUMENT...]
"""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import threading
import time

library = ctypes.CDLL(sys.argv[2])
SECONDS = float(os.environ.get("HAZARD_SECONDS", 1))


def compute(seconds):
    end = time.time() + seconds
    while time.time() < end:
        pass


def rounds():
    end = time.time() + SECONDS
    while time.time() < end:
        yield


def waits():
    """Enters a wait often, straight from computing, so that some stops land inside one."""
    names = ["epoll", "poll", "nanosleep", "sigtimedwait"] * 5 + ["recv"]
    harmed = 0
    for _ in rounds():
        for name in names:
            compute(0.0002)
            harmed += getattr(library, "wait_in_" + name)(1)
    return harmed


def child_ends_during_epoll():
    """SIGCHLD is ignored, so it must not end the wait."""
    harmed = 0
    for _ in rounds():
        compute(0.005)
        child = subprocess.Popen(["sleep", "0.005"])
        harmed += library.wait_in_epoll(30)
        child.wait()
    return harmed


def child_ends_beside_epoll():
    """The same, while the child's parent computes and another thread waits."""
    harmed, done = [], []

    def waiter():
        while not done:
            harmed.append(library.wait_in_epoll(50))

    thread = threading.Thread(target=waiter)
    thread.start()
    compute(0.05)
    for _ in rounds():
        # posix_spawn blocks signals, and a child that ended meanwhile would wake the waiter.
        read_end, write_end = os.pipe()
        as_input = [(os.POSIX_SPAWN_DUP2, read_end, 0)]
        child = os.posix_spawnp("cat", ["cat"], os.environ, file_actions=as_input)
        os.close(read_end)
        compute(0.003)
        os.close(write_end)
        compute(0.005)
        os.waitpid(child, 0)
    done.append(True)
    thread.join()
    return sum(harmed)


def large_transfers(write_end, read_end, send):
    block = b"x" * (1 << 20)
    reader = subprocess.Popen(["cat"], stdin=read_end, stdout=subprocess.DEVNULL)
    harmed = 0
    for _ in rounds():
        compute(0.0003)
        harmed += send(write_end, block) != len(block)
    reader.kill()
    reader.wait()
    return harmed


def large_writes():
    read_end, write_end = os.pipe()
    return large_transfers(write_end, read_end, os.write)


def large_writes_with_the_gil():
    read_end, write_end = os.pipe()
    write = ctypes.PyDLL(None).write
    return large_transfers(write_end, read_end, lambda fd, block: write(fd, block, len(block)))


def large_sends():
    return large_transfers(*socket.socketpair(), socket.socket.send)


def queued_signals():
    sent = 5000
    library.count_signals(signal.SIGRTMIN)
    parent = os.getpid()
    sender = os.fork()
    if not sender:
        for _ in range(sent):
            os.kill(parent, signal.SIGRTMIN)
            time.sleep(0.00005)
        os._exit(0)
    while not os.waitpid(sender, os.WNOHANG)[0]:
        compute(0.001)
    return abs(library.counted_signals() - sent)


def own_timers():
    """Its own profiling timer fires, and it inherits no timer, handler or blocked signal."""
    timers = [signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF]
    harmed = sum(signal.getitimer(timer) != (0, 0) for timer in timers)
    harmed += len(signal.pthread_sigmask(signal.SIG_BLOCK, []))
    fired = []
    signal.signal(signal.SIGPROF, lambda *_: fired.append(1))
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
    while len(fired) < 20:
        compute(0.001)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return harmed


def own_urgent_signals():
    """It gets each SIGURG that it sends, and no other."""
    harmed = signal.getsignal(signal.SIGURG) != signal.SIG_DFL
    fired = []
    signal.signal(signal.SIGURG, lambda *_: fired.append(1))
    for sent, _ in enumerate(rounds(), 1):
        signal.raise_signal(signal.SIGURG)
        compute(0.005)
        harmed += len(fired) != sent
    return harmed


def blocks_every_signal():
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    compute(SECONDS)
    return 0


def waits_for_any_signal():
    """Each way of waiting gets the signal that was sent, though others may be ahead of it."""
    every = signal.valid_signals()
    signal.pthread_sigmask(signal.SIG_BLOCK, every)
    compute(SECONDS / 4)
    harmed = signal.sigtimedwait(every, 0) is not None
    for wait in (signal.sigwait, lambda signals: signal.sigwaitinfo(signals).si_signo):
        compute(SECONDS / 4)
        signal.raise_signal(signal.SIGWINCH)
        harmed += wait(every) != signal.SIGWINCH
    return harmed


def has_a_small_signal_stack():
    """Nothing is written in or below a stack that it keeps for a handler of its own."""
    margin, size = 32768, 4096
    room = ctypes.create_string_buffer(margin + size)
    stack = (ctypes.c_size_t * 3)(ctypes.addressof(room) + margin, 0, size)
    library.sigaltstack(stack, None)
    compute(SECONDS)
    stack[1] = 2  # SS_DISABLE
    library.sigaltstack(stack, None)
    return len(room.raw.strip(b"\0"))


def takes_sigurg_unseen():
    """A name that is looked up in one library passes by those that are preloaded."""
    libc = ctypes.CDLL("libc.so.6")
    libc.signal(signal.SIGURG, libc.getpid)
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        compute(0.01)
    return 0


def children(*command):
    harmed = 0
    for _ in rounds():
        compute(0.002)
        harmed += subprocess.call(command) != 0
    return harmed


def forks_and_execs(program):
    harmed = 0
    for _ in rounds():
        compute(0.001)
        child = os.fork()
        if not child:
            compute(0.002)
            os.execv(program, [program])
        harmed += os.waitpid(child, 0)[1] != 0
    return harmed


def uninterruptible():
    read_end, write_end = os.pipe()
    sleeper = threading.Thread(target=stuck, args=(read_end,))
    sleeper.start()
    compute(SECONDS)
    os.write(write_end, b"x")
    sleeper.join()
    return 0


def stuck(fd):
    library.sleep_uninterruptibly(fd)


print(globals()[sys.argv[1]](*sys.argv[3:]))
