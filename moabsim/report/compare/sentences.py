"""What a comparison found, in words. The text and the HTML page say the same."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from moabsim.compare.comparison import Comparison
from moabsim.compare.groups import SIZE, JobGroup
from moabsim.compare.guards import UNSIMULATED, GuardResult
from moabsim.compare.noise import FEWEST_PERIODS, Noise
from moabsim.compare.parting import Decision, Parting
from moabsim.compare.sides import JobPair, Side
from moabsim.metrics import fidelity_of
from moabsim.phrases import counted, listed
from moabsim.policy.model import Kind
from moabsim.report.baseline import baseline_sentences, stuck_sentences
from moabsim.report.compare.circumstances import price_sentences
from moabsim.report.compare.tables import FEW_JOBS, grouping_name
from moabsim.report.format.text import agreeing, short_id, spoken_duration
from moabsim.report.reasons import Wording
from moabsim.sim.results import Status

_JOBS_IN_FINDING = 3
_JOBS_NAMED = 3
_REASONS_TOLD = 2
_POINT = 0.01
_LARGEST_RISE_IN_PERCENT = 10  # times; 646637.6% tells a reader nothing


def finding(comparison: Comparison) -> str:
    first, second = comparison.labels
    if not comparison.overall.moved and _same_jobs(comparison):
        return f"No job starts at a different time under {second} than under {first}."
    return f"Going from {first} to {second}, {effect(comparison)}."


def effect(comparison: Comparison) -> str:
    """With no capital or full stop. Jobs that no longer start come first, as the worst loss."""
    overall = comparison.overall
    if not _same_jobs(comparison):
        return _effect_of_load(comparison)
    if not overall.moved:
        return "no job starts at a different time"
    if overall.moved <= _JOBS_IN_FINDING:
        return listed([_fate(pair) for pair in sorted(comparison.moved, key=lambda pair: not pair.lost)])
    counts = {
        ("no longer starts", "no longer start"): overall.only_first,
        ("starts earlier", "start earlier"): overall.earlier,
        ("starts later", "start later"): overall.later,
        ("starts at last", "start at last"): overall.only_second,
    }
    (verb, count), *rest = [(agreeing(count, *verbs), count) for verbs, count in counts.items() if count]
    moves = [f"{count:,} of {overall.jobs:,} jobs {verb}"]
    moves += [f"{count:,} {verb if overall.only_first else verb.partition(' ')[2]}" for verb, count in rest]
    return f"{listed(moves)}{_mean_wait(comparison)}"


def _same_jobs(comparison: Comparison) -> bool:
    return all(len(schedule.outcomes) == len(comparison.pairs) for schedule in comparison.schedules)


def _effect_of_load(comparison: Comparison) -> str:
    first, second = comparison.overall.summaries
    waits = (spoken_duration(each.mean_wait or 0) for each in (first, second))
    told = "the mean wait goes from {} to {}".format(*waits)
    told += f", and utilisation from {first.utilisation:.0%} to {second.utilisation:.0%}"
    if lost := comparison.overall.only_first:
        return f"{counted(lost, 'job')} no longer {agreeing(lost, 'starts', 'start')}; {told}"
    return told


def _fate(pair: JobPair) -> str:
    job = f"job {short_id(pair.first.job.id)}"
    if pair.lost or pair.gained:
        return f"{job} {'no longer starts' if pair.lost else 'starts at last'}"
    if pair.change is None:
        return f"{job} {'is deleted before it starts' if pair.later else 'starts before it is deleted'}"
    return f"{job} starts {spoken_duration(abs(pair.change))} {'earlier' if pair.change < 0 else 'later'}"


def _mean_wait(comparison: Comparison) -> str:
    overall = comparison.overall
    if overall.mean_change is None:
        return ""
    same_jobs = not (overall.only_first or overall.only_second)
    subject = "the mean wait" if same_jobs else "for jobs that start in both, the mean wait"
    if not round(overall.mean_change):
        return f"; {subject} stays the same"
    change = (
        f"{'falls' if overall.mean_change < 0 else 'rises'} by {spoken_duration(abs(overall.mean_change))}"
    )
    before = overall.mean_waits[0]
    share = f" ({abs(overall.mean_change) / before:.1%})" if before and same_jobs else ""
    if share and before and overall.mean_change >= _LARGEST_RISE_IN_PERCENT * before:
        share = f" (from {spoken_duration(before)})"
    verdict = "is more than" if overall.noise.exceeded else "may be"
    weighed = _weighs_noise(comparison) and (overall.noise.exceeded or not overall.noise.one_sided)
    return f"; {subject} {change}{share}" + (f", which {verdict} noise" if weighed else "")


def _weighs_noise(comparison: Comparison) -> bool:
    """A snapshot, a small scenario or a dated window is about those very jobs, and no sample of others."""
    overall = comparison.overall
    sample = overall.jobs > FEW_JOBS and not comparison.sides[0].source.workload.snapshot
    return sample and overall.earlier + overall.later > 0 and not comparison.prices


def setup(comparison: Comparison) -> str:
    """For a reader who did not type the command."""
    first, second = (side.source for side in comparison.sides)
    policies = listed(list(dict.fromkeys(PurePath(source.origin.file).name for source in (first, second))))
    nodes = counted(len(comparison.schedules[0].nodes), "node")
    return f"A simulation of {counted(comparison.overall.jobs, 'job')} on {nodes}, under {policies}."


def notes(comparison: Comparison) -> Iterator[str]:
    """What a reader must know before believing the finding."""
    yield from price_sentences(comparison.prices)
    yield from baseline_sentences(fidelity_of(comparison.schedules[0]), "The first run")
    yield from stuck_sentences(comparison.sides[0].source)
    if _weighs_noise(comparison):
        yield _steadiness(comparison.overall.noise)
        yield from _clear_changes(comparison)
    first, second = (side.source for side in comparison.sides)
    if comparison.unsimulated:
        lines = listed([str(span) for span in comparison.unsimulated])
        yield (
            f"The policies also differ at {lines}, where a line is not simulated or may be misread. "
            "This comparison cannot show what that difference does."
        )
    if (ours := first.policy.dialect.name) != (theirs := second.policy.dialect.name):
        yield f"The dialects differ too ({ours} and {theirs}), which may itself move jobs."
    if first.workload.snapshot:
        yield (
            f"This is the queue at {Wording(first).time(first.begin)}, if every job uses its whole "
            "walltime and no other arrives."
        )
    if comparison.overall.jobs > FEW_JOBS:
        yield from _same_work_in_other_time(comparison)
    if not comparison.overall.moved and first.options.mode != second.options.mode:
        yield "The modes differ only for jobs over a soft limit. To compare policies, give a second one."


def _clear_changes(comparison: Comparison) -> Iterator[str]:
    """Gains and losses can cancel in the mean. Users and accounts are so many that some pass by chance."""
    clear = [
        (grouping, group)
        for grouping in (Kind.QOS, Kind.CLASS, SIZE)
        for group in comparison.groups[grouping]
        if group.noise.exceeded and group.name and group.jobs < comparison.overall.jobs
    ]
    told = []
    for sign, verb in ((-1, "falls"), (1, "rises")):
        if some := [(grouping, group) for grouping, group in clear if sign * group.total_change > 0]:
            grouping, group = max(some, key=lambda each: abs(each[1].total_change))
            change = spoken_duration(group.total_change / group.in_both)
            told.append(f"{verb} by {change} for {_jobs_of(comparison, grouping, group)}")
    if told:
        yield f"Beyond noise, the mean wait {', and '.join(told)}."


def _jobs_of(comparison: Comparison, grouping: str, group: JobGroup) -> str:
    if grouping == SIZE:
        return f"jobs of {group.name} processor{'' if group.name == '1' else 's'}"
    return f"{grouping_name(comparison, grouping)} {group.name}"


def _same_work_in_other_time(comparison: Comparison) -> Iterator[str]:
    """One straggler can move utilisation by many points, which would read as work lost."""
    first, second = comparison.overall.summaries
    one, other = comparison.extents
    same = (first.delivered, one.procs) == (second.delivered, other.procs) and one.covered != other.covered
    if same and abs(first.utilisation - second.utilisation) >= _POINT:
        gap = comparison.extents[1].end - comparison.extents[0].end
        yield (
            f"Both runs do the same work: utilisation differs because the last job ends "
            f"{spoken_duration(gap)} {'earlier' if gap < 0 else 'later'}."
        )


def _steadiness(noise: Noise) -> str:
    if len(noise.periods) == 1:
        return f"All jobs were submitted in one {noise.unit}: too little to tell a change from noise."
    tally = (
        f"Of {counted(len(noise.periods), noise.unit)} of submissions, waits are shorter in "
        f"{noise.better:,} and longer in {noise.worse:,}."
    )
    if noise.margin is None:
        return f"{tally} It takes {FEWEST_PERIODS} that differ to tell a change from noise."
    if noise.one_sided:
        return f"{tally} Noise would move some jobs the other way, and none does."
    return f"{tally} Noise alone could move the mean wait by {spoken_duration(noise.margin)} either way."


def parting_heading(comparison: Comparison, parting: Parting) -> str:
    return f"The runs first differ at {Wording(comparison.sides[0].source).time(parting.time)}"


def parting_accounts(comparison: Comparison, parting: Parting) -> Iterator[tuple[str, ...]]:
    """What each run did, followed by the reasons."""
    for side, decision in zip(comparison.sides, parting.decisions, strict=True):
        yield from _accounts(side, decision)
    if ended := parting.ended_apart:
        yield (f"By then, job {short_id(ended.job.id)} had ended at different times in the two runs.",)
    elif placed := parting.placed_apart:
        yield (f"Before that, the runs had given job {short_id(placed.job.id)} different nodes.",)


def _accounts(side: Side, decision: Decision) -> Iterator[tuple[str, ...]]:
    if not decision.polled:
        yield (f"{side.label} holds no poll at that moment.",)
        return
    wording = Wording(side.source)
    deeds = {
        "starts": decision.started,
        "holds back": decision.passed_over,
        "makes no reservation for": decision.unreserved,
    }
    told = [f"{deed} {listed([*map(_named, some)], _JOBS_NAMED)}" for deed, some in deeds.items() if some]
    waiting = [*decision.passed_over, *decision.unreserved]
    unlike: dict[str, str] = {}
    for status in waiting:
        if status.reason:
            why = wording.cited(status.reason, status.credentials)
            whose = f"{short_id(status.job.id)}: " if len(waiting) > 1 else ""
            unlike.setdefault(wording.brief(status.reason), whose + why)
    deeds_told = ", and ".join(told) or "does not start them"
    yield f"{side.label} {deeds_told}.", *list(unlike.values())[:_REASONS_TOLD]


def _named(status: Status) -> str:
    priority = f" (priority {status.priority.total:,})" if status.priority else ""
    return f"{short_id(status.job.id)}{priority}"


def check_sentences(checks: Sequence[GuardResult]) -> Iterator[str]:
    """Every check that failed, and one line for each threshold that none did."""
    for threshold in dict.fromkeys(check.threshold for check in checks):
        own = [check for check in checks if check.threshold == threshold]
        if failed := [check for check in own if check.failed]:
            yield from (f"Failed {threshold.text}: {_measured(check)}." for check in failed)
        else:
            measured = _measured(own[0]) if len(own) == 1 else f"all {len(own):,} were checked"
            verdict = "Passed" if own[0].on_whole_input else "No verdict on"
            yield f"{verdict} {threshold.text}: {measured}."


def _measured(check: GuardResult) -> str:
    figure, (first, second) = check.figure, check.values
    if figure.name == UNSIMULATED and second:
        return f"the policies differ in {counted(int(second), 'line')} that the runs cannot show"
    if second is None:
        return f"there is no {figure}, as none of those jobs starts and ends in the second run"
    if first is None:
        return f"{figure} is {figure.show(second)}"
    return f"{figure} goes from {figure.show(first)} to {figure.show(second)}"
