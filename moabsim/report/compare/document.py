"""What `compare --format json` prints."""

from collections.abc import Sequence

import attrs

from moabsim.compare.comparison import Comparison
from moabsim.compare.groups import JobGroup
from moabsim.compare.guards import COUNTS, GuardResult
from moabsim.compare.parting import Decision, Parting
from moabsim.compare.sides import Side
from moabsim.metrics import fidelity_of
from moabsim.report.baseline import baseline_json
from moabsim.report.caveats import caveats_json
from moabsim.report.compare.caveats import with_both_caveats
from moabsim.report.compare.changes import changes_json
from moabsim.report.compare.circumstances import prices_json
from moabsim.report.compare.sentences import finding
from moabsim.report.reasons import Wording
from moabsim.report.simulate import never_started_json, setup_json
from moabsim.sim.results import Status


def comparison_json(comparison: Comparison, checks: Sequence[GuardResult] = ()) -> dict[str, object]:
    overall = comparison.overall
    runs = zip(comparison.sides, comparison.schedules, overall.summaries, strict=True)
    return {
        "finding": finding(comparison),
        **changes_json(comparison.policy_changes, comparison.reaches),
        "runs": [
            {
                "label": side.label,
                **setup_json(side.source),
                "summary": attrs.asdict(summary),
                "never_started": never_started_json(side.source, schedule),
                **caveats_json(side.source, schedule),
            }
            for side, schedule, summary in runs
        ],
        "moved": [{"id": one.job.id, "starts": [one.start, other.start]} for one, other in comparison.moved],
        "recorded": baseline_json(fidelity_of(comparison.schedules[0])),
        "prices": prices_json(comparison.prices),
        "change": _change(overall),
        "period": overall.noise.unit,
        "periods": [
            {"begins": each.begins.isoformat(), "jobs": each.jobs, "total_change": each.total_change}
            for each in overall.noise.periods
        ],
        "by": {grouping: list(map(_group, groups)) for grouping, groups in comparison.groups.items()},
        "parting": comparison.parting and _parting(comparison, comparison.parting),
        "unsimulated_differences": [
            {"file": span.file, "line": span.line} for span in comparison.unsimulated
        ],
        "checks": [
            {
                "fail_if": each.threshold.text,
                "figure": str(each.figure),
                "values": each.values,
                "failed": each.failed,
            }
            for each in checks
        ],
        **caveats_json(with_both_caveats(comparison), *comparison.schedules),
    }


def _group(group: JobGroup) -> dict[str, object]:
    return {
        "name": group.name,
        "summaries": list(map(attrs.asdict, group.summaries)),
        "change": _change(group),
    }


def _change(group: JobGroup) -> dict[str, object]:
    return {
        **{name: getattr(group, name) for name in (*COUNTS, "total_change", "mean_change")},
        "noise_margin": group.noise.margin,
        "beyond_noise": group.noise.exceeded,
    }


def _parting(comparison: Comparison, parting: Parting) -> dict[str, object]:
    return {
        "time": parting.time,
        "runs": [_decision(*each) for each in zip(comparison.sides, parting.decisions, strict=True)],
        "placed_apart": parting.placed_apart and parting.placed_apart.job.id,
        "ended_apart": parting.ended_apart and parting.ended_apart.job.id,
    }


def _decision(side: Side, decision: Decision) -> dict[str, object]:
    def job(status: Status) -> dict[str, object]:
        reason = status.reason and Wording(side.source).as_json(status.reason, status.credentials)
        return {"id": status.job.id, "priority": status.priority and status.priority.total, "reason": reason}

    return {
        "polled": decision.polled,
        "started": list(map(job, decision.started)),
        "passed_over": list(map(job, decision.passed_over)),
        "unreserved": list(map(job, decision.unreserved)),
    }
