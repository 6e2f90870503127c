"""What a scenario's entries mean: its policy text, its cluster and its jobs."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import attrs

from moabsim.diagnostics import InputError, Span
from moabsim.policy.model.queues import Queues
from moabsim.policy.torque.reading import parse_queues, read_queues
from moabsim.scenario.clock import Clock
from moabsim.scenario.places import string_at
from moabsim.scenario.reading import ScenarioFile, suggestion
from moabsim.scenario.schema import Amount, EventEntry, JobEntry, NodeEntry
from moabsim.syntax.files import read_text
from moabsim.times import parse_instant, zone_named
from moabsim.workload import limits, values
from moabsim.workload.clusters import read_cluster
from moabsim.workload.host_ranges import host_names
from moabsim.workload.model import FOREVER, Cluster, Counts, Event, EventKind, Events, Job, Node, Workload

MAX_JOBS = 100_000
_DEFAULT_RUNTIME = 3_600


def policy_text(file: ScenarioFile) -> tuple[str, str]:
    """The policy's file name and text."""
    pasted, named = file.scenario.policy, file.scenario.policy_file
    if named is not None and pasted is None:
        path = _existing(file, "policy_file", named)
        return path, read_text(path)
    if pasted is None or named is not None:
        raise file.error(["policy"], "a scenario needs either policy or policy_file")
    return file.path, _padded(file, "policy", pasted)


def queues_of(file: ScenarioFile) -> Queues | None:
    pasted, named = file.scenario.queues, file.scenario.queues_file
    if pasted is not None and named is not None:
        raise file.error(["queues"], "a scenario takes either queues or queues_file")
    if named is not None:
        return read_queues(_existing(file, "queues_file", named))
    return None if pasted is None else parse_queues({file.path: _padded(file, "queues", pasted)}, file.path)


def _existing(file: ScenarioFile, key: str, name: str) -> str:
    if not Path(path := _beside(file, name)).exists():
        raise file.error([key], f"{path} does not exist", "name it from the scenario's folder")
    return path


def _padded(file: ScenarioFile, key: str, pasted: str) -> str:
    """So that its lines keep their numbers."""
    line, written = string_at(file.text, key)
    if written.count("\n") != pasted.count("\n"):
        what = "this policy's lines" if key == "policy" else f"the lines of {key}"
        raise file.error([key], f"escapes change {what}", "paste it between ''' lines")
    return "\n" * (line - 1) + textwrap.dedent(pasted)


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


def events_of(file: ScenarioFile, clock: Clock, cluster: Cluster) -> Events:
    known = {node.name for node in cluster.nodes}
    events = []
    for index, entry in enumerate(file.scenario.events):
        with file.blaming("events", index):
            events.append(_event(entry, clock, known, file.span(("events", index))))
    return Events(tuple(events))


def _event(entry: EventEntry, clock: Clock, known: set[str], span: Span) -> Event:
    start, end, announced = (
        None if written is None else clock.instant(written)
        for written in (entry.start, entry.end, entry.announced)
    )
    if start is not None and end is not None and end <= start:
        raise InputError("this event does not end after its start")
    nodes = None if entry.nodes.strip().upper() == "ALL" else tuple(host_names(entry.nodes))
    if nodes == ():
        raise InputError("this event names no node", help='write nodes = "ALL" for the whole cluster')
    if unknown := next((name for name in nodes or () if name not in known), None):
        raise InputError(f"there is no node {unknown}", help=suggestion(unknown, known) if known else None)
    admitted = (entry.users, entry.groups, entry.accounts, entry.classes, entry.qos)
    if entry.kind == "down" and (any(admitted) or announced is not None or entry.procs):
        raise InputError("an outage has only start, end, nodes and name", help='write kind = "reservation"')
    procs = values.count("procs", str(entry.procs))
    kind = EventKind(entry.kind)
    return Event(
        kind, start, end, nodes, entry.name, announced, *admitted, procs, by_name=entry.by_name, span=span
    )


def _beside(file: ScenarioFile, name: str) -> str:
    return str(Path(file.path).parent / name)


def _nodes(entry: NodeEntry) -> list[Node]:
    names = host_names(entry.name)
    if not names or not values.count("procs", str(entry.procs), limits.MAX_NODE_PROCS):
        raise InputError("a node needs a name and at least one processor")
    mem, gres = values.megabytes("mem", str(entry.mem)), _counts("gres", entry.gres)
    return [
        Node(
            name,
            entry.procs,
            mem,
            entry.features,
            gres,
            entry.partition,
            entry.speed,
            entry.down,
            entry.classes,
        )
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
