"""What a scenario's entries mean: its policy text, its cluster and its jobs."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import attrs

from moabsim.diagnostics import InputError
from moabsim.scenario.clock import Clock
from moabsim.scenario.places import string_at
from moabsim.scenario.reading import ScenarioFile
from moabsim.scenario.schema import Amount, JobEntry, NodeEntry
from moabsim.syntax.files import read_text
from moabsim.times import parse_instant, zone_named
from moabsim.workload import limits, values
from moabsim.workload.clusters import read_cluster
from moabsim.workload.host_ranges import host_names
from moabsim.workload.model import FOREVER, Cluster, Counts, Job, Node, Workload

MAX_JOBS = 100_000
_DEFAULT_RUNTIME = 3_600


def policy_text(file: ScenarioFile) -> tuple[str, str]:
    """The policy's file name and text. A pasted policy is padded, so that its lines keep their numbers."""
    pasted, named = file.scenario.policy, file.scenario.policy_file
    if named is not None and pasted is None:
        path = _beside(file, named)
        if not Path(path).exists():
            raise file.error(["policy_file"], f"{path} does not exist", "name it from the scenario's folder")
        return path, read_text(path)
    if pasted is None or named is not None:
        raise file.error(["policy"], "a scenario needs either policy or policy_file")
    line, written = string_at(file.text, "policy")
    if written.count("\n") != pasted.count("\n"):
        raise file.error(["policy"], "escapes change this policy's lines", "paste it between ''' lines")
    return file.path, "\n" * (line - 1) + textwrap.dedent(pasted)


def clock_of(file: ScenarioFile, timezone: str | None) -> Clock:
    with file.blaming("timezone"):
        own = zone_named(file.scenario.timezone)
    zone = zone_named(timezone) if timezone else own
    with file.blaming("begin"):
        return Clock(parse_instant(str(file.scenario.begin), zone), zone)


def cluster_of(file: ScenarioFile) -> Cluster | None:
    written = file.scenario.nodes
    if not written:
        return None
    if isinstance(written, str):
        with file.blaming("nodes"):
            is_size = re.fullmatch(r"[-\d ]+[xX][-\d ]+", written)
            cluster = read_cluster(written if is_size else _beside(file, written))
    else:
        nodes: dict[str, Node] = {}
        for index, entry in enumerate(written):
            with file.blaming("nodes", index):
                for node in _nodes(entry):
                    if nodes.setdefault(node.name, node) is not node:
                        raise InputError(f"there are two nodes named {node.name}")
                if len(nodes) > limits.MAX_NODES:
                    raise InputError(f"this is more than the limit of {limits.MAX_NODES:,} nodes")
        cluster = Cluster(tuple(nodes.values()))
    with file.blaming("gres"):
        return attrs.evolve(cluster, gres=cluster.gres + _counts("gres", file.scenario.gres))


def workload_of(file: ScenarioFile, clock: Clock) -> Workload:
    jobs: dict[str, Job] = {}
    for index, entry in enumerate(file.scenario.jobs):
        with file.blaming("jobs", index):
            if len(jobs) + (entry.count or 1) > MAX_JOBS:
                raise InputError(f"this is more than a scenario's limit of {MAX_JOBS:,} jobs")
            for job in _copies(_job(entry, clock), entry, clock):
                if jobs.setdefault(job.id, job) is not job:
                    raise InputError(f"there are two jobs with the id {job.id}")
    return Workload(list(jobs.values()), begin=clock.begin, records=len(jobs))


def _beside(file: ScenarioFile, name: str) -> str:
    return str(Path(file.path).parent / name)


def _nodes(entry: NodeEntry) -> list[Node]:
    names = host_names(entry.name)
    if not names or not values.count("procs", str(entry.procs), limits.MAX_NODE_PROCS):
        raise InputError("a node needs a name and at least one processor")
    mem, gres = values.megabytes("mem", str(entry.mem)), _counts("gres", entry.gres)
    return [
        Node(name, entry.procs, mem, entry.features, gres, entry.partition, entry.speed, entry.down)
        for name in names
    ]


def _counts(field: str, amounts: dict[str, int]) -> Counts:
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
    return Job(
        id=entry.id,
        submit=submit,
        procs=procs,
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
        features=entry.features,
        gres=_counts("gres", entry.gres),
        reservation=entry.reservation,
        recorded_start=started,
        hosts=_counts("hosts", entry.hosts),
        running=started is not None,
        held=entry.held,
        partition=entry.partition,
    )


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
