"""A rule's entry, for the terminal and for the manual. Both come from the rule's own declaration."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby

from moabsim.diagnostics import printable
from moabsim.lint.registry import Example, Rule

_INTRODUCTION = """\
# Lint rules

<!-- Written by `moabsim rule --format markdown > docs/rules.md`. Edit the rules, not this page. -->

`moabsim rule ID` prints any entry below, and [Linting](lint.md) says how to select and silence rules.
A dash means that the rule is silent in that dialect. A finding can be graded lower or higher than its
rule where the entry says so. Behaviour is as observed on Maui 3.3.1 or as the manuals describe it;
none of it was observed on Moab.
"""


def rule_list(rules: Iterable[Rule]) -> str:
    rows = [("RULE", "MOAB", "MAUI", "FINDS")]
    rows += [(rule.id, *_severities(rule), rule.summary) for rule in rules]
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{id:{width}}  {moab:7}  {maui:7}  {summary}" for id, moab, maui, summary in rows)


def rule_text(rule: Rule) -> str:
    parts = [f"{rule.id} ({_grading(rule)})", rule.summary, rule.explanation]
    parts += [f"{caption}:\n{textwrap.indent(text, '    ')}" for caption, text in _listings(rule)]
    return "\n\n".join(parts)


def rules_markdown(rules: Iterable[Rule]) -> str:
    ordered = sorted(rules, key=lambda rule: (rule.topic, rule.id))
    table = ["| Rule | moab | maui | Finds |", "|---|---|---|---|"]
    table += [
        f"| [{rule.id}](#{rule.id}) | {' | '.join(_severities(rule))} | {rule.summary} |"
        for rule in sorted(ordered, key=lambda rule: rule.id)
    ]
    parts = [_INTRODUCTION.rstrip(), "\n".join(table)]
    for topic, members in groupby(ordered, key=lambda rule: rule.topic):
        parts.append(f"## {topic}")
        for rule in members:
            parts += [f"### {rule.id}", f"{rule.summary} ({_grading(rule)})", rule.explanation]
            parts += [f"{caption}:\n\n```text\n{text}\n```" for caption, text in _listings(rule)]
    return "\n\n".join(parts)


def _severities(rule: Rule) -> tuple[str, str]:
    return rule.severities.get("moab", "-"), rule.severities.get("maui", "-")


def _grading(rule: Rule) -> str:
    parts = [f"{dialect}: {severity}" for dialect, severity in rule.severities.items()]
    return "; ".join([*parts, f"needs {rule.needs}"] if rule.needs else parts)


def _listings(rule: Rule) -> Iterator[tuple[str, str]]:
    """The first example of each kind. The others are near misses and variants, there to be tested."""
    for label, example in (("Reported", rule.bad[0]), ("Not reported", rule.good[0])):
        yield _caption(label, example), _visible(example.text)
        for name, text in example.files.items():
            yield f"where {name} holds", _visible(text)
        if "\n" in example.nodes:
            yield "with these nodes", _visible(example.nodes)
        if example.queues:
            yield "with these queues", _visible(example.queues)


def _caption(label: str, example: Example) -> str:
    if example.dialect:
        label += f" in dialect {example.dialect}"
    if example.nodes and "\n" not in example.nodes:
        label += f" with --nodes {example.nodes}"
    return label


def _visible(text: str) -> str:
    lines = text.strip("\n").split("\n")
    if len(lines) > 12:
        lines = [*lines[:3], "...", lines[-1]]
    return "\n".join(printable(line if len(line) < 200 else f"{line[:90]}...") for line in lines)
