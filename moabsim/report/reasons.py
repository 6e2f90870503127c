"""The one place where a reason becomes words."""

from collections.abc import Iterator, Sequence

import attrs

from moabsim.diagnostics import place_json
from moabsim.phrases import counted, listed
from moabsim.policy.model import Credential, Credentials, Kind, Limit, Measure, TargetKind
from moabsim.policy.model.nodes import class_hosts
from moabsim.policy.model.tree import BRANCH
from moabsim.report.discretion import Discretion
from moabsim.report.format.text import agreeing, capitalised, ids_listed, jobs_named
from moabsim.report.shortages import LACKING, shortage_sentences
from moabsim.report.show.week import audience
from moabsim.sim import reasons
from moabsim.sim.nodes.one_offs import reservation_meant
from moabsim.sim.reasons import Reason
from moabsim.source.model import Source
from moabsim.times import format_duration, format_instant
from moabsim.workload.model import FOREVER, After

_AWAITED = {After.START: "start", After.END: "end", After.SUCCESS: "end well", After.FAILURE: "fail"}
_SINGULAR = {
    Measure.JOB: "job",
    Measure.PROC: "processor",
    Measure.NODE: "node",
    Measure.PE: "processor equivalent",
    Measure.PPN: "processor per node",
}


@attrs.frozen
class Wording:
    """Words for the reasons of one source, in its time zone and its scheduler's terms."""

    source: Source
    discretion: Discretion | None = None  # for a job's owner, who may not learn of other users

    @property
    def slurm(self) -> bool:
        return self.source.policy.dialect.name == "slurm"

    def time(self, instant: int) -> str:
        return format_instant(instant, self.source.zone)

    def jobs(self, ids: Sequence[str]) -> str:
        """Every sentence names other jobs through this."""
        return self.discretion.jobs_named(ids) if self.discretion else jobs_named(ids)

    def quoted(self, text: str) -> str:
        """Words from the user's files, which may name anybody."""
        return self.discretion.screened(text) if self.discretion else text

    def name_of(self, kind: str) -> str:
        names = {"qos": "QOS", "class": "partition" if self.slurm else "class"}
        names[BRANCH] = "account" if self.slurm else "share tree branch"
        return names.get(kind, kind)

    def cited(self, reason: Reason, credentials: Credentials | None = None) -> str:
        """The sentences, then the config line and Slurm's name where they help."""
        if self.discretion:
            return self.message(reason, credentials)
        notes = [f"See {reason.span}."] if reason.span else []
        if reason.slurm and (self.slurm or isinstance(reason, reasons.OverHardLimit)):
            notes.append(f"Slurm calls this {reason.slurm}.")
        return " ".join([self.message(reason, credentials), *notes])

    def as_json(self, reason: Reason, credentials: Credentials | None = None) -> dict[str, object]:
        return {
            "code": reason.code,
            "message": self.message(reason, credentials),
            **place_json(reason.span),
            "slurm": reason.slurm or None,
            "jobs": list(reason.jobs),
        }

    def brief(self, reason: Reason) -> str:
        """A few words, for a table."""
        if self.slurm and reason.slurm not in ("", "None"):
            return reason.slurm
        match reason:
            case reasons.OverLimit(limit=limit):
                return f"{reason.code.replace('-', ' ')} {limit.name} of {self.holder(limit.scope)}"
            case reasons.OutOfBounds(bound=bound):
                return f"outside {bound.name}"
            case reasons.NeverFits(lack=lack):
                return f"never fits, for want of {LACKING[lack]}"
            case reasons.Shortage(lack=lack):
                return f"waits for {LACKING[lack]}"
            case reasons.ReservedForOthers():
                return f"reserved for {ids_listed(reason.jobs, 2) or 'another job'}"
            case reasons.NodesSeemClosed():
                return "fits only idle nodes that seem closed"
            case reasons.OneOffInWay(name=name):
                return f"reservation {name}".strip()
            case reasons.AwaitsJobs():
                return f"depends on {ids_listed(reason.jobs, 2) or 'another job'}"
            case reasons.StandingReservationInWay(name=name):
                return f"standing reservation {name}"
            case reasons.Confined(name=name):
                return f"confined to {name or 'a reservation'}"
            case reasons.Unrecorded():
                return "before the simulation begins"
            case reasons.Stuck(refused=refused):
                return (
                    f"stuck: {'refused by the scheduler' if refused else 'the policy would have started it'}"
                )
            case reasons.Unexplained():
                return "not explained by the policy"
            case reasons.NextPoll():
                return "until the next poll"
            case reasons.NotReached(jobs=(_, *_), made_room=False):
                return f"behind {ids_listed(reason.jobs, 2)}"
            case reasons.NotReached():
                return "fits, but is not yet tried"
        return reason.code.replace("-", " ")

    def cause(self, reason: Reason) -> str:
        """As `brief`, but the same for all jobs that wait for one kind of thing."""
        return self.quoted(self.brief(attrs.evolve(reason, jobs=())))

    def message(self, reason: Reason, credentials: Credentials | None = None) -> str:
        return " ".join(map(capitalised, self._sentences(reason, credentials)))

    def _sentences(self, reason: Reason, credentials: Credentials | None) -> Iterator[str]:
        match reason:
            case reasons.OverLimit():
                yield from self._over_limit(reason, credentials)
            case reasons.OutOfBounds():
                yield self._out_of_bounds(reason)
            case reasons.Shortage():
                holders = self.jobs(reason.jobs)
                yield from shortage_sentences(reason, self.source, self.name_of(Kind.CLASS), holders)
            case reasons.ReservedForOthers(begins=begins):
                yield (
                    f"it fits the idle processors, but its walltime would overlap the reservation of "
                    f"{self.jobs(reason.jobs)}, which begins at {self.time(begins)}."
                )
                yield _shorter_walltime(reason.longest_walltime)
            case reasons.NodesSeemClosed():
                yield (
                    "it would fit the idle nodes, but so would the jobs of many other users, and none has "
                    "started. So those nodes seem closed: reserved, in another partition, or offline."
                )
            case reasons.StandingReservationInWay():
                yield from self._reservation_in_way(reason)
            case reasons.Confined(name=name) if name and not self._has_reservation(name):
                yield f"it asks for reservation {self.quoted(name)}, which is not in the policy or --events."
            case reasons.Confined(name=name):
                place = f"reservation {self.quoted(name)}" if name else "a reservation that admits it"
                yield f"it may run only inside {place}, and none has room now for its whole walltime."
            case reasons.OverFairshareCap(cap=cap, with_job=usage):
                unit = "%" if cap.kind is TargetKind.CAP_PERCENT else " processor-seconds"
                yield (
                    f"with this job, the recent usage of {self.holder([cap.owner])} would be "
                    f"{usage:,.0f}{unit}, above its fairshare cap of {cap.value:,.10g}{unit}."
                )
            case reasons.NegativePriority(priority=priority):
                yield f"its priority is {priority:,}, and jobs below zero may not start."
            case reasons.NotPermitted(message=message):
                yield f"{self.quoted(message).rstrip('.')}."
            case reasons.Held():
                yield "it is on hold, until somebody releases it."
            case reasons.Awaits():
                yield self._awaited(reason)
            case reasons.NodesDown(nodes=nodes):
                yield f"nodes that it needs are down: {ids_listed(nodes, 5)}."
                for outage in reason.outages[:3]:
                    own = [node for node in outage.nodes or () if node in nodes] if reason.outages[1:] else []
                    whose = f" of {ids_listed(own, 3)}" if own else ""
                    name = f" ({self.quoted(outage.name)})" if outage.name not in ("", outage.kind) else ""
                    yield f"the outage{whose}{name} lasts {self._period(outage.start, outage.end)}."
            case reasons.Withdrawn():
                yield "it was deleted while it waited."
            case reasons.NotReached():
                yield self._not_reached(reason)
            case reasons.NextPoll():
                yield "nothing holds it back: the scheduler has yet to look at it."
            case reasons.MayFit():
                yield "enough processors are idle, but they are probably on the wrong nodes for it."
                yield "the listing does not say where jobs run, so that cannot be checked."
            case reasons.Stuck():
                yield self._stuck(reason)
            case reasons.Unexplained(jobs=(_, *_)):
                others = self.jobs(reason.jobs)
                yield f"it fitted, but was behind {others}, whose wait the policy does not explain."
            case reasons.Unexplained():
                yield "this policy would have started it, so something outside the log held it back."
            case reasons.Unrecorded():
                yield "it was waiting before the simulation begins, for reasons that cannot be known here."
            case reasons.Preempted():
                yield f"it ran, but was preempted by {self.jobs(reason.jobs)}."
            case _:
                raise NotImplementedError(f"no words for {type(reason).__name__}")

    def _awaited(self, reason: reasons.Awaits) -> str:
        others = self.jobs(reason.jobs)
        match reason:
            case reasons.AwaitsJobs(after=after, further=further, any_one=any_one):
                more = f", {'or' if any_one else 'and'} for {further:,} more" if further else ""
                one = "one of " if any_one and len(reason.jobs) > 1 else ""
                return f"it waits for {one}{others} to {_AWAITED[after]} ({after}){more}."
            case reasons.DependencyNeverMet(after=after, fate=fate):
                return f"it waits for {others} to {_AWAITED[after]} ({after}), but that job {fate}."
            case reasons.Deferred(time=time):
                return f"the scheduler has deferred it, and is taken to try again at {self.time(time)}."
            case reasons.AwaitsTime(time=time):
                return f"it asks not to start before {self.time(time)}."
            case reasons.ArrayThrottle(most=most):
                return f"its array may run only {counted(most, 'job')} at once, and others of it come first."
        return f"it waits for {others} in a circle of dependencies, so none of them can be the first."

    def _period(self, start: int | None, end: int | None) -> str:
        if start and end:
            return f"from {self.time(start)} to {self.time(end)}"
        if start:
            return f"from {self.time(start)} on"
        return f"until {self.time(end)}" if end else "at all times"

    def _not_reached(self, reason: reasons.NotReached) -> str:
        others = self.jobs(reason.jobs)
        if reason.starting:
            return f"it could start now, but the next poll is due to start {others} first."
        if reason.kept_until is not None:
            return (
                f"it fits now, but until {self.time(reason.kept_until)} backfill keeps the free processors "
                f"for {others}, which is larger (BFCHUNKSIZE)."
            )
        if reason.made_room:
            return f"it has just preempted {others}, and fits now, but waits for the next poll."
        if reason.reserved_for is not None:
            return (
                f"it fits now, but is not tried, as its reservation is for {self.time(reason.reserved_for)}."
            )
        if reason.overdue:
            return f"it fits now, but is behind {others}, whose reservation is due and which cannot start."
        if not reason.jobs:
            return "it fits now, but this poll did not get to it."
        return f"it fits now, but is in line behind {others}, and backfill is off or did not reach it."

    def _stuck(self, reason: reasons.Stuck) -> str:
        if reason.refused:
            return "it is stuck: the scheduler has refused to start it, for a reason outside the policy."
        when = ""
        if reason.passed_at is not None:
            when = f" by {self.time(reason.passed_at)}, in place of {self.jobs(reason.jobs)}"
        unseen = "outside the policy" if self.discretion else "that moabsim cannot see"
        return f"it is stuck: this policy would have started it{when}, so something {unseen} holds it back."

    def _reservation_in_way(self, reason: reasons.StandingReservationInWay) -> Iterator[str]:
        if len(reason.for_good) > 1:
            names = self.quoted(listed(reason.for_good))
            yield f"reservations {names} do not admit it, and hold nodes that it needs at all times."
        else:
            kind = "reservation" if isinstance(reason, reasons.OneOffInWay) else "standing reservation"
            name = f"{kind} {self.quoted(reason.name)}" if reason.name else "a reservation"
            when = self._period(reason.begins, reason.ends)
            yield f"{name} does not admit it, and holds nodes that it needs {when}."
            yield from () if self.discretion else self._admitted_to(reason.name)
        if reason.longest_ever:
            most = format_duration(reason.longest_ever)
            yield f"even on the empty cluster, a job like this can have a walltime of at most {most}."
        if reason.longest_walltime != reason.longest_ever or not reason.longest_ever:
            yield _shorter_walltime(reason.longest_walltime)

    def _has_reservation(self, name: str) -> bool:
        known = [each.name for each in self.source.policy.standing] + [
            each.name for each in self.source.events
        ]
        return reservation_meant(name, known) in known

    def _admitted_to(self, name: str) -> Iterator[str]:
        for reservation in self.source.policy.standing:
            if reservation.name == name and reservation.access_list:
                yield f"its access list admits {audience(reservation)}."

    def holder(self, scope: Sequence[Credential]) -> str:
        named = (f"{self.name_of(kind)} {self.quoted(name)}".strip() for kind, name in scope)
        return " for ".join(named) or "the system"

    def _over_limit(self, reason: reasons.OverLimit, credentials: Credentials | None) -> Iterator[str]:
        limit = reason.limit
        holder, allowed = self.holder(limit.scope), amount_of(reason.allowed, limit.measure, limit.resource)
        setting, wanted = _written(limit), amount_of(reason.wanted, limit.measure, limit.resource)
        if isinstance(reason, reasons.OverSoftLimit):
            rule = f"{holder} has a soft limit of {allowed} ({setting})"
        elif isinstance(reason, reasons.OverIdleLimit):
            rule = f"{holder} may have only {allowed} waiting in line ({setting})"
        elif isinstance(reason, reasons.OverSubmitLimit):
            rule = f"{holder} may have only {allowed} running or waiting ({setting})"
        elif limit.measure is Measure.NODE:
            rule = self._floating(holder, reason.allowed, setting, credentials)
        else:
            rule = f"{holder} has a hard limit of {allowed} ({setting})"
        if reason.wanted > reason.allowed:
            yield f"{rule}, and this job alone needs {wanted}."
        else:
            users = self.jobs(reason.jobs) if reason.jobs else "other jobs"
            used = amount_of(reason.in_use, limit.measure, limit.resource)
            if limit.measure is Measure.JOB:
                yield f"{rule}, and {users} already {agreeing(len(reason.jobs), 'fills', 'fill')} it."
            else:
                yield f"{rule}."
                hold = agreeing(len(reason.jobs), "accounts for", "account for")
                yield f"{users} {hold} {used}, and this job needs {wanted}."
        if isinstance(reason, reasons.OverSoftLimit):
            told = list(_soft_consequence(reason, self.jobs(reason.passed_by)))
            yield from told[:1] if self.discretion else told  # the weights are no user's concern
        elif isinstance(reason, reasons.OverIdleLimit):
            yield "a job beyond that is not considered at all, even for backfill."

    def _floating(self, holder: str, nodes: int, setting: str, credentials: Credentials | None) -> str:
        """A cap on nodes names none of them, which is why its jobs wait beside idle ones."""
        if not (credentials and credentials.job_class):
            return f"{holder} may use any nodes, but only {nodes:,} at once ({setting})"
        hosts = class_hosts(self.source.policy, credentials.job_class)
        names = [node.name for node in self.source.cluster.nodes]
        pool = len(hosts.value.select(names)) if hosts else len(names)
        user = self.holder([(Kind.CLASS, credentials.job_class)])
        capped = "only" if user == holder else f"{holder} may hold only"
        return f"{user} may use any of {counted(pool, 'node')}, but {capped} {nodes:,} at once ({setting})"

    def _out_of_bounds(self, reason: reasons.OutOfBounds) -> str:
        bound = reason.bound
        too_small = bound.least is not None and reason.wanted < bound.least
        edge = amount_of((bound.least if too_small else bound.most) or 0, bound.measure, bound.resource)
        holder = self.holder([bound.owner] if bound.owner else [])
        wanted = amount_of(reason.wanted, bound.measure, bound.resource)
        return (
            f"it asks for {wanted}, but {holder} takes only jobs of "
            f"{'at least' if too_small else 'at most'} {edge} ({bound.name})."
        )


def _soft_consequence(reason: reasons.OverSoftLimit, passers: str) -> Iterator[str]:
    if reason.backfill_off:
        yield "backfill is off, so the soft limit acts as a hard one."
        return
    yield "so it gets no reservation, and only what jobs within their soft limits leave over."
    if reason.passed_by:
        yield f"no weight can move it ahead of {passers}, which it outranks."
    else:
        yield "no weight can move it ahead of them."


def _shorter_walltime(longest: int) -> str:
    if not longest:
        return "no shorter walltime would let it start now."
    minutes = f" ({counted(longest // 60, 'minute')})" if longest < 86_400 and not longest % 60 else ""
    return f"with a walltime of up to {format_duration(longest)}{minutes} it would fit now."


def _written(limit: Limit) -> str:
    if "Mins" in limit.name and limit.hard is not None:  # Slurm's, which are held in seconds
        return f"{limit.name}={limit.hard // 60}"
    soft, hard = (-1 if value is None else value for value in (limit.soft, limit.hard))
    return f"{limit.name}={hard}" if soft == hard else f"{limit.name}={soft},{hard}"


def amount_of(number: int, measure: Measure, resource: str = "") -> str:
    if measure is Measure.WC:
        return "unlimited walltime" if number >= FOREVER else f"{format_duration(number)} of walltime"
    if measure is Measure.GRES_SECONDS:
        return f"{number // 60:,} {resource}-minutes"
    if measure is Measure.GRES and resource:
        return f"{number:,} {resource}"
    return f"{number:,} {_SINGULAR.get(measure, measure) if number == 1 else measure}"
