"""Walks the typed policy, field by field, so that a setting added to it is listed with no change here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import attrs

from moabsim.diagnostics import Notice, Span
from moabsim.policy.listing import units
from moabsim.policy.listing.fields import FIELDS, NODE, RESERVATION, Field
from moabsim.policy.listing.values import Plain, Value, hosts_of, is_single, value_of
from moabsim.policy.model import (
    Component,
    Credential,
    FairshareRules,
    JobLimit,
    Kind,
    Limit,
    Measure,
    Policy,
    PriorityRules,
    Setting,
    Stage,
)
from moabsim.policy.model.accounting import Accounting, Partition, Quota
from moabsim.policy.model.credentials import DEFAULT, SYSTEM, CredentialConfig, LimitKey, filled_in
from moabsim.policy.model.hosts import HostList
from moabsim.policy.model.nodes import node_config
from moabsim.policy.model.queues import Queues, TorqueQueue
from moabsim.policy.model.standing import AccessEntry, HasSize, IsMember, StandingReservation
from moabsim.policy.model.templates import Template
from moabsim.workload.model import Cluster

INHERITING = (*Kind, NODE)
"""The kinds of subject that take from DEFAULT what they leave unset."""

_TEMPLATE_AMOUNTS = {Measure.PROC: "TASKS", Measure.NODE: "NODES", Measure.WC: "WCLIMIT"}
_BOUND_NAMES = {"MAXPROCPERJOB": "MAX.PROC", "MAXNODEPERJOB": "MAX.NODE"}


@attrs.frozen
class Entry:
    """One setting of one subject, such as a credential or a node. `SYSTEM` is the whole scheduler."""

    subject: Credential
    name: str
    value: Value
    span: Span | None  # None: a default, or a value that does not know its line
    typed: Any = attrs.field(default=None, eq=False)  # as the policy holds it, with its key if it is a limit
    unset: bool = False  # it acts as if it were not there, as PRIORITY=0 does

    @property
    def effect(self) -> Plain:
        return None if self.unset else self.value.plain


Entries = Iterator[Entry]


@attrs.frozen
class Listing:
    subjects: Mapping[Credential, Mapping[str, Entry]]  # with what each inherits
    things: Mapping[Credential, Any]  # each reservation, queue and the like, as the policy holds it

    def of(self, subject: Credential) -> Mapping[str, Entry]:
        if subject not in self.subjects and subject[0] in INHERITING:
            subject = subject[0], DEFAULT
        return self.subjects.get(subject, {})

    def own(self, subject: Credential) -> list[Entry]:
        """Without what it has from DEFAULT."""
        kind, name = subject
        default = self.of((kind, DEFAULT)) if kind in INHERITING and name != DEFAULT else {}
        return [
            entry
            for entry in self.of(subject).values()
            if not (found := default.get(entry.name))
            or (found.value, found.span) != (entry.value, entry.span)
        ]


def named_nodes(cluster: Cluster) -> list[str]:
    """Empty unless the cluster's names are known to be all of them, and the site's own."""
    return [node.name for node in cluster.nodes] if cluster.named and not cluster.inferred else []


def listing_of(policy: Policy, node_names: Sequence[str] = ()) -> Listing:
    """With the names of the cluster's nodes, a list of hosts is told as the nodes that it selects."""
    subjects: dict[Credential, dict[str, Entry]] = {}
    walk = _Walk(node_names)
    for entry in walk.entries(policy, SYSTEM, Field("")):
        subjects.setdefault(entry.subject, {})[entry.name] = entry
    return Listing({thing: {} for thing in walk.things} | subjects, walk.things)


@attrs.frozen
class _Walk:
    node_names: Sequence[str]
    things: dict[Credential, Any] = attrs.field(factory=dict)

    def entries(self, value: Any, subject: Credential, field: Field, prefix: str = "") -> Entries:
        """`prefix` tells apart the fields of a part from those of the whole."""
        if value is None or isinstance(value, Span) or _holds(value, lambda item: isinstance(item, Notice)):
            return
        name = f"{prefix}{field.name}"
        if field.convert or is_single(value):
            yield self._entry(value, subject, field._replace(name=name))
        elif attrs.has(type(value)):
            yield from self._fields(value, subject, "" if type(value) in FIELDS else f"{name} ")
        elif isinstance(value, Mapping):
            yield from self._named(value, subject, field._replace(name=name))
        elif _holds(value, lambda item: _has_fields(item) and hasattr(item, "name")):
            yield from self._named({item.name: item for item in value}, subject, field._replace(name=name))
        elif value != ():
            yield self._entry(value, subject, field._replace(name=name))

    def _named(self, items: Mapping[Any, Any], subject: Credential, field: Field) -> Entries:
        for key, item in items.items():
            name = value_of(key).words
            if subject == SYSTEM and _has_fields(item):
                self.things[field.name, name] = item
                span = None if field.name == RESERVATION else _span_in(item)  # an SRCFG takes many lines
                for entry in self._fields(item, (field.name, name), ""):
                    yield entry if entry.span else attrs.evolve(entry, span=span)
            else:
                yield from self.entries(item, subject, field._replace(name=f"{field.name}[{name}]"))

    def _fields(self, whole: Any, subject: Credential, prefix: str) -> Entries:
        special, known = _SPECIAL.get(type(whole), {}), FIELDS.get(type(whole), {})
        for name in (each.name for each in attrs.fields(type(whole)) if each.eq):
            value = getattr(whole, name)
            if name in special:
                yield from special[name](self, whole, subject)
            elif isinstance(value, Component):
                continue  # see `weights`
            elif (field := known.get(name, Field(name.replace("_", " ")))) and (name, value) != (
                "name",
                subject[1],
            ):
                yield from self.entries(value, subject, field, prefix)

    def _entry(self, typed: Any, subject: Credential, field: Field) -> Entry:
        value = typed.value if isinstance(typed, Setting) else typed
        if field.convert and value is not None:
            value = field.convert(value)
        if isinstance(value, HostList) and self.node_names:
            value = HostList(frozenset(value.select(self.node_names)))
        told = value_of(value, field.unit)
        unset = told.plain is None or (field.zero_is_unset and not told.plain)
        return Entry(subject, field.name, told, _span_in(typed), typed, unset)

    def nothing(self, whole: object, subject: Credential) -> Entries:
        yield from ()

    def credentials(self, policy: Policy, _: Credential) -> Entries:
        configs = {(kind, DEFAULT): config for kind, config in policy.inherited.items()}
        for member, config in policy.credentials.items():
            if member[1] != DEFAULT:
                configs[member] = config
            elif member[0] == Kind.QOS and config != configs.get(member):
                configs[Kind.QOS, ""] = config  # for jobs with no QOS, DEFAULT counts in full
        for member, config in configs.items():
            yield from self._fields(config, member, "")

    def nodes(self, policy: Policy, _: Credential) -> Entries:
        known = {short for name in self.node_names for short in (name, name.partition(".")[0])}
        names = [DEFAULT, *self.node_names, *(name for name in policy.nodes if name not in known)]
        for hosts, config in policy.node_ranges:
            spelt_out, patterns = hosts_of(hosts)
            names += sorted(spelt_out - known)
            for pattern in () if self.node_names else patterns:
                yield from self._fields(filled_in(config, node_config(policy, DEFAULT)), (NODE, pattern), "")
        for name in dict.fromkeys(names) if policy.nodes or policy.node_ranges else ():
            yield from self._fields(node_config(policy, name), (NODE, name), "")

    def buckets(self, policy: Policy, _: Credential) -> Entries:
        for bucket in policy.buckets:
            index = "" if bucket.name == "0" else f"[{bucket.name}]"
            for entry in self._fields(bucket, ("", bucket.name), ""):
                yield attrs.evolve(entry, subject=SYSTEM, name=entry.name + index)

    def weights(self, rules: PriorityRules, subject: Credential) -> Entries:
        for weight, component in rules.components.items():
            for stem, part in {weight.removesuffix("WEIGHT"): component, **component.parts}.items():
                yield from self.entries(part.weight, subject, Field(f"{stem}WEIGHT"))
                yield from self.entries(part.cap, subject, Field(f"{stem}CAP"))

    def fairshare_policy(self, rules: FairshareRules, subject: Credential) -> Entries:
        words = f"{rules.metric.value or 'NONE'}{'%' if rules.relative else ''}"
        words += " times node speed" if rules.by_speed else ""
        yield self._entry(Setting(words, rules.metric.span), subject, Field("FSPOLICY"))

    def limits(self, config: CredentialConfig, subject: Credential) -> Entries:
        for prefix, limits in (("", config.limits), ("O", config.overrides)):
            for key, rule in limits.items():
                of_moab = rule.name.partition("[")[0].isupper()
                name = prefix + _limit_name(key) if of_moab else rule.name
                field = Field(name, partial(units.amount, measure=key.measure))
                yield attrs.evolve(self._entry(rule, subject, field), typed=(key, rule))

    def bounds(self, config: CredentialConfig, subject: Credential) -> Entries:
        bounds: list[JobLimit] = [*config.bounds.values(), *config.bound_overrides.values()]
        for bound in bounds:
            usual = _BOUND_NAMES.get(bound.name, bound.name)
            yield self._entry(bound, subject, Field(bound.name if usual in config.bounds else usual))

    def required(self, config: CredentialConfig, subject: Credential) -> Entries:
        for kind, names in config.required.items():
            yield self._entry(names, subject, Field(f"REQUIRED{kind.name}LIST", convert=frozenset))

    def routing_limits(self, queue: TorqueQueue, subject: Credential) -> Entries:
        """Those of an execution queue are told with its class."""
        yield from self._fields(queue.as_class, subject, "") if queue.routes.value else ()

    def queue_access(self, queue: TorqueQueue, subject: Credential) -> Entries:
        for kind, names in queue.access.items():
            yield self._entry(names, subject, Field(f"acl_{kind}s", convert=frozenset))

    def places(self, holder: TorqueQueue | Queues, subject: Credential) -> Entries:
        for limit in holder.places:
            yield self._entry(limit, subject, Field(limit.name))

    def template_values(self, template: Template, subject: Credential) -> Entries:
        for kind, names in template.credentials.items():
            yield self._entry(names, subject, Field(kind.name))
        for measure, amount in template.amounts.items():
            name = _TEMPLATE_AMOUNTS.get(measure, measure.name)
            yield self._entry(amount, subject, Field(name, partial(units.amount, measure=measure)))

    def associations(self, accounting: Accounting, subject: Credential) -> Entries:
        every = [*accounting.accounts.values(), *(each for own in accounting.users.values() for each in own)]
        yield from self._named({each.key: each for each in every}, subject, Field("association"))

    def slurm_limits(self, holder: Quota | Partition, subject: Credential) -> Entries:
        totals = holder.totals.values() if isinstance(holder, Quota) else ()
        limits: list[Limit | JobLimit] = [*(total.limit for total in totals), *holder.bounds.values()]
        for limit in limits:
            yield self._entry(limit, subject, Field(limit.name))

    def access_list(self, reservation: StandingReservation, subject: Credential) -> Entries:
        lists: dict[str, list[AccessEntry]] = {}
        for item in reservation.access_list:
            lists.setdefault(_list_name(item), []).append(item)
        for name, items in lists.items():
            yield Entry(
                subject,
                name,
                value_of(frozenset(attrs.evolve(i, span=items[0].span) for i in items)),
                items[-1].span,
                items,
            )


_SPECIAL: Mapping[type, Mapping[str, Callable[[_Walk, Any, Credential], Entries]]] = {
    Policy: {
        "credentials": _Walk.credentials,
        "inherited": _Walk.nothing,
        "nodes": _Walk.nodes,
        "node_ranges": _Walk.nothing,
        "buckets": _Walk.buckets,
    },
    PriorityRules: {"service": _Walk.weights},
    FairshareRules: {"metric": _Walk.fairshare_policy, "relative": _Walk.nothing, "by_speed": _Walk.nothing},
    CredentialConfig: {
        "limits": _Walk.limits,
        "overrides": _Walk.nothing,
        "bounds": _Walk.bounds,
        "bound_overrides": _Walk.nothing,
        "required": _Walk.required,
    },
    Template: {"credentials": _Walk.template_values, "amounts": _Walk.nothing},
    Accounting: {"accounts": _Walk.associations, "users": _Walk.nothing},
    Quota: {"totals": _Walk.slurm_limits, "bounds": _Walk.nothing},
    Partition: {"bounds": _Walk.slurm_limits},
    Queues: {"places": _Walk.places},
    TorqueQueue: {"as_class": _Walk.routing_limits, "access": _Walk.queue_access, "places": _Walk.places},
    StandingReservation: {"access_list": _Walk.access_list},
}
"""The fields that are not one setting each. Those that give nothing are told with the one before."""


def _has_fields(value: object) -> bool:
    return attrs.has(type(value)) and not is_single(value)


def _holds(value: object, test: Callable[[Any], bool]) -> bool:
    return isinstance(value, tuple) and bool(value) and all(map(test, value))


def _span_in(value: object) -> Span | None:
    if isinstance(value, tuple):
        return next(filter(None, map(_span_in, reversed(value))), None)
    return getattr(value, "span", None)


def _limit_name(key: LimitKey) -> str:
    """One name for all the ways to write it."""
    prefix = {Stage.ACTIVE: "MAX", Stage.IDLE: "MAXI", Stage.SUBMITTED: "MAXSUBMIT"}[key.stage]
    name = prefix + key.measure.name + ("S" if key.stage is Stage.SUBMITTED else "")
    index = ":".join(filter(None, [key.resource, key.per and key.per.name, key.per_name]))
    return f"{name}[{index}]" if index else name


def _list_name(item: AccessEntry) -> str:
    if isinstance(item.test, IsMember):
        return f"{item.test.kind.upper().replace('ATTRIBUTE', 'JOBATTR')}LIST"
    if isinstance(item.test, HasSize):
        return "PSLIMIT" if item.test.measure is Measure.PS else f"{item.test.measure.name}LIMIT"
    return "MAXTIME"
