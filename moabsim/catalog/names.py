"""The parameters and attributes that Moab and Maui know."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import resources
from typing import NamedTuple

_INERT_IN_MAUI = re.compile(
    r"JOBPRIOF|RESLIMITPOLICY|WCVIOLATIONACTION|USECPUTIME|ATTR(ATTR|STATE)?(WEIGHT|CAP)|NODEDOWNSTATEDELAYTIME"
    r"|BACKFILLTYPE|FSCONFIGFILE|FSENFORCEMENT|DEFAULTACCOUNT|SRTIMELOGIC|S?MAXPEPERUSER\w+"
    r"|RESOURCE(COLLECTIONPOLICY|DAEMON|DATAFILE|LOCKFILE|PORT|REPORTWAIT|SAMPLEINTERVAL)"
)


class KnownName(NamedTuple):
    """One row of the catalogue. Methods take a dialect's name; any but `maui` is read as `moab`."""

    name: str
    dialects: frozenset[str]
    type: str  # bool int float duration limit-pair duration-pair fs-target enum enum-list list string ...
    values: str  # A,B or moab=A,B;maui=A,C: see `keywords`
    default_moab: str
    default_maui: str
    replaced_by: str  # see `replacement`
    area: str
    affects_scheduling: bool
    evidence: frozenset[str]  # maui-src maui-doc moab-doc real-config recalled
    parents: tuple[str, ...]  # of an attribute
    meaning: str

    @property
    def read_by_maui(self) -> bool:
        return "maui-src" in self.evidence

    @property
    def inert_in_maui(self) -> bool:
        """In Maui's tables, but never acted on."""
        return not self.parents and _INERT_IN_MAUI.fullmatch(self.name) is not None

    def default(self, dialect: str) -> str:
        """Empty if unset or unknown."""
        return self.default_maui if dialect == "maui" else self.default_moab

    def keywords(self, dialect: str) -> tuple[str, ...]:
        return tuple(
            word for word in _for_dialect(self.values, dialect).split(",") if word not in ("", "...")
        )

    def keywords_complete(self, dialect: str) -> bool:
        return not _for_dialect(self.values, dialect).endswith("...")

    def replacement(self, dialect: str) -> str:
        """`PARAMETER` or `PARAMETER ATTRIBUTE` if the name is deprecated, else empty."""
        return _for_dialect(self.replaced_by, dialect)


Entry = KnownName


def parameter(name: str) -> KnownName | None:
    """Look a parameter up, in any letter case."""
    return parameters().get(name.upper())


def attribute(parent: str, name: str) -> KnownName | None:
    """Look up an attribute of a parameter such as USERCFG, in any letter case."""
    return attributes(parent).get(name.upper())


@cache
def parameters() -> Mapping[str, KnownName]:
    return {known.name: known for known in _rows("parameters.tsv")}


def attributes(parent: str) -> Mapping[str, KnownName]:
    return _attributes_by_parent().get(parent.upper(), {})


def parents_of(name: str) -> list[str]:
    """The parameters that take an attribute of this name."""
    return [parent for parent, entries in _attributes_by_parent().items() if name.upper() in entries]


@cache
def _attributes_by_parent() -> Mapping[str, Mapping[str, KnownName]]:
    table: dict[str, dict[str, KnownName]] = {}
    for known in _rows("attributes.tsv"):
        for parent in known.parents:
            table.setdefault(parent, {})[known.name] = known
    return table


def _for_dialect(cell: str, dialect: str) -> str:
    if not cell.startswith(("moab=", "maui=")):
        return cell
    return dict(part.split("=", 1) for part in cell.split(";")).get(
        "maui" if dialect == "maui" else "moab", ""
    )


def _rows(table: str) -> Iterator[KnownName]:
    header, *lines = resources.files("moabsim.catalog").joinpath(table).read_text("utf-8").splitlines()
    columns = header.split("\t")
    for line in lines:
        row = dict(zip(columns, line.split("\t"), strict=True))
        yield KnownName(
            name=row["name"],
            dialects=frozenset(("moab", "maui") if row["dialects"] == "both" else (row["dialects"],)),
            type=row["type"],
            values=row["values"],
            default_moab=row["default_moab"],
            default_maui=row["default_maui"],
            replaced_by=row["replaced_by"],
            area=row["area"],
            affects_scheduling=row["affects_scheduling"] == "yes",
            evidence=frozenset(row["evidence"].split(":")),
            parents=tuple(row["parent"].split(":")) if "parent" in row else (),
            meaning=row["meaning"],
        )
