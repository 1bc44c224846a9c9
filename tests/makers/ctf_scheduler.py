"""Writes a kernel trace as LTTng does by default: its events do not say which thread was running.

Thread 10 waits for 11, which sleeps until a timer wakes it. Thread 12 happens to be running then.

Usage: ctf_scheduler.py FOLDER
"""
import pathlib
import struct
import sys

METADATA = """/* CTF 1.8 */
typealias integer { size = 32; align = 8; } := u32;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
clock { name = monotonic; freq = 1000; };
typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := stamp;
stream { packet.context := struct { u32 cpu_id; }; event.header := struct { u32 id; stamp timestamp; }; };
"""
FIELDS = {
    "sched_switch": "string prev_comm; u32 prev_tid; u32 prev_state; string next_comm; u32 next_tid;",
    "sched_waking": "u32 tid;",
    "timer_hrtimer_expire_entry": "u32 now;",
    "timer_hrtimer_expire_exit": "u32 now;",
}
NAMES = {0: b"swapper/0", 10: b"shop", 11: b"till", 12: b"bystander"}


def event(name, time, fields):
    return struct.pack("<IQ", list(FIELDS).index(name), time) + fields


def switch(time, old, new, state):
    return event("sched_switch", time,
                 NAMES[old] + struct.pack("<xII", old, state) + NAMES[new] + struct.pack("<xI", new))


def plain(name, time, value=0):
    return event(name, time, struct.pack("<I", value))


folder = pathlib.Path(sys.argv[1])
folder.mkdir(parents=True)
(folder / "metadata").write_text(METADATA + "".join(
    f'event {{ name = "{name}"; id = {number}; fields := struct {{ {fields} }}; }};\n'
    for number, (name, fields) in enumerate(FIELDS.items())))
(folder / "stream").write_bytes(b"".join([
    struct.pack("<II", 0xc1fc1fc1, 0), switch(0, 0, 10, 0), switch(10, 10, 11, 1), switch(20, 11, 12, 1),
    plain("timer_hrtimer_expire_entry", 49), plain("sched_waking", 50, 11), plain("timer_hrtimer_expire_exit", 51),
    switch(52, 12, 11, 0), plain("sched_waking", 60, 10), switch(61, 11, 10, 1), switch(70, 10, 0, 1)]))
