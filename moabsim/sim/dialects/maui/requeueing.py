"""Maui's preemption, which counts processors and does not try the job before it requeues others.

`enough`, `borrowed`: two sums decide whether anybody is requeued.
`victim-order`, `whole-request`: victims are taken until their processors alone would do.
`one-lot`, `over-reservations`: the job is put together from lots, one to a node, whatever is reserved there.
`node-count`, `old-queue-time`: what a requeued job brings back to the queue.
"""

from collections import Counter

import attrs

from moabsim.policy.model import Allocation, PreemptPolicy
from moabsim.sim.dialects.maui.coarse import has_steps
from moabsim.sim.dialects.maui.small import memory_bucket
from moabsim.sim.dialects.maui.steps import Outlook, Outlooks
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim, claim_on
from moabsim.sim.nodes.fit import every_offer
from moabsim.sim.nodes.masks import nodes_in
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.nodes.request import Offers, in_chunks, suitable_nodes
from moabsim.sim.rules.preemption import Preemptor
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.state import State

MOST_VICTIMS = 1000
"""Maui can requeue for one job without end. After so many victims the plain rule applies, so runs end."""


class Requeuer(Preemptor):
    spares_fresh_starts = False
    acts_in_backfill = True

    def __init__(self, state: State, ranker: Ranker) -> None:
        super().__init__(state, ranker)
        self.victims = Counter(preemption.preemptor for preemption in state.preemptions)

    def started(self, lane: Lane, claim: Claim) -> None:
        self.ranker.rank(lane)  # it keeps this priority until the poll ends

    def might_act(self, lane: Lane) -> bool:
        exposed = sum([claim.procs for claim in self.exposed()])
        return exposed > 0 and self.state.timeline.free.procs + exposed >= lane.procs

    def make_room(self, lane: Lane, placement: Placement, within: int) -> Claim | None:
        state, shape = self.state, lane.shape
        self.fell_short = None
        if not self.may_preempt(lane):
            return None
        if not has_steps(state.timeline, shape) or self._has_had_enough(lane):
            return super().make_room(lane, placement, within)
        candidates = self.candidates(lane)
        for area in shape.suitable.areas if candidates else ():
            nodes = area & within & ~state.timeline.down
            near = [each for each in candidates if each.claim.nodes & nodes]
            offers = every_offer(state.timeline, shape, nodes)
            if near and self._is_enough(shape, near, offers, nodes):
                offers = placement.in_order(shape, state.now, offers, state.timeline.free)
                return self._requeue(lane, near, offers, nodes)
        return None

    def candidates(self, lane: Lane) -> list[Lane]:
        candidates = super().candidates(lane)
        if self._has_had_enough(lane):  # or two jobs could take turns for ever within one second
            return [each for each in candidates if each.claim.start < self.state.now]
        return candidates

    def preempt(self, victim: Lane, by: int, *, needless: bool = False) -> None:
        self.victims[self.state.jobs[by].id] += 1
        super().preempt(victim, by, needless=needless)

    def priority_of(self, running: Lane) -> int:
        if running.claim.start == self.state.now and not running.violating:
            return -int(self.ranker.rank(running)[0])
        return super().priority_of(running)

    def turn(self, running: Lane, priority: int) -> tuple[float, ...]:
        claim, rows = running.claim, self.state.timeline.machine.rows
        first_node = min((rows[node] for node in nodes_in(claim.nodes)), default=0)
        return int(priority / running.procs), first_node, claim.job

    def requeued(self, victim: Lane, policy: PreemptPolicy) -> Lane:
        lane = super().requeued(victim, policy)
        if policy is not PreemptPolicy.REQUEUE:
            return lane
        lane.noted = victim.noted
        if victim.claim.start == self.state.now:
            lane.on_soft, lane.on_hard = victim.on_soft, victim.on_hard
            return lane
        request, count = lane.shape.suitable.request, victim.claim.nodes.bit_count()
        if count > max(1, request.least_nodes):
            suitable = suitable_nodes(self.state.timeline.machine, request._replace(least_nodes=count))
            lane.shape = attrs.evolve(lane.shape, suitable=suitable)
        return lane

    def _has_had_enough(self, lane: Lane) -> bool:
        return self.victims[self.state.jobs[lane.jobs[0]].id] >= MOST_VICTIMS

    def _is_enough(self, shape: Shape, candidates: list[Lane], offers: Offers, nodes: int) -> bool:
        timeline, held = self.state.timeline, Counter[int]()
        for each in candidates:
            held.update(dict(self._lots(each.claim, nodes)))
        if sum([offer * mask.bit_count() for mask, offer in offers]) + held.total() < shape.procs:
            return False
        outlooks, leaving = Outlooks(timeline, shape), [each.claim for each in candidates]
        on_open_nodes = sum(procs for node, procs in held.items() if _is_open(outlooks, node, shape, leaving))
        return timeline.idle_procs() + on_open_nodes >= shape.procs

    def _lots(self, claim: Claim, nodes: int) -> list[tuple[int, int]]:
        """What a job holds on each of some nodes, from the last row of the node list up."""
        machine = self.state.timeline.machine
        held = sorted(nodes_in(claim.nodes & nodes), key=machine.rows.__getitem__, reverse=True)
        return [(node, claim.shared.get(node, machine.procs[node])) for node in held]

    def _requeue(self, lane: Lane, candidates: list[Lane], offers: Offers, nodes: int) -> Claim | None:
        state, shape, machine = self.state, lane.shape, self.state.timeline.machine
        victims: list[Lane] = []
        freed: list[tuple[int, int]] = []
        for victim in candidates:
            if sum([procs for _, procs in freed]) < shape.procs:
                victims.append(victim)
                freed = self._lots(victim.claim, nodes) + freed
        needed = self.fewest(shape, victims, nodes) or victims
        for victim in victims:
            self.preempt(victim, lane.jobs[0], needless=victim not in needed)
        if sum([procs for _, procs in freed]) < shape.procs:
            return None
        old = [(mask.bit_length() - 1, offer) for mask, offer in offers]
        hit = dict(freed)
        others = freed + [lot for lot in old if lot[0] in hit]
        if state.policy.allocation.value is Allocation.MINRESOURCE:
            others.sort(key=lambda lot: memory_bucket(machine.nodes[lot[0]].mem))
        if (taken := _one_lot_each(shape, [lot for lot in old if lot[0] not in hit] + others)) is None:
            self.fell_short = lane
            return None
        exclusive = shape.suitable.exclusive & state.timeline.free.idle
        return claim_on(machine, taken, lane.jobs[0], shape, state.now, exclusive)


def _is_open(outlooks: Outlooks, node: int, shape: Shape, leaving: list[Claim]) -> bool:
    """Whether the node would offer something a second from now, with the candidates gone."""
    timeline = outlooks.timeline
    there = timeline.sharers.get(node) or [claim for claim in leaving if claim.whole >> node & 1]
    holds = outlooks.holds(node, [claim for claim in there if claim not in leaving])
    for booking in outlooks.barriers:
        for claim in (*there, *timeline.reservations) if booking.nodes >> node & 1 else ():
            start, end = max(claim.start, booking.start), min(claim.end, booking.end)
            if start < end and claim.nodes >> node & 1 and booking.admits(claim.footprint, claim.start):
                holds.append((start, end, -claim.shared.get(node, timeline.machine.procs[node]), 0))
    outlook, at = Outlook(1 << node, holds, (), outlooks.counts(node, holds)), timeline.now + 1
    return outlook.level(at, at + shape.walltime, shape.suitable.request.chunk) > 0


def _one_lot_each(shape: Shape, lots: list[tuple[int, int]]) -> Offers | None:
    taken: dict[int, int] = {}
    missing = shape.procs
    for node, procs in lots:
        if node not in taken and (share := min(missing, in_chunks(procs, shape.suitable.request))):
            taken[node] = share
            missing -= share
    return None if missing else [(1 << node, procs) for node, procs in taken.items()]
