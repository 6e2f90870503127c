"""Make logs with a known secret, audit each, and count what is found, missed and made up.

    audit_logs.py 1 20                  # seeds 1 to 20, with every secret in turn
    audit_logs.py 7 7 --keep logs/      # and keep the folders, to look into one

The seed picks the size, the policy, the dialect and the secret. The engine schedules each log, so its only
noise is what is added here: a third of the logs have every job launched a few seconds late.
"""

import argparse
import csv
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import attrs
from make_site import BEGIN, DAY, HOUR, Site, write

from moabsim.audit.auditing import audit
from moabsim.audit.findings import Absence, Favour, MissingLimit, OtherMode, Stop
from moabsim.sim.options import Mode
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from moabsim.workload.model import EventKind, Events, SiteEvent

SECRETS = ("none", "limit", "stop", "absent", "by-hand", "mode", "delays", "two")
BOOST = "USERCFG[DEFAULT] QLIST=normal,high,scavenge,boost\nQOSCFG[boost] PRIORITY=1000000\n"


def make_log(seed: int, folder: Path) -> tuple[str, SourceRequest, dict]:
    rng, secret = random.Random(f"audit {seed}"), SECRETS[seed % len(SECRETS)]
    kinds = rng.sample(("limit", "stop", "absent", "by-hand"), 2) if secret == "two" else [secret]
    parts = ["base", *(part for part in ("fairshare", "xfactor", "depth", "standing") if rng.random() < 0.25)]
    nodes, days = rng.choice((12, 20, 30, 50)), rng.choice((4, 6))
    size = {"jobs": rng.choice((400, 700)), "nodes": nodes, "users": 25, "days": days, "burst": 40}
    write(Site(**size, load=rng.uniform(0.7, 0.95), policy=",".join(parts), seed=seed), folder)
    with (folder / "moab.cfg").open("a") as file:
        file.write(BOOST)
        if secret == "mode" or rng.random() < 0.2:
            file.write(f"USERCFG[DEFAULT] MAXPROC={nodes * 2},{nodes * 20}\n")
    request = SourceRequest(str(folder), dialect=rng.choice(("moab", "maui")), poll=rng.choice((None, "30")))
    source, truth = load_source(request), {}
    start = BEGIN + rng.randrange(DAY, (days - 1) * DAY, HOUR)
    if "mode" in kinds:
        source, truth["mode"] = source.with_mode(Mode.PRIORITY_ONLY), Mode.PRIORITY_ONLY
    if "limit" in kinds:
        truth["limit"] = rng.choice(
            (
                f"USERCFG[DEFAULT] MAXJOB={rng.randint(4, 12)}",
                f"GROUPCFG[DEFAULT] MAXPROC={nodes * 10}",
                f"ACCOUNTCFG[DEFAULT] MAXJOB={rng.randint(8, 16)}",
                f"CLASSCFG[batch] MAXJOB={rng.randint(12, 24)}",
                f"USERCFG[user0001] MAXJOB={rng.randint(2, 4)}",
            )
        )
        source = source.with_settings([truth["limit"]])
    if "stop" in kinds:
        truth["stop"] = start + rng.choice((2, 8, 24)) * HOUR
        source = source.with_calendar(Events((SiteEvent(EventKind.RESERVATION, start, truth["stop"]),)))
    if "absent" in kinds:
        truth["absent"] = {node.name for node in rng.sample(source.cluster.nodes, rng.randint(1, 4))}
        period = rng.choice(((None, start), (start - DAY // 2, start + DAY)))
        source = source.with_calendar(Events((SiteEvent(EventKind.DOWN, *period, tuple(truth["absent"])),)))
    waited = [
        each.job.id
        for each in source.simulation().run().outcomes
        if (each.start or 0) > each.job.submit + HOUR
    ]
    if "by-hand" in kinds:
        truth["by-hand"] = chosen = set(rng.sample(waited, min(len(waited), rng.randint(1, 6))))
        jobs = [attrs.evolve(job, qos="boost") if job.id in chosen else job for job in source.workload.jobs]
        source = attrs.evolve(source, workload=attrs.evolve(source.workload, jobs=jobs))
    if "delays" in kinds:  # holds, which no kind of finding describes
        held = {job.id for job in rng.sample(source.workload.jobs, 30)}
        jobs = [
            attrs.evolve(
                job, conditions=job.conditions._replace(earliest=job.submit + rng.randint(1200, 3600))
            )
            if job.id in held
            else job
            for job in source.workload.jobs
        ]
        source = attrs.evolve(source, workload=attrs.evolve(source.workload, jobs=jobs))
    _record(folder / "jobs.csv", source.simulation().run(), rng, rng.choice((0, 0, 5)))
    return secret, request, truth


def _record(path: Path, schedule, rng: random.Random, launch: int) -> None:
    with path.open(newline="") as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    for each in schedule.outcomes:
        if each.start is not None:
            delay = min(rng.randint(0, launch), each.job.runtime - 1)
            hosts = " ".join(f"{name}={procs}" for name, procs in schedule.nodes_of(each).items())
            rows[each.job.id] |= {"recorded_start": each.start + delay, "hosts": hosts}
            rows[each.job.id]["runtime"] = each.job.runtime - delay
    with path.open("w", newline="") as file:
        out = csv.DictWriter(file, [*dict.fromkeys([*next(iter(rows.values())), "recorded_start", "hosts"])])
        out.writeheader()
        out.writerows(rows.values())


def claims_of(findings, truth: dict) -> tuple[set, set]:
    """What is found, and what is so: each node, job, setting and end of a stop."""
    found = set()
    for finding in findings:
        match finding:
            case Absence(names) | Favour(names):
                found |= {(finding.kind, name) for name in names}
            case Stop(_, end):
                found.add(("stop", round(end / 600) * 600))
            case MissingLimit(value) | OtherMode(value):
                found.add((finding.kind, value))
    return found, {
        (kind, each) for kind, true in truth.items() for each in (true if type(true) is set else [true])
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--keep", type=Path)
    options, totals = parser.parse_args(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(options.first, options.last + 1):
            secret, request, truth = make_log(seed, (options.keep or Path(scratch)) / str(seed))
            began = time.process_time()
            result = audit(load_source(request))
            found, true = claims_of(result.findings, truth)
            totals.update(logs=1, exact=found == true, wrong=bool(found - true))
            totals.update(claims=len(true), found=len(found & true), false=len(found - true))
            print(
                f"{seed} {secret} ({request.dialect}, poll {request.poll}): {len(result.missed_as_given)} "
                f"jobs differ, then {len(result.unexplained)}; {time.process_time() - began:.0f} s",
                *([f"MISSED {sorted(true - found)}"] if true - found else []),
                *([f"FALSE {sorted(found - true)}"] if found - true else []),
                flush=True,
            )
    print(dict(totals))


if __name__ == "__main__":
    main()
