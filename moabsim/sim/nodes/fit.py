"""What the nodes offer a job that would start at some moment, given all that holds them in its walltime."""

from collections.abc import Sequence

import attrs

from moabsim.sim.nodes.bookings import housed_throughout
from moabsim.sim.nodes.claims import Claim, Free, held_together
from moabsim.sim.nodes.crowding import in_full_pools, offer_of_node
from moabsim.sim.nodes.machine import MEMORY
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.request import (
    SHARED_WITHIN,
    Footprint,
    NodeRequest,
    Offers,
    consumed,
    in_chunks,
    served,
)
from moabsim.sim.nodes.timeline import Timeline


def fit(timeline: Timeline, footprint: Footprint, within: int = ALL_NODES) -> Offers | None:
    """The offers of the first partition that could start the job now."""
    return best_offers(timeline, footprint, timeline.now, timeline.free, within)[0]


def offers_now(timeline: Timeline, footprint: Footprint, nodes: int) -> tuple[Offers, int]:
    """What `nodes` offer now, and the total, leaving out no node for being reserved."""
    return _offers(timeline, footprint, timeline.now, timeline.free, nodes & ~timeline.down, 0, (), 0)


def every_offer(timeline: Timeline, footprint: Footprint, nodes: int) -> Offers:
    """What some nodes of one partition offer now, though it may not be enough."""
    suitable = attrs.evolve(footprint.suitable, request=footprint.suitable.request._replace(least_nodes=0))
    any_part = attrs.evolve(footprint, procs=1, suitable=suitable)
    return best_offers(timeline, any_part, timeline.now, timeline.free, nodes)[0] or []


def spreads_enough(offers: Offers, request: NodeRequest) -> bool:
    return sum([mask.bit_count() for mask, _ in offers]) >= request.least_nodes


def best_offers(
    timeline: Timeline, footprint: Footprint, at: int, free: Free, within: int, by_number: bool = False
) -> tuple[Offers | None, int]:
    """The offers of the first partition that would do; or none, and the most that any might offer.

    `by_number`: the highest nodes will be taken, so offers that would not be reached may be left out.
    """
    if arranged := footprint.suitable.arranged:
        offers = arranged(footprint, within, lambda part, on: best_offers(timeline, part, at, free, on)[0])
        return offers, footprint.procs - (offers is None)
    until = at + footprint.walltime
    barred = timeline.down
    contested = 0  # partly held by a later reservation, or by a booking
    begun = []
    for claim in timeline.reservations:
        if claim.start < until and claim.end > at:
            barred |= claim.whole
            if not claim.touched:
                continue
            if claim.start <= at:
                begun.append(claim)
                contested |= claim.touched & (claim.footprint.suitable.uncountable | timeline.partly_booked)
            else:
                contested |= claim.touched
    if footprint.access:
        for booking in timeline.bookings:
            if booking.start < until and booking.end > at and (booking.touched or booking.whole & ~barred):
                if not booking.admits(footprint, at):
                    barred |= booking.whole
                    contested |= booking.touched
                elif footprint.confined_to is not None:
                    contested |= booking.touched
    if barred:
        within &= ~barred
    if footprint.confined_to is not None:
        within &= housed_throughout(timeline.bookings, footprint, at)
    most, request, procs = 0, footprint.suitable.request, footprint.procs
    by_number = by_number and not request.least_nodes
    for area in footprint.suitable.areas:
        found = _offers(timeline, footprint, at, free, area & within, contested, begun, procs, by_number)
        if found[1] >= procs and (not request.least_nodes or spreads_enough(found[0], request)):
            return found
        if found[1] > most:
            most = found[1]
    return None, most


def _offers(
    timeline: Timeline,
    footprint: Footprint,
    at: int,
    free: Free,
    nodes: int,
    contested: int,
    begun: Sequence[Claim],
    needed: int,
    by_number: bool = False,
) -> tuple[Offers, int]:
    """The offers and their total. If that cannot reach `needed`, it is only an upper bound."""
    suitable = footprint.suitable
    if timeline.machine.pools and not suitable.request.ignores_sharing_rules:
        nodes &= ~in_full_pools(timeline, at, at + footprint.walltime)
    reserved = 0
    for claim in begun:
        reserved |= claim.touched
    idle = free.idle & nodes
    if doubtful := idle & (contested | reserved):
        idle ^= doubtful
    offers = []
    total = 0
    one_node = by_number and needed == suitable.request.chunk
    if one_node and not suitable.shares:
        return ([(1 << idle.bit_length() - 1, needed)], needed) if idle else ([], 0)
    if idle and not one_node:
        for mask, offer in suitable.idle_offers:
            if mask := mask & idle:
                offers.append((mask, offer))
                total += offer * mask.bit_count()
    if not suitable.shares:
        return offers, total

    rooms = rooms_beside(free, doubtful & ~suitable.exclusive, begun) if doubtful or begun else free.by_spare
    request = suitable.request
    if timeline.kept_for and (kind := SHARED_WITHIN.get(request.access)) is not None:
        own = timeline.kept_for.get((kind, footprint.credentials[kind]), 0)
        nodes &= free.idle | own | ~timeline.kept_for.get((kind, None), 0)
    claimed = contested | reserved
    contested |= suitable.uncountable | timeline.uncountable
    chunk, one_chunk_each = request.chunk, request.one_chunk_each
    if one_node:
        roomy = 0
        for room, mask in rooms.items():
            if room >= chunk:
                roomy |= mask
        roomy &= nodes
        while node := (roomy | idle).bit_length():
            bit = 1 << node - 1
            if not bit & roomy & contested or _has_room(timeline, node - 1, footprint, at, claimed):
                return [(bit, chunk)], chunk
            roomy ^= bit
        return [], 0
    hoped = []  # nodes that must be looked at one by one, and the most that each could offer
    for room, mask in rooms.items():
        if room >= chunk and (mask := mask & nodes):
            offer = chunk if one_chunk_each else room - room % chunk
            total += offer * mask.bit_count()
            if unsure := mask & contested:
                hoped.append((unsure, offer))
                mask ^= unsure
            if mask:
                offers.append((mask, offer))
    if not hoped or total < needed:
        return offers, total
    for mask, hope in hoped:
        if at == timeline.now and (plain := mask & ~claimed & timeline.ruled_by_memory(request)):
            mask ^= plain
            total -= _by_memory(timeline, request, plain, hope, offers)
        while mask and total >= needed:
            node = mask.bit_length() - 1
            mask ^= 1 << node
            if offer := offer_of_node(timeline, node, footprint, at):
                offers.append((1 << node, offer))
            total -= hope - offer
    return offers, total


def _has_room(timeline: Timeline, node: int, footprint: Footprint, at: int, claimed: int) -> bool:
    """For one chunk, for which it has the processors."""
    request, bit = footprint.suitable.request, 1 << node
    if at == timeline.now and not bit & claimed and bit & timeline.ruled_by_memory(request):
        return not _by_memory(timeline, request, bit, request.chunk, [])
    return offer_of_node(timeline, node, footprint, at) > 0


def _by_memory(timeline: Timeline, request: NodeRequest, nodes: int, hope: int, offers: Offers) -> int:
    """Add what some nodes offer now, where only memory can lessen it. Returns by how much it does."""
    ample, less = nodes, 0
    left, hardware = timeline.memory_left, timeline.machine.nodes
    for _, amount, per in request.needs:
        least, needed = consumed(request, MEMORY, request.chunk), consumed(request, MEMORY, hope)
        while nodes:
            node = nodes.bit_length() - 1
            nodes ^= 1 << node
            if (stock := hardware[node].mem) and (free := left.get(node, stock)) < needed:
                ample ^= 1 << node
                less += hope
                if free >= least or free == stock:
                    most = free * per // amount if per else served(free, stock, amount)
                    if offer := in_chunks(min(hope, most), request):
                        offers.append((1 << node, offer))
                        less -= offer
    if ample:
        offers.append((ample, hope))
    return less


def rooms_beside(free: Free, idle: int, begun: Sequence[Claim]) -> dict[int, int]:
    """The shared nodes and some idle ones, by the processors that the `begun` reservations leave them."""
    rooms = free.by_spare.copy()
    for size, mask in free.machine.by_procs.items():
        if mask := mask & idle:
            rooms[size] = rooms.get(size, 0) | mask
    if begun:
        held = held_together(begun).items()
        reserved = sum([nodes for _, nodes in held])
        hit = [(room, both) for room, mask in rooms.items() if (both := mask & reserved)]
        for room, mask in hit:
            rooms[room] ^= mask
            for procs, nodes in held:
                if procs < room and (both := mask & nodes):
                    rooms[room - procs] = rooms.get(room - procs, 0) | both
    return rooms
