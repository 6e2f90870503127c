"""From the text of a config to its policy."""

from collections.abc import Sequence
from pathlib import PurePath

import attrs

from moabsim.diagnostics import InputError
from moabsim.policy.dialect import MAUI, MOAB, Behaviour, Dialect
from moabsim.policy.model import Policy
from moabsim.policy.read.builder import build_policy
from moabsim.syntax.parser import parse
from moabsim.syntax.statements import Document

_DIALECTS = {dialect.name: dialect for dialect in (MOAB, MAUI)}


def dialect_for(file: str, name: str | None) -> Dialect:
    """The dialect named; or else `maui` if the file name contains that word, and otherwise `moab`."""
    if name is None:
        return MAUI if "maui" in PurePath(file).name.lower() else MOAB
    if name.lower() not in _DIALECTS:
        raise InputError(f"there is no dialect {name!r}", help="choose moab or maui")
    return _DIALECTS[name.lower()]


def read_policy(text: str, file: str, dialect: Dialect) -> Policy:
    return build_policy(read_document(text, file, dialect), dialect)


def read_document(text: str, file: str, dialect: Dialect) -> Document:
    return parse(text, file, maui=dialect.has(Behaviour.MAUI_VOCABULARY))


def with_lines(document: Document, dialect: Dialect, lines: Sequence[str], file: str = "--set") -> Document:
    """Lines from the command line are read after all else, includes too."""
    if not lines:
        return document
    extra = read_document("\n".join(line.strip() for line in lines), file, dialect)
    return attrs.evolve(
        document,
        statements=document.statements + extra.statements,
        problems=document.problems + extra.problems,
        share_trees=document.share_trees + extra.share_trees,
        imported=attrs.evolve(extra.imported, after=len(document.statements))
        if extra.imported
        else document.imported,
        texts=document.texts | extra.texts,
    )
