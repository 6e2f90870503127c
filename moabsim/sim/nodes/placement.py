"""Chooses among the nodes that offer something."""

from bisect import insort
from collections.abc import Callable, Sequence

import attrs

from moabsim.sim.nodes.claims import UNSHARED, Claim, Free, claim_on
from moabsim.sim.nodes.masks import highest, nodes_in, refine
from moabsim.sim.nodes.request import Footprint, Offers
from moabsim.sim.nodes.timeline import Timeline

Preference = Callable[[Footprint, int, Free, int], list[int]]
"""Given a job, its start, what is free then and the nodes on offer: those nodes in groups, best first.

For a reservation, it looks only at the jobs that are expected at that start.
"""


@attrs.frozen
class Placement:
    """An earlier preference outranks a later one. The numbering of the nodes settles what is left."""

    preferences: Sequence[Preference]
    ignores_running_jobs: bool  # no preference changes when a job starts or ends

    def choose(self, job: int, footprint: Footprint, at: int, offers: Offers, free: Free) -> Claim:
        taken: Offers = []
        if footprint.suitable.request.least_nodes:
            taken = self.spread(
                footprint, _enough_nodes(footprint, self.in_order(footprint, at, offers, free))
            )
        elif self.preferences:
            missing = footprint.procs
            for group in self._groups(footprint, at, offers, free):
                missing = take(
                    [(mask & group, offer) for mask, offer in offers if mask & group], missing, taken
                )
                if not missing:
                    break
        else:
            (nodes, offer), procs, end = offers[0], footprint.procs, at + footprint.walltime
            # The commonest choices of all: so many whole nodes of one size, or a part of one node.
            if len(offers) == 1 and not procs % offer:
                if nodes & free.machine.by_procs.get(offer, 0) == nodes:
                    return Claim(job, footprint, at, end, highest(nodes, procs // offer), UNSHARED, 0, procs)
                if nodes.bit_count() == 1 and not nodes & footprint.suitable.exclusive:
                    shared = {nodes.bit_length() - 1: procs}
                    return Claim(job, footprint, at, end, 0, shared, nodes, procs, {procs: nodes})
            take(offers, footprint.procs, taken)
        return claim_on(free.machine, taken, job, footprint, at, footprint.suitable.exclusive)

    def in_order(self, footprint: Footprint, at: int, offers: Offers, free: Free) -> Offers:
        """The offers a node at a time, best first."""
        offer_of = {node: offer for mask, offer in offers for node in nodes_in(mask)}
        groups = self._groups(footprint, at, offers, free)
        return [(1 << node, offer_of[node]) for group in groups for node in nodes_in(group)]

    def spread(self, footprint: Footprint, chosen: Offers) -> Offers:
        """Each node gives all that it can, but for a chunk for each further node that the job needs."""
        request, missing = footprint.suitable.request, footprint.procs
        taken: Offers = []
        for node, offer in chosen:
            further = max(0, request.least_nodes - len(taken) - 1)
            if missing and (
                amount := min(offer, max(request.chunk, missing - further * request.chunk), missing)
            ):
                taken.append((node, amount))
                missing -= amount
        return taken

    def _groups(self, footprint: Footprint, at: int, offers: Offers, free: Free) -> list[int]:
        nodes = sum([mask for mask, _ in offers])
        groups = [nodes]
        for prefer in self.preferences:
            groups = refine(groups, prefer(footprint, at, free, nodes))
        return groups


def _enough_nodes(footprint: Footprint, in_order: Offers) -> Offers:
    chosen: Offers = []
    missing = footprint.procs
    for node, offer in in_order:
        if missing <= 0 and len(chosen) >= footprint.suitable.request.least_nodes:
            break
        chosen.append((node, min(offer, footprint.procs)))
        missing -= offer
    return chosen


class ByAffinity:
    """Nodes of a reservation that admits the job go first, unless its access list pushes the job away."""

    def __init__(self, timeline: Timeline, favoured: int = 0) -> None:
        self.timeline = timeline
        self.favoured = favoured  # further nodes that go with the first

    def __call__(self, footprint: Footprint, at: int, free: Free, nodes: int) -> list[int]:
        marked = self.marked(footprint, at)
        first = marked[1] | self.favoured
        last = marked[-1] & ~first
        return [first, ~(first | last), last]

    def marked(self, footprint: Footprint, at: int) -> dict[int, int]:
        """The nodes of the bookings that admit the job, by its affinity to them."""
        marked = {1: 0, 0: 0, -1: 0}
        for booking in self.timeline.bookings:
            if booking.end > at and booking.admits(footprint, at):
                marked[footprint.access[booking.number].affinity] |= booking.nodes
        return marked


def take(offers: Offers, missing: int, taken: Offers) -> int:
    """Move whole offers to `taken`, highest node first, and return how many processors are still missing."""
    offers = sorted(offers)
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
