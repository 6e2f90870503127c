"""Words for what the nodes and the limits leave for one job."""

from collections.abc import Iterator

from moabsim.explain.model import Explanation
from moabsim.phrases import counted, listed
from moabsim.policy.listing import units
from moabsim.policy.model import Kind, Measure, Stage
from moabsim.report.format.text import agreeing, table
from moabsim.report.reasons import Wording, amount_of
from moabsim.sim.reasons import Lack
from moabsim.sim.why.room import IdleGroup, Openness, Room
from moabsim.workload.model import Job

_RESERVATIONS_NAMED = 4
_COUNTED = {Stage.ACTIVE: "running", Stage.IDLE: "waiting in line", Stage.SUBMITTED: "running or waiting"}


def idle_sentence(explanation: Explanation, room: Room, wording: Wording) -> str:
    """As `checkjob -v` accounts for each node, but in groups."""
    idle = sum(len(group.nodes) for group in room.idle)
    by_why: dict[Openness | Lack, list[IdleGroup]] = {}
    for group in room.idle:
        by_why.setdefault(group.why, []).append(group)
    sentence = "No node is wholly idle."
    if idle:
        parts = []
        for groups in sorted(by_why.values(), key=lambda groups: -sum(len(each.nodes) for each in groups)):
            count = sum(len(group.nodes) for group in groups)
            subject = f"{count:,}" if len(by_why) > 1 else agreeing(count, "it", "they")
            parts.append(f"{subject} {_predicate(groups, count, wording)}")
        state = "up" if explanation.tried_alone else "idle"
        sentence = f"{counted(idle, 'node')} {agreeing(idle, 'is', 'are')} {state}: {', '.join(parts)}."
    if down := explanation.scene.down_nodes:
        sentence += f" {counted(down, 'node')} {agreeing(down, 'is', 'are')} down."
    return sentence


def _predicate(groups: list[IdleGroup], count: int, wording: Wording) -> str:
    are, have, lack = (agreeing(count, *pair) for pair in (("is", "are"), ("has", "have"), ("lacks", "lack")))
    group = groups[0]
    detail = wording.quoted(
        listed(list(dict.fromkeys(each.detail for each in groups if each.detail)), _RESERVATIONS_NAMED)
    )
    for_whom = f" for {detail}" if detail else ""
    words: dict[Openness | Lack, str] = {
        Openness.OPEN: f"{are} open to this job",
        Openness.RESERVED: f"{are} reserved{for_whom}",
        Openness.SEEMS_CLOSED: f"{agreeing(count, 'seems', 'seem')} closed ({listed(group.nodes, 4)})",
        Openness.RESERVED_SOON: f"will be reserved{for_whom} before this job could end",
        Openness.KEPT: f"{are} kept for {wording.jobs(group.jobs)}",
        Openness.OUTSIDE: f"{are} outside the reservation that this job must run in",
        Lack.FEATURES: f"{lack} a feature that it needs ({detail})",
        Lack.HOSTS: f"{are} not among its own or its {wording.name_of(Kind.CLASS)}'s hosts",
        Lack.PARTITION: f"{are} in another partition",
        Lack.SHAPE: f"{have} the wrong number of processors for it",
        Lack.MEMORY: f"{have} too little memory",
        Lack.GRES: f"{lack} the {detail} that it needs",
        Lack.NODE_RULES: f"{are} closed to it by a limit on the node",
    }
    return words.get(group.why) or f"{agreeing(count, 'does', 'do')} not suit it ({group.why})"


def suitable_sentence(explanation: Explanation, job: Job) -> str:
    up = len(explanation.source.cluster.nodes) - explanation.scene.down_nodes
    those = f"the {counted(up, 'node')} that {agreeing(up, 'is', 'are')} up"
    subject = f"In partition {job.partition}, it" if job.partition else "It"
    return f"{subject} could run on {len(explanation.scene.rooms[job.id].suitable):,} of {those}."


def in_use_sentences(explanation: Explanation, job: Job) -> Iterator[str]:
    if (in_use := explanation.in_use) is None:
        return
    total = sum(node.procs for node in explanation.source.cluster.nodes if not node.down)
    shown = f"The node listing shows {in_use.procs:,} of {counted(total, 'processor')} in use"
    if not in_use.leaves_room:
        yield f"{shown}, and what is free has no room for it. So it would wait, unless it may preempt."
        return
    yield f"{shown}, and what is free has room for it. Limits or waiting jobs may still hold it back."
    unseen = ["memory"] if job.mem and not in_use.shows_memory else []
    if unseen := [*unseen, *(name for name, _ in job.gres)]:
        yield f"What other jobs hold of {listed(unseen)} is not counted."


def limit_lines(room: Room, wording: Wording) -> Iterator[str]:
    rows: list[tuple[object, ...]] = []
    for limit, in_use in room.limits:
        soft, hard = (
            "no limit" if value is None else _amount(value, limit.measure, limit.resource)
            for value in (limit.soft, limit.hard)
        )
        allows = f"{hard} {_COUNTED[limit.stage]}" if soft == hard else f"soft {soft}, hard {hard}"
        used = _amount(in_use, limit.measure, limit.resource)
        rows.append((limit.name, wording.holder(limit.scope), allows, used, limit.span))
    for each in room.job_limits:
        edges = (("at least", each.least), ("at most", each.most))
        allows = ", ".join(
            f"{word} {_amount(n, each.measure, each.resource)}" for word, n in edges if n is not None
        )
        allows += "" if each.measure is Measure.PPN else " a job"
        rows.append((each.name, wording.holder([each.owner] if each.owner else []), allows, "", each.span))
    if rows:
        yield from ("", "  Limits that apply:")
        yield from table(("LIMIT", "OF", "ALLOWS", "OTHER JOBS HAVE", "SET AT"), rows, "    ")
    else:
        yield from ("", "  This policy sets no limit on it.")


def _amount(number: int, measure: Measure, resource: str = "") -> str:
    """In the units of `show`."""
    if number and measure in (Measure.WC, Measure.MEM, Measure.PS):
        return units.amount(number, measure)
    return amount_of(number, measure, resource) if number else "0"
