"""What `simulate` prints, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator

import attrs

from moabsim.metrics import SLOWDOWN_BOUND, Fidelity, Summary, fidelity_of, summary_of, wait_of
from moabsim.phrases import counted
from moabsim.report.baseline import baseline_json, baseline_sentences, stuck_sentences
from moabsim.report.caveats import caveat_lines, caveats_json
from moabsim.report.format.text import (
    TitledTable,
    agreeing,
    duration_or_dash,
    lines_to_text,
    paragraph,
    short_id,
    table,
)
from moabsim.report.job_rows import COLUMNS, hosts_of, job_rows
from moabsim.report.never_started import never_started, never_started_lines
from moabsim.report.reasons import Wording
from moabsim.sim.results import Schedule
from moabsim.source.model import Source
from moabsim.times import format_duration, zone_label

FIGURE_TITLES = {
    "started": "Jobs started",
    "mean_wait": "Mean wait",
    "median_wait": "Median wait",
    "p95_wait": "95th percentile",
    "max_wait": "Longest wait",
    "mean_slowdown": "Bounded slowdown",
    "utilisation": "Utilisation",
}
_JOBS_LISTED = 30
_PREEMPTIONS_LISTED = 5


def simulation_json(source: Source, schedule: Schedule, *, hosts: bool = False) -> dict[str, object]:
    rows = [dict(zip(COLUMNS, row, strict=True)) for row in job_rows(schedule)]
    if hosts:
        for row, outcome in zip(rows, schedule.outcomes, strict=True):
            row["hosts"] = hosts_of(schedule, outcome)
    fidelity = fidelity_of(schedule)
    return {
        **setup_json(source),
        "summary": attrs.asdict(summary_of(schedule, source.workload.begin, source.workload.covers)),
        "jobs": rows,
        "never_started": never_started_json(source, schedule),
        "preemptions": [attrs.asdict(preemption) for preemption in schedule.preemptions],
        "recorded": baseline_json(fidelity),
        **caveats_json(source, schedule),
    }


def never_started_json(source: Source, schedule: Schedule) -> list[dict[str, object]]:
    wording = Wording(source)
    return [
        {
            "id": outcome.job.id,
            "rejected": outcome.rejected,
            "reason": outcome.reason and wording.as_json(outcome.reason, outcome.credentials),
        }
        for outcome in never_started(schedule)
    ]


def setup_json(source: Source) -> dict[str, object]:
    options = source.options
    return {"mode": options.mode, "dialect": source.policy.dialect.name, "timezone": options.timezone}


def setup_line(source: Source) -> str:
    return f"Mode {source.options.mode}, dialect {source.policy.dialect.name}, times in {clock_name(source)}."


def clock_name(source: Source) -> str:
    """Local times of an unknown zone are read as UTC and printed so, which leaves them local."""
    if any(notice.code == "time-zone-unknown" for notice in source.workload.notices):
        return "the cluster's local time"
    return zone_label(source.options.timezone)


def simulation_text(source: Source, schedule: Schedule) -> str:
    summary, jobs = (
        summary_of(schedule, source.workload.begin, source.workload.covers),
        jobs_table(source, schedule),
    )
    return lines_to_text(
        [
            f"{headline(schedule, summary)}.",
            setup_line(source),
            *(line for each in baseline_sentences(fidelity_of(schedule)) for line in paragraph(each)),
            *(line for each in stuck_sentences(source) for line in paragraph(each)),
            *(["", *table(jobs.columns, jobs.rows)] if jobs else ()),
            *_figures(summary),
            *closing_lines(source, schedule),
        ]
    )


def headline(schedule: Schedule, summary: Summary) -> str:
    """With no full stop."""
    nodes, procs = len(schedule.nodes), sum(node.procs for node in schedule.nodes)
    cluster = f"{counted(nodes, 'node')} ({counted(procs, 'processor')})"
    start = agreeing(summary.started or summary.jobs, "starts", "start")
    return f"{summary.started:,} of {counted(summary.jobs, 'job')} {start} on {cluster}"


def closing_lines(source: Source, schedule: Schedule) -> Iterator[str]:
    """Each section comes after an empty line."""
    yield from never_started_lines(source, schedule)
    yield from _preemptions(source, schedule)
    if fidelity := fidelity_of(schedule):
        yield from _recorded(fidelity)
    yield from caveat_lines(source, schedule)


def jobs_table(source: Source, schedule: Schedule) -> TitledTable:
    """It has no rows if there are too many jobs to list."""
    wording = Wording(source)
    rows = [
        (
            short_id(outcome.job.id),
            outcome.credentials.user,
            outcome.credentials.job_class,
            outcome.credentials.qos,
            outcome.job.procs,
            wording.time(outcome.job.submit),
            "never" if outcome.start is None else wording.time(outcome.start),
            duration_or_dash(wait_of(outcome)),
        )
        for outcome in (schedule.outcomes if len(schedule.outcomes) <= _JOBS_LISTED else ())
    ]
    columns = ("JOB", "USER", wording.name_of("class").upper(), "QOS", ">PROCS", "SUBMIT", "START", ">WAIT")
    return TitledTable("Jobs", columns, rows)


def _figures(summary: Summary) -> Iterator[str]:
    if summary.mean_wait is None:
        return
    waits = {
        "mean": summary.mean_wait,
        "median": summary.median_wait,
        "95th percentile": summary.p95_wait,
        "longest": summary.max_wait,
    }
    yield ""
    yield "Wait         " + ", ".join(f"{name} {duration_or_dash(wait)}" for name, wait in waits.items())
    if summary.mean_slowdown is not None:
        yield f"Slowdown     mean {summary.mean_slowdown:,.2f} (bounded at {SLOWDOWN_BOUND} s)"
    yield f"Utilisation  {summary.utilisation:.1%} ({_hours(summary.delivered)} delivered)"


def _hours(processor_seconds: int) -> str:
    return f"{processor_seconds / 3600:,.1f} processor-hours"


def _preemptions(source: Source, schedule: Schedule) -> Iterator[str]:
    events = schedule.preemptions
    if not events:
        return
    lost, kinds = sum(event.lost for event in events), Counter(event.policy.lower() for event in events)
    by_kind = ", ".join(f"{count:,} by {kind}" for kind, count in kinds.items())
    yield ""
    yield f"{counted(len(events), 'preemption')} ({by_kind}); {_hours(lost)} of work lost:"
    for event in events[:_PREEMPTIONS_LISTED]:
        when, ran = Wording(source).time(event.time), format_duration(event.time - event.started)
        yield f"  {when}  {event.preemptor} preempts {event.victim}, which had run for {ran}"
    if len(events) > _PREEMPTIONS_LISTED:
        yield f"  {len(events) - _PREEMPTIONS_LISTED:,} more: --format json lists them all."


def _recorded(fidelity: Fidelity) -> Iterator[str]:
    groups = {"really queued": fidelity.queued, "all": fidelity.all}
    rows = [
        (
            name,
            f"{group.jobs:,}",
            *map(duration_or_dash, (group.simulated_median, group.recorded_median)),
            *map(duration_or_dash, (group.simulated_p95, group.recorded_p95)),
            f"{group.within_tolerance:,} ({group.within_tolerance / group.jobs:.0%})",
        )
        for name, group in groups.items()
        if group.jobs
    ]
    yield from ("", "Simulated waits beside those that the log records:")
    yield from table(
        ("", ">JOBS", ">MEDIAN", ">RECORDED", ">95TH PCT", ">RECORDED", ">WITHIN TWO POLLS"), rows
    )
    if fidelity.queued.jobs and (unqueued := fidelity.all.jobs - fidelity.queued.jobs):
        yield from paragraph(
            f"{unqueued:,} of the {fidelity.all.jobs:,} jobs never queued for longer than "
            f"{format_duration(fidelity.queueing)}. Almost any policy starts those on time, so the share for "
            "all jobs is no measure of accuracy: judge by those that really queued.",
            "  ",
        )
