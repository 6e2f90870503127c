"""From a parsed config to the effective policy."""

from collections.abc import Iterable, Mapping

import attrs

from moabsim.diagnostics import Notice, Span
from moabsim.policy.assumptions import assumptions
from moabsim.policy.dialect import Behaviour, Dialect
from moabsim.policy.model import (
    Allocation,
    BackfillMetric,
    Credential,
    Kind,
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
from moabsim.policy.model.standing import IsMember
from moabsim.policy.model.tree import AccountTree
from moabsim.policy.read.credentials import JOB_FLAGS, read_credentials, read_flags
from moabsim.policy.read.identities import read_identities
from moabsim.policy.read.inert import set_aside_inert
from moabsim.policy.read.node_sets import read_node_sets
from moabsim.policy.read.nodes import read_cluster_access, read_global_gres, read_nodes
from moabsim.policy.read.priority import read_fairshare, read_priority
from moabsim.policy.read.scheduling import (
    blocks_dependents,
    last_duration,
    not_negative,
    read_backfill,
    read_buckets,
    read_chunking,
    read_min_poll_interval,
)
from moabsim.policy.read.sections import Notices, members
from moabsim.policy.read.sheet import Sheet
from moabsim.policy.read.standing import read_standing
from moabsim.policy.read.templates import read_templates
from moabsim.policy.read.tree import read_tree, read_tree_rules
from moabsim.policy.torque.joining import with_queues
from moabsim.syntax.statements import Document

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
    backfill = read_backfill(plain)
    remap_class = plain.word("REMAPCLASS")
    node_match = read_flags(plain, frozenset({*NodeMatch, "NONE"}), "JOBNODEMATCHPOLICY") or Setting(())
    poll_interval = not_negative(plain.whole(last_duration, "RMPOLLINTERVAL"), dialect.defaults.poll_interval)
    policy = Policy(
        dialect=dialect,
        poll_interval=poll_interval,
        min_poll_interval=read_min_poll_interval(plain, poll_interval),
        job_aggregation_time=not_negative(plain.duration("JOBAGGREGATIONTIME"), 0),
        priority=read_priority(plain),
        fairshare=fairshare,
        backfill=backfill,
        chunking=read_chunking(plain, backfill.value),
        backfill_metric=plain.choice(members(BackfillMetric), "BACKFILLMETRIC")
        or Setting(BackfillMetric.PROCS),
        backfill_depth=not_negative(plain.parameter("BACKFILLDEPTH"), 0),
        reservation_policy=(
            plain.choice(_RESERVATION, "RESERVATIONPOLICY") or Setting(ReservationPolicy.CURRENTHIGHEST)
        ),
        buckets=read_buckets(plain),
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
        overrun=plain.whole(last_duration, "JOBMAXOVERRUN") or Setting(600),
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
        defer_time=not_negative(plain.duration("DEFERTIME"), 3600),
        blocks_dependents=blocks_dependents(plain),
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


def _grants_any_qos(credentials: Mapping[Credential, CredentialConfig], tree: AccountTree) -> bool:
    return any(
        branch.config.qos_list or branch.config.default_qos for branch in tree.branches.values()
    ) or any(
        config.qos_list or config.default_qos or (kind == Kind.QOS and config.members)
        for (kind, _), config in credentials.items()
    )


def _qos_by_member(credentials: Mapping[Credential, CredentialConfig]) -> dict[str, tuple[str, ...]]:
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


def _report_unknown_attributes(policy: Policy, notices: Notices) -> None:
    """A job's record shows its features, and the policy its flags. Neither shows if it is interactive."""
    known = {*JOB_FLAGS, *(name.upper() for name in policy.attribute_features.value)}
    used = [
        ("JOBATTRLIST", (e.test.kind, e.test.name), e.span)
        for e in policy.access_entries
        if isinstance(e.test, IsMember)
    ]
    for setting, (kind, name), span in [
        *used,
        *(("JOBPRIOF", key, each.span) for key, each in policy.priority.points.items()),
    ]:
        if kind == ATTRIBUTE and name not in known:
            message = f"an attribute in {setting} is not simulated: it is no flag, nor in NODETOJOBATTRMAP"
            notices.not_simulated.append(Notice(setting, message, span))
