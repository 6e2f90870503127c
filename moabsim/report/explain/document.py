"""What `explain --format json` prints."""

from collections import defaultdict

from moabsim.explain import Explanation, Story
from moabsim.report.caveats import caveats_json
from moabsim.report.reasons import Wording
from moabsim.report.simulate import setup_json
from moabsim.sim.results import Status


def explanation_json(explanation: Explanation) -> dict[str, object]:
    stories = {story.status.job.id: story for story in explanation.stories}
    return {
        **setup_json(explanation.source),
        "time": explanation.time,
        "idle_procs": explanation.idle_procs,
        "idle_nodes": explanation.idle_nodes,
        "jobs": [
            _job(explanation, status, stories.get(status.job.id))
            for status in explanation.statuses
            if explanation.job in (None, status.job.id)
        ],
        **caveats_json(explanation.source, explanation.schedule),
    }


def _job(explanation: Explanation, status: Status, story: Story | None) -> dict[str, object]:
    wording, credentials = Wording(explanation.source), status.credentials
    terms: dict[str, float] = defaultdict(int)
    for term in status.priority.terms if status.priority else ():
        terms[term.name] += term.points
    job: dict[str, object] = {
        "id": status.job.id,
        "state": status.state,
        "qos": credentials.qos,
        "class": credentials.job_class,
        "priority": status.priority and status.priority.total,
        "terms": terms,
        "rank": status.rank,
        "reason": status.reason and wording.as_json(status.reason, credentials),
        "also": status.also and wording.as_json(status.also, credentials),
        "start": explanation.outcomes[status.job.id].start,
    }
    if explanation.source.workload.snapshot:
        job["recorded_priority"] = status.job.recorded_priority
        job["recorded_reason"] = status.job.recorded_reason or None
        job["priority_disagrees"] = explanation.priority_disagrees(status)
        job["held_unseen"] = explanation.held_unseen(status)
    if story:
        job["overtaken_by"] = story.overtaken_by
        job["periods"] = [
            {"start": period.start, "end": period.end, "reason": wording.as_json(period.reason, credentials)}
            for period in story.periods
        ]
    return job
