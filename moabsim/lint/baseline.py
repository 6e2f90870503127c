"""Which findings a change adds, wherever its lines have moved."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from moabsim.diagnostics import Finding, Span
from moabsim.lint.check import Checked, at_least
from moabsim.policy.read.written import label_of
from moabsim.syntax.source import SourceLines

_Citation = tuple[str, str]  # what a line is about, and the words cited on it


class _Fingerprint(NamedTuple):
    """A finding without its file names and line numbers."""

    finding: Finding
    message: str
    line: str
    citations: tuple[_Citation, ...]  # its own place first


# From the closest likeness to the loosest, so that of several like findings the right one is left as new.
_LIKENESSES: tuple[Callable[[_Fingerprint], Iterable[Hashable]], ...] = (
    lambda each: [(each.message, each.line, each.citations)],
    lambda each: [(each.message, each.citations[0][0])],  # the line was edited, and the mistake stayed
    lambda each: each.citations,  # the lines stayed, and a figure in the message changed
)


def new_findings(old: Checked, new: Checked) -> list[Finding]:
    """Those of `new` that `old` lacks, or has at a lower severity. An old finding excuses only one."""
    before, after = dict(enumerate(_fingerprints(old))), _fingerprints(new)
    for keys_of in _LIKENESSES:
        alike: dict[Hashable, deque[int]] = defaultdict(deque)
        for number, earlier in before.items():
            for key in keys_of(earlier):
                alike[earlier.finding.rule, key].append(number)
        unmatched = []
        for later in after:
            numbers = alike[later.finding.rule, next(iter(keys_of(later)))]
            while numbers and numbers[0] not in before:
                numbers.popleft()
            if numbers and _excuses(before[numbers[0]], later):
                del before[numbers.popleft()]
            else:
                unmatched.append(later)
        after = unmatched
    return [each.finding for each in after]


def _excuses(earlier: _Fingerprint, later: _Fingerprint) -> bool:
    """A finding that sums up several settings is new again when another joins them."""
    return at_least(earlier.finding.severity, later.finding.severity) and (
        earlier.message == later.message or set(later.citations) <= set(earlier.citations)
    )


def _fingerprints(checked: Checked) -> list[_Fingerprint]:
    document = checked.document
    source = SourceLines(document.texts)
    subjects = {
        (statement.span.file, line): label_of(statement)
        for statement in document.statements
        for line in range(statement.span.line, statement.last_line + 1)
    }
    files = "|".join(map(re.escape, sorted(document.texts, key=len, reverse=True)))
    places = re.compile(rf"\bline \d+|(?<!\S)(?:{files})(?::\d+)?(?!\w)")

    def citation(span: Span, message: str) -> _Citation:
        subject = subjects.get((span.file, span.line)) or _squeezed(source.written(span)) or message
        return subject, _squeezed(source.under(span))

    return [
        _Fingerprint(
            finding,
            message,
            _squeezed(source.written(finding.span).partition("#")[0]),
            (citation(finding.span, message), *(citation(each.span, message) for each in finding.related)),
        )
        for finding in checked.findings
        for message in [_squeezed(places.sub("", finding.message))]
    ]


def _squeezed(text: str) -> str:
    return " ".join(text.split())
