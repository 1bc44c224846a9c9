"""Decides which test starts next, and at what priority.

Many tests sleep for most of their time, so more of them run at once than there are CPUs. Those that depend on time are
shielded from the others by a better nice value, and each kind of test has its own limit on how many run at once.
"""
import json
from dataclasses import dataclass
from pathlib import Path

from catalog import Test


@dataclass(frozen=True)
class Lane:
    nice: int
    width: int


class Times:
    """The wall time and CPU time, in seconds, that each test took when it last ran."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.seconds: dict[str, list[float]] = json.loads(file.read_text()) if file.exists() else {}

    def note(self, test: Test, wall: float, cpu: float) -> None:
        self.seconds[str(test)] = [round(wall, 2), round(cpu, 2)]

    def wall(self, test: Test) -> float:
        return self.seconds.get(str(test), [0])[0]

    def save(self) -> None:
        self.file.write_text(json.dumps(self.seconds, indent=0))


class Schedule:
    def __init__(self, tests: list[Test], cpus: int, times: Times) -> None:
        self.quiet = Lane(nice=-15, width=max(1, cpus // 2))
        self.timing = Lane(nice=-8, width=2 * cpus)
        self.others = Lane(nice=0, width=2 * cpus)
        # The longest go first, so that none of them is left to run alone at the end.
        self.waiting = sorted(tests, key=times.wall, reverse=True)

    def lane(self, test: Test) -> Lane:
        if "quiet" in test.tags:
            return self.quiet
        return self.timing if "timing" in test.tags else self.others

    def take(self, running: list[Test]) -> Test | None:
        """Removes and returns a test that may start beside those that are running."""
        busy = [self.lane(test) for test in running]
        for test in self.waiting:
            if busy.count(self.lane(test)) < self.lane(test).width:
                self.waiting.remove(test)
                return test
        return None
