"""How well a replay matches the log that it replays. Whatever builds on a replay says so first."""

import attrs

from moabsim.metrics import Fidelity
from moabsim.phrases import counted
from moabsim.report.format.text import agreeing, spoken_duration
from moabsim.sim.reasons import SEEM_CLOSED
from moabsim.source.model import Source


def baseline_sentences(fidelity: Fidelity | None, replay: str = "The replay") -> list[str]:
    """One paragraph; or none, for jobs with no recorded starts."""
    if fidelity is None:
        return []
    every, queued = fidelity.all, fidelity.queued
    facts = []
    if every.simulated_mean is not None and every.recorded_mean is not None:
        ours, theirs = spoken_duration(every.simulated_mean), spoken_duration(every.recorded_mean)
        facts.append(f"the jobs that ran wait {ours} on average, against {theirs} in the log")
    if queued.jobs:
        facts.append(
            f"of the {queued.jobs:,} that really queued, {queued.within_tolerance:,} "
            f"{agreeing(queued.within_tolerance, 'starts', 'start')} within "
            f"{spoken_duration(fidelity.tolerance)} of the record"
        )
    if every.unstarted:
        start = agreeing(every.unstarted, "starts", "start")
        facts.append(f"{counted(every.unstarted, 'job')} that really ran never {start}")
    told = "; ".join(facts)
    if fidelity.poor:
        return [
            f"{replay} does not reproduce the log: {told}. So these figures may not hold on the real "
            "cluster. moabsim audit looks for what the replay lacks."
        ]
    if not queued.jobs:
        return [f"{replay} matches the log, but no job really queued, so that proves little."]
    if 2 * queued.within_tolerance < queued.jobs:
        return [
            f"{replay} matches the log on average, but not job by job: {told}. moabsim audit checks each."
        ]
    return [f"{replay} matches the log: {told}."]


def stuck_sentences(source: Source) -> list[str]:
    """What a replay of a queue listing leaves out. One paragraph, or none."""
    closed = sum(len(event.nodes or ()) for event in source.events if event.name == SEEM_CLOSED)
    facts = []
    if stuck := len(source.options.stuck):
        facts.append(f"{counted(stuck, 'job')} {agreeing(stuck, 'is', 'are')} stuck")
    if closed:
        facts.append(f"{counted(closed, 'idle node')} {agreeing(closed, 'seems', 'seem')} closed")
    if not facts:
        return []
    return [
        f"In the listing, {' and '.join(facts)}, for reasons outside the policy. The figures leave "
        f"{agreeing(stuck + closed, 'it', 'them')} out; moabsim explain says more. This takes the "
        "policy and the nodes to be the real ones: to try others, use --set or compare."
    ]


def baseline_json(fidelity: Fidelity | None) -> dict[str, object] | None:
    return {**attrs.asdict(fidelity), "poor": fidelity.poor} if fidelity else None
