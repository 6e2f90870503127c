"""Reading the NODESET parameters, and the node set of a class or a template."""

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import INFINITY, Setting
from moabsim.policy.model.node_sets import NodeSet, NodeSetRules, SetOrder, SetPolicy, parse_node_set
from moabsim.policy.read.sections import Section, members

_ORDERS = members(SetOrder) | dict.fromkeys(("MINLOSS", "BESTRESOURCE", "AFFINITY"), SetOrder.FIRSTFIT)


def read_node_sets(plain: Section) -> NodeSetRules:
    delay = plain.duration("NODESETDELAY") or Setting(0)
    optional = plain.boolean("NODESETISOPTIONAL")
    if optional and not optional.value:
        delay = Setting(INFINITY, optional.span)
    elif delay.value < 0 or (delay.value and plain.dialect.has(Behaviour.MAUI_VOCABULARY)):
        delay = Setting(INFINITY, delay.span)
    order = plain.choice(_ORDERS, "NODESETPRIORITYTYPE") or Setting(SetOrder.FIRSTFIT)
    return NodeSetRules(_read_default(plain), order, delay)


def _read_default(plain: Section) -> NodeSet | None:
    needed = ("NODESETPOLICY", "NODESETATTRIBUTE")
    if missing := [name for name in needed if name not in plain.entries]:
        plain.ignore(*needed, "NODESETLIST", why=f"there is no {missing[0]}")
        return None
    policy = plain.choice(members(SetPolicy), "NODESETPOLICY")
    by_feature = plain.choice({"FEATURE": True}, "NODESETATTRIBUTE")
    listed = plain.items("NODESETLIST") or Setting(())
    return NodeSet(policy.value, listed.value, policy.span) if policy and by_feature else None


def read_node_set(section: Section, name: str) -> NodeSet | None:
    for entry in section.take(name)[-1:]:
        if node_set := parse_node_set(entry.text, entry.span):
            return node_set
        section.notices.leave_out(entry, "a form other than POLICY:FEATURE:names")
    return None
