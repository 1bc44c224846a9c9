"""Writes a CTF trace with every kind of field: two packets of 256 bytes, between which three events were dropped.

Usage: ctf.py FOLDER
"""
import pathlib
import struct
import sys

METADATA = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
clock { name = monotonic; freq = 1000000000; offset_s = 1700000000; absolute = true; };
typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := stamp;
stream {
    packet.context := struct {
        stamp timestamp_begin; stamp timestamp_end; u64 content_size; u64 packet_size; u64 events_discarded; u32 cpu_id;
    };
    event.header := struct { stamp timestamp; };
    event.context := struct { u32 vpid; u32 vtid; string procname; };
};
event {
    name = "shop:sold";
    fields := struct {
        integer { size = 16; align = 8; signed = true; } price;
        integer { size = 32; align = 8; base = 16; } till;
        floating_point { exp_dig = 11; mant_dig = 53; align = 8; } weight;
        enum : u8 { cash, card } way;
        variant <way> { u8 cash; string card; } paid;
        u8 count;
        struct { u8 code; } lines[count];
    };
};
"""


def packet(time, dropped, paid):
    event = struct.pack("<QII5shId", time, 10, 11, b"shop", -5, 0xbeef, 0.25) + paid + bytes([2, 7, 8])
    start = struct.pack("<IQQQQQI", 0xc1fc1fc1, time, time, 8 * (48 + len(event)), 8 * 256, dropped, 3)
    return (start + event).ljust(256, b"\0")


folder = pathlib.Path(sys.argv[1])
folder.mkdir(parents=True)
(folder / "metadata").write_text(METADATA)
(folder / "stream").write_bytes(packet(5 * 10**9, 0, b"\0\x14") + packet(6 * 10**9, 3, b"\1visa\0"))
