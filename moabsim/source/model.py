"""All that one simulation needs, as a value that can be varied and sent to another process."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo

import attrs

from moabsim.diagnostics import InputError, Notice, Span
from moabsim.policy.dialect import Dialect
from moabsim.policy.model import Policy
from moabsim.policy.read.builder import build_policy
from moabsim.policy.read.loading import dialect_for, read_document, with_lines
from moabsim.policy.read.sheet import lack_of_settings
from moabsim.scenario.clock import Clock
from moabsim.sim.options import Mode, Options
from moabsim.sim.simulation import Simulation
from moabsim.syntax.files import read_text
from moabsim.syntax.statements import Document
from moabsim.times import parse_instant, zone_named
from moabsim.workload.model import Cluster, Workload


@attrs.frozen
class ConfigText:
    """A moab.cfg or a scenario's policy, and the `--set` lines that are read after it."""

    file: str
    text: str
    dialect: Dialect
    settings: tuple[str, ...] = ()
    shared: int | None = None  # in the second run of a comparison: how many of `settings` both runs have

    def lines_by_option(self) -> dict[str, tuple[str, ...]]:
        shared = len(self.settings) if self.shared is None else self.shared
        return {"--set": self.settings[:shared], "--set-other": self.settings[shared:]}

    def document(self) -> Document:
        return self._with_settings(read_document(self.text, self.file, self.dialect))

    def read(self) -> Policy:
        document = read_document(self.text, self.file, self.dialect)
        policy = build_policy(self._with_settings(document), self.dialect)
        if not (lack := lack_of_settings(document)):
            return policy
        notice = Notice("no-settings", f"{lack}, so the defaults apply", Span(self.file))
        return attrs.evolve(policy, warnings=(notice, *policy.warnings))

    def _with_settings(self, document: Document) -> Document:
        for option, lines in self.lines_by_option().items():
            document = with_lines(document, self.dialect, lines, option)
        return document


@attrs.frozen
class SlurmFolder:
    file: str
    settings: tuple[str, ...] = ()

    def read(self) -> Policy:
        return self.read_all()[0]

    def read_all(self) -> tuple[Policy, Cluster]:
        from moabsim.slurm.reader import read_slurm_folder

        if self.settings:
            raise InputError(
                "--set takes moab.cfg lines, so it cannot change a Slurm policy", Span(self.file)
            )
        return read_slurm_folder(self.file)


def origin_at(path: str, dialect: str | None, settings: tuple[str, ...] = ()) -> ConfigText | SlurmFolder:
    """The policy in a config file, or in a folder that holds one."""
    place = Path(path)
    if place.name == "slurm.conf" and place.is_file():
        return SlurmFolder(str(place.parent), settings)
    if place.is_dir():
        names = [name for name in ("moab.cfg", "maui.cfg", "slurm.conf") if (place / name).is_file()]
        if not names:
            help = "a job log or a folder of logs goes after --jobs"
            raise InputError("this folder holds no moab.cfg, maui.cfg or slurm.conf", Span(path), help)
        return origin_at(str(place / names[0]), dialect, settings)
    return ConfigText(path, read_text(path), dialect_for(path, dialect), settings)


@attrs.frozen
class Source:
    origin: ConfigText | SlurmFolder
    policy: Policy
    cluster: Cluster
    workload: Workload
    options: Options
    at: int | None = None  # the moment that a snapshot or a scenario is about

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What the readers of the jobs and the nodes had to say. The policy holds its own."""
        return tuple(dict.fromkeys((*self.workload.notices, *self.cluster.notices)))

    @property
    def zone(self) -> ZoneInfo:
        return zone_named(self.options.timezone)

    @property
    def poll_interval(self) -> int:
        return self.policy.poll_interval.value if self.options.poll is None else self.options.poll

    @property
    def begin(self) -> int:
        """The first poll, or the one before the first submission."""
        if self.workload.begin is not None:
            return self.workload.begin
        first = min((job.submit for job in self.workload.jobs), default=0)
        return first - first % (self.poll_interval or 1)

    def instant(self, text: str) -> int:
        """A time as typed. A bare number is epoch seconds; a duration counts from the beginning."""
        if text.strip().isdecimal():
            return parse_instant(text, self.zone)
        return Clock(self.begin, self.zone).instant(text)

    def with_mode(self, mode: Mode) -> Self:
        return attrs.evolve(self, options=attrs.evolve(self.options, mode=mode))

    def with_settings(self, lines: Iterable[str]) -> Self:
        """The same source with further config lines, read last."""
        further = tuple(lines)
        if not further:
            return self
        origin = attrs.evolve(self.origin, settings=(*self.origin.settings, *further))
        return attrs.evolve(self, origin=origin, policy=origin.read())

    def with_policy_file(self, path: str, dialect: str | None = None) -> Self:
        """The same nodes and jobs under another policy, without this one's `--set` lines."""
        origin = origin_at(path, dialect)
        return attrs.evolve(self, origin=origin, policy=origin.read())

    def simulation(self, watch: Iterable[str] | None = None) -> Simulation:
        options = self.options if watch is None else attrs.evolve(self.options, watch=frozenset(watch))
        return Simulation(self.policy, self.cluster, self.workload, options)
