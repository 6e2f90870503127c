"""What happens to a job before its credentials are judged: its queue, its templates and its traits."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import attrs

from moabsim.policy.admission import entitlements, route, routes_by_size
from moabsim.policy.moab.templates import Candidate, applied, templates_for
from moabsim.policy.model import Credential, Credentials, Kind, Policy, config_of
from moabsim.policy.model.entitlements import (
    ARRAY_MEMBER,
    ATTRIBUTE,
    NO_TRAITS,
    PARTITION,
    RESOURCE,
    TEMPLATE,
    WAITS_FOR_PLACE,
    JobSize,
    Refusal,
    Traits,
)
from moabsim.workload.dependencies import array_of
from moabsim.workload.model import Job, node_count


class Submitted(NamedTuple):
    job: Job  # with what the policy fills in or changes
    traits: Traits = NO_TRAITS
    refusal: Refusal | None = None


class Submissions:
    """Unless it is `needed`, every job passes as it is."""

    def __init__(self, policy: Policy, largest_node: int) -> None:
        self.policy = policy
        self.largest_node = largest_node
        configs = policy.credentials.values()
        self.counts_arrays = any(config.array_limit for config in configs)
        self.by_class = any(config.default_gres or config.excluded_features for config in configs)
        self.attributes = {name.upper() for name in policy.attribute_features.value}
        self.resources = {name for kind, name in policy.priority.points if kind == RESOURCE}
        self.by_partition = any(top.partition for top in policy.tree.children(""))
        changes_jobs = policy.queues or policy.templates or self.by_class
        self.needed = bool(
            changes_jobs or self.counts_arrays or self.attributes or self.resources or self.by_partition
        )
        self._routes: dict[Hashable, Credentials] = {}
        self._flags: dict[Credentials, frozenset[str]] = {}

    def distinction(self, job: Job) -> Hashable:
        """What `of` looks at besides a job's credentials and what it asks for."""
        return job.running or job.recorded_start is not None, self.counts_arrays and _is_in_array(job)

    def of(self, job: Job, *, accepted: bool = False, full: Sequence[str] = ()) -> Submitted:
        """A job is `accepted` if it comes from the scheduler's own log or listing."""
        traits: set[Credential] = set()
        refusal = None
        if self.policy.queues:
            job, refusal = self._enqueue(job, traits, full, accepted=accepted)
        if self.policy.templates and not (refusal and refusal.rejects):
            job = self._apply_templates(job, traits)
        if self.by_class:
            job = self._with_class_settings(job)
        return Submitted(job, frozenset(traits).union(self._traits(job)), refusal)

    def overflow(self, job: Job, first: Submitted, *, accepted: bool = False) -> Iterator[Submitted]:
        """What a routed job becomes if its first destination is full, then its second, and so on."""
        full: list[str] = []
        while WAITS_FOR_PLACE in first.traits and first.job.job_class not in full and not first.refusal:
            full.append(first.job.job_class)
            first = self.of(job, accepted=accepted, full=full)
            if not first.refusal and first.job.job_class not in full:
                yield first

    def _traits(self, job: Job) -> Iterator[Credential]:
        if self.counts_arrays and _is_in_array(job):
            yield ARRAY_MEMBER
        if self.by_partition and job.partition:
            yield PARTITION, job.partition
        features = {*job.features, *(name for part in job.needs.parts for name in part.features)}
        yield from ((ATTRIBUTE, name) for name in self.attributes.intersection(map(str.upper, features)))
        yield from (
            (RESOURCE, name) for name, _ in (*job.gres, *job.needs.licences) if name in self.resources
        )

    def _apply_templates(self, job: Job, traits: set[Credential]) -> Job:
        credentials = self._routed(job)
        if credentials not in self._flags:
            self._flags[credentials] = entitlements(self.policy, credentials).attributes
        candidate = Candidate(job, credentials, self._size(job), self._flags[credentials])
        defaults, forced = templates_for(self.policy, candidate)
        for template in defaults:
            job = applied(template, job, forced=False)
        for template in forced:
            job = applied(template, job, forced=True)
        traits.update((TEMPLATE, each.name) for each in (*defaults, *forced) if each.flags or each.priority)
        return job

    def _with_class_settings(self, job: Job) -> Job:
        job_class = self._routed(job).job_class
        if not job_class:
            return job
        config = config_of(self.policy, (Kind.CLASS, job_class))
        if config.default_gres:
            job = attrs.evolve(job, gres=tuple((dict(config.default_gres.value) | dict(job.gres)).items()))
        if config.excluded_features:
            shunned = (*job.needs.not_features, *config.excluded_features.value)
            job = attrs.evolve(job, needs=job.needs._replace(not_features=shunned))
        return job

    def _routed(self, job: Job) -> Credentials:
        """A job that is refused keeps the credentials that it asked for."""
        asked, size = credentials_of(job), self._size(job)
        key = (asked, routes_by_size(self.policy) and size)
        if key not in self._routes:
            routed = route(self.policy, asked, size)
            self._routes[key] = asked if isinstance(routed, Refusal) else routed
        return self._routes[key]

    def _enqueue(
        self, job: Job, traits: set[Credential], full: Sequence[str], *, accepted: bool
    ) -> tuple[Job, Refusal | None]:
        from moabsim.policy.torque.routing import Progress, enqueue, routing_walltime

        queues = self.policy.queues
        assert queues is not None
        started = job.running or job.recorded_start is not None
        progress = Progress.STARTED if started else Progress.ACCEPTED if accepted else Progress.NEW
        if not (job.walltime or progress) and (walltime := routing_walltime(queues, job.job_class)):
            job = attrs.evolve(job, walltime=walltime)
        queue, refusal, passed_on = enqueue(queues, credentials_of(job), self._size(job), progress, full)
        if (progress or passed_on) and (queues.places or (queue and queue.places)):
            traits.add(WAITS_FOR_PLACE)
        if queue is None:
            return job, refusal
        # Torque's own records hold the memory that it filled in.
        mem = job.mem or (queue.default_mem.value if queue.default_mem and not progress else 0)
        return attrs.evolve(job, job_class=queue.name, mem=mem), refusal

    def _size(self, job: Job) -> JobSize:
        return JobSize(job.procs, node_count(job, self.largest_node), job.walltime, job.mem, job.ppn)


def _is_in_array(job: Job) -> bool:
    return bool(job.conditions.array or array_of(job.id))


def credentials_of(job: Job) -> Credentials:
    return Credentials(job.user, job.group, job.account, job.qos, job.job_class)
