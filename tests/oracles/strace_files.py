"""Compares the field `file` with the names that strace gives to the same calls.

Usage: tracectl events SOURCE --json | strace_files.py LOG, where LOG is from strace -f -yy -o LOG

It prints each difference, and then the number of calls that were compared.
"""
import json
import re
import sys
from collections import defaultdict

CALLS = {"read", "write", "pread64", "pwrite64", "readv", "writev", "close", "lseek", "fsync", "fdatasync", "sendto",
         "recvfrom", "sendmsg", "recvmsg", "sendfile", "newfstatat", "getdents64", "epoll_wait", "accept4", "dup2"}
CALL = re.compile(r"(\d+) +(\w+)\((-?\d+)(?:<(.*?)>(\(deleted\))?)?(?:[,)] | <unfinished)")


def unescape(text):
    return text.encode().decode("unicode_escape").encode("latin-1").decode(errors="backslashreplace")


def agree(ours, theirs):
    """strace gives no address for a client's Unix socket, and no peer for one that it first saw unconnected."""
    if ours and theirs and theirs.startswith("UNIX"):
        return ours.startswith(theirs[:-1]) and ours[len(theirs) - 1] in ",-]"
    return ours == theirs


def read_log(path):
    calls = defaultdict(list)
    for line in open(path):
        found = CALL.match(line)
        if found and found[2] in CALLS:
            name = found[4] and unescape(re.sub(r"<(char|block) \d+:\d+>$", "", found[4]))
            calls[int(found[1])].append((found[2], name and name + (" (deleted)" if found[5] else "")))
    return calls


def main():
    expected, seen = read_log(sys.argv[1]), defaultdict(list)
    for event in map(json.loads, sys.stdin):
        call = event["event"].removeprefix("syscalls:sys_enter_").replace("sendfile64", "sendfile")
        if call in CALLS and event["fields"].get("dfd") != -100:
            seen[event["tid"]].append((call, event["fields"]["file"]))
    for tid, calls in expected.items():
        # The first process makes a few calls before strace follows it.
        for ours, theirs in zip(seen[tid][-len(calls):], calls, strict=True):
            if ours[0] != theirs[0] or not agree(ours[1], theirs[1]):
                print(f"thread {tid}: {ours}, but strace has {theirs}")
    print(sum(map(len, expected.values())))


main()
