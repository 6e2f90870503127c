"""Which templates a job gets at submission, and what they make of it."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import attrs

from moabsim.policy.model import Credentials, Kind, Measure, Policy, Setting
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.entitlements import JobSize
from moabsim.policy.model.templates import Template
from moabsim.workload.model import Job

V = TypeVar("V")

_FIELDS = {Kind.ACCOUNT: "account", Kind.QOS: "qos", Kind.CLASS: "job_class"}


@attrs.frozen
class Candidate:
    """A job as the matches see it: with its credentials' defaults and flags, and its class remapped."""

    job: Job
    credentials: Credentials
    size: JobSize
    flags: frozenset[str]

    def amount(self, measure: Measure) -> float:
        amount = self.size.amount(measure)
        return amount / self.size.procs if measure is Measure.MEM else amount

    def has(self, template: Template) -> Iterator[bool]:
        """For each attribute that the template sets."""
        own = dict(zip(Kind, self.credentials, strict=True))
        yield from (own[kind] in names.value for kind, names in template.credentials.items())
        yield from (flag in self.flags for flag in (template.flags.value if template.flags else ()))
        yield from (
            name in self.job.features for name in (template.features.value if template.features else ())
        )
        if template.partitions:
            yield not {self.job.partition, *self.job.needs.partitions}.isdisjoint(template.partitions.value)

    def excesses(self, template: Template) -> Iterator[float]:
        """By how much it asks for more, of each amount that the template sets."""
        yield from (self.amount(measure) - amount.value for measure, amount in template.amounts.items())
        asked = dict((*self.job.gres, *self.job.needs.licences))
        yield from (
            asked.get(name, 0) - count for name, count in (template.gres.value if template.gres else ())
        )


def templates_for(policy: Policy, candidate: Candidate) -> tuple[list[Template], list[Template]]:
    """Those that give defaults, the strongest first; and those that force values, the strongest last."""
    by_name = policy.templates
    defaults, forced = [], []
    if (asked := by_name.get(candidate.job.needs.template)) and asked.selectable and asked.selectable.value:
        forced.append(asked)
    for match in policy.template_matches:
        least, most = (each and by_name[each.value] for each in (match.least, match.most))
        if least and not (all(candidate.has(least)) and all(n >= 0 for n in candidate.excesses(least))):
            continue
        if most and (any(candidate.has(most)) or any(n > 0 for n in candidate.excesses(most))):
            continue
        defaults += [by_name[match.defaults.value]] if match.defaults else []
        forced += [by_name[match.forced.value]] if match.forced else []
        if match.last:
            break
    return defaults + ([by_name[DEFAULT]] if DEFAULT in by_name else []), forced


def applied(template: Template, job: Job, *, forced: bool) -> Job:
    def changes(target: object, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: new for name, new in values.items() if new and (forced or not getattr(target, name))}

    amounts = {measure: amount.value for measure, amount in template.amounts.items()}
    plain = {
        **{_FIELDS[kind]: names.value[0] for kind, names in template.credentials.items() if kind in _FIELDS},
        "walltime": amounts.get(Measure.WC),
        "mem": amounts.get(Measure.MEM, 0) * job.procs,
        "features": _value(template.features),
    }
    own, theirs = dict(job.gres), dict(_value(template.gres) or ())
    gres = tuple((own | theirs if forced else theirs | own).items())
    needs = changes(
        job.needs, {"node_set": _value(template.node_set), "access": _value(template.node_access)}
    )
    job = attrs.evolve(job, gres=gres, needs=job.needs._replace(**needs), **changes(job, plain))
    if (partitions := _value(template.partitions)) and (
        forced or not (job.partition or job.needs.partitions)
    ):
        one, choice = ("", partitions) if partitions[1:] else (partitions[0], ())
        job = attrs.evolve(job, partition=one, needs=job.needs._replace(partitions=choice))
    return job


def _value(setting: Setting[V] | None) -> V | None:
    return setting.value if setting else None
