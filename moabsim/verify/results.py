"""What the check of a promise finds."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

import attrs

from moabsim.sim.results import Outcome


class Exemption(StrEnum):
    """Why a promise says nothing of a job that it seems to cover."""

    RUNNING = "running"
    HELD = "held"
    REJECTED = "rejected"
    OTHER_QOS_GIVEN = "other-qos-given"
    NO_ALTERNATIVE = "no-alternative"


EXEMPTION_PHRASES = {
    Exemption.RUNNING: "already running when the simulation begins",
    Exemption.HELD: "on hold",
    Exemption.REJECTED: "rejected at submission",
    Exemption.OTHER_QOS_GIVEN: "given another QOS than the one asked for",
    Exemption.NO_ALTERNATIVE: "not permitted to use the other QOS",
}


@attrs.frozen
class Breach:
    outcome: Outcome
    due: int  # the latest start that would have kept the promise

    @property
    def late_by(self) -> int | None:
        """None for a job that never starts."""
        return None if self.outcome.start is None else self.outcome.start - self.due


@attrs.frozen
class Findings:
    checked: int
    breaches: tuple[Breach, ...]  # in order of submission
    unchecked: Mapping[Exemption, Sequence[str]]  # job ids
    unstartable_otherwise: tuple[str, ...] = ()  # checked, but they could not have broken the promise


def exemption_of(outcome: Outcome) -> Exemption | None:
    """What no policy answers for, whatever the promise."""
    return Exemption.RUNNING if outcome.job.running else Exemption.HELD if outcome.job.held else None
