"""The names in a config that the catalogue lists, whether or not the scheduler reads them."""

from collections.abc import Iterator
from typing import NamedTuple

from moabsim.catalog.names import Entry, attribute, parameter
from moabsim.diagnostics import Span
from moabsim.lint.assignments import CREDENTIALS, maui_reads
from moabsim.lint.context import Context
from moabsim.syntax.statements import Pair, Statement, Word


class Name(NamedTuple):
    word: Word
    entry: Entry
    span: Span  # of the whole statement or pair


def known_names(context: Context) -> Iterator[Name]:
    """Every name that is in the catalogue, but for the attributes of a parameter that Maui lacks."""
    for statement in context.document.statements:
        if entry := parameter(statement.name.text):
            yield Name(statement.name, entry, statement.span)
            if context.maui and not maui_reads(entry):
                continue
            for pair in statement.pairs:
                inner = attribute(entry.name, pair.name.text)
                if inner and not is_misnamed_flags(statement, pair):
                    yield Name(pair.name, inner, pair.span)


def is_misnamed_flags(statement: Statement, pair: Pair) -> bool:
    return pair.name.text.upper() == "FLAGS" and statement.name.text.upper() in (*CREDENTIALS, "SYSCFG")


def flags_name(statement: Statement) -> str:
    return "QFLAGS" if statement.name.text.upper() == "QOSCFG" else "JOBFLAGS"
