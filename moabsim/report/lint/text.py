"""Lint findings and fixes as text for people."""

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
        if related.span.file != span.file:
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


def summary_text(findings: Sequence[Finding]) -> str:
    if not findings:
        return "No findings."
    counts = Counter(finding.severity for finding in findings)
    sentences = [", ".join(counted(counts[severity], severity) for severity in Severity if counts[severity])]
    fixes = Counter(finding.fix.safe for finding in findings if finding.fix)
    if fixes[True]:
        sentences.append(f"--fix mends {fixes[True]}")
    if fixes[False]:
        sentences.append(f"--fix --unsafe-fixes mends {fixes.total()}, which may change scheduling")
    return "; ".join(sentences) + "."


def diff_text(file: str, old: str, new: str) -> str:
    """A unified diff with secrets masked. No fix adds or removes a line, so lines are compared one to one."""
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", mask_secrets(text)) for text in (old, new))
    after += [""] * (len(before) - len(after))
    hunks: list[list[int]] = []
    for number in (n for n, lines in enumerate(zip(before, after, strict=True)) if lines[0] != lines[1]):
        if hunks and number - 3 <= hunks[-1][1]:
            hunks[-1][1] = number + 4
        else:
            hunks.append([max(0, number - 3), number + 4])
    output = [f"--- {printable(file)}\n", f"+++ {printable(file)}\n"]
    for start, end in hunks:
        olds, news = before[start:end], after[start:end]
        output.append(f"@@ -{start + 1},{len(olds)} +{start + 1},{sum(map(bool, news))} @@\n")
        for was, now in zip(olds, news, strict=True):
            rows = [(" ", was)] if was == now else [("-", was), ("+", now)]
            output += [_diff_line(sign, line) for sign, line in rows if line]
    return "".join(output)


def _diff_line(sign: str, line: str) -> str:
    """Odd bytes stay, so that `patch` can apply it; only what could drive a terminal is escaped."""
    line = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)", lambda match: printable(match[0]), line)
    return sign + (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
