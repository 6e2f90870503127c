"""The scenario file, key for key. Values stay as written; `contents` gives them their meaning."""

from typing import Literal

import attrs

Amount = int | str
"""A duration, a time or a size: a number in the basic unit, or text such as `10m`, `Tue 13:00` or `4gb`."""


@attrs.frozen(kw_only=True)
class NodeEntry:
    name: str  # or a range, such as n[01-16]
    procs: int
    mem: Amount = 0
    features: tuple[str, ...] = ()
    gres: dict[str, int] = attrs.Factory(dict)
    partition: str = ""
    speed: float = 1.0
    down: bool = False
    classes: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class JobEntry:
    id: str
    submit: Amount | None = None
    waited: Amount | None = None
    running: bool | Amount = False  # or for how long
    held: bool = False
    procs: int | None = None
    nodes: int = 0
    ppn: int = 0
    mem: Amount = 0
    walltime: Amount | None = None
    runtime: Amount | None = None
    user: str = "someone"
    group: str = ""
    account: str = ""
    qos: str = ""
    job_class: str = ""
    features: tuple[str, ...] = ()
    gres: dict[str, int] = attrs.Factory(dict)
    partition: str = ""
    reservation: str = ""
    hosts: dict[str, int] = attrs.Factory(dict)
    failed: bool = False
    deferred: bool = False
    # As the columns of jobs.csv:
    depend: str = ""
    uncounted: Amount | None = None
    earliest: Amount | None = None
    deleted: Amount | None = None
    array: str = ""
    throttle: int = 0
    together: str = ""
    parts: str = ""
    only_hosts: str = ""
    with_hosts: str = ""
    not_hosts: str = ""
    node_access: str = ""
    scatter: bool = False
    node_set: str = ""
    template: str = ""
    task_procs: int = 0
    mem_per_node: Amount = 0
    mem_per_proc: Amount = 0
    all_mem: bool = False
    gres_per_node: dict[str, int] = attrs.Factory(dict)
    licences: dict[str, int] = attrs.Factory(dict)
    # Several alike:
    count: int | None = None  # copies, with 1, 2, ... added to the id
    every: Amount = 0  # between their submissions


@attrs.frozen(kw_only=True)
class EventEntry:
    kind: Literal["down", "reservation"]
    start: Amount | None = None
    end: Amount | None = None
    nodes: str = "ALL"  # or names and ranges
    procs: int = 0  # of a reservation that takes only so many
    name: str = ""
    announced: Amount | None = None
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    qos: tuple[str, ...] = ()
    by_name: bool = False


@attrs.frozen(kw_only=True)
class Expectation:
    """One run, and what must be true of it. The tables are keyed by job id."""

    mode: Literal["soft-first", "priority-only"] = "soft-first"
    set: tuple[str, ...] = ()
    at: Amount | None = None  # the moment of `state`, `priority` and `reason`
    order: tuple[str, ...] = ()
    start: dict[str, Amount] = attrs.Factory(dict)
    end: dict[str, Amount] = attrs.Factory(dict)
    job_class: dict[str, str] = attrs.Factory(dict)
    qos: dict[str, str] = attrs.Factory(dict)
    state: dict[str, str] = attrs.Factory(dict)
    priority: dict[str, int] = attrs.Factory(dict)
    reason: dict[str, str] = attrs.Factory(dict)
    lint: tuple[str, ...] = ()
    no_lint: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class Scenario:
    moabsim_scenario: int
    title: str = ""
    source: str = ""
    dialect: Literal["moab", "maui"] | None = None
    timezone: str = "UTC"
    begin: Amount = "2024-01-08 08:00"  # a Monday
    at: Amount | None = None
    poll: Amount | None = None
    grid: bool = False
    policy: str | None = None
    policy_file: str | None = None
    set: tuple[str, ...] = ()
    queues: str | None = None
    queues_file: str | None = None
    nodes: str | tuple[NodeEntry, ...] | None = None
    gres: dict[str, int] = attrs.Factory(dict)
    events: tuple[EventEntry, ...] = ()
    jobs: tuple[JobEntry, ...] = ()
    expect: tuple[Expectation, ...] = ()


KEYS = {"job_class": "class"}
"""The fields whose key is not a name that Python allows."""


def keys_of(table: type) -> list[str]:
    return [KEYS.get(name, name) for name in attrs.fields_dict(table)]
