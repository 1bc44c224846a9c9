"""Finds the tests in bats files, and says what each needs. docs/internals/building.md explains the tags."""
import os
import re
from dataclasses import dataclass
from pathlib import Path

TAGS = {"root", "corpus", "browser", "timing", "quiet", "importer", "slow"}


@dataclass(frozen=True)
class Test:
    """A test of a bats file, or a whole program of unit tests, which has no name."""
    file: Path
    name: str = ""
    tags: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return f"{self.file.name}: {self.name}" if self.name else self.file.name


def parse_tags(text: str) -> frozenset[str]:
    tags = frozenset(text.replace(",", " ").split())
    if tags - TAGS:
        raise ValueError(f"there is no tag '{min(tags - TAGS)}'; the tags are {', '.join(sorted(TAGS))}")
    return tags


def read_file(file: Path) -> list[Test]:
    tests = []
    file_tags = test_tags = frozenset[str]()
    for line in file.read_text().splitlines():
        if found := re.fullmatch(r"\s*#\s*bats\s+file_tags=(.*)", line):
            file_tags = parse_tags(found[1])
        elif found := re.fullmatch(r"\s*#\s*bats\s+test_tags=(.*)", line):
            test_tags = parse_tags(found[1])
        elif found := re.match(r"\s*@test\s+['\"]?(.*?)['\"]?\s+\{[^{]*$", line):
            tests.append(Test(file, found[1], file_tags | test_tags))
            test_tags = frozenset()
    return tests


def find_tests(path: Path) -> list[Test]:
    if path.is_dir():
        return [test for file in sorted(path.glob("*.bats")) for test in read_file(file)]
    return read_file(path) if path.suffix == ".bats" else [Test(path)]


def unmet_need(test: Test) -> str | None:
    """Returns the reason why this machine must skip the test, if there is one."""
    if "root" in test.tags and os.geteuid() != 0:
        return "capturing needs root"
    if "corpus" in test.tags and not Path(os.environ.get("TRACECTL_CORPUS", ""), "MANIFEST.tsv").exists():
        return "the corpus is absent"
    return None
