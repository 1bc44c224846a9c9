#!/usr/bin/python3 -B
"""Runs unit tests and system tests in parallel, and prints their results as TAP. `make check` sets up its environment."""
import argparse
import contextlib
import os
import re
import signal
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from catalog import Test, find_tests, parse_tags, unmet_need
from launch import Launcher
from schedule import Schedule, Times


@dataclass
class Started:
    test: Test
    log: Path
    at: float


class Report:
    """Numbers the results in the order in which they come."""

    def __init__(self) -> None:
        self.count = 0
        self.failed = False

    def result(self, verdict: str, text: str) -> None:
        self.count += 1
        self.failed |= verdict != "ok" and "# skip" not in text.lower()
        print(verdict, self.count, text, flush=True)

    def finished(self, test: Test, output: str, status: int) -> None:
        verdicts = []
        for line in output.splitlines():
            if found := re.fullmatch(r"(ok|not ok) \d+ (?:- )?(.*)", line):
                verdicts.append(found[1])
                self.result(found[1], f"{test.file.name}: {found[2]}")
            elif not re.fullmatch(r"1\.\.\d+|# ok - .*", line):
                print(line, flush=True)
        if not verdicts or (status != 0 and "not ok" not in verdicts):
            self.result("not ok", f"{test} ended with status {status} and {len(verdicts)} results")


def spawn(arguments: list[str], environment: dict[str, str], nice: int, log: Path) -> int:
    if pid := os.fork():
        return pid
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 1)
        os.dup2(1, 2)
        # Python ignores these, and the test would inherit that.
        for number in signal.SIGPIPE, signal.SIGXFSZ:
            signal.signal(number, signal.SIG_DFL)
        with contextlib.suppress(PermissionError):
            os.nice(nice)
        os.execvpe(arguments[0], arguments, os.environ | environment)
    except OSError as error:
        print(f"# {arguments[0]}: {error}", file=sys.stderr)
    finally:
        os._exit(127)


def run_all(schedule: Schedule, times: Times, report: Report, scratch: Path) -> None:
    launcher = Launcher(scratch)
    running: dict[int, Started] = {}
    try:
        while schedule.waiting or running:
            while test := schedule.take([started.test for started in running.values()]):
                number = len(schedule.waiting) + 1
                log = scratch / f"{number}.log"
                pid = spawn(*launcher.command(test, number), schedule.lane(test).nice, log)
                running[pid] = Started(test, log, time.monotonic())
            pid, status, usage = os.wait4(-1, 0)
            started = running.pop(pid)
            times.note(started.test, time.monotonic() - started.at, usage.ru_utime + usage.ru_stime)
            report.finished(started.test, started.log.read_text(errors="replace"), os.waitstatus_to_exitcode(status))
    finally:
        # Ctrl-C has reached the tests too. They need the scratch folder until they have cleaned up.
        for pid in running:
            os.waitpid(pid, 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a bats file, a folder of them, or a unit test")
    parser.add_argument("--filter", default="", metavar="REGEX", help="run only the tests whose 'FILE: NAME' matches")
    parser.add_argument("--only", default="", metavar="TAGS", help="run only the tests that have one of these tags")
    parser.add_argument("--without", default="", metavar="TAGS", help="leave out the tests that have one of these tags")
    parser.add_argument("--cpus", type=int, default=len(os.sched_getaffinity(0)), help="how many CPUs to keep busy")
    parser.add_argument("--times", type=Path, default=Path("test-times.json"), metavar="FILE", help="where times are kept")
    options = parser.parse_args()
    try:
        only, without = parse_tags(options.only), parse_tags(options.without)
        found = [test for path in options.paths for test in find_tests(path.resolve())]
    except (OSError, ValueError) as error:
        parser.error(str(error))

    wanted = [test for test in found if re.search(options.filter, str(test)) and (not only or test.tags & only)]
    chosen = [test for test in wanted if not test.tags & without]
    report = Report()
    for test in chosen:
        if reason := unmet_need(test):
            report.result("ok", f"{test} # skip {reason}")
    times = Times(options.times)
    schedule = Schedule([test for test in chosen if not unmet_need(test)], max(1, options.cpus), times)
    with tempfile.TemporaryDirectory(prefix="bats-run-", ignore_cleanup_errors=True) as scratch:
        run_all(schedule, times, report, Path(scratch))
    times.save()
    print(f"1..{report.count}")
    if without:
        print(f"# Tests left out for the tag {' or '.join(sorted(without))}: {len(wanted) - len(chosen)}")
    return report.failed


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
