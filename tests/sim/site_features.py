"""Adds to a seeded case what a site has besides its policy: events, dependencies and rarer requests."""

import attrs

from moabsim.workload.model import After, Conditions, Dependency, EventKind, Needs, Part, SiteEvent
from tests.sim.scenarios import MONDAY_EVENING


def with_site_features(case, rng, share=0.4):
    for feature in (_events, _conditions, _requests, _node_sets, _rollback):
        if rng.random() < share:
            case = feature(case, rng)
    return case


def _events(case, rng):
    names, events = [node.name for node in case.cluster.nodes], []
    for _ in range(rng.randint(1, 3)):
        start = MONDAY_EVENING + rng.randrange(6000)
        event = SiteEvent(rng.choice(list(EventKind)), start, start + rng.randrange(1, 4000))
        if rng.random() < 0.7:
            event = attrs.evolve(event, nodes=tuple(rng.sample(names, rng.randint(1, 2))))
        if event.kind is EventKind.RESERVATION:
            event = attrs.evolve(
                event,
                announced=rng.choice([None, start - rng.randrange(2000)]),
                users=rng.choice([(), ("u0",)]),
                procs=rng.choice([0, 0, 3]),
            )
        events.append(event)
    return case._replace(cluster=attrs.evolve(case.cluster, events=tuple(events)))


def _conditions(case, rng):
    def conditions(place, job):
        others = [each.id for each in case.jobs[max(0, place - 5) : place + 2]]
        return rng.choice(
            [
                Conditions(
                    tuple(Dependency(rng.choice(list(After)), name) for name in rng.sample(others, 2)),
                    any_one=True,
                ),
                Conditions((Dependency(rng.choice([After.START, After.END]), rng.choice(others)),)),
                Conditions(earliest=job.submit + rng.randrange(-100, 2000)),
                Conditions(array="array", throttle=2),
                Conditions(deleted=job.submit + rng.randrange(2000)),
                Conditions(together=f"group{place // 8}"),
            ]
        )

    jobs = [
        attrs.evolve(job, conditions=conditions(place, job)) if rng.random() < 0.5 else job
        for place, job in enumerate(case.jobs)
    ]
    return case._replace(jobs=jobs)


def _requests(case, rng):
    names = [node.name for node in case.cluster.nodes]

    def needs(job):
        first = Part(1, 1, host=rng.choice(["", *names]))
        return rng.choice(
            [
                Needs((first, Part(job.procs - 1))) if job.procs > 1 else Needs(hosts=(rng.choice(names),)),
                Needs(with_hosts=(rng.choice(names),)),
                Needs(not_hosts=(rng.choice(names),)),
                Needs(access=rng.choice(["SINGLEJOB", "SINGLEUSER"])),
            ]
        )

    return case._replace(
        jobs=[attrs.evolve(job, needs=needs(job)) if rng.random() < 0.4 else job for job in case.jobs]
    )


def _node_sets(case, rng):
    lines = [f"NODECFG[{node.name}] FEATURES={rng.choice('ab')}" for node in case.cluster.nodes]
    lines += [
        "NODESETATTRIBUTE FEATURE\nNODESETLIST a b",
        f"NODESETPOLICY {rng.choice(['ONEOF', 'ONEOF', 'FIRSTOF'])}",
        rng.choice(["", "NODESETISOPTIONAL FALSE", "NODESETDELAY 00:10:00"]),
        rng.choice(["", "NODESETPRIORITYTYPE BESTFIT", "NODESETPRIORITYTYPE WORSTFIT"]),
    ]
    return case._replace(lines=[*case.lines, *lines])


def _rollback(case, rng):
    hours = rng.choice(["PERIOD=INFINITY", "STARTTIME=19:40:00 ENDTIME=21:00:00"])
    line = f"SRCFG[roll] HOSTLIST=n1 {hours} USERLIST=u0 ROLLBACKOFFSET=00:12:00"
    return case._replace(lines=[*case.lines, line])
