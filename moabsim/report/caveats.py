"""What a result rests on and leaves out. Every command that simulates tells it."""

from collections.abc import Iterator, Sequence

from moabsim.diagnostics import Notice, Span
from moabsim.report.format.text import lines_to_text, paragraph
from moabsim.report.places import place_json
from moabsim.sim.results import Schedule
from moabsim.source.model import Source
from moabsim.workload.model import Skipped


def caveats_text(source: Source, *schedules: Schedule) -> str:
    """Empty if there is nothing to tell."""
    return lines_to_text(list(caveat_lines(source, *schedules))[1:])


def caveat_lines(source: Source, *schedules: Schedule) -> Iterator[str]:
    """Each section comes after an empty line."""
    policy = source.policy
    sections = {
        "Warnings": _notices(policy.warnings),
        "Not simulated": _notices(policy.not_simulated),
        "Assumed": _notices(policy.assumptions),
        "Job records left out": _skipped(source.workload.skipped),
        "Node records left out": _skipped(source.cluster.skipped),
        "About the input": _notices(_about_input(source, schedules)),
    }
    for heading, items in sections.items():
        if items:
            yield from ("", f"{heading}:")
            for item in items:
                yield from paragraph(item, "  ", "    ")


def caveats_json(source: Source, *schedules: Schedule) -> dict[str, object]:
    def notices(some: Sequence[Notice], key: str = "code") -> list[dict[str, object]]:
        return [{**place_json(notice.span), key: notice.code, "message": notice.message} for notice in some]

    skipped = {"jobs": source.workload.skipped, "nodes": source.cluster.skipped}
    return {
        "not_simulated": notices(source.policy.not_simulated, "setting"),
        "assumptions": notices(source.policy.assumptions),
        "warnings": notices(source.policy.warnings),
        "notices": notices(_about_input(source, schedules)),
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


def _about_input(source: Source, schedules: Sequence[Schedule]) -> list[Notice]:
    of_runs = (notice for schedule in schedules for notice in schedule.notices)
    return list(dict.fromkeys((*source.notices, *of_runs)))


def _notices(notices: Sequence[Notice]) -> list[str]:
    return [f"{notice.span}: {notice.message}" if notice.span else notice.message for notice in notices]


def _skipped(entries: Sequence[Skipped]) -> list[str]:
    return [f"{entry.count:,}: {entry.reason}{_cited(entry.examples)}" for entry in entries]


def _cited(spans: Sequence[Span]) -> str:
    """` (log:4, 9, other:2)`, naming each file once."""
    places = [
        str(span.line if number and span.file == spans[number - 1].file else span)
        for number, span in enumerate(spans)
    ]
    return f" ({', '.join(places)})" if places else ""
