"""What `explain` prints for programs."""

from collections import defaultdict
from collections.abc import Iterator

import attrs

from moabsim.diagnostics import place_json
from moabsim.explain.model import Explanation, Story
from moabsim.report.caveats import caveats_json
from moabsim.report.explain.fate import change_text
from moabsim.report.explain.preemptions import in_vain
from moabsim.report.reasons import Wording
from moabsim.report.simulate import setup_json
from moabsim.sim.reasons import Stuck
from moabsim.sim.results import Status
from moabsim.sim.why.room import Room
from moabsim.workload.values import counts_text

COLUMNS = (
    *("id", "state", "user", "class", "qos", "procs", "priority", "rank", "reason", "start"),
    *("likely_low", "likely_median", "likely_high", "hosts", "message"),
)


def explanation_rows(explanation: Explanation) -> Iterator[tuple[object, ...]]:
    wording = Wording(explanation.source)
    for status in explanation.asked:
        job, credentials, likely = status.job, status.credentials, explanation.likely.get(status.job.id)
        yield (
            *(
                job.id,
                status.state.value,
                credentials.user,
                credentials.job_class,
                credentials.qos,
                job.procs,
            ),
            status.priority and status.priority.total,
            status.rank,
            status.reason and status.reason.code,
            explanation.outcomes[job.id].start,
            *(attrs.astuple(likely) if likely else (None, None, None)),
            counts_text(tuple(sorted(explanation.hosts(status).items()))),
            status.reason and wording.message(status.reason, credentials),
        )


def explanation_json(explanation: Explanation) -> dict[str, object]:
    stories = {story.status.job.id: story for story in explanation.stories}
    return {
        **setup_json(explanation.source),
        "basis": explanation.basis,
        "time": explanation.time,
        "idle_procs": explanation.scene.idle_procs,
        "idle_nodes": explanation.scene.idle_nodes,
        "down_nodes": explanation.scene.down_nodes,
        "in_use": explanation.in_use and attrs.asdict(explanation.in_use),
        "jobs": [_job(explanation, status, stories.get(status.job.id)) for status in explanation.asked],
        **caveats_json(explanation.source, explanation.schedule),
    }


def _job(explanation: Explanation, status: Status, story: Story | None) -> dict[str, object]:
    wording, credentials, id = Wording(explanation.source), status.credentials, status.job.id
    terms: dict[str, float] = defaultdict(int)
    for term in status.priority.terms if status.priority else ():
        terms[term.name] += term.points
    job: dict[str, object] = {
        "id": id,
        "state": status.state,
        "user": credentials.user,
        "qos": credentials.qos,
        "class": credentials.job_class,
        "priority": status.priority and status.priority.total,
        "terms": terms,
        "rank": status.rank,
        "reason": status.reason and wording.as_json(status.reason, credentials),
        "also": status.also and wording.as_json(status.also, credentials),
        "start": explanation.outcomes[id].start,
        "recorded_start": status.job.recorded_start,
        "hosts": dict(sorted(explanation.hosts(status).items())),
    }
    if explanation.source.workload.snapshot:
        job["recorded_priority"] = status.job.recorded_priority
        job["recorded_reason"] = status.job.recorded_reason or None
        job["recorded_plan"] = status.job.recorded_plan
        job["priority_disagrees"] = explanation.priority_disagrees(status)
        job["held_unseen"] = isinstance(status.reason, Stuck)
        job["likely"] = attrs.asdict(explanation.likely[id]) if id in explanation.likely else None
    if story:
        job["overtaken_by"] = story.overtaken_by
        job["periods"] = [
            {"start": period.start, "end": period.end, "reason": wording.as_json(period.reason, credentials)}
            for period in story.periods
        ]
        job["preemptions"] = [
            {
                "time": each.time,
                "victim": each.victim,
                "preemptor": each.preemptor,
                "needless": each.needless,
                "in_vain": in_vain(explanation, each),
            }
            for each in explanation.schedule.preemptions
            if id in (each.victim, each.preemptor)
        ]
        job |= _room(explanation.scene.rooms[id])
    if explanation.job is not None and story:
        job["sooner"] = [{"change": change_text(each), "start": each.start} for each in story.sooner or ()]
    return job


def _room(room: Room) -> dict[str, object]:
    return {
        "suitable_nodes": len(room.suitable),
        "idle": [
            {"why": group.why, "detail": group.detail or None, "jobs": group.jobs, "nodes": group.nodes}
            for group in room.idle
        ],
        "limits": [
            {
                "name": limit.name,
                "soft": limit.soft,
                "hard": limit.hard,
                "in_use": used,
                **place_json(limit.span),
            }
            for limit, used in room.limits
        ],
        "job_limits": [
            {"name": each.name, "least": each.least, "most": each.most, **place_json(each.span)}
            for each in room.job_limits
        ],
    }
