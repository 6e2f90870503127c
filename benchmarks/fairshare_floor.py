"""How near a fairshare floor comes to a soft limit under `priority-only`: the table of docs/soft-limits.md.

    python -m benchmarks.fairshare_floor KTH-SP2-1996-2.1-cln.swf.gz

Every third job is put in QOS special. The floor is tuned on the first jobs, and measured on the next.
"""

import argparse
import csv
import io
import json
import subprocess
import sys
from itertools import product
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from moabsim import api

TUNING, HELD_OUT = slice(0, 4000), slice(4000, 10_000)
NODES = "100x1"
COLUMNS = ("id", "submit", "procs", "walltime", "runtime", "user")

PLAIN = "QUEUETIMEWEIGHT 10\nUSERCFG[DEFAULT] QLIST=normal,special\nQOSCFG[normal] PRIORITY=0\n"
BONUS = PLAIN + "QOSWEIGHT 1\nQOSCFG[special] PRIORITY=100000\n"
POSTED = BONUS + "QOSCFG[special] MAXPROC=24,-1\nSPVIOLATIONWEIGHT -100000\n"


def floor(target: int, interval: str, steep: bool) -> str:
    """The bonus fades from no usage to the target; or, if steep, only within a point of it."""
    return PLAIN + (
        f"QOSCFG[special] FSTARGET={target}+\nFSPOLICY DEDICATEDPS\nFSINTERVAL {interval}\nFSDEPTH 2\n"
        f"FSWEIGHT 1\nFSQOSWEIGHT {100_000 if steep else 100_000 // target}\nFSCAP 100000\n"
    )


def moabsim(*arguments: str) -> str:
    run = subprocess.run([sys.executable, "-m", "moabsim", *arguments], capture_output=True, text=True)
    if run.returncode > 1:
        sys.exit(run.stderr)
    return run.stdout


class Trace:
    def __init__(self, rows: list[dict[str, str]], folder: Path) -> None:
        self.config, self.jobs = folder / "moab.cfg", folder / "jobs.csv"
        self.special = {row["id"] for row in rows[::3]}
        with self.jobs.open("w", newline="") as stream:
            table = csv.writer(stream)
            table.writerow([*COLUMNS, "qos"])
            for row in rows:
                table.writerow([*map(row.get, COLUMNS), "special" if row["id"] in self.special else "normal"])
        self.wanted = self.waits(POSTED, "priority-only")

    def waits(self, policy: str, mode: str = "soft-first") -> dict[str, int]:
        self.config.write_text(policy)
        replay = api.simulate(api.load(self.config, nodes=NODES, jobs=self.jobs, mode=mode, poll=0))
        return {job.id: job.start - job.submit for job in replay.jobs}

    def distance(self, waits: dict[str, int]) -> float:
        """Minutes between a job's start and the one that it has under priority-only, on average."""
        return mean(abs(waits[id] - self.wanted[id]) for id in waits) / 60

    def row(self, label: str, policy: str, mode: str = "soft-first") -> str:
        waits = self.waits(policy, mode)
        special, normal = (
            mean(wait for id, wait in waits.items() if (id in self.special) is wanted) / 60
            for wanted in (True, False)
        )
        source = (str(self.config), "--nodes", NODES, "--jobs", str(self.jobs), "--mode", mode, "--poll", "0")
        verdict = json.loads(
            moabsim("verify", *source, "--no-later-than", "special=normal", "--format", "json")
        )
        delays = [each["start"] - each["start_otherwise"] for each in verdict["violations"]]
        return (
            f"| {label} | {special:.0f} | {normal:.0f} | {self.distance(waits):.0f} "
            f"| {len(delays)} of {verdict['checked']:,} | {max(delays, default=0) / 60:,.0f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trace")
    rows = list(csv.DictReader(io.StringIO(moabsim("convert", "jobs", parser.parse_args().trace))))
    with TemporaryDirectory() as folder:
        trace, distances = Trace(rows[TUNING], Path(folder)), {}
        for choice in product((12, 24, 36), ("00:01:00", "00:05:00", "01:00:00"), (False, True)):
            distances[choice] = trace.distance(trace.waits(floor(*choice)))
            print(*choice, f"{distances[choice]:.1f}", flush=True)
        best = floor(*min(distances, key=distances.__getitem__))
        print(f"\n{best}\n| Policy | special waits | normal waits | Distance | Start later | Worst |")
        trace = Trace(rows[HELD_OUT], Path(folder))
        print(trace.row("priority-only", POSTED, "priority-only"), flush=True)
        for label, policy in (("As posted", POSTED), ("Floor", best), ("Bonus, no limit", BONUS)):
            print(trace.row(label, policy), flush=True)
        print(f"With no bonus at all, the distance is {trace.distance(trace.waits(PLAIN)):.0f}.")


if __name__ == "__main__":
    main()
