"""Node sets."""

from collections.abc import Iterator

from moabsim.catalog.spelling import did_you_mean, nearest
from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.wording import cited
from moabsim.phrases import counted, listed
from moabsim.policy.model import INFINITY
from moabsim.policy.model.nodes import configured_node
from moabsim.policy.read.values import read_duration
from moabsim.times import DAY, format_duration

_SETS = "NODESETPOLICY ONEOF\nNODESETATTRIBUTE FEATURE\nNODESETLIST sw1 sw2\n"
_NODES = "name,procs,features\nn1,8,sw1\nn2,8,sw2"
_NEEDED = ("NODESETPOLICY", "NODESETATTRIBUTE")


@rule(
    "node-set-incomplete",
    moab=NOTE,
    maui=WARNING,
    bad=["NODESETPOLICY ONEOF\nNODESETLIST sw1 sw2", "NODESETATTRIBUTE FEATURE"],
    good=[_SETS, "NODESETPOLICY ONEOF\nNODESETATTRIBUTE FEATURE", "NODESETPRIORITYTYPE BESTFIT"],
    from_absence=True,
)
def node_set_incomplete(context: Context) -> Iterator[DraftFinding]:
    """A default node set lacks `NODESETPOLICY` or `NODESETATTRIBUTE`.

    It takes both, so jobs are not kept to a set unless they ask for one. Moab may have defaults for
    them that we do not know.

    Fix: add the missing line.
    """
    written = context.written(*_NEEDED, "NODESETLIST")
    missing = [name for name in _NEEDED if not context.written(name)]
    if written and missing and not context.unsure_of(*_NEEDED):
        first, *others = sorted(setting.span for setting in written)
        lines = {"NODESETPOLICY": "NODESETPOLICY ONEOF", "NODESETATTRIBUTE": "NODESETATTRIBUTE FEATURE"}
        verb = "are not" if context.observed else "may not be"
        yield DraftFinding(
            first,
            f"without {listed(missing)}, jobs {verb} kept to node sets",
            help=f"add {listed([lines[name] for name in missing])}",
            related=cited(others, "also for node sets"),
        )


@rule(
    "node-set-empty",
    moab=WARNING,
    maui=WARNING,
    bad=[
        Example(_SETS.replace("sw2", "sw3"), nodes=_NODES),
        Example("CLASSCFG[mpi] DEFAULT.NODESET=ONEOF:FEATURE:sw1,sw3", nodes=_NODES, dialect="moab"),
    ],
    good=[
        Example(_SETS, nodes=_NODES),
        Example(_SETS, nodes="4x16"),
        Example(_SETS.replace("sw2", "sw3") + "NODECFG[n2] FEATURES=sw3", nodes=_NODES),
    ],
    needs="--nodes",
    from_absence=True,
)
def node_set_empty(context: Context) -> Iterator[DraftFinding]:
    """A node set names a feature that no node has.

    No job can be placed in that set. Nothing is reported if the node listing shows no features at all.

    Fix: correct the feature, here or on the nodes.
    """
    features = {feature for own in _features_by_node(context).values() for feature in own}
    default = context.policy.node_sets.default
    sets = [(default.features, each.span) for each in context.written("NODESETLIST")[-1:] if default]
    own = (config.node_set for config in context.policy.credentials.values())
    sets += dict.fromkeys((each.features, each.span) for each in own if each and each.span)
    for wanted, span in sets if features and not context.unsure_of("FEATURES") else ():
        if absent := [feature for feature in wanted if feature not in features]:
            yield DraftFinding(
                span,
                f"no node has the feature {listed(absent, 4)}, so no job can be placed in such a set",
                did_you_mean(nearest(absent[0], features - set(wanted)))
                or "give nodes the feature, or drop it",
            )


@rule(
    "node-in-no-set",
    moab=WARNING,
    maui=WARNING,
    bad=[
        Example(_SETS + "NODESETISOPTIONAL FALSE", nodes=_NODES + "\nn3,8,gpu", dialect="moab"),
        Example(_SETS + "NODESETDELAY 01:00:00", nodes=_NODES + "\nn3,8,gpu", dialect="maui"),
    ],
    good=[
        Example(_SETS, nodes=_NODES + "\nn3,8,gpu"),
        Example(_SETS + "NODESETDELAY -1", nodes=_NODES),
    ],
    needs="--nodes",
    from_absence=True,
)
def node_in_no_set(context: Context) -> Iterator[DraftFinding]:
    """Every job must run in a node set, and some nodes are in none.

    Those nodes stay idle, unless a job or its class asks for another set.

    Fix: give them a feature of `NODESETLIST`, or add theirs to it.
    """
    rules, by_node = context.policy.node_sets, _features_by_node(context)
    if not (
        rules.default and rules.default.features and rules.delay.value == INFINITY and any(by_node.values())
    ):
        return
    sets = (rules.default, *(config.node_set for config in context.policy.credentials.values()))
    wanted = {feature for each in sets if each for feature in each.features}
    if outside := [name for name, features in by_node.items() if wanted.isdisjoint(features)]:
        yield DraftFinding(
            context.written("NODESETLIST")[-1].span,
            f"jobs must run in a node set, which leaves out {counted(len(outside), 'node')}: "
            f"{listed(outside, 4)}",
            help="give them one of these features, or add theirs to the list",
            related=cited([rules.delay.span], "makes the set a demand"),
        )


@rule(
    "node-set-delay-never-ends",
    moab=None,
    maui=WARNING,
    bad=[_SETS + "NODESETDELAY 00:10:00"],
    good=[_SETS + "NODESETDELAY 0:00:00", _SETS + "NODESETDELAY INFINITY", "NODESETDELAY 00:10:00"],
)
def node_set_delay_never_ends(context: Context) -> Iterator[DraftFinding]:
    """`NODESETDELAY` looks like a time limit, but Maui takes any value above 0 as for ever.

    So its manual says. A job that fits no set then never starts. A delay of a day or more is taken to
    be meant.

    Fix: write 0 to let jobs span sets, or `INFINITY` if the demand is meant.
    """
    for setting in context.written("NODESETDELAY")[-1:] if context.policy.node_sets.default else ():
        if not setting.templated and 0 < (delay := read_duration(setting.text, context.dialect) or 0) < DAY:
            yield DraftFinding(
                setting.span,
                f"by Maui's manual, a job waits for a node set for ever, not just {format_duration(delay)}",
                help="write 0 to let jobs span sets, or INFINITY if that is meant",
            )


def _features_by_node(context: Context) -> dict[str, tuple[str, ...]]:
    nodes = context.nodes.nodes if context.nodes and context.nodes.named else ()
    return {node.name: configured_node(context.policy, node)[0].features for node in nodes}
