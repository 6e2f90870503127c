"""What the nodes offer a job that would start at some moment, given all that holds them in its walltime."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.bookings import housed_throughout
from moabsim.sim.nodes.claims import Claim, Free, held_together
from moabsim.sim.nodes.crowding import lowest_offer, most_held
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.request import Offers, in_chunks

if TYPE_CHECKING:
    from moabsim.sim.nodes.timeline import Timeline


def best_offers(
    timeline: "Timeline", shape: Shape, at: int, free: Free, within: int, reservations: Sequence[Claim]
) -> tuple[Offers, int]:
    """The offers of the first partition that would do; or none, and the most that any might offer."""
    until = at + shape.walltime
    barred = 0
    contested = 0  # partly held by a later reservation, or by a standing one
    begun = []
    for claim in reservations:
        if claim.start < until and claim.end > at:
            barred |= claim.whole
            if not claim.touched:
                continue
            if claim.start <= at:
                begun.append(claim)
                continue
            contested |= claim.touched
            if claim.loosened == timeline.loosened:
                for left, mask in claim.leaves.items():
                    if left < shape.demand.request.chunk:
                        barred |= mask
    if shape.access:
        for booking in timeline.bookings:
            if booking.start < until and booking.end > at:
                if not booking.admits(shape, at):
                    barred |= booking.whole
                    contested |= booking.touched
                elif shape.confined_to is not None:
                    contested |= booking.touched
    if barred:
        within &= ~barred
    if shape.confined_to is not None:
        within &= housed_throughout(timeline.bookings, shape, at)
    most = 0
    for area in shape.demand.areas:
        found = offers_of(
            timeline, shape, at, free, area & within, contested, begun, reservations, shape.procs
        )
        if found[1] >= shape.procs:
            return found
        if found[1] > most:
            most = found[1]
    return [], most


def offers_of(
    timeline: "Timeline",
    shape: Shape,
    at: int,
    free: Free,
    nodes: int,
    contested: int,
    begun: Sequence[Claim],
    reservations: Sequence[Claim],
    needed: int,
) -> tuple[Offers, int]:
    """The offers and their total. If that cannot reach `needed`, it is only an upper bound."""
    demand = shape.demand
    reserved = 0
    for claim in begun:
        reserved |= claim.touched
    idle = free.idle & nodes
    if doubtful := idle & (contested | reserved):
        idle ^= doubtful
    offers = []
    total = 0
    for mask, offer in demand.idle_offers:
        if mask := mask & idle:
            offers.append((mask, offer))
            total += offer * mask.bit_count()
    if not demand.shares:
        return offers, total

    rooms = (
        _rooms(free, doubtful & ~demand.exclusive, begun, reserved) if doubtful or begun else free.by_spare
    )
    contested = ALL_NODES if demand.particular else contested | reserved & timeline.partly_booked
    chunk, one_chunk_each = demand.request.chunk, demand.request.one_chunk_each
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
    for mask, hope in hoped:
        while mask and total >= needed:
            node = mask.bit_length() - 1
            mask ^= 1 << node
            if offer := _offer_of_node(timeline, node, shape, at, reservations):
                offers.append((1 << node, offer))
            total -= hope - offer
    return offers, total


def _rooms(free: Free, idle: int, begun: Sequence[Claim], reserved: int) -> dict[int, int]:
    """The shared nodes and some idle ones, by the processors that the `begun` reservations leave them."""
    rooms = free.by_spare.copy()
    for size, mask in free.machine.by_procs.items():
        if mask := mask & idle:
            rooms[size] = rooms.get(size, 0) | mask
    if begun:
        held = held_together(begun).items()
        hit = [(room, both) for room, mask in rooms.items() if (both := mask & reserved)]
        for room, mask in hit:
            rooms[room] ^= mask
            for procs, nodes in held:
                if procs < room and (both := mask & nodes):
                    rooms[room - procs] = rooms.get(room - procs, 0) | both
    return rooms


def _offer_of_node(
    timeline: "Timeline", node: int, shape: Shape, at: int, reservations: Sequence[Claim]
) -> int:
    until = at + shape.walltime
    running = timeline.sharers.get(node, [])
    claims = running.copy() if at == timeline.now else [claim for claim in running if claim.end > at]
    for claim in reservations:
        if claim.start < until and claim.end > at and node in claim.shared:
            claims.append(claim)
    if not (shape.demand.particular or timeline.partly_booked):
        return in_chunks(timeline.machine.procs[node] - most_held(node, at, claims), shape.demand.request)
    bookings = [b for b in timeline.bookings if node in b.shared and b.start < until and b.end > at]
    return lowest_offer(timeline.machine, node, shape, at, claims, bookings)
