"""Node sets: a job keeps to nodes that have a feature in common, as a wish or as a demand."""

from collections.abc import Iterator
from functools import partial

import attrs

from moabsim.policy.model.node_sets import NodeSet, SetOrder, SetPolicy
from moabsim.sim.nodes.machine import Machine
from moabsim.sim.nodes.request import Arrangement, Footprint, Offers, PlainFit, SuitableNodes


@attrs.frozen(cache_hash=True)
class WithinSet(Arrangement):
    node_set: NodeSet
    order: SetOrder
    is_demand: bool  # otherwise a job that fits no set runs across them
    inner: Arrangement | None

    def on(self, machine: Machine, plain: SuitableNodes) -> SuitableNodes:
        base = self.inner.on(machine, plain) if self.inner else plain
        masks = sets_on(machine, self.node_set)
        # Each set within each partition, with the most that it offers when it is empty.
        sets = [
            (nodes, _total(base.idle_offers, nodes))
            for area in base.areas
            for mask in masks
            if (nodes := mask & area)
        ]
        suitable = attrs.evolve(base, arranged=partial(self._fit, base, sets))
        if self.is_demand:
            suitable.capacity = min(base.capacity, max((size for _, size in sets), default=0))
        return suitable

    @property
    def is_greedy(self) -> bool:
        return self.inner is not None and self.inner.is_greedy

    def consumed(self, resource: str, procs: int) -> int | None:
        return self.inner.consumed(resource, procs) if self.inner else None

    def _fit(
        self,
        base: SuitableNodes,
        sets: list[tuple[int, int]],
        footprint: Footprint,
        within: int,
        plain_fit: PlainFit,
    ) -> Offers | None:
        job = footprint.with_nodes(base, footprint.procs)
        if not (anywhere := plain_fit(job, within)):
            return None
        large_enough = [nodes for nodes, size in sets if size >= job.procs]
        if self.node_set.policy is SetPolicy.FIRSTOF:
            del large_enough[1:]
        with_room: Iterator[Offers] = filter(None, (plain_fit(job, within & nodes) for nodes in large_enough))
        otherwise = None if self.is_demand else anywhere
        if self.order is SetOrder.FIRSTFIT:
            return next(with_room, otherwise)
        return (min if self.order is SetOrder.BESTFIT else max)(with_room, key=_total, default=otherwise)


def sets_on(machine: Machine, node_set: NodeSet) -> list[int]:
    features = [
        name for name in node_set.features or sorted(machine.by_feature) if name in machine.by_feature
    ]
    if features and node_set.policy is SetPolicy.ANYOF:
        return [machine.with_any_of(features)]
    return [machine.by_feature[name] for name in features]


def _total(offers: Offers, within: int = -1) -> int:
    return sum([offer * (mask & within).bit_count() for mask, offer in offers])
