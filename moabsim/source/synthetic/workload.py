"""From `synthetic:85%` to jobs: who submits them, when, and how long they run."""

import random
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from functools import reduce
from itertools import accumulate
from operator import or_
from typing import NamedTuple

import attrs

from moabsim.diagnostics import InputError, Notice
from moabsim.phrases import counted, listed
from moabsim.policy.mentions import mentioned
from moabsim.policy.model import Kind, Policy
from moabsim.sim.options import Options
from moabsim.source.synthetic.habits import Habit, habits_for
from moabsim.source.synthetic.shares import USED, processors_for
from moabsim.times import DAY, HOUR, format_instant, parse_instant, zone_named
from moabsim.workload import limits
from moabsim.workload.model import Cluster, Job, Workload

_MONDAY = "2024-01-08"
_DAYS = (28, 14, 7, 3, 1)
_ENOUGH_JOBS = 12_000  # the longest of those periods is taken that stays within this
_MOST_DAYS, _MOST_LOAD = 3_660, 10
_LARGEST_BURST = 50
_HELP = "write a load such as synthetic:85%, or synthetic:85%,seed=2,days=7"


class _Spec(NamedTuple):
    load: float
    seed: int
    days: int  # 0: as many as give a fair number of jobs


def synthetic_workload(
    text: str,
    policy: Policy,
    cluster: Cluster,
    options: Options,
    *,
    since: str | None = None,
    until: str | None = None,
) -> Workload:
    """The same arguments always give the same jobs. `since` and `until` set their days."""
    spec, zone = _spec(text), zone_named(options.timezone)
    up = tuple(node for node in cluster.nodes if not node.down)
    if not up:
        raise InputError(
            "made-up jobs need a cluster to fit", help="give --nodes FILE, or a size such as 256x16"
        )
    begin, rng = parse_instant(since or _MONDAY, zone), random.Random(spec.seed)
    if 0 < begin < 10**8:  # such as 20240318
        raise InputError(f"{since} would be read as epoch seconds", help="write a date such as 2024-03-18")
    habits, procs = habits_for(policy, Cluster(up, cluster.gres, named=cluster.named), options, begin, rng)
    if not habits:
        raise InputError(
            "no job could be made up that this policy would run on this cluster",
            help="its classes may need features or hosts that only the real node list has; "
            "'moabsim explain --try' says why a job is refused",
        )
    reached = reduce(or_, (area for habit in habits for area in habit.shape.suitable.areas))
    usable = sum(size for node, size in enumerate(procs) if reached >> node & 1)
    busy = processors_for(habits, procs, spec.load, spec.load * usable)
    rate = sum(
        each / (USED * habit.job.procs * habit.job.walltime) for habit, each in zip(habits, busy, strict=True)
    )
    days = spec.days or next((days for days in _DAYS if rate * days * DAY <= _ENOUGH_JOBS), 1)
    length = parse_instant(until, zone) - begin if until else days * DAY
    if not HOUR <= length <= _MOST_DAYS * DAY:
        raise InputError(
            "made-up jobs need a period of an hour to ten years", help="give --since with --until"
        )
    if rate * length > limits.MAX_JOBS:
        raise InputError(
            f"{text} gives more than the limit of {limits.MAX_JOBS:,} jobs", help="give fewer days"
        )
    jobs = sorted(_jobs(habits, busy, _Arrivals(begin, length, zone, rng), rng), key=lambda job: job.submit)
    for number, job in enumerate(jobs, 1):
        job.id = str(number)
    whole = "the processors" if usable == sum(procs) else f"the {usable:,} processors that are open to them"
    notice = Notice(
        "jobs-made-up",
        f"The jobs are made up ({text}): {counted(len(jobs), 'job')} of "
        f"{counted(len({job.user for job in jobs}), 'user')}, in {counted(round(length / DAY) or 1, 'day')} "
        f"from {format_instant(begin, zone)[:10]}, use {spec.load:.0%} of {whole}. They show how the "
        "policy acts, and not what this site's waits will be.",
    )
    used = {habit.shape.credentials.job_class for habit in habits} | {habit.job.job_class for habit in habits}
    if unused := [name for name in mentioned(policy)[Kind.CLASS] if name not in used]:
        message = f"{notice.message} No job was found that would run in class {listed(unused)}."
        notice = attrs.evolve(notice, message=message)
    return Workload(
        jobs,
        timezone=options.timezone,
        notices=(notice,),
        records=len(jobs),
        covers=(begin, begin + length),
        made_up=True,
    )


def _spec(text: str) -> _Spec:
    found = re.fullmatch(
        r"synthetic(?::(\d{1,9}(?:\.\d+)?)(%?))?((?:[,:](?:seed|days)=\d{1,18})*)", text.replace(" ", "")
    )
    if not found:
        raise InputError(f"{text!r} is not understood", help=_HELP)
    load = float(found[1]) / (100 if found[2] else 1) if found[1] else 0.85
    further = {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", found[3])}
    if not 0 < load <= _MOST_LOAD or not 0 < further.get("days", 1) <= _MOST_DAYS:
        message = f"{text} is outside the limits: a load up to {_MOST_LOAD:.0%}, and 1 to {_MOST_DAYS:,} days"
        raise InputError(message, help=_HELP)
    return _Spec(load, further.get("seed", 1), further.get("days", 0))


class _Arrivals:
    """More by day than by night, and more on weekdays."""

    def __init__(self, begin: int, length: int, zone: tzinfo, rng: random.Random) -> None:
        self.length, self._rng, self.end = length, rng, begin + length
        self._hours = range(begin, self.end, HOUR)
        moments = (datetime.fromtimestamp(hour, zone) for hour in self._hours)
        self._weights = list(
            accumulate(
                (1 if 8 <= each.hour < 20 else 0.4) * (1 if each.weekday() < 5 else 0.5) for each in moments
            )
        )

    def draw(self) -> int:
        return self._rng.choices(self._hours, cum_weights=self._weights)[0] + self._rng.randrange(HOUR)


def _jobs(
    habits: Sequence[Habit], busy: Sequence[float], arrivals: _Arrivals, rng: random.Random
) -> Iterator[Job]:
    """The largest first: what one habit's last job takes beyond its share comes off the next."""
    due = 0.0
    for habit, procs in sorted(
        zip(habits, busy, strict=True), key=lambda pair: -pair[0].job.procs * pair[0].job.walltime
    ):
        job = habit.job
        due += procs * arrivals.length
        # A burst past a limit on submitted jobs would be turned away.
        largest = min([_LARGEST_BURST, *(max(test.allowed // 4, 1) for test in habit.shape.limits.submitted)])
        while due > USED * job.procs * job.walltime / 2:
            first, usual = arrivals.draw(), rng.betavariate(1.2, 1.3)
            for place in range(min(int(rng.paretovariate(1.2 if job.nodes == 1 else 2.5)), largest)):
                fraction = 0.01 if rng.random() < 0.08 else usual * rng.lognormvariate(0, 0.25)  # some crash
                runtime = min(max(round(fraction * job.walltime), 10), job.walltime, int(due // job.procs))
                if runtime < 10:
                    break
                due -= runtime * job.procs
                yield attrs.evolve(job, submit=min(first + place, arrivals.end - 1), runtime=runtime)
