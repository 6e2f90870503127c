"""Makes room for a preemptor by taking processors from running jobs."""

from collections.abc import Collection

import attrs

from moabsim.policy.entitlements import Flag
from moabsim.policy.model import BackfillPolicy, Policy, PreemptPolicy
from moabsim.sim.jobs.lanes import Lane, Past
from moabsim.sim.jobs.shapes import Profile
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.request import Offers, demand_for
from moabsim.sim.options import SOFT
from moabsim.sim.results import Preemption
from moabsim.sim.runner import Runner


def preempts(policy: Policy, profiles: Collection[Profile]) -> bool:
    return policy.backfill.value is BackfillPolicy.PREEMPT or any(
        Flag.PREEMPTOR in profile.rights.flags or profile.owns for profile in profiles
    )


class Preemptor:
    def __init__(self, policy: Policy, runner: Runner) -> None:
        self.runner = runner
        self.timeline = runner.timeline
        self.preempts_backfill = policy.backfill.value is BackfillPolicy.PREEMPT
        self.backfilled: set[int] = set()
        self.log: list[Preemption] = []

    def may_preempt(self, lane: Lane) -> bool:
        profile = lane.shape.profile
        return self.preempts_backfill or Flag.PREEMPTOR in profile.rights.flags or bool(profile.owns)

    def make_room(self, lane: Lane) -> Offers | None:
        """Preempt as few jobs as will let this one start now. If no choice will, preempt none."""
        if not self.may_preempt(lane):
            return None
        timeline, shape = self.timeline, lane.shape
        candidates = self._candidates(lane)
        if timeline.free.procs + sum(claim.procs for claim in candidates) < shape.procs:
            return None
        victims = []
        for claim in candidates:
            timeline.release(claim)
            victims.append(claim)
            if timeline.fit(shape):
                break
        else:
            for claim in victims:
                timeline.hold(claim)
            return None
        for claim in reversed(victims[:-1]):
            timeline.hold(claim)
            if timeline.fit(shape):
                victims.remove(claim)
            else:
                timeline.release(claim)
        for claim in victims:
            timeline.hold(claim)
            self._preempt(claim, lane.jobs[0])
        return timeline.fit(shape)

    def _candidates(self, lane: Lane) -> list[Claim]:
        """The running jobs that this one may preempt, lowest priority for each processor first."""
        runner, now, profile = self.runner, self.timeline.now, lane.shape.profile
        ranker = runner.queue.ranker
        own_priority = ranker.total(lane, lane.jobs[0], now)
        outranks = self.preempts_backfill or Flag.PREEMPTOR in profile.rights.flags
        owned = 0
        for booking in self.timeline.bookings:
            if booking.number in profile.owns and booking.start <= now:
                owned |= booking.nodes
        costs = []
        for _, job, claim in self.timeline.running:
            flags = claim.shape.profile.rights.flags
            violating = runner.usage.exceeds(claim.shape, SOFT)
            preemptee = Flag.PREEMPTEE in flags or job in self.backfilled
            if claim.start == now or not (preemptee or (violating and Flag.PREEMPTSPV in flags)):
                continue
            priority = ranker.total(attrs.evolve(runner.running[job], violating=violating), job, now)
            if (outranks and priority < own_priority) or (claim.whole | claim.touched) & owned:
                costs.append((priority / max(1, claim.procs), -job, claim))
        return [claim for _, _, claim in sorted(costs)]

    def _preempt(self, claim: Claim, by: int) -> None:
        runner, now, job = self.runner, self.timeline.now, claim.job
        policy = claim.shape.profile.rights.preempt_policy.value
        keeps_work = policy in (PreemptPolicy.SUSPEND, PreemptPolicy.CHECKPOINT)
        lost = 0 if keeps_work else claim.shape.procs * (now - claim.start)
        self.log.append(Preemption(now, runner.jobs[job].id, runner.jobs[by].id, policy, claim.start, lost))
        self.backfilled.discard(job)
        if policy is PreemptPolicy.CANCEL:
            runner.outcomes[job] = runner.outcome(claim, now)
            runner.interrupt(claim)
            return
        before = runner.running[job]
        past = before.past or Past(0)
        lane = Lane(
            claim.shape, before.procs, [job], now, on_soft=False, on_hard=False, past=Past(past.starts + 1)
        )
        if keeps_work:
            first_start = claim.start if past.first_start is None else past.first_start
            lane.past = Past(past.starts + 1, past.work_kept + now - claim.start, first_start)
            lane.blocked_at = before.blocked_at
            lane.shape = attrs.evolve(claim.shape, walltime=max(1, claim.end - now))
        if policy is PreemptPolicy.SUSPEND:
            same_nodes = claim.shape.demand.request._replace(hosts=claim.whole | claim.touched)
            lane.shape.demand = demand_for(self.timeline.machine, same_nodes)
        runner.interrupt(claim)
        runner.usage.count_waiting(lane.shape, 1)
        runner.queue.add(lane)
