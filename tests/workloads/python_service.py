"""Usage: python_service.py MODE [NUMBER]...

It prints "ready", and starts after a line or the end of its input."""
import os
import socket
import sys
import threading
import time


def await_start():
    print("ready", flush=True)
    sys.stdin.readline()


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(number * number for number in range(2000))


def heavy():
    spin(0.12)


def light():
    spin(0.04)


def shares():
    """Spends 75% of its CPU time under heavy() and 25% under light()."""
    for _ in range(10):
        heavy()
        light()


def hog():
    spin(0.4)


def call_backend():
    near, far = socket.socketpair()
    near.settimeout(0.05)
    for _ in range(6):
        try:
            near.recv(1)
        except socket.timeout:
            pass


def run_threads(*functions):
    threads = [threading.Thread(target=function) for function in functions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def contend():
    run_threads(hog, hog, call_backend)


def hold_account(lock):
    with lock:
        time.sleep(0.3)


def queue_up():
    lock = threading.Lock()
    run_threads(*[lambda: hold_account(lock)] * 3)


def park(depth, gate):
    return park(depth - 1, gate) if depth else gate.wait()


def sleepers():
    """Threads that sleep from before a capture until after it."""
    gate = threading.Event()
    for depth in range(3):
        threading.Thread(target=park, args=(depth, gate)).start()
    while len(gate._cond._waiters) < 3:
        time.sleep(0.01)
    await_start()
    gate.set()


def forks():
    light()
    if not os.fork():
        heavy()
        os._exit(0)
    os.wait()


def dive(depth, count):
    if depth:
        return dive(depth - 1, count)
    start = time.perf_counter_ns()
    for _ in range(count):
        os.getppid()
    return (time.perf_counter_ns() - start) / count


def deep():
    """Prints the nanoseconds that a system call takes under that many more frames."""
    print(dive(int(sys.argv[2]), int(sys.argv[3])))


if sys.argv[1] != "sleepers":
    await_start()
globals()[sys.argv[1]]()
