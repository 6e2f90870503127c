"""Which jobs a promise covers, and what its check finds."""

import math
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import TypeVar

import attrs

from moabsim.metrics import is_withdrawn
from moabsim.policy.model import Credential, Credentials, Kind
from moabsim.policy.model.credentials import DEFAULT
from moabsim.sim.reasons import Stuck
from moabsim.sim.results import Outcome


class WhyUnchecked(StrEnum):
    """Why a promise says nothing of a job that it seems to cover."""

    RUNNING = "running"
    HELD = "held"
    STUCK = "stuck"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"
    OTHER_QOS_GIVEN = "other-qos-given"
    NO_ALTERNATIVE = "no-alternative"


EXEMPTION_PHRASES = {
    WhyUnchecked.RUNNING: "already running when the simulation begins",
    WhyUnchecked.HELD: "on hold",
    WhyUnchecked.STUCK: "stuck for a reason outside the policy",
    WhyUnchecked.REJECTED: "rejected at submission",
    WhyUnchecked.WITHDRAWN: "deleted before they were due",
    WhyUnchecked.OTHER_QOS_GIVEN: "given another QOS than the one asked for",
    WhyUnchecked.NO_ALTERNATIVE: "not permitted to use the other QOS",
}


@attrs.frozen
class Violation:
    outcome: Outcome
    due: int  # the latest start that would have kept the promise

    @property
    def late_by(self) -> int | None:
        """None for a job that never starts."""
        return None if self.outcome.start is None else self.outcome.start - self.due


AnyViolation = TypeVar("AnyViolation", bound=Violation)


def worst_first(violations: Iterable[AnyViolation]) -> list[AnyViolation]:
    return sorted(violations, key=lambda each: -_lateness(each))


def _lateness(violation: Violation) -> float:
    outcome = violation.outcome
    if is_withdrawn(outcome):
        return (outcome.job.conditions.deleted or violation.due) - violation.due
    return violation.late_by or math.inf


@attrs.frozen
class PromiseCheck:
    checked: int
    violations: tuple[Violation, ...]  # in order of submission
    unchecked: Mapping[WhyUnchecked, Sequence[str]]  # job ids
    unstartable_otherwise: tuple[str, ...] = ()  # checked, but they could not have broken the promise
    allowed: int = 0  # the violations that a promise about a share of jobs can bear
    in_log: tuple[int, int] = (0, 0)  # of the jobs checked: those that really started, and did so late

    @property
    def broken(self) -> bool:
        return len(self.violations) > self.allowed


def exemption_of(outcome: Outcome) -> WhyUnchecked | None:
    """What no policy answers for, whatever the promise."""
    if isinstance(outcome.reason, Stuck):
        return WhyUnchecked.STUCK
    return WhyUnchecked.RUNNING if outcome.job.running else WhyUnchecked.HELD if outcome.job.held else None


def has_credential(credentials: Credentials, member: Credential) -> bool:
    """A job with no QOS is in the one called DEFAULT."""
    kind, name = member
    names = credentials._replace(qos=credentials.qos or DEFAULT)
    return names[list(Kind).index(Kind(kind))] == name


def asking_for(credentials: Credentials, member: Credential) -> Credentials:
    kind, name = member
    wanted = "" if name == DEFAULT else name
    return Credentials(*(wanted if of == kind else own for of, own in zip(Kind, credentials, strict=True)))
