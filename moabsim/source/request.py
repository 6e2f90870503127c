"""A SOURCE and its options, as a user typed them."""

from collections.abc import Iterable
from os import PathLike, fspath

import attrs

AnyPath = str | PathLike[str]


def texts(given: AnyPath | Iterable[AnyPath] | None) -> tuple[str, ...]:
    """The values of an option that may be repeated."""
    listed: Iterable[AnyPath] = (given,) if isinstance(given, str | PathLike) else given or ()
    return tuple(fspath(each) for each in listed)


@attrs.frozen
class SourceRequest:
    """None leaves the choice to the source itself."""

    path: str
    nodes: tuple[str, ...] = attrs.field(default=(), converter=texts)
    jobs: tuple[str, ...] = ()
    mode: str | None = None
    settings: tuple[str, ...] = ()
    dialect: str | None = None
    timezone: str | None = None
    poll: str | None = None
    since: str | None = None
    until: str | None = None
    strict: bool = False
    lenient: bool = False
    events: tuple[str, ...] = attrs.field(default=(), converter=texts)
    queues: str | None = None
    load: float = 1.0
