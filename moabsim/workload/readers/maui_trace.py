"""Maui's workload and resource traces. Fields are numbered from 1, as in its manual."""

import sys
from collections.abc import Iterator, Sequence
from datetime import UTC

from moabsim.workload import limits, values
from moabsim.workload.files import InputFile
from moabsim.workload.gathered import NEVER_STARTED, GatheredNodes, Log, set_run
from moabsim.workload.model import Job, Node
from moabsim.workload.tally import CUT_OFF, BadRecord, RecordCount

_UNSET = {"[NONE]", "[DEFAULT]", "-1"}


def read_jobs(sources: Sequence[InputFile], log: Log) -> None:
    for source in sources:
        source.refuse_more_lines_than(limits.MAX_JOBS, "jobs")
        for line, field in _records(source, log.tally, 44):
            with log.tally.record(source, line):
                if field[11] in ("", "0") or field[7] == "NotRun":
                    log.tally.skip(NEVER_STARTED, source, line)
                else:
                    log.jobs.add(_job(field), source, line)


def read_nodes(source: InputFile, listing: GatheredNodes) -> None:
    source.refuse_more_lines_than(limits.MAX_NODES, "nodes")
    for line, field in _records(source, listing.tally, 21):
        with listing.tally.record(source, line):
            node = Node(
                field[4],
                values.count("processors", field[9]),
                values.megabytes("memory", field[7]),
                values.names(field[15]),
                speed=values.speed(field[18]),
                down=field[2] != "AVAILABLE",
            )
            listing.add(node, source, line)


def _records(source: InputFile, tally: RecordCount, width: int) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(source.lines(), 1):
        words = line.split()
        if not words or words[0].startswith("#") or words[0] == "VERSION":
            continue
        if len(words) == width:
            yield number, ["", *("" if word in _UNSET else word for word in words)]
        else:
            reason = CUT_OFF if number == source.open_line else f"the line does not have {width} fields"
            tally.fault(BadRecord(reason), source, number)


def _job(field: list[str]) -> Job:
    tasks = values.count("tasks", field[22]) or values.count("tasks", field[3]) or 1
    task_procs = values.count("processors per task", field[32]) or 1
    procs, nodes = values.count("procs", str(tasks * task_procs)), values.count("nodes", field[2])
    ppn = values.count("tasks per node", field[23]) * task_procs or (procs // nodes if nodes else 0)
    job = Job(
        field[1],
        max(values.instant("submit", field[9], UTC), values.instant("eligible", field[21] or "0", UTC)),
        procs,
        values.duration("wallclock limit", field[6]),
        runtime=0,
        user=sys.intern(field[4]),
        group=sys.intern(field[5]),
        account=sys.intern(field[26]),
        qos=sys.intern(field[24].partition(":")[0]),  # asked for, then given
        job_class=next(iter(values.names(field[8])), ""),
        ppn=ppn if ppn and procs % ppn == 0 else 0,
        mem=values.megabytes("memory per task", field[33]) * tasks,
        features=values.names(field[20]),
        reservation=field[41],
        failed=field[7] != "Completed",
        hosts=values.spread(procs, values.names(field[38])),
    )
    if required := values.names(field[40]):
        job.needs = job.needs._replace(with_hosts=required)
    if field[42]:
        job.needs = job.needs._replace(node_set=field[42])
    set_run(job, values.instant("start", field[11], UTC), values.instant("end", field[12], UTC))
    return job
