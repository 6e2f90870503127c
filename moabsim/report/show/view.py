"""What there is to show: of the whole policy, or of the jobs with some credentials."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.admission import entitlements, route
from moabsim.policy.listing.entries import Listing
from moabsim.policy.listing.fields import QUEUE
from moabsim.policy.model import Credential, Credentials, JobLimit, Kind, Measure, Policy, Setting, Stage
from moabsim.policy.model.credentials import DEFAULT, SYSTEM, CredentialConfig, LimitKey, LimitRule
from moabsim.policy.model.entitlements import Entitlements, JobSize, Refusal
from moabsim.policy.torque.routing import Progress, enqueue
from moabsim.report.show.shares import Usage
from moabsim.report.show.terms import ComponentWeights, general_formula, job_formula

K = TypeVar("K")
V = TypeVar("V")
ANYONE = "*"
"""Stands for a user or group that has no line of its own."""

_UNSET = CredentialConfig()


class LimitRow(NamedTuple):
    """A limit on several jobs together. None is unlimited."""

    name: str
    scope: tuple[Credential, ...]
    stage: Stage
    measure: Measure
    soft: int | None
    hard: int | None
    span: Span | None


class Ranking(NamedTuple):
    """What a credential has towards its jobs' priority."""

    owner: Credential
    name: str  # PRIORITY or FSTARGET
    value: float
    mark: str
    span: Span | None


@attrs.frozen
class View:
    policy: Policy
    listing: Listing
    asked: Credentials | None = None  # None: the whole policy
    rights: Entitlements | None = None
    refusal: Refusal | None = None
    formula: list[ComponentWeights] = attrs.field(factory=list)
    rankings: list[Ranking] = attrs.field(factory=list)
    totals: list[LimitRow] = attrs.field(factory=list)
    bounds: list[JobLimit] = attrs.field(factory=list)
    usage: Usage | None = None

    def concerns(self, subject: Credential) -> bool:
        """Of the queues, some jobs need see only their own."""
        job_class = self.rights.credentials.job_class if self.rights else ""
        asked = self.asked.job_class if self.asked else ""
        return subject[0] != QUEUE or not job_class or subject[1] in (job_class, asked)


def whole_policy(policy: Policy, listing: Listing) -> View:
    """Each setting once, on the credential that it is written on."""
    view = View(policy, listing, formula=general_formula(policy))
    for member, config in policy.credentials.items():
        default = _UNSET if member[1] == DEFAULT else policy.inherited.get(member[0], _UNSET)
        scope = () if member == SYSTEM else (member,)
        limits = [*_own(config.limits, default.limits), *_own(config.overrides, default.overrides)]
        view.totals.extend(_total(scope, key, rule) for key, rule in limits)
        bounds = [bound for _, bound in _own(config.bounds, default.bounds)]
        bounds += [bound for _, bound in _own(config.bound_overrides, default.bound_overrides)]
        view.bounds.extend(attrs.evolve(bound, owner=member if scope else None) for bound in bounds)
        if config.priority is not default.priority:
            view.rankings.extend(_priority(member, config.priority))
        for target in (config.fairshare_target, config.fairshare_cap):
            if target and target not in (default.fairshare_target, default.fairshare_cap):
                view.rankings.append(Ranking(member, "FSTARGET", target.value, target.kind, target.span))
    return view


def for_jobs(policy: Policy, listing: Listing, asked: Credentials) -> View:
    """Every job has a user and a group, even if none is given."""
    named = asked._replace(user=asked.user or ANYONE, group=asked.group or ANYONE)
    size, held = JobSize(0, 0, 0), None
    if policy.queues:
        queue, held, _ = enqueue(policy.queues, asked, size, Progress.NEW)
        if held and held.rejects:
            return View(policy, listing, asked, refusal=held)
        named = named._replace(job_class=queue.name) if queue else named
    routed = route(policy, named, size)
    if isinstance(routed, Refusal):
        return View(policy, listing, asked, refusal=routed)
    rights = entitlements(policy, routed)
    rankings = [
        ranking
        for kind, name, priority in zip(Kind, routed, rights.priorities, strict=True)
        for ranking in _priority((kind, name or DEFAULT), priority)
    ]
    rankings += [
        Ranking(each.owner, "FSTARGET", each.value, each.kind, each.span) for each in rights.fairshare
    ]
    totals = [LimitRow(e.name, e.scope, e.stage, e.measure, e.soft, e.hard, e.span) for e in rights.limits]
    formula = job_formula(policy, rights)
    return View(
        policy, listing, asked, rights, held or rights.hold, formula, rankings, totals, list(rights.bounds)
    )


def _own(values: Mapping[K, V], inherited: Mapping[K, V]) -> list[tuple[K, V]]:
    return [(key, value) for key, value in values.items() if value is not inherited.get(key)]


def _total(scope: tuple[Credential, ...], key: LimitKey, rule: LimitRule) -> LimitRow:
    if key.per:
        scope = (*scope, (key.per, key.per_name or DEFAULT))
    return LimitRow(rule.name, scope, key.stage, key.measure, rule.soft, rule.hard, rule.span)


def _priority(owner: Credential, priority: Setting[float] | None) -> Iterator[Ranking]:
    if priority and priority.span:
        yield Ranking(owner, "PRIORITY", priority.value, "", priority.span)
