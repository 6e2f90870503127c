"""What is decided once, at submission, whichever scheduler the policy is for."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from moabsim.policy.moab import admission as moab
from moabsim.policy.moab.entitling import Entitling
from moabsim.policy.model import Credentials, JobLimit, Limit, Policy
from moabsim.policy.model.entitlements import NO_TRAITS, Entitlements, JobSize, Refusal, Traits
from moabsim.policy.model.slurm_rules import SlurmBound, SlurmLimit


class Admission(Protocol):
    """What `moab.admission` and `slurm.admission` each provide."""

    def route(self, policy: Policy, asked: Credentials, size: JobSize) -> Credentials | Refusal: ...

    def entitlements(self, policy: Policy, credentials: Credentials) -> Entitlements: ...


def route(policy: Policy, asked: Credentials, size: JobSize) -> Credentials | Refusal:
    """The credentials under which a job runs, with defaults filled in and its class remapped."""
    return _admission(policy).route(policy, asked, size)


def entitlements(policy: Policy, credentials: Credentials, traits: Traits = NO_TRAITS) -> Entitlements:
    """All that the policy grants to, and demands of, the jobs with the credentials that `route` gave."""
    if traits:  # only a policy of Moab's gives any
        return moab.entitlements(policy, credentials, traits)
    return _admission(policy).entitlements(policy, credentials)


def entitling(policy: Policy) -> Callable[[Credentials, Traits], Entitlements]:
    """As `entitlements`, but quicker for many sets of credentials."""
    return partial(entitlements, policy) if policy.accounting else Entitling(policy).of


def routes_by_size(policy: Policy) -> bool:
    """Whether `route` looks at a job's size at all."""
    return policy.remap_class is not None


def reported_before(first: Limit | JobLimit, second: Limit | JobLimit | None) -> bool:
    """Whether a job that is past both is told of `first`. Only Slurm has such an order; a tie says no."""
    return (
        isinstance(first, SlurmLimit | SlurmBound)
        and isinstance(second, SlurmLimit | SlurmBound)
        and first.rank < second.rank
    )


def _admission(policy: Policy) -> Admission:
    if policy.accounting is None:
        return moab
    from moabsim.policy.slurm import admission as slurm  # a Moab policy need not wait for it to load

    return slurm
