"""How a rule is declared. Any module under `moabsim.lint.rules` is found without being listed."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Literal

import attrs

from moabsim.catalog.spelling import did_you_mean, nearest
from moabsim.diagnostics import Edit, Fix, InputError, Related, Severity, Span
from moabsim.lint.context import Context

ERROR, WARNING, NOTE = Severity.ERROR, Severity.WARNING, Severity.NOTE


@attrs.frozen
class DraftFinding:
    """What a rule yields. The runner adds the rule's id, grades it and masks secrets."""

    span: Span
    message: str  # what will happen, in the file's own names and numbers
    help: str | None = None  # what to write
    related: tuple[Related, ...] = ()
    fix: Fix | None = None
    severity: Severity | None = None  # None: the rule's own, for the dialect
    meant: str = ""  # the parameter or attribute that this mistake keeps from being set: see Context.botched
    from_absence: bool = False  # as for a rule, where only some of its findings rest on a default


def replace(span: Span, text: str, *, safe: bool = False) -> Fix:
    """A fix of one edit. It is safe only if the scheduler behaves the same afterwards."""
    return Fix((Edit(span, text),), safe)


@attrs.frozen
class Example:
    """An example that needs more than its text."""

    text: str
    files: Mapping[str, str] = attrs.field(factory=dict)  # what its includes hold
    nodes: str = ""  # as --nodes takes it (4x16), or the text of a nodes.csv
    dialect: str = ""  # if it holds in only one of the rule's dialects
    queues: str = ""  # as qmgr prints them


RuleFunction = Callable[[Context], Iterable[DraftFinding]]


@attrs.frozen
class Rule:
    id: str
    severities: Mapping[str, Severity]  # by dialect; it is silent in the others
    check: RuleFunction
    bad: tuple[Example, ...]
    good: tuple[Example, ...]
    from_absence: bool
    needs: str
    misread: bool

    @property
    def summary(self) -> str:
        return " ".join((inspect.getdoc(self.check) or "").partition("\n\n")[0].split())

    @property
    def explanation(self) -> str:
        return (inspect.getdoc(self.check) or "").partition("\n\n")[2]

    @property
    def topic(self) -> str:
        return (inspect.getdoc(inspect.getmodule(self.check)) or "").partition("\n")[0].rstrip(".")


_RULES: dict[str, Rule] = {}


def rule(
    id: str,
    *,
    moab: Severity | None,
    maui: Severity | None,
    slurm: Severity | None = None,
    bad: Sequence[str | Example],
    good: Sequence[str | Example],
    from_absence: bool = False,
    needs: Literal["", "--nodes", "--queues"] = "",
    misread: bool = False,
) -> Callable[[RuleFunction], RuleFunction]:
    """Register a check. Its docstring is its manual entry: a summary, then why, then a `Fix:` paragraph.

    Each `bad` example must draw the rule and no `good` one may, in every dialect that has a severity.

    from_absence: it argues that something is missing. It is silent on a template, and a note
        if an include is unread or IDCFG brings credentials from elsewhere.
    needs: the option without which it does not run.
    misread: it finds text that the scheduler does not read as meant. That is the cause, so
        other rules' findings on the same text are dropped.
    """

    def register(check: RuleFunction) -> RuleFunction:
        if id in _RULES:
            raise ValueError(f"two rules are named {id}")
        severities = {
            name: severity
            for name, severity in (("moab", moab), ("maui", maui), ("slurm", slurm))
            if severity
        }
        _RULES[id] = Rule(
            id, severities, check, _examples(bad), _examples(good), from_absence, needs, misread
        )
        return check

    return register


def _examples(examples: Sequence[str | Example]) -> tuple[Example, ...]:
    return tuple(Example(example) if isinstance(example, str) else example for example in examples)


@cache
def all_rules() -> Mapping[str, Rule]:
    """By id, in alphabetical order."""
    rules = importlib.import_module("moabsim.lint.rules")
    for module in pkgutil.walk_packages(rules.__path__, f"{rules.__name__}."):
        importlib.import_module(module.name)
    return dict(sorted(_RULES.items()))


def find_rule(id: str, where: Span | None = None) -> Rule:
    if id not in all_rules():
        raise InputError(f"there is no rule named {id}", where, help=rule_hint(id))
    return all_rules()[id]


def rule_hint(unknown: str) -> str:
    return did_you_mean(nearest(unknown, all_rules())) or "`moabsim rule` lists them all"
