"""A SOURCE and its options, as a user typed them."""

import attrs


@attrs.frozen
class Request:
    """None leaves the choice to the source itself."""

    path: str
    nodes: str | None = None
    jobs: tuple[str, ...] = ()
    mode: str | None = None
    settings: tuple[str, ...] = ()
    dialect: str | None = None
    timezone: str | None = None
    poll: str | None = None
    since: str | None = None
    until: str | None = None
    strict: bool = False
