"""What a scenario's jobs mean."""

import re
from collections.abc import Iterable, Iterator, Mapping

import attrs

from moabsim.diagnostics import InputError
from moabsim.scenario.clock import Clock
from moabsim.scenario.reading import ScenarioFile, suggestion
from moabsim.scenario.schema import Amount, JobEntry
from moabsim.workload import values
from moabsim.workload.features import read_features
from moabsim.workload.model import (
    FOREVER,
    Counts,
    Dependency,
    Job,
    Workload,
)
from moabsim.workload.readers import job_columns

MAX_JOBS = 100_000
_DEFAULT_RUNTIME = 3_600


def workload_of(file: ScenarioFile, clock: Clock) -> Workload:
    jobs: dict[str, Job] = {}
    made: list[list[Job]] = []  # by entry
    for index, entry in enumerate(file.scenario.jobs):
        with file.blaming("jobs", index):
            if len(jobs) + (entry.count or 1) > MAX_JOBS:
                raise InputError(f"this is more than a scenario's limit of {MAX_JOBS:,} jobs")
            made.append(list(_copies(_job(entry, clock), entry, clock)))
            for job in made[-1]:
                if jobs.setdefault(job.id, job) is not job:
                    raise InputError(f"there are two jobs with the id {job.id}")
    named = {entry.id: copies for entry, copies in zip(file.scenario.jobs, made, strict=True)}
    named |= {name: [job] for name, job in jobs.items()}
    for index, copies in enumerate(made):
        if depend := copies[0].conditions.depend:
            with file.blaming("jobs", index, "depend"):
                conditions = copies[0].conditions._replace(depend=tuple(_linked(depend, named)))
            for job in copies:
                job.conditions = conditions
    return Workload(list(jobs.values()), begin=clock.begin, records=len(jobs))


def _linked(depend: Iterable[Dependency], named: Mapping[str, list[Job]]) -> Iterator[Dependency]:
    """The id of an entry with a count stands for all its copies."""
    for dependency in depend:
        if dependency.failed:
            yield dependency
        elif dependency.job in named:
            yield from (dependency._replace(job=job.id) for job in named[dependency.job])
        else:
            raise InputError(f"there is no job {dependency.job}", help=suggestion(dependency.job, named))


def counts_of(field: str, amounts: dict[str, int]) -> Counts:
    return tuple((name, values.count(field, str(amount))) for name, amount in amounts.items())


def _duration(field: str, written: Amount | None) -> int:
    return 0 if written is None else values.duration(field, re.sub("(?i)for ever", "forever", str(written)))


def _job(entry: JobEntry, clock: Clock) -> Job:
    nodes, ppn = values.count("nodes", str(entry.nodes)), values.count("ppn", str(entry.ppn))
    procs = values.count("procs", str((nodes or 1) * (ppn or 1) if entry.procs is None else entry.procs))
    if not entry.id or not procs:
        raise InputError("a job needs an id and at least one processor")
    if procs < nodes or (ppn and procs % ppn) or (ppn and nodes and procs != nodes * ppn):
        raise InputError(f"procs = {procs} does not agree with this job's nodes and ppn")
    walltime = _duration("walltime", entry.walltime)
    runtime = (walltime or _DEFAULT_RUNTIME) if entry.runtime is None else _duration("runtime", entry.runtime)
    submit, started = _submit_and_start(entry, clock)
    if started is not None and started + runtime <= clock.begin:
        raise InputError("this running job would have ended already", help="give it a longer runtime")
    job = Job(
        id=entry.id,
        submit=submit,
        procs=0 if entry.parts and entry.procs is None else procs,
        walltime=walltime or (FOREVER if runtime == FOREVER else 0),
        runtime=runtime,
        user=entry.user,
        group=entry.group,
        account=entry.account,
        qos=entry.qos,
        job_class=entry.job_class,
        ppn=ppn,
        nodes=nodes,
        mem=values.megabytes("mem", str(entry.mem)),
        gres=counts_of("gres", entry.gres),
        reservation=entry.reservation,
        recorded_start=started,
        hosts=counts_of("hosts", entry.hosts),
        running=started is not None,
        held=entry.held,
        partition=entry.partition,
        failed=entry.failed,
    )
    if re.search(r"[|!]", written := ":".join(entry.features)):
        read_features(written).give_to(job)
    else:
        job.features = entry.features
    _give_columns(job, entry, clock)
    return job


def _give_columns(job: Job, entry: JobEntry, clock: Clock) -> None:
    given = {name: getattr(entry, name, None) for name in job_columns.COLUMNS}
    times = {name: clock.instant(at) for name in job_columns.DATES if (at := given[name]) is not None}
    cells = {
        name: values.counts_text(counts_of(name, value)) if isinstance(value, dict) else str(value).strip()
        for name, value in given.items()
        if value or name in times
    }
    if entry.throttle and entry.count:
        cells.setdefault("array", entry.id)
    if cells:
        job_columns.give_cells(job, cells, times)
        job_columns.add_up(job)
    if entry.deferred:
        job.conditions = job.conditions._replace(deferred=True)


def _submit_and_start(entry: JobEntry, clock: Clock) -> tuple[int, int | None]:
    running = entry.running is not False
    if entry.submit is not None and (running or entry.waited is not None):
        raise InputError("a job that is running or has waited takes no submit")
    if running and entry.held:
        raise InputError("a job cannot be both running and held")
    if entry.hosts and not running:
        raise InputError("hosts tells where a running job is, and this job is not running")
    if entry.submit is not None:
        return clock.instant(entry.submit), None
    started = clock.begin - (0 if isinstance(entry.running, bool) else _duration("running", entry.running))
    submit = started - _duration("waited", entry.waited)
    if submit < 0:
        raise InputError("this job would have been submitted before 1970")
    return submit, started if running else None


def _copies(job: Job, entry: JobEntry, clock: Clock) -> Iterator[Job]:
    every = _duration("every", entry.every)
    if entry.count is None and not every:
        yield job
        return
    if entry.count is None or entry.count < 1:
        raise InputError("count must be 1 or more")
    if every and job.running:
        raise InputError("jobs that are already running take no every")
    clock.instant(every * entry.count)  # refuses a last submission that is absurdly late
    for number in range(entry.count):
        yield attrs.evolve(job, id=f"{job.id}{number + 1}", submit=job.submit + number * every)
