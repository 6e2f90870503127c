"""Chooses among the nodes that offer something."""

from bisect import insort
from collections.abc import Callable

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Allocation, Policy
from moabsim.policy.nodes import DEFAULT_FORMULAS
from moabsim.sim.dialects.maui.horizons import LongestHorizonFirst
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.jobs.tallies import Usage
from moabsim.sim.nodes.claims import UNSHARED, Claim, Free, claim_on
from moabsim.sim.nodes.masks import highest, refine
from moabsim.sim.nodes.request import Offers
from moabsim.sim.nodes.scores import NodeScores
from moabsim.sim.nodes.timeline import Timeline

Preference = Callable[[Shape, int, Free, int], list[int]]
"""Given a job, its start, what is free then and the nodes on offer: those nodes in groups, best first."""


class Placement:
    def __init__(self, policy: Policy, timeline: Timeline, usage: Usage) -> None:
        self.timeline = timeline
        self.neutral_before_unreserved = policy.dialect.has(Behaviour.NEUTRAL_BEFORE_UNRESERVED)
        allocation = policy.allocation.value
        # An earlier preference outranks a later one; the numbering of the nodes settles what is left.
        self.for_reservations: list[Preference] = []
        if policy.dialect.has(Behaviour.NODES_AS_PLACED):
            self.for_reservations.append(usage.counted_nodes_first)
        if policy.standing and allocation is not Allocation.FIRSTAVAILABLE:
            self.for_reservations.append(self._by_affinity)
        if allocation in DEFAULT_FORMULAS:
            self.for_reservations.append(NodeScores(timeline, allocation))
        self.ignores_running_jobs = all(each == self._by_affinity for each in self.for_reservations)
        self.for_starts = self.for_reservations.copy()
        if policy.dialect.has(Behaviour.LAST_BY_HORIZON) and allocation is Allocation.LASTAVAILABLE:
            self.for_starts.append(LongestHorizonFirst(timeline))

    def choose(
        self, preferences: list[Preference], job: int, shape: Shape, at: int, offers: Offers, free: Free
    ) -> Claim:
        if len(offers) == 1 and not preferences:
            nodes, offer = offers[0]
            # The commonest choice of all: so many whole nodes of one size.
            if not shape.procs % offer and nodes & free.machine.by_procs.get(offer, 0) == nodes:
                whole = highest(nodes, shape.procs // offer)
                return Claim(job, shape, at, at + shape.walltime, whole, UNSHARED, 0, shape.procs)
        taken: Offers = []
        if preferences:
            nodes = sum([mask for mask, _ in offers])
            groups = [nodes]
            for prefer in preferences:
                groups = refine(groups, prefer(shape, at, free, nodes))
            missing = shape.procs
            for group in groups:
                missing = take(
                    [(mask & group, offer) for mask, offer in offers if mask & group], missing, taken
                )
                if not missing:
                    break
        else:
            take(offers, shape.procs, taken)
        return claim_on(free.machine, taken, job, shape, at, shape.demand.exclusive)

    def _by_affinity(self, shape: Shape, at: int, free: Free, nodes: int) -> list[int]:
        marked = {1: 0, 0: 0, -1: 0}
        for booking in self.timeline.bookings:
            if booking.end > at and booking.admits(shape, at):
                marked[shape.access[booking.number].affinity] |= booking.nodes
        first = marked[1]
        last = marked[-1] & ~first
        second = marked[0] & ~(first | last) if self.neutral_before_unreserved else 0
        return [first, second, ~(first | second | last), last]


def take(offers: Offers, missing: int, taken: Offers) -> int:
    """Move whole offers to `taken`, highest node first, and return how many processors are still missing."""
    offers.sort()
    while missing and offers:
        nodes, offer = offers.pop()
        if offers:
            # Only the nodes above the next group's highest are due yet.
            cut = offers[-1][0].bit_length()
            due = nodes >> cut << cut
            if due != nodes:
                insort(offers, (nodes ^ due, offer))
                nodes = due
        full, rest = divmod(missing, offer)
        count = nodes.bit_count()
        if count <= full:
            taken.append((nodes, offer))
            missing -= count * offer
            continue
        if full:
            filled = highest(nodes, full)
            taken.append((filled, offer))
            nodes ^= filled
        if rest:
            taken.append((1 << nodes.bit_length() - 1, rest))
        return 0
    return missing
