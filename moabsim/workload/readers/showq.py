"""The live queue, from Moab's `showq --xml`."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC

from moabsim.diagnostics import Notice, Span
from moabsim.phrases import counted
from moabsim.workload import limits, values
from moabsim.workload.clock import offset_of
from moabsim.workload.dependencies import array_of
from moabsim.workload.files import InputFile
from moabsim.workload.gathered import OVER, GatheredJobs, Log
from moabsim.workload.model import Cluster, Conditions, Job, Node, without_server
from moabsim.workload.readers.xml_records import xml_records
from moabsim.workload.tally import BadRecord

_RUNNING = {"Running", "Starting", "Canceling"}
_OVER = {"Completed", "Removed", "Vacated"}
_CLOCK_SLACK = 600  # EEDuration lags by up to an iteration


def read_jobs(sources: Sequence[InputFile], log: Log) -> None:
    from_qstat = {without_server(name): job for name, job in log.queue.items()}
    listed, size = GatheredJobs(), (0, 0)
    for source in sources:
        for line, fields in xml_records(source, log.tally, "cluster", "job"):
            with log.tally.record(source, line):
                if "time" in fields:
                    log.saw(values.instant("time", fields["time"], UTC))
                    size = (
                        values.count("LocalUpNodes", fields.get("LocalUpNodes", ""), limits.MAX_NODES),
                        values.count("LocalUpProcs", fields.get("LocalUpProcs", "")),
                    )
                    continue
                if fields.get("State") in _OVER:
                    log.tally.skip(OVER, source, line)
                    continue
                job = _job(fields)
                eligible = values.signed("EEDuration", fields.get("EEDuration", ""))
                listed.add(job, source)
                log.saw(job.recorded_start or job.submit)
                if eligible is not None and not (job.running or job.held):
                    uncounted = (log.moment or 0) - job.submit - max(0, eligible)
                    job.uncounted = uncounted if uncounted > _CLOCK_SLACK else 0
                if twin := from_qstat.get(without_server(job.id)):
                    _compare_clocks(twin, job, Span(source.name, line), log)
                    _add_moabs_view(twin, job, fields["State"], log)
                    log.tally.merge("joined to the same job from qstat", source, line)
                else:
                    log.queue.add(job, source)
    if 0 < size[0] <= size[1]:
        log.cluster = _evenly_shared(*size, listed.values())
    if not from_qstat:
        log.tally.note(
            "showq-lacks-requests",
            "showq shows no features or memory, and only the first node of a running job. "
            "Give the output of qstat -f too, to add them.",
        )


def _evenly_shared(nodes: int, procs: int, jobs: Iterable[Job]) -> Cluster:
    """Nodes of one size, but for those that a running job shows to be larger."""
    usual = -(-procs // nodes)
    large = [job.ppn for job in jobs if job.running and job.ppn > usual for _ in range(job.procs // job.ppn)]
    if len(large) >= nodes or procs - sum(large) < nodes - len(large):
        large = []
    names = [f"n{number}" for number in range(1, nodes + 1)]
    sizes = (
        *values.spread(procs - sum(large), names[: nodes - len(large)]),
        *zip(names[::-1], large, strict=False),
    )
    notice = Notice(
        "cluster-inferred",
        f"No node list was given, so showq's {procs:,} processors were shared evenly among its "
        f"{counted(nodes, 'node')}. Give --nodes with the output of pbsnodes for the real ones.",
    )
    return Cluster(tuple(Node(*size) for size in sizes), notices=(notice,), inferred=True, named=False)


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
    job.held = not job.running and text("State") not in ("Idle", "Deferred")
    if text("State") == "Deferred":
        job.conditions = Conditions(deferred=True)
    if not job.running and text("RsvStartTime") not in ("", "0"):
        job.recorded_plan = values.instant("RsvStartTime", text("RsvStartTime"), UTC)
    if job.running:
        job.recorded_start = values.instant("StartTime", text("StartTime"), UTC)
        if text("MasterHost") and 1 in (nodes, procs):
            job.hosts = ((text("MasterHost"), procs),)
    return job


def _compare_clocks(job: Job, seen: Job, where: Span, log: Log) -> None:
    """qstat -f gives a job's start in local time and showq in epoch seconds, so the two show the zone."""
    if "qstat -f" in log.clock.commands and job.recorded_start and seen.recorded_start:
        shown = job.recorded_start + offset_of(log.clock.zone, job.recorded_start)
        log.clock.saw(seen.recorded_start, shown, where)


def _add_moabs_view(job: Job, seen: Job, state: str, log: Log) -> None:
    """qstat knows nothing of Moab's own holds, priorities and default credentials."""
    job.recorded_priority, job.recorded_plan = seen.recorded_priority, seen.recorded_plan
    job.uncounted = seen.uncounted
    if seen.conditions.deferred:
        job.conditions = job.conditions._replace(deferred=True)
    # Moab shows as a hold, too, the one by which Torque makes a job wait for something.
    waits = job.conditions.depend or job.conditions.earliest or array_of(job.id) in log.throttles
    job.held = not job.running and (job.held or (seen.held and (state == "BatchHold" or not waits)))
    job.qos, job.account = seen.qos or job.qos, seen.account or job.account
