"""Torque's side of a submission: which queue takes the job, before the scheduler sees it."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

import attrs

from moabsim.catalog.spelling import did_you_mean, nearest
from moabsim.diagnostics import InputError, Span
from moabsim.policy.model import Credentials, JobLimit, Kind, Measure
from moabsim.policy.model.entitlements import Ground, JobSize, Refusal, broken_bound
from moabsim.policy.model.queues import DefaultSize, Queues, TorqueQueue
from moabsim.times import format_hours

MAX_HOPS = 100


class Progress(IntEnum):
    """How far the input shows a job to have come. Today's queues do not undo that."""

    NEW = 0
    ACCEPTED = 1
    STARTED = 2


class Routed(NamedTuple):
    queue: TorqueQueue | None  # None: it stays in the class that it names
    refusal: Refusal | None = None
    passed_on: bool = False


def enqueue(
    queues: Queues, asked: Credentials, size: JobSize, progress: Progress, full: Iterable[str] = ()
) -> Routed:
    """The bounds of the queue that it ends in are left to be tested with those of the class."""
    name = _submitted_to(queues, asked.job_class)
    queue = queues.by_name.get(name)
    if queue is None:
        return Routed(None, None if progress else _no_such_queue(queues, name, named=bool(asked.job_class)))
    routed = _Router(queues, asked, size, progress, set(full)).submit(queue)
    if progress and not asked.job_class and (routed.refusal or _outside_bounds(queue, size)):
        return Routed(None)  # it was in some queue, and this cannot have been the one
    return routed


def routing_walltime(queues: Queues, name: str) -> int:
    """What a routing queue fills in for a job that asks for none, before it picks a destination."""
    queue = queues.by_name.get(_submitted_to(queues, name))
    default = queue.as_class.default_walltime if queue and queue.routes.value else None
    return default.value if default else 0


def default_size(queues: Queues, asked: Credentials, walltime: int, mem: int) -> DefaultSize | None:
    """For a job that asks for none: that of the queue it is sent to, or else of the one it is routed to."""
    first = queues.by_name.get(_submitted_to(queues, asked.job_class))
    if first and first.default_size:
        return first.default_size.value
    size = JobSize(0, 0, walltime or routing_walltime(queues, asked.job_class), mem)
    last = enqueue(queues, asked, size, Progress.ACCEPTED).queue
    return last.default_size.value if last and last.default_size else None


def _submitted_to(queues: Queues, name: str) -> str:
    return name or (queues.default.value if queues.default else "")


def _no_such_queue(queues: Queues, name: str, *, named: bool) -> Refusal | None:
    if named:
        hint = did_you_mean(nearest(name, queues.by_name))
        message = f"Torque has no queue {name}" + (f" ({hint})" if hint else "")
        return Refusal(message, Span(queues.file), Ground.NO_QUEUE)
    if queues.default is None:
        return None
    lack = f"the default_queue, {name}, does not exist" if name else "the server has no default_queue"
    return Refusal(f"the job names no queue, and {lack}", queues.default.span, Ground.NO_QUEUE)


@attrs.define
class _Router:
    queues: Queues
    asked: Credentials
    size: JobSize
    progress: Progress
    tried: set[str]

    def submit(self, queue: TorqueQueue) -> Routed:
        users = self.queues.users
        if users and not _admits(users.value, self.asked.user):
            message = f"the server's acl_users does not admit user {self.asked.user}"
            return Routed(queue, Refusal(message, users.span, Ground.QUEUE_ACCESS))
        if not self.progress and queue.from_route_only.value:
            message = f"queue {queue.name} takes jobs only from a routing queue"
            return Routed(queue, Refusal(message, queue.from_route_only.span, Ground.QUEUE_ACCESS))
        if not self.progress and not queue.enabled.value:
            message = f"queue {queue.name} is not enabled, so it takes no new jobs"
            return Routed(queue, Refusal(message, queue.enabled.span or queue.span, Ground.QUEUE_CLOSED))
        if refusal := self._shut_out(queue) or (queue.routes.value and _outside_bounds(queue, self.size)):
            return Routed(queue, refusal)
        return self._enter(queue)

    def _enter(self, queue: TorqueQueue, hops: int = 0) -> Routed:
        if hops > MAX_HOPS:
            raise InputError(f"a route passes through more than the limit of {MAX_HOPS} queues", queue.span)
        self.tried.add(queue.name)
        routed = self._pass_on(queue, hops) if queue.routes.value else Routed(queue)
        if (
            queue.started.value
            or self.progress is Progress.STARTED
            or (routed.refusal and routed.refusal.rejects)
        ):
            return routed
        what = "moves on" if queue.routes.value else "starts"
        message = f"queue {queue.name} is not started, so none of its jobs {what}"
        return Routed(
            queue, Refusal(message, queue.started.span or queue.span, Ground.QUEUE_STOPPED, rejects=False)
        )

    def _pass_on(self, queue: TorqueQueue, hops: int) -> Routed:
        whys, closed = [], None
        for name in queue.destinations.value:
            there = self.queues.by_name.get(name.partition("@")[0])
            if there is None or there.name in self.tried:
                whys.append(f"queue {name} {'has been tried' if there else 'does not exist'}")
            elif refusal := self._shut_out(there) or _outside_bounds(there, self.size):
                whys.append(refusal.message)
            elif not there.enabled.value and self.progress is not Progress.STARTED:
                closed = closed or there
            elif (routed := self._enter(there, hops + 1)).refusal and routed.refusal.rejects:
                whys.append(f"queue {name} has no destination for it")
            else:
                return routed._replace(passed_on=True)
        if closed:
            message = f"queue {queue.name} would pass the job on to queue {closed.name}, which is not enabled"
            return Routed(
                queue, Refusal(message, closed.enabled.span or closed.span, Ground.QUEUE_CLOSED, False)
            )
        message = f"no destination of queue {queue.name} takes the job: {'; '.join(whys) or 'it has none'}"
        return Routed(queue, Refusal(message, queue.destinations.span or queue.span, Ground.NO_QUEUE))

    def _shut_out(self, queue: TorqueQueue) -> Refusal | None:
        names = {Kind.USER: self.asked.user, Kind.GROUP: self.asked.group}
        failed = [kind for kind, listed in queue.access.items() if not _admits(listed.value, names[kind])]
        if not failed or (queue.either_list.value and len(failed) < len(queue.access)):
            return None
        kind = failed[0]
        message = f"acl_{kind}s of queue {queue.name} does not admit {kind} {names[kind]}"
        return Refusal(message, queue.access[kind].span, Ground.QUEUE_ACCESS)


def _admits(entries: Sequence[str], name: str) -> bool:
    """A job whose input lacks the name passes. Where the list only denies, so does everybody else."""
    listed = [(entry.startswith("-"), entry.lstrip("+-").partition("@")[0]) for entry in entries]
    for wanted in ((name,), ("*", "")):
        if verdicts := [not denies for denies, each in listed if each in wanted]:
            return all(verdicts) or not name
    return not name or all(denies for denies, _ in listed)


def _outside_bounds(queue: TorqueQueue, size: JobSize) -> Refusal | None:
    """A job that gives no walltime is judged by the queue's default."""
    if not size.walltime and (default := queue.as_class.default_walltime):
        size = attrs.evolve(size, walltime=default.value)
    if not (broken := broken_bound(queue.as_class.bounds.values(), size)):
        return None
    bound, wanted = broken
    allowed = _amount(bound, bound.most or bound.least or 0)
    message = (
        f"queue {queue.name} has {bound.name} = {allowed}, and the job asks for {_amount(bound, wanted)}"
    )
    return Refusal(message, bound.span, Ground.QUEUE_BOUND)


def _amount(bound: JobLimit, amount: int) -> str:
    if bound.measure is Measure.WC:
        return format_hours(amount)
    return f"{amount}mb" if bound.measure is Measure.MEM else str(amount)
