"""Prints the tables of docs/speed.md: `python -m benchmarks [replay] [growth] [large]`."""

import argparse
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from benchmarks import workloads

ROOT = Path(__file__).resolve().parent.parent
PUBLIC = ROOT.parent / "shared" / "workloads"
SWF = {"KTH-SP2": "KTH-SP2-1996-2.1-cln.swf.gz", "HPC2N": "HPC2N-2002-2.2-cln.swf.gz"}

Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(command: Command) -> Cost:
    """The CPU time and peak memory of a whole process."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def typical(commands: Sequence[Command], repeats: int) -> list[Cost]:
    """Medians of runs taken in turns, so that a slow spell of the machine falls on all alike."""
    rounds = [[cost(command) for command in commands] for _ in range(repeats)]
    return [median_low(costs) for costs in zip(*rounds, strict=True)]


def simulate(*arguments: str | Path) -> Command:
    return [Path(sys.executable).with_name("moabsim"), "simulate", *arguments, "--format", "csv"]


def row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def head(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def replay(folder: Path, repeats: int) -> None:
    policy = folder / "queue-time.cfg"
    policy.write_text(workloads.QUEUE_TIME_POLICY)
    works = {"jobs-10000, dialect maui": (simulate(folder / "speed/jobs-10000", "--dialect", "maui"), 2.5)}
    for (name, file), jobs, procs, target in zip(
        SWF.items(), (28_467, 202_871), (100, 240), (1.0, 5.0), strict=True
    ):
        log, nodes = PUBLIC / "swf" / file, f"{procs}x1"
        if not log.exists():
            name, nodes = f"{jobs:,} generated jobs, in place of {name}", f"{procs // 16}x16"
            log = workloads.write_jobs(folder / f"{jobs}.csv", workloads.steady(jobs, procs, 0.6, 200, 4))
        works[name] = (simulate(policy, "--nodes", nodes, "--jobs", log, "--poll", "0"), target)
    yardstick = (
        [[sys.executable, PUBLIC / "easy_loop.py", PUBLIC / "swf" / SWF["HPC2N"]]] if PUBLIC.exists() else []
    )
    costs = typical([command for command, _ in works.values()] + yardstick, repeats)
    unit = costs.pop().seconds if yardstick else None
    print(f"\nOne yardstick: {unit:.2f} s" if unit else "\nNo yardstick: the public logs are absent")
    head("Work", "CPU s", "Yardsticks", "Target", "Peak MB")
    for (name, (_, target)), (seconds, megabytes) in zip(works.items(), costs, strict=True):
        row(name, seconds, seconds / unit if unit else "", target, round(megabytes))


def growth(folder: Path, repeats: int) -> None:
    policy = folder / "speed/jobs-10000/moab.cfg"
    head("Ten times", "Dialect", "CPU s", "Time grows", "Memory grows", "Target")
    for name, sizes, generate, target in (
        ("the jobs", (10_000, 100_000), lambda jobs: workloads.steady(jobs, 4096, 0.8, 60, 64), 12),
        ("the queue depth", (2_000, 20_000), workloads.burst, 15),
    ):
        logs = [workloads.write_jobs(folder / f"growth-{size}.csv", generate(size)) for size in sizes]
        for dialect in ("moab", "maui"):
            runs = [
                simulate(policy, "--nodes", "256x16", "--jobs", log, "--dialect", dialect) for log in logs
            ]
            small, large = typical(runs, repeats)
            seconds = f"{small.seconds:.1f} to {large.seconds:.1f}"
            row(
                name,
                dialect,
                seconds,
                large.seconds / small.seconds,
                large.megabytes / small.megabytes,
                target,
            )


def large(folder: Path, jobs: int) -> None:
    (folder / "large.cfg").write_text(workloads.LARGE_SITE_POLICY)
    (folder / "large-nodes.csv").write_text(workloads.LARGE_SITE_NODES)
    submissions = workloads.steady(jobs, workloads.LARGE_SITE_PROCS, 0.85, 500, 180)
    log = workloads.write_jobs(folder / "large.csv", submissions)
    seconds, megabytes = cost(
        simulate(folder / "large.cfg", "--nodes", folder / "large-nodes.csv", "--jobs", log)
    )
    head("Large site", "CPU s", "Peak MB")
    row(f"5,000 nodes, {jobs:,} jobs", seconds, round(megabytes))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="replay|growth|large", help="the default is all three")
    parser.add_argument("--repeats", type=int, default=5, help="the median of so many runs counts")
    parser.add_argument("--large-jobs", type=int, default=1_000_000)
    options = parser.parse_args()
    tables = {"replay": (replay, options.repeats), "growth": (growth, options.repeats)}
    tables["large"] = (large, options.large_jobs)
    if unknown := set(options.tables) - set(tables):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        with tarfile.open(ROOT / "fixtures/conformance/maui-3.3.1.tar.xz") as archive:
            archive.extractall(scratch, filter="data")
        for name in options.tables or tables:
            table, argument = tables[name]
            table(Path(scratch), argument)


main()
