"""When a dependency is met, and which can never be."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from moabsim.diagnostics import Notice
from moabsim.phrases import counted
from moabsim.policy.model import Policy, Stage
from moabsim.sim.reasons import Fate
from moabsim.times import format_duration
from moabsim.workload.model import After, Conditions, Job

_MET_BY = {
    After.START: {Fate.RUNNING, Fate.DONE, Fate.FAILED, Fate.UNKNOWN, Fate.REMOVED},
    After.END: {Fate.DONE, Fate.FAILED, Fate.UNKNOWN, Fate.REMOVED},
    After.SUCCESS: {Fate.DONE, Fate.UNKNOWN},
    After.FAILURE: {Fate.FAILED, Fate.REMOVED},
}


def verdict(after: After, fate: Fate, *, really_ran: bool) -> bool | None:
    """Whether it is met; None if that is still open. `really_ran` is of the job that waits."""
    if fate in _MET_BY[after] or (really_ran and fate is Fate.UNKNOWN):
        return True
    return None if fate in (Fate.WAITING, Fate.RUNNING) else False


def keeps_out(conditions: Conditions) -> bool:
    """Whether they may keep a job from joining the queue when it is submitted."""
    return bool(conditions.depend or conditions.earliest or conditions.deferred or conditions.throttle)


def assumptions_for(policy: Policy, jobs: Sequence[Job]) -> Iterator[Notice]:
    if deferred := sum(job.conditions.deferred for job in jobs):
        message = (
            f"The scheduler had deferred {counted(deferred, 'job')}. Each is taken to be tried again "
            f"{format_duration(policy.defer_time.value)} after the snapshot (DEFERTIME), with success."
        )
        yield Notice("deferred-jobs-return", message, policy.defer_time.span)
    if policy.dialect.name == "moab" and not policy.blocks_dependents:
        configs = (*policy.credentials.values(), *policy.inherited.values())
        limited = any(key.stage is Stage.IDLE for config in configs for key in config.limits)
        if limited and any(job.conditions.depend for job in jobs):
            message = (
                "Here a job that waits for another takes no place under an idle limit. Without BLOCKLIST "
                "DEPEND, Moab's manual says that it does, and so may shut out the job that it waits for."
            )
            yield Notice("dependents-take-no-place", message)


def cycles_among(jobs: Iterable[Job]) -> dict[str, tuple[str, ...]]:
    """The jobs that wait in a circle, each with those in the circle that it waits for."""
    waiting = {job.id: job.conditions for job in jobs if job.conditions.depend and not job.running}
    awaited = {name: dict.fromkeys(each.job for each in its.depend) for name, its in waiting.items()}
    waiters = defaultdict(list)
    for name, others in awaited.items():
        for other in others:
            waiters[other].append(name)

    # Take away the jobs that could be freed, and then those that merely wait behind a circle.
    missing = {name: 1 if its.any_one else len(awaited[name]) for name, its in waiting.items()}
    freed = [name for name in waiters if name not in waiting]
    while freed:
        for waiter in waiters[freed.pop()]:
            missing[waiter] -= 1
            if not missing[waiter]:
                freed.append(waiter)
    left = {name for name, count in missing.items() if count > 0}
    needed_by = Counter(other for name in left for other in awaited[name])
    behind = [name for name in left if not needed_by[name]]
    while behind:
        left.remove(name := behind.pop())
        needed_by.subtract(awaited[name].keys())
        behind += [other for other in awaited[name] if other in left and not needed_by[other]]
    return {name: tuple(other for other in awaited[name] if other in left) for name in left}
