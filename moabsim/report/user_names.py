"""Every user whom an output might name, for those outputs that must not."""

from collections.abc import Iterator

from moabsim.policy.mentions import mentioned
from moabsim.policy.model import Kind, Policy
from moabsim.policy.model.credentials import DEFAULT
from moabsim.source.model import Source


def users_of(source: Source) -> list[str]:
    """Each once, those with jobs first. An access list may name users who have no job."""
    names = [job.user for job in (*source.workload.jobs, *source.workload.history)]
    names += [*mentioned(source.policy)[Kind.USER], *_only_listed(source.policy)]
    names += [name for event in source.events for name in event.users]
    return [name for name in dict.fromkeys(names) if name not in ("", "*", DEFAULT)]


def _only_listed(policy: Policy) -> Iterator[str]:
    """Those who are shut out, limited or given a reservation, or whom only Torque knows."""
    for config in policy.credentials.values():
        yield from config.excluded_users.value if config.excluded_users else ()
        yield from (key.per_name for key in config.limits if key.per is Kind.USER)
    yield from (each.owner[1] for each in policy.standing if each.owner and each.owner[0] == Kind.USER)
    if queues := policy.queues:
        for names in (queues.users, *(queue.access.get(Kind.USER) for queue in queues.by_name.values())):
            yield from (name.lstrip("+-").partition("@")[0] for name in (names.value if names else ()))
