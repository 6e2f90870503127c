"""Books standing reservations on nodes as the days go by, and one-off ones as they are announced."""

from copy import copy
from datetime import datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from moabsim.policy.model import Policy
from moabsim.policy.model.standing import OverlapsAtMost, StandingReservation, booked, tasks_on
from moabsim.sim.nodes.bookings import Booking
from moabsim.sim.nodes.machine import Machine
from moabsim.sim.nodes.masks import mask_of, nodes_in, refine
from moabsim.sim.nodes.one_offs import OneOff
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.results import Occurrence, WindowKind
from moabsim.sim.timer import NEVER


class Calendar:
    def __init__(self, policy: Policy, machine: Machine, zone: ZoneInfo) -> None:
        self.reservations = policy.standing
        self.machine = machine
        self.zone = zone
        # The times for which jobs may reach into a reservation that is not theirs.
        tests = (entry.test for reservation in self.reservations for entry in reservation.access_list)
        self.overlaps = {0, *(test.seconds for test in tests if isinstance(test, OverlapsAtMost))}
        self.overlaps |= {each.rollback.value for each in self.reservations if each.rollback}
        self.hosts = [_hosts(machine, reservation) for reservation in self.reservations]
        self.made: list[Booking] = []
        self.next_midnight = -NEVER
        self.recurs = not all(isinstance(reservation, OneOff) for reservation in self.reservations)
        self.unannounced = [(n, each) for n, each in enumerate(self.reservations) if isinstance(each, OneOff)]

    def copy(self) -> Self:
        twin = copy(self)
        twin.made = self.made.copy()
        return twin

    def advance(self, timeline: Timeline) -> int:
        """Drop the bookings that are over and make those that are due. Returns the time of the next edge."""
        now = timeline.now
        bookings = [booking for booking in timeline.bookings if booking.end > now]
        if now >= self.next_midnight:
            tomorrow = datetime.fromtimestamp(now, self.zone).date() + timedelta(days=1)
            self.next_midnight = int(datetime.combine(tomorrow, time(), self.zone).timestamp())
            self._book_new(bookings, timeline, now)
        if self.unannounced:
            self._book_announced(bookings, timeline, now)
        timeline.rebook(bookings)
        edges = [booking.start for booking in bookings]
        edges += [b.end - overlap for b in bookings if b.end < NEVER for overlap in self.overlaps]
        return min((edge for edge in edges if now < edge < self.next_midnight), default=self.next_midnight)

    def windows(self) -> tuple[Occurrence, ...]:
        """The bookings made so far, and then every outage."""
        held = [
            (b.reservation.name, b.start, b.end if b.end < NEVER else None, b.nodes, _kind(b.reservation))
            for b in self.made
        ]
        held += [
            (event.name, event.start or 0, event.end, nodes, WindowKind.DOWN)
            for event, nodes in self.machine.outages
        ]
        names = {
            mask: tuple(self.machine.nodes[node].name for node in nodes_in(mask))
            for mask in {mask for *_, mask, _ in held}
        }
        return tuple(Occurrence(name, start, end, names[mask], kind) for name, start, end, mask, kind in held)

    def takes_every_host(self, reservation: StandingReservation) -> bool:
        """Whether a reservation with a task count takes just its hosts, and all of them."""
        return False

    def _book_new(self, bookings: list[Booking], timeline: Timeline, now: int) -> None:
        known = {(booking.number, booking.start) for booking in bookings}
        # Those that name their hosts go first, so that the others can keep out of their way.
        for number, reservation in sorted(enumerate(self.reservations), key=lambda pair: not pair[1].hosts):
            for start, end in () if isinstance(reservation, OneOff) else booked(reservation, now, self.zone):
                if (number, start) not in known:
                    booking = self._place(number, start, NEVER if end is None else end, bookings, timeline)
                    bookings.append(booking)
                    self.made.append(booking)

    def _book_announced(self, bookings: list[Booking], timeline: Timeline, now: int) -> None:
        for number, one_off in self.unannounced:
            if one_off.announced <= now < one_off.ends:
                start = max(one_off.begins, one_off.announced)
                booking = self._place(number, start, one_off.ends, bookings, timeline)
                bookings.append(booking)
                self.made.append(booking)
        self.unannounced = [pair for pair in self.unannounced if pair[1].announced > now]

    def _place(self, number: int, start: int, end: int, others: list[Booking], timeline: Timeline) -> Booking:
        reservation, machine = self.reservations[number], self.machine
        hosts = self.hosts[number]
        count = reservation.task_count.value if reservation.task_count else None
        if count is None or (self.takes_every_host(reservation) and not isinstance(reservation, OneOff)):
            tasks = {node: min(self.tasks_on(node, reservation), count or NEVER) for node in nodes_in(hosts)}
        else:
            reserved = busy = 0
            for other in others:
                if reservation.dedicated and other.start < end and other.end > start:
                    reserved |= other.nodes
            for _, _, claim in timeline.running:
                if claim.end > start:
                    busy |= claim.whole | claim.touched
            order = [hosts, _eligible(machine, reservation) & ~hosts]
            order = refine(refine(order, (~reserved, reserved)), (~busy, busy))
            seen = machine.seen_reserved.get(reservation.name, 0)
            tasks = self._first_tasks(refine((seen, ~seen), order), reservation, count)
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
            tasks[node] = min(count, self.tasks_on(node, reservation))
            count -= tasks[node]
        return tasks

    def tasks_on(self, node: int, reservation: StandingReservation) -> int:
        hardware = self.machine.nodes[node]
        return tasks_on(reservation, hardware.procs, hardware.mem)


def _kind(reservation: StandingReservation) -> WindowKind:
    return WindowKind.RESERVATION if isinstance(reservation, OneOff) else WindowKind.STANDING


def _eligible(machine: Machine, reservation: StandingReservation) -> int:
    mask = machine.with_features(reservation.features)
    return mask & machine.by_partition.get(reservation.partition, 0) if reservation.partition else mask


def _hosts(machine: Machine, reservation: StandingReservation) -> int:
    if reservation.hosts:
        return _eligible(machine, reservation) & machine.named(
            reservation.hosts.value.select(list(machine.numbers))
        )
    return _eligible(machine, reservation) if reservation.task_count or reservation.features else 0
