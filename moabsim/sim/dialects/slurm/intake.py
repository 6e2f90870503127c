"""Slurm's submissions: their defaults, their choices of partition and QOS, and their listed priorities."""

from collections.abc import Sequence
from itertools import product

import attrs

from moabsim.policy.model import Credentials, Policy
from moabsim.policy.model.accounting import Partition
from moabsim.policy.model.entitlements import JobSize, Refusal, broken_bound
from moabsim.policy.slurm.admission import account_shut_out
from moabsim.policy.slurm.names import NODES_RESERVED, slurm_name
from moabsim.policy.slurm.resources import BILLING, CPU, MEMORY, NODE, billing, per_node
from moabsim.sim import reasons
from moabsim.sim.dialects.slurm.sizing import SlurmDemands, nodes_named
from moabsim.sim.jobs.counting import Counting
from moabsim.sim.jobs.dependencies import keeps_out
from moabsim.sim.jobs.intake import Intake
from moabsim.sim.jobs.shapes import Profile, Shape, Ticket
from moabsim.sim.nodes.machine import Machine
from moabsim.workload.model import Cluster, Job, node_count


class SlurmIntake(Intake):
    demands: SlurmDemands

    def __init__(
        self, policy: Policy, cluster: Cluster, machine: Machine, counting: Counting, begin: int
    ) -> None:
        super().__init__(policy, cluster, machine, counting)
        assert policy.accounting is not None
        self.accounting, self.begin = policy.accounting, begin
        cluster_wide = {*self.demands.global_resources, BILLING, MEMORY, NODE}
        self.demands = SlurmDemands(policy, policy.accounting, machine, cluster_wide)
        grains = policy.accounting.grains
        self.grains = {node: grains[name] for name, node in machine.numbers.items() if name in grains}
        self.listed: dict[str, int] = {}  # by job id: the priority that a listing of the queue gave it
        self.beyond_listed: dict[tuple[str, Credentials], int] = {}  # what another of its forms adds to that
        self.forms: dict[str, list[Ticket]] = {}  # by job id, as Slurm goes through them; refused ones too
        self.choices: dict[
            Shape, tuple[Shape, ...]
        ] = {}  # all the forms of a job that has several, best first

    def admit(self, jobs: Sequence[Job], *, accepted: bool = False) -> list[Ticket]:
        tickets = super().admit(jobs, accepted=accepted)
        choosing = [
            n for n, job in enumerate(jobs) if (job.needs.classes or job.needs.qoses) and not job.running
        ]
        forms = [_forms(jobs[number]) for number in choosing]
        judged = iter(super().admit([form for own in forms for form in own], accepted=accepted))
        for number, own in zip(choosing, forms, strict=True):
            each = [next(judged) for _ in own]
            self.forms[jobs[number].id] = self._by_tier(each)
            tickets[number] = self._with_choices(each)
        lanes: dict[Shape, list[int]] = {}
        for number, job in enumerate(jobs):
            if job.held and job.recorded_reason not in ("", "None") and tickets[number].hold:
                # Only the listing tells one kind of hold from another.
                tickets[number] = attrs.evolve(tickets[number], hold=reasons.Held(slurm=job.recorded_reason))
            if (
                job.recorded_priority
                and job.submit <= self.begin
                and (job.running or job.recorded_start is None)
            ):
                self.listed[job.id] = job.recorded_priority
                tickets[number] = self._in_a_lane(tickets[number], job.recorded_priority, lanes)
        return tickets

    def shut_out(self, shape: Shape) -> reasons.NotPermitted | None:
        """By its partition's list of accounts."""
        if denial := account_shut_out(self.accounting, shape.credentials):
            return reasons.NotPermitted(message=denial.message, span=denial.span, slurm=denial.slurm)
        return None

    def _with_choices(self, tickets: list[Ticket]) -> Ticket:
        usable = sorted(
            (ticket for ticket in tickets if not ticket.refusal), key=self._standing, reverse=True
        )
        if len(usable) < 2:
            return usable[0] if usable else (self._by_tier(tickets) or tickets[:1])[-1]
        self.profiles.in_use.holds = True
        return self._apart(usable[0], tuple(ticket.shape for ticket in usable), ())

    def _by_tier(self, tickets: list[Ticket]) -> list[Ticket]:
        """The forms that were accepted, as Slurm goes through them. The last leaves its reason."""
        accepted = (ticket for ticket in tickets if not ticket.rejected)
        return sorted(accepted, key=lambda ticket: -self._standing(ticket)[0])

    def _standing(self, ticket: Ticket) -> tuple[float, ...]:
        held = ticket.shape.credentials
        partition, qos = self.accounting.partitions[held.job_class], self.accounting.qos.get(held.qos)
        return partition.tier.value, qos.priority if qos else 0, partition.priority.value

    def _in_a_lane(self, ticket: Ticket, priority: int, lanes: dict[Shape, list[int]]) -> Ticket:
        """Jobs of one shape start oldest first, so they share it only if none outranks an older one."""
        lowest = lanes.setdefault(ticket.shape, [])
        lane = next((place for place, last in enumerate(lowest) if last >= priority), len(lowest))
        lowest[lane : lane + 1] = [priority]
        return self._apart(ticket, self.choices.get(ticket.shape, (ticket.shape,)), lane)

    def _apart(self, ticket: Ticket, shapes: tuple[Shape, ...], mark: object) -> Ticket:
        """The ticket, with copies of the shapes for those jobs alone that have this mark."""
        if (shapes, mark, 0) not in self.shapes:
            copies = tuple(attrs.evolve(shape) for shape in shapes)
            self.shapes |= {(shapes, mark, place): shape for place, shape in enumerate(copies)}
            if len(copies) > 1:
                self.choices |= dict.fromkeys(copies, copies)
        return attrs.evolve(ticket, shape=self.shapes[shapes, mark, 0])

    def _ticket(self, job: Job, profile: Profile, refusal: Refusal | None) -> Ticket:
        granted = profile.entitlements
        if partition := self.accounting.partitions.get(granted.credentials.job_class):
            job = self._with_every_resource(self.demands.given(job, granted, partition), partition)
            job.job_class = partition.name
        ticket = super()._ticket(job, profile, refusal)
        if isinstance(ticket.refusal, reasons.NeverFits) and partition:
            up = self.demands.nodes_of_partition(partition.name).bit_count()
            if up < partition.resources.get(NODE, 0):
                ticket.refusal = attrs.evolve(ticket.refusal, slurm=NODES_RESERVED)
        if partition and not ticket.rejected and reasons.limit_behind(ticket.refusal) in partition.capacity:
            ticket.refusal = self._too_large_as_asked(job, partition) or ticket.refusal
        # Slurm names a hold first, then any limit, and only then the partition's list of accounts.
        no_limit = ticket.refusal is None or isinstance(ticket.refusal, reasons.NeverFits)
        if no_limit and (denial := self.shut_out(ticket.shape)):
            ticket.refusal = denial
        if ticket.refusal and not ticket.rejected and (job.held or keeps_out(job.conditions)):
            self.profiles.in_use.holds = True
            ticket.hold = reasons.Held(slurm="JobHeldUser") if job.held else reasons.NextPoll(slurm="None")
        return ticket

    def _too_large_as_asked(self, job: Job, partition: Partition) -> reasons.OutOfBounds | None:
        """Against its partition's size, a job with nodes to itself counts only for the CPUs that it names."""
        if not (broken := broken_bound(partition.capacity, self._size(job, job.walltime, job.mem))):
            return None
        bound, wanted = broken
        return reasons.OutOfBounds(bound=bound, wanted=wanted, span=bound.span, slurm=slurm_name(bound))

    def _with_every_resource(self, job: Job, partition: Partition) -> Job:
        """Limits and fairshare count billing, memory and nodes as they count licences."""
        own = {MEMORY: job.mem, NODE: nodes_named(job)}
        amounts = {CPU: job.procs, **own, **dict(job.gres), **dict(job.needs.licences)}
        dearest = "max_tres" in self.accounting.multifactor.flags
        own[BILLING] = billing(partition, amounts, of_nodes=set(dict(job.gres)) if dearest else None)
        return attrs.evolve(job, needs=job.needs._replace(licences=(*job.needs.licences, *own.items())))

    def _size(self, job: Job, walltime: int, mem: int, procs: int = 0) -> JobSize:
        size = super()._size(job, walltime, mem, procs)
        if widest := self.demands.widest_node(job.job_class):
            size = attrs.evolve(size, nodes=node_count(job, widest))
        on_each = {name: -(-count // size.nodes) for name, count in job.gres} | dict(job.needs.gres_per_node)
        on_each[MEMORY] = job.needs.mem_per_node or -(-mem // size.nodes)
        each_node = ((per_node(name), count) for name, count in on_each.items())
        ppn = size.ppn or -(-size.procs // size.nodes) * bool(job.nodes) or job.needs.task_procs
        return attrs.evolve(size, ppn=ppn, gres=(*job.gres, *job.needs.licences, *each_node))


def _forms(job: Job) -> list[Job]:
    needs = job.needs._replace(classes=(), qoses=())
    pairs = product(job.needs.classes or [job.job_class], job.needs.qoses or [job.qos])
    return [attrs.evolve(job, job_class=partition, qos=qos, needs=needs) for partition, qos in pairs]
