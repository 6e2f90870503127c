"""Books standing reservations on nodes as the days go by."""

from collections.abc import Iterable
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Policy
from moabsim.policy.standing import StandingReservation, booked
from moabsim.sim.nodes.bookings import ENDLESS, Booking
from moabsim.sim.nodes.machine import Machine
from moabsim.sim.nodes.masks import mask_of, nodes_in, refine
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.results import Window


class Calendar:
    def __init__(self, policy: Policy, machine: Machine, zone: ZoneInfo, overlaps: Iterable[int]) -> None:
        """`overlaps` are the times for which jobs may reach into a reservation that is not theirs."""
        self.reservations = policy.standing
        self.takes_every_host = policy.dialect.has(Behaviour.RESERVATION_TAKES_EVERY_HOST)
        self.machine = machine
        self.zone = zone
        self.overlaps = sorted({0, *overlaps})
        self.hosts = [_hosts(machine, reservation) for reservation in self.reservations]
        self.made: list[Booking] = []
        self.next_midnight = -ENDLESS
        self.next_edge = -ENDLESS if self.reservations else ENDLESS

    def advance(self, timeline: Timeline, now: int) -> None:
        bookings = [booking for booking in timeline.bookings if booking.end > now]
        if now >= self.next_midnight:
            tomorrow = datetime.fromtimestamp(now, self.zone).date() + timedelta(days=1)
            self.next_midnight = int(datetime.combine(tomorrow, time(), self.zone).timestamp())
            self._book_new(bookings, timeline, now)
        timeline.rebook(bookings)
        edges = [booking.start for booking in bookings]
        edges += [b.end - overlap for b in bookings if b.end < ENDLESS for overlap in self.overlaps]
        self.next_edge = min(
            (edge for edge in edges if now < edge < self.next_midnight), default=self.next_midnight
        )

    def windows(self) -> tuple[Window, ...]:
        names: dict[int, tuple[str, ...]] = {}
        for booking in self.made:
            if booking.nodes not in names:
                names[booking.nodes] = tuple(
                    self.machine.nodes[node].name for node in nodes_in(booking.nodes)
                )
        return tuple(
            Window(b.reservation.name, b.start, b.end if b.end < ENDLESS else None, names[b.nodes])
            for b in self.made
        )

    def _book_new(self, bookings: list[Booking], timeline: Timeline, now: int) -> None:
        known = {(booking.number, booking.start) for booking in bookings}
        # Those that name their hosts go first, so that the others can keep out of their way.
        for number, reservation in sorted(enumerate(self.reservations), key=lambda pair: not pair[1].hosts):
            for start, end in booked(reservation, now, self.zone):
                if (number, start) not in known:
                    booking = self._place(number, start, ENDLESS if end is None else end, bookings, timeline)
                    bookings.append(booking)
                    self.made.append(booking)

    def _place(self, number: int, start: int, end: int, others: list[Booking], timeline: Timeline) -> Booking:
        reservation, machine = self.reservations[number], self.machine
        hosts = self.hosts[number]
        count = reservation.task_count.value if reservation.task_count else None
        if count is None or (reservation.hosts and self.takes_every_host):
            tasks = {
                node: min(self._tasks_on(node, reservation), count or ENDLESS) for node in nodes_in(hosts)
            }
        else:
            reserved = busy = 0
            for other in others:
                if reservation.dedicated and other.start < end and other.end > start:
                    reserved |= other.nodes
            for _, _, claim in timeline.running:
                if claim.end > start:
                    busy |= claim.whole | claim.touched
            order = [hosts, _eligible(machine, reservation) & ~hosts]
            tasks = self._first_tasks(
                refine(refine(order, (~reserved, reserved)), (~busy, busy)), reservation, count
            )
        held = {node: n * (reservation.task_procs or machine.procs[node]) for node, n in tasks.items() if n}
        shared = {node: procs for node, procs in held.items() if procs < machine.procs[node]}
        return Booking(
            number, reservation, start, end, mask_of(held.keys() - shared), shared, mask_of(shared)
        )

    def _first_tasks(self, order: list[int], reservation: StandingReservation, count: int) -> dict[int, int]:
        tasks = {}
        for node in (node for mask in order for node in nodes_in(mask)):
            if count <= 0:
                break
            tasks[node] = min(count, self._tasks_on(node, reservation))
            count -= tasks[node]
        return tasks

    def _tasks_on(self, node: int, reservation: StandingReservation) -> int:
        hardware = self.machine.nodes[node]
        tasks = hardware.procs // (reservation.task_procs or hardware.procs)
        if reservation.task_mem and hardware.mem:
            tasks = min(tasks, hardware.mem // reservation.task_mem)
        return tasks if tasks >= reservation.min_tasks_per_node else 0


def _eligible(machine: Machine, reservation: StandingReservation) -> int:
    mask = machine.with_features(reservation.features)
    return mask & machine.by_partition.get(reservation.partition, 0) if reservation.partition else mask


def _hosts(machine: Machine, reservation: StandingReservation) -> int:
    if reservation.hosts:
        return _eligible(machine, reservation) & machine.named(
            reservation.hosts.value.select(list(machine.numbers))
        )
    return _eligible(machine, reservation) if reservation.task_count or reservation.features else 0
