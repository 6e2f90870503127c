"""Chooses among the nodes that offer something."""

from bisect import insort
from collections.abc import Callable, Sequence

import attrs

from moabsim.sim.nodes.claims import UNSHARED, Claim, Free, claim_on
from moabsim.sim.nodes.masks import highest, refine
from moabsim.sim.nodes.request import Footprint, Offers
from moabsim.sim.nodes.timeline import Timeline

Preference = Callable[[Footprint, int, Free, int], list[int]]
"""Given a job, its start, what is free then and the nodes on offer: those nodes in groups, best first."""


@attrs.frozen
class Placement:
    """An earlier preference outranks a later one. The numbering of the nodes settles what is left."""

    preferences: Sequence[Preference]
    ignores_running_jobs: bool  # no preference changes when a job starts or ends

    def choose(self, job: int, footprint: Footprint, at: int, offers: Offers, free: Free) -> Claim:
        preferences = self.preferences
        if len(offers) == 1 and not preferences:
            nodes, offer = offers[0]
            # The commonest choice of all: so many whole nodes of one size.
            if not footprint.procs % offer and nodes & free.machine.by_procs.get(offer, 0) == nodes:
                whole = highest(nodes, footprint.procs // offer)
                return Claim(job, footprint, at, at + footprint.walltime, whole, UNSHARED, 0, footprint.procs)
        taken: Offers = []
        if preferences:
            nodes = sum([mask for mask, _ in offers])
            groups = [nodes]
            for prefer in preferences:
                groups = refine(groups, prefer(footprint, at, free, nodes))
            missing = footprint.procs
            for group in groups:
                missing = take(
                    [(mask & group, offer) for mask, offer in offers if mask & group], missing, taken
                )
                if not missing:
                    break
        else:
            take(offers, footprint.procs, taken)
        return claim_on(free.machine, taken, job, footprint, at, footprint.suitable.exclusive)


class ByAffinity:
    """Nodes of a reservation that admits the job go first, unless its access list pushes the job away."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline

    def __call__(self, footprint: Footprint, at: int, free: Free, nodes: int) -> list[int]:
        marked = self.marked(footprint, at)
        first = marked[1]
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
