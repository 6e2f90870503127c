"""The set-up as text: slurm.conf, the script for sacctmgr, and the tables that sacctmgr would then show."""

import re
import shlex
from collections.abc import Iterable, Iterator
from functools import cache

from moabsim.policy.model.credentials import DEFAULT
from moabsim.slurm.export.draft import NORMAL, Draft
from moabsim.slurm.export.names import NODE
from moabsim.slurm.export.reservations import FUNCTIONS
from moabsim.slurm.export.setup import LONG_LIST, Row, Seat, Setup, comma_list, host_range

_INHERITED_FIELDS = ("QOS", "DefaultQOS", "Priority")
_HEADINGS = {"DefaultQOS": "Def QOS", "Fairshare": "Share"}
_COMMON_COLUMNS = (
    "GrpTRES GrpTRESRunMins GrpJobs GrpJobsAccrue GrpSubmit MaxTRES MaxTRESPerNode MaxTRESMins MaxWall"
)
_QOS_COLUMNS = (
    f"Name Priority Preempt PreemptMode Flags {_COMMON_COLUMNS} MaxTRESPU MaxJobsPU MaxJobsAccruePU "
    "MaxSubmitPU MaxTRESPA MaxJobsPA MaxJobsAccruePA MaxSubmitPA MinTRES MaxTRESRunMinsPU MaxTRESRunMinsPA"
)
_ASSOCIATION_COLUMNS = (
    f"Account User ParentName Fairshare Priority {_COMMON_COLUMNS} "
    "MaxJobs MaxJobsAccrue MaxSubmit QOS DefaultQOS"
)


def _header(columns: str) -> str:
    return "|".join(_HEADINGS.get(column, column) for column in columns.split())


OPENINGS = {
    "slurm.conf": "# Policy lines only: add them to the site's own slurm.conf. "
    "See report.md for what they leave out.",
    "sacctmgr.sh": "#!/bin/sh\n"
    "# Run this once, on a database that has the cluster and nothing else, before slurmctld starts.",
    "reservations.sh": "#!/bin/sh\n"
    "# Run this once all nodes are up, at any time of day, in slurmctld's time zone. It needs GNU date.",
    "qos.txt": _header(_QOS_COLUMNS),
    "assoc.txt": _header(_ASSOCIATION_COLUMNS),
}
"""How each file begins, and so how it is told from a site's own."""


def hand_down(setup: Setup) -> None:
    """Put on each account what a user added later should get, and Slurm lets it inherit.

    A user cannot shed an inherited limit, so one that any of them lacks stays off the account.
    """
    shared = {account: set(row.limits) for (user, account), row in setup.users.items() if user == DEFAULT}
    for seat, row in setup.users.items():
        shared[seat.account] &= set(row.limits)
    for name in reversed(setup.accounts):
        if name in setup.parents:
            shared[setup.parents[name]] &= shared[name]
    for name, account in setup.accounts.items():
        newcomer = setup.users[Seat(DEFAULT, "" if name == DEFAULT else name)]
        cells = shared["" if name == DEFAULT else name]
        account.limits |= {
            cell: each for cell, each in newcomer.limits.items() if cell.is_inherited and cell in cells
        }
        account.fields |= {key: value for key, value in newcomer.fields.items() if key in _INHERITED_FIELDS}
    _hand_down_long_lists(setup)


def _hand_down_long_lists(setup: Setup) -> None:
    """A long list of QOS levels that most have is written once, on root."""
    usual = setup.accounts[""].fields["QOS"]
    if usual.count(",") < LONG_LIST:
        return
    setup.root.fields["QOS"] = usual
    own = {name: row.fields["QOS"] for name, row in setup.accounts.items()}
    pairs = [(row, own[seat.account]) for seat, row in setup.users.items()]
    pairs += [(row, own[setup.parents.get(name, "")]) for name, row in setup.accounts.items()]
    for row, inherited in pairs:
        if row.fields["QOS"] == inherited:
            row.fields["QOS"] = ""


def slurm_conf(draft: Draft) -> str:
    setup = draft.setup
    lines = [OPENINGS["slurm.conf"], *_pairs(setup.settings)]
    alike: dict[str, list[str]] = {}
    for name, fields in setup.nodes.items():
        alike.setdefault(" ".join(_pairs(fields)), []).append(name)
    lines += ["", *(f"NodeName={host_range(names)} {fields}" for fields, names in alike.items()), ""]
    # Many partitions have the same nodes.
    range_of = cache(lambda nodes: host_range(draft.names.of(NODE, name) for name in nodes))
    for partition in setup.partitions:
        nodes = range_of(partition.nodes) or '""'
        fields = {
            "PartitionName": partition.name,
            "Nodes": nodes,
            "QOS": partition.qos.name if partition.qos else "",
        }
        lines.append(" ".join(_pairs(fields | partition.fields)))
    return _text(lines)


def sacctmgr_script(setup: Setup) -> str:
    lines = [
        OPENINGS["sacctmgr.sh"],
        "set -e",
        "",
        *_second_run(setup),
    ]
    for row in setup.all_qos():
        options = {key: value for key, value in _options(row).items() if key != "Preempt"}
        lines += _modify("qos", row.name, options) if row.name == NORMAL else [_add("qos", row.name, options)]
    for row in setup.all_qos():  # only now do all the victims exist
        lines += _modify("qos", row.name, {"Preempt": row.fields.get("Preempt", "")})
    lines += ["", *_modify("account", setup.root.name, _options(setup.root))]
    lines += [
        _add("account", row.name, _parent(setup, name) | _options(row)) for name, row in _accounts(setup)
    ]
    lines += ["", *(_add_user(row, account) for row, account in _users(setup))]
    further = [
        _add("account", "NAME", _options(setup.accounts[DEFAULT], generic=None)),
        _add_user(setup.users[Seat(DEFAULT, "")], setup.accounts[""], generic=None),
    ]
    lines += ["# Slurm refuses a user who has no association. To add an account or a user:"]
    return _text([*lines, *(f"# {line}" for line in further)])


def _second_run(setup: Setup) -> list[str]:
    """sacctmgr knows a generic resource or a licence only once slurmctld has told it of them."""
    holders: list[tuple[str, Row, list[str]]] = [("qos", row, []) for row in setup.all_qos()]
    holders += [("account", row, []) for row in (setup.root, *(row for _, row in _accounts(setup)))]
    holders += [("user", row, [f"Account={account.name}"]) for row, account in _users(setup)]
    commands = [
        f"    {line}"
        for entity, row, where in holders
        for line in _modify(entity, row.name, _limits(row, generic=True), *where)
    ]
    opening = [
        "# Run `sh sacctmgr.sh resources` once slurmctld has started.",
        'if [ "$1" = resources ]; then',
    ]
    return [*opening, *commands, "    exit", "fi", ""] if commands else []


def reservations_script(setup: Setup) -> str:
    commands = [command for each in setup.commands.values() for command in each]
    body = [FUNCTIONS, *commands, 'exit "$failed"'] if commands else ["# There is no reservation to make."]
    return _text([OPENINGS["reservations.sh"], *body])


def qos_table(setup: Setup) -> str:
    return _table(_QOS_COLUMNS, [{"Name": row.name} | _columns(row) for row in setup.all_qos()])


def association_table(setup: Setup) -> str:
    rows = [{"Account": setup.root.name} | _columns(setup.root)]
    for name, row in _accounts(setup):
        parent = _parent(setup, name).get("Parent", setup.root.name)
        rows.append({"Account": row.name, "ParentName": parent} | _columns(row))
    rows += [{"Account": account.name, "User": row.name} | _columns(row) for row, account in _users(setup)]
    return _table(_ASSOCIATION_COLUMNS, rows)


def _accounts(setup: Setup) -> list[tuple[str, Row]]:
    return [(name, row) for name, row in setup.accounts.items() if name != DEFAULT]


def _parent(setup: Setup, account: str) -> dict[str, str]:
    return {"Parent": setup.accounts[setup.parents[account]].name} if account in setup.parents else {}


def _users(setup: Setup) -> Iterator[tuple[Row, Row]]:
    return ((row, setup.accounts[seat.account]) for seat, row in setup.users.items() if seat.user != DEFAULT)


def _add_user(user: Row, account: Row, *, generic: bool | None = False) -> str:
    """What the user inherits is left to the account, so that a change there reaches it."""
    inherited = {
        key: value for key, value in _options(account).items() if key.startswith(("Max", *_INHERITED_FIELDS))
    }
    own = {
        key: value for key, value in _options(user, generic=generic).items() if inherited.get(key) != value
    }
    return _add("user", user.name, {"Account": account.name} | own)


def _add(entity: str, name: str, options: dict[str, str]) -> str:
    return shlex.join(["sacctmgr", "-i", "add", entity, *_pairs({"Name": name} | options)])


def _modify(entity: str, name: str, options: dict[str, str], *where: str) -> list[str]:
    changes = _pairs(options)
    return (
        [shlex.join(["sacctmgr", "-i", "modify", entity, "where", f"Name={name}", *where, "set", *changes])]
        if changes
        else []
    )


def _options(row: Row, *, generic: bool | None = False) -> dict[str, str]:
    return row.fields | {"Flags": comma_list(row.flags)} | _limits(row, generic=generic)


def _limits(row: Row, *, generic: bool | None) -> dict[str, str]:
    """Those on generic resources, those on the others, or with None all."""
    limits: dict[str, list[str]] = {}
    for cell, amount in sorted(row.limits.items()):
        if generic in (None, cell.is_generic):
            limits.setdefault(cell.option(on_qos=row.is_qos), []).append(cell.value(amount.value))
    return {key: ",".join(each) for key, each in limits.items()}


def _columns(row: Row) -> dict[str, str]:
    """The options, with each limit under its heading."""
    options = _options(row, generic=None)
    return options | {
        cell.column if row.is_qos else cell.column.removesuffix("PU"): options[cell.option(on_qos=row.is_qos)]
        for cell in row.limits
    }


def _table(columns: str, rows: list[dict[str, str]]) -> str:
    return _text(
        [_header(columns), *("|".join(row.get(column, "") for column in columns.split()) for row in rows)]
    )


def _pairs(fields: dict[str, str]) -> list[str]:
    return [f"{key}={value}" for key, value in fields.items() if value]


def _text(lines: Iterable[str]) -> str:
    return re.sub(r"\n{3,}", "\n\n", "".join(f"{line}\n" for line in lines))
