"""What orders Slurm's queue besides the priority formula."""

from graphlib import CycleError, TopologicalSorter

from moabsim.policy.model import Kind
from moabsim.policy.model.accounting import Accounting
from moabsim.sim.dialects.slurm.intake import SlurmIntake
from moabsim.sim.jobs import slurm_terms, terms
from moabsim.sim.jobs.lanes import Lane, Rank
from moabsim.sim.options import Mode
from moabsim.sim.results import Term
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.state import State

HIGHEST = 2**32 - 1
TIERS = 2**16
SIZED = {slurm_terms.job_size, slurm_terms.resource_part}


class TieredRanker(Ranker):
    def __init__(self, state: State, mode: Mode, intake: SlurmIntake) -> None:
        super().__init__(state, mode, penalises_waiting=False)
        accounting = intake.accounting
        self.listed, self.begin = intake.listed, intake.begin
        self.tiers = {name: partition.tier.value for name, partition in accounting.partitions.items()}
        self.depths = _depths(accounting) if accounting.preempt_by is Kind.QOS else {}
        departs = self.listed or self.depths or intake.choices or len(set(self.tiers.values())) > 1
        self.is_foreseeable = not (departs or state.timer.interval or SIZED & state.in_use.reads)

    def rank(self, lane: Lane, place: int = 0) -> Rank:
        """A job goes before those that it may preempt, and then before those of a lower tier."""
        minus_priority, job, _ = super().rank(lane, place)
        if self.is_foreseeable:
            return minus_priority, job, lane
        held = lane.shape.credentials
        standing = self.depths.get(held.qos, 0) * TIERS - self.tiers.get(held.job_class, 0)
        return standing * (HIGHEST + 1) + minus_priority, job, lane

    def total(self, lane: Lane, job: int, now: int, listed: list[Term] | None = None) -> int:
        given = self.listed.get(self.state.jobs[job].id) if self.listed else None
        if given is None:
            return max(1, min(HIGHEST, int(self.points(lane, job, now, listed))))
        found = [Term("listed", given, 1, given, None), *self._ageing(lane, job, now)]
        if listed is not None:
            listed += found
        return min(HIGHEST, int(sum([term.points for term in found])))

    def _ageing(self, lane: Lane, job: int, now: int) -> list[Term]:
        """What the job has gained since the listing."""
        minutes, found = self.clocks.queue_time(lane, job, now) / 60, []
        for component in lane.shape.profile.formula.components:
            for term in component.terms:
                if term.read is terms.queue_minutes:
                    before = max(0, minutes - (now - self.begin) / 60)
                    if (gain := min(minutes, term.cap) - min(before, term.cap)) > 0:
                        weight = component.weight * term.weight
                        found.append(Term(term.name, gain, weight, weight * gain, term.span))
        return found


def _depths(accounting: Accounting) -> dict[str, int]:
    """By QOS: the length of the longest chain of those that preempt one another down to it."""
    levels = accounting.qos.values()
    above = {
        each.name: [o.name for o in levels if each.name in o.preempts and o is not each] for each in levels
    }
    depths: dict[str, int] = {}
    try:
        for name in TopologicalSorter(above).static_order():
            depths[name] = max((depths[other] + 1 for other in above[name]), default=0)
    except CycleError:  # sacctmgr refuses to make one
        return {}
    return {name: depth for name, depth in depths.items() if depth}
