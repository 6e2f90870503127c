"""Judges each submission once: its credentials, its shape, and whether it could ever start."""

from collections.abc import Hashable, Sequence
from math import ceil, gcd
from operator import attrgetter

from moabsim.diagnostics import Notice
from moabsim.policy.dialect import Behaviour
from moabsim.policy.entitlements import Entitlements, JobSize, Refusal
from moabsim.policy.moab.admission import broken_bound, route, routes_by_size
from moabsim.policy.model import Credentials, Measure, NodeMatch, Policy, Stage
from moabsim.policy.nodes import class_hosts
from moabsim.policy.standing import Access, access
from moabsim.sim import reasons
from moabsim.sim.constant import Constant
from moabsim.sim.jobs.profiles import Profiles
from moabsim.sim.jobs.shapes import Check, Shape, Ticket
from moabsim.sim.jobs.shortage import never_fits
from moabsim.sim.jobs.tallies import DWINDLING
from moabsim.sim.nodes.machine import EXCLUSIVE_ACCESS, MEMORY, Machine
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.request import Demand, Request, demand_for
from moabsim.sim.options import HARD, SOFT
from moabsim.workload.model import Cluster, Job

_asked_credentials = attrgetter("user", "group", "account", "qos", "job_class")
_submission = attrgetter(
    *("user", "group", "account", "qos", "job_class", "procs", "walltime"),
    *("ppn", "nodes", "mem", "features", "gres", "partition", "reservation", "held"),
)


class Intake(Constant):
    def __init__(self, policy: Policy, cluster: Cluster, machine: Machine, jobs: Sequence[Job]) -> None:
        self.policy = policy
        self.machine = machine
        self.as_asked = policy.dialect.has(Behaviour.NODES_AS_ASKED)
        self.as_placed = policy.dialect.has(Behaviour.NODES_AS_PLACED)
        self.unknown_resources: set[str] = set()
        self.demands: dict[Hashable, Demand] = {}
        self.shapes: dict[Hashable, Shape] = {}
        self.limited_shapes: dict[Hashable, Shape] = {}  # one of those that count alike against limits
        self.hosts: dict[str, int] = {}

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
        self.profiles = Profiles(
            policy, cluster, machine, dict.fromkeys(credentials for credentials, _ in routed)
        )
        self.charges_time = any(pool.measure in DWINDLING for pool in self.profiles.pools)
        tickets = [self._ticket(job, *verdict) for job, verdict in zip(samples, routed, strict=True)]
        self.tickets = [tickets[kind] for kind in kinds]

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

    def _ticket(self, job: Job, credentials: Credentials, refusal: Refusal | None) -> Ticket:
        rights = self.profiles.rights[credentials]
        walltime = (
            job.walltime or (rights.default_walltime and rights.default_walltime.value) or job.runtime or 1
        )
        mem = job.mem or (rights.default_mem.value * job.procs if rights.default_mem else 0)
        shape = self._shape(job, rights, walltime, mem)
        if refusal := refusal or rights.hold:
            denial = reasons.NotPermitted(message=refusal.message, span=refusal.span, slurm=refusal.slurm)
            return Ticket(shape, credentials, denial, refusal.rejects)
        if rights.bounds:
            # A submission is judged by what it asks for, and a waiting job by what it would be given.
            asked, given = (
                self._size(job, walltime, mem, n) for n in (job.procs, self._procs_counted(shape))
            )
            rejecting = (bound for bound in rights.bounds if bound.rejects)
            holding = (bound for bound in rights.bounds if not bound.rejects)
            if broken := broken_bound(rejecting, asked) or broken_bound(holding, given):
                bound, wanted = broken
                outside = reasons.OutOfBounds(bound=bound, wanted=wanted, span=bound.span, slurm=bound.slurm)
                return Ticket(shape, credentials, outside, bound.rejects)
        if shape.demand.capacity < shape.procs:
            return Ticket(shape, credentials, never_fits(self.machine, shape))
        if job.held:
            return Ticket(shape, credentials, reasons.Held(slurm="JobHeldUser"))
        return Ticket(shape, credentials, _over_limit_alone(shape) if shape.charges else None)

    def _shape(self, job: Job, rights: Entitlements, walltime: int, mem: int) -> Shape:
        profile = self.profiles.of[rights.credentials]
        demand = self._demand(job, rights, mem)
        confined_to = job.reservation or (rights.confined_to.value if rights.confined_to else None)
        admitted = (
            self._access(rights, self._size(job, walltime, mem), confined_to) if self.policy.standing else ()
        )
        nodes = _nodes_asked(job)
        key = (profile, demand, job.procs, walltime, nodes, mem, job.gres, admitted, confined_to)
        if shape := self.shapes.get(key):
            return shape
        equivalents: float = job.procs
        if mem and self.machine.total_mem:
            equivalents = max(equivalents, mem / self.machine.total_mem * self.machine.total_procs)
        shape = Shape(profile, demand, job.procs, walltime, nodes, mem, equivalents, admitted, confined_to)
        if profile.pools:
            charged_as = (profile, demand, job.procs, nodes, mem, job.gres, self.charges_time and walltime)
            if like := self.limited_shapes.get(charged_as):
                shape.charges, shape.active, shape.idle = like.charges, like.active, like.idle
                shape.submitted = like.submitted
            else:
                self._attach_limits(shape, job)
                self.limited_shapes[charged_as] = shape
        self.shapes[key] = shape
        return shape

    def _access(self, rights: Entitlements, size: JobSize, named: str | None) -> tuple[Access, ...]:
        return tuple(
            Access(0)
            if reservation.by_name and named != reservation.name
            else access(reservation, rights, size)
            for reservation in self.policy.standing
        )

    def _demand(self, job: Job, rights: Entitlements, mem: int) -> Demand:
        sized = job.procs if mem or job.gres or job.nodes or job.ppn > job.procs else 0
        key = (rights.credentials, job.features, job.ppn, job.nodes, mem, job.gres, job.partition, sized)
        if not (demand := self.demands.get(key)):
            request = self._request(job, rights, mem)
            demand = self.demands.get(request) or demand_for(self.machine, request)
            self.demands[key] = self.demands[request] = demand
        return demand

    def _request(self, job: Job, rights: Entitlements, mem: int) -> Request:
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
        return Request(
            features=tuple(sorted({*(job.features or rights.default_features), *rights.features})),
            hosts=self._hosts(rights.credentials.job_class),
            partitions=self._partitions(rights, job.partition),
            chunk=chunk or job.procs // tasks,
            one_chunk_each=bool(chunk) and NodeMatch.EXACTNODE in match,
            exact_size=bool(job.ppn) and NodeMatch.EXACTPROC in match,
            needs=tuple((name, n // gcd(n, job.procs), job.procs // gcd(n, job.procs)) for name, n in needs),
            access=rights.node_access.value,
            tenants_matter=self.profiles.tenants_matter,
        )

    def _hosts(self, job_class: str) -> int:
        if job_class not in self.hosts:
            listed = class_hosts(self.policy, job_class)
            names = list(self.machine.numbers)
            self.hosts[job_class] = self.machine.named(listed.value.select(names)) if listed else ALL_NODES
        return self.hosts[job_class]

    def _partitions(self, rights: Entitlements, asked: str) -> tuple[str, ...]:
        allowed = [
            name
            for name in self.machine.by_partition
            if asked in ("", name) and (not rights.partitions or name in rights.partitions.value)
        ]
        return tuple(sorted(allowed, key=lambda name: name != rights.default_partition))

    def _fewest_nodes(self, shape: Shape) -> int:
        if self.as_asked:
            return shape.nodes
        return -(-shape.procs // max((offer for _, offer in shape.demand.idle_offers), default=shape.procs))

    def _procs_counted(self, shape: Shape) -> int:
        """Slurm counts every processor of the nodes that a job has to itself."""
        nodes = sum(shape.demand.areas)
        if not (self.as_placed and nodes and shape.demand.request.access in EXCLUSIVE_ACCESS):
            return shape.procs
        smallest = min(procs for procs, mask in self.machine.by_procs.items() if mask & nodes)
        return max(shape.procs, self._fewest_nodes(shape) * smallest)

    def _amount(self, shape: Shape, job: Job, pool: int) -> int:
        _, measure, resource = self.profiles.pools[pool]
        match measure:
            case Measure.JOB:
                return 1
            case Measure.PROC:
                return self._procs_counted(shape) if self.as_placed else shape.procs
            case Measure.NODE:
                return self._fewest_nodes(shape)
            case Measure.PE:
                return ceil(shape.equivalents)
            case Measure.PS:
                return self._procs_counted(shape) * shape.walltime
            case Measure.WC:
                return shape.walltime
            case Measure.MEM:
                return shape.mem
        return sum(count for name, count in job.gres if resource in (name, ""))

    def _attach_limits(self, shape: Shape, job: Job) -> None:
        amounts = {pool: self._amount(shape, job, pool) for pool in shape.profile.pools}
        shape.charges = tuple(amounts.items())
        checks: dict[Stage, tuple[list[Check], list[Check]]] = {stage: ([], []) for stage in Stage}
        for limit in (*shape.profile.rights.limits, *self.profiles.global_limits):
            pool = self.profiles.pool_of(limit)
            wanted = amounts[pool]
            if wanted or limit.measure not in (Measure.GRES, Measure.MEM):
                for tier, allowed in ((SOFT, limit.soft), (HARD, limit.hard)):
                    if allowed is not None:
                        checks[limit.stage][tier].append(Check(pool, allowed - wanted, wanted, limit))
        shape.active = tuple(map(tuple, checks[Stage.ACTIVE]))
        shape.idle = tuple(map(tuple, checks[Stage.IDLE]))
        shape.submitted = tuple(checks[Stage.SUBMITTED][HARD])


def _nodes_asked(job: Job) -> int:
    return job.nodes or (-(-job.procs // job.ppn) if job.ppn else 0)


def _over_limit_alone(shape: Shape) -> reasons.Reason | None:
    """A limit that keeps the job off both lists even when it has the cluster to itself."""
    for check in shape.active[HARD] + shape.idle[HARD]:
        if check.room < 0 and any(soft.room < 0 for soft in shape.active[SOFT] + shape.idle[SOFT]):
            return check.refusal(HARD, 0)
    return None
