"""Apply the fixes of findings to texts, leaving every other character as it is."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from moabsim.diagnostics import Edit, Finding, Fix
from moabsim.syntax.statements import Document

_MAX_ROUNDS = 20  # one fix can uncover the next, as capitals uncover a space in a pair

Linter = Callable[[Mapping[str, str]], tuple[Document, list[Finding]]]
"""Lints a config as if the given files held the given texts."""


def fix_all(lint: Linter, *, unsafe: bool) -> tuple[dict[str, str], int]:
    """The new text of each file that fixes change, and how many fixes that took. Nothing is written."""
    changed: dict[str, str] = {}
    count = 0
    for _ in range(_MAX_ROUNDS):
        document, findings = lint(changed)
        fixes = _compatible(f.fix for f in findings if f.fix and (unsafe or f.fix.safe))
        if not fixes:
            break
        count += len(fixes)
        by_file: dict[str, list[Edit]] = defaultdict(list)
        for edit in (edit for fix in fixes for edit in fix.edits):
            by_file[edit.span.file].append(edit)
        changed |= {file: _edited(document.texts[file], edits) for file, edits in by_file.items()}
    return changed, count


def _compatible(fixes: Iterable[Fix]) -> list[Fix]:
    """Of fixes that touch one another, the first. The others get their turn in the next round."""
    taken: set[tuple[str, int, int]] = set()
    chosen = []
    for fix in fixes:
        places = {
            (edit.span.file, edit.span.line, column)
            for edit in fix.edits
            for column in range(edit.span.column, edit.span.end_column + 1)
        }
        if taken.isdisjoint(places):
            taken |= places
            chosen.append(fix)
    return chosen


def _edited(text: str, edits: list[Edit]) -> str:
    lines = text.split("\n")
    for edit in sorted(edits, key=lambda edit: edit.span, reverse=True):
        line = lines[edit.span.line - 1]
        lines[edit.span.line - 1] = (
            line[: edit.span.column - 1] + edit.text + line[edit.span.end_column - 1 :]
        )
    return "\n".join(lines)
