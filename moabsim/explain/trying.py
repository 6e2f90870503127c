"""Adds to a source a job that is not submitted yet."""

from collections import Counter
from datetime import datetime

import attrs

from moabsim.diagnostics import InputError
from moabsim.explain.model import TRIED
from moabsim.sim.nodes.machine import DEFAULT_PARTITION
from moabsim.source.default_sizes import with_default_size
from moabsim.source.model import Source
from moabsim.times import local_instant
from moabsim.workload.model import Job
from moabsim.workload.typed_job import typed_job

_MONDAY_MORNING = datetime(2024, 1, 8, 8)  # as a scenario begins


def with_a_beginning(source: Source) -> Source:
    """A cluster with no jobs has no moment of its own."""
    if not any(not node.down for node in source.cluster.nodes):
        raise InputError(
            "no node is known to be up", help="give --nodes FILE, or a size as in --nodes 256x16"
        )
    if source.workload.jobs or source.workload.begin is not None:
        return source
    begin = local_instant(_MONDAY_MORNING, source.zone)
    return attrs.evolve(source, workload=attrs.evolve(source.workload, begin=begin), at=begin)


def with_tried(source: Source, typed: str, time: int) -> Source:
    workload = source.workload
    if not typed.strip():
        raise InputError(
            "--try describes no job", help="write it as in --try 'user=bob procs=8 walltime=48h'"
        )
    if any(job.id == TRIED for job in workload.jobs):
        raise InputError(f"a job here has the id {TRIED} already", help=f"ask about it with --job {TRIED}")
    slurm = source.policy.dialect.name == "slurm"
    job = typed_job(
        typed, submit=time, timezone=source.options.timezone, id=TRIED, workload=workload, slurm=slurm
    )
    job = with_default_size(job, source.policy.queues)
    if job.submit < time:
        raise InputError(
            "a job that is tried cannot be submitted before the moment explained", help="give --at"
        )
    if workload.from_scheduler and job.user and not job.group:  # nobody types it, but every real job has one
        groups = Counter(each.group for each in (*workload.jobs, *workload.history) if each.user == job.user)
        job.group = max(groups, key=groups.__getitem__, default="")
    job.partition = _partition(source, job)
    begin = workload.begin if workload.jobs else time
    return attrs.evolve(source, workload=attrs.evolve(workload, jobs=[*workload.jobs, job], begin=begin))


def _partition(source: Source, job: Job) -> str:
    """Where every job has a partition, the site gives one to a job that asks for none."""
    if not job.partition:
        others = Counter(each.partition for each in source.workload.jobs)
        given_to_all = source.workload.from_scheduler and "" not in others and not job.needs.partitions
        return max(others, key=others.__getitem__, default="") if given_to_all else ""
    known = {node.partition or DEFAULT_PARTITION for node in source.cluster.nodes}
    known |= {config.partition.value for config in source.policy.node_configs if config.partition}
    if job.partition not in known:
        raise InputError(
            f"no node is known to be in partition {job.partition}",
            help="for a queue, write class=; 'checknode --xml ALL' gives a node list with partitions",
        )
    return job.partition
