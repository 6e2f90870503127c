"""Remembers which shapes do not fit. Time, starts and further reservations only keep them out the more."""

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.fit import best_offers
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.request import Offers
from moabsim.sim.rules.preemption import Preemptor
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER


class Misfits:
    def __init__(self, state: State, preemptor: Preemptor | None) -> None:
        self.state = state
        self.timeline = state.timeline
        self.preemptor = preemptor
        self.plan: list[Claim] = []  # priority reservations, in the order in which they were made
        self.refused: dict[Shape, int] = {}  # with how many of them are enough to keep it out
        self.last_fit: tuple[Shape, int, int, Offers] | None = None  # with the time, and that count
        self.might_preempt: dict[Shape, bool] = {}

    def forget(self) -> None:
        self.refused, self.last_fit = {}, None
        if self.might_preempt:
            self.might_preempt = {}

    def forget_fits(self) -> None:
        self.last_fit = None
        if self.might_preempt:
            self.might_preempt = {}

    def forget_expired(self) -> None:
        """Reservations that outlast a poll may be over by the next."""
        if any(claim.end <= self.timeline.now for claim in self.plan):
            self.plan = []
            self.forget()

    def fit(self, lane: Lane, within: int = ALL_NODES) -> Offers | None:
        timeline, shape = self.timeline, lane.shape
        if lane.procs > timeline.free.procs:
            return None
        count = self._follow_plan() if timeline.reservations else 0
        if self.refused.get(shape, NEVER) <= count:
            return None
        if within != ALL_NODES:
            return best_offers(timeline, shape, timeline.now, timeline.free, within)[0]
        if (last := self.last_fit) and last[0] is shape and last[1] == timeline.now and last[2] == count:
            return last[3]
        offers = best_offers(timeline, shape, timeline.now, timeline.free, within)[0]
        if offers is None:
            self.refused[shape] = count
        else:
            self.last_fit = shape, timeline.now, count, offers
        return offers

    def untried(self) -> list[Lane]:
        """The listed lanes with no reservation that are not known not to fit."""
        timeline = self.timeline
        idle = beside = timeline.free.procs
        gap = count = 0
        if timeline.reservations:
            # Most refusals need no search: the job is too long to end first, and too wide to run beside it.
            first, count = timeline.reservations[0], self._follow_plan()
            gap = first.start - timeline.now
            if first.end > timeline.now:
                beside = timeline.free.procs_outside(first.whole)
        refused = self.refused.get
        return [
            lane
            for lane in self.state.queue.lanes
            if lane.procs <= idle
            and (lane.procs <= beside or lane.shape.walltime <= gap)
            and refused(lane.shape, NEVER) > count
            and (lane.on_hard or lane.on_soft)
            and lane.reservation is None
        ]

    def any_might_start(self) -> bool:
        for lane in self.untried():
            if self.fit(lane):
                return True
        return self.preemptor is not None and self.any_might_preempt(holders=False)

    def any_might_preempt(self, *, holders: bool = True) -> bool:
        preemptor, known = self.preemptor, self.might_preempt
        for lane in self.state.queue.lanes if preemptor else ():
            if preemptor and preemptor.may_preempt(lane) and (lane.on_soft or lane.on_hard):
                if lane.reservation and lane.reservation.start > self.timeline.now and not holders:
                    continue
                if (might := known.get(lane.shape)) is None:
                    might = known[lane.shape] = preemptor.might_act(lane)
                if might:
                    return True
        return False

    def _follow_plan(self) -> int:
        """Returns how many reservations there are now, having made them the first of `plan`."""
        made, plan = self.timeline.reservations, self.plan
        count = len(made)
        if made != plan[:count]:
            same = 0
            while same < len(plan) and made[same] is plan[same]:
                same += 1
            if same < len(plan):
                self.refused = {shape: needed for shape, needed in self.refused.items() if needed <= same}
                self.last_fit = None
            self.plan = made.copy()
        return count
