"""Finds what keeps a job off free processors, by adding its demands one at a time until it stops fitting."""

from collections.abc import Iterator, Mapping
from typing import Any

from moabsim.policy.model import NodeAccess, Setting
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.fit import offers_now
from moabsim.sim.nodes.machine import EXCLUSIVE_ACCESS, MEMORY, Machine
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.parts import Parts
from moabsim.sim.nodes.request import NodeRequest, suitable_nodes
from moabsim.sim.nodes.sets import WithinSet, sets_on
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.reasons import Lack, NeverFits


def never_fits(machine: Machine, shape: Shape) -> NeverFits:
    return NeverFits(slurm="PartitionConfig", **shortage(Timeline.empty(machine), shape, {}))


def shortage(timeline: Timeline, shape: Shape, running: Mapping[int, Lane]) -> dict[str, Any]:
    """The fields of a `Shortage`, for a job that does not fit although the timeline has no reservations."""
    lack, request, detail, wanted, usable = _first_lack(timeline, shape, shape.suitable.request, shape.procs)
    granted, present = shape.profile.entitlements, timeline.idle_procs()
    access = granted.node_access if granted.node_access.value is request.access else None
    setting: Setting[Any] | None = {Lack.PARTITION: granted.partitions, Lack.NODE_RULES: access}.get(lack)
    if lack is Lack.NODE_RULES and request.class_procs and request.access is NodeAccess.SHARED:
        setting = granted.procs_per_node
    span = request.arrangement.node_set.span if isinstance(request.arrangement, WithinSet) else None
    # The processors that a job keeps to itself without using them look idle to everybody else.
    hoarders = [claim for _, _, claim in timeline.running if claim.procs > claim.footprint.procs]
    unused = sum(claim.procs - claim.footprint.procs for claim in hoarders)
    if lack is Lack.PROCESSORS and hoarders and present + unused >= wanted:
        node = timeline.machine.configs[hoarders[0].whole.bit_length() - 1]
        own = running[hoarders[0].job].shape.profile.entitlements.node_access
        if (asked := hoarders[0].footprint.suitable.request.access) is not own.value:
            own = Setting(asked)
        setting = rule = node.access if node.access and own.value not in EXCLUSIVE_ACCESS else own
        lack, present, detail = Lack.NODE_RULES, present + unused, rule.value.value
    return {
        "lack": lack,
        "wanted": wanted,
        "present": present,
        "usable": usable,
        "detail": detail,
        "ppn": request.chunk if request.chunk > 1 else 0,
        "mem_per_proc": -(-shape.mem // shape.procs),
        "span": setting.span if setting else span if lack is Lack.NODE_SET else None,
    }


def _first_lack(
    timeline: Timeline, shape: Shape, full: NodeRequest, wanted: int
) -> tuple[Lack, NodeRequest, str, int, int]:
    """With the request or the part that has it, its detail, and the processors wanted and usable."""

    def usable(request: NodeRequest, within: int = ALL_NODES) -> int:
        lesser = shape.with_nodes(suitable_nodes(timeline.machine, request), wanted)
        areas = lesser.suitable.areas
        return max((offers_now(timeline, lesser, area & within)[1] for area in areas), default=0)

    plain, arrangement = full._replace(arrangement=None), full.arrangement
    for lack, request, detail in growing_requests(plain):
        if (found := usable(request)) < wanted:
            return lack, plain, detail, wanted, found
    inner = arrangement.inner if isinstance(arrangement, WithinSet) else arrangement
    for part, procs in inner.parts if isinstance(inner, Parts) else ():
        if (of_part := _first_lack(timeline, shape, part, procs))[-1] < procs:
            return of_part
    if isinstance(arrangement, WithinSet) and arrangement.is_demand:
        sets = sets_on(timeline.machine, arrangement.node_set)
        most = min(wanted - 1, max(usable(plain, nodes) for nodes in sets))
        return Lack.NODE_SET, full, ", ".join(arrangement.node_set.features), wanted, most
    return (Lack.PARTS, full, "", wanted, 0) if inner else (lack, full, detail, wanted, found)


def growing_requests(full: NodeRequest) -> Iterator[tuple[Lack, NodeRequest, str]]:
    request = NodeRequest(ignores_sharing_rules=True)
    yield Lack.PROCESSORS, request, ""
    request = request._replace(features=full.features, choices=full.choices, not_features=full.not_features)
    choices, excluded = map(" or ".join, full.choices), (f"not {name}" for name in full.not_features)
    yield Lack.FEATURES, request, ", ".join((*full.features, *choices, *excluded))
    request = request._replace(hosts=full.hosts)
    yield Lack.HOSTS, request, ", ".join(full.named_hosts)
    request = request._replace(partitions=full.partitions)
    yield Lack.PARTITION, request, ", ".join(full.partitions or ())
    request = request._replace(
        chunk=full.chunk, one_chunk_each=full.one_chunk_each, exact_size=full.exact_size
    )
    yield Lack.SHAPE, request, ""
    request = request._replace(needs=tuple(need for need in full.needs if need[0] == MEMORY))
    yield Lack.MEMORY, request, ""
    request = request._replace(needs=full.needs)
    yield Lack.GRES, request, ", ".join(name for name, _, _ in full.needs if name != MEMORY)
    yield Lack.NODE_RULES, full, full.access.value
