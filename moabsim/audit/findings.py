"""What may have acted on a log besides its policy, and how a replay takes each into account."""

from collections.abc import Iterable, Sequence
from math import inf
from typing import ClassVar

import attrs

from moabsim.policy.model import HIGHEST_PRIORITY, Kind, Measure
from moabsim.sim.jobs import terms
from moabsim.sim.jobs.formula import FormulaComponent, FormulaTerm
from moabsim.sim.options import Mode
from moabsim.sim.simulation import Simulation
from moabsim.sim.state import State
from moabsim.source.model import Source
from moabsim.workload.model import EventKind, SiteEvent


@attrs.frozen
class Inference:
    kind: ClassVar[str]

    @property
    def period(self) -> tuple[int | None, int | None]:
        """Outside it the finding changes nothing. None: the beginning or the end of the log."""
        return None, None

    @property
    def event(self) -> SiteEvent | None:
        return None


@attrs.frozen
class Absence(Inference):
    """These nodes took no jobs."""

    kind = "absent"
    nodes: tuple[str, ...]
    start: int | None
    end: int | None

    @property
    def period(self) -> tuple[int | None, int | None]:
        return self.start, self.end

    @property
    def event(self) -> SiteEvent:
        return SiteEvent(EventKind.DOWN, self.start, self.end, self.nodes, "inferred-absence")


@attrs.frozen
class Stop(Inference):
    """The whole cluster took no jobs."""

    kind = "stop"
    start: int
    end: int
    drained_from: int | None = None  # the first job that it held back; None: nothing foresaw it
    announced: int | None = None
    users: tuple[str, ...] = ()  # they ran jobs all the same
    starts_between: tuple[int, int] | None = None  # what the log allows for `start`

    @property
    def period(self) -> tuple[int | None, int | None]:
        return (self.start if self.drained_from is None else self.announced), self.end

    @property
    def event(self) -> SiteEvent:
        if self.drained_from is None:
            return SiteEvent(EventKind.DOWN, self.start, self.end, None, "inferred-stop")
        return SiteEvent(
            EventKind.RESERVATION, self.start, self.end, None, "inferred-stop", self.announced, self.users
        )


@attrs.frozen
class MissingLimit(Inference):
    """A limit that the policy lacks."""

    kind = "limit"
    setting: str
    of: Kind
    measure: Measure
    most: int
    reached_by: tuple[str, ...]  # whose jobs waited at it


@attrs.frozen
class OtherMode(Inference):
    kind = "mode"
    mode: Mode


@attrs.frozen
class Favour(Inference):
    """These jobs went ahead of all others."""

    kind = "by-hand"
    jobs: tuple[str, ...]
    first_submit: int
    last_start: int

    @property
    def period(self) -> tuple[int | None, int | None]:
        return self.first_submit, self.last_start + 1


def events_of(findings: Iterable[Inference]) -> tuple[SiteEvent, ...]:
    return tuple(event for finding in findings if (event := finding.event))


def simulation_with(source: Source, findings: Sequence[Inference]) -> Simulation:
    source = source.with_settings(each.setting for each in findings if isinstance(each, MissingLimit))
    for mode in (each.mode for each in findings if isinstance(each, OtherMode)):
        source = source.with_mode(mode)
    cluster = attrs.evolve(source.cluster, events=(*source.events, *events_of(findings)))
    simulation = attrs.evolve(source, cluster=cluster).simulation()
    if favoured := [job for each in findings if isinstance(each, Favour) for job in each.jobs]:
        for job in favoured:
            _put_first(simulation.state, job)
        return simulation.fork()  # whose rules know of the new priorities
    return simulation


def _put_first(state: State, job_id: str) -> None:
    if (job := state.number_of(job_id)) is None:
        return
    ticket = state.tickets[job]
    profile = ticket.shape.profile
    term = FormulaTerm(terms.constant, HIGHEST_PRIORITY // 2, 1, inf, "by-hand", None)
    components = (*profile.formula.components, FormulaComponent((term,), 1, inf, "", None))
    formula = attrs.evolve(
        profile.formula, components=components, reads=profile.formula.reads | {terms.constant}
    )
    profile = attrs.evolve(profile, formula=state.intake.profiles.formulas.setdefault(components, formula))
    state.tickets[job] = attrs.evolve(ticket, shape=attrs.evolve(ticket.shape, profile=profile))
