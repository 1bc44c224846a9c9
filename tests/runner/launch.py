"""Makes the command that runs a single test and prints its result as TAP.

`bats --filter NAME FILE` does that, but spends more CPU time on starting than most tests take. So with the version of bats
whose insides are known here, each file is translated once and each test is given straight to bats-exec-test.
"""
import os
import re
import shutil
import subprocess
from pathlib import Path

from catalog import Test, read_file

KNOWN_VERSION = "1.8.2"


class Launcher:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.version = subprocess.check_output(["bats", "--version"], text=True).split()[-1]
        self.root = Path(shutil.which("bats") or "").resolve().parents[1]
        self.programs = self.root / "libexec/bats-core"
        self.files: dict[Path, tuple[Path, dict[str, str]]] = {}

    def translate(self, file: Path) -> tuple[Path, dict[str, str]]:
        """Returns the folder that a file's tests share, and the shell function for each test's name."""
        if file not in self.files:
            folder = self.scratch / f"file-{len(self.files)}"
            folder.mkdir()
            script = subprocess.check_output([self.programs / "bats-preprocess", file], text=True,
                                             env=os.environ | {"BATS_ROOT": str(self.root), "BATS_TEST_FILTER": ""})
            Path(f"{folder}.src").write_text(script)
            functions = re.findall(r"^bats_test_function .* (\S+)$", script, re.MULTILINE)
            self.files[file] = folder, dict(zip((test.name for test in read_file(file)), functions, strict=True))
        return self.files[file]

    def command(self, test: Test, number: int) -> tuple[list[str], dict[str, str]]:
        """Returns the arguments, and what to add to the environment."""
        if not test.name:
            return [str(test.file)], {"CMOCKA_MESSAGE_OUTPUT": "TAP"}
        if self.version != KNOWN_VERSION:
            pattern = re.sub(r"[][\\.*+?^$(){}|]", r"\\\g<0>", test.name)
            return ["bats", "--tap", "--filter", f"^{pattern}$", str(test.file)], {}
        folder, functions = self.translate(test.file)
        return [str(self.programs / "bats-exec-test"), str(test.file), functions[test.name], str(number), "1", "1"], {
            "BATS_ROOT": str(self.root),
            "BATS_VERSION": self.version,
            "BATS_GUARANTEED_MINIMUM_VERSION": "0.0.0",
            "BATS_CWD": os.getcwd(),
            "BATS_BEGIN_CODE_QUOTE": "`",
            "BATS_END_CODE_QUOTE": "'",
            "BATS_RUN_TMPDIR": str(self.scratch),
            "BATS_FILE_TMPDIR": str(folder),
            "BATS_TEST_SOURCE": f"{folder}.src",
            "BATS_TEST_DIRNAME": str(test.file.parent),
            "BATS_RUNLOG_FILE": os.devnull,
            "BATS_WARNING_FILE": "/dev/stderr",
        }
