#!/usr/bin/python3 -B
"""Has gdb and tracectl watch the same system calls, and says how many of gdb's stacks tracectl has, address for address.

Usage: gdb_stacks.py run COMMAND...
       gdb_stacks.py attach PID

gdb runs this file too, to take the stacks.
"""
import collections
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

CALLS_MAX = 300
ADDRESS_MIN = 4096


def take_stacks(gdb, out):
    gdb.execute("catch syscall")
    count = 0
    while count < CALLS_MAX and gdb.selected_inferior().pid:
        gdb.execute("continue")
        if "call to syscall" not in last_message():
            continue
        addresses = []
        frame = gdb.newest_frame()
        # gdb cannot unwind the C library's first calls, which come before it has heard of that library.
        if not gdb.solib_name(frame.pc()):
            continue
        # The loader's entry has no call-frame information, and gdb goes on into the program's arguments.
        while frame and frame.pc() >= ADDRESS_MIN:
            if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
                addresses.append(frame.pc())
            frame = frame.older()
        print(gdb.selected_thread().ptid[1], *addresses, file=out)
        count += 1
    gdb.execute("delete")
    if gdb.selected_inferior().pid:
        gdb.execute("detach" if gdb.selected_inferior().was_attached else "continue")


def last_message():
    """Gives what gdb has printed since the last call."""
    log = Path(os.environ["GDB_LOG"])
    text = log.read_text(errors="replace")
    log.write_text("")
    return text


def read_perf_data(path):
    dump = subprocess.check_output(["perf", "script", "-i", path, "--dump-raw-trace", "--hide-call-graph",
                                    "-F", "tid"], text=True)
    for sample in dump.split("PERF_RECORD_SAMPLE")[1:]:
        chain = [int(address, 16) for address in re.findall(r"^\.{5} *\d+: (\w+)$", sample, re.MULTILINE)]
        yield int(re.search(r"\d+/(\d+):", sample)[1]), *(address for address in chain if address < 1 << 63)


def compare(mode, target, scratch):
    settings = ["debug-file-directory", "debuginfod enabled off", "auto-load off", "startup-with-shell off",
                "backtrace past-main on", "backtrace past-entry on", f"logging file {scratch}/log", "logging redirect on",
                "logging enabled on"]
    gdb = ["gdb", "-nx", "-batch", *(f"--init-eval-command=set {setting}" for setting in settings)]
    record = ["tracectl", "record", "--events", "syscalls:sys_enter_*", "-o", f"{scratch}/calls.data"]
    if mode == "attach":
        command = [*record, "--pid", target[0], "--", *gdb, "-p", target[0], "-x", __file__]
    else:
        command = [*record, "--filter", '!(comm ~ "gdb*")', "--", *gdb, "-ex", "starti", "-x", __file__, "--args", *target]
    subprocess.run(command, env=os.environ | {"GDB_LOG": f"{scratch}/log", "GDB_STACKS": f"{scratch}/stacks"},
                   stdout=subprocess.DEVNULL, check=True)
    theirs = collections.Counter(tuple(map(int, line.split())) for line in Path(scratch, "stacks").read_text().splitlines())
    missing = theirs - collections.Counter(read_perf_data(f"{scratch}/calls.data"))
    print(theirs.total() - missing.total(), "of", theirs.total(), "stacks are gdb's")
    for tid, *addresses in list(missing)[:5]:
        print("Only gdb has, in thread", tid, *map(hex, addresses))


if "gdb" in sys.modules:
    with open(os.environ["GDB_STACKS"], "w") as stacks:
        take_stacks(sys.modules["gdb"], stacks)
else:
    with tempfile.TemporaryDirectory() as folder:
        compare(sys.argv[1], sys.argv[2:], folder)
