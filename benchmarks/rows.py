"""The work that the benchmark times, with the targets in yardsticks."""

import re
import subprocess
import sys
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PUBLIC = ROOT.parent / "shared" / "workloads"
MOABSIM = Path(sys.executable).with_name("moabsim")
KTH, HPC2N = PUBLIC / "swf/KTH-SP2-1996-2.1-cln.swf.gz", PUBLIC / "swf/HPC2N-2002-2.2-cln.swf.gz"
YARDSTICK = [sys.executable, PUBLIC / "easy_loop.py", HPC2N]
USUAL = "base,fairshare,xfactor,limits"
LARGE = "large --jobs 30000 --days 3 --burst 2000"

SITES = [
    ("month", "moab", 6),
    ("month", "maui", 8),
    ("month --policy U,idle", "moab", 10),
    ("month-full", "moab", 30),
    ("week --policy U,depth", "maui", 15),
    ("small --jobs 600 --days 5 --load 0.9 --policy U,depth,nodepriority", "maui", 10),
    (LARGE, "moab", 6),
]
SETTINGS = [
    "RESERVATIONDEPTH 100",
    "RESERVATIONDEPTH 10",
    "RESERVATIONPOLICY HIGHEST",
    "RESERVATIONPOLICY NEVER",
    "BACKFILLPOLICY BESTFIT",
    "BACKFILLPOLICY NONE",
    "BACKFILLPOLICY PREEMPT",
    "BACKFILLDEPTH 50",
    "BFCHUNKSIZE 16; BFCHUNKDURATION 00:10:00",
    "NODEACCESSPOLICY SINGLEUSER",
    "NODEACCESSPOLICY UNIQUEUSER",
    "NODEACCESSPOLICY SINGLEJOB",
    "NODEALLOCATIONPOLICY CPULOAD",
    "NODEALLOCATIONPOLICY PRIORITY; NODECFG[DEFAULT] PRIORITYF='AMEM - JOBCOUNT'",
    "NODECFG[DEFAULT] MAXJOB=4",
    "JOBNODEMATCHPOLICY EXACTNODE",
    "NODESETPOLICY ONEOF; NODESETATTRIBUTE FEATURE; NODESETLIST old,avx2",
    "USERCFG[DEFAULT] MAXPS=20000000",
    "USERCFG[DEFAULT] MAXIJOB=4",
    "GROUPCFG[DEFAULT] MAXIPROC=200",
    "USERCFG[DEFAULT] MAXNODE=20,40",
    "USERCFG[DEFAULT] MAXJOB=10",
    "USERCFG[DEFAULT] FSTARGET=10%",
    "JOBPRIOACCRUALPOLICY QUEUEPOLICY",
    "ENABLENEGJOBPRIORITY TRUE; FSUSERWEIGHT 1000",
    "BYPASSWEIGHT 100",
    "SPVIOLATIONWEIGHT -1000",
    "FSPPUWEIGHT -1",
    "QOSCFG[normal] QTTARGET=04:00:00; TARGETQUEUETIMEWEIGHT 100",
    "QOSCFG[high] QFLAGS=PREEMPTOR; QOSCFG[scavenge] QFLAGS=PREEMPTEE",
    "QOSCFG[high] QFLAGS=RESERVEALWAYS",
    "SRCFG[part] PERIOD=INFINITY TASKCOUNT=100 RESOURCES=PROCS:4 CLASSLIST=debug",
    "SRCFG[day] STARTTIME=08:00:00 ENDTIME=18:00:00 TASKCOUNT=30 MAXTIME=01:00:00",
    "RMPOLLINTERVAL 1",
]

Command = Sequence[str | Path]


class Work(NamedTuple):
    name: str
    command: Command
    target: float


def site(folder: Path, arguments: str) -> Path:
    """A case folder from `make_site.py`. U stands for its usual policy."""
    made = folder / re.sub(r"\W+", "-", arguments)
    if not made.exists():
        preset, *options = arguments.replace("U,", f"{USUAL},").split()
        maker = [sys.executable, ROOT / "benchmarks/make_site.py", preset, made, *options]
        subprocess.run(maker, check=True, stdout=subprocess.DEVNULL)
    return made


def simulate(*arguments: str | Path) -> Command:
    return [MOABSIM, "simulate", *arguments, "--format", "csv"]


def replays(folder: Path) -> Iterator[Work]:
    for arguments, dialect, target in SITES:
        yield Work(
            f"`{arguments}`, {dialect}", simulate(site(folder, arguments), "--dialect", dialect), target
        )
    page = folder / "report.html"
    yield Work("`compare --html` on `week`", [MOABSIM, "compare", site(folder, "week"), "--html", page], 10)
    axes = ("XFACTORWEIGHT=0,10,100,1000", "FSWEIGHT=0,1,10", "RESERVATIONDEPTH=1,2")
    tune = [MOABSIM, "tune", site(folder, "days"), *(f"--vary={axis}" for axis in axes), "--workers", "1"]
    yield Work("`tune`, 24 trials on `days`, one worker", tune, 12)
    with tarfile.open(ROOT / "fixtures/conformance/maui-3.3.1.tar.xz") as archive:
        archive.extractall(folder, [each for each in archive if "jobs-10000" in each.name], filter="data")
    yield Work("`jobs-10000`, maui", simulate(folder / "speed/jobs-10000", "--dialect", "maui"), 2.2)
    if PUBLIC.exists():
        yield from _public_replays(folder)


def tenfolds(folder: Path) -> dict[str, list[Command]]:
    pairs = {
        "the days": ("days", "month"),
        "the queue": ("backlog --jobs 500 --load 2 --burst 50", "backlog"),
        "the machine, with its jobs": ("days", LARGE),
    }
    return {name: [simulate(site(folder, each)) for each in pair] for name, pair in pairs.items()}


def _public_replays(folder: Path) -> Iterator[Work]:
    policy = folder / "dccn.cfg"  # without the lines that name its own nodes
    lines = (PUBLIC.parent / "configs/sites/moab-dccn.cfg").read_text().splitlines(keepends=True)
    policy.write_text("".join(line for line in lines if not re.search("dccn-c|PARTITION|SRCFG", line)))
    for dialect, target in (("moab", 3), ("maui", 5)):
        command = simulate(policy, "--jobs", PUBLIC / "torque/accounting/leuven", "--dialect", dialect)
        yield Work(f"A month at Leuven under DCCN's policy, {dialect}", command, target)
    policy = folder / "queue-time.cfg"
    policy.write_text("QUEUETIMEWEIGHT 1\nBACKFILLPOLICY FIRSTFIT\nJOBMAXOVERRUN 0\n")
    for name, log, nodes, target in (("KTH-SP2", KTH, "100x1", 0.9), ("HPC2N", HPC2N, "240x1", 4.5)):
        yield Work(
            f"{name}, `--poll 0`", simulate(policy, "--nodes", nodes, "--jobs", log, "--poll", "0"), target
        )
