"""Standing reservations. Slurm's are made by a command, once slurmctld runs, and not by a line in a file."""

import shlex

from moabsim.policy.credentials import DEFAULT
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Kind
from moabsim.policy.standing import DAY, WEEKDAYS, IsMember, Mark, Period, StandingReservation
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Grade, Note, loss
from moabsim.slurm.export.names import NODE, RESERVATION
from moabsim.slurm.export.setup import comma_list, host_range, minutes

_LISTS: dict[str, str] = {Kind.USER: "Users", Kind.GROUP: "Groups", Kind.ACCOUNT: "Accounts"}
_REPEATS = {frozenset(range(7)): "daily", frozenset(range(1, 6)): "weekday", frozenset({0, 6}): "weekend"}
_DAYS = tuple(day.lower() for day in WEEKDAYS)


def export_reservations(draft: Draft) -> None:
    for reservation in draft.policy.standing:
        draft.ledger.reservations[reservation.name] = _export(draft, reservation)


def _export(draft: Draft, reservation: StandingReservation) -> Note:
    who = _access(draft, reservation)
    if who is None:
        why = "A Slurm reservation admits by one list of users, groups or accounts, so none is made."
        return loss(why, "a partition of these nodes with `AllowQos`, `MaxTime` or `MaxNodes`, at all hours")
    if reservation.task_procs > 0:
        why = "It holds parts of nodes, so no reservation is made."
        return loss(why, "`scontrol create reservation` with `CoreCnt`")
    nodes = _nodes(draft, reservation)
    if not nodes:
        return loss("It covers no node in the listing.", "export again, with a listing that has its nodes")
    name = draft.names.of(RESERVATION, reservation.name)
    # Nobody but root may enter one that admits nobody. Jobs enter a magnetic one without naming it.
    flags = ["ignore_jobs", *(["maint"] if not reservation.access_list else [])]
    flags += ["magnetic"] if reservation.access_list and not reservation.by_name else []
    draft.setup.commands[name] = [
        f"scontrol create reservation ReservationName={name}{suffix} {times} "
        + shlex.join([f"Nodes={host_range(nodes)}", who, f"Flags={comma_list([*flags, *repeat])}"])
        for suffix, times, repeat in _occurrences(reservation)
    ]
    text = f"See `{name}` under Reservations. Its nodes are fixed, and a job runs wholly in or outside it."
    return Note(Grade.APPROXIMATE, text)


def _access(draft: Draft, reservation: StandingReservation) -> str | None:
    """Slurm's lists must all be met, where the source's are alternatives, so only one can be carried over."""
    entries = reservation.access_list
    if not entries:
        return "Users=root"
    tests = [
        each.test for each in entries if isinstance(each.test, IsMember) and each.mark is Mark.ALTERNATIVE
    ]
    kinds = {test.kind for test in tests}
    if len(tests) < len(entries) or len(kinds) > 1 or any(test.name in ("", DEFAULT) for test in tests):
        return None
    (kind,) = kinds
    names = (draft.names.of(kind, test.name) for test in tests)
    return f"{_LISTS[kind]}={comma_list(names)}" if kind in _LISTS else None


def _nodes(draft: Draft, reservation: StandingReservation) -> list[str]:
    eligible = [
        node.name
        for node in draft.nodes
        if set(reservation.features) <= set(node.features) and reservation.partition in ("", node.partition)
    ]
    listed = reservation.hosts.value.select(eligible) if reservation.hosts else []
    takes_every_host = reservation.hosts and draft.policy.dialect.has(Behaviour.RESERVATION_TAKES_EVERY_HOST)
    if reservation.task_count and not takes_every_host:
        listed = list(dict.fromkeys([*listed, *eligible]))[: reservation.task_count.value]
    return [draft.names.of(NODE, name) for name in listed]


def _occurrences(reservation: StandingReservation) -> list[tuple[str, str, list[str]]]:
    """For each command: the end of its name, its times, and the flag that repeats it."""
    if reservation.period.value is Period.INFINITY:
        return [("", "StartTime=now Duration=infinite", [])]
    first_day, start = divmod(reservation.start.value, DAY)
    length = minutes(reservation.end.value - reservation.start.value)
    days = reservation.days.value if reservation.period.value is Period.DAY else frozenset({0})
    days = frozenset((day + first_day) % 7 for day in days)

    def times(day: str) -> str:
        return f'StartTime="$(date -d {day} +%F)T{start // 3600:02}:{start // 60 % 60:02}" Duration={length}'

    if days in _REPEATS:
        return [
            ("", times("today" if len(days) == 7 else _DAYS[max(days) if 0 in days else 1]), [_REPEATS[days]])
        ]
    return [
        (f"-{_DAYS[day]}" if len(days) > 1 else "", times(_DAYS[day]), ["weekly"]) for day in sorted(days)
    ]
