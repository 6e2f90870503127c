"""Made-up users, each with a few kinds of job that the policy and the cluster would run."""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import attrs

from moabsim.policy.mentions import mentioned
from moabsim.policy.model import Kind, Policy
from moabsim.sim.jobs.shapes import Shape, Ticket
from moabsim.sim.options import Options
from moabsim.sim.simulation import Simulation
from moabsim.times import DAY, HOUR, MINUTE
from moabsim.workload.model import Cluster, Job, Node, Workload

_WALLTIMES = {10 * MINUTE: 4, 30 * MINUTE: 8, HOUR: 14, 2 * HOUR: 12, 4 * HOUR: 16, 8 * HOUR: 12}
_WALLTIMES |= {12 * HOUR: 10, DAY: 14, 2 * DAY: 6, 3 * DAY: 4}
_LONG = (4 * DAY, 7 * DAY, 14 * DAY)  # only for a class that takes nothing shorter
_MOST_NAMED_USERS = 300
_ROUNDS = 16
_WIDEST = 256  # nodes


class Habit(NamedTuple):
    """A kind of job that one user submits again and again."""

    job: Job  # with no id, submit time or runtime
    shape: Shape
    activity: float  # how often, against other habits


@attrs.define
class _User:
    name: str
    activity: float
    classes: list[str]  # one for each habit that is yet to be found
    group: str = ""
    account: str = ""
    settled: bool = False  # the policy has taken a job with that group and account


def habits_for(
    policy: Policy, cluster: Cluster, options: Options, begin: int, rng: random.Random
) -> tuple[list[Habit], list[int]]:
    """With the processors of each node, as the habits' shapes number them.

    Jobs are drawn and put to the scheduler itself, so nothing here knows what a policy may forbid.
    """
    scheduler = Simulation(policy, cluster, Workload((), begin), options)
    draw = _Draw(policy, cluster, rng)
    users, habits = draw.users(), []
    for attempt in range(_ROUNDS):
        for user in users:
            if not user.settled:
                draw.affiliate(user, attempt)
        ladders = [
            (user, name, list(draw.ladder(user, name, attempt))) for user in users for name in user.classes
        ]
        tickets = iter(scheduler.tickets_for([job for _, _, ladder in ladders for job in ladder]))
        for user, name, ladder in ladders:
            judged = list(zip(ladder, islice(tickets, len(ladder)), strict=True))
            if taken := [(job, ticket) for job, ticket in judged if not (ticket.refusal or ticket.hold)]:
                job, ticket = next((pair for pair in taken if not draw.wastes_nodes(*pair)), taken[0])
                habits.append(Habit(job, ticket.shape, user.activity))
                user.classes.remove(name)
                user.settled = True
        if attempt % 4 == 3:  # a class may be closed to this user
            for user in users:
                user.classes = [draw.name(Kind.CLASS) for _ in user.classes]
    return _that_start(habits, policy, cluster, options, begin), scheduler.state.timeline.machine.procs


def _that_start(
    habits: list[Habit], policy: Policy, cluster: Cluster, options: Options, begin: int
) -> list[Habit]:
    """A job may be taken, and yet never find room between standing reservations."""
    if not policy.standing:
        return habits
    jobs = [attrs.evolve(habit.job, id=str(at), submit=begin, runtime=1) for at, habit in enumerate(habits)]
    schedule = Simulation(policy, cluster, Workload(jobs, begin), options).run()
    started = {outcome.job.id for outcome in schedule.outcomes if outcome.start is not None}
    return [habit for at, habit in enumerate(habits) if str(at) in started]


class _Draw:
    def __init__(self, policy: Policy, cluster: Cluster, rng: random.Random) -> None:
        self._policy, self._rng, self._names = policy, rng, mentioned(policy)
        self._nodes = [node for node in cluster.nodes if not node.down]
        self._sizes = [node.procs for node in self._nodes]
        self._alike = Counter(self._sizes)
        self._having = Counter(name for node in self._nodes for name in node.features)
        if not self._names[Kind.CLASS]:
            self._names[Kind.CLASS] = sorted({name for node in self._nodes for name in node.classes})
        self._user_count = min(max(round(sum(self._sizes) ** 0.5), 8), 200)

    def users(self) -> list[_User]:
        """Those that the policy names, and stand-ins who take its defaults. A few do most of the work."""
        rng, named = self._rng, self._names[Kind.USER]
        named = [name for name in named if name != "root"]
        names = rng.sample(named, min(len(named), _MOST_NAMED_USERS))
        if not (names and self._policy.accounting):
            stand_ins = (f"user{number:03}" for number in range(1, self._user_count + 1))
            names += [name for name in stand_ins if name not in named]
        rng.shuffle(names)
        habits = max(3, 40 // len(names))
        users = [
            _User(name, 1 / (rank + 5), [self.name(Kind.CLASS) for _ in range(habits)])
            for rank, name in enumerate(names)
        ]
        for at, name in enumerate(self._names[Kind.CLASS]):  # so that no class goes untried
            users[at % len(users)].classes.append(name)
        return users

    def name(self, kind: Kind) -> str:
        return self._rng.choice(self._names[kind] or [""])

    def affiliate(self, user: _User, attempt: int) -> None:
        rng, slurm = self._rng, self._policy.accounting
        stand_in = f"group{rng.randrange(self._user_count // 4) + 1:02}"
        user.group = (self.name(Kind.GROUP) if rng.random() < 0.75 else "") or stand_in
        if slurm and slurm.users.get(user.name):
            user.account = rng.choice(slurm.users[user.name]).account
        else:
            user.account = "" if attempt % 2 else self.name(Kind.ACCOUNT)

    def ladder(self, user: _User, job_class: str, attempt: int) -> Iterator[Job]:
        """A job as the user would like it, and then ever more modest ones."""
        rng = self._rng
        node = rng.choices(self._nodes, self._sizes)[0]
        nodes, ppn = self._size(node)
        lengths = list(_WALLTIMES) if attempt < _ROUNDS // 2 else [*_WALLTIMES, *_LONG]
        walltime = rng.choices(lengths, [_WALLTIMES.get(each, 10) for each in lengths])[0]
        qos = self.name(Kind.QOS) if rng.random() < (0.5 if attempt % 2 == 0 else 0.2) else ""
        share = rng.choice((0, 0.25, 0.5, 0.5, 0.75, 0.9))
        rare = [name for name in node.features if 1 < self._having[name] < len(self._nodes)]
        features = (rng.choice(rare),) if rare and rng.random() < 0.25 else ()
        gpus = [(name, count) for name, count in node.gres if name in ("gpu", "gpus") and rng.random() < 0.7]

        def job(nodes: int, ppn: int, walltime: int, plain: bool = False) -> Job:
            credentials = user.name, user.group, user.account, qos, job_class
            job = Job("", 0, nodes * ppn, walltime, walltime, *credentials, ppn=ppn, nodes=nodes)
            if not plain:
                job.mem, job.features = int(share * node.mem / node.procs) * job.procs, features
                job.gres = tuple((name, nodes * max(count * ppn // node.procs, 1)) for name, count in gpus)
            return job

        shorter = [walltime, *(each for each in reversed(_WALLTIMES) if each < walltime)]
        for size in dict.fromkeys([(nodes, ppn), (nodes, node.procs), (1, ppn)]):
            yield from (job(*size, each) for each in shorter)
        for size in dict.fromkeys([(1, ppn), (1, 1)]):
            yield from (job(*size, each, plain=True) for each in shorter[::2])

    def _size(self, node: Node) -> tuple[int, int]:
        """Nodes, and processors on each: many serial jobs, some on part of a node, and a few wide ones."""
        draw = self._rng.random()
        if draw < 0.35:
            return 1, 1
        if draw < 0.65 and node.procs > 1:
            return 1, min(self._rng.choice((2, 4, 4, 8, 8, 16)), node.procs)
        alike = self._alike[node.procs]
        widest = min(max(alike // 4, min(alike, 2)), _WIDEST)
        return int((widest + 1) ** self._rng.random()), node.procs

    def wastes_nodes(self, job: Job, ticket: Ticket) -> bool:
        """Where a job gets whole nodes whatever it asks for, users ask for whole nodes."""
        suitable = ticket.shape.suitable
        return job.ppn not in self._alike and all(area & ~suitable.exclusive == 0 for area in suitable.areas)
