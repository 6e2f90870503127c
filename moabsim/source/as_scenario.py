"""A source as a scenario file that reproduces it."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import Any

import attrs
import cattrs
import tomli_w
from cattrs.gen import make_dict_unstructure_fn, override

from moabsim.policy.dialect import MAUI, MOAB
from moabsim.policy.torque.reading import as_commands
from moabsim.scenario.marker import VERSION
from moabsim.scenario.schema import KEYS, Amount, EventEntry, Expectation, JobEntry, NodeEntry, Scenario
from moabsim.source.model import Source
from moabsim.times import DAY, HOUR, MINUTE, zone_named
from moabsim.workload.model import FOREVER, After, Cluster, EventKind, Job, Node, SiteEvent
from moabsim.workload.readers import job_columns


def scenario_of(source: Source, policy: str, expect: Iterable[Expectation], title: str = "") -> Scenario:
    """`policy` is the text to paste, without `--set` lines. Times in `expect` count from `source.begin`.

    Past fairshare usage is not carried over.
    """
    begin, settings = source.begin, (*source.origin.settings, *_blocked(source))
    dialect = MAUI if source.policy.dialect.name == "maui" else MOAB
    accrual = source.policy.priority.accrual
    if accrual.span is None and accrual.value != dialect.defaults.accrual:
        settings = (*settings, f"JOBPRIOACCRUALPOLICY {accrual.value}")
    ids, queues = {job.id for job in source.workload.jobs}, source.policy.queues
    return Scenario(
        moabsim_scenario=VERSION,
        title=title,
        dialect="maui" if dialect is MAUI else "moab",
        timezone=source.options.timezone,
        begin=datetime.fromtimestamp(begin, zone_named(source.options.timezone)).isoformat(" "),
        poll=source.options.poll,
        grid=source.options.on_grid,
        policy=policy,
        set=settings,
        queues=as_commands(queues) if queues else None,
        nodes=_nodes(source.cluster),
        gres=dict(source.cluster.gres),
        events=tuple(_event(event, begin) for event in source.events if (event.end or FOREVER) > begin),
        jobs=tuple(_job(_among(job, ids), begin) for job in source.workload.jobs),
        expect=tuple(expect),
    )


def scenario_text(scenario: Scenario) -> str:
    converter = cattrs.Converter()
    renames: dict[str, Any] = {name: override(rename=key) for name, key in KEYS.items()}
    converter.register_unstructure_hook_factory(
        attrs.has,
        lambda table: make_dict_unstructure_fn(table, converter, _cattrs_omit_if_default=True, **renames),
    )
    return tomli_w.dumps(converter.unstructure(scenario), multiline_strings=True)


def written_duration(seconds: int) -> Amount:
    if seconds >= FOREVER:
        return "forever"
    units = (("d", DAY), ("h", HOUR), ("m", MINUTE))
    return next(
        (f"{seconds // size}{unit}" for unit, size in units if seconds and not seconds % size), seconds
    )


def _blocked(source: Source) -> Iterator[str]:
    """A scenario holds what IDCFG imports, but not IDCFG. So a hold stands for its BLOCKCREDLIST."""
    for kind, known in source.policy.only_known.items():
        names = {getattr(job, kind.value) for job in source.workload.jobs} - known.value - {""}
        yield from (f"{kind.name}CFG[{name}] HOLD=TRUE" for name in sorted(names))


def _among(job: Job, ids: Collection[str]) -> Job:
    """A job that is not there has ended well, so a dependency on it is met or never will be."""
    depend = job.conditions.depend
    kept = tuple(
        each if each.job in ids else each._replace(failed=True)
        for each in depend
        if each.job in ids or each.failed or each.after is After.FAILURE
    )
    met = job.conditions.any_one and len(kept) < len(depend)
    return attrs.evolve(job, conditions=job.conditions._replace(depend=() if met else kept))


def _nodes(cluster: Cluster) -> str | tuple[NodeEntry, ...]:
    count, procs = len(cluster.nodes), cluster.nodes[0].procs
    if all(node == Node(f"n{at:0{len(str(count))}}", procs) for at, node in enumerate(cluster.nodes, 1)):
        return f"{count}x{procs}"
    return tuple(map(_node, cluster.nodes))


def _node(node: Node) -> NodeEntry:
    fields: dict[str, Any] = {**attrs.asdict(node, recurse=False), "gres": dict(node.gres)}
    del fields["busy"], fields["busy_mem"]
    return NodeEntry(**fields)


def _event(event: SiteEvent, begin: int) -> EventEntry:
    def since_begin(time: int | None) -> Amount | None:
        return None if time is None or time <= begin else written_duration(time - begin)

    return EventEntry(
        kind="down" if event.kind is EventKind.DOWN else "reservation",
        start=since_begin(event.start),
        end=since_begin(event.end),
        nodes="ALL" if event.nodes is None else ",".join(event.nodes),
        procs=event.procs,
        name=event.name,
        announced=since_begin(event.announced),
        users=event.users,
        groups=event.groups,
        accounts=event.accounts,
        classes=event.classes,
        qos=event.qos,
        by_name=event.by_name,
    )


def _job(job: Job, begin: int) -> JobEntry:
    started = job.recorded_start if job.running else None
    waited = (begin if started is None else started) - job.submit
    columns: dict[str, Any] = job_columns.cells_of(job)
    columns.pop("recorded_plan", None)
    for name in columns.keys() & job_columns.DATES:
        columns[name] = written_duration(max(0, columns[name] - begin))
    columns |= {name: getattr(job.needs, name) for name in ("scatter", "all_mem")}
    columns |= {name: dict(getattr(job.needs, name)) for name in ("gres_per_node", "licences")}
    return JobEntry(
        id=job.id,
        submit=written_duration(-waited) if waited < 0 and started is None else None,
        waited=written_duration(waited) if waited > 0 else None,
        running=False if started is None else written_duration(begin - started) or True,
        held=job.held,
        procs=job.procs,
        nodes=job.nodes,
        ppn=job.ppn,
        mem=job.mem,
        walltime=written_duration(job.walltime) or None,
        runtime=None if job.walltime and job.runtime == job.walltime else written_duration(job.runtime),
        user=job.user,
        group=job.group,
        account=job.account,
        qos=job.qos,
        job_class=job.job_class,
        features=(
            *job.features,
            *map("|".join, job.needs.choices),
            *(f"!{name}" for name in job.needs.not_features),
        ),
        gres=dict(job.gres),
        partition=job.partition,
        reservation=job.reservation,
        hosts=dict(job.hosts) if job.running else {},
        failed=job.failed,
        deferred=job.conditions.deferred,
        **columns,
    )
