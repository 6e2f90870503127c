"""Standing reservations as the rules see them: what the scheduler makes of each, and what was written."""

import re
from collections.abc import Iterator

import attrs

from moabsim.catalog.names import attribute
from moabsim.diagnostics import Span
from moabsim.lint.context import Context, once_per_config
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.standing import WEEKDAYS, IsMember, Mark, Recurrence, StandingReservation
from moabsim.policy.read.sections import Section
from moabsim.policy.read.standing import read_reservation, why_empty
from moabsim.policy.read.written import WrittenSetting
from moabsim.times import DAY

DAY_NAMES = tuple(day.upper() for day in WEEKDAYS)
MODELLED_ACCESS = (
    *("USERLIST", "GROUPLIST", "ACCOUNTLIST", "CLASSLIST", "QOSLIST", "JOBATTRLIST"),
    *("MAXTIME", "TIMELIMIT", "PROCLIMIT", "PSLIMIT"),
)
_OTHER_ACCESS = re.compile(r"ACL|CLUSTERLIST|DURATION|MAXJOB|REQUIRED\w+LIST|RSVACCESSLIST|TASKLIMIT")


@attrs.frozen
class Reservation:
    name: str
    section: Section
    effective: StandingReservation | None  # None: disabled, not modelled, or filled in from elsewhere
    has_unknown: bool  # an attribute that Moab may know, although we do not

    @property
    def title(self) -> str:
        return f"SRCFG[{self.name}]"

    @property
    def span(self) -> Span:
        """Just the title, so that a mistake further along its first line does not seem to be the cause."""
        line = self.section.span
        return attrs.evolve(line, end_column=min(line.end_column, line.column + len(self.title)))

    def last(self, name: str) -> WrittenSetting | None:
        entries = self.section.entries.get(name)
        return entries[-1] if entries else None

    @property
    def takes_whole_nodes(self) -> bool:
        task = self.last("RESOURCES")
        return task is None or re.match(r"(?i)PROCS[:=]-1\b", task.text) is not None

    @property
    def has_unread_start(self) -> bool:
        """Whether it has a STARTTIME, such as a date, that Moab may follow although we do not."""
        unread = self.effective and self.last("STARTTIME") and not self.effective.start.span
        return bool(unread) and not self.section.dialect.has(Behaviour.WEEK_TIMES_APART)

    @property
    def has_other_access(self) -> bool:
        """Whether its access list may have entries that the policy does not model."""
        return self.has_unknown or any(map(_OTHER_ACCESS.fullmatch, self.section.entries))


@once_per_config
def written_reservations(context: Context) -> dict[str, Reservation]:
    sheet, document, maui = context.sheet, context.document, context.has(Behaviour.MAUI_VOCABULARY)
    sections = sheet.objects("SRCFG")
    inherits = DEFAULT in sections and not maui
    with_unknown = {
        statement.index.text
        for statement in (() if maui else document.statements)
        if statement.name.text.upper() == "SRCFG" and statement.index
        if not all(attribute("SRCFG", pair.name.text) for pair in statement.pairs)
    }
    return {
        name: Reservation(
            name,
            section,
            None if inherits or "PROFILE" in section.entries else read_reservation(sheet, name, section),
            name in with_unknown,
        )
        for name, section in sections.items()
    }


def in_force(context: Context) -> Iterator[tuple[Reservation, StandingReservation]]:
    """Those that we understand and that reserve something."""
    for each in written_reservations(context).values():
        if each.effective and not why_empty(each.effective):
            yield each, each.effective


def admitted(written: Reservation, kind: str) -> frozenset[str] | None:
    """The only credentials of a kind whose jobs can get in. None if those of others may."""
    reservation = written.effective
    if reservation is None or written.has_other_access:
        return None
    names: dict[Mark, list[str]] = {mark: [] for mark in Mark}  # "" stands for any other kind of entry
    for entry in reservation.access_list:
        test = entry.test
        names[entry.mark].append(test.name if isinstance(test, IsMember) and test.kind == kind else "")
    if required := frozenset(filter(None, names[Mark.REQUIRED])):
        return required
    if reservation.admits_the_rest or names[Mark.ALL_BUT] or not all(names[Mark.ALTERNATIVE]):
        return None
    return frozenset(names[Mark.ALTERNATIVE])


def weekly_windows(reservation: StandingReservation) -> list[tuple[int, int]]:
    """When it is in force, in seconds from Sunday 00:00. A window may run into the next week."""
    if reservation.period.value is Recurrence.INFINITY:
        return [(0, 7 * DAY)]
    days = sorted(reservation.days.value) if reservation.period.value is Recurrence.DAY else [0]
    return [(day * DAY + reservation.start.value, day * DAY + reservation.end.value) for day in days]


def is_permanent(reservation: StandingReservation) -> bool:
    return sum(end - start for start, end in weekly_windows(reservation)) >= 7 * DAY
