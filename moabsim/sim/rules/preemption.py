"""Makes room for a preemptor by taking processors from running jobs."""

from copy import copy

import attrs

from moabsim.policy.entitlements import Flag
from moabsim.policy.model import BackfillPolicy, PreemptPolicy
from moabsim.sim.jobs.lanes import Lane, Past
from moabsim.sim.nodes.fit import fit
from moabsim.sim.nodes.request import Offers, suitable_nodes
from moabsim.sim.options import SOFT
from moabsim.sim.results import Preemption
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.state import State


def preempts(state: State) -> bool:
    return state.in_use.preemptors or state.policy.backfill.value is BackfillPolicy.PREEMPT


class Preemptor:
    def __init__(self, state: State, ranker: Ranker) -> None:
        self.state = state
        self.ranker = ranker
        self.preempts_backfill = state.policy.backfill.value is BackfillPolicy.PREEMPT

    def may_preempt(self, lane: Lane) -> bool:
        return self.preempts_backfill or lane.shape.profile.preempts

    def might_act(self, lane: Lane) -> bool:
        """False if `make_room` can do nothing for this job until a job ends or the nodes change."""
        flags = (Flag.PREEMPTEE, Flag.PREEMPTSPV)
        exposed = [
            each.claim
            for each in self.state.running.values()
            if not each.shape.profile.entitlements.flags.isdisjoint(flags) or self._was_backfilled(each)
        ]
        if self.state.timeline.free.procs + sum([claim.procs for claim in exposed]) < lane.procs:
            return False
        trial = self.state.timeline.copy()
        trial.reservations = []
        for claim in exposed:
            trial.release(claim)
        return fit(trial, lane.shape) is not None

    def make_room(self, lane: Lane) -> Offers | None:
        """Preempt as few jobs as will let this one start now. If no choice will, preempt none."""
        if not self.may_preempt(lane):
            return None
        timeline, shape = self.state.timeline, lane.shape
        candidates = self._candidates(lane)
        if not candidates or timeline.free.procs + sum(each.claim.procs for each in candidates) < shape.procs:
            return None
        trial, victims = timeline.copy(), []
        for victim in candidates:
            trial.release(victim.claim)
            victims.append(victim)
            if fit(trial, shape):
                break
        else:
            return None
        for victim in reversed(victims[:-1]):
            trial.hold(victim.claim)
            if fit(trial, shape):
                victims.remove(victim)
            else:
                trial.release(victim.claim)
        for victim in victims:
            self.preempt(victim, lane.jobs[0])
        return fit(timeline, shape)

    def _was_backfilled(self, running: Lane) -> bool:
        return self.preempts_backfill and running.backfilled

    def _candidates(self, lane: Lane) -> list[Lane]:
        """The running jobs that this one may preempt, lowest priority for each processor first."""
        state, ranker, now, profile = self.state, self.ranker, self.state.now, lane.shape.profile
        own_priority = ranker.total(lane, lane.jobs[0], now)
        outranks = self.preempts_backfill or Flag.PREEMPTOR in profile.entitlements.flags
        owned = 0
        for booking in state.timeline.bookings:
            if booking.number in profile.owns and booking.start <= now:
                owned |= booking.nodes
        costs = []
        for job, running in state.running.items():
            claim, flags = running.claim, running.shape.profile.entitlements.flags
            preemptee = Flag.PREEMPTEE in flags or self._was_backfilled(running)
            if claim.start == now or not (preemptee or Flag.PREEMPTSPV in flags):
                continue
            if state.tallies.exceeds(running.shape, SOFT):
                (judged := copy(running)).violating = True
            elif preemptee:
                judged = running
            else:
                continue
            priority = ranker.total(judged, job, now)
            if (outranks and priority < own_priority) or claim.nodes & owned:
                costs.append((priority / max(1, claim.procs), -job, running))
        return [running for _, _, running in sorted(costs)]

    def preempt(self, victim: Lane, by: int) -> None:
        state, now, claim, shape = self.state, self.state.now, victim.claim, victim.shape
        policy = shape.profile.entitlements.preempt_policy.value
        keeps_work = policy in (PreemptPolicy.SUSPEND, PreemptPolicy.CHECKPOINT)
        lost = 0 if keeps_work else shape.procs * (now - claim.start)
        state.preemptions.append(
            Preemption(now, state.jobs[claim.job].id, state.jobs[by].id, policy, claim.start, lost)
        )
        if policy is PreemptPolicy.CANCEL:
            state.cancel(victim)
            return
        past = victim.past or Past(0)
        lane = Lane(
            shape, shape.procs, [claim.job], now, on_soft=False, on_hard=False, past=Past(past.starts + 1)
        )
        if keeps_work:
            first_start = claim.start if past.first_start is None else past.first_start
            lane.past = Past(past.starts + 1, past.work_kept + now - claim.start, first_start)
            lane.blocked_at, lane.paused = victim.blocked_at, victim.paused
            lane.shape = attrs.evolve(shape, walltime=max(1, claim.end - now))
        if policy is PreemptPolicy.SUSPEND:
            same_nodes = shape.suitable.request._replace(hosts=claim.nodes)
            lane.shape.suitable = suitable_nodes(state.timeline.machine, same_nodes)
        state.requeue(victim, lane)
