"""Compares the manual with what the programs say of their own options, and prints each difference.

Usage: manual.py commands|options|formats|tables FILE, where FILE is docs/reference/commands.md or a page of man/

The manual has to be written in this way:
- A table's heading, or a section's first sentence, says whom its options are for: "For start and record", "For VIEW".
  An entry may say otherwise, by starting with "For diff:" or by adding "Not for record".
- An option is followed by the name of its value, or by its choices as a|b|c.
- A default is one word in parentheses. Bounds are written "1s to 365d" or "at least 128K".
"""
import functools
import re
import subprocess
import sys
from pathlib import Path

FORMATS_HEADER = Path(__file__).parents[2] / "daemon/options/formats.h"
QUANTITY = r"\d[\d,]*[A-Za-z]*"


@functools.cache
def run(*words):
    return subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


def plain(text):
    """Removes the markup, and those examples that could be taken for a default."""
    text = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", text)
    text = re.sub(r"`\w+ \(\w+\)`", "", text)
    return re.sub(r"[`*_\\]", "", " ".join(text.split()))


def figures(text):
    """The bounds and the defaults in a description. A path is left out, since it depends on the build."""
    found = re.finditer(rf"\b{QUANTITY} to {QUANTITY}|at least {QUANTITY}|(?<= )\([^ ()/]+\)", text)
    return [match[0].replace(",", "") for match in found]


# What the programs say

def commands():
    return re.findall(r"^  ([a-z][-a-z]*) ", run("tracectl", "--help"), re.M)


def tables():
    return run("tracectl", "table", "--help").split()[3].split("|")


def formats():
    rows = [re.findall(r'"(.*?)"', row) for row in re.findall(r"^\tX\((.*)\)", FORMATS_HEADER.read_text(), re.M)]
    return {" ".join(row) for row in rows}


def choices(command, name):
    operands = [[table] for table in tables()] if command == "table" else [[]]
    listing = "".join(run("tracectl", command, *operand, "--list-options") for operand in operands)
    lists = [line.split("|")[4] for line in listing.splitlines() if line.startswith(f"{name}|")]
    return "|".join(dict.fromkeys(word for text in lists for word in re.findall(r"[-\w]+", text)))


def lower_bound(name):
    """--help leaves out a minimum that has no maximum, but the refusal of 0 names it. "1ns" only means "not 0"."""
    return [bound for bound in figures(run("tracectl", "start", name, "0")) if bound != "at least 1ns"]


def program_options(command):
    """Returns the spelling and the figures of each option."""
    options = {}
    usage = run("tracectld", "--help") if command == "tracectld" else run("tracectl", command, "--help")
    for letter, name, value, text in re.findall(r"^  (-\w, )?(--[-a-z]+)(?: ([A-Z,]+))? +(.*)", usage, re.M):
        stated = figures(text)
        if command in ("start", "record") and f"\n{name}|" in run("tracectl", "start", "--list-options"):
            if value in ("SIZE", "TIME") and not any(" to " in figure for figure in stated):
                stated = lower_bound(name) + stated
        if command != "tracectld":
            value = choices(command, name) or value
        options[name] = f"{letter}{name} {value}".strip(), stated
    return options


# What the manual says

def synopsis(text):
    """Returns the lines of a Markdown page's first block of code, with the commands that each is about."""
    lines = re.findall(r"^tracectl +((?:[-a-z]+ \| )*[-a-z]+)(.*)", text.split("```")[1], re.M)
    return [(command, rest) for names, rest in lines for command in names.split(" | ")]


def markdown_entries(text):
    for table in re.findall(r"(?:^\|.*\n)+", text, re.M):
        heading, _, *rows = table.splitlines()
        for row in rows:
            term, description = re.split(r"(?<!\\)\|", row)[1:3]
            yield plain(heading), plain(term), plain(description)


def page_entries(text):
    for section in re.split(r"^# ", text, flags=re.M):
        opening = plain(section.split("\n\n")[1]) if "\n\n" in section else ""
        for term, description in re.findall(r"^(\S.*)\n((?:\t.*\n)+)", section, re.M):
            yield opening, plain(term), plain(description)


def whom(lead, text, groups):
    """Returns the commands that are listed after the given words."""
    word = "|".join(sorted(groups, key=len, reverse=True))
    found = re.search(rf"{lead} ((?:(?:{word})\b(?:, | and )?)+)", text)
    return {command for name in re.findall(word, found[1]) for command in groups[name]} if found else set()


def compare_options(path, text, entries):
    groups = {command: {command} for command in commands() + ["tracectld"]} | {"every command": set(commands())}
    if path.suffix == ".md":
        for group in "CAPTURE", "VIEW":
            groups[group] = {command for command, rest in synopsis(text) if group in rest}
    is_daemons = path.name.startswith("tracectld")
    expected = ["tracectld"] * (is_daemons or path.suffix == ".md") + commands() * (not is_daemons)
    actual = {command: program_options(command) for command in expected}
    missing = {(command, name) for command in actual for name in actual[command]}

    for heading, term, description in entries:
        options = re.findall(r"((?:-\w, )?(--[-a-z]+)(?: [^ ]*[^ ,;])?)", term) if term.startswith("-") else []
        scope = set(expected) if is_daemons else whom("^For", description, groups) or whom("[Ff]or", heading, groups)
        scope -= whom("Not for", f"{heading} {description}", groups)
        if options and not scope:
            yield f"{term}: the manual names no command for it"
        for command in sorted(scope) if options else []:
            due = []
            for spelling, name in options:
                missing.discard((command, name))
                true_spelling, true_figures = actual[command].get(name, ("no such option", []))
                due += true_figures
                if spelling != true_spelling:
                    yield f"{command}: the manual has {spelling}, and the program {true_spelling}"
            if figures(description) != due:
                yield f"{command} {term}: the manual has {figures(description)}, and the program {due}"
    for command, name in sorted(missing):
        yield f"{command}: the manual lacks {name}"


def compare_sets(stated, actual):
    yield from (f"the manual lacks {item}" for item in sorted(set(actual) - set(stated)))
    yield from (f"the program lacks {item}" for item in sorted(set(stated) - set(actual)))


def compare(subject, path):
    text = path.read_text()
    entries = list(markdown_entries(text) if path.suffix == ".md" else page_entries(text))
    if subject == "options":
        return compare_options(path, text, entries)
    if subject == "tables":
        return compare_sets(re.split(", | and ", re.search(r"The tables are (.*?)\.", plain(text))[1]), tables())
    if subject == "formats":
        rows = [[term, *re.findall(r"\.[.a-z]*[a-z]", endings)] for heading, term, endings in entries if "ending" in heading]
        return compare_sets(map(" ".join, rows), formats())
    if path.suffix == ".md":
        return compare_sets([command for command, _ in synopsis(text)], commands())
    section = text.split("# COMMANDS")[1].split("\n# ")[0]
    return compare_sets(re.findall(r"(?:^|(?<=[*_.]), )\*([a-z][-a-z]*)\*", section, re.M), commands())


differences = list(compare(sys.argv[1], Path(sys.argv[2])))
print(*differences, sep="\n")
sys.exit(bool(differences))
