"""Compares `tracectl events --json --show-stacks` on NAME.txt with NAME.collapsed, from stackcollapse-perf --all.

Each step of `their_way` and of the loop below is one difference between the two tools.
Usage: collapsed.py NAME GOT
"""
import collections
import json
import re
import subprocess
import sys


def their_way(name, comm):
    # We keep a frame without a name apart by its address; they keep only its file.
    if match := re.fullmatch(r"(\S+)\+0x[0-9a-f]+|perf-\d+\.map", name):
        return [f"[{match[1] or name}]"]
    # They take "->" for inlining, and drop parameter lists, quotes and the L of Java's class names.
    parts = [part.replace(";", ":") for part in name.split("->")]
    parts = [re.sub(r"[\"']", "", re.sub(r"\((?!anonymous namespace\)).*", "", part)) for part in parts]
    return [re.sub("^L", "", part) if comm.startswith("java") and "/" in part else part for part in parts]


with open(sys.argv[1] + ".txt", encoding="utf-8") as file:
    text = file.read()
with open(sys.argv[2], encoding="utf-8") as file:
    events = [json.loads(line) for line in file]
# They lose the last sample unless a blank line follows it, and keep only the first kind of event.
events = [event for event in (events if text.endswith("\n\n") else events[:-1]) if event["event"] == events[0]["event"]]
got = collections.Counter()
for event in events:
    frames = [part for name in reversed(event["stack"]) for part in their_way(name, event["comm"])]
    got[";".join([event["comm"].replace(" ", "_"), *frames])] += event["fields"].get("period", 1)

expected = collections.Counter()
with open(sys.argv[1] + ".collapsed", encoding="utf-8") as file:
    for line in file:
        stack, weight = line.rsplit(" ", 1)
        # They mark the frames of the kernel, of generated code and of inlined functions, and leave names mangled.
        stack = re.sub(r"_\[[kji]\]", "", stack)
        # Where the text has neither a name nor [unknown], they make a blank of it.
        if match := re.search(r"^\t *[0-9a-f]+  \(.*/(.*)\)$", text, re.MULTILINE):
            stack = re.sub(r"(?<=;) (?=;|$)", f"[{match[1]}]", stack)
        if ";_Z" in stack:
            stack = subprocess.check_output(["c++filt", "--no-params"], input=stack, text=True)
        expected[stack] += int(weight)
assert expected and got == expected, (sys.argv[1], got - expected, expected - got)
