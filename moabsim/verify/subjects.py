"""Credentials as a promise names them. A job with no QOS is in the one called DEFAULT."""

from moabsim.policy.credentials import DEFAULT
from moabsim.policy.model import Credentials, Kind, Member

_KINDS: list[str] = list(Kind)


def has(credentials: Credentials, member: Member) -> bool:
    kind, name = member
    names = credentials._replace(qos=credentials.qos or DEFAULT)
    return names[_KINDS.index(kind)] == name


def asking_for(credentials: Credentials, member: Member) -> Credentials:
    kind, name = member
    wanted = "" if name == DEFAULT else name
    return Credentials(*(wanted if of == kind else own for of, own in zip(Kind, credentials, strict=True)))
