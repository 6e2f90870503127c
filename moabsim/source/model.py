"""All that one simulation needs, as a value that can be varied and sent to another process."""

from collections.abc import Iterable, Sequence
from typing import Self
from zoneinfo import ZoneInfo

import attrs

from moabsim.diagnostics import InputError, Notice, stop_on_loss
from moabsim.policy.model import Policy
from moabsim.scenario.clock import Clock
from moabsim.sim.options import Mode, Options
from moabsim.sim.simulation import Simulation
from moabsim.sim.timer import Timer, timer_for
from moabsim.source import fitting
from moabsim.source.origins import ConfigText, SlurmFolder, origin_at, unheeded_in, with_queues
from moabsim.source.request import SourceRequest
from moabsim.times import parse_instant, zone_named
from moabsim.workload.caveats import still_unseen
from moabsim.workload.clusters import read_cluster
from moabsim.workload.fit import up_as_logged
from moabsim.workload.model import Cluster, Events, SiteEvent, Workload


@attrs.frozen
class Source:
    origin: ConfigText | SlurmFolder
    policy: Policy
    cluster: Cluster
    workload: Workload
    options: Options
    at: int | None = None  # the moment that a snapshot or a scenario is about
    request: SourceRequest = attrs.field(default=SourceRequest(""))  # further files are read in the same way
    jobs_as_written: bool = False  # a scenario's own, which are not fitted to the cluster
    load: float = 1.0  # how many times the work that was read
    unfitted: Workload | None = None  # `workload` as it was read
    unscaled: Workload | None = None  # and before `load` was applied

    @property
    def events(self) -> tuple[SiteEvent, ...]:
        return self.cluster.events

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What the readers of the jobs and the nodes had to say. The policy holds its own."""
        moot = {
            "usage-unknown": self.policy.fairshare.metric.value is None,
            "usage-from-log": self.policy.fairshare.metric.value is None,
            "snapshot-cannot-show": bool(self.request.events and self.policy.queues),
            "squeue-cannot-show": bool(self.request.events),
        }
        notices = dict.fromkeys((*self.workload.notices, *self.cluster.notices))
        given = bool(self.request.events), bool(self.policy.queues)
        return tuple(still_unseen(notice, *given) for notice in notices if not moot.get(notice.code))

    @property
    def losses(self) -> tuple[Notice, ...]:
        """The input that was lost or not understood."""
        notices = (*self.policy.warnings, *self.policy.not_simulated, *self.notices)
        return tuple(notice for notice in notices if notice.lost)

    def refuse_unheeded(self, lines: Iterable[str]) -> None:
        """No verdict is given on a `--set` line that the simulation would pass over."""
        typed = {line.strip() for line in "\n".join(lines).split("\n")}
        every = "\n".join(line.strip() for line in self.origin.settings).split("\n")
        for notice in unheeded_in(self.policy):
            if (span := notice.span) and span.file == "--set" and every[span.line - 1].strip() in typed:
                message = f"there is no verdict on a change that is not understood: {notice.message}"
                raise InputError(message, span, "correct this --set, or leave it out")

    @property
    def zone(self) -> ZoneInfo:
        return zone_named(self.options.timezone)

    @property
    def timer(self) -> Timer:
        return timer_for(self.policy, self.workload, self.options)

    @property
    def begin(self) -> int:
        """The first poll, or the one before the first submission."""
        if self.workload.begin is not None:
            return self.workload.begin
        first = min((job.submit for job in self.workload.jobs), default=0)
        return first - first % (self.timer.step or 1)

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
        """The same nodes, queues and jobs under another policy, without this one's `--set` lines."""
        origin, own = origin_at(path, dialect), self.policy.dialect
        if isinstance(origin, ConfigText) and origin.dialect.name == own.name:
            origin = attrs.evolve(origin, dialect=own)  # a scenario's version may bear on its defaults
        if isinstance(origin, ConfigText):
            origin = attrs.evolve(origin, queues=self.policy.queues)
        return attrs.evolve(self, origin=origin, policy=origin.read())

    def with_queues(self, path: str | None) -> Self:
        """With Torque's queues from this file, in place of any that it has."""
        origin = with_queues(self.origin, path)
        source = attrs.evolve(self, origin=origin, policy=origin.read())
        return source.fitted() if self.unfitted and any(job.unsized for job in self.unfitted.jobs) else source

    def with_events(self, items: Sequence[str]) -> Self:
        """With further outages and reservations, given as for `--events`."""
        if not (items or self.cluster.reservations):
            return self
        from moabsim.workload.events import read_events

        events = read_events(
            items,
            self.cluster,
            workload=self.unfitted or self.workload,
            standing=[reservation.name for reservation in self.policy.standing],
            timezone=self.options.timezone,
            instant=self.instant,
            strict=self.request.strict,
        )
        stop_on_loss(events.notices, lenient=self.request.lenient)
        return self.with_calendar(events)

    def with_calendar(self, events: Events) -> Self:
        return attrs.evolve(self, cluster=fitting.with_events(self.cluster, events, self.begin))

    def with_nodes(self, specs: Sequence[str]) -> Self:
        """The same jobs and events on another cluster, given as for `--nodes`."""
        cluster = read_cluster(*specs, strict=self.request.strict)
        stop_on_loss(cluster.notices, lenient=self.request.lenient)
        if not self.jobs_as_written:
            cluster = up_as_logged(self.unfitted or self.workload, cluster)
        return self.with_cluster(cluster)

    def with_cluster(self, cluster: Cluster) -> Self:
        if all(node.down for node in cluster.nodes):
            raise InputError("every node of the other cluster is down, so no job could run")
        return (
            attrs.evolve(self, cluster=fitting.with_events_of(cluster, self.cluster)).with_events(()).fitted()
        )

    def with_load(self, factor: float) -> Self:
        """With so many times the work that was read, whatever the present load."""
        if factor == self.load:
            return self
        from moabsim.workload.load import with_load

        unscaled = self.unscaled or self.workload
        return attrs.evolve(self, workload=with_load(unscaled, factor), load=factor, unscaled=unscaled)

    def fitted(self) -> Self:
        """With the jobs as they were read, set on the present cluster."""
        if self.jobs_as_written:
            return self
        unfitted = self.unfitted or self.unscaled or self.workload
        workload, cluster = fitting.fitted(self.policy, unfitted, self.cluster)
        fitted = attrs.evolve(
            self, workload=workload, cluster=cluster, unfitted=unfitted, unscaled=None, load=1
        )
        return fitted.with_load(self.load)

    def simulation(self, watch: Iterable[str] | None = None) -> Simulation:
        options = self.options if watch is None else attrs.evolve(self.options, watch=frozenset(watch))
        return Simulation(self.policy, self.cluster, self.workload, options)
