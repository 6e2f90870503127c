"""The passes over Slurm's queue: bf_window, and the jobs that name several partitions or QOS."""

from copy import copy

from moabsim.sim.dialects.slurm.as_placed import Overstep, is_limited, overstep
from moabsim.sim.dialects.slurm.intake import SlurmIntake
from moabsim.sim.dialects.slurm.naming import Naming
from moabsim.sim.dialects.slurm.plans import Planner
from moabsim.sim.dialects.slurm.turns import Turns
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.fit import fit
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.nodes.request import Offers
from moabsim.sim.options import HARD
from moabsim.sim.rules.backfill import Backfill
from moabsim.sim.rules.eligibility import Eligibility
from moabsim.sim.rules.plain import Shortcuts
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.rules.priority_pass import PASSED_OVER, RESERVED, PriorityPass
from moabsim.sim.state import State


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
        others = (form for form in self.allowed(lane) if form is not lane.shape)
        return any(
            self.start_on(lane, form, offers, placement)
            for form in others
            if (offers := fit(self.state.timeline, form))
        )

    def start_on(self, lane: Lane, form: Shape, offers: Offers, placement: Placement) -> bool:
        """Unless the job would pass a limit there."""
        state = self.state
        claim = placement.choose(lane.jobs[0], form, state.now, offers, state.timeline.free)
        if overstep(state, form, claim):
            return False
        state.drop_reservation(lane)
        if form is not lane.shape:
            state.queue.split(lane)
            self.switch(lane, form)
        state.start(lane, claim)
        return True


class ChoosingEligibility(Eligibility):
    choices: Choices
    reuses_nodes = False  # some job has a node limit, to which the nodes counted already add nothing

    def make_lists(self) -> None:
        # Whether such a job is within its limit changes with any other job on those nodes.
        for lane in self.state.queue.lanes if self.reuses_nodes else ():
            if lane.shape.limits.by_node:
                self.shortcuts.queue_changed(lane)
        for lane in self.choices.lanes():
            if (allowed := self.choices.allowed(lane)) and allowed[0] is not lane.shape:
                self.state.drop_reservation(lane)
                self.choices.switch(lane, allowed[0])
        super().make_lists()


class WindowedPass(PriorityPass):
    choices: Choices
    turns: Turns
    naming: Naming

    def __init__(
        self, state: State, tier: int, placement: Placement, shortcuts: Shortcuts, intake: SlurmIntake
    ) -> None:
        super().__init__(state, tier, placement, shortcuts)
        self.window = intake.accounting.backfill_window.value
        self.intake = intake
        # What waits in a listing of the queue is judged as Slurm did, which plans for every turn.
        plans_for_all = self.reserves and not (state.policy.buckets[0].depth.span or state.timer.interval)
        self.listed_at = intake.begin if intake.listed and plans_for_all else None

    def renew_reservations(self) -> None:
        self.naming.names = {}
        state = self.state
        if len(state.timeline.reservations) > len(state.holders):
            state.drop_reservations()
            self.shortcuts.nodes_changed()
        super().renew_reservations()

    def name_of_turn(self, lane: Lane) -> str:
        """After a poll, for a job that is within its limits."""
        return self.naming.name_of(lane.jobs[0])

    def overstep_now(self, lane: Lane) -> Overstep | None:
        """The limit that the job would pass on the nodes that it could have at once."""
        claim = self.shortcuts.place(lane, self.placement) if is_limited(lane.shape) else None
        return overstep(self.state, lane.shape, claim) if claim else None

    def run(self) -> None:
        if self.state.now == self.listed_at:
            self._walk_listing()
        else:
            super().run()

    def _walk_listing(self) -> None:
        """Nodes are also kept in a job's other partitions, and for jobs that will never start there."""
        state, busy = self.state, 0
        planner = Planner(state, self.intake, self.placement, state.timeline)
        for turn in self.turns.in_order(whole_lanes=True):
            if not planner.searches_left:
                break
            if turn.job in state.running:
                continue
            lane = None
            if not (turn.refusal or state.tallies.blocker(turn.shape, HARD)):
                if (lane := state.queue.lane_alone(turn.job)) and self._start_in_turn(lane, turn.shape, busy):
                    continue
                busy |= self.intake.demands.nodes_of_partition(turn.shape.credentials.job_class)
            if claim := planner.kept(turn, planner.judge(turn)):
                if lane and lane.shape is turn.shape:
                    state.reserve(lane, claim)
                else:
                    state.timeline.reservations.append(claim)
        self.shortcuts.nodes_changed()

    def _start_in_turn(self, lane: Lane, form: Shape, busy: int) -> bool:
        """The main scheduler heeds no plan, but leaves alone the partitions of the jobs that wait ahead."""
        state = self.state
        (unplanned := copy(state.timeline)).reservations = []
        if offers := fit(unplanned, form, ~busy) or fit(state.timeline, form):
            started = self.choices.start_on(lane, form, offers, self.placement)
        elif self.preemptor and form is lane.shape:
            if claim := self.preemptor.make_room(lane, self.placement, ALL_NODES):
                state.start(lane, claim)
            started = claim is not None
        else:
            return False
        if started:
            plans = state.timeline.reservations
            plans[:] = [plan for plan in plans if plan.job != lane.jobs[0]]
        return started

    def start_or_reserve(self, lane: Lane, *, may_start: bool) -> int:
        if may_start and self.overstep_now(lane):
            return PASSED_OVER
        step = super().start_or_reserve(lane, may_start=may_start)
        if step == RESERVED and lane.reservation and lane.reservation.start > self.state.now + self.window:
            self.state.drop_reservation(lane)
        return step

    def try_start(self, lane: Lane, placement: Placement) -> bool:
        return super().try_start(lane, placement) or self.choices.start_otherwise(lane, placement)


class ChoosingBackfill(Backfill):
    choices: Choices

    def place(self, lane: Lane, nodes: int) -> Claim | None:
        claim = super().place(lane, nodes)
        return None if claim and overstep(self.state, lane.shape, claim) else claim

    def hard_round(self) -> None:
        super().hard_round()
        if self.is_on:
            for lane in self.state.queue.best_first(self.choices.lanes(), self.ranker.rank):
                self.choices.start_otherwise(lane, self.placement)
