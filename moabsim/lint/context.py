"""All that a rule may look at."""

import re
from collections.abc import Callable
from functools import cached_property, wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from moabsim.catalog.names import KnownName, parameters
from moabsim.diagnostics import Span
from moabsim.lint.continuations import swallowed
from moabsim.policy.dialect import Behaviour, Dialect, Evidence
from moabsim.policy.model import Policy, Setting
from moabsim.policy.model.queues import Queues
from moabsim.policy.read.builder import build_policy, policy_of
from moabsim.policy.read.sheet import Sheet
from moabsim.policy.read.values import read_keyword
from moabsim.policy.read.written import Unread, WrittenSetting
from moabsim.syntax.secrets import secret_words
from moabsim.syntax.source import SourceLines
from moabsim.syntax.statements import Document, Statement
from moabsim.workload.model import Cluster

V = TypeVar("V")


class Context:
    def __init__(
        self, document: Document, dialect: Dialect, nodes: Cluster | None = None, queues: Queues | None = None
    ) -> None:
        self.document = document
        self.dialect = dialect
        # Whether the plain rules were seen on this scheduler, so that a finding may say "will" and not "may".
        self.observed = any(behaviour.evidence is Evidence.OBSERVED for behaviour in dialect.behaviours)
        self.nodes = nodes
        self.queues = queues
        self.source = SourceLines(document.texts)
        self._secrets: dict[Span, re.Pattern[str] | None] = {}
        # Names such as FSPOLICY that the file tries to set and fails to, through a mistake that is already
        # reported. A rule that would complain of their absence stays silent.
        self.botched: frozenset[str] = frozenset()
        # Each rule name in a comment that silenced nothing; known once all other rules have run.
        self.idle_suppressions: list[tuple[str, Span]] = []

    @cached_property
    def sheet(self) -> Sheet:
        """The merged settings as text, for what the policy has clamped, dropped or does not model."""
        return Sheet(self.document, self.dialect)

    @cached_property
    def policy(self) -> Policy:
        """Of the config alone."""
        return policy_of(self.sheet)

    @cached_property
    def policy_with_queues(self) -> Policy:
        return build_policy(self.document, self.dialect, self.queues) if self.queues else self.policy

    @cached_property
    def node_names(self) -> list[str]:
        """Empty without --nodes, or if that gave only a size."""
        return [node.name for node in self.nodes.nodes] if self.nodes and self.nodes.named else []

    def has(self, behaviour: Behaviour) -> bool:
        return self.dialect.has(behaviour)

    def scheduler_does(self, behaviour: Behaviour, verb: str) -> str:
        """`Maui reads` in a dialect with the behaviour, and otherwise `Moab may, like Maui, read`."""
        return f"Maui {verb}s" if self.has(behaviour) else f"Moab may, like Maui, {verb}"

    def written(self, *names: str) -> list[WrittenSetting]:
        """Every value given to these parameters or attributes, on whatever object."""
        return [setting for name in names for setting in self._by_name.get(name, ())]

    def unsure_of(self, *names: str) -> bool:
        """Whether a mistake or a placeholder keeps us from knowing what one of these is meant to be."""
        return not (self.botched.isdisjoint(names) and self._templated_names.isdisjoint(names))

    def keyword(self, name: str) -> Setting[str] | None:
        """A plain parameter's keyword or default. None if unsure, unknown to us, or set by partition."""
        known, written = parameters()[name], self.sheet.plain.entries.get(name, [])
        if self.unsure_of(name) or any(each.index for each in written):
            return None
        if not written:
            return Setting(known.default(self.dialect.name))
        word = read_keyword(written[-1].text, self.dialect)
        return Setting(word, written[-1].span) if word in self.sheet.plain.keywords(written[-1]) else None

    @cached_property
    def _by_name(self) -> dict[str, list[WrittenSetting]]:
        table: dict[str, list[WrittenSetting]] = {}
        for setting in self.settings:
            table.setdefault(setting.name, []).append(setting)
        return table

    @cached_property
    def _templated_names(self) -> frozenset[str]:
        return frozenset(setting.name for setting in self.settings if setting.templated)

    @cached_property
    def _not_run_together(self) -> list[WrittenSetting]:
        statements = (statement for statement in self.document.statements if statement.backslashes)
        lost = {id(s) for s in statements if any(swallowed(s, mark, self.source) for mark in s.backslashes)}
        return [each for each in self.sheet.written if id(each.statement) not in lost]

    @cached_property
    def statements(self) -> tuple[tuple[Statement, KnownName], ...]:
        """Those whose parameter the scheduler knows, but for any that a stray backslash has run together."""
        return tuple(
            (each.statement, each.known)
            for each in self._not_run_together
            if each.pair is None and each.skipped in (None, Unread.INDENTED)
        )

    @cached_property
    def settings(self) -> tuple[WrittenSetting, ...]:
        """Every value that the scheduler reads, in reading order, the replaced ones included."""
        return tuple(each for each in self._not_run_together if not (each.skipped or each.is_head))

    def lines_joined_to(self, span: Span) -> list[Span]:
        """The physical lines, from the first, of the statement that the span is in."""
        return self._continued.get((span.file, span.line)) or [Span(span.file, span.line)]

    def secrets_near(self, span: Span) -> re.Pattern[str] | None:
        """Matches the secrets of the statement that the span is in, if it has any."""
        lines = self.lines_joined_to(span)
        if lines[0] not in self._secrets:
            written, masked = (
                "\n".join(map(get, lines)) for get in (self.source.written, self.source.masked)
            )
            self._secrets[lines[0]] = secret_words(written, masked)
        return self._secrets[lines[0]]

    @cached_property
    def _continued(self) -> dict[tuple[str, int], list[Span]]:
        table: dict[tuple[str, int], list[Span]] = {}
        for statement in self.document.statements:
            if statement.backslashes:
                last = max(statement.backslashes[-1].line + 1, statement.last_line)
                lines = [Span(statement.span.file, line) for line in range(statement.span.line, last + 1)]
                table |= {(line.file, line.line): lines for line in lines}
        return table

    @cached_property
    def open_ended(self) -> bool:
        """Whether settings may come from where we cannot see: a template, an unread include or IDCFG."""
        return (
            self.document.templated
            or any(problem.code == "include-not-read" for problem in self.document.problems)
            or any(setting.parent == "IDCFG" for setting in self.settings)
        )


def once_per_config(work: Callable[[Context], V]) -> Callable[[Context], V]:
    """Share a result between rules. It must not refer to the context, or neither is ever freed."""
    results: WeakKeyDictionary[Context, V] = WeakKeyDictionary()

    @wraps(work)
    def shared(context: Context) -> V:
        if context not in results:
            results[context] = work(context)
        return results[context]

    return shared
