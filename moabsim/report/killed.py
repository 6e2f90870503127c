"""The jobs that a run kills at their walltime. If most are, the walltimes may be in another unit."""

from collections.abc import Sequence

from moabsim.diagnostics import Notice
from moabsim.phrases import counted
from moabsim.report.format.text import agreeing, ids_listed
from moabsim.sim.results import Outcome, Schedule

_CODE = "killed-at-walltime"


def killed_notices(schedules: Sequence[Schedule]) -> tuple[list[Notice], list[Notice]]:
    """A doubt about the unit, or else a plain count; each for the run that kills most."""
    killed, schedule = max(
        ((_killed(run), run) for run in schedules), key=lambda pair: len(pair[0]), default=([], None)
    )
    if not (killed and schedule):
        return [], []
    started = sum(outcome.start is not None for outcome in schedule.outcomes)
    if len(killed) <= max(1, started / 2):
        verb = agreeing(len(killed), "runs past its walltime and is", "run past their walltime and are")
        ids = ids_listed([outcome.job.id for outcome in killed])
        return [], [Notice(_CODE, f"{counted(len(killed), 'job')} {verb} killed: {ids}")]
    times = sorted(outcome.job.runtime / outcome.walltime for outcome in killed)[len(killed) // 2]
    message = (
        f"{len(killed):,} of the {started:,} jobs that start are killed at their walltime, as they need "
        f"about {times:,.1f} times as long. Are the walltimes in minutes or hours? A bare number is read "
        "as seconds, and 4:00 as four minutes; write 4h or 4:00:00"
    )
    return [Notice(_CODE, message)], []


def _killed(schedule: Schedule) -> list[Outcome]:
    return [
        outcome
        for outcome in schedule.outcomes
        if 0 < outcome.walltime < outcome.job.runtime
        and not outcome.job.unfinished
        and outcome.start is not None
        and outcome.end is not None
        and outcome.walltime <= outcome.end - outcome.start < outcome.job.runtime
    ]
