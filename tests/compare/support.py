"""Small sites to compare, written as case folders."""

import csv

from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from tests.support import FIXTURES

FOUNDING = FIXTURES / "soft-violation.toml"
MONDAY = 1_704_672_000  # 8 January 2024, 00:00 UTC
HOUR, DAY = 3_600, 86_400


def site(folder, policy, jobs, procs=1, name="moab.cfg"):
    """One node. `jobs` are rows of id, seconds after MONDAY, procs, runtime, user and perhaps QOS."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(policy or "QUEUETIMEWEIGHT 1")
    (folder / "nodes.csv").write_text(f"name,procs\nn1,{procs}\n")
    with (folder / "jobs.csv").open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "submit", "procs", "walltime", "runtime", "user", "qos"])
        for id, after, size, runtime, user, *qos in jobs:
            rows.writerow([id, MONDAY + after, size, runtime, runtime, user, *(qos or [""])])
    return folder


def daily_race(folder, days):
    """Each day ann's two-hour job and bob's one-hour job want the one processor, and ann's is first."""
    jobs = [
        (f"{user}{day}", day * DAY, 1, hours * HOUR, user)
        for day in range(days)
        for user, hours in (("ann", 2), ("bob", 1))
    ]
    return site(folder, "QUEUETIMEWEIGHT 1\n", jobs)


FAVOUR_BOB = ("--set-other", "USERCFG[bob] PRIORITY=1000")


def source_of(path, **options):
    return load_source(SourceRequest(str(path), **options))
