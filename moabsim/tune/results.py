"""What a sweep is asked, and what it finds."""

from collections.abc import Mapping

import attrs

from moabsim.figures import Figure, Threshold
from moabsim.metrics import Fidelity, Summary
from moabsim.sim.results import Schedule
from moabsim.source.model import Source
from moabsim.tune.axes import LOAD, NODES, Axis, Choice

MEAN_WAIT, MAX_WAIT = Figure("mean_wait"), Figure("max_wait")


@attrs.frozen
class Goal:
    objectives: tuple[Figure, ...] = (MEAN_WAIT,)  # the first chooses; the others break ties
    constraints: tuple[Threshold, ...] = ()  # a relative one counts from the unchanged policy
    hold_out: int = 30  # the percentage of the jobs, last submitted, that have no part in the choice

    @property
    def figures(self) -> tuple[Figure, ...]:
        """Those that the front trades against each other: all that were named, and at least two."""
        named = tuple(dict.fromkeys((*self.objectives, *(each.figure for each in self.constraints))))
        return named if len(named) > 1 else (*named, MEAN_WAIT if named[0] == MAX_WAIT else MAX_WAIT)


@attrs.frozen
class Reading:
    """The figures of some of a run's jobs."""

    summary: Summary
    figures: Mapping[str, float | None]  # those of the goal, by name

    def of(self, figure: Figure) -> float | None:
        return self.figures[str(figure)]


@attrs.frozen
class Readings:
    whole: Reading
    chosen_on: Reading  # the whole again, if no job is held out
    held_out: Reading | None
    procs: int  # of the cluster
    recorded: Fidelity | None  # how the run matches the log


@attrs.frozen
class Trial:
    choice: Choice
    readings: Readings
    unmet: tuple[Threshold, ...] = ()  # the constraints that it breaks on the jobs chosen on
    stranded: int = 0  # how many fewer jobs start than under another setting; any rules it out

    @property
    def qualifies(self) -> bool:
        return not (self.unmet or self.stranded)


@attrs.frozen
class Failure:
    choice: Choice
    error: str


@attrs.frozen
class Tuning:
    source: Source
    axes: tuple[Axis, ...]
    goal: Goal
    current: Readings  # the policy as it stands
    trials: tuple[Trial | Failure, ...]  # the last axis changes fastest
    front: tuple[Trial, ...]  # those that qualify and that none beats on every figure; the best first
    unmet_held_out: tuple[Threshold, ...]  # the constraints that the best breaks on the jobs held out
    idle_axes: tuple[Axis, ...]  # their values made no difference
    admission: Schedule  # before any poll: what the engine assumes of these jobs and nodes

    @property
    def best(self) -> Trial | None:
        return self.front[0] if self.front else None

    @property
    def varies_size(self) -> bool:
        """Whether the nodes or the load are among the axes."""
        return any(axis.name.lower() in (NODES, LOAD) for axis in self.axes)

    @property
    def finished(self) -> list[Trial]:
        return [trial for trial in self.trials if isinstance(trial, Trial)]

    @property
    def failures(self) -> list[Failure]:
        return [trial for trial in self.trials if isinstance(trial, Failure)]
