"""The names in a config that the catalogue lists, whether or not the scheduler reads them."""

from collections.abc import Iterator

from moabsim.catalog.names import KnownName
from moabsim.diagnostics import Span
from moabsim.lint.context import Context
from moabsim.policy.read.sheet import CREDENTIAL_PARAMETERS
from moabsim.syntax.statements import Pair, Statement, Word


def known_names(context: Context) -> Iterator[tuple[Word, KnownName, Span]]:
    """Each with the span of its whole statement or pair."""
    for each in context.sheet.written:
        if not (each.pair and is_misnamed_flags(each.statement, each.pair)):
            yield each.name_word, each.known, each.span


def is_misnamed_flags(statement: Statement, pair: Pair) -> bool:
    return pair.name.text.upper() == "FLAGS" and statement.name.text.upper() in (
        *CREDENTIAL_PARAMETERS,
        "SYSCFG",
    )


def flags_name(statement: Statement) -> str:
    return "QFLAGS" if statement.name.text.upper() == "QOSCFG" else "JOBFLAGS"
