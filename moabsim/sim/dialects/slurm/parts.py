"""Slurm's parts, put together."""

from functools import partial

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Policy
from moabsim.sim.dialects.slurm.counting import NodesAsPlaced, counted_nodes_first
from moabsim.sim.dialects.slurm.fairshare import HalfLifeUsage
from moabsim.sim.dialects.slurm.intake import SlurmIntake
from moabsim.sim.dialects.slurm.naming import Naming
from moabsim.sim.dialects.slurm.passes import Choices, ChoosingBackfill, ChoosingEligibility, WindowedPass
from moabsim.sim.dialects.slurm.placement import OneNodeFirst, WholeCores, WholeNodes
from moabsim.sim.dialects.slurm.preemption import RankPreemptor
from moabsim.sim.dialects.slurm.ranking import TieredRanker
from moabsim.sim.dialects.slurm.spreading import as_seated as as_seated
from moabsim.sim.dialects.slurm.turns import Turns
from moabsim.sim.jobs.counting import Counting
from moabsim.sim.jobs.fairshare import FairshareUsage
from moabsim.sim.nodes.machine import Machine
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.options import Mode
from moabsim.sim.rules.idle_limits import IdleLimits
from moabsim.sim.rules.parts import Rules
from moabsim.sim.rules.plain import Shortcuts
from moabsim.sim.rules.reservations import Reserver
from moabsim.sim.state import State
from moabsim.workload.model import Cluster


def intake_for(policy: Policy, cluster: Cluster, machine: Machine, begin: int) -> SlurmIntake:
    assert policy.accounting is not None
    counting = (
        NodesAsPlaced(policy.accounting) if policy.dialect.has(Behaviour.NODES_AS_PLACED) else Counting()
    )
    return SlurmIntake(policy, cluster, machine, counting, begin)


def usage_for(state: State) -> FairshareUsage:
    """What sshare lists now says nothing of the time at which a log begins."""
    accounting = state.policy.accounting
    assert accounting is not None
    is_log = any(job.recorded_start is not None and not job.running for job in state.jobs)
    listed = None if is_log else accounting.multifactor.usage
    return HalfLifeUsage(state.policy, state.intake.profiles.member_numbers, state.now, listed)


def rules_for(state: State, mode: Mode, plain: Placement, shortcuts_class: type[Shortcuts]) -> Rules:
    """Slurm has no soft limits, so the two modes are one."""
    has, tier = state.policy.dialect.has, mode.first_tier
    intake = state.intake
    assert isinstance(intake, SlurmIntake)
    preferences, ignores_running_jobs = list(plain.preferences), plain.ignores_running_jobs
    reuses_nodes = has(Behaviour.NODES_AS_PLACED) and any(
        shape.limits.by_node for shape in intake.shapes.values()
    )
    if reuses_nodes:
        preferences.insert(0, partial(counted_nodes_first, state.tallies))
        ignores_running_jobs = False
    placement = OneNodeFirst(preferences, ignores_running_jobs)
    if intake.grains:
        placement = WholeCores(preferences, ignores_running_jobs, intake.grains)
    reserving = (
        WholeNodes(preferences, ignores_running_jobs) if has(Behaviour.RESERVES_WHOLE_NODES) else placement
    )

    ranker = TieredRanker(state, mode, intake)
    preemptor = RankPreemptor(state, ranker) if state.in_use.preemptors else None
    shortcuts = shortcuts_class(state, ranker, Reserver(state.timeline, reserving), preemptor)
    state.observers.append(shortcuts)
    if intake.choices:  # the shortcuts know only the form in which a job waits
        shortcuts.make_every_reservation()
    choices = Choices(state, intake, ranker)
    eligibility = ChoosingEligibility(state, tier, IdleLimits(state, ranker, tier), shortcuts)
    priority_pass = WindowedPass(state, tier, placement, shortcuts, intake)
    backfill = ChoosingBackfill(state, placement, shortcuts, has_soft_round=False)
    eligibility.choices = priority_pass.choices = backfill.choices = choices
    eligibility.reuses_nodes = reuses_nodes
    priority_pass.turns = turns = Turns(state, intake, ranker)
    priority_pass.naming = Naming(turns, placement)
    return Rules(tier, ranker, eligibility, priority_pass, backfill, placement, shortcuts)
