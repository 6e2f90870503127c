"""Standing reservations."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from moabsim.catalog.spelling import nearest
from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.access.flags import Flagged, flagged
from moabsim.lint.rules.nodes.host_items import covered
from moabsim.lint.rules.reservations.written import (
    MODELLED_ACCESS,
    Reservation,
    admitted,
    in_force,
    weekly_windows,
    written_reservations,
)
from moabsim.lint.wording import cited
from moabsim.phrases import listed
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Kind
from moabsim.policy.model.credentials import DEFAULT, SYSTEM
from moabsim.policy.model.standing import StandingReservation
from moabsim.times import DAY

_CHEM = "SRCFG[a] HOSTLIST=^n01$ PERIOD=INFINITY GROUPLIST=chem\n"
_BIO = "SRCFG[b] HOSTLIST=^n01$ GROUPLIST=bio "
_COURSE = "CLASSCFG[course] JOBFLAGS=ADVRES"
_TEACH = "\nSRCFG[teach] TASKCOUNT=4 "
_TIMES = ("PERIOD", "DAYS", "STARTTIME", "ENDTIME")
_EVERY_HOST = ""
_MOST_RIVALS = 32  # on one host; comparing all pairs would take quadratic time


class _Claim(NamedTuple):
    """A reservation that holds known nodes in full."""

    written: Reservation
    effective: StandingReservation
    hosts: frozenset[str]
    admits: dict[Kind, frozenset[str]]


@rule(
    "reservations-exclude-each-other",
    moab=WARNING,
    maui=WARNING,
    bad=[
        _CHEM + _BIO + "PERIOD=INFINITY",
        _CHEM + "SRCFG[b] HOSTLIST=ALL GROUPLIST=bio DAYS=MON",
        _CHEM + "SRCFG[b] HOSTLIST=^n0[1-4]$ GROUPLIST=bio* USERLIST=ann",
    ],
    good=[
        _CHEM + "SRCFG[b] HOSTLIST=^n02$ PERIOD=INFINITY GROUPLIST=bio",
        _CHEM + _BIO + "GROUPLIST=chem",
        _CHEM + _BIO + "USERLIST=ann",
        _CHEM + _BIO + "RESOURCES=PROCS:1 TASKCOUNT=2",
        _CHEM + "SRCFG[pm] HOSTLIST=ALL DAYS=TUE",
        "SRCFG[a] HOSTLIST=^n01$ GROUPLIST=chem ENDTIME=12:00:00\n" + _BIO + "STARTTIME=12:00:00",
        "<% if @chem %>\n" + _CHEM + "<% else %>\n" + _BIO + "\n<% end %>",
    ],
    from_absence=True,
)
def reservations_exclude_each_other(context: Context) -> Iterator[DraftFinding]:
    """Two standing reservations hold the same nodes at the same time, and no job can pass both.

    A job must pass every reservation on a node, so those nodes stand idle. Reservations of parts of
    nodes, and those with no access list, are not reported.

    Fix: separate the hosts or the hours, or merge the lists.
    """
    earlier: dict[str, deque[_Claim]] = defaultdict(lambda: deque(maxlen=_MOST_RIVALS))
    for claim in () if context.unsure_of("RESOURCES", *_TIMES, *MODELLED_ACCESS) else _claims(context):
        hosts = list(earlier) if _EVERY_HOST in claim.hosts else [_EVERY_HOST, *sorted(claim.hosts)]
        rivals = {rival.written.name: rival for host in hosts for rival in earlier.get(host, ())}
        yield from [*filter(None, (_exclusion(claim, rival) for rival in rivals.values()))][:1]
        for host in sorted(claim.hosts):
            earlier[host].append(claim)


def _claims(context: Context) -> Iterator[_Claim]:
    for written, reservation in in_force(context):
        narrowed = reservation.features or reservation.partition
        dated = written.has_unread_start
        admits = {kind: names for kind in Kind if (names := admitted(written, kind))}
        if not reservation.hosts or not written.takes_whole_nodes or narrowed or dated or not admits:
            continue
        names, complete = covered(reservation.hosts.value, context)
        count = reservation.task_count
        if (
            context.has(Behaviour.RESERVATION_TAKES_EVERY_HOST)
            or not count
            or (complete and count.value >= len(names))
        ):
            everywhere = reservation.hosts.value.everything and not names
            yield _Claim(written, reservation, frozenset([_EVERY_HOST]) if everywhere else names, admits)


def _exclusion(claim: _Claim, rival: _Claim) -> DraftFinding | None:
    apart = (
        k for k, names in claim.admits.items() if k in rival.admits and names.isdisjoint(rival.admits[k])
    )
    kind, hosts, theirs = next(apart, None), claim.effective.hosts, rival.effective.hosts
    if not (kind and hosts and hosts.span and theirs and _hours_meet(claim.effective, rival.effective)):
        return None
    named = [each.hosts for each in (claim, rival) if _EVERY_HOST not in each.hosts]
    common = listed(sorted(frozenset.intersection(*named))) if named else "every node"
    wants = [f"{c.written.title} admits only {kind} {listed(sorted(c.admits[kind]))}" for c in (rival, claim)]
    lists = (entry.span for each in (rival, claim) for entry in each.effective.access_list)
    return DraftFinding(
        hosts.span,
        f"no job can use {common} while both hold: {wants[0]}, and {wants[1]}",
        help="give them different hosts or hours, or merge them into one",
        related=cited([theirs.span], "the same hosts") + cited(lists, "a job must pass this"),
    )


def _hours_meet(first: StandingReservation, second: StandingReservation) -> bool:
    return any(
        start + shift < other_end and other_start < end + shift
        for start, end in weekly_windows(first)
        for other_start, other_end in weekly_windows(second)
        for shift in (-7 * DAY, 0, 7 * DAY)
    )


@rule(
    "confined-to-no-reservation",
    moab=WARNING,
    maui=WARNING,
    bad=[
        _COURSE + _TEACH + "CLASSLIST=lecture",
        _COURSE,
        "QOSCFG[course] QFLAGS=USERESERVED:teach"
        + _TEACH
        + "QOSLIST=lecture\nSRCFG[b] TASKCOUNT=1 QOSLIST=course",
        _COURSE + ":taech" + _TEACH + "CLASSLIST=course",
    ],
    good=[
        _COURSE + _TEACH + "CLASSLIST=lecture,course",
        _COURSE + ":teach" + _TEACH + "GROUPLIST=students",
        _COURSE + _TEACH + "CLASSLIST=lecture MAXTIME=01:00:00",
        Example(_COURSE + _TEACH + "CLASSLIST=course ROLLBACKOFFSET=01:00:00", dialect="moab"),
    ],
    from_absence=True,
)
def confined_to_no_reservation(context: Context) -> Iterator[DraftFinding]:
    """Jobs are kept inside reservations, and none admits them.

    With `ADVRES` or `USERESERVED` they then never start. Staff can also make reservations by command, so
    this is a note if the file has no `SRCFG` at all, or none with a name like the one asked for.

    Fix: admit them, or drop the flag.
    """
    confined, reservations = flagged(context, "ADVRES", "USERESERVED"), written_reservations(context)
    if not confined or context.unsure_of(*MODELLED_ACCESS):
        return
    welcome = {kind: _admitted_by_any(list(reservations.values()), kind) for kind in (*Kind, SYSTEM[0])}
    for each in confined:
        kind, name = each.member
        wanted = reservations.get(each.argument) or reservations.get(each.argument.partition(".")[0])
        if not wanted and (each.argument or not reservations):
            yield _no_such_reservation(each, context)
            continue
        names = admitted(wanted, kind) if wanted else welcome[kind]
        if names is None or name in names or (names and name == DEFAULT):
            continue
        where = f"{wanted.title}, which does not admit" if wanted else "reservations, and no SRCFG admits"
        entry = f"{kind.upper()}LIST={name}" if name not in ("", DEFAULT) else "an access list"
        yield DraftFinding(
            each.span,
            f"{each.flag} keeps the jobs of {each.owner} inside {where} them, so they never start",
            help=f"add {entry} to the reservation, or drop the flag",
            related=cited((r.span for r in ([wanted] if wanted else reservations.values())), "closed"),
        )


def _admitted_by_any(reservations: list[Reservation], kind: str) -> frozenset[str] | None:
    lists = [admitted(each, kind) for each in reservations]
    return None if None in lists else frozenset().union(*filter(None, lists))


def _no_such_reservation(confined: Flagged, context: Context) -> DraftFinding:
    close = nearest(confined.argument, written_reservations(context)) if confined.argument else []
    missing = f"SRCFG[{confined.argument}]" if confined.argument else "SRCFG"
    return DraftFinding(
        confined.span,
        f"there is no {missing}, so with {confined.flag} the jobs of {confined.owner} start only in a "
        "reservation made by command",
        help=f"did you mean {close[0]}?" if close else "add a reservation that admits them, or drop the flag",
        severity=None if close else NOTE,
    )
