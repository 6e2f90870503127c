"""Adds to a source a job that is not submitted yet."""

from collections import Counter
from datetime import datetime

import attrs

from moabsim.diagnostics import InputError
from moabsim.explain.model import TRIED
from moabsim.source.default_sizes import with_default_size
from moabsim.source.model import Source
from moabsim.times import local_instant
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
    job = typed_job(typed, submit=time, timezone=source.options.timezone, id=TRIED, workload=workload)
    job = with_default_size(job, source.policy.queues)
    if job.submit < time:
        raise InputError(
            "a job that is tried cannot be submitted before the moment explained", help="give --at"
        )
    if workload.from_scheduler and job.user and not job.group:  # nobody types it, but every real job has one
        groups = Counter(each.group for each in (*workload.jobs, *workload.history) if each.user == job.user)
        job.group = max(groups, key=groups.__getitem__, default="")
    begin = workload.begin if workload.jobs else time
    return attrs.evolve(source, workload=attrs.evolve(workload, jobs=[*workload.jobs, job], begin=begin))
