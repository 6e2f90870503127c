"""The questions that the rules ask at each poll, with their plain answers."""

from collections.abc import Collection, Iterator, Sequence

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.earliest import Future
from moabsim.sim.nodes.fit import fit
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.rules.preemption import Preemptor
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.rules.reservations import Reserver
from moabsim.sim.state import Observer, State


class Shortcuts(Observer):
    """Remembers nothing, so the rules run as written. A subclass may save time, never change a schedule."""

    def __init__(self, state: State, ranker: Ranker, reserver: Reserver, preemptor: Preemptor | None) -> None:
        self.state = state
        self.ranker = ranker
        self.reserver = reserver
        self.preemptor = preemptor

    def make_every_reservation(self) -> None:
        """Even in a poll in which no job can start, since something will look at them."""

    def lanes_to_list(self) -> list[Lane]:
        """Those whose places on the lists may have changed, and all that share an idle limit with them."""
        return list(self.state.queue.lanes)

    def listed(self, lanes: Sequence[Lane]) -> None:
        """These have now been put on the lists, or left off."""

    def reservations_that_stand(self) -> int:
        """How many of the last poll's, from the first, this poll would make again just as they are."""
        return 0

    def nothing_can_start(self) -> bool:
        """Whether the rest of the poll may be left out."""
        return False

    def soft_list(self) -> Iterator[Lane]:
        """Highest priority first."""
        queue = self.state.queue
        return queue.best_first([lane for lane in queue.lanes if lane.on_soft], self.ranker.rank)

    def lanes_to_backfill(self) -> Collection[Lane]:
        """At least all that might start."""
        return self.state.queue.lanes

    def backfill_list(self, lanes: list[Lane]) -> Iterator[Lane]:
        """Highest priority first. Those that cannot start when their turn comes may be left out."""
        return self.state.queue.best_first(lanes, self.ranker.rank)

    def place(self, lane: Lane, placement: Placement, within: int = ALL_NODES) -> Claim | None:
        """Where the lane's first job would start now, if it fits."""
        timeline = self.state.timeline
        offers = fit(timeline, lane.shape, within)
        return (
            placement.choose(lane.jobs[0], lane.shape, timeline.now, offers, timeline.free)
            if offers
            else None
        )

    def make_room(self, lane: Lane, placement: Placement) -> Claim | None:
        """For a job that does not fit."""
        return self.preemptor.make_room(lane, placement, ALL_NODES) if self.preemptor else None

    def reservation(self, lane: Lane) -> Claim | None:
        return self.reserver.find(lane, Future(self.state.timeline))

    def quiet_until(self, next_event: int) -> int:
        """After a poll: no poll before this time would do anything, unless an event comes first."""
        return self.state.now
