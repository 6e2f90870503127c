"""Cases to work out on paper. Times are minutes from the start of a Monday, with a poll every minute."""

from moabsim.workload.model import Cluster, Job, Node
from tests.sim.scenarios import Case

MONDAY = 1704672000


def job(name, at=0, procs=1, asks=60, runs=None, user="ann", job_class="batch", **more):
    return Job(
        name, MONDAY + at * 60, procs, asks * 60, (runs or asks) * 60, user, job_class=job_class, **more
    )


def nodes(*sizes, **more):
    """n1, n2 and so on. Unless the policy says otherwise, the last is used first."""
    return [Node(f"n{number}", procs, **more) for number, procs in enumerate(sizes, 1)]


def simulation(policy, cluster, *jobs, **options):
    case = Case(["RMPOLLINTERVAL 60", policy], Cluster(tuple(cluster)), list(jobs))
    return case.simulation(**options)


def minutes(instant):
    return None if instant is None else (instant - MONDAY) / 60


def starts(*case, **options):
    """In the order of submission."""
    return [minutes(outcome.start) for outcome in simulation(*case, **options).run().outcomes]


def spans(*case, **options):
    return [(minutes(o.start), minutes(o.end)) for o in simulation(*case, **options).run().outcomes]


def hosts(*case, **options):
    schedule = simulation(*case, **options).run()
    return [" ".join(sorted(schedule.nodes_of(outcome))) for outcome in schedule.outcomes]


def priorities(*case, at, **options):
    watched = simulation(*case, watch=frozenset(), **options)
    watched.run_until(MONDAY + at * 60)
    return {status.job.id: status.priority.total for status in watched.statuses()}
