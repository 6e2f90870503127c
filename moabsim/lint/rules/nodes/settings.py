"""Nodes."""

from collections.abc import Iterator

from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.access.flags import flagged
from moabsim.lint.wording import cited
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Measure, NodeAccess, Stage

_FORMULA = "NODECFG[DEFAULT] PRIORITYF='-JOBCOUNT'"
_MAY_READ_FORMULAS = ("PRIORITY", "CUSTOMPRIORITY", "MACHINEPRIO", "LOCAL", "PLUGIN")
_WHOLE_NODES = (NodeAccess.SINGLEJOB, NodeAccess.SINGLETASK)


@rule(
    "node-priority-inert",
    moab=WARNING,
    maui=WARNING,
    bad=[f"NODEALLOCATIONPOLICY MINRESOURCE\n{_FORMULA}", _FORMULA],
    good=[
        f"NODEALLOCATIONPOLICY PRIORITY\n{_FORMULA}",
        f"NODEALLOCATIONPOLICY PRIORTY\n{_FORMULA}",
        f"NODEALLOCATIONPOLICY <%= @allocation %>\n{_FORMULA}",
        Example(f"PARCFG[main] NODEALLOCATIONPOLICY=PRIORITY\n{_FORMULA}", dialect="moab"),
    ],
)
def node_priority_inert(context: Context) -> Iterator[DraftFinding]:
    """`PRIORITYF` is set, but nodes are not allocated by priority.

    The formula is read only under `NODEALLOCATIONPOLICY PRIORITY`.

    Fix: set that policy, or delete the formula.
    """
    formulas, policy = context.written("PRIORITYF"), context.keyword("NODEALLOCATIONPOLICY")
    narrower = [each.text.upper() for each in context.written("NODEALLOCATIONPOLICY") if each.pair]
    if formulas and policy and not any(word in _MAY_READ_FORMULAS for word in (policy.value, *narrower)):
        yield DraftFinding(
            formulas[0].span,
            f"PRIORITYF is never read, since NODEALLOCATIONPOLICY {'is' if policy.span else 'defaults to'} "
            f"{policy.value}",
            help="write NODEALLOCATIONPOLICY PRIORITY",
            related=cited([policy.span], "the policy")
            + cited((f.span for f in formulas[1:]), "not read either"),
            from_absence=policy.span is None,
        )


@rule(
    "maxnode-on-shared-nodes",
    moab=NOTE,
    maui=NOTE,
    bad=["USERCFG[DEFAULT] MAXNODE=4", "NODEACCESSPOLICY SINGLEUSER\nQOSCFG[a] MAXNODE=4,8"],
    good=[
        "NODEACCESSPOLICY SINGLEJOB\nUSERCFG[DEFAULT] MAXNODE=4",
        "QOSCFG[whole] QFLAGS=DEDICATED MAXNODE=4",
        "USERCFG[DEFAULT] MAXNODE=-1 MAXPROC=64",
    ],
    from_absence=True,
)
def maxnode_on_shared_nodes(context: Context) -> Iterator[DraftFinding]:
    """`MAXNODE` limits jobs that can share nodes.

    Maui adds up the node counts that jobs ask for. A shared node counts once for each job, and a job
    that asks only for processors counts as none. Its manual advises `MAXPROC`.

    Fix: limit processors, or give each job whole nodes.
    """
    policy = context.policy
    if policy.node_access.value in _WHOLE_NODES or context.unsure_of("NODEACCESSPOLICY"):
        return
    dedicated = {each.member for each in flagged(context, "DEDICATED", "DEDICATEDNODE")}
    limits = {
        limit.span: limit
        for member, config in policy.credentials.items()
        if member not in dedicated and not (config.node_access and config.node_access.value in _WHOLE_NODES)
        for key, limit in config.limits.items()
        if (key.stage, key.measure) == (Stage.ACTIVE, Measure.NODE)
        and limit.span
        and (limit.soft or limit.hard)
    }
    if spans := sorted(limits):
        counts = context.scheduler_does(Behaviour.NODES_AS_ASKED, "count")
        yield DraftFinding(
            spans[0],
            f"nodes can be shared, and for {limits[spans[0]].name} {counts} a node once for each job on it, "
            "and none for a job that asks only for processors",
            help="limit processors with MAXPROC, or write NODEACCESSPOLICY SINGLEJOB",
            related=cited(spans[1:], "counted likewise") + cited([policy.node_access.span], "shared here"),
        )
