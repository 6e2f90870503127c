"""The clock that a log is on: its zone, and the instants that its local times stand for."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from itertools import groupby, pairwise, product
from zoneinfo import available_timezones

from moabsim.diagnostics import Loss, Notice, Span
from moabsim.phrases import counted
from moabsim.times import HOUR, format_instant, format_offset, zone_at, zone_label, zone_named
from moabsim.workload import values

_OFFSET_STEP = 900
_LAG = 60  # between an event and its record, or between Torque's time for it and Moab's
_LARGEST_OFFSET = 14 * HOUR
_SUSTAINED = 3  # a record written late can fake an offset, but not so many times running
_COMMON_ZONES = """America/New_York America/Chicago America/Denver America/Los_Angeles
Europe/London Europe/Brussels Europe/Athens Australia/Sydney Australia/Adelaide Pacific/Auckland"""


class LogClock:
    def __init__(self, given: str | None, found: str | None = None) -> None:
        """`given` is the user's zone; `found` is the one that an earlier reading of the same files showed."""
        self._given, self._named = given, ""
        self.name = given or found
        self.zone: tzinfo = zone_named(self.name) if self.name else UTC
        self.commands: dict[str, None] = {}  # those that printed local times
        self._offsets: dict[int, tuple[int, Span]] = {}  # by instant, with the record that shows it
        self._zones_used: set[str] = set()
        self._doubtful: set[str] = set()

    def instants(self, *fields: tuple[str, str], length: int | None = None) -> tuple[int, ...]:
        """The times of one job, named and in order. `length` is the time between the last two, if known."""
        readings = [values.instants(field, text, self.zone) for field, text in fields]
        if not fields[0][1].isdecimal() or not fields[-1][1].isdecimal():
            self._zones_used.add(self.name or "UTC")
        choices = list(product(*readings))
        if len(choices) > 1:  # the hour that comes twice in autumn
            choices = [each for each in choices if list(each) == sorted(each)] or choices[:1]
            if length is not None:
                choices = [each for each in choices if each[-1] - each[-2] == length] or choices
            self._doubtful.update(
                text for at, (_, text) in enumerate(fields) if len({each[at] for each in choices}) > 1
            )
        return choices[0]

    def saw(self, instant: int, shown: int, where: Span) -> bool:
        """Take in that the clock showed `shown`, read as UTC, at `instant`. False if no zone would."""
        offset = round((shown - instant) / _OFFSET_STEP) * _OFFSET_STEP
        if sound := abs(shown - instant - offset) <= _LAG and abs(offset) <= _LARGEST_OFFSET:
            self._offsets[instant] = offset, where
        return sound

    def claim(self, name: str) -> None:
        """Take the zone that a file names, unless another is known."""
        self._named = self._named or zone_named(name).key
        self._use(self.name or self._named)

    def settle(self) -> None:
        """Take the zone that the offsets show, unless the user gave one."""
        if self._offsets and not self._given and (self.name is None or self._contradiction(self.name)):
            self._use(self._best_zone())

    def own_zone(self) -> tzinfo:
        """The zone of the log's stamps, whatever the user gave."""
        return zone_named(self._best_zone()) if self._contradiction(self.name or "UTC") else self.zone

    @property
    def misread(self) -> bool:
        """Local times were read before the zone was known."""
        return bool(self._zones_used - {self.name or "UTC"})

    def notices(self) -> Iterator[Notice]:
        if self.name and (instant := self._contradiction(self.name)):
            offset, where = self._offsets[instant]
            yield Notice(
                "time-zone-contradicted",
                f"The log's clock is at {format_offset(offset)} on {format_instant(instant + offset)[:10]}, "
                f"but {self.name} is then at {format_offset(offset_of(self.zone, instant))}.",
                where,
                Loss.STOPS if self._given else None,
                "leave out --tz, so that the log's own clock is used",
            )
        elif self._given and self._named not in ("", self._given):
            message = f"The log names the zone {self._named}, but {self._given} is used, as was asked."
            yield Notice("time-zone-overridden", message)
        elif not (self._given or self._named) and self.name not in (None, "UTC"):
            shown = dict.fromkeys(offset_of(self.zone, instant) for instant in sorted(self._offsets))
            zone = f" (the zone {self.name} fits it)" if zone_label(str(self.name)) == self.name else ""
            yield Notice(
                "time-zone-from-log",
                f"Times are on the log's own clock, at {' and '.join(map(format_offset, shown))}{zone}. "
                "Give --tz if the clocks change outside the log's dates.",
            )
        for command in self.commands if self.name is None else ():
            yield Notice(
                "time-zone-unknown",
                f"{command} prints local times with no zone, and they were read as UTC. Give --tz to set "
                "them right against epoch times and changes of the clocks.",
            )
        if self._doubtful:
            yield Notice(
                "repeated-hour",
                "In the hour that came twice when the clocks went back, "
                f"{counted(len(self._doubtful), 'time')} "
                f"(such as {min(self._doubtful)}) could be either. The earlier was taken.",
            )

    def _use(self, name: str) -> None:
        self.name, self.zone = name, zone_named(name)

    def _misfits(self, name: str) -> list[int]:
        zone = zone_named(name)
        return [at for at, (offset, _) in self._offsets.items() if offset_of(zone, at) != offset]

    def _contradiction(self, name: str) -> int | None:
        """An instant at which the log's clock was surely not that of the zone."""
        misfits = set(self._misfits(name))
        if 2 * len(misfits) > len(self._offsets):
            return min(misfits)
        runs = (list(run) for wrong, run in groupby(sorted(self._offsets), misfits.__contains__) if wrong)
        return next((run[0] for run in runs if len(run) >= _SUSTAINED), None)

    def _best_zone(self) -> str:
        """A fixed offset if that fits; otherwise a zone whose clocks change as the log's do."""
        offsets = [self._offsets[instant][0] for instant in sorted(self._offsets)]
        fixed = filter(None, (zone_at(offset) for offset, _ in Counter(offsets).most_common(2)))
        best = min([*fixed, *_COMMON_ZONES.split()], key=lambda name: len(self._misfits(name)))
        if self._contradiction(best) and all(abs(a - b) <= HOUR for a, b in pairwise(offsets)):
            places = sorted(name for name in available_timezones() if "/" in name)
            return min([best, *places], key=lambda name: len(self._misfits(name)))
        return best


def offset_of(zone: tzinfo, instant: int) -> int:
    offset = datetime.fromtimestamp(instant, zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0
