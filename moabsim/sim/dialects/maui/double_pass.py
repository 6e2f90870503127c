"""Maui's priority pass.

`double-pass`: a job that goes over a soft limit is treated as not fitting; the pass then runs again.
`reserved-for-now`: in that second pass, a holder that is due and cannot start lets later jobs only reserve.
`start-needs-reservation`: under HIGHEST, a holder is tried only if its new reservation is for now.
`reserved-nodes-first`: a holder that starts prefers the nodes of its reservation.
"""

from collections.abc import Callable

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.rules.plain import Shortcuts
from moabsim.sim.rules.priority_pass import PASSED_OVER, RESERVED, STARTED, PriorityPass
from moabsim.sim.state import State


class DoublePass(PriorityPass):
    def __init__(
        self, state: State, first_tier: int, favouring: Callable[[int], Placement], shortcuts: Shortcuts
    ) -> None:
        """`favouring` gives the placement that puts some nodes first."""
        super().__init__(state, first_tier, favouring(0), shortcuts)
        self.favouring = favouring
        self.struck_off: frozenset[Lane] | None = None  # None outside the second pass
        self.only_reserves = False

    def renew(self, lane: Lane) -> None:
        if claim := self.shortcuts.reservation(lane):
            if claim.start > self.state.now:
                self.state.reserve(lane, claim)
            else:
                self._start_holder(lane, claim)

    def run(self) -> None:
        state, blocker = self.state, self.state.tallies.blocker
        self.walk()
        lanes = state.queue.lanes if state.started else ()
        struck_off = frozenset(
            lane for lane in lanes if lane.on_soft and blocker(lane.shape, self.first_tier)
        )
        # Without one of these, a second pass would find what the first did.
        if struck_off or state.has_preempted or state.has_reservation_for_now:
            for lane in struck_off:
                state.drop_reservation(lane)
            self.struck_off = struck_off
            self.walk()
            self.struck_off, self.only_reserves = None, False

    def visit(self, lane: Lane) -> int:
        state, claim = self.state, lane.reservation
        if self.struck_off and lane in self.struck_off:
            return PASSED_OVER
        if claim is None:
            if self.only_reserves:
                return self._reserve_and_try(lane)
            return self.start_or_reserve(lane, may_start=self.is_within_limits(lane))
        if claim.start > state.now or self.struck_off is None:
            return self.count(lane)
        if self.only_reserves:
            return PASSED_OVER
        state.drop_reservation(lane)
        if self._start_holder(lane, claim):
            return STARTED
        state.reserve(lane, claim)
        self.only_reserves, self.stopped_at = True, lane
        return PASSED_OVER

    def _start_holder(self, lane: Lane, claim: Claim) -> bool:
        return self.is_within_limits(lane) and self.try_start(lane, self.favouring(claim.nodes))

    def _reserve_and_try(self, lane: Lane) -> int:
        if not (self.may_reserve(lane) and self.is_within_limits(lane)):
            return PASSED_OVER
        if (claim := self.shortcuts.reservation(lane)) is None:
            return PASSED_OVER
        if claim.start == self.state.now and self._start_holder(lane, claim):
            return STARTED
        self.state.reserve(lane, claim)
        self.count(lane)
        return RESERVED
