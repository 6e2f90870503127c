"""What is known of a parameter or attribute, for `moabsim rule NAME` and an editor's hover."""

from collections.abc import Iterator, Sequence

from moabsim.catalog.names import KnownName
from moabsim.phrases import listed
from moabsim.policy.coverage import coverage
from moabsim.policy.dialect import Behaviour, Dialect

_TYPES = {
    "attributes": "NAME=value pairs",
    "bool": "TRUE or FALSE",
    "duration": "a duration: seconds, HH:MM:SS or DD:HH:MM:SS",
    "duration-pair": "one duration, or two with a comma between",
    "enum": "one keyword",
    "enum-list": "a list of keywords",
    "float": "a number",
    "fs-target": "a percentage; with + it is a floor, with - a ceiling and with ^ a cap",
    "int": "a whole number",
    "limit-pair": "a limit: HARD or SOFT,HARD, where -1 is none",
    "list": "a list",
    "path": "a path",
    "string": "text",
    "url": "a URL",
}
_SOURCES = {
    "moab-doc": "Moab's manual",
    "maui-doc": "Maui's manual",
    "maui-src": "Maui 3.3.1's table of names",
    "real-config": "a published config",
}


def name_text(known: KnownName, dialects: Sequence[Dialect]) -> str:
    lines = [f"{_title(known)}: {known.meaning}.", *(f"  {label}: {fact}" for label, fact in _facts(known))]
    for dialect in dialects:
        lines.append(f"  In dialect {dialect.name}:")
        lines += [f"    {label}: {fact.replace('`', '')}" for label, fact in _facts_in(known, dialect)]
    return "\n".join(lines)


def name_markdown(known: KnownName, dialect: Dialect) -> str:
    facts = (f"- {label}: {fact}" for label, fact in (*_facts(known), *_facts_in(known, dialect)))
    return "\n".join([f"**{_title(known)}**, in dialect {dialect.name}", "", f"{known.meaning}.", "", *facts])


def _title(known: KnownName) -> str:
    return f"{known.name} on {listed(known.parents, len(known.parents))}" if known.parents else known.name


def _facts(known: KnownName) -> Iterator[tuple[str, str]]:
    yield "Takes", _TYPES[known.type]
    sources = [source for tag, source in _SOURCES.items() if tag in known.evidence]
    yield "Named in", listed(sources, len(sources)) if sources else "no source that we could check"


def _facts_in(known: KnownName, dialect: Dialect) -> Iterator[tuple[str, str]]:
    covered = coverage(known, dialect)
    yield "In moabsim", str(covered)
    for feature in covered.features:
        which = f". Covers: {feature.covers}" if len(covered.features) > 1 else ""
        yield "Evidence", f"{feature.evidence}{which}"
    closed = dialect.has(Behaviour.MAUI_VOCABULARY)
    if known.read_by_maui or not closed:
        if keywords := known.keywords(dialect.name):
            yield "Keywords", ", ".join(keywords) + ("" if known.keywords_complete(dialect.name) else ", ...")
        if default := known.default(dialect.name):
            unchecked = (
                "" if closed or "recalled" not in known.evidence else " (not checked against a manual)"
            )
            yield "Default", "0 or 1, as the manuals disagree" if default == "0/1" else default + unchecked
    if newer := known.replacement(dialect.name):
        yield "Replaced by", newer
