"""One poll, top to bottom, made of the parts that the policy, its dialect and the mode call for."""

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Accrual, BackfillPolicy, Policy, Stage
from moabsim.sim.dialects.maui.coarse import CoarseRanges
from moabsim.sim.dialects.maui.double_pass import DoublePass
from moabsim.sim.dialects.maui.partial_usage import PartialUsage
from moabsim.sim.dialects.maui.stale import StaleClocks
from moabsim.sim.dialects.maui.windows import WindowedBackfill
from moabsim.sim.jobs.clocks import Clocks
from moabsim.sim.jobs.fairshare import Fairshare
from moabsim.sim.jobs.profiles import Profiles
from moabsim.sim.jobs.queue import Queue
from moabsim.sim.jobs.shapes import Ticket
from moabsim.sim.jobs.tallies import Usage
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.options import HARD, Mode
from moabsim.sim.rules.backfill import Backfill
from moabsim.sim.rules.eligibility import Eligibility
from moabsim.sim.rules.preemption import Preemptor, preempts
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.rules.priority_pass import PriorityPass
from moabsim.sim.rules.reservations import Planner
from moabsim.sim.runner import Runner
from moabsim.sim.shortcuts.overtaking import lull
from moabsim.workload.model import Job

POLLS_BETWEEN_MENDS = 32


class Scheduler:
    def __init__(
        self,
        policy: Policy,
        mode: Mode,
        profiles: Profiles,
        jobs: list[Job],
        tickets: list[Ticket],
        timeline: Timeline,
        fairshare: Fairshare,
    ) -> None:
        has = policy.dialect.has
        self.is_slurm = policy.accounting is not None
        distinct = list(profiles.distinct.values())
        accrual = policy.priority.accrual.value
        self.tier = mode.first_tier
        self.timeline = timeline
        self.usage = Usage(policy.dialect, profiles.pools, timeline)

        stale = has(Behaviour.STALE_QUEUE_TIME) and fairshare.poll_interval > 0
        self.clocks = (StaleClocks if stale else Clocks)(accrual, tuple(job.submit for job in jobs))
        self.ranker = Ranker(policy, mode, distinct, self.clocks, self.usage, fairshare)
        preempting = preempts(policy, distinct)
        self.restricted = preempting or policy.priority.reject_negative.value
        self.restricted |= any(profile.pools or profile.caps for profile in distinct)
        in_arrival_order = self.ranker.by_age_alone and not (self.restricted or stale)
        self.queue = Queue(self.ranker, in_arrival_order=in_arrival_order)
        self.eligibility = Eligibility(policy, distinct, self.queue, self.usage, fairshare, self.tier)

        placement = Placement(policy, timeline, self.usage)
        self.runner = Runner(jobs, tickets, self.queue, placement, self.usage, fairshare)
        self.runner.ranks_running = preempting
        self.planner = Planner(timeline, placement, preempting=preempting)
        self.preemptor = Preemptor(policy, self.runner) if preempting else None
        self.priority_pass = (DoublePass if has(Behaviour.DOUBLE_PASS) else PriorityPass)(
            policy, distinct, self.tier, self.runner, self.planner, self.preemptor
        )
        self.backfill = (WindowedBackfill if has(Behaviour.SHORT_WINDOW_FIRST) else Backfill)(
            policy, distinct, self.runner, self.preemptor
        )
        self.backfills = policy.backfill.value not in (BackfillPolicy.NONE, BackfillPolicy.GREEDY)
        # With no limits and no depth, the soft round would leave the hard one nothing to do.
        self.soft_round = not has(Behaviour.NO_SOFT_BACKFILL) and (self.restricted or self.backfill.depth > 0)

        limited = any(limit.stage is Stage.ACTIVE for profile in distinct for limit in profile.rights.limits)
        blocking_tells = accrual is not Accrual.ALWAYS or self.eligibility.has_idle_limits
        if has(Behaviour.PARTIAL_USAGE) and limited and blocking_tells:
            self.eligibility.reprieve = PartialUsage(self.runner)
        self.coarse = has(Behaviour.COARSE_RANGES)
        if self.coarse:
            self.planner.find_opening = CoarseRanges(timeline)

        self.reservations_last = self.priority_pass.keeps_reservations or self.eligibility.exempts_reserved
        self.foresees_lulls = (
            self.ranker.ceilings.bounded
            and fairshare.poll_interval > 0
            and not (
                in_arrival_order or self.backfill.depth or (self.ranker.penalises and self.usage.dwindling)
            )
        )
        self.polls = 0
        self.settled = True  # later polls will do nothing until a job arrives or ends, or a reservation edge
        self.lulled = False  # or at least, they will do nothing until one job overtakes another

    def poll(self, *, arrivals: bool, thorough: bool) -> None:
        """`thorough` makes reservations even if no job could start anyway, for the sake of explaining."""
        queue, timeline, runner = self.queue, self.timeline, self.runner
        starts = runner.starts
        drifting = self._time_alone_matters()
        if drifting:
            timeline.loosen()

        self.polls += 1
        if not self.polls % POLLS_BETWEEN_MENDS and len(queue.lanes) > 1:
            queue.mend()
            arrivals = True
        if not queue.in_arrival_order:
            self.ranker.begin_poll(timeline.now, queue.lanes)
            if self.restricted:
                self.eligibility.refresh(arrivals=arrivals)

        restless = self.reservations_last or (
            self.preemptor is not None and any(map(self.preemptor.may_preempt, queue.lanes))
        )
        hopeful = queue.fits_any(timeline)
        if hopeful or restless or thorough:
            self.priority_pass.thorough = restless or thorough
            if not self.priority_pass.stands():
                self.priority_pass.run()
                queue.forget_ranking()
            if self.backfills and queue.lanes and timeline.free.procs:
                self._backfill(started=runner.starts != starts)
            if self.eligibility.exempts_reserved:
                self._drop_reservations_over(self.tier)
            if runner.starts != starts:
                self.planner.carry_over()

        self.settled = self.lulled = False
        if runner.starts != starts or restless or not self.eligibility.steady:
            return
        if not hopeful:
            self.settled = True
        elif not (drifting or self._time_alone_matters()):
            self.settled = queue.in_arrival_order
            self.lulled = self.foresees_lulls

    def lull(self) -> int:
        """For how many seconds later polls are sure to do nothing."""
        return lull(self.queue, self.priority_pass.met) if self.lulled else 0

    def _backfill(self, *, started: bool) -> None:
        if self.soft_round:
            starts = self.runner.starts
            self.backfill.round(self.tier, hard_list=False)
            started |= self.runner.starts != starts
        if started and self.restricted:
            self._drop_reservations_over(HARD)
        self.backfill.round(HARD, hard_list=True)

    def _drop_reservations_over(self, tier: int) -> None:
        for lane in self.planner.holders.copy():
            if lane.on_hard and self.usage.blocker(lane.shape, tier):
                self.planner.drop(lane)

    def _time_alone_matters(self) -> bool:
        """Whether a job might fit, or a reservation move, merely because it is later."""
        timeline = self.timeline
        if timeline.running and timeline.running[0][0] <= timeline.now:
            return True
        return self.coarse and (
            len(timeline.reservations) > 1 or bool(timeline.reservations and timeline.bookings)
        )
