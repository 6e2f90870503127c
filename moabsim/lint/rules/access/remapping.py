"""Remapping of classes."""

from collections.abc import Iterator

from moabsim.lint.citing import last_settings
from moabsim.lint.context import Context
from moabsim.lint.registry import WARNING, DraftFinding, rule
from moabsim.lint.wording import cited
from moabsim.policy.model import Kind, config_of
from moabsim.policy.model.credentials import DEFAULT, CredentialConfig

_CLASSES = "CLASSCFG[short] MAX.WCLIMIT=01:00:00\nCLASSCFG[long] MAX.WCLIMIT=48:00:00"
_MOST_RIVALS = 50  # keeps the time linear; no real list is this long


def _sorts_by_size_alone(config: CredentialConfig) -> bool:
    exclusive = config.qos_list and config.qos_list.mark
    selective = (config.required, config.excluded_users, config.features, config.default_features)
    return not (exclusive or config.hosts or config.partition_list or any(selective))


def _takes_all_of(wide: CredentialConfig, narrow: CredentialConfig) -> bool:
    for name, bound in wide.bounds.items():
        other = narrow.bounds.get(name)
        if bound.most and not (other and other.most and other.most <= bound.most):
            return False
        if bound.least and not (other and other.least and other.least >= bound.least):
            return False
    return True


@rule(
    "remap-target-unreachable",
    moab=WARNING,
    maui=None,
    bad=[f"REMAPCLASS batch\nREMAPCLASSLIST long,short\n{_CLASSES}", "REMAPCLASSLIST short,long"],
    good=[
        f"REMAPCLASS batch\nREMAPCLASSLIST short,long\n{_CLASSES}",
        f"REMAPCLASS batch\nREMAPCLASSLIST long,short\n{_CLASSES} MIN.WCLIMIT=01:00:01",
        f"REMAPCLASS batch\nREMAPCLASSLIST long,short\n{_CLASSES} REQUIREDUSERLIST=ann",
    ],
    from_absence=True,
)
def remap_target_unreachable(context: Context) -> Iterator[DraftFinding]:
    """No job is ever moved to a class in `REMAPCLASSLIST`.

    A job moves to the first class that fits it, and an earlier class takes every job that this one
    would. Without `REMAPCLASS`, no job is moved at all.

    Fix: list the narrowest class first.
    """
    policy = context.policy
    lists = [each for each in last_settings(context) if each.name == "REMAPCLASSLIST"]
    if lists and policy.remap_class is None and "REMAPCLASS" not in context.botched:
        message = "REMAPCLASSLIST moves no job, since no REMAPCLASS says whose jobs to move"
        yield DraftFinding(
            lists[-1].span, message, "add REMAPCLASS with the class that jobs are submitted to"
        )
    if span := policy.remap_targets.span:
        for name, rival in _shadowed(context):
            lines = (config_of(policy, (Kind.CLASS, each)).span for each in (rival, name))
            yield DraftFinding(
                span,
                f"no job is moved to class {name}: {rival} comes first, and takes all that it would",
                help=f"list {name} before {rival}",
                related=cited(lines, "the limits of this class"),
            )


def _shadowed(context: Context) -> Iterator[tuple[str, str]]:
    """Each class in the list that gets no job, and the earlier one that takes them."""
    policy = context.policy
    unknown = {notice.span for notice in policy.not_simulated}
    opaque = {
        statement.index.text
        for statement, known in context.statements
        if known.name == "CLASSCFG" and statement.index
        if statement.words or any(pair.span in unknown for pair in statement.pairs)
    }
    configured = {each.object_name for each in context.settings if each.parent == "CLASSCFG"}
    # A class with no line of its own may get its limits from the resource manager.
    known = configured - opaque
    rivals: dict[str, CredentialConfig] = {}
    for name in dict.fromkeys(policy.remap_targets.value) if DEFAULT not in opaque else ():
        config = config_of(policy, (Kind.CLASS, name))
        if rival := next((other for other, wide in rivals.items() if _takes_all_of(wide, config)), None):
            yield name, rival
        elif name in known and _sorts_by_size_alone(config) and len(rivals) < _MOST_RIVALS:
            rivals[name] = config
