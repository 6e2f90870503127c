"""The size that Torque's queues give to a job that asks for none."""

import attrs

from moabsim.diagnostics import Notice
from moabsim.phrases import counted
from moabsim.policy.model.queues import Queues
from moabsim.policy.submission import credentials_of
from moabsim.policy.torque.routing import default_size
from moabsim.workload.model import Job, Workload
from moabsim.workload.readers.job_columns import add_up


def with_default_size(job: Job, queues: Queues | None) -> Job:
    if not (queues and job.unsized):
        return job
    if (size := default_size(queues, credentials_of(job), job.walltime, job.mem)) is None:
        return job
    sized = attrs.evolve(
        job,
        unsized=False,
        nodes=size.nodes,
        # These totals were worked out for one processor.
        mem=0 if job.mem in (job.needs.mem_per_proc, job.needs.mem_per_node) else job.mem,
        gres=() if job.gres == job.needs.gres_per_node else job.gres,
    )
    size.request.give_to(sized)
    add_up(sized)
    return sized


def with_default_sizes(workload: Workload, queues: Queues | None) -> Workload:
    if not queues or not (unsized := sum(job.unsized for job in (*workload.jobs, *workload.history))):
        return workload
    jobs = [with_default_size(job, queues) for job in workload.jobs]
    history = [with_default_size(job, queues) for job in workload.history]
    if not (sized := unsized - sum(job.unsized for job in (*jobs, *history))):
        return workload
    message = (
        f"No size given for {counted(sized, 'job')}: each takes its queue's default, or else its maximum. "
        "For any other job, a missing nodes or ppn counts as 1."
    )
    others = (notice for notice in workload.notices if notice.code != "no-procs")
    return attrs.evolve(workload, jobs=jobs, history=history, notices=(*others, Notice("no-procs", message)))
