"""What a log or a snapshot cannot show, said once for each reading."""

import attrs

from moabsim.diagnostics import Notice
from moabsim.phrases import counted
from moabsim.times import format_instant
from moabsim.workload.gathered import Log
from moabsim.workload.model import Workload


def note_caveats(workload: Workload, log: Log) -> None:
    if workload.snapshot:
        _note_snapshot(workload, log)
    elif any(job.recorded_start is not None for job in workload.jobs):
        log.tally.note("log-cannot-show", _unseen_in_log(events=False))
    if unfinished := sum(job.unfinished for job in workload.jobs):
        log.tally.note(
            "unfinished-jobs",
            f"{counted(unfinished, 'job')} had not ended when the log stops. Each runs for as long as it had "
            "run by then, within its walltime.",
        )
    if log.from_scheduler and (deleted := sum(job.conditions.deleted is not None for job in workload.jobs)):
        log.tally.note(
            "deleted-jobs",
            f"{counted(deleted, 'job')} left the queue without having started. Each waits here until then. "
            "One that starts sooner ends at once, since it never ran.",
        )
    if unlimited := [job.walltime for job in workload.jobs].count(0):
        otherwise = "never ends" if workload.snapshot else "its runtime, which is a perfect estimate"
        log.tally.note(
            "no-walltime",
            f"{counted(unlimited, 'job')} asked for no walltime. Each takes its class's default, "
            f"or else {otherwise}.",
        )
    if log.unread:
        requests = ", ".join(f"{what} ({counted(jobs, 'job')})" for what, jobs in log.unread.most_common())
        log.tally.note(
            "requests-not-simulated",
            f"These requests are not simulated, so the jobs may start too soon: {requests}.",
        )


def still_unseen(notice: Notice, events: bool, queues: bool) -> Notice:
    """The notice, without advice to give the events or the queues that were given."""
    if notice.code == "log-cannot-show":
        return attrs.evolve(notice, message=_unseen_in_log(events))
    if notice.code == "snapshot-cannot-show":
        return attrs.evolve(notice, message=_unseen_in_listing(events, queues))
    return notice


def _unseen_in_log(events: bool) -> str:
    return (
        f"A log does not show {'' if events else 'outages, reservations made by command, '}holds, priorities "
        "set by hand or changes of policy, though recorded waits include their effects."
        f"{'' if events else ' --events gives the first two.'}"
    )


def _unseen_in_listing(events: bool, queues: bool) -> str:
    lacking = {} if queues else {"--queues": "Torque's own queue limits"}
    lacking |= {} if events else {"--events": "reservations made by command"}
    return (
        f"A listing of the queue does not show {' or '.join(lacking.values())}: "
        f"{' and '.join(lacking)} {'give' if len(lacking) > 1 else 'gives'} them. "
        "A job that somebody has put on hold stays held."
    )


def _note_snapshot(workload: Workload, log: Log) -> None:
    def clock(instant: int) -> str:
        return format_instant(instant, log.clock.zone)

    log.tally.note(
        "snapshot",
        f"This is the queue at {clock(workload.begin or 0)}, the latest time in the listing. Every job is "
        "taken to run for its whole walltime, and no new job arrives, so real starts will differ.",
    )
    if log.from_squeue:  # Slurm's policy says what it knows of usage
        message = "squeue shows no reservations: give the output of 'scontrol show reservation' to --events."
        log.tally.note("squeue-cannot-show", message)
        return
    log.tally.note("snapshot-cannot-show", _unseen_in_listing(events=False, queues=False))
    if log.usage:
        log.tally.note("usage-from-report", "Fairshare usage is what mdiag -f reports.", log.usage.span)
    elif workload.history:
        ends = [(job.recorded_start or 0) + job.runtime for job in workload.history]
        log.tally.note(
            "usage-from-log",
            f"Fairshare usage comes from {counted(len(ends), 'job')} that ended between {clock(min(ends))} "
            f"and {clock(max(ends))}. Any other past usage is unknown.",
        )
    else:
        log.tally.note(
            "usage-unknown",
            "Past fairshare usage is unknown. To supply it, give mdiag -f or the logs with a second --jobs.",
        )
