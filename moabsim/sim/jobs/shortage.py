"""Finds what keeps a job off free processors, by adding its demands one at a time until it stops fitting."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.fit import offers_now
from moabsim.sim.nodes.machine import EXCLUSIVE_ACCESS, MEMORY, Machine
from moabsim.sim.nodes.request import NodeRequest, suitable_nodes
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.reasons import Lack, NeverFits


def never_fits(machine: Machine, shape: Shape) -> NeverFits:
    return NeverFits(slurm="PartitionConfig", **shortage(Timeline.empty(machine), shape, {}))


def shortage(timeline: Timeline, shape: Shape, running: Mapping[int, Lane]) -> dict[str, Any]:
    """The fields of a `Shortage`, for a job that does not fit although the timeline has no reservations."""
    for lack, request, detail in growing_requests(shape.suitable.request):  # noqa: B007 - the last one is wanted
        lesser = attrs.evolve(shape, suitable=suitable_nodes(timeline.machine, request))
        usable = max((offers_now(timeline, lesser, area)[1] for area in lesser.suitable.areas), default=0)
        if usable < shape.procs:
            break
    granted, present = shape.profile.entitlements, timeline.idle_procs()
    setting = {Lack.PARTITION: granted.partitions, Lack.NODE_RULES: granted.node_access}.get(lack)
    # The processors that a job keeps to itself without using them look idle to everybody else.
    hoarders = [claim for _, _, claim in timeline.running if claim.procs > claim.footprint.procs]
    unused = sum(claim.procs - claim.footprint.procs for claim in hoarders)
    if lack is Lack.PROCESSORS and hoarders and present + unused >= shape.procs:
        node = timeline.machine.configs[hoarders[0].whole.bit_length() - 1]
        own = running[hoarders[0].job].shape.profile.entitlements.node_access
        setting = rule = node.access if node.access and own.value not in EXCLUSIVE_ACCESS else own
        lack, present, detail = Lack.NODE_RULES, present + unused, rule.value.value
    return {
        "lack": lack,
        "wanted": shape.procs,
        "present": present,
        "usable": usable,
        "detail": detail,
        "ppn": shape.suitable.request.chunk if shape.suitable.request.chunk > 1 else 0,
        "mem_per_proc": -(-shape.mem // shape.procs),
        "span": setting.span if setting else None,
    }


def growing_requests(full: NodeRequest) -> Iterator[tuple[Lack, NodeRequest, str]]:
    request = NodeRequest(ignores_sharing_rules=True)
    yield Lack.PROCESSORS, request, ""
    request = request._replace(features=full.features)
    yield Lack.FEATURES, request, ", ".join(full.features)
    request = request._replace(hosts=full.hosts)
    yield Lack.HOSTS, request, ""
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
