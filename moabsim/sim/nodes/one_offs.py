"""Reservations that were made by command, which the engine treats as standing ones that occur once."""

from collections.abc import Collection, Sequence

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model import Kind, Policy, Setting
from moabsim.policy.model.hosts import HostList
from moabsim.policy.model.standing import AccessEntry, IsMember, Mark, Recurrence, StandingReservation
from moabsim.sim.timer import NEVER
from moabsim.workload.model import EventKind, SiteEvent, reservation_stem


@attrs.frozen(kw_only=True)
class OneOff(StandingReservation):
    begins: int
    ends: int
    announced: int


def with_one_offs(policy: Policy, events: Sequence[SiteEvent]) -> Policy:
    further = [_one_off(event) for event in events if event.kind is EventKind.RESERVATION]
    return attrs.evolve(policy, standing=(*policy.standing, *further)) if further else policy


def reservation_meant(asked: str, names: Collection[str]) -> str:
    """Moab adds numbers to a reservation's name to make its id, and a job may give either."""
    if asked in names or not asked:
        return asked
    if (stem := reservation_stem(asked)) in names:
        return stem
    return next((name for name in names if reservation_stem(name) == asked), asked)


def _one_off(event: SiteEvent) -> OneOff:
    span = event.span or Span("--events")
    admitted = zip(Kind, (event.users, event.groups, event.accounts, event.qos, event.classes), strict=True)
    hosts = HostList(frozenset(event.nodes or ()), everything=event.nodes is None)
    begins = event.start or 0
    return OneOff(
        event.name,
        span,
        hosts=None if event.procs and event.nodes is None else Setting(hosts, span),
        task_count=Setting(event.procs, span) if event.procs else None,
        task_procs=1 if event.procs else 0,
        dedicated=True,
        by_name=event.by_name,
        period=Setting(Recurrence.INFINITY),
        access_list=tuple(
            AccessEntry(IsMember(kind, name), Mark.ALTERNATIVE, 1, span)
            for kind, names in admitted
            for name in names
        ),
        begins=begins,
        ends=NEVER if event.end is None else event.end,
        announced=event.announced or 0,
    )
