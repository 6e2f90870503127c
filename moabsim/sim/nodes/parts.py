"""A request in parts, such as `nodes=1:ppn=2:bigmem+4:ppn=8`. Each part has nodes of its own."""

from collections.abc import Sequence
from functools import partial, reduce
from operator import or_
from typing import NamedTuple

import attrs

from moabsim.sim.nodes.machine import Machine
from moabsim.sim.nodes.masks import refine
from moabsim.sim.nodes.placement import take
from moabsim.sim.nodes.request import (
    Arrangement,
    Footprint,
    NodeRequest,
    Offers,
    PlainFit,
    SuitableNodes,
    consumed,
    suitable_nodes,
)

ORDERS_TRIED = 4


class SuitedPart(NamedTuple):
    suitable: SuitableNodes
    procs: int
    tiers: list[int]  # its nodes, with those first that the other parts need least


@attrs.frozen(cache_hash=True)
class Parts(Arrangement):
    parts: tuple[tuple[NodeRequest, int], ...]  # each with its processors

    def on(self, machine: Machine, plain: SuitableNodes) -> SuitableNodes:
        suited = [(suitable_nodes(machine, request), procs) for request, procs in self.parts]
        suited.sort(key=lambda pair: pair[0].capacity - pair[1])  # the one with least to spare picks first
        masks = [sum(suitable.areas) for suitable, _ in suited]
        parts = [SuitedPart(*pair, _tiers(masks, place)) for place, pair in enumerate(suited)]
        eligible = reduce(or_, masks)
        areas = tuple(part for area in plain.areas if (part := area & eligible))
        on_empty = (
            [[(mask & area, offer) for mask, offer in part.suitable.idle_offers] for part in parts]
            for area in areas
        )
        fits = any(_shared_out(parts, offers) for offers in on_empty)
        return attrs.evolve(
            plain,
            areas=areas,
            capacity=plain.capacity if fits else 0,
            uncountable=machine.everything,
            arranged=partial(_fit, parts, areas),
        )

    @property
    def is_greedy(self) -> bool:
        return True

    def consumed(self, resource: str, procs: int) -> int:
        """A claim does not say which part a node serves, so this goes by the processors taken there."""
        requests = [request for request, _ in self.parts]
        likely = [each for each in requests if each.chunk == procs] or [
            each for each in requests if not procs % each.chunk
        ]
        return max(consumed(request, resource, procs) for request in likely or requests)


def in_parts(whole: NodeRequest, parts: Sequence[tuple[NodeRequest, int]]) -> NodeRequest:
    return whole._replace(
        chunk=1, one_chunk_each=False, exact_size=False, needs=(), arrangement=Parts(tuple(parts))
    )


def _tiers(masks: list[int], place: int) -> list[int]:
    tiers = [masks[place]]
    for other in dict.fromkeys(masks[:place] + masks[place + 1 :]) if masks[place].bit_count() > 1 else ():
        tiers = refine(tiers, (~other, other))
    return tiers


def _fit(
    parts: list[SuitedPart], areas: Sequence[int], footprint: Footprint, within: int, plain_fit: PlainFit
) -> Offers | None:
    for area in areas:
        offered = []
        for part in parts:
            if not (offers := plain_fit(footprint.with_nodes(part.suitable, part.procs), within & area)):
                break
            offered.append(offers)
        else:
            if taken := _shared_out(parts, offered):
                return taken
    return None


def _shared_out(parts: list[SuitedPart], offered: list[Offers]) -> Offers | None:
    """Just the processors that the job needs. A part that the others leave too little picks first next."""
    order = list(zip(parts, offered, strict=True))
    for _ in range(min(len(parts), ORDERS_TRIED)):
        taken: Offers = []
        for place, (part, offers) in enumerate(order):
            missing, unused = part.procs, ~sum(mask for mask, _ in taken)
            for tier in part.tiers:
                left = [(nodes, offer) for mask, offer in offers if (nodes := mask & tier & unused)]
                missing = take(left, missing, taken)
            if missing:
                order.insert(0, order.pop(place))
                break
        else:
            return taken
    return None
