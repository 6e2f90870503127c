"""Makes room for a preemptor by taking processors from running jobs."""

from copy import copy

import attrs

from moabsim.policy.model import BackfillPolicy, PreemptPolicy
from moabsim.policy.model.entitlements import Flag
from moabsim.sim.jobs.lanes import Lane, Past
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.fit import fit
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.nodes.request import suitable_nodes
from moabsim.sim.options import SOFT
from moabsim.sim.results import Preemption
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.state import Observer, State

EXPOSING = (Flag.PREEMPTEE, Flag.PREEMPTSPV)
KEEP_WORK = (PreemptPolicy.SUSPEND, PreemptPolicy.CHECKPOINT)


def preempts(state: State) -> bool:
    return state.in_use.preemptors or state.policy.backfill.value is BackfillPolicy.PREEMPT


class Preemptor(Observer):
    spares_fresh_starts = True  # those of this poll
    acts_in_backfill = False

    def __init__(self, state: State, ranker: Ranker) -> None:
        self.state = state
        self.ranker = ranker
        self.preempts_backfill = state.policy.backfill.value is BackfillPolicy.PREEMPT
        self.fell_short: Lane | None = None  # the last job tried, if the room made for it was no use

    def may_preempt(self, lane: Lane) -> bool:
        return self.preempts_backfill or lane.shape.profile.preempts

    def is_exposed(self, running: Lane) -> bool:
        """True at least if any other job may preempt it."""
        return not running.shape.profile.entitlements.flags.isdisjoint(EXPOSING) or self._was_backfilled(
            running
        )

    def exposed(self) -> list[Claim]:
        return [each.claim for each in self.state.running.values() if self.is_exposed(each)]

    def might_act(self, lane: Lane) -> bool:
        """False if `make_room` can do nothing for this job.

        That lasts until nodes change, a job that is not exposed ends, or some processors are first exposed.
        """
        exposed = self.exposed()
        if self.state.timeline.free.procs + sum([claim.procs for claim in exposed]) < lane.procs:
            return False
        if (arrangement := lane.shape.suitable.request.arrangement) and arrangement.is_greedy:
            return True
        trial = self.state.timeline.copy()
        trial.reservations = []
        for claim in exposed:
            trial.release(claim)
        return fit(trial, lane.shape) is not None

    def make_room(self, lane: Lane, placement: Placement, within: int) -> Claim | None:
        """Preempt as few jobs as will let this one start now, and place it. If none will, preempt none."""
        if not self.may_preempt(lane):
            return None
        timeline, shape = self.state.timeline, lane.shape
        if not (victims := self.fewest(shape, self.candidates(lane), within)):
            return None
        for victim in victims:
            self.preempt(victim, lane.jobs[0])
        offers = fit(timeline, shape, within)
        return placement.choose(lane.jobs[0], shape, timeline.now, offers, timeline.free) if offers else None

    def fewest(self, shape: Shape, candidates: list[Lane], within: int) -> list[Lane]:
        """Take them in turn until the job fits, then spare each that it can do without."""
        timeline = self.state.timeline
        if not candidates or timeline.free.procs + sum(each.claim.procs for each in candidates) < shape.procs:
            return []
        trial, victims = timeline.copy(), []
        for victim in candidates:
            trial.release(victim.claim)
        if not fit(trial, shape, within):
            return []
        trial = timeline.copy()
        for victim in candidates:
            trial.release(victim.claim)
            victims.append(victim)
            if trial.free.procs >= shape.procs and fit(trial, shape, within):
                break
        for victim in reversed(victims[:-1]):
            if trial.free.procs - victim.claim.procs < shape.procs:
                continue
            trial.hold(victim.claim)
            if fit(trial, shape, within):
                victims.remove(victim)
            else:
                trial.release(victim.claim)
        return victims

    def candidates(self, lane: Lane) -> list[Lane]:
        """The running jobs that this one may preempt, each in its `turn`."""
        state, now, profile = self.state, self.state.now, lane.shape.profile
        own_priority = self.ranker.total(lane, lane.jobs[0], now)
        outranks = self.preempts_backfill or Flag.PREEMPTOR in profile.entitlements.flags
        owned = [
            each for each in state.timeline.bookings if each.number in profile.owns and each.start <= now
        ]
        turns = {}
        for running in state.running.values():
            claim, flags = running.claim, running.shape.profile.entitlements.flags
            preemptee = Flag.PREEMPTEE in flags or self._was_backfilled(running)
            if not (preemptee or Flag.PREEMPTSPV in flags) or (
                claim.start == now and self.spares_fresh_starts
            ):
                continue
            if state.tallies.exceeds(running.shape, SOFT):
                (judged := copy(running)).violating = True
            elif preemptee:
                judged = running
            else:
                continue
            priority = self.priority_of(judged)
            # Two of the owner's jobs would otherwise take turns for ever.
            is_guest = owned and any(
                claim.nodes & b.nodes and b.number not in running.shape.profile.owns for b in owned
            )
            if (outranks and priority < own_priority) or is_guest:
                turns[running] = self.turn(running, priority)
        return sorted(turns, key=turns.__getitem__)

    def priority_of(self, running: Lane) -> int:
        return self.ranker.total(running, running.claim.job, self.state.now)

    def turn(self, running: Lane, priority: int) -> tuple[float, ...]:
        """The lowest priority for each processor goes first, and then the youngest."""
        return priority / max(1, running.claim.procs), -running.claim.job

    def preempt(self, victim: Lane, by: int, *, needless: bool = False) -> None:
        state, now, claim, shape = self.state, self.state.now, victim.claim, victim.shape
        policy = shape.profile.entitlements.preempt_policy.value
        lost = 0 if policy in KEEP_WORK else shape.procs * (now - claim.start)
        state.preemptions.append(
            Preemption(now, state.jobs[claim.job].id, state.jobs[by].id, policy, claim.start, lost, needless)
        )
        if policy is PreemptPolicy.CANCEL:
            state.cancel(victim)
        else:
            state.requeue(victim, self.requeued(victim, policy))

    def requeued(self, victim: Lane, policy: PreemptPolicy) -> Lane:
        """The job as it goes back to the queue. It is on no list until the next poll."""
        now, claim, shape, past = self.state.now, victim.claim, victim.shape, victim.past or Past(0)
        lane = Lane(
            shape, shape.procs, [claim.job], now, on_soft=False, on_hard=False, past=Past(past.starts + 1)
        )
        if policy in KEEP_WORK:
            first_start = claim.start if past.first_start is None else past.first_start
            lane.past = Past(past.starts + 1, past.work_kept + now - claim.start, first_start)
            lane.blocked_at, lane.paused = victim.blocked_at, victim.paused
            lane.shape = attrs.evolve(shape, walltime=max(1, claim.end - now))
        if policy is PreemptPolicy.SUSPEND:
            same_nodes = shape.suitable.request._replace(hosts=claim.nodes)
            lane.shape.suitable = suitable_nodes(self.state.timeline.machine, same_nodes)
        return lane

    def _was_backfilled(self, running: Lane) -> bool:
        return self.preempts_backfill and running.backfilled
