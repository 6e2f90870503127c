"""Whether the jobs of two runs put a change to the test: a harmless change and an untested one look alike."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

import attrs

from moabsim.compare.changes import Change
from moabsim.compare.sides import JobPair
from moabsim.policy.listing import units
from moabsim.policy.listing.entries import Entry
from moabsim.policy.listing.fields import NODE, QUEUE, RESERVATION
from moabsim.policy.listing.values import is_pattern
from moabsim.policy.model import JobLimit, Kind, Measure, Stage
from moabsim.policy.model.credentials import LimitKey, LimitRule
from moabsim.policy.model.entitlements import JobSize, broken_bound
from moabsim.policy.model.standing import AccessEntry, IsMember, Mark
from moabsim.sim.results import Outcome, Schedule
from moabsim.workload.host_ranges import short_name

_ORDERING = ("WEIGHT", "CAP", "PRIORITY", "FSTARGET", "FSDEPTH", "FSDECAY", "FSINTERVAL", "RESERVATIONDEPTH")
_COUNTED = (Measure.JOB, Measure.PROC, Measure.NODE, Measure.MEM, Measure.PS, Measure.WC)
_CONCERNS: dict[str, tuple[Callable[[Outcome], bool], str]] = {
    "DEFAULT.WCLIMIT": (lambda o: not o.job.walltime, "every job asks for a walltime"),
    "DEFAULT.MEM": (lambda o: not o.job.mem, "every job asks for memory"),
    "DEFAULT.FEATURES": (lambda o: not o.job.features, "every job names its features"),
    "ADEF": (lambda o: not o.job.account, "every job names its account"),
    "CDEF": (lambda o: not o.job.job_class, "every job names its class"),
    "DEFERTIME": (lambda o: bool(o.job.conditions.deferred), "no job is deferred"),
    "BLOCKLIST DEPEND": (lambda o: bool(o.job.conditions.depend), "no job depends on another"),
    "OVERRUN": (lambda o: o.job.runtime > o.walltime, "no job runs past its walltime"),
    "JOBMAXOVERRUN": (lambda o: o.job.runtime > o.walltime, "no job runs past its walltime"),
}
"""The settings that bear only on some jobs: which, and what to say if there are none."""


@attrs.frozen
class Reach:
    jobs: int | None  # those that it applies to; None if it is not about jobs' credentials
    untested: str = ""  # why no job exercised it. It is only said where that is certain.


@attrs.define(slots=False)
class BothRuns:
    schedules: Sequence[Schedule]
    pairs: Sequence[JobPair]

    def reach_of(self, change: Change) -> Reach:
        if not change.simulated:
            return Reach(None, "it is not simulated")
        if any(len(schedule.outcomes) > len(self.pairs) for schedule in self.schedules):
            return Reach(None)  # the jobs that only one run has may test it
        if change.kind == NODE:
            patterns = any(map(is_pattern, change.names))
            present = change.all_but or patterns or not self._node_names.isdisjoint(change.names)
            return Reach(None, "" if present else "the cluster has no such node")
        if change.kind == RESERVATION:
            return self._of_reservation(change)
        if change.kind == QUEUE:
            jobs = sum(
                any({o.job.job_class, o.credentials.job_class} & {*change.names} for o in p)
                for p in self.pairs
            )
            return Reach(jobs or None, "" if jobs or self._routes else "no job uses this queue")
        if change.kind not in list(Kind):
            return Reach(None, self._why_untested(change, self.pairs))
        index = list(Kind).index(Kind(change.kind))
        pairs = [pair for pair in self.pairs if any(_has(change, each, index) for each in pair)]
        if not pairs:
            which = "this" if len(change.names) == 1 and not change.all_but else "any such"
            return Reach(0, f"no job has {which} {_word(change.kind)}")
        return Reach(len(pairs), self._why_untested(change, pairs))

    @cached_property
    def _node_names(self) -> set[str]:
        nodes = (node.name for schedule in self.schedules for node in schedule.nodes)
        return {form for name in nodes for form in (name, short_name(name))}

    @cached_property
    def _some_job_queues(self) -> bool:
        poll = max(schedule.poll_interval for schedule in self.schedules)
        return any(
            pair.moved or pair.first.start is None or pair.first.start - pair.first.job.submit > poll
            for pair in self.pairs
        )

    @cached_property
    def _routes(self) -> bool:
        """Whether some job may have passed through a queue that is neither its first nor its last."""
        return any(each.job.job_class != each.credentials.job_class for pair in self.pairs for each in pair)

    def _of_reservation(self, change: Change) -> Reach:
        booked = {window.name for schedule in self.schedules for window in schedule.windows if window.nodes}
        if booked.isdisjoint(change.names):
            return Reach(None, "it reserves no node during these runs")
        if not (members := admitted_differently(change)):
            return Reach(None)
        wanted = {(test.kind, test.name) for test, _ in members}
        jobs = sum(
            any(not wanted.isdisjoint(zip(Kind, each.credentials, strict=True)) for each in pair)
            for pair in self.pairs
        )
        return Reach(jobs, "" if jobs else f"no job has that {_word(members[0][0].kind)}")

    def _why_untested(self, change: Change, pairs: Sequence[JobPair]) -> str:
        typed = [entry.typed for entry in (change.before, change.after) if entry]
        outcomes = [each for pair in pairs for each in pair]  # a default may give a job another size
        if isinstance(typed[0], JobLimit):
            return _why_bound_untested(change, outcomes)
        if isinstance(typed[0], tuple) and typed[0] and isinstance(typed[0][0], LimitKey):
            return self._why_limit_untested(change, pairs)
        if change.setting in _CONCERNS:
            concerns, otherwise = _CONCERNS[change.setting]
            return "" if any(map(concerns, outcomes)) else otherwise
        if change.setting == "QLIST":
            lists = [set(entry.value.items) if entry else set() for entry in (change.before, change.after)]
            asked = (lists[0] ^ lists[1]).intersection(["ALL", "[ALL]", *(each.job.qos for each in outcomes)])
            unmoved = all(
                first.credentials == second.credentials and first.rejected == second.rejected
                for first, second in pairs
            )
            return "none of them asks for that QOS" if unmoved and not asked and lists[0] != lists[1] else ""
        if change.setting == "PREEMPTPOLICY" and not any(each.preemptions for each in self.schedules):
            return "no job is preempted"
        stem = change.setting.partition("[")[0]
        if (stem.endswith(_ORDERING) or stem.startswith("BACKFILL")) and not self._some_job_queues:
            return "no job has to queue"
        return ""

    def _why_limit_untested(self, change: Change, pairs: Sequence[JobPair]) -> str:
        """A limit tests nothing if no job would take the total past the lowest value that changes."""
        key: LimitKey = next(entry.typed[0] for entry in (change.after, change.before) if entry)
        if key.measure not in _COUNTED or change.setting.startswith("O"):
            return ""
        tiers = zip(_tiers(change.before), _tiers(change.after), strict=True)
        lowest = min(value for pair in tiers if pair[0] != pair[1] for value in pair if value is not None)
        kinds = [list(Kind).index(Kind(kind)) for kind in (change.kind, key.per) if kind in list(Kind)]
        peak = 0
        for run, schedule in enumerate(self.schedules):
            totals: dict[tuple[str, ...], list[Outcome]] = {}
            for pair in pairs:
                totals.setdefault(tuple(pair[run].credentials[n] for n in kinds), []).append(pair[run])
            for outcomes in totals.values():
                peak = max(peak, _peak(key, outcomes, schedule, lowest))
                if peak > lowest:
                    return ""
        return (
            f"the limit is never reached: the most that it had to allow is {units.amount(peak, key.measure)}"
        )


def admitted_differently(change: Change) -> list[tuple[IsMember, bool]]:
    """If only named credentials join or leave an access list: each of them, and whether it is now let in."""
    lists: list[dict[object, AccessEntry]] = []
    for entry in (change.before, change.after):
        if entry and not (isinstance(entry.typed, list) and isinstance(entry.typed[0], AccessEntry)):
            return []
        lists.append({(e.test, e.mark, e.affinity): e for e in (entry.typed if entry else ())})
    before, after = lists
    moved = [
        (item, key in after) for key, item in (before | after).items() if (key in before) != (key in after)
    ]
    members = [
        (item.test, joins)
        for item, joins in moved
        if isinstance(item.test, IsMember) and item.test.name and item.test.kind in list(Kind)
        if item.mark is Mark.ALTERNATIVE
    ]
    return members if len({test for test, _ in members}) == len(moved) else []


def _word(kind: str) -> str:
    return "QOS" if kind == Kind.QOS else kind


def _has(change: Change, outcome: Outcome, index: int) -> bool:
    """Every job has a user and a group, and one with no QOS is in DEFAULT."""
    name = outcome.credentials[index]
    return change.covers(name) and (bool(name) or change.kind in (Kind.USER, Kind.GROUP, Kind.QOS))


def _tiers(entry: Entry | None) -> tuple[int | None, int | None]:
    rule: LimitRule | None = entry.typed[1] if entry else None
    return (rule.soft, rule.hard) if rule else (None, None)


def _why_bound_untested(change: Change, outcomes: Sequence[Outcome]) -> str:
    bounds = [[entry.typed] if entry else [] for entry in (change.before, change.after)]
    on_nodes = any(bound.measure is Measure.NODE for some in bounds for bound in some)
    if on_nodes and not all(outcome.job.nodes for outcome in outcomes):
        return ""  # their node counts depend on the cluster
    sizes = {
        JobSize(o.job.procs, o.job.nodes, o.walltime, o.job.mem, o.job.ppn, o.job.gres) for o in outcomes
    }
    if any(bool(broken_bound(bounds[0], size)) != bool(broken_bound(bounds[1], size)) for size in sizes):
        return ""
    return "no job is within one value and past the other"


def _amount(key: LimitKey, outcome: Outcome, schedule: Schedule) -> int:
    """No less than the job counts for. A node that it has to itself may count in full."""
    job = outcome.job
    if key.measure in (Measure.PROC, Measure.PS, Measure.NODE):
        held = schedule.nodes_of(outcome)
        if key.measure is Measure.NODE:
            return max(len(held), job.nodes) or job.procs
        return max(job.procs, sum(held.values())) * (outcome.walltime if key.measure is Measure.PS else 1)
    return {Measure.JOB: 1, Measure.MEM: job.mem, Measure.WC: outcome.walltime}[key.measure]


def _peak(key: LimitKey, outcomes: Sequence[Outcome], schedule: Schedule, enough: int) -> int:
    """The most that a limit must allow to hold no job back; or any amount past `enough`."""
    steps = []  # a time; 0 for an end, 1 for a submission and 2 for a start; an amount
    for outcome in outcomes:
        amount = _amount(key, outcome, schedule)
        times = outcome.end, outcome.job.submit, outcome.start
        steps += [(time, step, amount) for step, time in enumerate(times) if time is not None]
    running = peak = 0
    waiting: Counter[int] = Counter()
    for _, step, amount in sorted(steps):
        running += (-amount, 0, amount)[step]
        waiting[amount] += (0, 1, -1)[step]
        if not waiting[amount]:
            del waiting[amount]
        if key.stage is Stage.ACTIVE:
            total = running + max(waiting, default=0)
        else:
            total = running * (key.stage is Stage.SUBMITTED) + sum(a * n for a, n in waiting.items())
        if (peak := max(peak, total)) > enough:
            break
    return peak
