"""The credentials that a policy names anywhere, whether or not they have a line of their own."""

from collections.abc import Iterable, Iterator

from moabsim.catalog.spelling import did_you_mean, nearest
from moabsim.diagnostics import InputError
from moabsim.policy.moab.grants import ALL
from moabsim.policy.model import Credential, Credentials, Kind, Policy
from moabsim.policy.model.credentials import DEFAULT, CredentialConfig
from moabsim.policy.model.standing import IsMember

_NAMES_OFFERED = 12


def mentioned(policy: Policy, jobs: Iterable[Credentials] = ()) -> dict[Kind, list[str]]:
    """In order of name, with those that `jobs` have. DEFAULT and ALL stand for others, and are left out."""
    members = {*_members(policy), *(member for job in set(jobs) for member in zip(Kind, job, strict=True))}
    return {kind: sorted({name for of, name in members if of == kind} - {"", DEFAULT, *ALL}) for kind in Kind}


def refuse_unknown(member: Credential, known: dict[Kind, list[str]]) -> None:
    """A name that occurs nowhere is taken for a misspelling."""
    kind, name = member
    names = known[Kind(kind)]
    if name == DEFAULT or name in names:
        return
    label = "QOS" if kind == Kind.QOS else kind
    help = did_you_mean(nearest(name, names))
    if not help:
        more = ", ..." if len(names) > _NAMES_OFFERED else ""
        help = f"they name {', '.join(names[:_NAMES_OFFERED]) or f'no {label} at all'}{more}"
    raise InputError(f"neither the policy nor any job names {label} {name!r}", help=help)


def _members(policy: Policy) -> Iterator[Credential]:
    yield from policy.credentials
    for config in policy.credentials.values():
        yield from _referred_to(config)
    yield from ((Kind.QOS, name) for bucket in policy.buckets for name in bucket.qos.value or ())
    yield from ((Kind.CLASS, name) for name in policy.remap_targets.value)
    tests = [entry.test for entry in policy.access_entries]
    yield from ((test.kind, test.name) for test in tests if isinstance(test, IsMember))
    yield from ((branch.kind, branch.name) for branch in policy.tree.branches.values() if branch.parent)
    for branch in policy.tree.branches.values():
        yield from _referred_to(branch.config)
    for template in policy.templates.values():
        yield from ((kind, name) for kind, names in template.credentials.items() for name in names.value)
    if slurm := policy.accounting:
        tables = {
            Kind.USER: slurm.users,
            Kind.ACCOUNT: slurm.accounts,
            Kind.QOS: slurm.qos,
            Kind.CLASS: slurm.partitions,
        }
        yield from ((kind, name) for kind, names in tables.items() for name in names)


def _referred_to(config: CredentialConfig) -> Iterator[Credential]:
    defaults = {
        Kind.QOS: config.default_qos,
        Kind.ACCOUNT: config.default_account,
        Kind.CLASS: config.default_class,
    }
    yield from ((kind, default.value) for kind, default in defaults.items() if default)
    lists = [(Kind.ACCOUNT, config.account_list), (Kind.USER, config.members), *config.required.items()]
    yield from ((kind, name) for kind, names in lists if names for name in names.value)
    yield from ((Kind.QOS, name) for name in (config.qos_list.names if config.qos_list else ()))
