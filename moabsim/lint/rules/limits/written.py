"""The limits of a config: as they are written, and as they are in force."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from moabsim.lint.citing import last_settings
from moabsim.lint.context import Context, once_per_config
from moabsim.policy.model import Credential, Policy
from moabsim.policy.model.credentials import DEFAULT, CredentialConfig, LimitKey, LimitRule
from moabsim.policy.read.values import read_integer, read_walltime_total
from moabsim.policy.read.written import WrittenSetting

_LIMIT = re.compile(r"O?MAX\w+")
_VALUE = r"-?[0-9]+(?::[0-9]+)*|(?i:INFINITY)"
_PAIR = re.compile(f"({_VALUE})(?:,({_VALUE}))?")


class WrittenLimit(NamedTuple):
    """The numbers as they stand, before the scheduler makes what it does of 0 or of their order."""

    setting: WrittenSetting
    texts: tuple[str, ...]  # one, or soft and hard
    soft: int
    hard: int


@once_per_config
def written_limits(context: Context) -> list[WrittenLimit]:
    limits = []
    for each in last_settings(context):
        if not (each.known.type.endswith("-pair") and _LIMIT.fullmatch(each.name)):
            continue
        if match := _PAIR.fullmatch(each.text):
            texts = tuple(filter(None, match.groups()))
            read = read_walltime_total if each.known.type == "duration-pair" else read_integer
            soft, hard = read(texts[0], context.dialect), read(texts[-1], context.dialect)
            if soft is not None and hard is not None:
                limits.append(WrittenLimit(each, texts, soft, hard))
    return limits


def soft_limits_of(config: CredentialConfig) -> Iterator[tuple[LimitKey, LimitRule]]:
    """Its limits and overrides that a job can be over and still start."""
    for key, limit in (*config.limits.items(), *config.overrides.items()):
        if limit.soft is not None and (limit.hard is None or limit.soft < limit.hard):
            yield key, limit


@once_per_config
def soft_limits(context: Context) -> list[tuple[LimitKey, LimitRule]]:
    """Each once, however many credentials inherit it."""
    configs = context.policy.credentials.values()
    return list(dict.fromkeys(found for config in configs for found in soft_limits_of(config)))


def own_limits(policy: Policy) -> Iterator[tuple[Credential, CredentialConfig, LimitKey, LimitRule]]:
    """Each limit in force, with the credential that it is written on and not with those that inherit it."""
    for member, config in policy.credentials.items():
        default = policy.inherited.get(member[0]) if member[1] != DEFAULT else None
        for key, limit in config.limits.items():
            if default is None or limit is not default.limits.get(key):
                yield member, config, key, limit
