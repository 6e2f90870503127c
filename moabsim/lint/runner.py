"""Run the rules on a config: select, grade, suppress and sort, once and outside the rules."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from moabsim.diagnostics import Finding, Related, Severity, Span
from moabsim.lint.context import Context
from moabsim.lint.registry import DraftFinding, Rule, all_rules, find_rule
from moabsim.lint.suppressions import Suppressions
from moabsim.policy.dialect import Dialect
from moabsim.policy.model.queues import Queues
from moabsim.syntax.statements import Document
from moabsim.workload.model import Cluster

_UNUSED_SUPPRESSION = "unused-suppression"

_Found = list[tuple[Rule, DraftFinding]]


def lint_document(
    document: Document,
    dialect: Dialect,
    *,
    nodes: Cluster | None = None,
    queues: Queues | None = None,
    select: Collection[str] = (),
    ignore: Collection[str] = (),
) -> list[Finding]:
    """The findings of the selected rules (all, if none is), by file in reading order and then by line."""
    wanted = {find_rule(id).id for id in select or all_rules()} - {find_rule(id).id for id in ignore}
    context = Context(document, dialect, nodes, queues)
    rules = [rule for rule in all_rules().values() if _applies(rule, context)]

    # Causes are sought even if they are not wanted, so that selecting a rule never changes what it finds.
    causes = _run((rule for rule in rules if rule.misread), context)
    context.botched = _botched([draft for _, draft in causes], document)
    ran = {rule.id for rule in rules} & wanted
    others = [rule for rule in rules if rule.id in ran - {_UNUSED_SUPPRESSION} and not rule.misread]
    found = [(rule, draft) for rule, draft in causes if rule.id in wanted]
    found += _unexplained(_run(others, context), causes)
    if document.templated:
        found = list(_sure_in_template(found, document))

    suppressions = Suppressions(context)
    found = [(rule, draft) for rule, draft in found if not suppressions.silences(rule.id, draft.span)]
    if _UNUSED_SUPPRESSION in ran:
        not_run = all_rules().keys() - ran | {_UNUSED_SUPPRESSION}
        context.idle_suppressions = [idle for idle in suppressions.unused() if idle.rule not in not_run]
        idle = _run([find_rule(_UNUSED_SUPPRESSION)], context)
        found += [(rule, draft) for rule, draft in idle if not suppressions.silences(rule.id, draft.span)]

    order = {file: position for position, file in enumerate(document.texts)}
    findings = dict.fromkeys(_finding(rule, draft, context) for rule, draft in found)
    return sorted(
        findings,
        key=lambda f: (order.get(f.span.file, len(order)), f.span.file, f.span.line, f.span.column, f.rule),
    )


def _applies(rule: Rule, context: Context) -> bool:
    return (
        context.dialect.name in rule.severities
        and not (rule.needs == "--nodes" and context.nodes is None)
        and not (rule.needs == "--queues" and context.queues is None)
        and not (rule.from_absence and context.document.templated)
    )


def _run(rules: Iterable[Rule], context: Context) -> _Found:
    return [(rule, draft) for rule in rules for draft in rule.check(context)]


def _botched(causes: list[DraftFinding], document: Document) -> frozenset[str]:
    """What the causes keep from being set. A line that is lost as a whole takes its pairs with it."""
    starts = {(cause.span.file, cause.span.line, cause.span.column) for cause in causes}
    lost = (
        pair.name.text.upper()
        for statement in (document.statements if causes else ())
        if (statement.span.file, statement.span.line, statement.span.column) in starts
        for pair in statement.pairs
    )
    return frozenset((*lost, *(cause.meant for cause in causes if cause.meant)))


def _sure_in_template(found: _Found, document: Document) -> Iterator[tuple[Rule, DraftFinding]]:
    """Drop what rests on a default, or on lines that may never be rendered together."""
    branches = {(each.span.file, each.span.line): each.branch for each in document.statements}
    for rule, draft in found:
        spans = (draft.span, *(related.span for related in draft.related))
        met = {branches.get((span.file, span.line)) for span in spans if span.file == draft.span.file}
        if not draft.from_absence and len(met - {None}) <= 1:
            yield rule, draft


def _unexplained(found: _Found, causes: _Found) -> Iterator[tuple[Rule, DraftFinding]]:
    """Drop what is said of text that the scheduler misreads anyway. A mere note explains nothing."""
    misread: dict[tuple[str, int], list[Span]] = defaultdict(list)
    for _, cause in causes:
        if cause.severity is not Severity.NOTE:
            misread[cause.span.file, cause.span.line].append(cause.span)
    for rule, draft in found:
        span = draft.span
        rivals = misread.get((span.file, span.line), ())
        if not any(span.column < rival.end_column and rival.column < span.end_column for rival in rivals):
            yield rule, draft


def _finding(rule: Rule, draft: DraftFinding, context: Context) -> Finding:
    severity = draft.severity or rule.severities[context.dialect.name]
    if (rule.from_absence or draft.from_absence) and context.open_ended:
        severity = Severity.NOTE
    places = (draft.span, *(related.span for related in draft.related))
    secrets = [pattern for place in places if (pattern := context.secrets_near(place))]

    def masked(text: str) -> str:
        for pattern in secrets:
            text = pattern.sub(lambda match: "*" * len(match[0]), text)
        return text

    related = tuple(Related(other.span, masked(other.message)) for other in draft.related)
    help = draft.help and masked(draft.help)
    return Finding(draft.span, rule.id, severity, masked(draft.message), help, related, draft.fix)
