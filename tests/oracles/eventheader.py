"""Compares `tracectl events --json` with the output of the C++ decoder of microsoft/LinuxTracepoints, by value.

Usage: eventheader.py EXPECTED GOT
"""
import calendar
import collections
import json
import re
import sys


class Members(list):
    """An object as its pairs, since a name may repeat."""


def plain(value):
    """Each tool has its own ways to write a number."""
    if isinstance(value, Members):
        seen = collections.Counter()
        result = {}
        for name, member in value:
            name = name.split(";tag=")[0]
            seen[name] += 1
            result[name if seen[name] == 1 else f"{name}_{seen[name]}"] = plain(member)
        return result
    if isinstance(value, list):
        return [plain(item) for item in value]
    if not isinstance(value, str):
        return [value] if isinstance(value, bool) else value
    if match := re.fullmatch(r"[A-Z]+\((-?\d+)\)|(-?\d{16,})", value):
        return int(match[1] or match[2])
    if re.fullmatch(r"0x[0-9a-fA-F]+", value):
        return int(value, 16)
    if match := re.fullmatch(r"(\d+)-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)", value):
        year, *rest = map(int, match.groups())
        return calendar.timegm((2000 + year % 400, *rest)) + (year // 400 - 5) * 146097 * 86400
    # That decoder writes a number past Unicode as six bytes, which are no UTF-8.
    return re.sub("\ufffd+", "\ufffd", value)


def parse(text):
    return plain(json.loads(text, object_pairs_hook=Members))


def fraction_ns(time):
    return plain(time[:19]) * 10**9 + int(time[20:29])


with open(sys.argv[1], encoding="utf-8-sig", errors="replace") as file:
    expected = parse(file.read().split(":", 1)[1])
with open(sys.argv[2], encoding="utf-8") as file:
    got = [parse(line) for line in file]
if "time" in expected[0]["meta"]:
    expected.sort(key=lambda event: event["meta"]["time"])
    start_ns = fraction_ns(expected[0]["meta"]["time"]) - got[0]["time_ns"]
assert len(expected) == len(got), (len(expected), len(got))
for theirs, ours in zip(expected, got):
    meta = {name.replace("relatedA", "related_a"): value for name, value in theirs.pop("meta").items()}
    if "time" in meta:
        assert fraction_ns(meta.pop("time")) == start_ns + ours["time_ns"], ours
        for name in "cpu", "pid", "tid":
            assert meta.pop(name) == (2**32 - 1 if ours[name] is None else ours[name]), ours
    assert theirs.pop("n") == ours["event"], ours
    assert theirs == ours["fields"], (theirs, ours)
    assert meta == {name: value for name, value in ours.get("meta", {}).items() if value and name != "field_tags"}, (meta, ours)
print(len(got), "events agree")
