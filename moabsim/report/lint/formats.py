"""Lint findings for programs: JSON, SARIF 2.1.0 and GitHub's annotations."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from moabsim.diagnostics import Finding, InputError, Severity, Span, place_json, printable
from moabsim.lint.registry import Rule, find_rule
from moabsim.syntax.files import to_bytes

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def findings_json(findings: Sequence[Finding], unusable: Sequence[InputError]) -> str:
    errors = [
        {
            **place_json(error.span),
            "message": printable(error.message),
            "help": error.help and printable(error.help),
        }
        for error in unusable
    ]
    return json.dumps(
        {"findings": [finding_record(finding) for finding in findings], "unusable": errors}, indent=2
    )


def finding_record(finding: Finding) -> dict[str, Any]:
    return {
        **_place(finding.span),
        "rule": finding.rule,
        "severity": finding.severity,
        "message": printable(finding.message),
        "help": finding.help and printable(finding.help),
        "related": [{**_place(r.span), "message": printable(r.message)} for r in finding.related],
        "fix": finding.fix and ("safe" if finding.fix.safe else "unsafe"),
    }


def _place(span: Span) -> dict[str, Any]:
    return {"file": span.file, "line": span.line, "column": span.column, "end_column": span.end_column}


def findings_sarif(findings: Sequence[Finding], unusable: Sequence[InputError]) -> str:
    from importlib.metadata import version

    ids = sorted({finding.rule for finding in findings})
    driver = {
        "name": "moabsim",
        "version": version("moabsim"),
        "rules": [_descriptor(find_rule(id)) for id in ids],
    }
    results = [
        {
            "ruleId": finding.rule,
            "ruleIndex": ids.index(finding.rule),
            "level": finding.severity,
            "message": _sarif_message(_with_help(finding)),
            "locations": [_location(finding.span)],
            "relatedLocations": [
                {"id": number, **_location(related.span), "message": _sarif_message(related.message)}
                for number, related in enumerate(finding.related)
            ],
        }
        for finding in findings
    ]
    notifications = [
        {
            "level": "error",
            "message": _sarif_message(_with_help(error)),
            "locations": [_location(error.span)] if error.span else [],
        }
        for error in unusable
    ]
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": not unusable, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _descriptor(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "help": {"text": rule.explanation, "markdown": rule.explanation},
    }


def _sarif_message(text: str) -> dict[str, str]:
    """SARIF takes `[text](target)` for a link, so a config's own text must not have that shape."""
    return {"text": printable(text).replace("](", "] (")}


def _location(span: Span) -> dict[str, Any]:
    path = Path(span.file)
    place: dict[str, Any] = {
        "artifactLocation": {"uri": path.as_uri() if path.is_absolute() else quote(to_bytes(path.as_posix()))}
    }
    if span.line:
        place["region"] = {"startLine": span.line, "startColumn": span.column, "endColumn": span.end_column}
    return {"physicalLocation": place}


def findings_github(findings: Sequence[Finding], unusable: Sequence[InputError]) -> str:
    errors = [
        Finding(error.span or Span(""), "unusable", Severity.ERROR, error.message, error.help)
        for error in unusable
    ]
    return "\n".join(map(_annotation, (*errors, *findings)))


def _annotation(finding: Finding) -> str:
    span = finding.span
    level = "notice" if finding.severity is Severity.NOTE else finding.severity
    file = _escaped(span.file).replace(":", "%3A").replace(",", "%2C")
    where = f",line={span.line},col={span.column},endColumn={span.end_column}" if span.line else ""
    lines = [_with_help(finding), *(f"{related.span}: {related.message}" for related in finding.related)]
    return f"::{level} file={file}{where},title={finding.rule}::{'%0A'.join(map(_escaped, lines))}"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")


def _with_help(finding: Finding | InputError) -> str:
    return f"{finding.message} (help: {finding.help})" if finding.help else finding.message
