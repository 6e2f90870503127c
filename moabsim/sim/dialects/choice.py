"""Puts a state and its rules together, from the parts that the policy's dialect calls for."""

from collections.abc import Sequence
from functools import partial
from zoneinfo import ZoneInfo

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Accrual, Allocation, Policy, Stage
from moabsim.sim.dialects.maui import small
from moabsim.sim.dialects.maui.coarse import CoarseRanges
from moabsim.sim.dialects.maui.double_pass import DoublePass
from moabsim.sim.dialects.maui.horizons import LongestHorizonFirst
from moabsim.sim.dialects.maui.partial_usage import PartialUsage
from moabsim.sim.dialects.maui.requeueing import Requeuer
from moabsim.sim.dialects.maui.spread import EvenSpread
from moabsim.sim.dialects.maui.stale import StaleClocks
from moabsim.sim.dialects.maui.windows import WindowedBackfill
from moabsim.sim.jobs.clocks import Clocks
from moabsim.sim.jobs.counting import Counting
from moabsim.sim.jobs.intake import Intake
from moabsim.sim.nodes.calendar import Calendar
from moabsim.sim.nodes.machine import Machine
from moabsim.sim.nodes.placement import ByAffinity, Placement, Preference
from moabsim.sim.options import Mode
from moabsim.sim.rules.backfill import Backfill
from moabsim.sim.rules.eligibility import Eligibility
from moabsim.sim.rules.idle_limits import IdleLimits
from moabsim.sim.rules.parts import Rules
from moabsim.sim.rules.plain import Shortcuts
from moabsim.sim.rules.preemption import Preemptor, preempts
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.rules.priority_pass import PriorityPass
from moabsim.sim.rules.reservations import Reserver
from moabsim.sim.state import State
from moabsim.sim.timer import Timer
from moabsim.workload.model import Cluster, Job


def state_for(
    policy: Policy,
    cluster: Cluster,
    jobs: list[Job],
    history: Sequence[Job],
    timer: Timer,
    zone: str,
    begin: int,
    *,
    accepted: bool = False,
) -> State:
    """`jobs` are in order of submission. Those of `history` have ended, and only add to fairshare usage."""
    has = policy.dialect.has
    machine = Machine(policy, cluster, small.memory_bucket if has(Behaviour.MEMORY_BUCKETS) else int)
    clocks = StaleClocks if has(Behaviour.STALE_QUEUE_TIME) and timer.interval else Clocks
    calendar = small.EveryHostCalendar if has(Behaviour.RESERVATION_TAKES_EVERY_HOST) else Calendar

    if policy.accounting:
        from moabsim.sim.dialects.slurm import parts as slurm  # a Moab policy need not wait for it to load

        jobs = slurm.as_seated(jobs, machine, policy.accounting)
        intake: Intake = slurm.intake_for(policy, cluster, machine, begin)
    else:
        counting = small.NodesAsAsked() if has(Behaviour.NODES_AS_ASKED) else Counting()
        intake = Intake(policy, cluster, machine, counting)
    tickets = intake.admit([*jobs, *history], accepted=accepted)
    earlier = tickets[len(jobs) :]
    del tickets[len(jobs) :]
    state = State(
        intake,
        jobs,
        tickets,
        timer,
        clocks(policy.priority.accrual.value, [job.submit for job in jobs]),
        calendar(policy, machine, ZoneInfo(zone)),
        begin,
    )
    if policy.accounting and state.charges_fairshare:
        state.fairshare = slurm.usage_for(state)
    for job, ticket in zip(history, earlier, strict=True):
        if job.recorded_start is not None and ticket.shape.profile.charged:
            end = min(begin, job.recorded_start + job.runtime)
            speed = state.fairshare.speed_on(machine, job.hosts)
            state.fairshare.charge_earlier(ticket.shape, min(end, job.recorded_start), end, speed)
    return state


def rules_for(state: State, mode: Mode, shortcuts_class: type[Shortcuts]) -> Rules:
    if state.policy.accounting:
        from moabsim.sim.dialects.slurm import parts as slurm

        return slurm.rules_for(state, mode, _placement(state, 0, starting=True), shortcuts_class)
    has, tier = state.policy.dialect.has, mode.first_tier
    spares_waiting = mode is Mode.SOFT_FIRST and has(Behaviour.PENALTY_SPARES_WAITING)
    ranker = Ranker(state, mode, penalises_waiting=not spares_waiting)
    for_starts = partial(_placement, state, starting=True)
    placement, reserver = for_starts(0), _reserver(state)
    preemptor = None
    if preempts(state):
        preemptor = (Requeuer if has(Behaviour.WHOLE_REQUEST) else Preemptor)(state, ranker)
        state.observers.append(preemptor)
    shortcuts = shortcuts_class(state, ranker, reserver, preemptor)
    state.observers.append(shortcuts)

    exempt = exempts_holders(state)
    idle_limits = (small.HoldersExempt if exempt else IdleLimits)(state, ranker, tier)
    if exempt:
        shortcuts.make_every_reservation()
    eligibility = (PartialUsage if counts_partial_usage(state) else Eligibility)(
        state, tier, idle_limits, shortcuts
    )
    priority_pass = (
        DoublePass(state, tier, for_starts, shortcuts)
        if has(Behaviour.DOUBLE_PASS)
        else PriorityPass(state, tier, placement, shortcuts)
    )
    backfill = (WindowedBackfill if has(Behaviour.SHORT_WINDOW_FIRST) else Backfill)(
        state, placement, shortcuts, has_soft_round=not has(Behaviour.NO_SOFT_BACKFILL)
    )
    return Rules(tier, ranker, eligibility, priority_pass, backfill, placement, shortcuts)


def exempts_holders(state: State) -> bool:
    """Only an idle limit can turn away a job that was within its soft limits a poll ago."""
    return bool(state.in_use.idle_tallies) and state.policy.dialect.has(Behaviour.RESERVED_EXEMPT)


def counts_partial_usage(state: State) -> bool:
    """It only decides whether a blocked job keeps its clock and its place under an idle limit."""
    matters = state.policy.priority.accrual.value is not Accrual.ALWAYS or bool(state.in_use.idle_tallies)
    return (
        matters and Stage.ACTIVE in state.in_use.stages and state.policy.dialect.has(Behaviour.PARTIAL_USAGE)
    )


def _reserver(state: State) -> Reserver:
    policy, placement = state.policy, _placement(state, 0, starting=False)
    if not policy.dialect.has(Behaviour.COARSE_RANGES):
        return Reserver(state.timeline, placement)
    by_row = policy.allocation.value in (Allocation.LASTAVAILABLE, Allocation.FIRSTAVAILABLE)
    unrounded = by_row and policy.dialect.has(Behaviour.UNROUNDED_OFFERS)
    return CoarseRanges(state.timeline, placement, rounds_offers=not unrounded)


def _placement(state: State, favoured: int, *, starting: bool) -> Placement:
    """For a start or for a reservation. `favoured` nodes go with those of an admitting reservation."""
    policy, timeline = state.policy, state.timeline
    has, allocation = policy.dialect.has, policy.allocation.value
    preferences: list[Preference] = []
    ignores_running_jobs = True
    if (policy.standing or favoured) and allocation is not Allocation.FIRSTAVAILABLE:
        affinity = small.NeutralFirst if has(Behaviour.NEUTRAL_BEFORE_UNRESERVED) else ByAffinity
        preferences.append(affinity(timeline, favoured))
    if scores := state.intake.node_scores:
        preferences.append(partial(scores.best_first, timeline))
        ignores_running_jobs &= scores.ignore_running_jobs(state.in_use.node_formulas)
    if starting and has(Behaviour.LAST_BY_HORIZON) and allocation is Allocation.LASTAVAILABLE:
        preferences.append(LongestHorizonFirst(timeline))
        ignores_running_jobs = False
    return (EvenSpread if has(Behaviour.NODE_COUNT) else Placement)(preferences, ignores_running_jobs)
