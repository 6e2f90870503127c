"""Prints the tables of docs/speed.md: `python -m benchmarks [replay] [growth] [settings] [large]`."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks import rows
from benchmarks.rows import Command


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(command: Command) -> Cost:
    """The CPU time and peak memory of a whole process, with its children."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def best(commands: Sequence[Command], repeats: int) -> list[Cost]:
    """The best of some runs, taken in turns so that a slow spell of the machine falls on all alike."""
    rounds = [[cost(command) for command in commands] for _ in range(repeats)]
    return [min(costs) for costs in zip(*rounds, strict=True)]


def row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def head(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def replay(folder: Path, repeats: int, only: str) -> None:
    works = [work for work in rows.replays(folder) if only in work.name]
    yardstick = [rows.YARDSTICK] if rows.PUBLIC.exists() else []
    costs = best([work.command for work in works] + yardstick, repeats)
    unit = costs.pop().seconds if yardstick else None
    print(f"\nOne yardstick: {unit:.2f} s" if unit else "\nNo yardstick: the public logs are absent")
    head("Work", "CPU s", "Yardsticks", "Target", "Peak MB")
    for work, (seconds, megabytes) in zip(works, costs, strict=True):
        row(work.name, seconds, seconds / unit if unit else "", f"{work.target:g}", round(megabytes))


def growth(folder: Path, repeats: int, only: str) -> None:
    head("Ten times", "CPU s", "Time grows")
    for name, commands in rows.tenfolds(folder).items():
        if only in name:
            small, large = best(commands, repeats)
            row(name, f"{small.seconds:.1f} to {large.seconds:.1f}", large.seconds / small.seconds)


def settings(folder: Path, repeats: int, only: str) -> None:
    plain = rows.simulate(rows.site(folder, "days --load 1.5"))
    chosen = [lines for lines in rows.SETTINGS if only in lines]
    varied = [[*plain, *(f"--set={line}" for line in lines.split("; "))] for lines in chosen]
    base, *costs = best([plain, *varied], repeats)
    head("Setting", f"Times {base.seconds:.1f} s")
    for (seconds, _), lines in sorted(zip(costs, chosen, strict=True), reverse=True):
        row(f"`{lines}`", seconds / base.seconds)


def large(folder: Path, repeats: int, only: str) -> None:
    """It is about memory, so one run does."""
    seconds, megabytes = cost(rows.simulate(rows.site(folder, "large")))
    head("Work", "CPU s", "Peak MB")
    row("`large`", seconds, round(megabytes))


def main() -> None:
    tables = {table.__name__: table for table in (replay, growth, settings, large)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="|".join(tables), help="the default is all")
    parser.add_argument("--repeats", type=int, default=3, help="the best of so many runs counts")
    parser.add_argument("--only", default="", help="only the rows that contain this text")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(tables):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.tables or tables:
            tables[name](Path(scratch), options.repeats, options.only)


main()
