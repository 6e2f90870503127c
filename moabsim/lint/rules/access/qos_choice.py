"""Which QOS a job ends up in."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from moabsim.diagnostics import Edit, Fix, Span
from moabsim.lint.citing import and_more, quoted
from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, rule
from moabsim.lint.rules.access.lists import cleared_marks, mark_of
from moabsim.lint.rules.limits.written import own_limits
from moabsim.lint.wording import cited
from moabsim.phrases import listed
from moabsim.policy.moab import grants
from moabsim.policy.model import Credential, Credentials, Kind, Policy, Stage, config_of
from moabsim.policy.model.credentials import DEFAULT, CredentialConfig, Exemption
from moabsim.policy.read.written import title

_CAPPED = "QOSCFG[capped] MAXPROC=64\nQOSCFG[free] MAXJOB=500\nGROUPCFG[DEFAULT] QLIST=free"
_TWO_QOS = "QOSCFG[std] MAXJOB=500\nQOSCFG[quick] QFLAGS=DEDICATED"
_ANN = "USERCFG[DEFAULT] MAXJOB=4\nUSERCFG[ann] QDEF=burst"


def _offers(config: CredentialConfig) -> dict[str, Span | None]:
    """Each QOS that a credential grants, with the line that does so."""
    offers = dict.fromkeys(config.qos_list.names, config.qos_list.span) if config.qos_list else {}
    return ({config.default_qos.value: config.default_qos.span} if config.default_qos else {}) | offers


def _own_offers(policy: Policy) -> Iterator[tuple[Credential, dict[str, Span | None]]]:
    """Without the list that a credential inherits: DEFAULT stands for all who share it."""
    for (kind, name), config in policy.credentials.items():
        default = policy.inherited.get(kind) if name != DEFAULT else None
        if default and config.qos_list is default.qos_list:
            config = CredentialConfig(default_qos=config.default_qos)
        yield (kind, name), _offers(config)


def _holders_by_qos(policy: Policy) -> dict[str, set[Credential]]:
    holders: dict[str, set[Credential]] = defaultdict(set)
    for member, offers in _own_offers(policy):
        for name in offers:
            holders["ALL" if name in grants.ALL else name].add(member)
    for user, names in policy.qos_by_member.items():
        for name in names:
            holders[name].add((Kind.USER, DEFAULT if user in grants.ALL else user))
    return holders


def _classes_with_a_default(context: Context) -> Iterator[tuple[str, CredentialConfig]]:
    """But for those whose list is meant to be exclusive, which qdef-clears-list-mark reports."""
    cleared = {each.object_name for each, _ in cleared_marks(context) if each.parent == "CLASSCFG"}
    inherited = context.policy.inherited[Kind.CLASS].default_qos
    for (kind, name), config in context.policy.credentials.items():
        own = config.default_qos and (name == DEFAULT or config.default_qos is not inherited)
        if kind == Kind.CLASS and own and name not in cleared:
            yield name, config


@rule(
    "qos-limit-does-not-override",
    moab=WARNING,
    maui=WARNING,
    bad=[f"{_ANN}\nQOSCFG[burst] MAXJOB=50"],
    good=[
        f"{_ANN}\nQOSCFG[burst] OMAXJOB=50",
        f"{_ANN}\nUSERCFG[bob] QLIST=burst\nQOSCFG[burst] MAXJOB=6",
        f"{_ANN}\nGROUPCFG[staff] QLIST=burst\nQOSCFG[burst] MAXJOB=50",
    ],
    from_absence=True,
)
def qos_limit_does_not_override(context: Context) -> Iterator[DraftFinding]:
    """A QOS has a higher limit than all its users together, as if that raised theirs.

    Every limit applies, so each user still stops at their own. This is reported only if all who can
    reach the QOS are named users.

    Fix: write the override, such as `OMAXJOB` for `MAXJOB`.
    """
    policy = context.policy
    holders = _holders_by_qos(policy)
    if "ALL" in holders or context.botched & {"QLIST", "QDEF"}:
        return
    for (kind, qos), config, key, limit in own_limits(policy):
        users = holders.get(qos) if kind == Kind.QOS and qos != DEFAULT else None
        if not (users and limit.soft and limit.span) or key.per or key.resource or key in config.overrides:
            continue
        if key.stage is Stage.SUBMITTED or Exemption(Kind.USER, key.stage, key.measure) in (
            config.exemptions or ()
        ):
            continue
        if any(holder != Kind.USER or name == DEFAULT for holder, name in users):
            continue
        theirs = [config_of(policy, user).limits.get(key) for user in sorted(users)]
        hard = [each.hard for each in theirs if each and each.hard]
        if len(hard) == len(users) and sum(hard) < limit.soft:
            lines = [each.span for each in theirs if each]
            yield DraftFinding(
                limit.span,
                f"{quoted(context, limit.span)} raises no limit: {quoted(context, lines[0])} applies too, "
                f"so its users ({listed(sorted(name for _, name in users))}) stop at {sum(hard)} in all",
                help=f"to replace their limits, write O{limit.name} in place of {limit.name}",
                related=cited(lines, "this still applies"),
            )


@rule(
    "class-qos-escapable",
    moab=NOTE,
    maui=NOTE,
    bad=[f"{_CAPPED}\nCLASSCFG[guest] QDEF=capped"],
    good=[
        f"{_CAPPED}\nCLASSCFG[guest] QDEF=capped QLIST=capped^",
        "QOSCFG[capped] MAXPROC=64\nCLASSCFG[guest] QDEF=capped\nCLASSCFG[other] QDEF=free",
    ],
    from_absence=True,
)
def class_qos_escapable(context: Context) -> Iterator[DraftFinding]:
    """A class is tied to a QOS with a limit, but its jobs may ask for another QOS.

    The lists of a job's user, group, account and class are joined, so the job can avoid the limit.

    Fix: make the class's list exclusive with `^`, after its `QDEF`.
    """
    policy = context.policy
    elsewhere: dict[str, Span | None] = {}
    for (kind, name), offers in _own_offers(policy):
        if kind == Kind.QOS and (members := config_of(policy, (kind, name)).members):
            elsewhere.setdefault(name, members.span)
        elif kind not in (Kind.QOS, Kind.CLASS):
            elsewhere.update({qos: span for qos, span in offers.items() if qos not in elsewhere})
    for name, config in _classes_with_a_default(context):
        (qos, span), *more = _offers(config).items()
        if more or (config.qos_list and config.qos_list.mark) or Kind.QOS in config.required:
            continue
        limits = config_of(policy, (Kind.QOS, qos)).limits.values()
        limit = next((each for each in limits if each.hard), None)
        other = next((each for each in elsewhere if each not in (qos, DEFAULT)), None)
        if limit and other and span:
            yield DraftFinding(
                span,
                f"a job in class {name} may ask for QOS {other}, and so avoid {quoted(context, limit.span)}",
                help=f"write QDEF={qos} QLIST={qos}^, in that order",
                related=cited([limit.span], "the limit") + cited([elsewhere[other]], f"this grants {other}"),
            )


@rule(
    "class-qdef-shadowed",
    moab=NOTE,
    maui=WARNING,
    bad=[f"{_TWO_QOS}\nUSERCFG[DEFAULT] QDEF=std\nCLASSCFG[debug] QDEF=quick"],
    good=[
        f"{_TWO_QOS}\nSYSCFG QDEF=std\nCLASSCFG[debug] QDEF=quick",
        f"{_TWO_QOS}\nUSERCFG[DEFAULT] QDEF=std\nCLASSCFG[debug] QDEF=quick QLIST=quick^",
    ],
    from_absence=True,
)
def class_qdef_shadowed(context: Context) -> Iterator[DraftFinding]:
    """A class has a default QOS, but so has every user or every group.

    Observed on Maui, the `QDEF` of the `DEFAULT` user or group comes before any class's, which is then
    never chosen. Moab's order is not known.

    Fix: move the general default to `SYSCFG`, or make the class's list exclusive with `^`.
    """
    policy = context.policy
    general = policy.inherited[Kind.USER].default_qos or policy.inherited[Kind.GROUP].default_qos
    if not general:
        return

    @cache
    def chosen_in(job_class: str) -> str | None:
        job = Credentials(DEFAULT, DEFAULT, job_class=job_class)
        return grants.default_qos(policy, job, grants.permitted_qos(policy, job))

    lines = []
    for name, config in _classes_with_a_default(context):
        mark = config.qos_list.mark if config.qos_list else ""
        if mark and general.value not in _offers(config):
            continue
        chosen = chosen_in(name if mark else "")  # only a marked list can take the general default away
        own = config.default_qos
        if own and own.span and (chosen or DEFAULT) == general.value != own.value:
            lines.append(own.span)
    if lines:
        yield DraftFinding(
            lines[0],
            f"{quoted(context, lines[0])}{and_more(len(lines), 'default', 'defaults')} "
            f"{'will never' if context.observed else 'may never'} be chosen: "
            f"{'' if context.observed else 'on Maui, '}{quoted(context, general.span)} comes first",
            help=f"move QDEF={general.value} to SYSCFG, or end the class's QLIST with ^",
            related=cited([general.span], "jobs get this instead") + cited(lines[1:], "likewise"),
        )


@rule(
    "qdef-clears-list-mark",
    moab=None,
    maui=WARNING,
    bad=[
        "QOSCFG[capped] MAXPROC=64\nCLASSCFG[guest] QLIST=capped^ QDEF=capped",
        "USERCFG[ann] PLIST=test&\nUSERCFG[ann] PDEF=test",
    ],
    good=[
        "QOSCFG[capped] MAXPROC=64\nCLASSCFG[guest] QDEF=capped QLIST=capped^",
        "QOSCFG[capped] MAXPROC=64\nCLASSCFG[guest] QLIST=capped QDEF=capped",
    ],
)
def qdef_clears_list_mark(context: Context) -> Iterator[DraftFinding]:
    """A `QDEF` comes after a `QLIST` that ends in `^` or `&`.

    Maui then forgets the mark, and joins the list with the job's others. `PDEF` does the same to `PLIST`.

    Fix: put the default first (`--unsafe-fixes`).
    """
    for names, default in cleared_marks(context):
        texts = [context.source.under(each.span) for each in (names, default)]
        whole = texts == [each.spelt(each.text) for each in (names, default)]
        swap = Fix((Edit(names.span, texts[1]), Edit(default.span, texts[0])), safe=False)
        yield DraftFinding(
            default.span,
            f"{default.spelt(default.text)} clears the {mark_of(names)} of {names.spelt(names.text)}, "
            f"so the jobs of {title(names.statement)} are not confined to that list",
            help=f"write {default.name} before {names.name}",
            related=cited([names.span], "this loses its mark"),
            fix=swap if whole else None,
        )
