"""Judges each submission once: its credentials, its shape, and whether it could ever start."""

from collections.abc import Hashable, Sequence
from math import gcd
from operator import attrgetter

from moabsim.diagnostics import Notice
from moabsim.policy.admission import route, routes_by_size
from moabsim.policy.entitlements import Entitlements, JobSize, Refusal, broken_bound
from moabsim.policy.model import Credentials, NodeMatch, Policy
from moabsim.policy.nodes import DEFAULT_FORMULAS, class_hosts
from moabsim.policy.slurm.names import slurm_name
from moabsim.policy.standing import Access, access
from moabsim.sim import reasons
from moabsim.sim.jobs.counting import Counting
from moabsim.sim.jobs.limits import LimitTable, over_limit_alone
from moabsim.sim.jobs.profiles import Profiles
from moabsim.sim.jobs.shapes import Profile, Shape, Ticket
from moabsim.sim.jobs.shortage import never_fits
from moabsim.sim.nodes.machine import MEMORY, Machine
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.request import NodeRequest, SuitableNodes, suitable_nodes
from moabsim.sim.nodes.scores import NodeScores
from moabsim.workload.model import Cluster, Job

_asked_credentials = attrgetter("user", "group", "account", "qos", "job_class")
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
        self.profiles = Profiles(policy, cluster)
        self.limits = LimitTable(self.profiles, machine, counting)
        allocation = policy.allocation.value
        self.node_scores = NodeScores(machine, allocation) if allocation in DEFAULT_FORMULAS else None
        self.unknown_resources: set[str] = set()
        self.suitable: dict[Hashable, SuitableNodes] = {}
        self.shapes: dict[Hashable, Shape] = {}
        self.hosts: dict[str, int] = {}

    def admit(self, jobs: Sequence[Job]) -> list[Ticket]:
        """It may be called at any time; a state that takes such a job must then count its tallies again."""
        numbers: dict[Hashable, int] = {}
        number_of = numbers.setdefault
        # With no walltime the runtime stands in for it, and so tells jobs apart.
        kinds = [
            number_of(_submission(job) if job.walltime else (_submission(job), job.runtime), len(numbers))
            for job in jobs
        ]
        numbers.clear()
        samples = list(dict(zip(kinds, jobs, strict=True)).values())
        routed = self._route(samples)
        if widened := self.profiles.add(dict.fromkeys(credentials for credentials, _ in routed)):
            for shape in self.shapes.values():
                if shape.profile in widened:
                    shape.limits = self.limits.of(shape)
        of = self.profiles.of
        tickets = [self._ticket(job, of[held], no) for job, (held, no) in zip(samples, routed, strict=True)]
        return [tickets[kind] for kind in kinds]

    def notices(self) -> list[Notice]:
        if not self.unknown_resources:
            return []
        message = (
            f"Jobs ask for {', '.join(sorted(self.unknown_resources))}, which neither the nodes nor the "
            "policy declare. Those requests hold no job back."
        )
        return [Notice("undeclared-resource", message)]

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
        nodes = _nodes_asked(job) or -(-job.procs // self.machine.largest_node)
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
        if shape.suitable.capacity < shape.procs:
            return Ticket(shape, never_fits(self.machine, shape))
        self.profiles.in_use.holds |= job.held
        hold = reasons.Held(slurm="JobHeldUser") if job.held else None
        return Ticket(shape, over_limit_alone(shape.limits) if profile.tallies else None, hold=hold)

    def _shape(self, job: Job, profile: Profile, walltime: int, mem: int) -> Shape:
        granted = profile.entitlements
        suitable = self._suitable(job, granted, mem)
        confined_to = job.reservation or (granted.confined_to.value if granted.confined_to else None)
        admitted = (
            self._access(granted, self._size(job, walltime, mem), confined_to) if self.policy.standing else ()
        )
        nodes = _nodes_asked(job)
        key = (profile, suitable, job.procs, walltime, nodes, mem, job.gres, admitted, confined_to)
        if shape := self.shapes.get(key):
            return shape
        equivalents: float = job.procs
        if mem and self.machine.total_mem:
            equivalents = max(equivalents, mem / self.machine.total_mem * self.machine.total_procs)
        node_formula = granted.node_formula.value if granted.node_formula else None
        footprint = (suitable, job.procs, walltime, granted.credentials, admitted, confined_to, node_formula)
        shape = self.shapes[key] = Shape(*footprint, profile, nodes, mem, job.gres, equivalents)
        if profile.tallies:
            shape.limits = self.limits.of(shape)
        return shape

    def _access(self, granted: Entitlements, size: JobSize, named: str | None) -> tuple[Access, ...]:
        return tuple(
            Access(0)
            if reservation.by_name and named != reservation.name
            else access(reservation, granted, size)
            for reservation in self.policy.standing
        )

    def _suitable(self, job: Job, granted: Entitlements, mem: int) -> SuitableNodes:
        sized = job.procs if mem or job.gres or job.nodes or job.ppn > job.procs else 0
        key = (granted.credentials, job.features, job.ppn, job.nodes, mem, job.gres, job.partition, sized)
        if not (suitable := self.suitable.get(key)):
            request = self._request(job, granted, mem)
            suitable = self.suitable.get(request) or suitable_nodes(self.machine, request)
            self.suitable[key] = self.suitable[request] = suitable
        return suitable

    def _request(self, job: Job, granted: Entitlements, mem: int) -> NodeRequest:
        match = self.policy.node_match.value
        chunk = min(job.ppn, job.procs) or (-(-job.procs // job.nodes) if job.nodes else 0)
        needs = [(MEMORY, mem)] if mem and self.machine.total_mem else []
        tasks = job.procs
        for name, count in job.gres:
            if count and name in self.machine.gres_names:
                needs.append((name, count))
                tasks = gcd(tasks, count)  # a unit is not split between nodes
            elif count and all(limit.resource != name for limit in self.profiles.global_limits):
                self.unknown_resources.add(name)
        return NodeRequest(
            features=tuple(sorted({*(job.features or granted.default_features), *granted.features})),
            hosts=self._hosts(granted.credentials.job_class),
            partitions=self._partitions(granted, job.partition),
            chunk=chunk or job.procs // tasks,
            one_chunk_each=bool(chunk) and NodeMatch.EXACTNODE in match,
            exact_size=bool(job.ppn) and NodeMatch.EXACTPROC in match,
            needs=tuple((name, n // gcd(n, job.procs), job.procs // gcd(n, job.procs)) for name, n in needs),
            access=granted.node_access.value,
        )

    def _hosts(self, job_class: str) -> int:
        if job_class not in self.hosts:
            listed = class_hosts(self.policy, job_class)
            names = list(self.machine.numbers)
            self.hosts[job_class] = self.machine.named(listed.value.select(names)) if listed else ALL_NODES
        return self.hosts[job_class]

    def _partitions(self, granted: Entitlements, asked: str) -> tuple[str, ...]:
        allowed = [
            name
            for name in self.machine.by_partition
            if asked in ("", name) and (not granted.partitions or name in granted.partitions.value)
        ]
        return tuple(sorted(allowed, key=lambda name: name != granted.default_partition))


def _nodes_asked(job: Job) -> int:
    return job.nodes or (-(-job.procs // job.ppn) if job.ppn else 0)
