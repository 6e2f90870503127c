"""Turns each set of credentials into a profile, and numbers the tallies and members that profiles name."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

import attrs

from moabsim.policy.admission import entitling
from moabsim.policy.model import Credential, Credentials, Limit, Measure, Policy, Stage, TargetKind
from moabsim.policy.model.entitlements import NO_TRAITS, Entitlements, Flag, Traits
from moabsim.policy.model.nodes import Formula
from moabsim.sim.jobs.fairshare import EVERYBODY, FairshareUsage
from moabsim.sim.jobs.formula import PriorityFormula
from moabsim.sim.jobs.shapes import Profile, Tally
from moabsim.sim.jobs.slurm_terms import slurm_components
from moabsim.sim.jobs.terms import Composer, formula_of
from moabsim.sim.timer import NEVER
from moabsim.workload.model import Cluster

CAPS = (TargetKind.CAP_SECONDS, TargetKind.CAP_PERCENT)


@attrs.define
class InUse:
    """The parts of the policy that apply to some job. The rules leave the others alone."""

    reads: set[Callable[..., float]] = attrs.Factory(set)  # the priority terms
    stages: set[Stage] = attrs.Factory(set)  # of the limits on credentials
    idle_tallies: dict[int, int] = attrs.Factory(dict)  # with the least that any idle limit allows in each
    buckets: set[int | None] = attrs.Factory(set)
    node_formulas: set[Formula | None] = attrs.Factory(set)
    counts_waiting: bool = False  # some limit does
    caps: bool = False
    reserve_always: bool = False
    preemptors: bool = False
    holds: bool = False  # so a job's queue time may begin after its submission


class Profiles:
    def __init__(self, policy: Policy, cluster: Cluster) -> None:
        self.policy = policy
        self.of: dict[Credentials, Profile] = {}
        self.with_traits: dict[Traits, dict[Credentials, Profile]] = {NO_TRAITS: self.of}
        self.in_use = InUse()
        self.entitlements = entitling(policy)
        self.composer = Composer(policy, self.member, self._tally)
        self.formulas: dict[Hashable, PriorityFormula] = {}
        self.tallies: list[Tally] = []
        self.tally_numbers: dict[Tally, int] = {}
        self.tallies_by_member: defaultdict[Credential | None, list[int]] = defaultdict(list)
        self.member_numbers: dict[Credential, int] = {("", ""): EVERYBODY}
        # The cluster's own generic resources behave as limits on all jobs together.
        self.global_limits = tuple(
            Limit("GRES", Stage.ACTIVE, Measure.GRES, (), count, count, policy.global_gres.span, name)
            for name, count in (dict(cluster.gres) | dict(policy.global_gres.value)).items()
        )
        if (most := policy.max_jobs) and most.value < sum(node.procs for node in cluster.nodes):
            self.global_limits += (
                Limit("MAXJOB", Stage.ACTIVE, Measure.JOB, (), most.value, most.value, most.span),
            )

    def add(self, sets: Iterable[Credentials], traits: Traits = NO_TRAITS) -> set[Profile]:
        """Returns the earlier profiles that now count towards more tallies."""
        known, of = len(self.tallies), self.with_traits.setdefault(traits, {})
        fresh = {each: self._profile(self.entitlements(each, traits)) for each in sets if each not in of}
        of |= fresh
        # A job counts towards a tally that only limits others, so every tally must be known first.
        widened = set()
        for profiles in self.with_traits.values() if len(self.tallies) > known else [fresh]:
            for profile in profiles.values():
                tallies = self._tallies_of(profile.entitlements.memberships)
                if tallies != profile.tallies:
                    widened.add(profile)
                profile.tallies = tallies
        return widened.difference(fresh.values())

    def usage_in_tree(self, fairshare: FairshareUsage) -> dict[str, float]:
        """By key, each branch's fraction of its parent's usage. A top's is of everybody's."""
        tree, numbers, usage = self.policy.tree, self.member_numbers, {}
        for key, branch in tree.branches.items():
            parent = numbers.get(tree.branches[branch.parent].member) if branch.parent else EVERYBODY
            own = numbers.get(branch.member)
            usage[key] = 0 if own is None or parent is None else fairshare.part(own, parent)
        return usage

    def tally_of(self, limit: Limit) -> int:
        return self._tally(Tally(limit.scope, limit.measure, limit.resource))

    def _tally(self, tally: Tally) -> int:
        number = self.tally_numbers.setdefault(tally, len(self.tallies))
        if number == len(self.tallies):
            self.tallies.append(tally)
            self.tallies_by_member[tally.scope[0] if tally.scope else None].append(number)
        return number

    def _tallies_of(self, members: frozenset[Credential]) -> tuple[int, ...]:
        listed = (number for member in (None, *members) for number in self.tallies_by_member.get(member, ()))
        return tuple(sorted(number for number in listed if members.issuperset(self.tallies[number].scope)))

    def member(self, member: Credential) -> int:
        return self.member_numbers.setdefault(member, len(self.member_numbers))

    def _profile(self, granted: Entitlements) -> Profile:
        components = self.composer.components(granted)
        if self.policy.accounting:
            components += slurm_components(self.policy.accounting, granted)
        formula = self.formulas.get(components) or self.formulas.setdefault(
            components, formula_of(components)
        )
        members = granted.memberships
        # A tree compares the usage of all its branches; otherwise only a target or a cap looks at any.
        has_tree = self.policy.tree.branches or self.policy.accounting
        watched = members if has_tree else {target.owner for target in granted.fairshare}
        charged = (
            (EVERYBODY, *map(self.member, sorted(watched))) if self.policy.fairshare.metric.value else ()
        )
        owns = tuple(
            number
            for number, reservation in enumerate(self.policy.standing)
            if reservation.owner_preempts and reservation.owner in members
        )
        profile = Profile(
            granted,
            formula,
            tallies=(),
            charged=charged,
            caps=tuple((self.member(cap.owner), cap) for cap in granted.fairshare if cap.kind in CAPS),
            overrun=NEVER if granted.overrun.value is None else granted.overrun.value,
            owns=owns,
            bucket=granted.bucket,
            reserves_always=Flag.RESERVEALWAYS in granted.flags,
            backfills=Flag.NOBF not in granted.flags,
            preempts=Flag.PREEMPTOR in granted.flags or bool(owns),
        )
        self._note_use(profile)
        return profile

    def _note_use(self, profile: Profile) -> None:
        in_use, granted = self.in_use, profile.entitlements
        in_use.stages.update(limit.stage for limit in granted.limits)
        for limit in (*granted.limits, *self.global_limits):
            tally = self.tally_of(limit)
            if limit.stage is Stage.IDLE:
                values = (limit.soft, limit.hard, in_use.idle_tallies.get(tally, NEVER))
                in_use.idle_tallies[tally] = min(value for value in values if value is not None)
        in_use.counts_waiting |= bool(granted.places) or not in_use.stages <= {Stage.ACTIVE}
        in_use.reads |= profile.formula.reads
        in_use.buckets.add(profile.bucket)
        in_use.node_formulas.add(granted.node_formula.value if granted.node_formula else None)
        in_use.caps |= bool(profile.caps)
        in_use.reserve_always |= profile.reserves_always
        in_use.preemptors |= profile.preempts
