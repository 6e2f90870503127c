"""The live queue, from Moab's `showq --xml`."""

import sys
from collections.abc import Mapping, Sequence
from datetime import UTC

from moabsim.diagnostics import Notice
from moabsim.phrases import counted
from moabsim.times import format_duration
from moabsim.workload import limits, values
from moabsim.workload.files import Source
from moabsim.workload.gathered import OVER, Jobs, Log
from moabsim.workload.model import Cluster, Job, Node
from moabsim.workload.readers.xml_records import xml_records
from moabsim.workload.tally import BadRecord

_RUNNING = {"Running", "Starting", "Canceling"}
_OVER = {"Completed", "Removed", "Vacated"}
_CLOCK_SLACK = 600  # EEDuration lags by up to an iteration
_ZONE_STEP = 1_800
_START_SLACK = 60  # between Moab's start of a job and Torque's


def read_jobs(sources: Sequence[Source], log: Log) -> None:
    from_qstat = {name.partition(".")[0]: job for name, job in log.queue.items()}
    listed, part_time = Jobs(), 0
    for source in sources:
        for line, fields in xml_records(source, log.tally, "cluster", "job"):
            with log.tally.record(source, line):
                if "time" in fields:
                    _read_totals(fields, log)
                    continue
                if fields.get("State") in _OVER:
                    log.tally.skip(OVER, source, line)
                    continue
                job = _job(fields)
                eligible = values.signed("EEDuration", fields.get("EEDuration", ""))
                listed.add(job, source)
                log.saw(job.recorded_start or job.submit)
                if eligible is not None and not (job.running or job.held):
                    part_time += job.submit + eligible + _CLOCK_SLACK < (log.moment or 0)
                if twin := from_qstat.get(job.id.partition(".")[0]):
                    _check_clocks(twin, job, source, log)
                    _add_moabs_view(twin, job)
                    log.tally.skip("joined to the same job from qstat", source, line)
                else:
                    log.queue.add(job, source)
    if part_time:
        log.tally.note(
            "eligible-time",
            f"Moab counts only part of the wait of {counted(part_time, 'job')} as eligible time. All of it "
            "counts here, so their queue-time priority may be higher than Moab's.",
        )
    if not from_qstat:
        log.tally.note(
            "showq-lacks-requests",
            "showq shows no features or memory, and only the first node of a running job. "
            "Give the output of qstat -f too, to add them.",
        )


def _read_totals(fields: Mapping[str, str], log: Log) -> None:
    log.saw(values.instant("time", fields["time"], UTC))
    nodes = values.count("LocalUpNodes", fields.get("LocalUpNodes", ""), limits.MAX_NODES)
    procs = values.count("LocalUpProcs", fields.get("LocalUpProcs", ""))
    if 0 < nodes <= procs:
        sizes = values.spread(procs, [f"n{number}" for number in range(1, nodes + 1)])
        notice = Notice(
            "cluster-inferred",
            f"No node list was given, so showq's {procs:,} processors were shared evenly among its "
            f"{counted(nodes, 'node')}. Give --nodes with the output of pbsnodes for the real ones.",
        )
        shares = tuple(Node(*size) for size in sizes)
        log.cluster = Cluster(shares, notices=(notice,), inferred=True, named=False)


def _job(fields: Mapping[str, str]) -> Job:
    def text(key: str) -> str:
        return sys.intern(fields.get(key, ""))

    procs, nodes = values.count("ReqProcs", text("ReqProcs")), values.count("ReqNodes", text("ReqNodes"))
    if not (text("JobID") and text("State") and procs):
        raise BadRecord("the job lacks JobID, State or ReqProcs")
    job = Job(
        text("JobID"),
        values.instant("SubmissionTime", text("SubmissionTime"), UTC),
        procs,
        values.duration("ReqAWDuration", text("ReqAWDuration")),
        runtime=0,
        user=text("User"),
        group=text("Group"),
        account=text("Account"),
        qos=text("QOS"),
        job_class=text("Class"),
        ppn=procs // nodes if nodes and procs % nodes == 0 else 0,
        recorded_priority=values.signed("StartPriority", text("StartPriority")),
        running=text("State") in _RUNNING,
    )
    # A blocked job that is Idle is held back by policy, which is for the simulation to work out.
    job.held = not job.running and text("State") != "Idle"
    if job.running:
        job.recorded_start = values.instant("StartTime", text("StartTime"), UTC)
        if text("MasterHost") and 1 in (nodes, procs):
            job.hosts = ((text("MasterHost"), procs),)
    return job


def _check_clocks(job: Job, seen: Job, source: Source, log: Log) -> None:
    """qstat -f in the wrong zone would shift every wait, and so make our priorities disagree with Moab's."""
    if job.recorded_start is None or seen.recorded_start is None:
        return
    zones, rest = divmod(job.recorded_start - seen.recorded_start + _START_SLACK, _ZONE_STEP)
    if zones and rest <= 2 * _START_SLACK and abs(zones * _ZONE_STEP) <= 86_400:
        raise source.error(
            f"job {seen.id} starts {format_duration(abs(zones * _ZONE_STEP))} "
            f"{'later' if zones > 0 else 'earlier'} in qstat's listing, read as {log.zone}, than here",
            "qstat -f prints local times: give the scheduler's zone with --tz, such as Europe/Brussels",
        )


def _add_moabs_view(job: Job, seen: Job) -> None:
    """qstat knows nothing of Moab's own holds, priorities and default credentials."""
    job.recorded_priority = seen.recorded_priority
    job.held = not job.running and (job.held or seen.held)
    job.qos, job.account = seen.qos or job.qos, seen.account or job.account
