"""Whole cores; `reserves-whole-nodes`; and a count of nodes over which a job may spread unevenly."""

from collections.abc import Mapping
from functools import partial

import attrs

from moabsim.sim.nodes.claims import Claim, Free, claim_on
from moabsim.sim.nodes.machine import Machine
from moabsim.sim.nodes.masks import highest
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.nodes.request import EACH_NODE, Arrangement, Footprint, Offers, PlainFit, SuitableNodes


def rounded_up(amount: int, grain: int) -> int:
    return -(-amount // grain) * grain


@attrs.frozen
class OneNodeFirst(Placement):
    """A job that needs so much on each of its nodes is not spread over several where one would do."""

    def choose(self, job: int, footprint: Footprint, at: int, offers: Offers, free: Free) -> Claim:
        request = footprint.suitable.request
        may_spread = request.chunk < footprint.procs and not request.least_nodes
        if may_spread and any(per == EACH_NODE for _, _, per in request.needs):
            offers = [(mask, offer) for mask, offer in offers if offer >= footprint.procs] or offers
        return super().choose(job, footprint, at, offers, free)


@attrs.frozen
class WholeCores(OneNodeFirst):
    grains: Mapping[int, int]  # by node

    def choose(self, job: int, footprint: Footprint, at: int, offers: Offers, free: Free) -> Claim:
        claim, grains = super().choose(job, footprint, at, offers, free), self.grains
        if not any(procs % grains.get(node, 1) for node, procs in claim.shared.items()):
            return claim
        taken = [(mask & claim.whole, procs) for procs, mask in free.machine.by_procs.items()]
        for node, procs in claim.shared.items():
            room = next(
                (n for n, mask in free.by_spare.items() if mask >> node & 1), free.machine.procs[node]
            )
            taken.append((1 << node, min(room, rounded_up(procs, grains.get(node, 1)))))
        return claim_on(free.machine, taken, job, footprint, at, 0)


class WholeNodes(OneNodeFirst):
    def choose(self, job: int, footprint: Footprint, at: int, offers: Offers, free: Free) -> Claim:
        claim = super().choose(job, footprint, at, offers, free)
        if not claim.touched:
            return claim
        return Claim(job, footprint, at, claim.end, claim.nodes, {}, 0, free.machine.procs_of(claim.nodes))


@attrs.frozen
class OnExactly(Arrangement):
    """The job has just `least_nodes` nodes."""

    def on(self, machine: Machine, plain: SuitableNodes) -> SuitableNodes:
        return _on_no_more_than(plain.request.least_nodes, plain)


@attrs.frozen
class OnAtMost(Arrangement):
    count: int

    def on(self, machine: Machine, plain: SuitableNodes) -> SuitableNodes:
        return _on_no_more_than(self.count, plain)


def _on_no_more_than(count: int, plain: SuitableNodes) -> SuitableNodes:
    by_area = ([(mask & area, offer) for mask, offer in plain.idle_offers] for area in plain.areas)
    capacity = max((_total(_largest(offers, count, plain)) for offers in by_area), default=0)
    return attrs.evolve(plain, capacity=min(plain.capacity, capacity), arranged=partial(_fit, plain, count))


def _fit(
    plain: SuitableNodes, count: int, footprint: Footprint, within: int, plain_fit: PlainFit
) -> Offers | None:
    procs = footprint.procs
    if not (offers := plain_fit(footprint.with_nodes(plain, procs), within)):
        return None
    ample = [(mask, offer) for mask, offer in offers if offer * count >= procs]
    if sum([mask.bit_count() for mask, _ in ample]) >= plain.request.least_nodes and _total(ample) >= procs:
        return ample
    largest = _largest(offers, count, plain)
    return largest if _total(largest) >= procs else None


def _largest(offers: Offers, count: int, plain: SuitableNodes) -> Offers:
    """Empty if the job must have so many nodes, and there are fewer."""
    chosen: Offers = []
    for mask, offer in sorted(offers, key=lambda pair: pair[::-1], reverse=True):
        if taken := min(count, mask.bit_count()):
            chosen.append((highest(mask, taken), offer))
            count -= taken
    return [] if count and plain.request.least_nodes else chosen


def _total(offers: Offers) -> int:
    return sum([mask.bit_count() * offer for mask, offer in offers])
