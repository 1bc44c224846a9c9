"""Compares `tracectl events --json`, on standard input, with the first events in a baseline of TraceEvent's tests.
Prints a line for each value that both have, which starts with "same" if they agree. Usage: trace_event_baseline.py FILE"""
import html
import json
import math
import re
import sys


def as_number(value):
    try:
        return int(str(value).replace(",", ""), 0)
    except ValueError:
        return float(value) if re.fullmatch(r"[0-9.]+(E-[0-9]+)?", str(value), re.IGNORECASE) else None


def agree(theirs, ours, meaning):
    left, right = as_number(theirs), as_number(ours)
    if left is None or right is None:
        return theirs in (ours, (meaning or "").replace("|", ", "))
    if isinstance(left, float) or isinstance(right, float):
        return math.isclose(left, right, rel_tol=1e-13)
    # TraceEvent reads the manifest's unsigned integers of 32 bits as signed ones.
    return right == (left + 2**32 if left < 0 else left)


firsts, origin_ms = {}, None
for event in map(json.loads, sys.stdin):
    firsts.setdefault(event["event"].replace(":", "/"), event)
with open(sys.argv[1], encoding="utf-8-sig") as baseline:
    for line in baseline:
        name = line.split(",")[0]
        if name not in firsts:
            continue
        event = firsts[name]
        element = line.split('">')[0].split("/>")[0] + '"'
        theirs = {key: html.unescape(value) for key, value in re.findall(r'(\w+)= *"([^"]*)"', element)}
        start_ms = float(theirs["MSec"]) - event["time_ns"] / 1e6
        origin_ms = start_ms if origin_ms is None else origin_ms
        print("same" if abs(start_ms - origin_ms) < 0.0002 else "other", name, "time")
        for key, ours in {"TID": event["tid"], **event["fields"]}.items():
            # TraceEvent takes these three apart, into fields or names of its own.
            if key in theirs and key not in ("MethodFlags", "CompactMechanisms", "ExpandMechanisms"):
                is_same = agree(theirs[key], ours, event.get("decoded", {}).get(key))
                print("same" if is_same else "other", name, key, theirs[key], ours)
