"""`coarse-ranges`: a reservation's time comes from a gloomy summary, its nodes from a hopeful one."""

from collections import Counter

from moabsim.sim.dialects.maui.steps import Outlook, Step, outlooks
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.earliest import Opening
from moabsim.sim.nodes.request import Offers, in_chunks
from moabsim.sim.rules.reservations import Reserver
from moabsim.sim.timer import NEVER


class CoarseRanges(Reserver):
    def opening(self, shape: Shape) -> Opening | None:
        timeline = self.timeline
        if self.finds_earliest(shape) or (shape.suitable.exclusive and self._shared()):
            return super().opening(shape)
        found = [opening for area in shape.suitable.areas if (opening := self._earliest_in(area, shape))]
        if not found:
            return None
        at, offers = min(found, key=lambda opening: opening[0])
        return Opening(at, offers, timeline.free_at(at))

    def finds_earliest(self, shape: Shape) -> bool:
        """With nothing ahead but running jobs, the summary gives the plain time. Steps count processors
        only, and the summary was not observed with the rest of these."""
        timeline, request = self.timeline, shape.suitable.request
        return bool(
            not (timeline.reservations or timeline.bookings)
            or request.needs
            or shape.suitable.uncountable
            or shape.confined_to is not None
            or any(entry.max_overlap for entry in shape.access)
            or timeline.partly_booked
        )

    def _shared(self) -> bool:
        return bool(self.timeline.free.spare) or any(claim.touched for claim in self.timeline.reservations)

    def _earliest_in(self, area: int, shape: Shape) -> tuple[int, Offers] | None:
        views = list(outlooks(self.timeline, area, shape))
        changes: Counter[int] = Counter()
        momentary: Counter[int] = Counter()
        for view in views:
            steps = view.steps(self.timeline.now, shape.suitable.request.chunk, shape.procs)
            for number, (begin, end, _) in enumerate(steps):
                run_end, lowest = _run(steps, number, shape.walltime)
                if run_end - begin < shape.walltime:
                    continue
                weight = lowest * view.nodes.bit_count()
                span_end = min(end, run_end - shape.walltime) if run_end < NEVER else end
                if span_end > begin:
                    changes[begin] += weight
                    changes[span_end] -= weight
                else:
                    momentary[begin] += weight
        total = 0
        for at in sorted((changes.keys() | momentary.keys()) - {NEVER}):
            total += changes[at]
            if total + momentary[at] >= shape.procs and (offers := _offers(views, shape, at)):
                return at, offers
        return None


def _run(steps: list[Step], first: int, walltime: int) -> tuple[int, int]:
    """The end and the lowest level of the run that begins with a step."""
    _, own_end, lowest = steps[first]
    reach = own_end
    for begin, end, level in steps[first + 1 :]:
        if begin != reach or reach > own_end + walltime:
            break
        reach, lowest = end, min(lowest, level)
    return reach, lowest


def _offers(views: list[Outlook], shape: Shape, at: int) -> Offers | None:
    request = shape.suitable.request
    offers = []
    for view in views:
        steps = view.steps(at, request.chunk, shape.procs)
        if steps and steps[0][0] == at and _run(steps, 0, shape.walltime)[0] - at >= shape.walltime:
            offers.append((view.nodes, in_chunks(steps[0][2], request)))
    return offers if sum(offer * nodes.bit_count() for nodes, offer in offers) >= shape.procs else None
