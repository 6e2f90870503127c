"""Small, crowded workloads that fit a policy: its credentials, and sizes at the edges of its limits."""

import random
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import count

import attrs

from moabsim.diagnostics import InputError
from moabsim.policy.admission import entitlements, route
from moabsim.policy.mentions import mentioned
from moabsim.policy.model import Credentials, Kind, Measure
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.entitlements import Entitlements, JobSize
from moabsim.policy.submission import credentials_of
from moabsim.source.model import Source
from moabsim.verify.checking import Promise
from moabsim.verify.max_wait import MaxWait
from moabsim.verify.results import asking_for
from moabsim.verify.sketch import Sketch, SketchedJob

MINUTE, HOUR = 60, 3600
MOST_NODES = 4096  # of a made-up cluster
MOST_COPIES = 128  # of one job, to reach a limit on the number of jobs

_MONDAY_MORNING = datetime(2024, 1, 8, 8)
_CREDENTIALS_DRAWN = 3000
_WALLTIMES = (10 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR)
_SUBMISSIONS = (0, 0, 0, MINUTE, 2 * MINUTE, 5 * MINUTE, 20 * MINUTE)
_PLAIN_TRIES = 200  # before any crowd: most promises break on a few jobs, which are quick to shrink
_SMALLEST_JOB = JobSize(procs=1, nodes=1, walltime=0)


def sketches(source: Source, promise: Promise, seed: int) -> Iterator[Sketch]:
    """Without end. Each has a job that the promise covers."""
    rng = random.Random(seed)
    subjects, others = _permitted_credentials(source, promise, rng)
    begin = int(_MONDAY_MORNING.replace(tzinfo=source.zone).timestamp())
    procs = sum(node.procs for node in source.cluster.nodes if not node.down)
    walltimes = [*_WALLTIMES, *([promise.seconds + HOUR] if isinstance(promise, MaxWait) else ())]
    weekly = source.policy.standing or (isinstance(promise, MaxWait) and promise.during)
    for number in count():
        cast = [rng.choice(subjects), *rng.choices(others, k=rng.randint(1, 3))]
        total = procs or _cluster_size(cast, rng)
        draw = _crowd if number >= _PLAIN_TRIES and number % 3 else _jobs_at_edges
        jobs = draw(cast, total, walltimes, rng)
        shift = rng.randrange(7 * 24) * HOUR if weekly else 0
        yield Sketch(tuple(jobs), begin + shift, None if procs else total, *_kind_of_node(cast))


@attrs.frozen
class _Submitter:
    asked: Credentials
    rights: Entitlements

    def limits(self, *measures: Measure) -> list[int]:
        pairs = [(limit.soft, limit.hard) for limit in self.rights.limits if limit.measure in measures]
        return [value for pair in pairs for value in pair if value]

    def within_bounds(self, measure: Measure, amount: int) -> int:
        for bound in self.rights.bounds:
            if bound.measure is measure:
                amount = max(bound.least or 1, min(amount, bound.most or amount))
        return amount


def _permitted_credentials(
    source: Source, promise: Promise, rng: random.Random
) -> tuple[list[_Submitter], list[_Submitter]]:
    """Those that the promise covers, and all."""
    policy, pools = source.policy, _name_pools(source)
    drawn = [Credentials(*map(rng.choice, pools)) for _ in range(_CREDENTIALS_DRAWN)]
    drawn += [asking_for(each, member) for member in promise.members for each in drawn]
    permitted = {
        asked: routed
        for asked in dict.fromkeys(drawn)
        if isinstance(routed := route(policy, asked, _SMALLEST_JOB), Credentials)
    }
    # One way of asking stands for all that end in the same credentials; asking outright is preferred.
    ways = {routed: routed if routed in permitted else asked for asked, routed in permitted.items()}
    everyone = [_Submitter(asked, entitlements(policy, routed)) for routed, asked in ways.items()]
    subjects = [
        each
        for each in everyone
        if promise.covers(each.rights.credentials)
        and all(
            isinstance(route(policy, asking_for(each.asked, member), _SMALLEST_JOB), Credentials)
            for member in promise.members
        )
    ]
    if not subjects:
        wanted = " and ".join("=".join(member) for member in promise.members) or "any job"
        help = "see who is granted what with moabsim show, or give --jobs to lend real credentials"
        raise InputError(f"there is nothing to search: no credentials tried may use {wanted}", help=help)
    return subjects, everyone


def _name_pools(source: Source) -> list[list[str]]:
    """In the order of `Kind`. Stand-ins take the settings of DEFAULT."""
    policy = source.policy
    known = mentioned(policy, map(credentials_of, source.workload.jobs))
    pools = []
    for kind, names in known.items():
        stand_ins = [f"{kind}1", f"{kind}2"]
        if kind is not Kind.QOS and (kind is Kind.USER or (kind, DEFAULT) in policy.credentials):
            pools.append([*names, *stand_ins])
        else:
            pools.append(names if names and kind is Kind.CLASS else [*names, ""])
    return pools


def _cluster_size(cast: Sequence[_Submitter], rng: random.Random) -> int:
    """Small, or just large enough for a limit to matter."""
    limits = [n for each in cast for n in each.limits(Measure.PROC, Measure.NODE, Measure.PE, Measure.JOB)]
    near = [size for limit in limits for size in (limit + 1, 2 * limit) if size <= MOST_NODES]
    least = min(MOST_NODES, cast[0].within_bounds(Measure.PROC, 1))
    return max(least, rng.choice([2, 3, 4, 8, *near]))


def _kind_of_node(cast: Sequence[_Submitter]) -> tuple[tuple[str, ...], str]:
    """The features that any of them needs, and a partition that the first may use."""
    features = {name for each in cast for name in (*each.rights.features, *each.rights.default_features)}
    allowed = cast[0].rights.partitions
    partitions = allowed.value if allowed and DEFAULT not in allowed.value else ()
    return tuple(sorted(features)), next(iter(partitions), "")


def _jobs_at_edges(
    cast: Sequence[_Submitter], total: int, walltimes: Sequence[int], rng: random.Random
) -> list[SketchedJob]:
    subject = cast[0]
    submitters = [subject, *rng.choices([subject, *cast], k=rng.randint(1, 5))]
    edges = [n for each in cast for n in each.limits(Measure.PROC, Measure.NODE, Measure.PE)]
    sizes = [1, 2, total // 2, total, *(n + more for n in edges for more in (0, 1))]
    jobs: list[SketchedJob] = []
    for submitter in submitters:
        rest = [total - job.procs for job in jobs]
        procs = submitter.within_bounds(Measure.PROC, rng.choice([n for n in sizes + rest if 0 < n <= total]))
        walltime = submitter.within_bounds(Measure.WC, rng.choice(walltimes))
        runtime = rng.choice([walltime, walltime, walltime // 2 or 1])
        job = SketchedJob(submitter.asked, rng.choice(_SUBMISSIONS), procs, walltime, runtime)
        counts = [n for n in submitter.limits(Measure.JOB) if n <= MOST_COPIES]
        if counts and len(jobs) < len(submitters) and rng.random() < 1 / 4:
            copies = rng.choice(counts)
            jobs += [attrs.evolve(job, procs=min(procs, total // (copies + 1) or 1))] * copies
        else:
            jobs.append(job)
    rng.shuffle(jobs)
    return jobs


def _crowd(
    cast: Sequence[_Submitter], total: int, walltimes: Sequence[int], rng: random.Random
) -> list[SketchedJob]:
    """Jobs of any size that contend for reservations and backfill, where a higher priority can do harm."""
    room = min(total, max(_cluster_size(cast, rng) for _ in range(3)))
    jobs = []
    if room < total:
        freest = min(cast, key=lambda each: len(each.rights.limits))
        walltime = freest.within_bounds(Measure.WC, 2 * max(walltimes))
        procs = freest.within_bounds(Measure.PROC, total - room)
        jobs.append(SketchedJob(freest.asked, 0, procs, walltime, walltime))
    for submitter in [cast[0], *rng.choices(cast, k=rng.randint(5, 11))]:
        widest = min([room, *submitter.limits(Measure.PROC)])
        procs = submitter.within_bounds(Measure.PROC, rng.randint(1, widest))
        walltime = submitter.within_bounds(Measure.WC, rng.choice(walltimes))
        runtime = walltime // rng.choice([1, 2, 10]) or 1
        jobs.append(SketchedJob(submitter.asked, rng.randrange(5) * MINUTE, procs, walltime, runtime))
    return jobs
