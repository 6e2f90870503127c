"""The passes over Slurm's queue: bf_window, and the jobs that name several partitions or QOS."""

from moabsim.sim.dialects.slurm.intake import SlurmIntake
from moabsim.sim.dialects.slurm.turns import Turns
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.fit import fit
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.options import HARD
from moabsim.sim.rules.backfill import Backfill
from moabsim.sim.rules.eligibility import Eligibility
from moabsim.sim.rules.plain import Shortcuts
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.rules.priority_pass import RESERVED, PriorityPass
from moabsim.sim.state import State

MOST_PLANS = 100  # Slurm makes up to 500, but the cost grows with the square


class Choices:
    """Such a job waits in its best form that is within its limits, and starts in any that fits."""

    def __init__(self, state: State, intake: SlurmIntake, ranker: Ranker) -> None:
        self.state = state
        self.forms = intake.choices
        self.ranker = ranker

    def lanes(self) -> list[Lane]:
        return [lane for lane in self.state.queue.lanes if lane.shape in self.forms] if self.forms else []

    def allowed(self, lane: Lane) -> list[Shape]:
        return [form for form in self.forms.get(lane.shape, ()) if not self.state.tallies.blocker(form, HARD)]

    def switch(self, lane: Lane, form: Shape) -> None:
        self.ranker.forget(lane)
        self.state.reroute(lane, form)

    def start_otherwise(self, lane: Lane, placement: Placement) -> bool:
        state = self.state
        for form in self.allowed(lane):
            if form is not lane.shape and (offers := fit(state.timeline, form)):
                state.queue.split(lane)
                state.drop_reservation(lane)
                self.switch(lane, form)
                state.start(
                    lane, placement.choose(lane.jobs[0], form, state.now, offers, state.timeline.free)
                )
                return True
        return False


class ChoosingEligibility(Eligibility):
    choices: Choices

    def make_lists(self) -> None:
        for lane in self.choices.lanes():
            if (allowed := self.choices.allowed(lane)) and allowed[0] is not lane.shape:
                self.state.drop_reservation(lane)
                self.choices.switch(lane, allowed[0])
        super().make_lists()


class WindowedPass(PriorityPass):
    choices: Choices
    turns: Turns

    def __init__(
        self, state: State, tier: int, placement: Placement, shortcuts: Shortcuts, intake: SlurmIntake
    ) -> None:
        super().__init__(state, tier, placement, shortcuts)
        self.window = intake.accounting.backfill_window.value
        self.later_depths = self.depths
        # What waits in a listing of the queue is judged more as Slurm did, which plans for every job.
        self.listed_at = intake.begin if intake.listed and not state.policy.buckets[0].depth.span else None

    def renew_reservations(self) -> None:
        self.turns.names = {}
        super().renew_reservations()

    def name_of_turn(self, lane: Lane) -> str:
        """After a poll, for a job that is within its limits."""
        return self.turns.name_of(lane.jobs[0])

    def run(self) -> None:
        self.depths = self.later_depths
        if self.reserves and self.state.now == self.listed_at:
            self.depths = [min(self.state.policy.backfill_depth.value or MOST_PLANS, MOST_PLANS)]
        super().run()

    def start_or_reserve(self, lane: Lane, *, may_start: bool) -> int:
        step = super().start_or_reserve(lane, may_start=may_start)
        if step == RESERVED and lane.reservation and lane.reservation.start > self.state.now + self.window:
            self.state.drop_reservation(lane)
        return step

    def try_start(self, lane: Lane, placement: Placement) -> bool:
        return super().try_start(lane, placement) or self.choices.start_otherwise(lane, placement)


class ChoosingBackfill(Backfill):
    choices: Choices

    def hard_round(self) -> None:
        super().hard_round()
        if self.is_on:
            for lane in self.state.queue.best_first(self.choices.lanes(), self.ranker.rank):
                self.choices.start_otherwise(lane, self.placement)
