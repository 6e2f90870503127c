"""Jobs put first by hand. Most early jobs are only side effects of one, so each suspect is tried."""

from moabsim.audit.findings import Favour
from moabsim.audit.inquiry import Account, Inquiry

_MOST_EARLY = 30  # more are a sign of another policy
_LEAST_AGREED, _LEAST_SHARE = 20, 0.9  # a policy that fits worse cannot tell whose turn it was
_MOST_RIVALS = 4


def with_favours(inquiry: Inquiry, account: Account) -> Account:
    early, queued = account.verdicts.early, inquiry.queued
    if not 0 < len(early) <= _MOST_EARLY or len(queued - account.verdicts.missed) < _LEAST_AGREED:
        return account
    gains = {}
    for job in sorted(early | _displacers(inquiry, account)):
        if inquiry.exhausted:
            return account
        gains[job] = account.misses - inquiry.revised(account, [_favour(inquiry, [job])]).misses
    best, chosen = account, list[int]()
    # One favour may hide the effect of another, so those that gain nothing alone get their turn too.
    for job in sorted(gains, key=lambda job: -gains[job]):
        may_gain = job in best.verdicts.early and any(_wait_together(inquiry, job, each) for each in chosen)
        if best.misses and (gains[job] > 0 or may_gain):
            tried = inquiry.revised(best, [_favour(inquiry, [job])])
            if tried.misses < best.misses:
                best, chosen = tried, [*chosen, job]
    if len(queued - best.verdicts.missed) < _LEAST_SHARE * len(queued):
        return account
    if 2 * best.misses > account.misses:  # whatever delayed the others may have let these go first
        return account
    # Where something unknown is still at work, a favour must explain more than the job's own start.
    least_gain = 2 if best.misses else 1
    for job in reversed(chosen.copy()):
        without = inquiry.revised(best, drop=[_favour(inquiry, [job])])
        if without.misses - best.misses < least_gain or _is_doubtful(inquiry, best, without, job):
            best = without
            chosen.remove(job)
    return (
        Account((*account.findings, _favour(inquiry, sorted(chosen))), best.verdicts) if chosen else account
    )


def _favour(inquiry: Inquiry, jobs: list[int]) -> Favour:
    return Favour(
        tuple(inquiry.jobs[job].id for job in jobs),
        min(inquiry.jobs[job].submit for job in jobs),
        max(inquiry.starts[job] for job in jobs),
    )


def _wait_together(inquiry: Inquiry, *jobs: int) -> bool:
    return max(inquiry.jobs[job].submit for job in jobs) <= min(inquiry.starts[job] for job in jobs)


def _displacers(inquiry: Inquiry, account: Account) -> set[int]:
    """For each late job, the next to start where it was due: those nodes may have been kept for it."""
    found = set()
    for late in sorted(account.verdicts.late)[:_MOST_EARLY]:
        start, _, nodes = account.verdicts.spells[late][0]
        for run in inquiry.runs:
            job = inquiry.jobs[run.job]
            if (
                job.submit <= start < run.start
                and inquiry.machine.named([name for name, _ in job.hosts]) & nodes
            ):
                found.add(run.job)
                break
    return found & inquiry.starts.keys()


def _is_doubtful(inquiry: Inquiry, account: Account, without: Account, suspect: int) -> bool:
    """Whether something else would explain as much: a job that was held, or a favour to another."""
    start = inquiry.starts[suspect]
    for number, job in enumerate(inquiry.jobs):
        left = job.conditions.deleted or (inquiry.starts[number] if number in account.verdicts.late else 0)
        if job.submit <= start < left:
            return True
    if without.misses - account.misses > 1:
        return False
    waiting = [run.job for run in inquiry.runs if inquiry.jobs[run.job].submit <= start < run.start]
    favoured = {job for each in account.findings if isinstance(each, Favour) for job in each.jobs}
    rivals = [job for job in waiting if job in inquiry.starts and inquiry.jobs[job].id not in favoured]
    return any(
        inquiry.revised(without, [_favour(inquiry, [rival])]).misses <= account.misses
        for rival in rivals[:_MOST_RIVALS]
    )
