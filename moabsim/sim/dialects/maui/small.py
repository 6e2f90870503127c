"""Behaviours that take only a few lines each."""

from moabsim.policy.model.standing import StandingReservation
from moabsim.sim.jobs.counting import Counting
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.calendar import Calendar
from moabsim.sim.nodes.claims import Free
from moabsim.sim.nodes.placement import ByAffinity
from moabsim.sim.nodes.request import Footprint
from moabsim.sim.rules.idle_limits import IdleLimits

LARGEST_MEMORY_BUCKET = 4096


def memory_bucket(mem: int) -> int:
    """`memory-buckets`"""
    return max(0, min(mem, 2 * LARGEST_MEMORY_BUCKET) - 1).bit_length()


class NodesAsAsked(Counting):
    """`nodes-as-asked`"""

    distinct_nodes = False

    def nodes(self, shape: Shape) -> int:
        return shape.nodes


class HoldersExempt(IdleLimits):
    """`reserved-exempt`"""

    exempts_holders = True

    def missed_hard_list(self, lane: Lane) -> None:
        """`ranked-again`"""
        self.ranker.forget(lane)


class EveryHostCalendar(Calendar):
    """`reservation-takes-every-host`"""

    def takes_every_host(self, reservation: StandingReservation) -> bool:
        return bool(reservation.hosts)


class NeutralFirst(ByAffinity):
    """`neutral-before-unreserved`"""

    def __call__(self, footprint: Footprint, at: int, free: Free, nodes: int) -> list[int]:
        first, others, last = super().__call__(footprint, at, free, nodes)
        neutral = self.marked(footprint, at)[0] & others
        return [first, neutral, others ^ neutral, last]
