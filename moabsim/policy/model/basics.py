"""Values that know their line, and the credentials of a job."""

from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

import attrs

from moabsim.diagnostics import Span
from moabsim.workload.model import FOREVER

T = TypeVar("T", covariant=True)

INFINITY = FOREVER
"""The duration `INFINITY`. Larger numbers of any kind are cut down to it."""


@attrs.frozen
class Setting(Generic[T]):
    value: T
    span: Span | None = None  # None: a default


class Kind(StrEnum):
    """The five credentials, in the order in which their priorities are added."""

    USER = "user"
    GROUP = "group"
    ACCOUNT = "account"
    QOS = "qos"
    CLASS = "class"


KINDS = tuple(Kind)  # going through an enum is slow


class Credentials(NamedTuple):
    """A job's credentials, in the order of `Kind`. An empty name means that it has none of that kind."""

    user: str = ""
    group: str = ""
    account: str = ""
    qos: str = ""
    job_class: str = ""


Credential = tuple[str, str]
"""A kind (a `Kind`, or a wider grouping such as a branch of Slurm's account tree) and a name."""
