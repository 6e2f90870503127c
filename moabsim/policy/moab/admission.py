"""What is decided once, at submission: a job's credentials, and whether it may have them."""

from collections.abc import Sequence

from moabsim.policy.dialect import Behaviour
from moabsim.policy.moab import grants
from moabsim.policy.moab.entitling import Entitling, first_set
from moabsim.policy.model import (
    Credentials,
    Kind,
    Policy,
    config_of,
)
from moabsim.policy.model.basics import KINDS
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.entitlements import (
    NO_TRAITS,
    Entitlements,
    Ground,
    JobSize,
    Refusal,
    Traits,
)
from moabsim.policy.model.entitlements import broken_bound as broken_bound


def route(policy: Policy, asked: Credentials, size: JobSize) -> Credentials | Refusal:
    """The credentials under which a job runs, with defaults filled in and its class remapped."""
    if not asked.job_class:
        named = first_set(config.default_class for _, config in grants.holders(policy, asked))
        asked = asked._replace(job_class=named.value if named else "")
    if policy.remap_class is None or asked.job_class != policy.remap_class.value:
        return _admit(policy, asked)
    for job_class in policy.remap_targets.value:
        admitted = _admit(policy, asked._replace(job_class=job_class))
        bounds = config_of(policy, (Kind.CLASS, job_class)).bounds.values()
        if isinstance(admitted, Credentials) and not broken_bound(bounds, size):
            return admitted
    tried = ", ".join(policy.remap_targets.value) or "there are none"
    message = (
        f"class {asked.job_class} passes its jobs on, and none of those classes takes this one ({tried})"
    )
    return Refusal(message, policy.remap_targets.span or policy.remap_class.span)


def _admit(policy: Policy, asked: Credentials) -> Credentials | Refusal:
    if not asked.account:
        configs = [config for _, config in grants.holders(policy, asked)] + grants.tree_configs(policy, asked)
        named = first_set(config.default_account for config in configs)
        asked = asked._replace(account=named.value if named else "")
    qos = _qos(policy, asked)
    if isinstance(qos, Refusal):
        return qos
    credentials = asked._replace(qos=qos)
    return _account_refusal(policy, credentials) or _class_refusal(policy, credentials) or credentials


def _qos(policy: Policy, asked: Credentials) -> str | Refusal:
    if policy.qos_open:
        return asked.qos
    # Every real job has a user and a group, so one whose log omits them still gets DEFAULT's grants.
    asked = asked._replace(user=asked.user or DEFAULT, group=asked.group or DEFAULT)
    permitted = grants.permitted_qos(policy, asked)
    if asked.qos and grants.allows(permitted, asked.qos):
        return asked.qos
    default = grants.default_qos(policy, asked, permitted)
    if policy.dialect.has(Behaviour.FORBIDDEN_QOS_REPLACED):
        return default or ""
    if default is not None and not asked.qos:
        return default
    offer = ", ".join(name for name in permitted.names if name != DEFAULT)
    message = f"the job may not use QOS {asked.qos or DEFAULT}; " + (
        f"it may use {offer}" if offer else "no QLIST, QDEF or MEMBERULIST grants it one"
    )
    return Refusal(message, permitted.span or config_of(policy, (Kind.QOS, asked.qos)).span, Ground.QOS)


def _account_refusal(policy: Policy, credentials: Credentials) -> Refusal | None:
    if not credentials.account:
        return None
    if members := config_of(policy, (Kind.ACCOUNT, credentials.account)).members:
        allowed, span = _lists(members.value, credentials.user), members.span
    elif policy.enforce_accounts.value:
        configs = [config for _, config in grants.holders(policy, credentials)]
        configs += grants.tree_configs(policy, credentials)
        names = [name for config in configs if config.account_list for name in config.account_list.value]
        names += [config.default_account.value for config in configs if config.default_account]
        allowed, span = _lists(names, credentials.account), policy.enforce_accounts.span
    else:
        return None
    message = f"user {credentials.user} may not use account {credentials.account}"
    return None if allowed else Refusal(message, span, Ground.ACCOUNT)


def _class_refusal(policy: Policy, credentials: Credentials) -> Refusal | None:
    if not credentials.job_class:
        return None
    config = config_of(policy, (Kind.CLASS, credentials.job_class))
    if config.excluded_users and credentials.user in config.excluded_users.value:
        message = f"class {credentials.job_class} shuts out user {credentials.user}"
        return Refusal(message, config.excluded_users.span)
    for kind, name in zip(KINDS, credentials, strict=True) if config.required else ():
        if (required := config.required.get(kind)) and not _lists(required.value, name):
            message = f"class {credentials.job_class} is only for {kind} {', '.join(required.value)}"
            return Refusal(message, required.span)
    return None


def _lists(names: Sequence[str], name: str) -> bool:
    return name in names or not grants.ALL.isdisjoint(names)


def entitlements(policy: Policy, credentials: Credentials, traits: Traits = NO_TRAITS) -> Entitlements:
    """All that the policy grants to, and demands of, the jobs with the credentials that `route` gave."""
    return Entitling(policy).of(credentials, traits)
