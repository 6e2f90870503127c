"""What happens to a state between polls, and the agenda of what is yet to happen.

A new kind of event is a class here, whose `apply` changes the state through one of the state's methods.
"""

from collections.abc import Callable, Iterator
from heapq import heapify, heappop, heappush
from operator import attrgetter
from typing import ClassVar

import attrs

from moabsim.sim.nodes.claims import Claim
from moabsim.sim.rules.parts import Rules
from moabsim.sim.rules.seating import seat
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER
from moabsim.workload.model import FOREVER, Counts

ENDS, NODES, SUBMISSIONS, JOBS = range(4)
"""The order in which a poll takes in the events that are due."""

_order = attrgetter("order")


@attrs.define(eq=False)
class Event:
    time: int
    order: ClassVar[int]

    def apply(self, state: State, rules: Rules) -> "Event | None":
        """Returns the event that follows from this one, if any does."""
        raise NotImplementedError


@attrs.define(eq=False)
class Submission(Event):
    """The next job arrives, with any others that are due by then."""

    order = SUBMISSIONS

    def apply(self, state: State, rules: Rules) -> Event | None:
        jobs, now = state.jobs, state.now
        for number in range(state.submitted, len(jobs)):
            job = jobs[number]
            if not job.running:
                if job.submit > now:
                    return Submission(job.submit)
                state.submit(number)
            state.submitted = number + 1
        return None


@attrs.define(eq=False)
class End(Event):
    """A job has run its course, or is killed for passing its walltime."""

    claim: Claim
    order = ENDS

    def apply(self, state: State, rules: Rules) -> None:
        if self.is_due(state):
            state.finish(state.running[self.claim.job], state.now if state.timer.step else self.time)

    def is_due(self, state: State) -> bool:
        """False once the run has been cut short."""
        lane = state.running.get(self.claim.job)
        return lane is not None and lane.claim is self.claim


def end_of(state: State, claim: Claim, not_before: int) -> End | None:
    """None for a job that never ends, or no longer runs."""
    lane = state.running.get(claim.job)
    if lane is None or lane.claim is not claim:
        return None
    end = claim.start + state.jobs[claim.job].runtime - (lane.past.work_kept if lane.past else 0)
    if end > claim.end:
        end = min(end, state.timer.kill_time(claim.end + lane.shape.profile.overrun))
    return End(end if end > not_before else not_before, claim) if end < FOREVER else None


@attrs.define(eq=False)
class Release(Event):
    """A held job joins the queue."""

    job: str
    order = JOBS

    def apply(self, state: State, rules: Rules) -> None:
        if (number := state.number_of(self.job)) is not None:
            state.release(number)


@attrs.define(eq=False)
class Withdrawal(Event):
    """A job is deleted, whether it waits or runs."""

    job: str
    order = JOBS

    def apply(self, state: State, rules: Rules) -> None:
        if (number := state.number_of(self.job)) is not None:
            state.withdraw(number)


@attrs.define(eq=False)
class ImposedStart(Event):
    """A waiting job starts whatever the policy says, on these hosts if they are known."""

    job: str
    hosts: Counts = ()
    order = JOBS

    def apply(self, state: State, rules: Rules) -> Event | None:
        number = state.number_of(self.job)
        if number is None or (lane := state.take_waiting(number)) is None:
            return None
        return end_of(state, seat(state, rules.placement, lane, self.hosts, state.now), state.now)


@attrs.define(eq=False)
class NodesGo(Event):
    """They take no new job until `until`, which the scheduler does not know. Jobs already there finish."""

    nodes: tuple[str, ...]
    until: int | None = None
    order = NODES

    def apply(self, state: State, rules: Rules) -> Event | None:
        nodes = state.timeline.machine.named(self.nodes)
        state.set_outages((*state.outages, nodes))
        return None if self.until is None else NodesReturn(self.until, nodes)


@attrs.define(eq=False)
class NodesReturn(Event):
    nodes: int
    order = NODES

    def apply(self, state: State, rules: Rules) -> None:
        place = state.outages.index(self.nodes)
        state.set_outages(state.outages[:place] + state.outages[place + 1 :])


@attrs.define(eq=False)
class ReservationEdge(Event):
    """A booking begins or ends, or a new day brings new bookings into view."""

    order = NODES

    def apply(self, state: State, rules: Rules) -> Event | None:
        return ReservationEdge(state.update_bookings())


@attrs.define(eq=False)
class OneOffEdge(Event):
    """A one-off reservation is announced, begins or ends. Unlike a standing one, it keeps a run going."""

    order = NODES

    def apply(self, state: State, rules: Rules) -> None:
        state.update_bookings()


def calendar_events(state: State) -> Iterator[Event]:
    """All that outages and reservations bring, from the state's moment on."""
    begin, machine, calendar = state.now, state.timeline.machine, state.calendar
    if calendar.recurs:
        yield ReservationEdge(begin)
    edges = {
        max(begin, each.announced, edge)
        for _, each in calendar.unannounced
        for edge in (begin, each.begins, each.ends)
    }
    yield from map(OneOffEdge, sorted(edges - {NEVER}))
    for event, _ in machine.outages:
        if event.end is None or event.end > begin:
            yield NodesGo(max(begin, event.start or 0), event.nodes or tuple(machine.numbers), event.end)


class Agenda:
    def __init__(self) -> None:
        self.heap: list[tuple[int, int, Event]] = [(NEVER, 0, Event(NEVER))]  # never empty
        self.added = 0
        self.next_time = NEVER

    def copy(self) -> "Agenda":
        twin = Agenda()
        twin.heap, twin.added, twin.next_time = self.heap.copy(), self.added, self.next_time
        return twin

    def add(self, event: Event | None) -> None:
        if event is not None:
            self.added += 1
            heappush(self.heap, (event.time, self.added, event))
            if event.time < self.next_time:
                self.next_time = event.time

    def cancel(self, unwanted: Callable[[Event], bool]) -> None:
        self.heap = [entry for entry in self.heap if not unwanted(entry[2])]
        heapify(self.heap)
        self.next_time = self.heap[0][0]

    def apply_due(self, state: State, rules: Rules) -> bool:
        """Returns whether anything happened besides the edges of reservations, which go on for ever."""
        heap, now, happened = self.heap, state.now, False
        while self.next_time <= now:
            due = [heappop(heap)[2]]
            while heap[0][0] <= now:
                due.append(heappop(heap)[2])
            self.next_time = heap[0][0]
            if len(due) > 1:
                due.sort(key=_order)
            for event in due:
                if sequel := event.apply(state, rules):
                    self.add(sequel)
                happened = happened or type(event) is not ReservationEdge
        return happened

    def only_edges_left(self) -> bool:
        heap = self.heap
        return len(heap) == 1 or (len(heap) == 2 and type(heap[0][2]) is ReservationEdge)

    def only_nodes_left(self) -> bool:
        return all(time >= NEVER or event.order == NODES for time, _, event in self.heap)
