"""What the readers of outages and reservations fill, and what they may consult."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

import attrs

from moabsim.diagnostics import InputError
from moabsim.phrases import counted, listed
from moabsim.workload.clock import LogClock
from moabsim.workload.host_ranges import NodeNames, short_name
from moabsim.workload.model import FOREVER, Cluster, SiteEvent, Workload, reservation_stem
from moabsim.workload.tally import BadRecord, RecordCount


@attrs.define
class _Listed:
    """A reservation as the listings read so far tell of it. Each of Moab's commands shows only a part."""

    event: SiteEvent
    dated: bool  # its times are instants, and do not count from the moment of the listing
    shows_access: bool
    shares: dict[str, int] = attrs.Factory(dict)  # the processors taken on a node; 0 for all


class EventList:
    def __init__(
        self,
        tally: RecordCount,
        clock: LogClock,
        cluster: Cluster,
        workload: Workload,
        standing: Collection[str],
    ) -> None:
        self.tally, self.clock, self.cluster, self.workload = tally, clock, cluster, workload
        self.events: list[SiteEvent] = []
        self.now = workload.begin if workload.snapshot else None  # when the listings were made
        self._standing = {name.lower() for name in standing}
        self._names = NodeNames(node.name for node in cluster.nodes)
        self._listed: dict[str, _Listed] = {}
        self._untimed: dict[str, None] = {}
        self._strangers: dict[str, None] = {}

    @cached_property
    def begin(self) -> int | None:
        """The start of the simulation."""
        if self.workload.begin is not None:
            return self.workload.begin
        return min((job.submit for job in self.workload.jobs), default=None)

    @cached_property
    def starts_by_host(self) -> dict[str, list[int]]:
        """When jobs really started on each node, in order, by its short name."""
        starts: dict[str, list[int]] = defaultdict(list)
        for job in (*self.workload.history, *self.workload.jobs):
            for host, _ in job.hosts if job.recorded_start is not None else ():
                starts[short_name(host)].append(job.recorded_start or 0)
        return {host: sorted(times) for host, times in starts.items()}

    def nodes(self, hosts: Iterable[str], *, typed: bool = False) -> tuple[str, ...]:
        """As the cluster spells them. Only a scheduler may name nodes that the node list lacks."""
        if not self.cluster.nodes:
            return tuple(hosts)
        found = {host: self._names.get(host) for host in hosts}
        unknown = [host for host, name in found.items() if name is None]
        if unknown and typed and not self.cluster.inferred:
            known = listed([node.name for node in self.cluster.nodes], 4)
            raise BadRecord("the cluster has no such node", unknown[0], f"name some of {known}, or write ALL")
        self._strangers.update(dict.fromkeys(unknown))
        return tuple(dict.fromkeys(filter(None, found.values())))

    def add(self, event: SiteEvent) -> None:
        if event.start is not None and event.end is not None and event.end < event.start:
            raise BadRecord("the event ends before it starts")
        if event.nodes == ():
            self.tally.skip("an event on no node of this cluster")
        elif event.end is not None and event.end == event.start:
            self.tally.skip("an event of no length")
        else:
            self.events.append(event)

    def add_from_now(self, event: SiteEvent, *, shows_access: bool = False) -> None:
        """A reservation in one of Moab's listings, whose times count from the moment of the listing."""
        if event.start == event.end == 0:
            self._untimed[event.name] = None
        else:
            self._join(_Listed(event, False, shows_access))

    def add_dated(self, event: SiteEvent) -> None:
        """A reservation in one of Moab's listings, whose times are instants."""
        self._join(_Listed(event, True, False))

    def _join(self, new: _Listed) -> None:
        known = self._listed.setdefault(new.event.name, new)
        if new.event.nodes is not None:
            each = -(-new.event.procs // max(len(new.event.nodes), 1))
            for node in self.nodes(new.event.nodes):
                known.shares[node] = each or known.shares.get(node, 0)
        times = new.event if new.dated > known.dated else known.event
        nodes = known.event.nodes if new.event.nodes is None else ()  # `shares` holds those that are named
        procs = known.event.procs
        known.event = attrs.evolve(
            new.event if new.shows_access else known.event,
            start=times.start,
            end=times.end,
            nodes=nodes,
            procs=procs,
        )
        known.dated |= new.dated
        known.shows_access |= new.shows_access

    def finish(self) -> None:
        """Add the reservations of Moab's listings, now that each has told its part."""
        guessed = []
        for name, entry in self._listed.items():
            if reservation_stem(name).lower() in self._standing:
                self.tally.skip("a standing reservation, which the policy gives")
                continue
            event = self._placed(entry if entry.dated else self._dated(entry))
            if not entry.shows_access and event.nodes != ():
                event = attrs.evolve(event, users=self._users_seen(event))
                guessed.append(name)
            self.add(event)
        if guessed:
            self.tally.note(
                "reservation-access-unknown",
                f"The listing does not say who may use {counted(len(guessed), 'reservation')} "
                f"({listed(guessed)}). Each admits only the users who have asked for it by name or "
                "started jobs in it. Give the output of 'mdiag -r' to --events for the real access lists.",
            )
        known = {*self._standing, *(reservation_stem(event.name).lower() for event in self.events)}
        if untimed := [name for name in self._untimed if reservation_stem(name).lower() not in known]:
            self.tally.note(
                "reservation-times-unknown",
                f"The node list shows {counted(len(untimed), 'reservation')} with no times "
                f"({listed(untimed)}), so no job is kept out. Give 'showres -n' and 'mdiag -r' to --events.",
            )
        if self._strangers:
            names = list(self._strangers)
            message = f"Events name {counted(len(names), 'node')} that the cluster lacks: {listed(names)}."
            self.tally.note("events-on-unknown-nodes", message)

    def _dated(self, entry: _Listed) -> _Listed:
        start, end, now = entry.event.start, entry.event.end, self.now
        if now is None and (start, end) != (None, None):
            where = entry.event.span
            raise InputError(
                f"the times of reservation {entry.event.name} count from when the listing was made, "
                "and nothing tells when that was",
                where,
                "give a listing of the queue from the same moment to --jobs, or 'showres -n' to --events too",
            )
        start, end = (None if time is None else (now or 0) + time for time in (start, end))
        return attrs.evolve(entry, event=attrs.evolve(entry.event, start=start, end=end))

    def _placed(self, entry: _Listed) -> SiteEvent:
        event, sizes = entry.event, {node.name: node.procs for node in self.cluster.nodes}
        if event.nodes is not None:
            procs = sum(share or sizes.get(node, 0) for node, share in entry.shares.items())
            whole = all(share == 0 or share >= sizes.get(node, share) for node, share in entry.shares.items())
            return attrs.evolve(event, nodes=tuple(entry.shares), procs=0 if whole else procs)
        if sizes and event.procs >= sum(sizes.values()):
            return attrs.evolve(event, procs=0)
        if event.procs:
            self.tally.note(
                "reservation-nodes-unknown",
                f"The listing gives the size of reservation {event.name}, but not its nodes, so any are "
                "taken. 'showres -n' names them.",
                event.span,
            )
        return event

    def _users_seen(self, event: SiteEvent) -> tuple[str, ...]:
        names = {event.name, reservation_stem(event.name)}
        inside = {short_name(node) for node in event.nodes or ()} if not event.procs else set()
        begin, end = event.start or 0, FOREVER if event.end is None else event.end
        users = {
            job.user
            for job in self.workload.jobs
            if job.reservation in names
            or (
                job.recorded_start is not None
                and begin <= job.recorded_start < end
                and any(short_name(host) in inside for host, _ in job.hosts)
            )
        }
        return tuple(sorted(users - {""}))
