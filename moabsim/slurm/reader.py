"""A Slurm cluster's policy and nodes, from slurm.conf and sacctmgr's tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import attrs

from moabsim.diagnostics import InputError, Loss, Notice, Span
from moabsim.phrases import counted
from moabsim.policy.credentials import CredentialConfig
from moabsim.policy.dialect import SLURM, Behaviour, Dialect
from moabsim.policy.hosts import HostList
from moabsim.policy.model import (
    Allocation,
    BackfillPolicy,
    Bucket,
    Kind,
    Member,
    NodeAccess,
    NodeMatch,
    Policy,
    Setting,
)
from moabsim.policy.read.builder import in_line_order
from moabsim.policy.read.loading import read_policy
from moabsim.policy.slurm.accounting import Accounting, Association, Quota
from moabsim.slurm import harmless
from moabsim.slurm.conf import read_conf
from moabsim.slurm.machine import Machine, Selection, read_resources
from moabsim.slurm.multifactor import read_multifactor
from moabsim.slurm.options import Option, Options
from moabsim.slurm.tables import Tables
from moabsim.syntax.files import read_text
from moabsim.workload.files import Source
from moabsim.workload.model import Cluster

_ENFORCEMENTS: dict[str, set[str]] = {
    "associations": {"associations"},
    "limits": {"associations", "limits"},
    "qos": {"associations", "qos"},
    "safe": {"associations", "limits", "safe"},
    "all": {"associations", "limits", "qos", "safe"},
    "wckeys": {"associations"},
    "1": {"associations"},
    "2": {"associations", "limits"},
} | {word: set() for word in ("none", "0", "nojobs", "nosteps")}
_CONSUMABLES = {"cr_cpu", "cr_core", "cr_memory", "cr_cpu_memory", "cr_core_memory", "cr_lln"}
_RESERVATIONS = 10  # Slurm plans a start for every job it tests, which a long replay could not afford


class Files(NamedTuple):
    """The names by which messages cite the three texts."""

    conf: str = "slurm.conf"
    qos: str = "qos.txt"
    assoc: str = "assoc.txt"

    @classmethod
    def within(cls, folder: str) -> "Files":
        return cls(*(str(Path(folder) / name) for name in cls()))


def read_slurm_folder(path: str) -> tuple[Policy, Cluster]:
    """A folder with slurm.conf and, if there are such limits, qos.txt and assoc.txt."""
    files = Files.within(path)
    qos, assoc = (_table_text(file) if Path(file).exists() else None for file in files[1:])
    policy, cluster = read_slurm(read_text(files.conf), qos, assoc, files)
    absent = (
        _absent_tables(policy.accounting, files, qos is not None, assoc is not None)
        if policy.accounting
        else ()
    )
    return attrs.evolve(policy, warnings=(*absent, *policy.warnings)), cluster


def _table_text(file: str) -> str:
    source = Source(file)
    source.head()
    text = "".join(source.blocks())
    if source.cut_short:
        raise source.error("this compressed file is damaged or breaks off", "copy it again")
    return text


def _absent_tables(accounting: Accounting, files: Files, has_qos: bool, has_assoc: bool) -> Iterator[Notice]:
    """A site may keep all its limits in one table, so the other is only missed if something points to it."""
    enforced = accounting.enforced
    if "limits" not in enforced.value:
        return
    associations = [
        *accounting.accounts.values(),
        *(each for own in accounting.users.values() for each in own),
    ]
    named = {name for each in associations for name in (*each.qos_list, each.default_qos)} - {"", "normal"}
    needs_qos = not has_assoc or "qos" in enforced.value or bool(named)
    for file, subject, whose, present, needed in (
        (Path(files.qos), "qos", "a QOS", has_qos, needs_qos),
        (Path(files.assoc), "assoc", "an account or a user", has_assoc, False),
    ):
        if present:
            continue
        alike = [other.name for other in sorted(file.parent.glob(f"{subject}.*")) if other.is_file()]
        help = f"rename {alike[0]} to {file.name}" if alike else f"save it with 'sacctmgr -P show {subject}'"
        message = f"limits are enforced, but there is no {file.name}, so no limit of {whose} applies"
        yield Notice("table-missing", message, enforced.span, Loss.STOPS if needed or alike else None, help)


def read_slurm(
    conf: str,
    qos: str | None,
    assoc: str | None = None,
    files: Files | None = None,
    *,
    needs_qos: bool = True,
) -> tuple[Policy, Cluster]:
    """Takes the three texts. Raises InputError for what Slurm itself would not accept."""
    files = files or Files()
    parsed = read_conf(conf, files.conf)
    settings = parsed.settings
    enforced, consumables = _read_enforcement(settings), settings.take("SelectTypeParameters")
    selection = _read_selection(settings, consumables)
    machine, tables = Machine(parsed, selection), Tables(safe="safe" in enforced.value)
    levels = {} if qos is None else tables.qos(qos, files.qos)
    if needs_qos or qos is not None:  # lint reads a slurm.conf without its tables
        machine.check_qos(levels, Span(files.qos))
    cluster_name = settings.text("ClusterName").lower()
    associations = [] if assoc is None else tables.associations(assoc, files.assoc, cluster_name)
    accounting = _with_associations(
        Accounting(
            machine.partitions,
            machine.default_partition,
            levels,
            {},
            {},
            enforced,
            selection.partition_limits_reject,
        ),
        associations,
    )
    nodes = tuple(machine.nodes.values())
    plain = read_policy("", files.conf, SLURM)
    priority, left_out = read_multifactor(settings, plain.priority, accounting, nodes)
    allocation = _read_allocation(consumables, left_out)
    policy = attrs.evolve(
        _with_scheduler(plain, settings, left_out),
        dialect=_dialect(allocation.value, machine),
        poll_interval=Setting(0),
        priority=priority,
        allocation=allocation,
        node_match=Setting(frozenset({NodeMatch.EXACTNODE})),
        node_access=selection.access,
        global_gres=Setting(read_resources(licences), licences.span)
        if (licences := settings.take("Licenses"))
        else Setting(()),
        credentials=dict(_credentials(machine, accounting)),
        accounting=accounting,
    )
    left_out += [*machine.not_simulated, *tables.not_simulated, *settings.left_out(harmless.CLUSTER)]
    left_out += [line.untaken["frontendname"].left_out() for line in parsed.records["frontendname"]]
    policy = attrs.evolve(
        policy,
        not_simulated=in_line_order(left_out),
        assumptions=tuple(_assumptions(policy, selection, consumables)),
        warnings=in_line_order([*parsed.warnings, *tables.warnings, *_unenforced(accounting, associations)]),
    )
    return policy, Cluster(nodes)


def _read_enforcement(settings: Options) -> Setting[frozenset[str]]:
    option = settings.take("AccountingStorageEnforce")
    if option is None:
        return Setting(frozenset())
    if not set(option.words()) <= set(_ENFORCEMENTS):
        raise option.error("a list of associations, limits, qos, safe and the like")
    return Setting(frozenset(each for word in option.words() for each in _ENFORCEMENTS[word]), option.span)


def _read_selection(settings: Options, consumables: Option | None) -> Selection:
    plugin, enforce = settings.take("SelectType"), settings.take("EnforcePartLimits")
    access = Setting(NodeAccess.SHARED)
    if plugin:
        linear = plugin.keyword("SELECT/CONS_TRES", "SELECT/CONS_RES", "SELECT/LINEAR") == "SELECT/LINEAR"
        access = Setting(NodeAccess.SINGLEJOB if linear else NodeAccess.SHARED, plugin.span)
    return Selection(
        access=access,
        tracks_memory=consumables is not None and "memory" in consumables.text.lower(),
        partition_limits_reject=enforce is not None
        and (enforce.text.upper() in ("ALL", "ANY") or enforce.is_yes()),
        default_mem=settings.take("DefMemPerCPU"),
        overrun=settings.take("OverTimeLimit"),
    )


def _read_allocation(consumables: Option | None, left_out: list[Notice]) -> Setting[Allocation]:
    if consumables:
        left_out += [consumables.left_out(word) for word in consumables.words() if word not in _CONSUMABLES]
        if "cr_lln" in consumables.words():
            return Setting(Allocation.CPULOAD, consumables.span)
    return Setting(Allocation.FIRSTAVAILABLE)


def _dialect(allocation: Allocation, machine: Machine) -> Dialect:
    """Under CR_LLN a job goes to the emptiest nodes, so at a node cap it cannot join those held."""
    shared = all(each.node_access.value is not NodeAccess.SINGLEJOB for each in machine.partitions.values())
    if allocation is Allocation.CPULOAD and shared:
        return attrs.evolve(SLURM, behaviours=SLURM.behaviours - {Behaviour.NODES_AS_PLACED})
    return SLURM


def _with_scheduler(policy: Policy, settings: Options, left_out: list[Notice]) -> Policy:
    kind, tuning = settings.take("SchedulerType"), settings.take("SchedulerParameters")
    if kind and kind.keyword("SCHED/BACKFILL", "SCHED/BUILTIN") == "SCHED/BUILTIN":
        policy = attrs.evolve(policy, backfill=Setting(BackfillPolicy.NONE, kind.span))
    depth = Setting(_RESERVATIONS)
    for name, option in tuning.parts() if tuning else ():
        if name == "bf_max_job_test":
            policy = attrs.evolve(policy, backfill_depth=Setting(option.count() or 0, option.span))
        elif name == "bf_job_part_count_reserve":
            depth = Setting(option.count() or _RESERVATIONS, option.span)
        elif tuning:
            left_out.append(tuning.left_out(name))
    return attrs.evolve(policy, buckets=(Bucket("0", depth, Setting(None)),))


def _with_associations(accounting: Accounting, associations: list[Association]) -> Accounting:
    accounts = {each.account: each for each in associations if not each.user}
    accounting = attrs.evolve(accounting, accounts=accounts)
    for account in accounts.values():
        if any(depth > len(accounts) for depth, _ in enumerate(accounting.ancestry(account.account))):
            raise InputError(f"the parents of account {account.account} form a circle", account.span)
        if account.parent not in (*accounts, "root", ""):
            raise InputError(f"the parent account {account.parent} has no row", account.span)
    users: dict[str, tuple[Association, ...]] = {}
    for association in associations:
        if association.user:
            for account in accounting.ancestry(association.account):
                association = _inheriting(association, account)
            users[association.user] = (*users.get(association.user, ()), association)
    return attrs.evolve(accounting, users=users)


def _inheriting(user: Association, account: Association) -> Association:
    """An account's Max limits, priority and QOS list are defaults for the users below it."""
    totals = {key: total for key, total in account.quota.totals.items() if key.startswith("Max")}
    bounds = {key: bound for key, bound in account.quota.bounds.items() if key.startswith("Max")}
    own = user.quota
    return attrs.evolve(
        user,
        quota=Quota({**own.totals, **totals, **own.totals}, {**own.bounds, **bounds, **own.bounds}),
        priority=account.priority if user.priority is None else user.priority,
        qos_list=user.qos_list or account.qos_list,
        default_qos=user.default_qos or account.default_qos,
    )


def _credentials(machine: Machine, accounting: Accounting) -> Iterator[tuple[Member, CredentialConfig]]:
    """Partitions are classes with host lists."""
    for name, nodes in machine.members.items():
        hosts = Setting(HostList(frozenset(nodes.value)), nodes.span)
        yield (Kind.CLASS, name), CredentialConfig(span=nodes.span, hosts=hosts)
    for level in accounting.qos.values():
        yield (Kind.QOS, level.name), CredentialConfig(span=level.span)


def _assumptions(policy: Policy, selection: Selection, consumables: Option | None) -> Iterator[Notice]:
    depth = policy.buckets[0].depth
    message = (
        "start times are estimates: Slurm's limits and reasons are simulated, but its scheduler is taken "
        f"to act at once, and to plan ahead for {counted(depth.value, 'waiting job')}"
    )
    yield Notice("slurm-timing", message, depth.span)
    if consumables and selection.tracks_memory and not selection.default_mem:
        message = "a job that asks for no memory is taken to use none; Slurm may give it all of a node's"
        yield Notice("slurm-default-memory", message, consumables.span)


def _unenforced(accounting: Accounting, associations: list[Association]) -> Iterator[Notice]:
    if "limits" not in accounting.enforced.value:
        limited = [level.span for level in accounting.qos.values() if level.quota != Quota()]
        limited += [each.span for each in associations if each.quota != Quota()]
        if limited:
            message = "no QOS or association limit applies, since AccountingStorageEnforce lacks `limits`"
            yield Notice("limits-not-enforced", message, accounting.enforced.span or limited[0])
