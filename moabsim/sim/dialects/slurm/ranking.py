"""What orders Slurm's queue besides the priority formula: tiers, preemption, and a listing's priorities."""

from collections.abc import Iterator

from moabsim.policy.model import Kind
from moabsim.sim.dialects.slurm.intake import SlurmIntake
from moabsim.sim.jobs import slurm_terms, terms
from moabsim.sim.jobs.lanes import Lane, Rank
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.options import Mode
from moabsim.sim.results import Term
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.state import State

HIGHEST = 2**32 - 1
STANDINGS = 2**48  # every priority in every tier
SIZED = {slurm_terms.job_size, slurm_terms.resource_part}


class TieredRanker(Ranker):
    def __init__(self, state: State, mode: Mode, intake: SlurmIntake) -> None:
        super().__init__(state, mode, penalises_waiting=False)
        self.intake, accounting = intake, intake.accounting
        self.tiers = {name: partition.tier.value for name, partition in accounting.partitions.items()}
        self.by_qos = accounting.preempt_by is Kind.QOS and state.in_use.preemptors
        departs = intake.listed or self.by_qos or intake.choices or len(set(self.tiers.values())) > 1
        self.is_foreseeable = not (departs or state.timer.interval or SIZED & state.in_use.reads)
        self.last_preemptors: dict[tuple[str, str], int] = {}  # by QOS and partition, in this poll
        if intake.forms and not state.polls:
            self._spread_listed_priorities()

    def begin_poll(self) -> None:
        super().begin_poll()
        if self.by_qos:
            self.last_preemptors = {}
            for lane in self.state.queue.lanes:
                if lane.shape.profile.preempts:
                    key = lane.shape.credentials.qos, lane.shape.credentials.job_class
                    standing = self.standing(lane.shape, -super().rank(lane, len(lane.jobs) - 1)[0])
                    self.last_preemptors[key] = max(standing, self.last_preemptors.get(key, standing))

    def rank(self, lane: Lane, place: int = 0) -> Rank:
        minus_priority, job, _ = super().rank(lane, place)
        return minus_priority if self.is_foreseeable else self.turn(lane.shape, -minus_priority), job, lane

    def turn(self, shape: Shape, priority: float) -> int:
        """The lowest goes first. A job falls behind those that may preempt it on its nodes."""
        own, behind = self.standing(shape, priority), 0
        if not self.by_qos:
            return own
        levels, nodes_of = self.intake.accounting.qos, self.intake.demands.nodes_of_partition
        held = shape.credentials
        for (qos, partition), last in self.last_preemptors.items():
            if (
                qos != held.qos
                and held.qos in levels[qos].preempts
                and nodes_of(partition) & nodes_of(held.job_class)
            ):
                behind = max(behind, last)
        return behind * STANDINGS + own if behind >= own else own * STANDINGS

    def standing(self, shape: Shape, priority: float) -> int:
        """By tier and priority alone. The lowest goes first."""
        return STANDINGS - self.tiers.get(shape.credentials.job_class, 0) * (HIGHEST + 1) - int(priority)

    def total(self, lane: Lane, job: int, now: int, listed: list[Term] | None = None) -> int:
        given = self.intake.listed.get(self.state.jobs[job].id) if self.intake.listed else None
        if given is None:
            return max(1, min(HIGHEST, int(self.points(lane, job, now, listed))))
        found = [Term("listed", given, 1, given, None), *self._ageing(lane, job, now)]
        if more := self.intake.beyond_listed.get((self.state.jobs[job].id, lane.shape.credentials)):
            found.append(Term("other partition or QOS", more, 1, more, None))
        if listed is not None:
            listed += found
        return max(1, min(HIGHEST, int(sum([term.points for term in found]))))

    def _ageing(self, lane: Lane, job: int, now: int) -> Iterator[Term]:
        """What the job has gained since the listing."""
        minutes = self.clocks.queue_time(lane, job, now) / 60
        before = max(0, minutes - (now - self.intake.begin) / 60)
        for component in lane.shape.profile.formula.components:
            for term in component.terms:
                gain = min(minutes, term.cap) - min(before, term.cap)
                if term.read is terms.queue_minutes and gain > 0:
                    weight = component.weight * term.weight
                    yield Term(term.name, gain, weight, weight * gain, term.span)

    def _spread_listed_priorities(self) -> None:
        """A job has a priority in each of its forms, and a listing does not say whose it gives."""
        state, intake = self.state, self.intake
        for number, job in enumerate(state.jobs):
            if job.id in intake.listed and (forms := [each.shape for each in intake.forms.get(job.id, ())]):
                points = [self.points(Lane(form, form.procs, [number]), number, state.now) for form in forms]
                _, meant = min((abs(each - intake.listed[job.id]), each) for each in points)
                for form, own in zip(forms, points, strict=True):
                    intake.beyond_listed[job.id, form.credentials] = int(own) - int(meant)
