"""The CPUs and the memory that Slurm gives a job, as opposed to those that it asks for."""

from collections.abc import Collection, Iterator, Mapping
from math import lcm

import attrs

from moabsim.diagnostics import Notice
from moabsim.policy.model import Measure, Policy
from moabsim.policy.model.accounting import Accounting, Partition
from moabsim.policy.model.entitlements import Entitlements
from moabsim.sim.dialects.slurm.placement import OnAtMost, OnExactly, rounded_up
from moabsim.sim.jobs.demands import Demands
from moabsim.sim.nodes.machine import EXCLUSIVE_ACCESS, MEMORY, Machine
from moabsim.sim.nodes.masks import masks_by_key
from moabsim.sim.nodes.request import ALL_OF_IT, EACH_NODE, NodeRequest
from moabsim.workload.model import Counts, Job, Node


class SlurmDemands(Demands):
    def __init__(
        self, policy: Policy, accounting: Accounting, machine: Machine, global_resources: Collection[str]
    ) -> None:
        super().__init__(policy, machine, global_resources)
        self.accounting = accounting
        self.by_grain = _by_amount(machine, accounting.grains)
        self.by_task_grain = _by_amount(machine, accounting.task_grains)
        self.assumed: dict[str, Notice] = {}

    def notices(self) -> Iterator[Notice]:
        yield from super().notices()
        yield from self.assumed.values()

    def nodes_of_partition(self, name: str) -> int:
        return self._nodes_of_class(name)

    def widest_node(self, partition: str) -> int:
        """The processors of its largest node that is up; 0 if there is none."""
        nodes = self._nodes_of_class(partition) if partition in self.accounting.partitions else 0
        return max((procs for procs, mask in self.machine.by_procs.items() if mask & nodes), default=0)

    def given(self, job: Job, granted: Entitlements, partition: Partition) -> Job:
        """The job with Slurm's defaults filled in. One that has started has them already."""
        if job.recorded_start is None and not job.running:
            job = self._on_its_hosts(job)
            job = self._with_more_procs(self._with_memory(job, partition), granted, partition)
            job = self._with_all_gres(self._in_whole_cores(job, granted), granted)
        else:
            job = self._with_memory(job, partition)
        return attrs.evolve(job, mem=self._all_memory(job, granted))

    def _on_its_hosts(self, job: Job) -> Job:
        """Slurm adds nodes to those that a job names only if it must."""
        named = job.needs.with_hosts
        if not named or job.nodes > len(named):
            return job
        if self.machine.procs_of(self.machine.named(named)) < job.procs and not job.nodes:
            return job
        return attrs.evolve(job, nodes=len(named), needs=job.needs._replace(with_hosts=(), hosts=named))

    def _with_memory(self, job: Job, partition: Partition) -> Job:
        needs, sizing, tracked = job.needs, partition.sizing, self.accounting.tracks_memory
        if job.mem or needs.mem_per_node or needs.mem_per_proc or needs.all_mem:
            return job
        if sizing.mem_per_gpu and (gpus := dict(job.gres).get("gpu")):
            return attrs.evolve(job, mem=sizing.mem_per_gpu.value * gpus)
        if sizing.mem_per_proc:
            needs = needs._replace(mem_per_proc=sizing.mem_per_proc.value)
        elif sizing.mem_per_node:
            needs = needs._replace(mem_per_node=sizing.mem_per_node.value)
        elif not tracked.value:
            return job
        elif job.recorded_start is not None or job.recorded_reason or job.recorded_priority is not None:
            message = (
                "the jobs are listed without their memory, and there is no DefMemPerCPU, so memory holds no "
                "job back here, though it does in Slurm; list them again with their memory"
            )
            self.assumed["unlisted"] = Notice("slurm-memory-unlisted", message, tracked.span)
        else:
            message = (
                "a job that asks for no memory is given all of its nodes', so no other job can share them; "
                "DefMemPerCPU would give it less"
            )
            self.assumed["whole"] = Notice("slurm-default-memory", message, tracked.span)
            needs = needs._replace(all_mem=True)
        return attrs.evolve(job, needs=needs)

    def _with_more_procs(self, job: Job, granted: Entitlements, partition: Partition) -> Job:
        """DefCpuPerGPU and MaxMemPerCPU each call for a least number."""
        sizing, needs, nodes, least = partition.sizing, job.needs, job.nodes or 1, job.procs
        if sizing.procs_per_gpu and not needs.task_procs:
            least = max(least, sizing.procs_per_gpu.value * dict(job.gres).get("gpu", 0))
        if most := sizing.most_mem_per_proc and sizing.most_mem_per_proc.value:
            if needs.mem_per_proc > most:
                times = -(-needs.mem_per_proc // most)
                least = max(least, job.procs * times)
                needs = needs._replace(
                    mem_per_proc=-(-needs.mem_per_proc // times), task_procs=(needs.task_procs or 1) * times
                )
            elif not needs.mem_per_proc:
                least = max(least, nodes * -(-self._all_memory(job, granted) // nodes // most))
        if least == job.procs:
            return job
        ppn = job.ppn and -(-job.ppn * least // job.procs)
        return attrs.evolve(job, procs=least, ppn=ppn, nodes=job.nodes or int(job.procs == 1), needs=needs)

    def _in_whole_cores(self, job: Job, granted: Entitlements) -> Job:
        """Where its nodes differ in this, the rounding is left until it is placed."""
        if not (self.accounting.counts_grains and (self.accounting.grains or self.accounting.task_grains)):
            return job
        nodes, task, ppn, procs = self._nodes_for(job, granted), job.needs.task_procs or 1, job.ppn, job.procs
        if (padded := rounded_up(task, _shared_by(self.by_task_grain, nodes))) > task:
            task, ppn, procs = padded, ppn * padded // task, procs * padded // task
        grain = _shared_by(self.by_grain, nodes)
        if ppn:
            procs, ppn = -(-procs // ppn) * rounded_up(ppn, grain), rounded_up(ppn, grain)
        else:
            if task == procs or not grain % task:
                task = rounded_up(task, grain)
            procs = max(rounded_up(procs, grain), job.nodes * rounded_up(task, grain))
        needs = job.needs._replace(task_procs=task if task > 1 else 0)
        return attrs.evolve(job, procs=procs, ppn=ppn, needs=needs)

    def _with_all_gres(self, job: Job, granted: Entitlements) -> Job:
        """On nodes that it has to itself, a job is given every unit, of every type."""
        if not (job.gres and _has_whole_nodes(job, granted)):
            return job
        stocks, nodes = [dict(kind.gres) for kind in self._kinds_for(job, granted)], nodes_named(job)
        enough = [each for each in stocks if all(each.get(name, 0) * nodes >= n for name, n in job.gres)]
        if not enough:
            return job
        asked = {name.partition(":")[0] for name, n in job.gres if n}
        names = [name for name in enough[0] if name.partition(":")[0] in asked]
        given = ((name, nodes * min(each.get(name, 0) for each in enough)) for name in names)
        return attrs.evolve(job, gres=tuple((name, n) for name, n in given if n))

    def _all_memory(self, job: Job, granted: Entitlements) -> int:
        """What it counts for in limits, on the smallest nodes that suit it."""
        needs, nodes = job.needs, nodes_named(job)
        if job.mem and (job.running or job.recorded_start is not None):
            return job.mem
        if needs.all_mem:
            return nodes * min((kind.mem for kind in self._kinds_for(job, granted)), default=0)
        procs = job.procs
        if needs.mem_per_proc and _has_whole_nodes(job, granted):
            procs = max(procs, nodes * min((kind.procs for kind in self._kinds_for(job, granted)), default=0))
        return needs.mem_per_proc * procs or needs.mem_per_node * nodes or job.mem

    def _kinds_for(self, job: Job, granted: Entitlements) -> list[Node]:
        """One node of each make."""
        machine, suitable = self.machine, self._nodes_for(job, granted)
        return [machine.nodes[alike.bit_length() - 1] for alike in machine.alike if alike & suitable]

    def _nodes_for(self, job: Job, granted: Entitlements) -> int:
        machine = self.machine
        nodes = self._nodes_of_class(granted.credentials.job_class) & machine.with_features(job.features)
        return nodes & machine.named(job.needs.hosts) if job.needs.hosts else nodes

    def _request(self, job: Job, granted: Entitlements, mem: int) -> NodeRequest:
        request = super()._request(job, granted, mem)
        needs, task = job.needs, min(job.needs.task_procs or 1, job.procs)
        nodes = job.nodes or (-(-job.procs // job.ppn) if job.ppn else int(task == job.procs))
        each_node = dict(needs.gres_per_node)
        if nodes:
            each_node = {name: n // nodes for name, n in job.gres if not n % nodes} | each_node
        amounts = [need for need in request.needs if need[0] != MEMORY and need[0] not in each_node]
        if not (job.nodes or job.ppn):
            request = request._replace(chunk=min(job.procs, lcm(task, *(per for _, _, per in amounts))))
            request = _within_node_limits(request, job.procs, granted)
        elif not job.ppn and 1 < nodes < job.procs // task and job.procs < nodes * self.machine.largest_node:
            request = request._replace(
                chunk=task, one_chunk_each=False, least_nodes=nodes, arrangement=OnExactly()
            )
        amounts += [
            (name, n, EACH_NODE) for name, n in each_node.items() if n and name in self.machine.gres_names
        ]
        if self.accounting.tracks_memory.value:
            amounts += self._memory(job, request, nodes)
            if needs.mem_per_proc and _has_whole_nodes(job, granted):  # it gets that much for every CPU there
                kinds = ((alike, self.machine.nodes[alike.bit_length() - 1]) for alike in self.machine.alike)
                small = sum(alike for alike, node in kinds if 0 < node.mem < node.procs * needs.mem_per_proc)
                if request.hosts & ~small:
                    request = request._replace(hosts=request.hosts & ~small)
                else:
                    most = max((kind.procs for kind in self._kinds_for(job, granted)), default=1)
                    amounts[-1] = MEMORY, needs.mem_per_proc * most, EACH_NODE
        return request._replace(needs=tuple(amounts))

    def _sized(
        self, request: NodeRequest, procs: int, chunk: int, has_ppn: bool, mem: int, gres: Counts
    ) -> NodeRequest:
        return super()._sized(request, procs, chunk, has_ppn, mem * self.accounting.tracks_memory.value, gres)

    def _memory(self, job: Job, request: NodeRequest, nodes: int) -> list[tuple[str, int, int]]:
        needs = job.needs
        if needs.all_mem:
            return [(MEMORY, ALL_OF_IT, EACH_NODE)]
        if needs.mem_per_proc:
            alike = request.one_chunk_each or request.chunk == job.procs
            if alike and not self.accounting.counts_grains and any(request.chunk % g for g in self.by_grain):
                return [(MEMORY, needs.mem_per_proc * request.chunk, EACH_NODE)]  # none for an idle thread
            return [(MEMORY, needs.mem_per_proc, 1)]
        if not (each := needs.mem_per_node or (nodes and -(-job.mem // nodes))):
            return [need for need in request.needs if need[0] == MEMORY]
        # Memory that goes with the processors is quicker to count.
        if (request.one_chunk_each or request.chunk == job.procs) and not any(
            request.chunk % grain for grain in self.by_grain
        ):
            return [(MEMORY, each, request.chunk)]
        return [(MEMORY, each, EACH_NODE)]


def nodes_named(job: Job) -> int:
    """As Slurm counts a request: the fewest that it names."""
    return job.nodes or (-(-job.procs // job.ppn) if job.ppn else 1)


def _within_node_limits(request: NodeRequest, procs: int, granted: Entitlements) -> NodeRequest:
    """A job that names no number of nodes is spread over no more than its limits allow."""
    limits = (b.most for b in granted.bounds if b.measure is Measure.NODE and b.most)
    most = min(limits, default=procs)
    if most * request.chunk >= procs or (most >= request.hosts.bit_count() and request.hosts > 0):
        return request
    return request._replace(chunk=procs) if most == 1 else request._replace(arrangement=OnAtMost(most))


def _has_whole_nodes(job: Job, granted: Entitlements) -> bool:
    return granted.node_access.value in EXCLUSIVE_ACCESS or job.needs.access in EXCLUSIVE_ACCESS


def _by_amount(machine: Machine, amounts: Mapping[str, int]) -> dict[int, int]:
    return masks_by_key((amounts.get(name, 1), node) for name, node in machine.numbers.items())


def _shared_by(by_amount: Mapping[int, int], nodes: int) -> int:
    """1 if the nodes differ."""
    found = [amount for amount, mask in by_amount.items() if mask & nodes]
    return found[0] if len(found) == 1 else 1
