"""Slurm tests its limits on amounts once it has chosen a job's nodes, against what it would get there."""

from collections.abc import Iterator
from typing import cast

import attrs

from moabsim.policy.model import Measure
from moabsim.policy.model.entitlements import JobSize, broken_bound
from moabsim.policy.model.slurm_rules import SlurmBound, SlurmLimit
from moabsim.policy.slurm.resources import MEMORY, per_node
from moabsim.sim import reasons
from moabsim.sim.jobs.shapes import LimitTest, Shape
from moabsim.sim.nodes import machine as hardware
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.masks import nodes_in
from moabsim.sim.nodes.request import ALL_OF_IT, EACH_NODE
from moabsim.sim.options import HARD
from moabsim.sim.state import State
from moabsim.workload.model import Counts

Overstep = LimitTest | reasons.OutOfBounds
"""A total that the job would take past its limit, or a bound on one job."""


def overstep(
    state: State, shape: Shape, claim: Claim, *, reuses_nodes: bool = True, planned: bool = False
) -> Overstep | None:
    """The first that Slurm meets. Unless the job `reuses_nodes`, even those counted already count again.

    While its start is only `planned`, a job with nodes to itself counts for just the GPUs that it asks for.
    """
    if not is_limited(shape):
        return None
    size = _size(state, shape, claim, state.jobs[claim.job].gres if planned else ())
    found = [*_totals(state, shape, size, claim.nodes * reuses_nodes), *_bounds(shape, size)]
    return min(found, key=lambda pair: pair[0])[1] if found else None


def is_limited(shape: Shape) -> bool:
    return bool(shape.limits.active[HARD]) or any(map(_is_on_an_amount, shape.profile.entitlements.bounds))


def _is_on_an_amount(bound: object) -> bool:
    """The bounds of a partition have no rank."""
    return isinstance(bound, SlurmBound) and bool(bound.rank) and not bound.rejects


def _size(state: State, shape: Shape, claim: Claim, asked: Counts) -> JobSize:
    machine, request = state.timeline.machine, shape.suitable.request
    procs, nodes, mem = state.tallies.counting.procs_held(claim), claim.nodes.bit_count(), shape.mem
    for name, amount, per in request.needs:
        if name == hardware.MEMORY and per == EACH_NODE:
            stocks = (machine.nodes[node].mem for node in nodes_in(claim.nodes))
            mem = sum(stocks) if amount == ALL_OF_IT else amount * nodes
    amounts = dict(shape.gres) | {MEMORY: mem}
    for name, amount, per in request.needs:
        if per == EACH_NODE and name in amounts:
            amounts[name] = max(amounts[name], amount * nodes)
    if asked and request.access in hardware.EXCLUSIVE_ACCESS:
        amounts = {name: n for name, n in amounts.items() if name not in machine.gres_names} | dict(asked)
    each_node = {per_node(name): amount // nodes for name, amount in amounts.items()}
    return JobSize(procs, nodes, shape.walltime, mem, procs // nodes, tuple((amounts | each_node).items()))


def _totals(
    state: State, shape: Shape, size: JobSize, nodes: int
) -> Iterator[tuple[tuple[int, int], Overstep]]:
    tallies = state.tallies
    for test in shape.limits.active[HARD]:
        limit = test.limit
        if not isinstance(limit, SlurmLimit) or limit.measure is Measure.JOB:
            continue
        wanted = size.amount(limit.measure, limit.resource)
        if test.tally in shape.limits.by_node:
            wanted -= (nodes & tallies.shared_nodes(test.tally)).bit_count()
        if tallies.in_use(test.tally) + wanted > test.allowed:
            yield (limit.rank, 1), attrs.evolve(test, room=test.allowed - wanted, wanted=wanted)


def _bounds(shape: Shape, size: JobSize) -> Iterator[tuple[tuple[int, int], Overstep]]:
    if broken := broken_bound(filter(_is_on_an_amount, shape.profile.entitlements.bounds), size):
        bound, wanted = cast("SlurmBound", broken[0]), broken[1]
        outside = reasons.OutOfBounds(bound=bound, wanted=wanted, span=bound.span, slurm=bound.slurm)
        yield (bound.rank, 0), outside
