"""Standing reservations."""

from collections.abc import Iterator

from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.access.lists import Lookalikes
from moabsim.lint.rules.reservations.written import (
    MODELLED_ACCESS,
    Reservation,
    in_force,
    is_permanent,
    written_reservations,
)
from moabsim.lint.wording import cited
from moabsim.phrases import listed
from moabsim.policy.dialect import Behaviour
from moabsim.policy.moab.grants import ALL
from moabsim.policy.model import Kind
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.standing import AccessEntry, IsMember, Mark, OverlapsAtMost, StandingReservation
from moabsim.times import format_duration

_LAB = "SRCFG[lab] TASKCOUNT=4 "
_DEBUG = "SRCFG[dbg] TASKCOUNT=2 "


def _members(reservation: StandingReservation, *marks: Mark) -> list[tuple[IsMember, AccessEntry]]:
    return [(e.test, e) for e in reservation.access_list if isinstance(e.test, IsMember) and e.mark in marks]


@rule(
    "reservation-admits-nobody",
    moab=WARNING,
    maui=WARNING,
    bad=[
        _LAB + "PERIOD=INFINITY OWNER=GROUP:lab",
        _LAB + "STARTTIME=08:00:00 OWNER=USER:ann",
        _LAB + "PERIOD=INFINITY",
        Example(_LAB + "USERLIST=ALL", dialect="maui"),
    ],
    good=[
        _LAB + "PERIOD=INFINITY OWNER=GROUP:lab GROUPLIST=lab",
        _LAB + "DAYS=TUE STARTTIME=08:00:00 ENDTIME=12:00:00",
        _LAB + "PERIOD=INFINITY MAXTIME=00:30:00",
        _LAB + "PERIOD=INFINITY OWNER=GROUP:lab GROUPLST=lab",
        Example(
            _LAB + "PERIOD=INFINITY STARTTIME=08:00:00_03/01/27 ENDTIME=12:00:00_03/01/27", dialect="moab"
        ),
        Example(_LAB + "PERIOD=INFINITY RSVACCESSLIST=course", dialect="moab"),
    ],
    from_absence=True,
)
def reservation_admits_nobody(context: Context) -> Iterator[DraftFinding]:
    """A standing reservation has no access list, and does not look like maintenance.

    An empty list shuts every job out, and `OWNER` grants no access. A window with no list and no owner
    is how maintenance is written, and is not reported; a permanent one is a note. To Maui, `ALL` in a
    list is one more name.

    Fix: add an access list.
    """
    for written, reservation in () if context.unsure_of(*MODELLED_ACCESS) else in_force(context):
        names = _members(reservation, Mark.ALTERNATIVE)
        if len(reservation.access_list) == len(names) == 1 and names[0][0].name in ALL:
            message = (
                f"to Maui, ALL is just the name of a {names[0][0].kind}, so {written.title} admits nobody"
            )
            yield DraftFinding(names[0][1].span, message, "list the classes that may enter in CLASSLIST")
        if written.has_other_access or any(map(written.last, MODELLED_ACCESS)):
            continue
        timed = any(map(written.last, ("DAYS", "STARTTIME", "ENDTIME")))
        if owner := written.last("OWNER"):
            kind, name = reservation.owner or (Kind.USER, "name")
            message = f"{written.title} has no access list, so it shuts out every job, even its owner's"
            yield DraftFinding(owner.span, message, f"add {kind.upper()}LIST={name}")
        elif is_permanent(reservation) and not timed:
            message = f"{written.title} has no access list and no end, so no job can ever use what it holds"
            yield DraftFinding(written.span, message, "add a list such as CLASSLIST=name", severity=NOTE)


@rule(
    "access-list-misspelt-class",
    moab=NOTE,
    maui=NOTE,
    bad=["CLASSCFG[debug] MAX.WCLIMIT=00:30:00\n" + _DEBUG + "CLASSLIST=degub"],
    good=[
        "CLASSCFG[debug] MAX.WCLIMIT=00:30:00\n" + _DEBUG + "CLASSLIST=debug,interactive",
        "CLASSCFG[debug1] MAX.WCLIMIT=00:30:00\n" + _DEBUG + "CLASSLIST=debug2",
        "CLASSCFG[debug] MAX.WCLIMIT=00:30:00\n" + _DEBUG + "CLASSLIST=debug,debugq",
    ],
    from_absence=True,
)
def access_list_misspelt_class(context: Context) -> Iterator[DraftFinding]:
    """A standing reservation lists a class with no `CLASSCFG` line, and leaves out one of nearly that name.

    Classes come from the resource manager and need no line here, so both may exist. With `--queues`,
    `class-without-queue` settles it.

    Fix: correct the name.
    """
    defined = {
        name: config.span
        for (kind, name), config in context.policy.credentials.items()
        if kind == Kind.CLASS and name != DEFAULT
    }
    lookalikes = Lookalikes(defined if written_reservations(context) and not context.queues else ())
    for written, reservation in in_force(context):
        classes = {
            test.name: entry for test, entry in _members(reservation, *Mark) if test.kind == Kind.CLASS
        }
        for name, entry in classes.items():
            if name not in defined and (meant := lookalikes.of(name)) and meant not in classes:
                yield DraftFinding(
                    entry.span,
                    f"{written.title} lists class {name}, which has no CLASSCFG line, and not {meant}",
                    f"did you mean {meant}?",
                    cited([defined[meant]], f"{meant} is defined here"),
                )


@rule(
    "impossible-access-list",
    moab=ERROR,
    maui=ERROR,
    bad=[
        _LAB + "USERLIST=ann*,bob*",
        _LAB + "USERLIST=ann* CLASSLIST=a\nSRCFG[lab] USERLIST=!ann",
        Example(_LAB + "USERLIST=!ann", dialect="maui"),
        Example(_LAB + "USERLIST=ann* CLASSLIST=debug*", dialect="maui"),
    ],
    good=[
        _LAB + "USERLIST=ann,bob",
        _LAB + "USERLIST=ann,bob CLASSLIST=debug*",
        _LAB + "USERLIST=!ann GROUPLIST=lab",
        _LAB + "CLASSLIST=debug* MAXTIME=01:00:00*",
        Example(_LAB + "USERLIST=!ann", dialect="moab"),
        Example(_LAB + "USERLIST=ann* CLASSLIST=debug*", dialect="moab"),
    ],
)
def impossible_access_list(context: Context) -> Iterator[DraftFinding]:
    """No job can meet a standing reservation's access list.

    Each entry marked `*` is required, and a job has only one user, group, account, QOS and class. In Maui
    a job must also match an unmarked entry, unless there is a `MAXTIME`.

    Fix: drop the stars, or add an unmarked entry.
    """
    for written, reservation in in_force(context):
        entries = reservation.access_list
        if draft := next(_contradictions(written, reservation), None):
            yield draft
        elif (
            entries
            and not reservation.admits_the_rest
            and all(entry.mark in (Mark.REQUIRED, Mark.DENIED) for entry in entries)
            and not context.unsure_of(*MODELLED_ACCESS)
        ):
            yield DraftFinding(
                entries[0].span,
                f"every entry of {written.title} is marked * or !, and Maui admits only jobs that match an "
                "unmarked one, so it admits nobody",
                help="leave one entry unmarked, or add a CLASSLIST of the classes that may enter",
                related=cited(
                    (entry.span for entry in entries if entry.span != entries[0].span), "marked too"
                ),
                from_absence=True,
            )


def _contradictions(written: Reservation, reservation: StandingReservation) -> Iterator[DraftFinding]:
    denied = dict(_members(reservation, Mark.DENIED))
    first_of_kind: dict[str, tuple[IsMember, AccessEntry]] = {}
    for test, entry in _members(reservation, Mark.REQUIRED):
        first, earlier = first_of_kind.setdefault(test.kind, (test, entry))
        if test in denied:
            cause, other, help = (
                f"both requires and denies {test.name}",
                denied[test],
                "delete one of the two",
            )
        elif test.kind != "attribute" and test.name and first.name not in ("", test.name):
            cause, other = f"requires a job's {test.kind} to be both {first.name} and {test.name}", earlier
            help = "drop the stars: unmarked entries are alternatives"
        else:
            continue
        related = cited([other.span if other.span != entry.span else None], "the other entry")
        yield DraftFinding(entry.span, f"{written.title} {cause}, so it admits nobody", help, related)


@rule(
    "access-list-is-or",
    moab=NOTE,
    maui=NOTE,
    bad=[
        _DEBUG + "CLASSLIST=debug MAXTIME=00:30:00",
        Example(_DEBUG + "MAXTIME=00:30:00* CLASSLIST=debug", dialect="maui"),
        Example(_DEBUG + "CLASSLIST=debug* MAXTIME=00:30:00", dialect="maui"),
    ],
    good=[
        _DEBUG + "CLASSLIST=debug MAXTIME=00:30:00*",
        _DEBUG + "MAXTIME=00:30:00",
        _DEBUG + "CLASSLIST=debug USERLIST=ann",
        Example(_DEBUG + "MAXTIME=00:30:00* CLASSLIST=debug", dialect="moab"),
    ],
)
def access_list_is_or(context: Context) -> Iterator[DraftFinding]:
    """A standing reservation lists credentials and a time limit, and either is enough.

    Unmarked entries are alternatives: anybody's short job gets in, and so does a listed job of any length.
    Maui also ignores unmarked entries after `MAXTIME=...*`, and an unmarked time beside only marked ones.

    Fix: mark the time with `*`. For Maui, write it last.
    """
    for written, reservation in in_force(context):
        limit = written.section.take("MAXTIME", "TIMELIMIT")[-1:]
        times = [(e.test.seconds, e) for e in reservation.access_list if isinstance(e.test, OverlapsAtMost)]
        named = _members(reservation, Mark.ALTERNATIVE)
        if limit and times and named:
            seconds, time = times[0]
            effect = f"anybody's job gets in for up to {format_duration(seconds)}"
            if time.mark is Mark.ALTERNATIVE:
                effect += f", and one of {listed([f'{t.kind} {t.name}' for t, _ in named], 4)} for any time"
            elif not reservation.admits_the_rest:
                continue
            else:
                effect = f"Maui does not require the entries after {limit[0].name}, so {effect}"
        elif (
            limit and context.has(Behaviour.ACCESS_LIST_QUIRKS) and not times and reservation.admits_the_rest
        ):
            effect = "Maui drops an unmarked time beside marked entries, so jobs of any length get in"
        else:
            continue
        yield DraftFinding(
            limit[0].span,
            f"in {written.title}, {effect}",
            help=f"to require both, write {limit[0].name}={limit[0].text.strip('*+=-')}*"
            + (" after the lists" if context.has(Behaviour.ACCESS_LIST_QUIRKS) else ""),
            related=cited((entry.span for _, entry in named), "an alternative"),
        )
