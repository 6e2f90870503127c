"""Limits against the cluster."""

from collections.abc import Iterator, Sequence
from functools import cache

from moabsim.diagnostics import Span
from moabsim.lint.citing import hold_together, quoted
from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.limits.written import own_limits
from moabsim.lint.wording import cited
from moabsim.phrases import counted
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Measure, Stage
from moabsim.policy.model.credentials import CredentialConfig
from moabsim.policy.model.hosts import HostList
from moabsim.policy.model.nodes import node_config
from moabsim.workload.model import Node

_TWO_NODES = "name,procs,mem,features\nn1,8,16000,ib\nn2,8,16000,ib\n"


def _known_nodes(context: Context) -> Sequence[Node]:
    """A cluster pieced together from a log may be larger than it looks."""
    return context.nodes.nodes if context.nodes and not context.nodes.inferred else ()


class _Room:
    """The most that one job could get from some nodes."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.sizes = sorted((node.procs for node in nodes), reverse=True)
        self.procs = sum(self.sizes)
        self.mem = max(node.mem for node in nodes) if all(node.mem for node in nodes) else None

    def procs_on(self, nodes: int | None) -> int:
        return sum(self.sizes[:nodes])


def _shortfalls(config: CredentialConfig, room: _Room) -> Iterator[tuple[Span | None, str, Span | None]]:
    """Each demand that the nodes cannot meet, what they have instead, and a bound that has a part in it."""
    widest = config.bounds.get("MAX.NODE")
    for bound in config.bounds.values():
        if not bound.least:
            continue
        if bound.measure is Measure.NODE and bound.least > len(room.sizes):
            yield bound.span, f"it has {counted(len(room.sizes), 'node')} to run on", None
        elif bound.measure is Measure.PPN and bound.least > room.sizes[0]:
            yield bound.span, f"the largest node has {counted(room.sizes[0], 'processor')}", None
        elif bound.measure is Measure.PROC and bound.least > room.procs:
            yield bound.span, f"it has {counted(room.procs, 'processor')} to run on", None
        elif bound.measure is Measure.PROC and widest and bound.least > (most := room.procs_on(widest.most)):
            yield bound.span, f"MAX.NODE={widest.most} allows it {most} processors at most", widest.span
    if config.default_mem and room.mem and config.default_mem.value > room.mem:
        yield config.default_mem.span, f"the largest node has {room.mem} MB", None


@rule(
    "limit-no-job-can-meet",
    moab=WARNING,
    maui=WARNING,
    bad=[
        Example("CLASSCFG[wide] MIN.NODE=32", nodes="16x8", dialect="moab"),
        Example("CLASSCFG[fat] MIN.PROC=24 MAX.NODE=2", nodes="16x8", dialect="moab"),
        Example("CLASSCFG[gpu] DEFAULT.FEATURES=gpu", nodes=_TWO_NODES),
    ],
    good=[
        Example("CLASSCFG[wide] MIN.NODE=16 MIN.PROC=128", nodes="16x8", dialect="moab"),
        Example("CLASSCFG[mpi] DEFAULT.FEATURES=ib", nodes=_TWO_NODES),
        Example("CLASSCFG[gpu] DEFAULT.FEATURES=gpu", nodes="16x8"),
    ],
    needs="--nodes",
)
def limit_no_job_can_meet(context: Context) -> Iterator[DraftFinding]:
    """Jobs must ask for more than the cluster has.

    A minimum size, a default amount of memory or a feature is beyond all the nodes that the jobs may
    use, so none of them ever starts. Memory and features are judged only if the node list gives them.

    Fix: correct the setting, or the node list.
    """
    nodes = _known_nodes(context)
    by_name = {node.name: node for node in nodes}

    @cache
    def room_on(hosts: HostList | None) -> _Room | None:
        chosen = [by_name[name] for name in hosts.select(list(by_name))] if hosts else nodes
        return _Room(chosen) if chosen else None

    found: dict[Span, DraftFinding] = {}
    for config in context.policy.credentials.values():
        has_demands = config.default_mem or any(bound.least for bound in config.bounds.values())
        hosts = config.hosts
        if not (has_demands and (room := room_on(hosts.value if hosts else None))):
            continue
        for span, instead, partner in _shortfalls(config, room):
            others = [each for each in (partner, hosts and hosts.span) if each]
            if span and hold_together(context, span, *others):
                message = f"a job under {quoted(context, span)} can never start: {instead}"
                found.setdefault(span, DraftFinding(span, message, "lower it", cited(others, "with this")))
    yield from found.values()
    yield from _missing_features(context, nodes)


def _missing_features(context: Context, nodes: Sequence[Node]) -> Iterator[DraftFinding]:
    policy = context.policy
    wanted = [
        names
        for config in policy.credentials.values()
        for names in (config.features, config.default_features)
        if names
    ]
    if not wanted or context.open_ended or not any(node.features for node in nodes):
        return
    present = {feature for node in nodes for feature in node.features}
    for node in nodes:
        present.update(extra.value if (extra := node_config(policy, node.name).features) else ())
    for names in dict.fromkeys(wanted):
        missing = [name for name in names.value if name.isidentifier() and name not in present]
        if missing and names.span:
            message = f"a job under {quoted(context, names.span)} can never start: no node has {missing[0]}"
            yield DraftFinding(names.span, message, "correct the name, or give the feature to some nodes")


@rule(
    "limit-above-cluster",
    moab=NOTE,
    maui=NOTE,
    bad=[Example("USERCFG[DEFAULT] MAXPROC=512", nodes="16x8")],
    good=[
        Example("USERCFG[DEFAULT] MAXPROC=128", nodes="16x8"),
        Example("USERCFG[DEFAULT] MAXPROC=64,512", nodes="16x8"),
    ],
    needs="--nodes",
)
def limit_above_cluster(context: Context) -> Iterator[DraftFinding]:
    """A limit on running jobs is larger than the whole cluster.

    It is never reached, so it keeps nobody from filling the machine. Maui's `MAXNODE` is not judged, as
    it counts a shared node once for each job.

    Fix: lower it, or write -1 if no limit is meant.
    """
    nodes = _known_nodes(context)
    totals = {Measure.PROC: (sum(node.procs for node in nodes), "processor")}
    if not context.dialect.has(Behaviour.NODES_AS_ASKED):
        totals[Measure.NODE] = (len(nodes), "node")
    for _, _, key, limit in own_limits(context.policy) if nodes else ():
        total, noun = totals.get(key.measure, (0, ""))
        if total and key.stage is Stage.ACTIVE and limit.span and (limit.soft or 0) > total:
            message = (
                f"{quoted(context, limit.span)} is never reached: the cluster has {counted(total, noun)}"
            )
            yield DraftFinding(limit.span, message, "lower it, or write -1 if no limit is meant")
