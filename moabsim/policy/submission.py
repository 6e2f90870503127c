"""What happens to a job before its credentials are judged: its queue, its templates and its traits."""

from collections.abc import Hashable
from typing import NamedTuple

import attrs

from moabsim.policy.model import Credentials, Member, Policy
from moabsim.policy.model.entitlements import NO_TRAITS, WAITS_FOR_PLACE, JobSize, Refusal, Traits
from moabsim.workload.model import Job


class Submission(NamedTuple):
    job: Job  # with what the policy fills in or changes
    traits: Traits = NO_TRAITS
    refusal: Refusal | None = None


class Submissions:
    """Unless it is `needed`, every job passes as it is."""

    def __init__(self, policy: Policy, largest_node: int) -> None:
        self.policy = policy
        self.largest_node = largest_node
        self.needed = policy.queues is not None

    def distinction(self, job: Job) -> Hashable:
        """What `of` looks at besides a job's credentials and what it asks for."""
        return job.running or job.recorded_start is not None

    def of(self, job: Job, *, accepted: bool = False) -> Submission:
        """A job is `accepted` if it comes from the scheduler's own log or listing."""
        traits: set[Member] = set()
        refusal = None
        if self.policy.queues:
            job, refusal = self._enqueue(job, traits, accepted=accepted)
        return Submission(job, frozenset(traits), refusal)

    def _enqueue(self, job: Job, traits: set[Member], *, accepted: bool) -> tuple[Job, Refusal | None]:
        from moabsim.policy.torque.routing import Progress, enqueue

        queues = self.policy.queues
        assert queues is not None
        started = job.running or job.recorded_start is not None
        progress = Progress.STARTED if started else Progress.ACCEPTED if accepted else Progress.NEW
        queue, refusal, passed_on = enqueue(queues, _credentials(job), self._size(job), progress)
        if (progress or passed_on) and (queues.places or (queue and queue.places)):
            traits.add(WAITS_FOR_PLACE)
        if queue is None:
            return job, refusal
        # Torque's own records hold the memory that it filled in.
        mem = job.mem or (queue.default_mem.value if queue.default_mem and not progress else 0)
        return attrs.evolve(job, job_class=queue.name, mem=mem), refusal

    def _size(self, job: Job) -> JobSize:
        nodes = job.nodes or -(-job.procs // (job.ppn or self.largest_node))
        return JobSize(job.procs, nodes, job.walltime, job.mem, job.ppn)


def _credentials(job: Job) -> Credentials:
    return Credentials(job.user, job.group, job.account, job.qos, job.job_class)
