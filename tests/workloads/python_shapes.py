"""Calls getpriority under stacks of many shapes, and prints each stack as Python itself sees it, from the leaf on."""
import asyncio
import ctypes
import os
import sys
import threading


def describe(frame):
    while frame:
        code = frame.f_code
        yield f"{getattr(code, 'co_qualname', code.co_name)} {code.co_filename}:{frame.f_lineno}"
        frame = frame.f_back


def mark():
    return os.getpriority(os.PRIO_PROCESS, 0), os.write(1, ";".join(describe(sys._getframe())).encode() + b"\n")


class Shop:
    def sell(self):
        def inner():
            mark()
        inner()

    @property
    def stock(self):
        return mark()

    def __add__(self, other):
        return mark()


def generate():
    yield mark()
    yield from (mark() for _ in range(2))


async def serve():
    await asyncio.sleep(0)
    mark()


def recurse(depth):
    return recurse(depth - 1) if depth else mark()


def handle():
    try:
        raise KeyError
    except KeyError:
        mark()
    finally:
        mark()


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(left, right):
    mark()
    return 0


def sort_in_c():
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)


def make_and_drop_code():
    """Each code object takes the address of one that has been freed."""
    for number in range(200):
        name = ("größe", "размер", "𠮷", "size")[number % 4] + str(number)
        exec(compile("\n" * number + f"def {name}(): mark()\n{name}()", f"made{number % 3}.py", "exec"), {"mark": mark})


def main():
    Shop().sell()
    Shop().stock
    Shop() + 1
    list(generate())
    asyncio.run(serve())
    recurse(200)
    handle()
    sorted([1], key=lambda item: mark())
    sort_in_c()
    make_and_drop_code()
    for _ in range(100):  # The interpreter specialises what runs often.
        Shop().stock
    thread = threading.Thread(target=Shop().sell)
    thread.start()
    thread.join()


print("ready", flush=True)
sys.stdin.readline()
main()
