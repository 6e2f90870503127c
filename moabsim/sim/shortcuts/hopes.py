"""Remembers which jobs could gain nothing by preempting all that is exposed to it."""

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.rules.preemption import Preemptor
from moabsim.sim.state import State


class Hopes:
    def __init__(self, state: State, preemptor: Preemptor | None) -> None:
        self.state = state
        self.preemptor = preemptor
        self.forget()

    def forget(self) -> None:
        self.known: dict[Shape, bool] = {}
        self.exposed = sum([claim.procs for claim in self.preemptor.exposed()]) if self.preemptor else 0

    def started(self, lane: Lane, claim: Claim) -> None:
        is_exposed = self.preemptor is not None and self.preemptor.is_exposed(lane)
        if not (is_exposed and self.exposed):
            self.known = {}
        self.exposed += is_exposed * claim.procs

    def stopped(self, lane: Lane, claim: Claim) -> None:
        is_exposed = self.preemptor is not None and self.preemptor.is_exposed(lane)
        self.exposed -= is_exposed * claim.procs
        if not (is_exposed and self.exposed):
            self.known = {}

    def might_act(self, lane: Lane) -> bool:
        if not (self.preemptor and self.preemptor.may_preempt(lane)):
            return False
        if (might := self.known.get(lane.shape)) is None:
            might = self.known[lane.shape] = self.preemptor.might_act(lane)
        return might

    def any_might_act(self, *, holders: bool = True) -> bool:
        """`holders`: even one that has been tried in this poll, and has been given a later reservation."""
        now = self.state.now
        for lane in self.state.queue.lanes if self.preemptor else ():
            was_tried = lane.reservation is not None and lane.reservation.start > now
            if (lane.on_soft or lane.on_hard) and (holders or not was_tried) and self.might_act(lane):
                return True
        return False
