"""What the API returns: the commands' JSON, with its main keys typed and all of it under `document`."""

from typing import Any

import attrs


@attrs.frozen
class Finding:
    file: str
    line: int
    column: int
    rule: str
    severity: str  # error, warning or note
    message: str
    help: str | None


@attrs.frozen
class Summary:
    jobs: int
    started: int
    mean_wait: float | None
    median_wait: float | None
    p95_wait: int | None
    max_wait: int | None
    mean_slowdown: float | None
    utilisation: float


@attrs.frozen
class Unsimulated:
    file: str | None
    line: int | None
    setting: str
    message: str


@attrs.frozen
class JobRow:
    id: str
    submit: int
    start: int | None
    end: int | None
    procs: int
    user: str
    reason: str | None  # the code of why it never starts
    hosts: dict[str, int] | None = None  # its processors by node, if they were asked for


@attrs.frozen
class Replay:
    summary: Summary
    jobs: tuple[JobRow, ...]
    not_simulated: tuple[Unsimulated, ...]
    document: Any = attrs.field(repr=False)


@attrs.frozen
class Run:
    label: str
    summary: Summary
    not_simulated: tuple[Unsimulated, ...]


@attrs.frozen
class Move:
    id: str
    starts: tuple[int | None, int | None]


@attrs.frozen
class Change:
    setting: str
    before: Any  # a number, a string, or None for unset
    after: Any
    affects: str
    message: str
    file: str | None
    line: int | None
    simulated: bool
    untested: str | None  # why no job exercised it


@attrs.frozen
class Comparison:
    finding: str
    runs: tuple[Run, Run]
    moved: tuple[Move, ...]
    document: Any = attrs.field(repr=False)
    changes: tuple[Change, ...] = ()


@attrs.frozen
class Reason:
    code: str
    message: str
    file: str | None
    line: int | None
    slurm: str | None


@attrs.frozen
class JobStatus:
    id: str
    state: str  # waiting, running, finished or rejected
    priority: int | None
    terms: dict[str, float]
    reason: Reason | None
    start: int | None


@attrs.frozen
class Explanation:
    time: int
    jobs: tuple[JobStatus, ...]
    not_simulated: tuple[Unsimulated, ...]
    document: Any = attrs.field(repr=False)


@attrs.frozen
class Agreement:
    queued: int
    agreed: int  # of those, the jobs that started when the policy says


@attrs.frozen
class AuditFinding:
    kind: str  # absent, stop, limit, mode or by-hand
    message: str


@attrs.frozen
class Audit:
    as_given: Agreement
    with_findings: Agreement
    findings: tuple[AuditFinding, ...]
    document: Any = attrs.field(repr=False)


@attrs.frozen
class Check:
    """One run of a scenario, or a case folder."""

    label: str
    passed: bool
    report: str  # expected beside actual, and why; empty if it passed
