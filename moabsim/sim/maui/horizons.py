"""How far ahead Maui thinks a node is free, and `last-by-horizon`."""

from moabsim.sim.claims import Free
from moabsim.sim.maui.steps import Step, outlooks
from moabsim.sim.shapes import Shape
from moabsim.sim.timeline import Timeline


def horizon(steps: list[Step], now: int, walltime: int) -> int:
    """The moment to which it reaches."""
    if not steps or steps[0][0] > now:
        return now
    _, reach, first_level = steps[0]
    for number, (begin, end, level) in enumerate(steps[1:]):
        if begin != reach or (reach - now >= walltime and (number or level < first_level)):
            break
        reach = end
    return reach


class LongestHorizonFirst:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline

    def __call__(self, shape: Shape, at: int, free: Free, nodes: int) -> list[int]:
        by_horizon: dict[int, int] = {}
        for outlook in outlooks(self.timeline, nodes, shape):
            reach = horizon(outlook.steps(at, shape.demand.request.chunk, shape.procs), at, shape.walltime)
            by_horizon[reach] = by_horizon.get(reach, 0) | outlook.nodes
        return [by_horizon[reach] for reach in sorted(by_horizon, reverse=True)]
