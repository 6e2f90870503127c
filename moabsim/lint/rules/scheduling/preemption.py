"""Preemption."""

from collections.abc import Iterator

from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.access.flags import Flagged, flagged, may_be_flagged, owner_of
from moabsim.lint.rules.reservations.written import written_reservations
from moabsim.lint.wording import cited
from moabsim.phrases import listed
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Credential, Kind, NodeAccess, NodeMatch, Policy, PreemptPolicy, config_of
from moabsim.policy.model.credentials import DEFAULT, SYSTEM

_VICTIMS = ("PREEMPTEE", "PREEMPTSPV", "PREEMPTFSV")
_NOW = "QOSWEIGHT 1\nQOSCFG[now] QFLAGS=PREEMPTOR PRIORITY=100000\n"
_SPARE = "QOSCFG[spare] QFLAGS=PREEMPTEE\n"
_EQUALS = "QOSWEIGHT 1\nQOSCFG[now] QFLAGS=PREEMPTOR\n" + _SPARE
_OWNED = "SRCFG[lab] TASKCOUNT=4 GROUPLIST=lab JOBATTRLIST=PREEMPTEE FLAGS=OWNERPREEMPT"


@rule(
    "preemption-one-sided",
    moab=WARNING,
    maui=WARNING,
    bad=[_NOW + "QOSCFG[spare] MAXJOB=50", _SPARE, _SPARE + _OWNED, _OWNED + " OWNER=GROUP:lab"],
    good=[
        _NOW + _SPARE,
        _NOW + "CLASSCFG[spare] JOBFLAGS=PREEMPTEE",
        _NOW + "QOSCFG[std] QFLAGS=PREEMPTSPV MAXJOB=4,8",
        _NOW + "BACKFILLPOLICY PREEMPT",
        _NOW + "QOSCFG[spare] FLAGS=PREEMPTEE",
        _SPARE + _OWNED + " OWNER=GROUP:lab",
        Example(_NOW + "JOBCFG[small] FLAGS=PREEMPTEE", dialect="moab"),
    ],
    from_absence=True,
)
def preemption_one_sided(context: Context) -> Iterator[DraftFinding]:
    """Jobs may preempt but none may be preempted, or the other way round.

    It takes both. `JOBFLAGS`, `PREEMPTSPV`, `BACKFILLPOLICY PREEMPT` and a reservation's `OWNERPREEMPT`
    count too; the last needs an `OWNER`. A lone preemptee is a note.

    Fix: flag the other side.
    """
    preemptors = [(each.owner, each.span) for each in flagged(context, "PREEMPTOR")]
    for reservation in (each for each in context.policy.standing if each.owner_preempts):
        entries = written_reservations(context)[reservation.name].section.entries
        title, span = f"SRCFG[{reservation.name}]", entries["FLAGS"][-1].span
        if "OWNER" in entries:
            preemptors.append((f"the owner of {title}", span))
        elif not context.unsure_of("OWNER", "PROFILE"):
            message = f"{title} has no OWNER, so OWNERPREEMPT lets nobody preempt"
            yield DraftFinding(span, message, "add OWNER=GROUP:name, or USER, ACCOUNT, QOS or CLASS")
    backfill = context.keyword("BACKFILLPOLICY")
    if not backfill or backfill.value == "PREEMPT":
        return
    if preemptors and not may_be_flagged(context, *_VICTIMS):
        names, spans = zip(*preemptors, strict=True)
        yield DraftFinding(
            spans[0],
            f"no job is a PREEMPTEE, so {listed(names, 4)} can preempt nothing",
            help="give QFLAGS=PREEMPTEE to the QOS whose jobs should yield",
            related=cited(spans[1:], "also a preemptor"),
        )
    victims = flagged(context, *_VICTIMS)
    if victims and not may_be_flagged(context, "PREEMPTOR", "OWNERPREEMPT", "RUNNOW"):
        yield DraftFinding(
            victims[0].span,
            f"no job is a PREEMPTOR, so nothing preempts the jobs of {listed([v.owner for v in victims], 4)}",
            help="give QFLAGS=PREEMPTOR, and a higher priority, to the QOS that should take their place",
            related=cited((victim.span for victim in victims[1:]), "also a preemptee"),
            severity=NOTE,
        )


@rule(
    "preemptor-not-higher",
    moab=WARNING,
    maui=WARNING,
    bad=[
        _EQUALS,
        _NOW + "QOSCFG[spare] QFLAGS=PREEMPTEE PRIORITY=200000",
        "CLASSCFG[now] JOBFLAGS=PREEMPTOR\n" + _SPARE,
        _NOW + _SPARE + "CREDWEIGHT 0",
    ],
    good=[
        _NOW + _SPARE,
        _EQUALS + "QOSCFG[spare] PRIORITY=-5000",
        _NOW + _SPARE + "QOSWEIGHT 0",
        _EQUALS + "CLASSWEIGHT 1\nCLASSCFG[urgent] PRIORITY=5000",
        _EQUALS + "FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 100\nUSERCFG[DEFAULT] FSTARGET=10",
        _EQUALS + "QOSCFG[now] QTWEIGHT=1000",
        _EQUALS + "QOSCFG[now] PRIOTIRY=1000",
        _NOW + _SPARE + "QOSCFG[mid] QFLAGS=PREEMPTOR,PREEMPTEE PRIORITY=50000",
    ],
    from_absence=True,
)
def preemptor_not_higher(context: Context) -> Iterator[DraftFinding]:
    """A preemptor's priority is not above that of any preemptee.

    A job preempts only one of lower total priority. Nothing is reported where another credential's
    priority, fairshare or the size of a job could tell the two apart.

    Fix: give the preemptor a large, weighted `PRIORITY`.
    """
    policy = context.policy
    preemptors, victims = flagged(context, "PREEMPTOR"), flagged(context, *_VICTIMS)
    if not preemptors or not victims or _more_than_credentials_count(context):
        return
    ranking = {member[0] for member in policy.credentials if _points(policy, member)}
    victim_kinds = {victim.member[0] for victim in victims}
    lowest = sorted(victims, key=lambda victim: _points(policy, victim.member))[:2]
    for preemptor in preemptors:
        kind = preemptor.member[0]
        victim = next((each for each in lowest if each.member != preemptor.member), None)
        named = victim and DEFAULT not in (preemptor.member[1], victim.member[1]) and kind != SYSTEM[0]
        comparable = not ranking or (named and ranking | victim_kinds == {kind})
        if not victim or not comparable or _lacks_only_its_weight(policy, preemptor.member, victim.member):
            continue
        if _points(policy, preemptor.member) <= _points(policy, victim.member):
            yield _not_higher(policy, preemptor, victim)


def _lacks_only_its_weight(policy: Policy, preemptor: Credential, victim: Credential) -> bool:
    """That cause is for priority-without-weight to report."""
    ours, theirs = (config_of(policy, member).priority for member in (preemptor, victim))
    if not ours or ours.value <= max(0, theirs.value if theirs else 0):
        return False
    return not policy.priority.credential.parts[preemptor[0].upper()].weight.value


def _points(policy: Policy, member: Credential) -> float:
    component, priority = policy.priority.credential, config_of(policy, member).priority
    if priority is None:
        return 0
    return component.weight.value * component.parts[member[0].upper()].weight.value * priority.value


def _more_than_credentials_count(context: Context) -> bool:
    """Whether a weight other than those of credentials and of plain queue time is, or may be, above 0."""
    plain = {"CREDWEIGHT", "SERVICEWEIGHT", "FSWEIGHT", "RESWEIGHT", *(f"{kind.name}WEIGHT" for kind in Kind)}
    if context.unsure_of("PRIORITY") or any(name.endswith("WEIGHT") for name in context.botched):
        return True
    return any(
        each.text.startswith("-") if each.name == "QUEUETIMEWEIGHT" else each.text.strip("0.")
        for each in context.settings
        if each.name.endswith("WEIGHT") and (each.pair or each.name not in plain)
    )


def _not_higher(policy: Policy, preemptor: Flagged, victim: Flagged) -> DraftFinding:
    ours, theirs = (_points(policy, each.member) for each in (preemptor, victim))
    component = policy.priority.credential
    kind = Kind.QOS.name if preemptor.member == SYSTEM else preemptor.member[0].upper()
    weights = {"CREDWEIGHT": component.weight, f"{kind}WEIGHT": component.parts[kind].weight}
    zero = [name for name, weight in weights.items() if not weight.value]
    priorities = (config_of(policy, each.member).priority for each in (preemptor, victim))
    return DraftFinding(
        preemptor.span,
        f"{preemptor.owner} has a weighted priority of {ours:.0f}, against {theirs:.0f} for {victim.owner}, "
        "so its jobs will hardly ever preempt: that takes the higher total",
        help="give the preemptor a far higher PRIORITY"
        + (f", and raise {listed(zero)} from 0" if zero else ""),
        related=cited([victim.span], "the preemptee")
        + cited((p.span for p in priorities if p), "a priority"),
    )


@rule(
    "preemption-wastes-work",
    moab=None,
    maui=NOTE,
    bad=[_NOW + _SPARE, "PREEMPTPOLICY REQUEUE\nNODEACCESSPOLICY SINGLEJOB\n" + _NOW + _SPARE],
    good=["PREEMPTPOLICY SUSPEND\n" + _NOW + _SPARE, "PREEMPTPOLICY REQUEUE\n" + _NOW],
)
def preemption_wastes_work(context: Context) -> Iterator[DraftFinding]:
    """Jobs are preempted by requeuing, and Maui can requeue more of them than it needs to.

    Maui requeues jobs until their processors alone cover the preemptor, however many others are idle.
    It then takes from each node only what one victim freed. So where jobs share nodes, it can requeue
    them and still not start the preemptor, poll after poll. Both were observed on Maui 3.3.1 in
    simulation mode. Nothing in Moab's manual suggests either.

    Fix: no setting turns this off. Replay your log with `moabsim simulate` to see how often jobs are
    requeued, and let only short or checkpointing jobs be preemptees.
    """
    policy, how = context.policy, context.keyword("PREEMPTPOLICY")
    preemptors, victims = flagged(context, "PREEMPTOR"), flagged(context, "PREEMPTEE")
    if not (preemptors and victims and how) or policy.preempt_policy.value is not PreemptPolicy.REQUEUE:
        return
    message = (
        f"to start a job of {listed([each.owner for each in preemptors], 4)}, "
        "Maui can requeue more jobs than it needs to, as it does not count idle processors"
    )
    shared = policy.node_access.value not in (NodeAccess.SINGLEJOB, NodeAccess.SINGLETASK)
    if shared and context.has(Behaviour.ONE_LOT):
        message += "; where they share a node, it can requeue them and still not start that job"
    place = how.span or preemptors[0].span
    yield DraftFinding(
        place,
        message,
        help="let only short or checkpointing jobs be preemptees; `moabsim simulate` shows what is requeued",
        related=cited((each.span for each in preemptors if each.span != place), "preempts")
        + cited((each.span for each in victims), "loses its work"),
    )


@rule(
    "preemption-unsupported",
    moab=WARNING,
    maui=None,
    bad=[
        "JOBNODEMATCHPOLICY EXACTNODE\n" + _NOW + _SPARE,
        "BACKFILLPOLICY BESTFIT\n" + _NOW + _SPARE,
        "PREEMPTPOLICY SUSPEND\n" + _NOW + _SPARE,
    ],
    good=[
        _NOW + _SPARE,
        "JOBNODEMATCHPOLICY EXACTNODE\nBACKFILLPOLICY BESTFIT",
        "PREEMPTPOLICY SUSPEND\n" + _NOW + "QOSCFG[spare] QFLAGS=PREEMPTEE JOBFLAGS=SUSPENDABLE",
        "PREEMPTPOLICY SUSPEND\n" + _NOW + _SPARE + "CLASSCFG[batch] QDEF=spare JOBFLAGS=SUSPENDABLE",
    ],
)
def preemption_unsupported(context: Context) -> Iterator[DraftFinding]:
    """Preemption is combined with a setting that Moab's manual rules out.

    The manual excludes `JOBNODEMATCHPOLICY EXACTNODE`, and asks for `BACKFILLPOLICY FIRSTFIT`. Under
    `PREEMPTPOLICY SUSPEND`, a job that is not `SUSPENDABLE` is requeued or cancelled. Users can set that
    flag themselves, so its absence is a note.

    Fix: remove `EXACTNODE`, use `FIRSTFIT`, or add `JOBFLAGS=SUSPENDABLE`.
    """
    policy, victims = context.policy, flagged(context, *_VICTIMS)
    if not victims or not may_be_flagged(context, "PREEMPTOR", "OWNERPREEMPT"):
        return
    related = cited((each.span for each in (*flagged(context, "PREEMPTOR"), *victims)), "preemption")
    if NodeMatch.EXACTNODE in policy.node_match.value and policy.node_match.span:
        message = f"Moab's manual rules out EXACTNODE with preemption, which {victims[0].owner} relies on"
        yield DraftFinding(policy.node_match.span, message, "remove EXACTNODE", related)
    backfill = context.keyword("BACKFILLPOLICY")
    if backfill and backfill.span and backfill.value not in ("FIRSTFIT", "PREEMPT"):
        message = f"Moab's manual asks for FIRSTFIT with preemption, not {backfill.value}"
        yield DraftFinding(backfill.span, message, "write BACKFILLPOLICY FIRSTFIT", related)
    if not context.unsure_of("JOBFLAGS"):
        yield from _not_suspendable(context, victims)


def _not_suspendable(context: Context, victims: list[Flagged]) -> Iterator[DraftFinding]:
    policy = context.policy
    safe = {each.member for each in flagged(context, "SUSPENDABLE")}
    if SYSTEM in safe or any(name == DEFAULT for _, name in safe):
        return
    classes = _classes_by_qos(policy)
    for victim in victims:
        how = config_of(policy, victim.member).preempt_policy or policy.preempt_policy
        if how.value is not PreemptPolicy.SUSPEND or victim.member in safe:
            continue
        for member in classes.get(victim.member, [victim.member]):
            own = member == victim.member
            if member not in safe and (span := victim.span if own else config_of(policy, member).span):
                yield DraftFinding(
                    span,
                    f"jobs of {owner_of(member)} can be preempted but are not SUSPENDABLE, "
                    "so Moab may requeue or cancel them in place of suspending them",
                    help=f"add SUSPENDABLE to the JOBFLAGS of {owner_of(member)}",
                    related=cited([how.span], "the policy")
                    + cited([None if own else victim.span], "the flag"),
                    severity=NOTE,
                    from_absence=True,
                )


def _classes_by_qos(policy: Policy) -> dict[Credential, list[Credential]]:
    """The classes that grant each QOS."""
    classes: dict[Credential, list[Credential]] = {}
    for member, config in policy.credentials.items():
        granted = [*(config.qos_list.names if config.qos_list else ())]
        granted += [config.default_qos.value] if config.default_qos else []
        for qos in dict.fromkeys(granted) if member[0] == Kind.CLASS else ():
            classes.setdefault((Kind.QOS, qos), []).append(member)
    return classes
