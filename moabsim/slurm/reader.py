"""A Slurm cluster's policy and nodes, from slurm.conf and sacctmgr's tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import attrs

from moabsim.diagnostics import InputError, Loss, Notice, Span
from moabsim.phrases import counted, listed
from moabsim.policy.dialect import SLURM, Behaviour, Dialect
from moabsim.policy.model import (
    Allocation,
    Credential,
    Kind,
    NodeAccess,
    NodeMatch,
    Policy,
    PreemptPolicy,
    Setting,
)
from moabsim.policy.model.accounting import Accounting, Association, Quota
from moabsim.policy.model.credentials import CredentialConfig
from moabsim.policy.model.hosts import HostList
from moabsim.policy.read.builder import in_line_order
from moabsim.policy.read.loading import read_policy
from moabsim.slurm import harmless
from moabsim.slurm.conf import read_conf
from moabsim.slurm.machine import SlurmCluster, read_resources
from moabsim.slurm.multifactor import with_priorities
from moabsim.slurm.options import UNKNOWN, ConfOptions
from moabsim.slurm.scheduler import with_scheduler
from moabsim.slurm.selection import read_selection
from moabsim.slurm.tables import Tables
from moabsim.syntax.files import read_text
from moabsim.workload.files import InputFile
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


class Files(NamedTuple):
    """The names by which messages cite the files."""

    conf: str = "slurm.conf"
    qos: str = "qos.txt"
    assoc: str = "assoc.txt"

    @property
    def usage(self) -> str:
        return str(Path(self.conf).with_name("sshare.txt"))

    @classmethod
    def within(cls, folder: str) -> "Files":
        return cls(*(str(Path(folder) / name) for name in cls()))


def read_slurm_folder(path: str) -> tuple[Policy, Cluster]:
    """A folder with slurm.conf and, where the site uses them, qos.txt, assoc.txt and sshare.txt."""
    files = Files.within(path)
    qos, assoc, usage = (
        InputFile(file).text() if Path(file).exists() else None for file in (*files[1:], files.usage)
    )
    policy, cluster = read_slurm(read_text(files.conf), qos, assoc, files, usage=usage)
    absent = (
        _absent_tables(policy.accounting, files, qos is not None, assoc is not None)
        if policy.accounting
        else ()
    )
    return attrs.evolve(policy, warnings=(*absent, *policy.warnings)), cluster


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
    usage: str | None = None,
    needs_qos: bool = True,
) -> tuple[Policy, Cluster]:
    """Takes the texts of the files. Raises InputError for what Slurm itself would not accept."""
    files = files or Files()
    parsed = read_conf(conf, files.conf)
    settings = parsed.settings
    left_out: list[Notice] = []
    enforced, selection = _read_enforcement(settings), read_selection(settings, left_out)
    machine, licences = SlurmCluster(parsed, selection), settings.take("Licenses")
    resources = {**machine.resources(machine.nodes), **dict(read_resources(licences))}
    of_qos = {partition.qos: partition.resources for partition in machine.partitions.values()}
    tables = Tables("safe" in enforced.value, selection.preempt_mode, lambda qos: of_qos.get(qos, resources))
    levels = {} if qos is None else tables.qos(qos, files.qos)
    if needs_qos or qos is not None:  # lint reads a slurm.conf without its tables
        machine.check_qos(levels, Span(files.qos))
    cluster_name = settings.text("ClusterName").lower()
    associations = [] if assoc is None else tables.associations(assoc, files.assoc, cluster_name)
    if usage is not None and not tables.has_shares:
        associations = tables.with_shares(associations, usage, files.usage)
    accounting = Accounting(
        machine.partitions,
        machine.default_partition,
        levels,
        accounts={},
        users={},
        enforced=enforced,
        partition_limits_reject=selection.partition_limits_reject,
        preempt_by=selection.preempt_by,
        tracks_memory=Setting(selection.tracks_memory, selection.consumables.span),
        grains=machine.grains,
        counts_grains=selection.counts_grains,
        task_grains=machine.task_grains,
        resources=resources,
    )
    policy = attrs.evolve(
        read_policy("", files.conf, SLURM),
        dialect=_dialect(selection.allocation.value, machine),
        poll_interval=Setting(0),
        allocation=selection.allocation,
        node_match=Setting(frozenset({NodeMatch.EXACTNODE})),
        node_access=selection.access,
        global_gres=Setting(read_resources(licences), licences.span if licences else None),
        credentials=dict(_credentials(machine, accounting)),
        accounting=_with_associations(accounting, associations),
    )
    used = None if usage is None else tables.usage(usage, files.usage)
    policy = with_priorities(with_scheduler(policy, settings, left_out), settings, used, left_out)
    left_out += [
        *machine.not_simulated,
        *tables.not_simulated,
        *settings.left_out(harmless.CLUSTER, harmless.KNOWN),
    ]
    left_out += _suspensions(accounting)
    left_out += [line.untaken["frontendname"].left_out() for line in parsed.records["frontendname"]]
    warnings = [*parsed.warnings, *tables.warnings, *_unenforced(accounting, associations)]
    if used is not None and (unlisted := [key for key in policy.tree.branches if key not in used]):
        message = f"no usage is listed for {listed(unlisted)}, so it is taken to be none"
        warnings.append(Notice("usage-unlisted", message, Span(files.usage), help="save sshare -a -m -P"))
    warnings += [each for each in dict.fromkeys(left_out) if each.code == UNKNOWN]
    policy = attrs.evolve(
        policy,
        not_simulated=in_line_order(each for each in dict.fromkeys(left_out) if each.code != UNKNOWN),
        assumptions=(*_assumptions(policy, tables, files), *selection.assumptions(files.conf)),
        warnings=in_line_order(warnings),
    )
    return policy, Cluster(tuple(machine.nodes.values()))


def _read_enforcement(settings: ConfOptions) -> Setting[frozenset[str]]:
    option = settings.take("AccountingStorageEnforce")
    if option is None:
        return Setting(frozenset())
    if not set(option.words()) <= set(_ENFORCEMENTS):
        raise option.error("a list of associations, limits, qos, safe and the like")
    return Setting(frozenset(each for word in option.words() for each in _ENFORCEMENTS[word]), option.span)


def _dialect(allocation: Allocation, machine: SlurmCluster) -> Dialect:
    """Under CR_LLN a job goes to the emptiest nodes, so at a node cap it cannot join those held."""
    shared = all(each.node_access.value is not NodeAccess.SINGLEJOB for each in machine.partitions.values())
    if allocation is Allocation.CPULOAD and shared:
        return attrs.evolve(SLURM, behaviours=SLURM.behaviours - {Behaviour.NODES_AS_PLACED})
    return SLURM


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


def _credentials(
    machine: SlurmCluster, accounting: Accounting
) -> Iterator[tuple[Credential, CredentialConfig]]:
    """Partitions are classes with host lists."""
    for name, nodes in machine.members.items():
        hosts = Setting(HostList(frozenset(nodes.value)), nodes.span)
        yield (Kind.CLASS, name), CredentialConfig(span=nodes.span, hosts=hosts)
    for level in accounting.qos.values():
        yield (Kind.QOS, level.name), CredentialConfig(span=level.span)


def _assumptions(policy: Policy, tables: Tables, files: Files) -> Iterator[Notice]:
    accounting, depth = policy.accounting, policy.buckets[0].depth
    assert accounting is not None
    message = (
        "start times are estimates: Slurm's limits and reasons are simulated, but its scheduler is taken "
        f"to act at once, and to plan ahead for {counted(depth.value, 'waiting job')}"
    )
    yield Notice("slurm-timing", message, depth.span)
    if accounting.multifactor.fairshare.value and not tables.has_shares:
        message = "there is no Share column, so every account and user is taken to have one share"
        yield Notice("slurm-equal-shares", message, Span(files.assoc))
    if accounting.multifactor.fairshare.value and accounting.multifactor.usage is None:
        message = (
            "there is no sshare.txt, so fairshare counts only the jobs given; "
            "a listing of the queue is still ordered by its own priorities"
        )
        yield Notice("slurm-no-usage", message, accounting.multifactor.fairshare.span)
    parents = {account.parent for account in accounting.accounts.values()}
    for partition in accounting.partitions.values():
        named = partition.allowed.get(Kind.ACCOUNT) or partition.denied.get(Kind.ACCOUNT)
        if named and not parents.isdisjoint(named.value):
            message = "a partition's list of accounts covers their subaccounts, as it does from Slurm 23.02"
            yield Notice("slurm-release", message, named.span)
            break


def _suspensions(accounting: Accounting) -> Iterator[Notice]:
    if accounting.preempt_by and accounting.tracks_memory.value:
        holders = accounting.qos if accounting.preempt_by is Kind.QOS else accounting.partitions
        for mode in (holder.preempt_mode for holder in holders.values()):
            if mode and mode.value is PreemptPolicy.SUSPEND:
                yield Notice(
                    "PreemptMode", "the memory that a suspended job keeps is not simulated", mode.span
                )


def _unenforced(accounting: Accounting, associations: list[Association]) -> Iterator[Notice]:
    if "limits" not in accounting.enforced.value:
        limited = [level.span for level in accounting.qos.values() if level.quota != Quota()]
        limited += [each.span for each in associations if each.quota != Quota()]
        if limited:
            message = "no QOS or association limit applies, since AccountingStorageEnforce lacks `limits`"
            yield Notice("limits-not-enforced", message, accounting.enforced.span or limited[0])
