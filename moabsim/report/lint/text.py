"""Lint findings and fixes as text for people."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import click

from moabsim.diagnostics import Finding, Severity, Span, printable
from moabsim.phrases import counted
from moabsim.syntax.secrets import mask_secrets
from moabsim.syntax.source import SourceLines

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "cyan"}
_BEFORE, _AFTER = 80, 120  # how much of a long line is shown around the place


def findings_text(findings: Sequence[Finding], source: SourceLines) -> str:
    """With colour codes, which `click.echo` drops unless it writes to a terminal."""
    return "\n\n".join("\n".join(_describe(finding, source)) for finding in findings)


def _describe(finding: Finding, source: SourceLines) -> Iterator[str]:
    span, colour = finding.span, _COLOURS[finding.severity]
    place = printable(f"{span}:{span.column}" if span.line else span.file)
    severity = click.style(f"{finding.severity}:", fg=colour, bold=True)
    yield f"{click.style(place, bold=True)}: {severity} {printable(finding.message)} [{finding.rule}]"
    width = max(len(str(place.line)) for place in (span, *(related.span for related in finding.related)))
    yield from _excerpt(span, source, width, "^", colour)
    for related in finding.related:
        if not source.written(related.span):  # in a file that we do not quote, such as Torque's
            yield f"  {printable(f'{related.span}: {related.message}')}"
        elif related.span.file != span.file:
            yield f"  in {printable(related.span.file)}:"
        yield from _excerpt(related.span, source, width, "-", "blue", related.message)
    if finding.help:
        yield f"  help: {printable(finding.help)}"


def _excerpt(
    span: Span, source: SourceLines, width: int, mark: str, colour: str, label: str = ""
) -> Iterator[str]:
    line = source.masked(span)
    if not line:
        return
    if (comment := re.search(r"#\s*+\*[\s*\\]*+$", line)) and span.end_column <= comment.start() + 1:
        line = f"{line[: comment.start()]}# ..."
    start, end = span.column - 1, min(span.end_column - 1, span.column - 1 + _AFTER)
    first, last = max(0, start - _BEFORE), end + _AFTER
    lead = ("..." if first else "") + line[first:start]
    indent = len(_shown(lead))
    length = len(_shown(lead + line[start:end])) - indent
    rest = line[end:last].rstrip("\r") + ("..." if last < len(line) else "")
    yield f"  {span.line:>{width}} | {_shown(lead + line[start:end] + rest).rstrip()}"
    underline = " " * indent + click.style(mark * max(length, 1), fg=colour)
    yield f"  {'':>{width}} | {underline} {printable(label)}".rstrip()


def _shown(text: str) -> str:
    return printable(text.replace("\r", r"\r").expandtabs())


def summary_text(findings: Sequence[Finding], left_out: int = 0) -> str:
    """`left_out` is how many more the baseline has too."""
    old = f" Left out: {counted(left_out, 'finding')} that the baseline has too." if left_out else ""
    if not findings:
        return f"No {'new ' if left_out else ''}findings.{old}"
    counts = Counter(finding.severity for finding in findings)
    sentences = [", ".join(counted(counts[severity], severity) for severity in Severity if counts[severity])]
    fixes = Counter(finding.fix.safe for finding in findings if finding.fix)
    if fixes[True]:
        sentences.append(f"--fix mends {fixes[True]}")
    if fixes[False]:
        sentences.append(f"--fix --unsafe-fixes mends {fixes.total()}, which may change scheduling")
    return f"{'; '.join(sentences)}.{old}"


def diff_text(file: str, old: str, new: str) -> str:
    """A masked unified diff. `patch` cannot match a masked line, so none is given as context."""
    before, after = (_lines(mask_secrets(text)) for text in (old, new))
    masked = set(before) - set(_lines(old))
    for context in (3, 2, 1, 0):
        rows = list(difflib.unified_diff(before, after, printable(file), printable(file), n=context))
        if not any(row[0] == " " and row[1:] in masked for row in rows):
            break
    if any(row[0] == "-" and row[1:] in masked for row in rows):
        rows.insert(0, "# Some of these lines are masked, so patch cannot apply them; --fix can.\n")
    return "".join(map(_diff_line, rows))


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _diff_line(line: str) -> str:
    """Odd bytes stay, so that `patch` can apply it; only what could drive a terminal is escaped."""
    line = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)", lambda match: printable(match[0]), line)
    return line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
