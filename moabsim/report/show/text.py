"""The effective policy, for people."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from moabsim.diagnostics import Span
from moabsim.phrases import listed
from moabsim.policy.dialect import Behaviour
from moabsim.policy.listing import units
from moabsim.policy.listing.fields import RESERVATION
from moabsim.policy.model import HIGHEST_PRIORITY, Credential, Credentials, Kind, Measure, Policy, Stage
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.entitlements import Entitlements
from moabsim.policy.model.tree import BRANCH
from moabsim.policy.read.limits import EXEMPTION_FLAGS
from moabsim.report.caveats import caveat_lines
from moabsim.report.format.text import lines_to_text, paragraph, table
from moabsim.report.show import settings, shares, week
from moabsim.report.show.subjects import kind_name
from moabsim.report.show.terms import TermWeight
from moabsim.report.show.view import ANYONE, View
from moabsim.source.model import Source

_STAGES = {Stage.ACTIVE: "running", Stage.IDLE: "eligible to start", Stage.SUBMITTED: "running or waiting"}
_COUNTED = {
    Measure.PS: "work left of jobs",
    Measure.WC: "walltime left of jobs",
    Measure.MEM: "memory of jobs",
}
_MEANINGS = {
    "queuetime": "minutes waited",
    "xfactor": "expansion factor",
    "bypass": "times overtaken by backfill",
    "spviolation": "1 if over a soft limit",
    "startcount": "starts so far",
    "fsjpu": "the user's running jobs",
    "fsppu": "the user's processors in use",
    "fspspu": "the user's processor-seconds left",
    "ujob": "the user's running jobs",
    "uproc": "the user's processors in use",
    "node": "nodes asked for",
    "proc": "processors asked for",
    "mem": "MB asked for",
    "ps": "processor-seconds asked for",
    "pe": "processor equivalents",
    "walltime": "seconds asked for",
    "attrattr": "JOBPRIOF points for its attributes",
    "attrstate": "JOBPRIOF points for its state",
    "attrgres": "JOBPRIOF points for its resources",
    "usageconsumed": "processor-seconds used",
    "usageremaining": "processor-seconds left",
    "usageexecutiontime": "seconds since it started",
    "usagepercent": "the share of its walltime used",
    "template": "the template's PRIORITY",
    "targetxfactor": "nearness to XFTARGET",
    "targetqueuetime": "nearness to QTTARGET",
} | {str(kind): f"the {kind_name(kind)}'s PRIORITY" for kind in Kind}


def policy_text(view: View, source: Source) -> str:
    lines = [f"Read as dialect {view.policy.dialect.name}."]
    if view.asked:
        lines += _job_lines(view, view.asked)
    if view.rights or not view.asked:
        lines += ["", *_priority_lines(view), "", *_limit_lines(view), *settings.credential_lines(view)]
        lines += [*_share_lines(view), *settings.other_lines(view), "", *_reservation_lines(view)]
        lines += [*(() if view.asked else settings.node_lines(view)), *settings.scheduling_lines(view)]
    return lines_to_text([*lines, *caveat_lines(source)])


def _job_lines(view: View, asked: Credentials) -> Iterator[str]:
    policy, rights = view.policy, view.rights
    got = rights.credentials if rights else asked
    members = [_member((kind, name)) for kind, name in zip(Kind, got, strict=True) if name]
    sentences = [f"For the jobs of {listed(members)}."]
    if rights and asked.qos and got.qos != asked.qos:
        sentences.append(f"They may not use QOS {asked.qos}, and get {got.qos or DEFAULT} instead.")
    if rights and policy.remap_class and asked.job_class == policy.remap_class.value:
        targets = listed(policy.remap_targets.value)
        sentences.append(
            f"Class {asked.job_class} passes each job on to the first of {targets} that it fits."
        )
    queue = policy.queues.by_name.get(asked.job_class) if policy.queues else None
    if rights and queue and queue.routes.value:
        targets = listed(queue.destinations.value)
        sentences.append(f"Queue {queue.name} passes each job on to the first of {targets} that takes it.")
    if rights and (partitions := rights.partitions):
        place = f" ({partitions.span})" if partitions.span else ""
        sentences.append(f"The partitions open to them: {listed(partitions.value) or 'none'}{place}.")
    if rights and not got.job_class and any(kind == Kind.CLASS for kind, _ in policy.credentials):
        sentences.append("No class's settings are included: give one with --class.")
    if refusal := view.refusal:
        verdict = "They are refused" if refusal.rejects else "They never start"
        sentences.append(f"{verdict}: {refusal.message}{f' ({refusal.span})' if refusal.span else ''}.")
    yield from paragraph(" ".join(sentences))


def _priority_lines(view: View) -> Iterator[str]:
    policy = view.policy
    rows = [
        (
            term.name,
            _number(term.weight),
            _meaning(term, policy),
            _number(term.cap),
            _number(None if term.value is None else term.value * term.weight),
            _places(term.spans),
        )
        for group in view.formula
        for term in group.terms
    ]
    if not rows:
        yield "Priority: nothing has a weight, so all jobs have the same."
    else:
        yield "Priority is the sum of:"
        yield from table(("TERM", ">WEIGHT", "TIMES", ">CAPPED AT", ">POINTS", "SET AT"), rows)
    for group in view.formula:
        if group.most is not None:
            names = listed([term.name for term in group.terms], most=len(group.terms))
            yield from paragraph(
                f"The points of {names} stop at {_number(group.most)} ({group.cap_span}).", "  "
            )
    if not policy.priority.allow_negative.value:
        yield f"  A total below 1 becomes 1, and one above {HIGHEST_PRIORITY:,} is cut off."
    elif policy.priority.reject_negative.value:
        yield "  A job does not start while its total is negative."
    if view.rankings:
        values = ((_member(e.owner), e.name, _number(e.value) + e.mark, e.span) for e in view.rankings)
        yield from ("", *table(("CREDENTIAL", "SETTING", ">VALUE", "SET AT"), values))


def _share_lines(view: View) -> Iterator[str]:
    held = view.rights.memberships if view.rights else None
    path = None if held is None else frozenset(name for kind, name in held if kind == BRANCH)
    yield from shares.tree_lines(view.policy, view.listing, view.usage, path)
    yield from shares.usage_lines(view.policy, view.usage, held)


def _meaning(term: TermWeight, policy: Policy) -> str:
    if term.name == "spviolation" and policy.dialect.has(Behaviour.PENALTY_SPARES_WAITING):
        return "1 if running over a soft limit"
    if term.name in _MEANINGS:
        return _MEANINGS[term.name]
    if term.name.startswith("fs") and not policy.fairshare.metric.value:
        return "0, as FSPOLICY is off"
    if not term.name.startswith("fs"):
        return ""
    if policy.tree.branches and term.name.startswith(("fsuser", "fsaccount")):
        return "share - usage in the share tree, in %"
    gap = "1 - usage / FSTARGET" if policy.fairshare.relative else "FSTARGET - usage, in %"
    return f"the {kind_name(term.name.removeprefix('fs'))}'s {gap}"


def _limit_lines(view: View) -> Iterator[str]:
    if not (view.totals or view.bounds):
        elsewhere = not view.rights and (view.policy.tree.branches or view.policy.queues)
        yield "No credential has a limit." if elsewhere else "No limit applies."
    if view.totals:
        rows = (
            (
                total.name,
                ", ".join(map(_member, total.scope)) or "all jobs",
                *(_amount(value, total.measure) for value in (total.soft, total.hard)),
                f"{_COUNTED.get(total.measure, total.measure)} {_STAGES[total.stage]}",
                total.span,
            )
            for total in view.totals
        )
        yield "Limits on jobs together:"
        yield from table(("LIMIT", "ON", ">SOFT", ">HARD", "COUNTS", "SET AT"), rows)
        if not view.rights and any(name == DEFAULT for total in view.totals for _, name in total.scope):
            yield "  DEFAULT's limit applies separately to each that has none of its own."
        if not view.rights and any(total.name.startswith("O") for total in view.totals):
            yield "  An OMAX limit replaces that limit on every credential of a job in its QOS."
    if not view.rights:
        yield from _exemption_lines(view.policy)
    if view.bounds:
        sizes = (
            (
                bound.name,
                _member(bound.owner) if bound.owner else "all jobs",
                _amount(bound.least or bound.most, bound.measure),
                "is refused" if bound.rejects else "waits for ever",
                bound.span,
            )
            for bound in view.bounds
        )
        yield from ([""] if view.totals else [])
        yield "Limits on one job:"
        yield from table(("LIMIT", "ON", ">VALUE", "A JOB PAST IT", "SET AT"), sizes)


def _exemption_lines(policy: Policy) -> Iterator[str]:
    for member, config in policy.credentials.items():
        if config.exemptions and (flags := config.qos_flags):
            lifting = listed([flag for flag in flags.value if flag in EXEMPTION_FLAGS])
            yield f"  {_member(member)} lifts limits with {lifting} ({flags.span})."


def _reservation_lines(view: View) -> Iterator[str]:
    yield "Standing reservations, each week:" if view.policy.standing else "No standing reservations."
    for reservation in view.policy.standing:
        yield f"  {reservation.name} ({reservation.span})"
        yield from paragraph(week.when(reservation), "    when    ")
        yield from paragraph(week.holdings(reservation), "    holds   ")
        admits = week.audience(reservation)
        if view.rights and admits != "nobody":
            admits += f" (these jobs: {week.verdict(reservation, view.rights)})"
        yield from paragraph(admits, "    admits  ")
        entries = view.listing.of((RESERVATION, reservation.name))
        yield from paragraph(week.further(entries, view.policy.dialect), "    also    ")
    if view.rights:
        yield from _confinement(view.rights)


def _confinement(rights: Entitlements) -> Iterator[str]:
    if confined := rights.confined_to:
        place = f"reservation {confined.value}" if confined.value else "a reservation"
        yield f"  These jobs run only inside {place} ({confined.span})."


def _member(member: Credential) -> str:
    kind, name = member
    return f"any unlisted {kind}" if name == ANYONE else f"{kind_name(kind)} {name}"


def _amount(value: int | None, measure: Measure) -> str:
    if value is None:
        return "none"
    return units.amount(value, measure)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value + 0:,.6f}".rstrip("0").rstrip(".")


def _places(spans: Iterable[Span]) -> str:
    """`moab.cfg:4, 9`, naming each file once."""
    lines: dict[str, dict[str, None]] = defaultdict(dict)
    for span in spans:
        lines[span.file][str(span.line)] = None
    return "; ".join(f"{file}:{', '.join(numbers)}" for file, numbers in lines.items()) or "default"
