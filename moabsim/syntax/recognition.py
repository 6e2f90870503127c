"""What the catalogue makes of a config's words: names, misspelt names, or no policy at all."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import PurePath

from moabsim.catalog import names
from moabsim.catalog.spelling import nearest
from moabsim.syntax.statements import Document, Statement

_CAPITALS = re.compile(r"[A-Z][A-Z_.]*\d?")
_SHORTEST_MISSPELLING = 5  # a shorter word is near some name by chance
_FEWEST_STRANGERS = 3  # one or two unknown names may be Moab's, and missing from the catalogue
_LEAST_RECOGNISED = 0.1  # of the lines; one line of a log may begin with a parameter's name by chance
_SLURM_NAME = re.compile(r"slurm.*\.conf", re.IGNORECASE)
_SLURM_LINE = re.compile(
    r"^[ \t]*(?:ClusterName|SlurmctldHost|ControlMachine|SchedulerType|SelectType|NodeName|PartitionName)=",
    re.IGNORECASE | re.MULTILINE,
)
_MOAB_LINE = re.compile(r"^[A-Z]+CFG\[", re.MULTILINE)

Entries = tuple[names.KnownName, ...]


@lru_cache(4096)
def parameters_meant(word: str) -> Entries:
    """The parameter of this name, or else those of which it is a misspelling."""
    return tuple(names.parameters()[name] for name in _meant(word, names.parameters()))


@lru_cache(4096)
def attributes_meant(parent: str, word: str) -> Entries:
    """Likewise for an attribute: that of `parent` if it has one, or else those of any parameter."""
    if own := names.attribute(parent, word):
        return (own,)
    return tuple(entry for name in _meant(word, _attributes()) for entry in _attributes()[name])


def is_misspelt(word: str) -> bool:
    meant = {entry.name for entry in (*parameters_meant(word), *attributes_meant("", word))}
    return bool(meant) and word.upper() not in meant


def looks_like_name(word: str) -> bool:
    return bool(_CAPITALS.fullmatch(word) or parameters_meant(word) or attributes_meant("", word))


def lack_of_settings(document: Document) -> str:
    """Why this looks like an empty or a wrong file; or nothing, if it does not."""
    if document.file.lower().endswith(".toml"):  # a scenario's policy may well be empty
        return ""
    statements = document.statements
    lines = len(statements) + sum(not problem.code.startswith("include") for problem in document.problems)
    if not lines:
        return "" if document.problems or document.templated else "this file holds no settings"
    recognised = sum(map(_is_setting, statements))
    if recognised >= _LEAST_RECOGNISED * lines:
        return ""
    if lines < _FEWEST_STRANGERS and any(_may_be_setting(statement) for statement in statements):
        return ""
    return f"this file holds {'hardly a' if recognised else 'no'} setting that we know"


def is_slurm_conf(name: str, text: str) -> bool:
    """By its name; or by its lines, unless it is named as Moab's or Maui's or has their lines too."""
    name = PurePath(name).name
    if _SLURM_NAME.fullmatch(name):
        return True
    return not (re.search("(?i)moab|maui", name) or _MOAB_LINE.search(text)) and bool(
        _SLURM_LINE.search(text)
    )


def _is_setting(statement: Statement) -> bool:
    return statement.name.templated or names.parameter(statement.name.text) is not None


def _may_be_setting(statement: Statement) -> bool:
    return bool(_CAPITALS.fullmatch(statement.name.text) or parameters_meant(statement.name.text))


def _meant(word: str, known: Mapping[str, object]) -> list[str]:
    if word.upper() in known:
        return [word.upper()]
    return nearest(word, known) if len(word) >= _SHORTEST_MISSPELLING else []


@cache
def _attributes() -> Mapping[str, list[names.KnownName]]:
    by_name: dict[str, list[names.KnownName]] = {}
    for parent in names.parameters():
        for entry in names.attributes(parent).values():
            by_name.setdefault(entry.name, []).append(entry)
    return by_name
