"""The jobs that never start, grouped by cause."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from moabsim.phrases import counted
from moabsim.report.format.text import agreeing, ids_listed, paragraph, short_id
from moabsim.sim.reasons import Awaits, OverLimit, Withdrawn
from moabsim.sim.results import Outcome, Schedule
from moabsim.source.model import Source

_CAUSES_SHOWN = 10


def never_started(schedule: Schedule) -> list[Outcome]:
    return [outcome for outcome in schedule.outcomes if outcome.start is None]


def never_started_lines(source: Source, schedule: Schedule) -> Iterator[str]:
    """After an empty line; nothing if every job starts."""
    outcomes = never_started(schedule)
    if deleted := [outcome.job.id for outcome in outcomes if isinstance(outcome.reason, Withdrawn)]:
        are = agreeing(len(deleted), "is deleted while it waits", "are deleted while they wait")
        yield from ("", *paragraph(f"{counted(len(deleted), 'job')} {are}: {ids_listed(deleted, 4)}."))
    if outcomes := [outcome for outcome in outcomes if not isinstance(outcome.reason, Withdrawn)]:
        yield from (
            "",
            f"{counted(len(outcomes), 'job')} never {agreeing(len(outcomes), 'starts', 'start')}:",
        )
        yield from cause_lines(source, outcomes)


def cause_lines(source: Source, outcomes: Iterable[Outcome]) -> Iterator[str]:
    """One example for each cause, the commonest first."""
    from moabsim.report.reasons import Wording  # most runs never need it

    wording = Wording(source)
    groups: dict[object, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        reason = outcome.reason
        # A DEFAULT line is one cause, however many users it holds back.
        cause = reason and (reason.limit.name if isinstance(reason, OverLimit) else wording.brief(reason))
        cause = reason.code if isinstance(reason, Awaits) else cause
        groups[outcome.rejected, cause, reason and reason.span].append(outcome)
    largest_first = sorted(groups.values(), key=len, reverse=True)
    for group in largest_first[:_CAUSES_SHOWN]:
        first, ids = group[0], [outcome.job.id for outcome in group]
        who = ids_listed(ids, 4) + (" (rejected)" if first.rejected else "")
        why = wording.cited(first.reason, first.credentials) if first.reason else "No reason is known."
        yield from paragraph(
            f"{who}{f'. For {short_id(ids[0])}' if len(ids) > 1 else ''}: {why}", "  ", "    "
        )
    if rest := sum(map(len, largest_first[_CAUSES_SHOWN:])):
        yield f"  {rest:,} more, for other reasons: --format json gives each job's own."
