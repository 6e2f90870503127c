"""A stop: nothing starts while jobs are due, and then they all start at once."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, pairwise

from moabsim.audit.findings import Stop
from moabsim.audit.inquiry import LEAST_GAIN, LONG_DUE, Account, Inquiry
from moabsim.audit.verdicts import clipped, seconds_in
from moabsim.times import HOUR, MINUTE

_RELEASE = 10 * MINUTE  # a scheduler may take this long to start all that waited
_LEAST_SHARE = 0.02  # of the jobs that differ: among many, a few start together by chance
_MOST_INSIDERS = 2  # users who run jobs during a stop, to test the cluster


def with_stops(inquiry: Inquiry, account: Account) -> Account:
    """The one that held up most jobs goes first, as its drain may look like further stops."""
    tried: set[int] = set()
    while not inquiry.exhausted:
        lulls = [lull for lull in _lulls(inquiry, account) if lull[1] not in tried]
        if not lulls:
            break
        _, end, released = max(lulls)
        tried.add(end)
        best = account
        for stop in _readings(inquiry, account, end):
            better = inquiry.revised(account, [stop])
            if better.misses < best.misses:
                best = better
            if inquiry.exhausted or not best.misses:
                break
        if account.misses - best.misses >= max(LEAST_GAIN, released // 4, _LEAST_SHARE * account.misses):
            account = best
    return account


def _lulls(inquiry: Inquiry, account: Account) -> Iterator[tuple[int, int, int]]:
    """Each time without a start that ends in a release: the jobs due in it, its end, and those released."""
    spells, starts = account.verdicts.spells, inquiry.starts
    late = sorted(account.verdicts.late, key=starts.__getitem__)
    late_starts = [starts[job] for job in late]
    for start, end in pairwise([inquiry.begin, *sorted(set(starts.values()))]):
        if end - start < LONG_DUE:
            continue
        first, last = bisect_left(late_starts, end), bisect_left(late_starts, end + _RELEASE)
        released = [job for job in late[first:last] if seconds_in(spells[job], start, end) > inquiry.grace]
        if not released:
            continue
        due = [seconds for job in late[first:] if (seconds := seconds_in(spells[job], start, end))]
        at_end = sum(bool(seconds_in(spells[job], end - inquiry.grace, end)) for job in late[first:])
        if max(due) >= LONG_DUE and 2 * len(released) >= at_end:
            yield len(due), end, len(released)


def _readings(inquiry: Inquiry, account: Account, end: int) -> Iterator[Stop]:
    """A reservation that the scheduler drained the cluster for; or else a halt that it did not foresee."""
    spells, shapes = account.verdicts.spells, inquiry.shapes
    waiting = [job for job in account.verdicts.late if inquiry.starts[job] >= end]
    held = {job: own[0].start for job in waiting if (own := clipped(spells[job], None, end))}
    users = _insiders(inquiry, held, end)
    before = [run for run in inquiry.runs if run.start < end and inquiry.jobs[run.job].user not in users]
    quiet_from = before[-1].start if before else inquiry.begin - 1
    queue = [
        job
        for job, start in inquiry.starts.items()
        if inquiry.jobs[job].submit + inquiry.grace < end <= start
    ]
    released = [job for job in waiting if inquiry.starts[job] < end + _RELEASE and job in held]
    witnessed = inquiry.witnesses(released) >= LEAST_GAIN
    # No job that started with the reservation in view could reach it, and each that it held would have.
    slack = (
        inquiry.grace if inquiry.source.workload.from_scheduler else 0
    )  # a start is recorded once launched
    reach = {run: run.start - slack + shapes[run.job].walltime for run in before}
    least = max([quiet_from + 1, *(time for time in reach.values() if time <= end)])
    announced = max((run.start + 1 for run, time in reach.items() if time > end), default=None)
    held = {job: time for job, time in held.items() if inquiry.jobs[job].user not in users}
    reaches = (max(time, announced or 0) + shapes[job].walltime - 1 for job, time in held.items())
    most = min([end, *(time for time in reaches if time >= least)])
    empty = all(run.end <= end - LONG_DUE for run in before)
    foreseen = witnessed and (announced or 0) <= quiet_from - HOUR
    if held and least <= end - LONG_DUE and (foreseen or (empty and inquiry.witnesses(queue) >= LEAST_GAIN)):
        for start in _likely_starts(least, min(most, end - LONG_DUE), inquiry.grace):
            drained_from = min(start, max(min(held.values()), announced or 0))
            yield Stop(start, end, drained_from, announced, users, (least, most))
    if witnessed and not users and _spans_the_cluster(inquiry, released, quiet_from, end):
        first_due = min(each.start for job in waiting for each in clipped(spells[job], quiet_from, end))
        yield Stop(max(quiet_from + 1, first_due), end, starts_between=(quiet_from, first_due))


def _insiders(inquiry: Inquiry, held: dict[int, int], end: int) -> tuple[str, ...]:
    """The users whose jobs ran inside the stop."""
    runs = [run for run in inquiry.runs if run.start < end]
    busy_until = [0, *accumulate((run.end for run in runs), max)]
    users: dict[str, None] = {}
    found: tuple[str, ...] = ()
    for place in reversed(range(1, len(runs))):
        run, idle_since = runs[place], busy_until[place]
        users[inquiry.jobs[run.job].user] = None
        if len(users) > _MOST_INSIDERS:
            break
        # It started on an empty cluster, past jobs that were due and would have been over before it.
        over_by = run.start + inquiry.shapes[run.job].walltime
        passed = (
            job
            for job, time in held.items()
            if time < run.start and max(time, idle_since) + inquiry.shapes[job].walltime <= over_by
        )
        if run.start - idle_since >= LONG_DUE and inquiry.witnesses(passed) >= LEAST_GAIN:
            found = tuple(sorted(users))
    return found


def _spans_the_cluster(inquiry: Inquiry, released: list[int], start: int, end: int) -> bool:
    """If the jobs all went to a few nodes that had been out of use, it may be only those that returned."""
    hosts = {name for job in released for name, _ in inquiry.jobs[job].hosts}
    ended = (inquiry.jobs[run.job] for run in inquiry.runs if start < run.end < end - LONG_DUE)
    freed = {name for job in ended for name, _ in job.hosts}
    return not hosts or len(hosts & freed) > LEAST_GAIN or 2 * len(hosts) > len(inquiry.machine.nodes)


def _likely_starts(least: int, most: int, grace: int) -> list[int]:
    """People book whole hours. Where the log leaves a wide choice, both ends of it are tried."""
    step = next(step for step in (HOUR, 15 * MINUTE, MINUTE, 1) if most - most % step >= least)
    starts = [most - most % step]
    for start in (least + -least % step, least):
        if starts[-1] - start > 2 * grace:
            starts.append(start)
    return starts
