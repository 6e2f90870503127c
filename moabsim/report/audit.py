"""What `audit` prints. The figures as found always come before those with findings."""

from collections import Counter
from collections.abc import Iterator

import attrs

from moabsim.audit.auditing import Agreed, Audit, Miss
from moabsim.audit.findings import Absence, Favour, Inference, MissingLimit, OtherMode, Stop
from moabsim.phrases import counted, listed
from moabsim.policy.model import Measure
from moabsim.report.caveats import caveat_lines, caveats_json
from moabsim.report.format.text import (
    TitledTable,
    agreeing,
    ids_listed,
    lines_to_text,
    paragraph,
    short_id,
    spoken_duration,
)
from moabsim.report.simulate import setup_line
from moabsim.sim.options import Mode
from moabsim.times import format_instant

_MISSES_SHOWN = 10
_USERS_NAMED = 3


def audit_text(result: Audit) -> str:
    lines = [line for text in (headline(result), scope(result)) for line in paragraph(text)]
    if result.findings:
        lines += ["", f"{counted(len(result.findings), 'finding')}:"]
    for number, finding in enumerate(result.findings, 1):
        lines += paragraph(f"{message(result, finding)} {advice(result, finding)}", f"  {number}. ")
    for text in conclusions(result):
        lines += ["", *paragraph(text)]
    return lines_to_text([*lines, *misses_table(result).lines(), *caveat_lines(result.source)])


def audit_json(result: Audit) -> dict[str, object]:
    return {
        "as_given": attrs.asdict(result.as_given),
        "with_findings": attrs.asdict(result.with_findings),
        "findings": [
            {"kind": each.kind, "message": message(result, each), **_keys(result, each), "explains": gain}
            for each, gain in result.findings.items()
        ],
        "unexplained": [
            {"id": miss.job.id, "start": miss.job.recorded_start}
            | {"early": miss.early, "due_from": miss.first_due, "due_for": miss.due_for}
            for miss in result.unexplained
        ],
        "jobs": result.jobs,
        "start": result.begin,
        "end": result.end,
        "grace": result.grace,
        "cut_short": result.cut_short,
        **caveats_json(result.source),
    }


def headline(result: Audit) -> str:
    figures = result.as_given
    if not figures.queued:
        return "No job queued, so this log cannot show whether the scheduler follows its policy."
    return f"As given, {_agreement(figures)}."


def scope(result: Audit) -> str:
    known = f", with {counted(len(events), 'known event')}" if (events := result.source.events) else ""
    return (
        f"The log starts {counted(result.jobs, 'job')} from {_time(result, result.begin)} to "
        f"{_time(result, result.end - 1)}{known}. A job queued if it waited over "
        f"{spoken_duration(result.grace)}. {setup_line(result.source)}"
    )


def conclusions(result: Audit) -> Iterator[str]:
    if result.findings:
        these = agreeing(len(result.findings), "this finding", "these findings")
        yield (
            f"With {these}, {_agreement(result.with_findings)}. That is no proof, as a finding is inferred "
            "from the waits that it then explains: check it against your records."
        )
    elif result.unexplained:
        yield "No findings: no outage, limit, mode or start by hand accounts for the jobs that differ."
    else:
        yield "No findings."
    if result.cut_short:
        yield "The search stopped before it had tried everything. --since and --until give it a shorter log."
    if len(result.unexplained) > _MISSES_SHOWN:
        users = Counter(miss.job.user for miss in result.unexplained if miss.job.user)
        most = [f"{user} has {count:,}" for user, count in users.most_common(_USERS_NAMED)]
        whose = f", of which {listed(most)}" if most else ""
        prompt = sum(miss.job.id not in result.queued for miss in result.unexplained)
        others = f" {prompt:,} of them did not queue, but started out of turn." if prompt else ""
        yield (
            f"{len(result.unexplained):,} jobs are not explained{whose}.{others} The usual causes are holds, "
            "reservations made by command, Torque's queue limits (--queues), and a change of policy."
        )
    if result.unexplained and not result.knows_hosts:
        yield "The log does not say on which of these nodes its jobs ran, so absent nodes cannot be found."


def message(result: Audit, finding: Inference) -> str:
    match finding:
        case Absence(nodes, start, end):
            since = "the beginning of the log" if start is None else _time(result, start)
            until = "the end of the log" if end is None else _time(result, end)
            return (
                f"{agreeing(len(nodes), 'Node', 'Nodes')} {listed(nodes, 12)} took no jobs from {since} "
                f"until {until}, while jobs waited that could have run there."
            )
        case Stop():
            return _stop(result, finding)
        case MissingLimit(setting, kind, measure, most, names):
            owner = f"No {kind} ever" if "[DEFAULT]" in setting else f"The {kind} {names[0]} never"
            who = f", as did those of {listed(names, 4)}" if "[DEFAULT]" in setting else ""
            amount = f"{most:,} {measure} {'running' if measure is Measure.JOB else 'in use'}"
            return (
                f"A limit acted that the policy lacks: {setting}. {owner} had more than {amount}, and a job "
                f"that would have made it more waited beside idle nodes{who}."
            )
        case OtherMode(mode):
            how = "were ranked with all others" if mode is Mode.PRIORITY_ONLY else "went after all others"
            return f"The log fits mode {mode}: jobs over a soft limit {how}."
        case Favour(jobs):
            return (
                f"{agreeing(len(jobs), 'Job', 'Jobs')} {ids_listed(jobs, 12)} started out of turn, as if put "
                "at the front of the queue by hand."
            )
    raise TypeError(finding)


def advice(result: Audit, finding: Inference) -> str:
    steps: dict[type[Inference], str] = {
        Absence: "The server's log has the true times; give it with --events.",
        Stop: "Give its true times with --events, if you know them.",
        MissingLimit: "Look for it in Torque's queues (--queues), or among limits that were set by command.",
        OtherMode: "Give --mode to the other commands.",
        Favour: "Look for qrun, setspri, mjobctl or a change of QOS in the scheduler's log.",
    }
    gain, queued = result.findings[finding], result.with_findings.agreed - result.as_given.agreed
    which = ", not all of which queued" if gain > queued else ""
    return f"This accounts for {counted(gain, 'job')}{which}. {steps[type(finding)]}"


def misses_table(result: Audit, most: int = _MISSES_SHOWN) -> TitledTable:
    """The longest late first."""

    def row(miss: Miss) -> tuple[str, ...]:
        job, start = miss.job, miss.job.recorded_start or 0
        verdicts = [f"due for {spoken_duration(miss.due_for)}"] * bool(miss.due_for) + ["early"] * miss.early
        waited = spoken_duration(start - job.submit)
        return short_id(job.id), job.user, _time(result, start), waited, ", then ".join(verdicts)

    misses = sorted(result.unexplained, key=lambda miss: -miss.due_for)
    part = f", {most:,} of {len(misses):,}" if len(misses) > most else ""
    title = f"Not explained{part} (explain --job tells each wait)"
    return TitledTable(
        title, ("job", "user", "started", ">waited", "by the policy"), list(map(row, misses[:most]))
    )


def _agreement(figures: Agreed) -> str:
    text = (
        f"{figures.agreed:,} of the {counted(figures.queued, 'job')} that queued started when the policy says"
    )
    misses = [
        f"{count:,} {word}" for count, word in ((figures.late, "later"), (figures.early, "earlier")) if count
    ]
    return f"{text}; {' and '.join(misses)}" if misses else text


def _stop(result: Audit, stop: Stop) -> str:
    period = f"from {_time(result, stop.start)} until {_time(result, stop.end)}"
    if stop.drained_from is None:
        return f"No job started anywhere {period}, as when the scheduler is paused. There was no drain."
    text = f"The whole cluster was reserved {period}, and jobs that would have run into that were held back."
    if stop.users:
        text += f" Only {listed(stop.users)} ran jobs in it."
    least, most = stop.starts_between or (stop.start, stop.start)
    if most - least > 2 * result.grace:
        text += f" It may have begun at any time from {_time(result, least)} to {_time(result, most)}."
    return text


def _keys(result: Audit, finding: Inference) -> dict[str, object]:
    match finding:
        case Absence(nodes, start, end):
            return {"nodes": nodes, "start": start or result.begin, "end": end or result.end}
        case Stop():
            drained = finding.drained_from is not None
            return {"start": finding.start, "end": finding.end, "drained": drained, "users": finding.users}
        case MissingLimit():
            return {"setting": finding.setting}
        case OtherMode():
            return {"mode": finding.mode}
        case Favour():
            return {"jobs": finding.jobs}
    raise TypeError(finding)


def _time(result: Audit, instant: int) -> str:
    return format_instant(instant, result.source.zone)
