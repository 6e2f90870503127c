"""What a result rests on and leaves out. Every command that simulates tells it."""

from collections.abc import Iterator, Sequence
from itertools import chain

from moabsim.diagnostics import Notice, Span, place_json
from moabsim.report.format.text import paragraph
from moabsim.report.killed import killed_notices
from moabsim.sim.results import Schedule
from moabsim.source.model import Source
from moabsim.workload.model import Skipped

_MADE_UP = "jobs-made-up"


def opening_lines(source: Source, *schedules: Schedule) -> list[str]:
    """What must be read before any result, and an empty line; or nothing."""
    doubts, _ = killed_notices(schedules)
    sections = {
        "Made-up jobs": [notice for notice in source.notices if notice.code == _MADE_UP],
        "Input was lost, so what follows may be wrong": source.losses,
        "Check the input": doubts,
    }
    return [
        line
        for heading, notices in sections.items()
        if notices
        for line in (*_section(heading, _notices(notices)), "")
    ]


def caveat_lines(source: Source, *schedules: Schedule) -> Iterator[str]:
    """All but the opening lines. Each section comes after an empty line."""
    policy = source.policy
    _, killed = killed_notices(schedules)
    sections = {
        "Warnings": _notices(without_losses(policy.warnings)),
        "Not simulated": _notices(without_losses(policy.not_simulated)),
        "Assumed": _notices(policy.assumptions),
        "Job records left out": _skipped(source.workload.skipped),
        "Node records left out": _skipped(source.cluster.skipped),
        "About the input": _notices(without_losses([*killed, *about_input(source, schedules)])),
    }
    for heading, items in sections.items():
        if items:
            yield from ("", *_section(heading, items))


def _section(heading: str, items: Sequence[str]) -> list[str]:
    return [f"{heading}:", *(line for item in items for line in paragraph(item, "  ", "    "))]


def caveats_json(source: Source, *schedules: Schedule) -> dict[str, object]:
    def notices(some: Sequence[Notice], key: str = "code") -> list[dict[str, object]]:
        return [{**place_json(notice.span), key: notice.code, "message": notice.message} for notice in some]

    skipped = {"jobs": source.workload.skipped, "nodes": source.cluster.skipped}
    return {
        "lost": notices(source.losses),
        "not_simulated": notices(source.policy.not_simulated, "setting"),
        "assumptions": notices(source.policy.assumptions),
        "warnings": notices(source.policy.warnings),
        "notices": notices([*chain(*killed_notices(schedules)), *about_input(source, schedules)]),
        "skipped": [
            {
                "of": of,
                "reason": each.reason,
                "count": each.count,
                "examples": list(map(place_json, each.examples)),
            }
            for of, entries in skipped.items()
            for each in entries
        ],
    }


def about_input(source: Source, schedules: Sequence[Schedule]) -> list[Notice]:
    of_runs = (notice for schedule in schedules for notice in schedule.notices)
    return list(dict.fromkeys((*source.notices, *of_runs)))


def without_losses(notices: Sequence[Notice]) -> list[Notice]:
    """Without those that the opening lines have told."""
    return [notice for notice in notices if not notice.lost and notice.code != _MADE_UP]


def _notices(notices: Sequence[Notice]) -> list[str]:
    return list(map(str, notices))


def _skipped(entries: Sequence[Skipped]) -> list[str]:
    """Those that could not be read are among the losses, and those that add to another are not left out."""
    return [
        f"{entry.count:,}: {entry.reason}{_cited(entry.examples)}"
        for entry in entries
        if not (entry.broken or entry.merged)
    ]


def _cited(spans: Sequence[Span]) -> str:
    """` (log:4, 9, other:2)`, naming each file once."""
    places = [
        str(span.line if number and span.file == spans[number - 1].file else span)
        for number, span in enumerate(spans)
    ]
    return f" ({', '.join(places)})" if places else ""
