"""Processes and threads that come and go. Usage: family.py NAME [ARGUMENT...]"""

import os
import subprocess
import sys
import threading
import time

AGAIN = [sys.executable, "-B", os.path.abspath(__file__)]


def compute(seconds=0.15):
    """Counts the thread's own progress, so that a loaded machine gives no fewer samples."""
    spent, last = 0, time.time()
    while spent < seconds:
        now = time.time()
        spent, last = spent + min(now - last, 0.001), now


def offspring():
    compute()


def forks():
    child = os.fork()
    if not child:
        if not os.fork():
            offspring()
            os._exit(0)
        os.wait()
        os._exit(0)
    os.waitpid(child, 0)


def spawns():
    subprocess.check_call(AGAIN + ["offspring"])


def uses_posix_spawn():
    os.waitpid(os.posix_spawn(sys.executable, AGAIN + ["offspring"], os.environ), 0)


def uses_a_shell():
    subprocess.check_call(["sh", "-c", '"$@"; exit', "sh"] + AGAIN + ["offspring"])


def uses_a_pool():
    import multiprocessing

    worker = multiprocessing.get_context("spawn").Process(target=offspring)
    worker.start()
    worker.join()


def execs():
    compute()
    os.execv(sys.executable, AGAIN + ["offspring"])


def execs_from_a_thread():
    threading.Thread(target=execs).start()
    time.sleep(60)


def execs_among_busy_threads(times):
    import hashlib

    def digest():
        while True:
            hashlib.sha256(block)

    block = b"x" * (1 << 22)
    for _ in range(3):
        threading.Thread(target=digest, daemon=True).start()
    compute(0.005)
    again = ["execs_among_busy_threads", str(int(times) - 1)] if int(times) else ["offspring"]
    os.execv(sys.executable, AGAIN + again)


def outlives_its_first_thread():
    import ctypes

    def survivor():
        while "zombie" not in open("/proc/%d/status" % os.getpid()).read():
            time.sleep(0.001)
        offspring()
        os._exit(0)

    threading.Thread(target=survivor).start()
    ctypes.CDLL(None).pthread_exit(0)


def daemonizes():
    """Its daemon's parent has ended within a millisecond."""
    read_end, write_end = os.pipe()
    if not os.fork():
        if not os.fork():
            offspring()
        os._exit(0)
    os.close(write_end)
    os.wait()
    os.read(read_end, 1)


def leaves_a_daemon():
    """Ends before its daemon, as a server that puts itself in the background does."""
    compute(0.1)
    if not os.fork():
        os.setsid()
        if not os.fork():
            offspring()
        os._exit(0)
    os._exit(0)


def starts_a_daemon():
    subprocess.Popen(AGAIN + ["leaves_a_daemon"], stdout=-1).communicate()


def leaves_a_fork():
    """The fork lives for as long as the profiler does."""
    profiler = "/proc/%d" % os.getppid()
    compute(0.02)
    if not os.fork():
        os.closerange(0, 3)
        while os.path.exists(profiler):
            time.sleep(0.05)


def shares_a_processor():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for _ in range(9):
        if not os.fork():
            while time.process_time() < 0.03:
                pass
            os._exit(0)
    for _ in range(9):
        os.wait()


def forks_from_c():
    """Python is not told, and each child has to wait for the processor."""
    import ctypes

    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for _ in range(5):
        child = ctypes.PyDLL(None).fork()
        compute(0.03)
        if not child:
            os._exit(0)
        os.waitpid(child, 0)


def backgrounds():
    """The shell has ended before the job has begun."""
    subprocess.Popen(
        ["sh", "-c", '("$@" &)', "sh"] + AGAIN + ["offspring"], stdout=-1
    ).communicate()


def keeps_backgrounding():
    import lifecycle

    lifecycle.ready()
    while True:
        backgrounds()


def has_a_sibling_with_orphans():
    """A quiet process, in the same process group as one that keeps making orphans."""
    if os.fork():
        while True:
            backgrounds()
    import lifecycle

    lifecycle.ready()
    time.sleep(60)


def gives_up_root(call):
    """Prints whether it had memory of the profiler's before, and after."""

    def has_board():
        with open("/proc/self/maps") as maps:
            return "memfd:stackweave" in maps.read()

    compute(0.02)
    before = has_board()
    getattr(os, call)(*[65534] * {"setuid": 1, "setreuid": 2, "setresuid": 3}[call])
    offspring()
    print("%s %s" % (before, has_board()))


def runs(*command):
    subprocess.check_call(command)


def has_a_child_already():
    if os.fork():
        os.wait()
    import lifecycle

    lifecycle.ready()
    while True:
        offspring()


def parked(event):
    event.wait()


def woken(event):
    event.wait()
    compute()


def brief():
    compute(0.003)


def crowd():
    """Many threads sleep, one of them wakes late, and brief ones come and go."""
    wake, end = threading.Event(), threading.Event()
    threads = [threading.Thread(target=parked, args=(end,)) for _ in range(150)]
    late = threading.Thread(target=woken, args=(wake,), name="late riser")
    for thread in threads + [late]:
        thread.start()
    for _ in range(60):
        thread = threading.Thread(target=brief)
        thread.start()
        thread.join()
    wake.set()
    late.join()
    end.set()


def takes_a_turn(go, done):
    go.wait()
    compute(0.004)
    done.release()


def relay():
    """A hundred of 600 sleepers run for a moment each."""
    done = threading.Semaphore(0)
    starts = [threading.Event() for _ in range(600)]
    for go in starts:
        threading.Thread(target=takes_a_turn, args=(go, done), daemon=True).start()
    compute()
    for go in starts[::6]:
        go.set()
        done.acquire()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
