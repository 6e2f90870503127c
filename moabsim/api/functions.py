"""One function for each main command, on the code that the command runs."""

import json
from collections.abc import Iterable
from os import fspath
from typing import Literal, TypeVar

import cattrs

from moabsim.api.results import Audit, Change, Check, Comparison, Explanation, Finding, Replay
from moabsim.audit.auditing import audit as audit_of
from moabsim.compare import comparison, sides
from moabsim.compare.changes import listed_changes
from moabsim.expectations.scenarios import verdicts_of
from moabsim.explain.asking import explain as explanation_of
from moabsim.explain.asking import with_forecast
from moabsim.explain.standing import as_it_stands
from moabsim.lint import check as linter
from moabsim.lint.settings import settings_for
from moabsim.policy.torque.reading import read_queues
from moabsim.report.audit import audit_json
from moabsim.report.compare.changes import changes_json
from moabsim.report.compare.document import comparison_json
from moabsim.report.explain.document import explanation_json
from moabsim.report.format.text import lines_to_text
from moabsim.report.lint.formats import findings_json
from moabsim.report.simulate import simulation_json
from moabsim.report.verdicts import mismatch_lines
from moabsim.source.loading import load_source
from moabsim.source.model import Source
from moabsim.source.request import AnyPath, SourceRequest, texts
from moabsim.workload.clusters import read_cluster

DialectName = Literal["moab", "maui"]
Result = TypeVar("Result")


def load(
    source: AnyPath,
    *,
    nodes: AnyPath | Iterable[AnyPath] | None = None,
    jobs: AnyPath | Iterable[AnyPath] = (),
    mode: Literal["soft-first", "priority-only"] | None = None,
    settings: str | Iterable[str] = (),
    dialect: DialectName | None = None,
    tz: str | None = None,
    poll: int | None = None,
    since: int | str | None = None,
    until: int | str | None = None,
    strict: bool = False,
    lenient: bool = False,
    queues: AnyPath | None = None,
    events: AnyPath | Iterable[AnyPath] = (),
    load: float = 1.0,
) -> Source:
    """Read a SOURCE. The arguments are the command line's options; `settings` is `--set`."""
    return load_source(
        SourceRequest(
            fspath(source),
            nodes=nodes,
            jobs=texts(jobs),
            mode=mode,
            settings=texts(settings),
            dialect=dialect,
            timezone=tz,
            poll=_as_typed(poll),
            since=_as_typed(since),
            until=_as_typed(until),
            strict=strict,
            lenient=lenient,
            queues=_path(queues),
            events=events,
            load=load,
        )
    )


def simulate(source: Source, *, hosts: bool = False) -> Replay:
    source = as_it_stands(source)
    return _typed(simulation_json(source, source.simulation().run(), hosts=hosts), Replay)


def compare(
    source: Source,
    other: AnyPath | None = None,
    *,
    settings: str | Iterable[str] = (),
    nodes: AnyPath | Iterable[AnyPath] = (),
    load: float | None = None,
    events: AnyPath | Iterable[AnyPath] = (),
    queues: AnyPath | None = None,
) -> Comparison:
    """The arguments are what the second run has, as with the options that end in `-other`.

    With none, it compares the two modes.
    """
    circumstances = sides.Circumstances(texts(nodes), load, texts(events), _path(queues))
    both = sides.chosen(as_it_stands(source), _path(other), texts(settings), circumstances=circumstances)
    return _typed(comparison_json(comparison.compare(both)), Comparison)


def changes(old: AnyPath, new: AnyPath, *, dialect: DialectName | None = None) -> list[Change]:
    """What differs in effect between two policies. It needs no jobs."""
    first = load_source(SourceRequest(fspath(old), dialect=dialect), needs_jobs=False)
    _, second = sides.chosen(first, fspath(new), (), dialect)
    document = json.loads(json.dumps(changes_json(listed_changes(first, second.source))))
    return cattrs.structure(document["changes"], list[Change])


def explain(
    source: Source,
    *,
    at: int | str | None = None,
    job: str | None = None,
    user: str | None = None,
    tried: str | None = None,
    forecast: bool = False,
) -> Explanation:
    """`tried` is `--try`."""
    found = explanation_of(source, _as_typed(at), job, user=user, tried=tried)
    return _typed(explanation_json(with_forecast(found, every_job=forecast)), Explanation)


def audit(source: Source) -> Audit:
    """Set a log's recorded starts against the policy."""
    return _typed(audit_json(audit_of(source)), Audit)


def lint(
    config: AnyPath,
    *,
    dialect: DialectName | None = None,
    nodes: AnyPath | None = None,
    queues: AnyPath | None = None,
) -> list[Finding]:
    """Lint a config file or a template, under the nearest settings file if there is one."""
    config_text = linter.read_config(fspath(config), dialect)
    cluster = None if nodes is None else read_cluster(fspath(nodes))
    torque = None if queues is None else read_queues(fspath(queues))
    findings = linter.check(
        config_text, settings_for(config_text.name), nodes=cluster, queues=torque
    ).findings
    return cattrs.structure(json.loads(findings_json(findings, ()))["findings"], list[Finding])


def check(path: AnyPath, *, dialect: DialectName | None = None) -> list[Check]:
    """What `moabsim test` does with one scenario file or case folder."""
    return [
        Check(verdict.label, not verdict.mismatches, lines_to_text(mismatch_lines(verdict)))
        for verdict in verdicts_of(SourceRequest(fspath(path), dialect=dialect))
    ]


def _typed(document: dict[str, object], kind: type[Result]) -> Result:
    plain = json.loads(json.dumps(document))  # so that no enum or tuple of ours becomes a promise
    return cattrs.structure({**plain, "document": plain}, kind)


def _path(given: AnyPath | None) -> str | None:
    return None if given is None else fspath(given)


def _as_typed(value: int | str | None) -> str | None:
    return None if value is None else str(value)
