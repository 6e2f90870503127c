"""Seeded workloads, written as files for the command line to read."""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path

BEGIN = 1_704_067_200
DAY = 86_400
COLUMNS = "id,submit,procs,ppn,walltime,runtime,user,group,account,class"
WALLTIMES = [900, 3600, 4 * 3600, 12 * 3600, DAY, 2 * DAY]

Request = tuple[int, int, int, int, int]  # procs, ppn, walltime, runtime, user

QUEUE_TIME_POLICY = "QUEUETIMEWEIGHT 1\nBACKFILLPOLICY FIRSTFIT\nJOBMAXOVERRUN 0\n"
LARGE_SITE_NODES = (
    "name,procs,mem\nsmall[0001-3000],16,65536\nmid[0001-1500],32,131072\nbig[001-500],64,524288\n"
)
LARGE_SITE_PROCS = 3000 * 16 + 1500 * 32 + 500 * 64
LARGE_SITE_POLICY = """\
RMPOLLINTERVAL 30
NODEALLOCATIONPOLICY MINRESOURCE
RESERVATIONDEPTH 10
FSPOLICY DEDICATEDPS
FSINTERVAL 24:00:00
FSDEPTH 7
FSDECAY 0.8
FSUSERWEIGHT 20
FSGROUPWEIGHT 10
USERCFG[DEFAULT] FSTARGET=1 MAXJOB=20,100 MAXPROC=8192,32768
GROUPCFG[DEFAULT] FSTARGET=5
SRCFG[debug] DAYS=MON,TUE,WED,THU,FRI STARTTIME=08:00:00 ENDTIME=18:00:00 DEPTH=3
SRCFG[debug] TASKCOUNT=50 CLASSLIST=short
SRCFG[owners] PERIOD=INFINITY HOSTLIST=^big0 GROUPLIST=g0,g1
"""


def write_jobs(path: Path, submissions: Iterable[tuple[int, Request]]) -> Path:
    with path.open("w") as file:
        print(COLUMNS, file=file)
        for number, (submit, (procs, ppn, walltime, runtime, user)) in enumerate(submissions, 1):
            job_class = "short" if walltime <= 3600 else "long"
            credentials = f"u{user},g{user % 20},a{user % 7},{job_class}"
            print(f"{number},{submit},{procs},{ppn or ''},{walltime},{runtime},{credentials}", file=file)
    return path


def request(rng: random.Random, users: int, most_nodes: int) -> Request:
    """Two jobs in three want a few processors; the rest want whole nodes, mostly few."""
    walltime = rng.choice(WALLTIMES)
    runtime = max(30, int(walltime * rng.random()))
    user = int(users * rng.random() ** 2)
    if rng.random() < 2 / 3:
        return rng.choice([1, 1, 2, 4, 8, 12]), 0, walltime, runtime, user
    return 16 * int(most_nodes ** (rng.random() ** 1.5)), 16, walltime, runtime, user


def steady(jobs: int, procs: int, load: float, users: int, most_nodes: int) -> Iterator[tuple[int, Request]]:
    """Arrivals at random, spaced so that the work offered is `load` of the machine."""
    rng = random.Random(1)
    requests = [request(rng, users, most_nodes) for _ in range(jobs)]
    gap = sum(each[0] * each[3] for each in requests) / (procs * load) / jobs
    time = float(BEGIN)
    for each in requests:
        time += rng.expovariate(1 / gap)
        yield int(time), each


def burst(jobs: int, shapes: int = 100) -> Iterator[tuple[int, Request]]:
    """All within one hour, in so many combinations of user, size and walltime."""
    rng = random.Random(2)
    kinds = [request(rng, 60, 32) for _ in range(shapes)]
    for submit in sorted(rng.randrange(3600) for _ in range(jobs)):
        procs, ppn, walltime, _, user = rng.choice(kinds)
        yield BEGIN + submit, (procs, ppn, walltime, max(30, int(walltime * rng.random())), user)
