"""From a parsed config to the effective policy."""

from collections.abc import Iterable, Mapping

import attrs

from moabsim.diagnostics import Notice, Span
from moabsim.policy.assumptions import assumptions
from moabsim.policy.dialect import Behaviour, Dialect
from moabsim.policy.moab.grants import ALL
from moabsim.policy.model import (
    Allocation,
    BackfillMetric,
    BackfillPolicy,
    Bucket,
    Kind,
    Member,
    NodeAccess,
    NodeMatch,
    Policy,
    PreemptPolicy,
    ReservationPolicy,
    Setting,
)
from moabsim.policy.model.credentials import DEFAULT, CredentialConfig
from moabsim.policy.model.entitlements import ATTRIBUTE
from moabsim.policy.model.queues import Queues
from moabsim.policy.model.scheduling import Chunking
from moabsim.policy.model.standing import IsMember
from moabsim.policy.model.tree import AccountTree
from moabsim.policy.read import values
from moabsim.policy.read.credentials import JOB_FLAGS, read_credentials, read_flags
from moabsim.policy.read.identities import read_identities
from moabsim.policy.read.inert import set_aside_inert
from moabsim.policy.read.node_sets import read_node_sets
from moabsim.policy.read.nodes import read_cluster_access, read_global_gres, read_nodes
from moabsim.policy.read.priority import read_fairshare, read_priority
from moabsim.policy.read.sections import Notices, Section, members
from moabsim.policy.read.sheet import Sheet
from moabsim.policy.read.standing import read_standing
from moabsim.policy.read.templates import read_templates
from moabsim.policy.read.tree import read_tree, read_tree_rules
from moabsim.policy.torque.joining import with_queues
from moabsim.syntax.statements import Document

_BACKFILL = members(BackfillPolicy) | {"OFF": BackfillPolicy.NONE, "ON": BackfillPolicy.FIRSTFIT}
_RESERVATION = members(ReservationPolicy) | {"DEFAULT": ReservationPolicy.CURRENTHIGHEST}
_ALLOCATION = members(Allocation) | {
    "INREPORTEDORDER": Allocation.FIRSTAVAILABLE,
    "INREVERSEREPORTEDORDER": Allocation.LASTAVAILABLE,
    "MINIMUMCONFIGUREDRESOURCES": Allocation.MINRESOURCE,
    "CUSTOMPRIORITY": Allocation.PRIORITY,
    "NODESPEED": Allocation.FASTEST,
    "PROCESSORLOAD": Allocation.CPULOAD,
}


def build_policy(document: Document, dialect: Dialect, queues: Queues | None = None) -> Policy:
    """Never raises on a bad line: that becomes one of the policy's warnings."""
    return policy_of(Sheet(document, dialect), queues)


def policy_of(sheet: Sheet, queues: Queues | None = None) -> Policy:
    plain, notices, dialect = sheet.plain, sheet.notices, sheet.dialect
    credentials, inherited = read_credentials(sheet)
    if queues:
        credentials = with_queues(credentials, inherited[Kind.CLASS], queues)
        notices.not_simulated += queues.not_simulated
        notices.warnings += queues.warnings
    nodes, node_ranges = read_nodes(sheet)
    fairshare, tree = read_fairshare(plain), read_tree(sheet)
    templates, template_matches = read_templates(sheet)
    backfill = _read_backfill(plain)
    remap_class = plain.word("REMAPCLASS")
    node_match = read_flags(plain, frozenset({*NodeMatch, "NONE"}), "JOBNODEMATCHPOLICY") or Setting(())
    poll_interval = _not_negative(
        plain.whole(_last_duration, "RMPOLLINTERVAL"), dialect.defaults.poll_interval
    )
    policy = Policy(
        dialect=dialect,
        poll_interval=poll_interval,
        min_poll_interval=_read_min_poll_interval(plain, poll_interval),
        job_aggregation_time=_not_negative(plain.duration("JOBAGGREGATIONTIME"), 0),
        priority=read_priority(plain),
        fairshare=fairshare,
        backfill=backfill,
        chunking=_read_chunking(plain, backfill.value),
        backfill_metric=plain.choice(members(BackfillMetric), "BACKFILLMETRIC")
        or Setting(BackfillMetric.PROCS),
        backfill_depth=_not_negative(plain.parameter("BACKFILLDEPTH"), 0),
        reservation_policy=(
            plain.choice(_RESERVATION, "RESERVATIONPOLICY") or Setting(ReservationPolicy.CURRENTHIGHEST)
        ),
        buckets=_read_buckets(plain),
        allocation=plain.choice(_ALLOCATION, "NODEALLOCATIONPOLICY") or Setting(Allocation.LASTAVAILABLE),
        node_match=Setting(
            frozenset(each for each in NodeMatch if each in node_match.value), node_match.span
        ),
        global_gres=read_global_gres(sheet),
        not_simulated=(),
        assumptions=(),
        warnings=(),
        credentials=credentials,
        inherited=inherited,
        qos_open=not dialect.has(Behaviour.FORBIDDEN_QOS_REPLACED) and not _grants_any_qos(credentials, tree),
        qos_by_member=_qos_by_member(credentials),
        enforce_accounts=plain.boolean("ENFORCEACCOUNTACCESS") or Setting(False),
        remap_class=remap_class,
        remap_targets=_read_remap_targets(sheet, remap_class),
        node_access=read_cluster_access(plain, "NODEACCESSPOLICY") or Setting(NodeAccess.SHARED),
        overrun=plain.whole(_last_duration, "JOBMAXOVERRUN") or Setting(600),
        preempt_policy=plain.choice(members(PreemptPolicy), "PREEMPTPOLICY")
        or Setting(PreemptPolicy.REQUEUE),
        nodes=nodes,
        node_ranges=node_ranges,
        standing=read_standing(sheet),
        tree=tree,
        tree_rules=read_tree_rules(plain),
        templates=templates,
        template_matches=template_matches,
        attribute_features=plain.items("NODETOJOBATTRMAP") or Setting(()),
        only_known=read_identities(sheet, fairshare=fairshare.metric.value is not None),
        queues=queues,
        node_sets=read_node_sets(plain),
        defer_time=_not_negative(plain.duration("DEFERTIME"), 3600),
        blocks_dependents=_blocks_dependents(plain),
        max_jobs=most if (most := plain.parameter("MAXJOB")) and most.value > 0 else None,
    )
    _report_unknown_attributes(policy, notices)
    set_aside_inert(sheet)
    for entry in sheet.unused():
        notices.leave_out(entry)
    return attrs.evolve(
        policy,
        not_simulated=in_line_order(notices.not_simulated),
        assumptions=in_line_order([*notices.assumptions.values(), *assumptions(policy)]),
        warnings=in_line_order(notices.warnings),
        no_effect=in_line_order(notices.no_effect),
    )


def in_line_order(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    return tuple(sorted(dict.fromkeys(notices), key=lambda notice: notice.span or Span("")))


def _last_duration(text: str, dialect: Dialect) -> int | None:
    """Of `least,most` or `soft,hard`, the second."""
    return values.read_duration(text.rpartition(",")[2], dialect)


def _not_negative(setting: Setting[int] | None, default: int) -> Setting[int]:
    return setting if setting and setting.value >= 0 else Setting(default)


def _read_min_poll_interval(plain: Section, most: Setting[int]) -> Setting[int]:
    """The MIN of `RMPOLLINTERVAL MIN,MAX`, from the line that gave the MAX. Maui has no such form."""
    entry = next((each for each in plain.take("RMPOLLINTERVAL") if each.span == most.span), None)
    if entry is None or "," not in entry.text or plain.dialect.has(Behaviour.MAUI_VOCABULARY):
        return Setting(0)
    least = values.read_duration(entry.text.partition(",")[0], plain.dialect)
    if least is None or least < 0:
        return Setting(0)
    if least > most.value:
        plain.misread(entry, f"{most.value},{most.value}, as MIN cannot exceed MAX")
    return Setting(min(least, most.value), entry.span)


def _read_backfill(plain: Section) -> Setting[BackfillPolicy]:
    backfill = plain.choice(_BACKFILL, "BACKFILLPOLICY") or Setting(BackfillPolicy.FIRSTFIT)
    if backfill.value is not BackfillPolicy.GREEDY or plain.dialect.has(Behaviour.GREEDY_STARTS_NOTHING):
        return backfill
    plain.notices.assume("greedy-as-bestfit", "GREEDY backfill is approximated by BESTFIT", backfill.span)
    return Setting(BackfillPolicy.BESTFIT, backfill.span)


def _read_buckets(plain: Section) -> tuple[Bucket, ...]:
    """Named buckets first, then numbered ones. Bucket 0 always exists."""
    depths: dict[str, Setting[int]] = {}
    lists: dict[str, Setting[frozenset[str] | None]] = {}
    names = {"0": None}
    for entry in plain.take_all("RESERVATIONDEPTH", "RESERVATIONQOSLIST"):
        name = entry.index if entry.index not in ("", DEFAULT) else "0"
        if not name.isdecimal() and plain.dialect.has(Behaviour.NUMBERED_BUCKETS):
            plain.misread(entry, "a setting of bucket 0")
            name = "0"
        names[name] = None
        if entry.name == "RESERVATIONQOSLIST":
            listed = frozenset(values.read_list(entry.text))
            lists[name] = Setting(listed if ALL.isdisjoint(listed) else None, entry.span)
        elif depth := plain.parameter(entry.name, index=entry.index):
            depths[name] = Setting(depth.value if depth.value >= 0 else values.INFINITY, depth.span)
    ordered = sorted(names, key=lambda name: (len(name), name) if name.isdecimal() else (0, ""))
    return tuple(
        Bucket(name, depths.get(name, Setting(1)), lists.get(name, Setting(None))) for name in ordered
    )


def _grants_any_qos(credentials: Mapping[Member, CredentialConfig], tree: AccountTree) -> bool:
    return any(
        branch.config.qos_list or branch.config.default_qos for branch in tree.branches.values()
    ) or any(
        config.qos_list or config.default_qos or (kind == Kind.QOS and config.members)
        for (kind, _), config in credentials.items()
    )


def _qos_by_member(credentials: Mapping[Member, CredentialConfig]) -> dict[str, tuple[str, ...]]:
    granted: dict[str, tuple[str, ...]] = {}
    for (kind, qos), config in credentials.items():
        for user in config.members.value if kind == Kind.QOS and config.members else ():
            granted[user] = (*granted.get(user, ()), qos)
    return granted


def _read_remap_targets(sheet: Sheet, remap_class: Setting[str] | None) -> Setting[tuple[str, ...]]:
    if remap_class is None:
        sheet.plain.ignore("REMAPCLASSLIST", why="there is no REMAPCLASS")
        return Setting(())
    listed = sheet.plain.items("REMAPCLASSLIST") or Setting(tuple(sheet.objects("CLASSCFG")))
    return Setting(
        tuple(name for name in listed.value if name not in (DEFAULT, remap_class.value)), listed.span
    )


def _read_chunking(plain: Section, backfill: BackfillPolicy) -> Chunking | None:
    names = ("BFCHUNKSIZE", "BFCHUNKDURATION")
    size, duration = plain.parameter(names[0]), plain.duration(names[1])
    if not any(each and each.value > 0 for each in (size, duration)):
        return None
    if size and duration and min(size.value, duration.value) > 0 and backfill is BackfillPolicy.FIRSTFIT:
        return Chunking(size, duration)
    plain.ignore(*names, why="chunking needs a size, a duration and FIRSTFIT backfill")
    return None


def _blocks_dependents(plain: Section) -> bool:
    return bool((read_flags(plain, frozenset({"DEPEND"}), "BLOCKLIST") or Setting(())).value)


def _report_unknown_attributes(policy: Policy, notices: Notices) -> None:
    """A job's record shows its features, and the policy its flags. Neither shows if it is interactive."""
    known = {*JOB_FLAGS, *(name.upper() for name in policy.attribute_features.value)}
    entries = [entry for reservation in policy.standing for entry in reservation.access_list]
    used = [
        ("JOBATTRLIST", (e.test.kind, e.test.name), e.span) for e in entries if isinstance(e.test, IsMember)
    ]
    for setting, (kind, name), span in [
        *used,
        *(("JOBPRIOF", key, each.span) for key, each in policy.priority.points.items()),
    ]:
        if kind == ATTRIBUTE and name not in known:
            message = f"an attribute in {setting} is not simulated: it is no flag, nor in NODETOJOBATTRMAP"
            notices.not_simulated.append(Notice(setting, message, span))
