"""Puts first, of the things that hold a job, the one that Slurm's listing names."""

from typing import TYPE_CHECKING

import attrs

from moabsim.sim import reasons
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import LimitTest
from moabsim.sim.options import HARD
from moabsim.sim.results import JobState, Status
from moabsim.sim.state import State
from moabsim.sim.why.nodes import lack_of_nodes
from moabsim.sim.why.reason import over_active_limit

if TYPE_CHECKING:
    from moabsim.sim.dialects.slurm.naming import Naming, Word

_RULES = (reasons.OverLimit, reasons.OutOfBounds, reasons.NotPermitted)
_FITS = (reasons.NextPoll, reasons.NotReached)


def name_as_slurm_does(state: State, naming: "Naming", statuses: dict[int, Status]) -> None:
    for job, word in naming.last_words().items():
        statuses[job] = _told(state, job, statuses[job], word)
    _name_arrays(statuses)


def _told(state: State, job: int, status: Status, word: "Word") -> Status:
    own = status.reason
    assert own is not None
    said = over_active_limit(state, word, HARD) if isinstance(word, LimitTest) else word
    name = said if isinstance(said, str) else said.slurm
    if name == own.slurm or (
        isinstance(said, str) and own.slurm in ("ReqNodeNotAvail", "Reservation", "None")
    ):
        return status
    lasting = status.also or own
    if not isinstance(said, str):
        return attrs.evolve(status, reason=said, also=own if name == lasting.slurm else lasting)
    if isinstance(own, _RULES):
        shape = state.tickets[job].shape
        if shape.suitable.capacity >= shape.procs:
            lack = lack_of_nodes(state, Lane(shape, shape.procs, [job]), None)
            if not isinstance(lack, _FITS):
                return attrs.evolve(status, reason=attrs.evolve(lack, slurm=name), also=lasting)
    return attrs.evolve(status, reason=attrs.evolve(own, slurm=name))


def _name_arrays(statuses: dict[int, Status]) -> None:
    """Slurm gives all the waiting tasks of an array one reason: that of the first."""
    names: dict[str, str] = {}
    for job, status in sorted(statuses.items()):
        array = status.job.conditions.array
        if array and status.state is JobState.WAITING and status.reason and not status.job.held:
            name = names.setdefault(array, status.reason.slurm)
            statuses[job] = attrs.evolve(status, reason=attrs.evolve(status.reason, slurm=name))
