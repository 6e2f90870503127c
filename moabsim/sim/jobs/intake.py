"""Judges each submission once: its credentials, its shape, and whether it could ever start."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from operator import attrgetter, countOf

import attrs

from moabsim.diagnostics import Notice
from moabsim.policy.admission import route, routes_by_size
from moabsim.policy.assumptions import on_nodes
from moabsim.policy.model import Credentials, Policy
from moabsim.policy.model.entitlements import NO_TRAITS, Entitlements, JobSize, Refusal, Traits, broken_bound
from moabsim.policy.model.nodes import DEFAULT_FORMULAS
from moabsim.policy.model.standing import Access, HasSize, StandingReservation, access
from moabsim.policy.slurm.names import slurm_name
from moabsim.policy.submission import Submissions, Submitted
from moabsim.sim import reasons
from moabsim.sim.jobs.counting import Counting
from moabsim.sim.jobs.demands import Demands
from moabsim.sim.jobs.dependencies import assumptions_for, keeps_out
from moabsim.sim.jobs.limits import LimitTable, over_limit_alone
from moabsim.sim.jobs.profiles import Profiles
from moabsim.sim.jobs.shapes import Profile, Shape, Ticket
from moabsim.sim.jobs.shortage import never_fits
from moabsim.sim.jobs.together import LEFT_APART, join_components
from moabsim.sim.nodes.machine import Machine
from moabsim.sim.nodes.one_offs import reservation_meant
from moabsim.sim.nodes.scores import NodeScores
from moabsim.workload.model import NO_CONDITIONS, NO_NEEDS, Cluster, Job, node_count

_asked_credentials = attrgetter("user", "group", "account", "qos", "job_class")
_needs, _conditions = attrgetter("needs"), attrgetter("conditions")
_uncounted = attrgetter("uncounted")
_submission = attrgetter(
    *("user", "group", "account", "qos", "job_class", "procs", "walltime"),
    *("ppn", "nodes", "mem", "features", "gres", "partition", "reservation", "held"),
)


class Intake:
    """Its tables only ever grow, so all copies of a state share it."""

    def __init__(self, policy: Policy, cluster: Cluster, machine: Machine, counting: Counting) -> None:
        self.policy = policy
        self.machine = machine
        self.counting = counting
        self.submissions = Submissions(policy, machine.largest_node)
        self.profiles = Profiles(policy, cluster)
        self.limits = LimitTable(self.profiles, machine, counting)
        allocation = policy.allocation.value
        self.node_scores = NodeScores(machine, allocation) if allocation in DEFAULT_FORMULAS else None
        self.demands = Demands(policy, machine, {limit.resource for limit in self.profiles.global_limits})
        self.has_conditions = False
        self.assumed = {each.code: each for each in on_nodes(policy, [node.name for node in cluster.nodes])}
        self.shapes: dict[Hashable, Shape] = {}
        self.reservation_names = dict.fromkeys(reservation.name for reservation in policy.standing)
        self.admits_by_size = any(isinstance(entry.test, HasSize) for entry in policy.access_entries)
        self.admitted: dict[Hashable, tuple[Access, ...]] = {}

    def admit(self, jobs: Sequence[Job], *, accepted: bool = False) -> list[Ticket]:
        """It may be called at any time; a state that takes such a job must then count its tallies again."""
        numbers: dict[Hashable, int] = {}
        number_of = numbers.setdefault
        # With no walltime the runtime stands in for it, and so tells jobs apart.
        kinds = [
            number_of(_submission(job) if job.walltime else (_submission(job), job.runtime), len(numbers))
            for job in jobs
        ]
        numbers.clear()
        for distinction in self._rare_distinctions(jobs):
            kinds = [
                number_of(kind, len(numbers)) for kind in zip(kinds, map(distinction, jobs), strict=True)
            ]
            numbers.clear()
        self.profiles.in_use.holds |= any(map(_uncounted, jobs))
        samples = list(dict(zip(kinds, jobs, strict=True)).values())
        if self.submissions.needed:
            submissions = [self.submissions.of(job, accepted=accepted) for job in samples]
            tickets = self._submitted(submissions)
            for job, first, ticket in zip(samples, submissions, tickets, strict=True):
                if further := list(self.submissions.overflow(job, first, accepted=accepted)):
                    ticket.overflow = tuple(each for each in self._submitted(further) if not each.rejected)
        else:
            tickets = self._tickets(samples, NO_TRAITS, None)
        tickets = [tickets[kind] for kind in kinds]
        for shape in join_components(jobs, tickets, self.limits) if self.has_conditions else ():
            if shape:
                self.shapes[shape] = shape
                self.profiles.in_use.holds = True
            else:
                self.assumed[LEFT_APART.code] = LEFT_APART
        return tickets

    def _rare_distinctions(self, jobs: Sequence[Job]) -> Iterator[Callable[[Job], Hashable]]:
        """What tells only some workloads' jobs apart, and would slow the others down."""
        if self.submissions.needed:
            yield self.submissions.distinction
        if countOf(map(_needs, jobs), NO_NEEDS) < len(jobs):
            yield _needs
        if countOf(map(_conditions, jobs), NO_CONDITIONS) < len(jobs):
            self.has_conditions = True
            self.assumed |= {notice.code: notice for notice in assumptions_for(self.policy, jobs)}
            yield lambda job: keeps_out(job.conditions)

    def _submitted(self, submissions: list[Submitted]) -> list[Ticket]:
        alike: dict[tuple[Traits, Refusal | None], list[Job]] = {}
        for job, traits, refusal in submissions:
            alike.setdefault((traits, refusal), []).append(job)
        tickets = {key: iter(self._tickets(jobs, *key)) for key, jobs in alike.items()}
        return [next(tickets[traits, refusal]) for _, traits, refusal in submissions]

    def _tickets(self, samples: list[Job], traits: Traits, refusal: Refusal | None) -> list[Ticket]:
        routed = self._route(samples)
        if widened := self.profiles.add(dict.fromkeys(credentials for credentials, _ in routed), traits):
            for shape in self.shapes.values():
                if shape.profile in widened:
                    shape.limits = self.limits.of(shape)
        of, judged = self.profiles.with_traits[traits], zip(samples, routed, strict=True)
        return [self._ticket(job, of[held], refusal or no) for job, (held, no) in judged]

    def notices(self) -> list[Notice]:
        return [*self.demands.notices(), *self.assumed.values()]

    def _route(self, jobs: list[Job]) -> list[tuple[Credentials, Refusal | None]]:
        by_size = routes_by_size(self.policy)
        verdicts: dict[Hashable, tuple[Credentials, Refusal | None]] = {}
        routed = []
        for job in jobs:
            asked = _asked_credentials(job)
            key = (asked, self._size(job, job.walltime, job.mem)) if by_size else asked
            if key not in verdicts:
                verdict = route(self.policy, Credentials(*asked), self._size(job, job.walltime, job.mem))
                verdicts[key] = (
                    (Credentials(*asked), verdict) if isinstance(verdict, Refusal) else (verdict, None)
                )
            routed.append(verdicts[key])
        return routed

    def _size(self, job: Job, walltime: int, mem: int, procs: int = 0) -> JobSize:
        nodes = node_count(job, self.machine.largest_node)
        return JobSize(procs or job.procs, nodes, walltime, mem, job.ppn)

    def _ticket(self, job: Job, profile: Profile, refusal: Refusal | None) -> Ticket:
        granted = profile.entitlements
        walltime = (
            job.walltime or (granted.default_walltime and granted.default_walltime.value) or job.runtime or 1
        )
        mem = job.mem or (granted.default_mem.value * job.procs if granted.default_mem else 0)
        shape = self._shape(job, profile, walltime, mem)
        if refusal := refusal or granted.hold:
            denial = reasons.NotPermitted(
                message=refusal.message, span=refusal.span, slurm=slurm_name(refusal)
            )
            return Ticket(shape, denial, refusal.rejects)
        if granted.bounds:
            # A submission is judged by what it asks for, and a waiting job by what it would be given.
            sizes = (job.procs, self.counting.procs(self.machine, shape))
            asked, given = (self._size(job, walltime, mem, procs) for procs in sizes)
            rejecting = (bound for bound in granted.bounds if bound.rejects)
            holding = (bound for bound in granted.bounds if not bound.rejects)
            if broken := broken_bound(rejecting, asked) or broken_bound(holding, given):
                bound, wanted = broken
                outside = reasons.OutOfBounds(
                    bound=bound, wanted=wanted, span=bound.span, slurm=slurm_name(bound)
                )
                return Ticket(shape, outside, bound.rejects)
        at_last = shape.relaxed or shape
        if at_last.suitable.capacity < shape.procs:
            return Ticket(shape, never_fits(self.machine, at_last))
        hold: reasons.Reason | None = None
        if job.held or (self.has_conditions and keeps_out(job.conditions)):
            self.profiles.in_use.holds = True
            hold = reasons.Held(slurm="JobHeldUser") if job.held else reasons.NextPoll(slurm="None")
        return Ticket(shape, over_limit_alone(shape.limits) if profile.tallies else None, hold=hold)

    def _shape(self, job: Job, profile: Profile, walltime: int, mem: int) -> Shape:
        granted = profile.entitlements
        suitable = self.demands.suitable(job, granted, mem)
        confined_to = job.reservation or (granted.confined_to.value if granted.confined_to else None)
        if confined_to:
            confined_to = reservation_meant(confined_to, self.reservation_names)
        admitted = (
            self._access(granted, self._size(job, walltime, mem), confined_to) if self.policy.standing else ()
        )
        nodes, gres = _nodes_asked(job), job.gres + job.needs.licences
        key = (profile, suitable, job.procs, walltime, nodes, mem, gres, admitted, confined_to)
        if shape := self.shapes.get(key):
            return shape
        equivalents: float = job.procs
        if mem and self.machine.total_mem:
            equivalents = max(equivalents, mem / self.machine.total_mem * self.machine.total_procs)
        node_formula = granted.node_formula.value if granted.node_formula else None
        footprint = (suitable, job.procs, walltime, granted.credentials, admitted, confined_to, node_formula)
        shape = self.shapes[key] = Shape(*footprint, profile, nodes, mem, gres, equivalents)
        if profile.tallies:
            shape.limits = self.limits.of(shape)
        if suitable.arranged and (across_sets := self.demands.relaxed(suitable)):
            self.has_conditions = self.profiles.in_use.holds = True
            shape.relaxed = self.shapes[across_sets, key] = attrs.evolve(shape, suitable=across_sets)
        return shape

    def _access(self, granted: Entitlements, size: JobSize, named: str | None) -> tuple[Access, ...]:
        key = (granted.memberships, granted.flags, named, self.admits_by_size and size)
        if key not in self.admitted:
            self.admitted[key] = tuple(
                _access_to(reservation, granted, size, named) for reservation in self.policy.standing
            )
        return self.admitted[key]


def _access_to(
    reservation: StandingReservation, granted: Entitlements, size: JobSize, named: str | None
) -> Access:
    allowed = (
        Access(0) if reservation.by_name and named != reservation.name else access(reservation, granted, size)
    )
    if (
        reservation.rollback
        and allowed.max_overlap is not None
        and allowed.max_overlap < reservation.rollback.value
    ):
        return Access(reservation.rollback.value, affinity=0)
    return allowed


def _nodes_asked(job: Job) -> int:
    return job.nodes or (-(-job.procs // job.ppn) if job.ppn else 0)
