"""How often `explain`'s likely starts hold: `python -m benchmarks.forecast [--seeds N ...] [--kth]`.

A whole run stands for what really happens. At several moments of it, the queue and the jobs that have ended
are given to `explain`, as a listing and a log would be, and each start is set against its range.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import attrs

from benchmarks import make_site
from benchmarks.rows import KTH
from moabsim.explain.asking import explain, with_forecast
from moabsim.sim.results import Schedule
from moabsim.source.loading import load_source
from moabsim.source.model import Source
from moabsim.source.request import SourceRequest
from moabsim.times import DAY, HOUR
from moabsim.workload.model import Workload


class Case(NamedTuple):
    """One waiting job. A job that is given no range counts as outside it."""

    inside: bool
    error: int | None  # of the median
    error_by_walltimes: int | None


def snapshot_of(source: Source, run: Schedule, moment: int, *, hosts: bool) -> Source:
    queue, log = [], []
    for outcome in run.outcomes:
        job, start, end = outcome.job, outcome.start, outcome.end
        if job.submit > moment or start is None or end is None:
            continue
        ran = {"recorded_start": start, "hosts": tuple(run.nodes_of(outcome).items()) if hosts else ()}
        if end <= moment:
            log.append(attrs.evolve(job, runtime=end - start, **ran))
        elif start <= moment:
            queue.append(
                attrs.evolve(job, runtime=max(job.walltime, moment - start + 1), running=True, **ran)
            )
        else:
            queue.append(attrs.evolve(job, runtime=job.walltime, recorded_start=None))
    return attrs.evolve(source, workload=Workload(queue, moment, snapshot=True, history=log), at=moment)


def measure(name: str, source: Source, moments: range, *, hosts: bool) -> list[Case]:
    run, seconds = source.simulation().run(), []
    real = {outcome.job.id: outcome.start or 0 for outcome in run.outcomes}

    def cases() -> Iterator[Case]:
        for moment in moments:
            snapshot, began = (
                snapshot_of(source, run, source.begin + moment, hosts=hosts),
                time.process_time(),
            )
            found = with_forecast(explain(snapshot), every_job=True)
            seconds.append(time.process_time() - began)
            for id in (job.id for job in snapshot.workload.jobs if not job.running):
                likely, planned = found.likely.get(id), found.outcomes[id].start
                if likely is None or planned is None:
                    yield Case(False, None, None)
                else:
                    errors = abs(likely.median - real[id]), abs(planned - real[id])
                    yield Case(likely.low <= real[id] <= likely.high, *errors)

    found = list(cases())
    report(name, found, median(seconds))
    return found


def report(name: str, cases: list[Case], seconds: float | str = "") -> None:
    ours = [case.error / HOUR for case in cases if case.error is not None]
    theirs = [case.error_by_walltimes / HOUR for case in cases if case.error_by_walltimes is not None]
    inside = f"{mean(case.inside for case in cases):.0%}"
    errors = (f"{average(ours):.1f} against {average(theirs):.1f}" for average in (median, mean))
    row(name, len(cases), len(cases) - len(ours), inside, *errors, seconds)


def row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="*", default=range(401, 409), help="of the made-up sites")
    parser.add_argument(
        "--kth", type=int, nargs="?", const=33, metavar="DAY", help="replay KTH-SP2 from this day"
    )
    parser.add_argument("--no-hosts", action="store_true", help="the listing does not say where jobs run")
    options = parser.parse_args()
    errors = (f"{kind} error in hours, against walltimes" for kind in ("Median", "Mean"))
    row(
        "Workload", "Waiting jobs", "With no range", "Inside the 80% range", *errors, "CPU seconds a snapshot"
    )
    row(*["---"] * 7)
    with tempfile.TemporaryDirectory() as scratch:
        folder, pooled = Path(scratch), []
        for seed in options.seeds:
            make_site.write(replace(make_site.PRESETS["small"], burst=40, seed=seed), folder)
            moments = range(8 * DAY, 27 * DAY, 4 * DAY + 7 * HOUR)
            pooled += measure(
                f"seed {seed}", load_source(SourceRequest(scratch)), moments, hosts=not options.no_hosts
            )
        if pooled:
            report("all seeds", pooled)
        if options.kth:
            (policy := folder / "queue-time.cfg").write_text("QUEUETIMEWEIGHT 1\nBACKFILLPOLICY FIRSTFIT\n")
            source = load_source(SourceRequest(str(policy), jobs=(str(KTH),)))
            moments = range(options.kth * DAY, 330 * DAY, 2 * DAY + 17 * HOUR)
            measure("KTH-SP2", source, moments, hosts=not options.no_hosts)


if __name__ == "__main__":
    main()
