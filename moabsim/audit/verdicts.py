"""Which jobs the log starts later than the policy would, and which earlier."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import attrs

from moabsim.sim.replay import Moment, Replay
from moabsim.sim.simulation import Simulation


class Spell(NamedTuple):
    """A stretch of a wait throughout which the job was due."""

    start: int
    end: int
    nodes: int  # where the policy would have put it


def seconds_in(spells: Sequence[Spell], start: int | None = None, end: int | None = None) -> int:
    return sum(spell.end - spell.start for spell in clipped(spells, start, end))


def clipped(spells: Sequence[Spell], start: int | None, end: int | None) -> list[Spell]:
    cut = (
        Spell(max(spell.start, start or 0), spell.end if end is None else min(spell.end, end), spell.nodes)
        for spell in spells
    )
    return [spell for spell in cut if spell.start < spell.end]


@attrs.frozen(slots=False)
class Verdicts:
    """Jobs are known by their places in order of submission."""

    grace: int  # for the scheduler to notice a job and launch it
    spells: Mapping[int, Sequence[Spell]]
    undue: Mapping[int, int]  # the jobs that were not due as they started, and when that was

    @cached_property
    def late(self) -> frozenset[int]:
        return frozenset(job for job, spells in self.spells.items() if seconds_in(spells) > self.grace)

    @cached_property
    def early(self) -> frozenset[int]:
        """A job that was due just before it started was only slow to launch."""
        return frozenset(
            job
            for job, start in self.undue.items()
            if not seconds_in(self.spells.get(job, ()), start - self.grace)
        )

    @cached_property
    def missed(self) -> frozenset[int]:
        return self.late | self.early

    def renewed(self, other: Self, start: int, end: int) -> Self:
        """With the verdicts of `other` for this period."""
        spells = {
            job: [
                *clipped(self.spells.get(job, ()), None, start),
                *clipped(other.spells.get(job, ()), start, end),
                *clipped(self.spells.get(job, ()), end, None),
            ]
            for job in self.spells.keys() | other.spells.keys()
        }
        undue = {job: time for job, time in self.undue.items() if not start <= time < end}
        undue |= {job: time for job, time in other.undue.items() if start <= time < end}
        return attrs.evolve(self, spells=spells, undue=undue)


def judge(
    simulation: Simulation, grace: int, start: int, end: int, watch: Callable[[Moment], None]
) -> Verdicts:
    """Follow the log up to `end`, and ask the policy from `start`. `watch` sees each poll."""
    replay, jobs = Replay(simulation), simulation.state.jobs
    replay.trials_from = start
    spells: defaultdict[int, list[Spell]] = defaultdict(list)
    undue: dict[int, int] = {}
    since: dict[int, tuple[int, int]] = {}  # the spells under way: from when, and on which nodes
    last_asked, skipped = start, False
    for moment in replay.moments(min(end, replay.last_start)):
        watch(moment)
        now = moment.time
        if now < start:
            continue
        for job in [job for job in since if job not in moment.due or moment.due[job].nodes != since[job][1]]:
            begun, nodes = since.pop(job)
            if begun < now:
                spells[job].append(Spell(begun, now, nodes))
            if job in moment.due:
                since[job] = now, moment.due[job].nodes
        for job in moment.due.keys() - since.keys():
            # A job that is found due after a time without trials has been so all along.
            since[job] = max(last_asked, jobs[job].submit) if skipped else now, moment.due[job].nodes
        for job, was_due in moment.started.items():
            if not was_due:
                undue[job] = now
            elif skipped and moment.asked and not spells[job]:
                spells[job].append(Spell(max(last_asked, jobs[job].submit), now, 0))
        last_asked, skipped = now if moment.asked else last_asked, not moment.asked
    for job, (begun, nodes) in since.items():
        spells[job].append(Spell(begun, end, nodes))
    started = {job: own for job, own in spells.items() if own and jobs[job].recorded_start is not None}
    return Verdicts(grace, started, undue)
