"""A limit that the policy lacks: late jobs waited while their user, say, had the most that any ever had."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import accumulate

from moabsim.audit.findings import MissingLimit
from moabsim.audit.inquiry import Account, Inquiry
from moabsim.audit.verdicts import seconds_in
from moabsim.policy.model import Kind, Measure
from moabsim.policy.model.credentials import DEFAULT
from moabsim.sim.options import SOFT
from moabsim.source.origins import ConfigText
from moabsim.workload.model import Job

_LEAST_JOBS = 5
_MOST_TRIED = 3
_LEAST_SHARE = 0.1  # of the late jobs: among many, a few will wait at some peak by chance
_MOSTLY = 0.9
_AMOUNTS: dict[Measure, Callable[[Job], int]] = {
    Measure.JOB: lambda job: 1,
    Measure.PROC: lambda job: job.procs,
    Measure.NODE: lambda job: job.nodes or len(job.hosts),
}


class _Usage:
    """What one credential's running jobs added up to, as time went by."""

    def __init__(self, changes: Counter[int]) -> None:
        self.times = sorted(changes)
        self.levels = list(accumulate(changes[time] for time in self.times))
        self.ends: list[int] = []

    def peak(self, lasting: int) -> int:
        """A record of an end may come after the start that it made room for, so brief peaks do not count."""
        spans = zip(self.levels, self.times, self.times[1:], strict=False)
        return max((level for level, start, end in spans if end - start > lasting), default=0)

    def seconds_above(self, level: int, start: int, end: int) -> int:
        times, first = self.times, max(0, bisect_right(self.times, start) - 1)
        return sum(
            max(0, min(end, times[place + 1]) - max(start, times[place]))
            for place in range(first, min(bisect_left(times, end), len(times) - 1))
            if self.levels[place] > level
        )

    def fell_just_before(self, time: int, grace: int) -> bool:
        return bisect_left(self.ends, time - grace) < bisect_right(self.ends, time + grace)


def with_ceiling(inquiry: Inquiry, account: Account) -> Account:
    if not isinstance(inquiry.source.origin, ConfigText):
        return account
    # At a tie the earlier wins: users before groups, jobs before processors, DEFAULT before a name.
    suspects = sorted(
        (
            each
            for kind in Kind
            for measure in _AMOUNTS
            for each in _suspects(inquiry, account, kind, measure)
        ),
        key=lambda each: -len(each[1]),
    )
    best, refuted = account, []
    for ceiling, held in suspects[:_MOST_TRIED]:
        if inquiry.exhausted or not best.misses:
            break
        if (held, ceiling.most) in refuted:  # as when each user has a group of their own
            continue
        tried = inquiry.revised(account, [ceiling])
        gain, cleared = account.misses - tried.misses, held - tried.verdicts.missed
        if tried.misses < best.misses and gain >= _LEAST_JOBS and 4 * len(cleared) >= 3 * len(held):
            best = tried
        elif not cleared or gain <= 0:
            refuted.append((held, ceiling.most))
    return best


def _suspects(
    inquiry: Inquiry, account: Account, kind: Kind, measure: Measure
) -> Iterator[tuple[MissingLimit, set[int]]]:
    """Each ceiling with the late jobs that it would explain."""
    place, amount, grace = list(Kind).index(kind), _AMOUNTS[measure], inquiry.grace
    names = [shape.credentials[place] for shape in inquiry.shapes]
    changes: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for start, end, job in inquiry.runs:
        changes[names[job]][start] += amount(inquiry.jobs[job])
        changes[names[job]][end] -= amount(inquiry.jobs[job])
    usage = {name: _Usage(own) for name, own in changes.items() if name}
    for end, job in sorted((run.end, run.job) for run in inquiry.runs if names[run.job]):
        usage[names[job]].ends.append(end)
    peaks = {
        name: own.peak(grace if inquiry.source.workload.from_scheduler else 0) for name, own in usage.items()
    }
    late: defaultdict[str, list[int]] = defaultdict(list)
    for job in sorted(account.verdicts.late):
        late[names[job]].append(job)
    late.pop("", None)

    def held_by(most: int, name: str) -> set[int]:
        def is_held(job: int) -> bool:
            """Between one job's end and the next one's start, the total dips for a moment."""
            room, spells = most - amount(inquiry.jobs[job]), account.verdicts.spells[job]
            at_ceiling = sum(usage[name].seconds_above(room, start, end) for start, end, _ in spells)
            return at_ceiling > grace and at_ceiling >= _MOSTLY * seconds_in(spells) - grace

        return set(filter(is_held, late[name]))

    highest = max(peaks.values(), default=0)
    scopes = [
        (name, peaks[name], [name])
        for name in late
        if peaks[name] < highest or kind in (Kind.QOS, Kind.CLASS)
    ]
    for_all = DEFAULT, highest, list(late)
    for name, most, members in [*scopes, for_all] if kind in (Kind.QOS, Kind.CLASS) else [for_all, *scopes]:
        held = set[int]().union(*(held_by(most, member) for member in members))
        # Under a limit, jobs take turns: each starts as another of the same credential ends.
        turns = {
            inquiry.starts[job]
            for job in held
            if usage[names[job]].fell_just_before(inquiry.starts[job], grace)
        }
        of_members = sum(len(late[member]) for member in members)
        stands_out = 2 * len(held) >= of_members and len(held) >= _LEAST_SHARE * len(account.verdicts.late)
        if most and len(turns) >= _LEAST_JOBS and inquiry.witnesses(held) > 1 and stands_out:
            soft = _soft_limit(inquiry, min(held), kind, measure, most)
            setting = f"{kind.name}CFG[{name}] MAX{measure.name}={f'{soft},' if soft else ''}{most}"
            yield (
                MissingLimit(setting, kind, measure, most, tuple(sorted({names[job] for job in held}))),
                held,
            )


def _soft_limit(inquiry: Inquiry, job: int, kind: Kind, measure: Measure, below: int) -> int | None:
    """The policy's own, which a line that gave only the hard limit would wipe out."""
    limits = (test.limit for test in inquiry.shapes[job].limits.active[SOFT])
    alike = (each for each in limits if each.measure is measure and [of for of, _ in each.scope] == [kind])
    return next((each.soft for each in alike if each.soft and each.soft < below), None)
