"""The audit: judge the log as it is given, then try each kind of finding and keep what earns its place."""

from collections.abc import Mapping
from contextlib import nullcontext

import attrs

from moabsim.audit.absences import with_absences
from moabsim.audit.ceilings import with_ceiling
from moabsim.audit.favours import with_favours
from moabsim.audit.findings import Inference, MissingLimit, OtherMode, simulation_with
from moabsim.audit.inquiry import LEAST_GAIN, Account, Inquiry, Progress
from moabsim.audit.stops import with_stops
from moabsim.audit.verdicts import seconds_in
from moabsim.sim.options import Mode
from moabsim.sim.replay import Replay
from moabsim.sim.results import Schedule
from moabsim.sim.timer import NEVER
from moabsim.source.model import Source
from moabsim.workload.model import Job

_MOST_ROUNDS = 4


@attrs.frozen
class Agreed:
    """Of the jobs that queued. A job may be both late and early."""

    queued: int
    agreed: int
    late: int
    early: int


@attrs.frozen
class Miss:
    job: Job
    due_for: int  # seconds; 0 if it is not late
    first_due: int | None
    early: bool


@attrs.frozen
class Audit:
    source: Source
    begin: int
    end: int
    grace: int
    jobs: int  # those judged
    queued: frozenset[str]
    as_given: Agreed
    with_findings: Agreed
    findings: Mapping[Inference, int]  # and how many more jobs are late or early without each
    missed_as_given: tuple[Miss, ...]
    unexplained: tuple[Miss, ...]
    cut_short: bool  # the search stopped before it had tried everything
    knows_hosts: bool


def audit(source: Source, progress: Progress = lambda label, total: nullcontext(lambda done: None)) -> Audit:
    inquiry = Inquiry(source, progress)
    account, gains = _explained(inquiry)
    cut_short = inquiry.exhausted and bool(account.misses)
    if len(account.findings) > 1 and not inquiry.exhausted:
        account = inquiry.checked(account.findings)
    in_order = sorted(account.findings, key=lambda each: (each.period[0] or 0, each.kind))
    return Audit(
        source,
        inquiry.begin,
        inquiry.end,
        inquiry.grace,
        len(inquiry.judged),
        frozenset(inquiry.jobs[job].id for job in inquiry.queued),
        _figures(inquiry, inquiry.as_given),
        _figures(inquiry, account),
        {finding: gains[finding] for finding in in_order},
        _misses(inquiry, inquiry.as_given),
        _misses(inquiry, account),
        cut_short,
        inquiry.knows_hosts,
    )


def recorded_schedule(result: Audit) -> Schedule:
    """The jobs as they really ran, with the outages that are known or found."""
    replay = Replay(simulation_with(result.source, list(result.findings)))
    replay.trials_from = NEVER
    replay.run_until(NEVER)
    return replay.simulation.schedule()


def _explained(inquiry: Inquiry) -> tuple[Account, dict[Inference, int]]:
    gains: dict[Inference, int] = {}

    def advance(better: Account) -> Account:
        gains.update({each: account.misses - better.misses for each in better.findings if each not in gains})
        return better

    account = inquiry.as_given
    account = advance(with_stops(inquiry, account))
    for _ in range(_MOST_ROUNDS):
        if (better := _best_of_rivals(inquiry, account)) is account:
            break
        account = advance(better)
    account = advance(with_favours(inquiry, account))
    # What was found first may have been standing in for what was found later.
    for finding in account.findings if len(account.findings) > 1 else ():
        if not inquiry.exhausted:
            without = inquiry.revised(account, drop=[finding])
            gains[finding] = without.misses - account.misses
            if gains[finding] < (LEAST_GAIN if isinstance(finding, OtherMode | MissingLimit) else 1):
                account = without
    return account, gains


def _best_of_rivals(inquiry: Inquiry, account: Account) -> Account:
    """The other mode, a limit and an absence all leave jobs beside idle nodes, so each can mimic another."""
    best = account
    for attempt in (_with_other_mode, with_ceiling, with_absences):
        # One user who fills all the nodes that are up looks just like one who is at a limit.
        doubtful = (
            best is not account
            and isinstance(last := best.findings[-1], MissingLimit)
            and len(last.reached_by) == 1
        )
        if account.misses < LEAST_GAIN or inquiry.exhausted or not (best.misses or doubtful):
            break
        tried = attempt(inquiry, account)
        if tried.misses < best.misses + doubtful:
            best = tried
    return best


def _with_other_mode(inquiry: Inquiry, account: Account) -> Account:
    tests = (
        test
        for shape in set(inquiry.shapes)
        for tier in (*shape.limits.active, *shape.limits.idle)
        for test in tier
    )
    if any(isinstance(each, OtherMode) for each in account.findings) or all(
        test.limit.soft in (None, test.limit.hard) for test in tests
    ):
        return account
    (other,) = set(Mode) - {inquiry.source.options.mode}
    tried = inquiry.revised(account, [OtherMode(other)])
    # Where the log fits neither mode, each happens to get some jobs right that the other gets wrong.
    spoiled = len(tried.verdicts.missed - account.verdicts.missed)
    return tried if account.misses - tried.misses >= LEAST_GAIN + 3 * spoiled else account


def _figures(inquiry: Inquiry, account: Account) -> Agreed:
    queued, verdicts = inquiry.queued, account.verdicts
    return Agreed(
        len(queued), len(queued - verdicts.missed), len(queued & verdicts.late), len(queued & verdicts.early)
    )


def _misses(inquiry: Inquiry, account: Account) -> tuple[Miss, ...]:
    verdicts = account.verdicts
    spells = {job: verdicts.spells[job] for job in verdicts.late}
    return tuple(
        Miss(
            inquiry.jobs[job],
            seconds_in(spells.get(job, ())),
            spells[job][0].start if job in spells else None,
            job in verdicts.early,
        )
        for job in sorted(verdicts.missed)
    )
