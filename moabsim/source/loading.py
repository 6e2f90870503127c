"""Any SOURCE, with the options that override it, to a `Source`."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from moabsim.diagnostics import InputError, Notice, Span, stop_on_loss
from moabsim.policy.read.loading import dialect_for
from moabsim.sim.options import Mode, Options
from moabsim.source.model import Source
from moabsim.source.origins import ConfigText, SlurmFolder, origin_at, with_queues
from moabsim.source.request import SourceRequest
from moabsim.times import DAY, parse_duration, zone_named
from moabsim.workload.clusters import read_cluster
from moabsim.workload.fit import up_as_logged
from moabsim.workload.jobs import read_workload
from moabsim.workload.model import Cluster, Workload

if TYPE_CHECKING:
    from moabsim.scenario.reading import ScenarioFile


def load_source(request: SourceRequest, *, needs_jobs: bool = True) -> Source:
    """Without `needs_jobs`, a source that gives no jobs or no nodes has none, and that is no error."""
    place = Path(request.path)
    if place.suffix.lower() == ".toml":
        from moabsim.scenario.reading import read_scenario  # cattrs is slow to import

        return scenario_source(read_scenario(request.path), request, needs_jobs=needs_jobs)

    origin = with_queues(origin_at(request.path, request.dialect, request.settings), request.queues)
    policy, cluster = origin.read_all() if isinstance(origin, SlurmFolder) else (origin.read(), None)
    if place.is_dir():
        jobs = _file_in(place, "jobs.csv")
        nodes = request.nodes or _file_in(place, "nodes.csv")
        request = attrs.evolve(request, nodes=nodes, jobs=request.jobs or ((jobs,) if jobs else ()))
    workload = _workload(request, request.timezone) if request.jobs else Workload(())
    if place.is_dir() and not request.events and (events := _file_in(place, "events.csv")):
        unread = Notice(
            "events-not-read", "This file is not read unless it is given to --events.", Span(events)
        )
        workload = attrs.evolve(workload, notices=(*workload.notices, unread))
    source = Source(
        origin,
        policy,
        _cluster(request, cluster or workload.cluster),
        workload,
        _options(request, request.timezone or workload.timezone or "UTC"),
        workload.begin if workload.snapshot else None,
        request,
    )
    return _completed(source, request, needs_jobs)


def scenario_source(file: "ScenarioFile", request: SourceRequest, *, needs_jobs: bool = True) -> Source:
    from moabsim.scenario import contents
    from moabsim.scenario.jobs import workload_of

    scenario = file.scenario
    if (request.since or request.until) and not request.jobs:
        raise InputError("--since and --until pick from a job log, not from a scenario", Span(file.path))
    states_zone = scenario.timezone != "UTC" or re.search(r"(?m)^\s*timezone\s*=", file.text)
    timezone = request.timezone or (scenario.timezone if states_zone else None)
    clock = contents.clock_of(file, request.timezone)
    workload = _workload(request, timezone) if request.jobs else workload_of(file, clock)
    options = _options(request, timezone or workload.timezone or "UTC")
    if options.poll is None and scenario.poll is not None:
        with file.blaming("poll"):
            options = attrs.evolve(options, poll=_poll(str(scenario.poll)))
    name, text = contents.policy_text(file)
    dialect = dialect_for(name, request.dialect or scenario.dialect)
    options = attrs.evolve(options, on_grid=scenario.grid)
    if scenario.moabsim_scenario == 1:
        # Its expectations were written for polls on a grid, and a queue time that restarts.
        options = attrs.evolve(options, on_grid=True)
        dialect = attrs.evolve(dialect, defaults=attrs.evolve(dialect.defaults, accrual="QUEUEPOLICY"))
    own = ConfigText(name, text, dialect, (*scenario.set, *request.settings), queues=contents.queues_of(file))
    origin = with_queues(own, request.queues)
    if request.jobs:
        at = workload.begin if workload.snapshot else None
    elif scenario.at is not None:
        with file.blaming("at"):
            at = clock.instant(scenario.at)
    else:
        at = (
            clock.begin
            if any(job.submit < clock.begin and not job.running for job in workload.jobs)
            else None
        )
    cluster = _cluster(request, contents.cluster_of(file) or workload.cluster)
    source = Source(
        origin, origin.read(), cluster, workload, options, at, request, jobs_as_written=not request.jobs
    )
    source = source.with_calendar(contents.events_of(file, clock, cluster))
    return _completed(source, request, needs_jobs)


def _file_in(folder: Path, name: str) -> str | None:
    files = (folder / f"{name}{packed}" for packed in ("", ".gz", ".xz", ".bz2", ".zst"))
    return next((str(file) for file in files if file.exists()), None)


def _is_synthetic(request: SourceRequest) -> bool:
    asked = any(re.match(r"synthetic(:|,|$)", item) and not os.path.lexists(item) for item in request.jobs)
    if asked and len(request.jobs) > 1:
        raise InputError("made-up jobs cannot be joined to others", help="give --jobs only once")
    return asked


def _workload(request: SourceRequest, timezone: str | None) -> Workload:
    if _is_synthetic(request):  # they are made once the cluster is known
        return Workload(())
    return read_workload(
        request.jobs, timezone=timezone, since=request.since, until=request.until, strict=request.strict
    )


def _completed(source: Source, request: SourceRequest, needs_jobs: bool) -> Source:
    if _is_synthetic(request):
        from moabsim.source.synthetic.workload import synthetic_workload

        made_up = synthetic_workload(
            request.jobs[0],
            source.policy,
            source.cluster,
            source.options,
            since=request.since,
            until=request.until,
        )
        source = attrs.evolve(source, workload=made_up)
    if not source.jobs_as_written:
        source = attrs.evolve(source, cluster=up_as_logged(source.workload, source.cluster))
    stop_on_loss(source.losses, lenient=request.lenient)
    if needs_jobs:
        _refuse_empty(source, request)
    return source.with_events(request.events).fitted().with_load(request.load)


def _cluster(request: SourceRequest, own: Cluster | None) -> Cluster:
    return read_cluster(*request.nodes, strict=request.strict) if request.nodes else own or Cluster(())


def _options(request: SourceRequest, timezone: str) -> Options:
    timezone = zone_named(timezone).key
    if request.mode not in (None, *Mode):
        raise InputError(f"there is no mode {request.mode}", help=f"the modes are {' and '.join(Mode)}")
    poll = None if request.poll is None else _poll(request.poll)
    return Options(mode=Mode(request.mode or Mode.SOFT_FIRST), poll=poll, timezone=timezone)


def _poll(text: str) -> int:
    seconds = parse_duration(text)
    if seconds > DAY:
        raise InputError(f"a poll interval of {text} is above the limit of one day")
    return seconds


def _refuse_empty(source: Source, request: SourceRequest) -> None:
    where = Span(request.path)
    if not source.workload.jobs and not request.jobs:
        raise InputError(
            "there are no jobs to simulate",
            where,
            "give --jobs a log or a queue listing, or synthetic:85% for made-up jobs",
        )
    if not source.cluster.nodes:
        raise InputError(
            "the cluster is not known", where, "give --nodes FILE, or a size as in --nodes 256x16"
        )
    if all(node.down for node in source.cluster.nodes):
        raise InputError("every node is down, so no job could run", where)
