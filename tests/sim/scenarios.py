"""Seeded random policies, clusters and workloads, small and crowded enough that the rules interact."""

import functools
import random
from typing import NamedTuple

import attrs

from moabsim.policy.dialect import MOAB
from moabsim.policy.read.loading import read_policy
from moabsim.sim.options import Options
from moabsim.sim.simulation import Simulation
from moabsim.workload.model import Cluster, Job, Node, Workload

MONDAY_EVENING = 1704740400  # 19:00 UTC, so that runs cross midnight

_read = functools.lru_cache(maxsize=4)(read_policy)  # a test runs one policy several times


class Case(NamedTuple):
    lines: list[str]
    cluster: Cluster
    jobs: list[Job]

    def policy(self, dialect=MOAB):
        return _read("\n".join(self.lines), "moab.cfg", dialect)

    def simulation(self, dialect=MOAB, **options):
        return Simulation(
            self.policy(dialect), self.cluster, Workload(self.jobs), Options(**{"on_grid": True} | options)
        )


def times(schedule):
    return {outcome.job.id: (outcome.start, outcome.end) for outcome in schedule.outcomes}


def plain_case(seed, jobs=30):
    """Uses only what the literal rules cover."""
    rng = random.Random(seed)
    sizes = rng.choice([[1], [4], [4], [8], [2, 4, 8]])
    nodes = [
        Node(f"n{i}", rng.choice(sizes), rng.choice([2000, 3000, 4096, 9000, 16000]), ("fast",) * (i % 2))
        for i in range(rng.randint(2, 6))
    ]
    shapes = [_shape(rng, nodes) for _ in range(rng.choice([2, 5, 30]))]
    users = rng.choice([1, 2, 4])
    submit, listed = MONDAY_EVENING, []
    for number in range(jobs):
        submit += rng.choice([0, 0, 7, 60, 200, 900])
        procs, ppn, walltime, features, qos = rng.choice(shapes)
        runtime = rng.choice([walltime, rng.randint(1, walltime), rng.randint(1, walltime), walltime + 700])
        user = rng.randrange(users)
        credentials = (f"u{user}", f"g{user % 2}", "a", qos, "batch")
        listed.append(
            Job(f"j{number}", submit, procs, walltime, runtime, *credentials, ppn, features=features)
        )
    return Case(_policy_lines(rng, sum(node.procs for node in nodes)), Cluster(tuple(nodes)), listed)


def _shape(rng, nodes):
    features = ("fast",) if rng.random() < 0.15 else ()
    suitable = [node.procs for node in nodes if set(features) <= set(node.features)]
    ppn = rng.choice([0, 0, rng.randint(1, max(suitable))])
    chunks = sum(procs // (ppn or 1) for procs in suitable)
    procs = (ppn or 1) * rng.choice([1, rng.randint(1, chunks), rng.randint(1, -(-chunks // 2))])
    return procs, ppn, rng.choice([90, 600, 1000, 1800, 3600]), features, rng.choice(["lo", "lo", "hi"])


def _policy_lines(rng, total):
    half = -(-total // 2)
    choices = [
        ["BACKFILLPOLICY NONE", "BACKFILLPOLICY BESTFIT", "BACKFILLPOLICY BESTFIT\nBACKFILLMETRIC SECONDS"],
        ["RESERVATIONDEPTH 2", "RESERVATIONDEPTH 4", "RESERVATIONDEPTH 0", "RESERVATIONPOLICY NEVER"],
        ["BACKFILLDEPTH 1", "BACKFILLDEPTH 3"],
        ["NODEALLOCATIONPOLICY MINRESOURCE", "NODEALLOCATIONPOLICY FIRSTAVAILABLE"],
        ["NODEACCESSPOLICY SINGLEJOB"],
        ["QOSWEIGHT 1\nQOSCFG[hi] PRIORITY=20", "USERWEIGHT 2\nUSERCFG[u1] PRIORITY=-9"],
        ["XFACTORWEIGHT 7", "BYPASSWEIGHT 5", "QUEUETIMEWEIGHT -2", "QUEUETIMEWEIGHT 10", "QUEUETIMECAP 15"],
        ["PROCWEIGHT 3", "PROCWEIGHT 4\nRESCAP 10", "ENABLENEGJOBPRIORITY TRUE\nREJECTNEGPRIOJOBS FALSE"],
        ["SPVIOLATIONWEIGHT -20", "SPVIOLATIONWEIGHT -5"],
        ["USERCFG[DEFAULT] MAXJOB=2", "USERCFG[DEFAULT] MAXJOB=1,3", "GROUPCFG[DEFAULT] MAXJOB=2,-1"],
        [f"QOSCFG[hi] MAXPROC={half},{total}", f"USERCFG[DEFAULT] MAXPROC={half}"],
        [f"GROUPCFG[g0] MAXPS={total * 900}", f"GROUPCFG[g0] MAXPS={total * 600},{total * 3600}"],
        ["USERCFG[DEFAULT] MAXIJOB=2", "USERCFG[DEFAULT] MAXIJOB=1,3", f"QOSCFG[lo] MAXIPROC={total}"],
        ["JOBPRIOACCRUALPOLICY ALWAYS", "JOBPRIOACCRUALPOLICY QUEUEPOLICY"],
        ["JOBMAXOVERRUN 0", "JOBMAXOVERRUN 00:02:00"],
        [
            "FSPOLICY DEDICATEDPS\nFSINTERVAL 00:30:00\nFSDEPTH 3\nFSDECAY 0.5\nFSUSERWEIGHT 1\n"
            f"USERCFG[DEFAULT] FSTARGET=30.37{kind}"
            for kind in ("", "+", "-")
        ],
        [
            "SRCFG[r] HOSTLIST=n1 PERIOD=INFINITY QOSLIST=hi",
            "SRCFG[r] HOSTLIST=n0,n1 STARTTIME=20:00:00 ENDTIME=21:10:30 USERLIST=u0",
            "SRCFG[r] HOSTLIST=ALL STARTTIME=00:00:00 ENDTIME=01:00:00 GROUPLIST=g1",
        ],
    ]
    eagerness = rng.choice([0.1, 0.3, 0.5])
    chosen = [rng.choice(group) for group in choices if rng.random() < eagerness]
    return ["RMPOLLINTERVAL 60", "SYSCFG QLIST=lo,hi", *"\n".join(chosen).splitlines()]


def rich_case(seed, jobs=40):
    """A plain case, with memory, generic resources, node rules and preemption on top."""
    plain, rng = plain_case(seed, jobs), random.Random(-seed)
    nodes = tuple(
        attrs.evolve(node, gres=(("gpu", 2),) * (number % 2 == 0))
        for number, node in enumerate(plain.cluster.nodes)
    )
    listed = [
        attrs.evolve(
            job,
            mem=job.procs * rng.choice([0, 0, 400, 1500]),
            gres=rng.choice([(), (), (), (("licence", 1),), (("gpu", 1),) * (job.procs == 1)]),
        )
        for job in plain.jobs
    ]
    choices = [
        [
            f"PREEMPTPOLICY {policy}\nQOSWEIGHT 1\nQOSCFG[hi] PRIORITY=500 QFLAGS=PREEMPTOR\n"
            "QOSCFG[lo] QFLAGS=PREEMPTEE JOBFLAGS=RESTARTABLE,SUSPENDABLE"
            for policy in ("REQUEUE", "CANCEL", "SUSPEND")
        ],
        ["NODEACCESSPOLICY SINGLEUSER", "NODECFG[n0] MAXJOB=1"],
        ["RESERVATIONPOLICY HIGHEST"],
        ["NODEALLOCATIONPOLICY PRIORITY\nNODECFG[DEFAULT] PRIORITYF='-APROCS'"],
        ["USERCFG[u0] MAXNODE=2"],
    ]
    chosen = [rng.choice(group) for group in choices if rng.random() < 0.4]
    lines = [*plain.lines, "NODECFG[GLOBAL] GRES=licence:2", *"\n".join(chosen).splitlines()]
    return Case(lines, Cluster(nodes), listed)


def _busy_case(rng, lines, jobs, users):
    """More work than three or four nodes can do, in jobs that share them and mostly end early."""
    nodes = tuple(Node(f"n{i}", rng.choice([4, 4, 6]), 8000) for i in range(rng.randint(3, 4)))
    submit, listed = MONDAY_EVENING, []
    for number in range(jobs):
        submit += rng.choice([0, 0, 60, 120])
        procs, ppn = rng.choice([(1, 0), (1, 0), (2, 0), (2, 2), (3, 3), (5, 0), (6, 2), (7, 0), (9, 3)])
        walltime = rng.choice([120, 300, 600, 1500])
        runtime = rng.choice([walltime, rng.randint(1, walltime)])
        credentials = (f"u{rng.randrange(users)}", "g0", "a", rng.choice(["lo", "lo", "hi"]), "batch")
        listed.append(Job(f"j{number}", submit, procs, walltime, runtime, *credentials, ppn))
    return Case(["RMPOLLINTERVAL 60", "SYSCFG QLIST=lo,hi", *lines], Cluster(nodes), listed)


def packed_case(seed):
    """First come, first served, with several reservations on shared nodes."""
    rng = random.Random(seed)
    return _busy_case(rng, [f"RESERVATIONDEPTH {rng.choice([1, 2, 3, 6])}"], 24, users=1)


def drifting_case(seed):
    """A long queue in which jobs overtake one another while they wait."""
    rng = random.Random(seed)
    lines = [
        f"FSPOLICY DEDICATEDPS\nFSINTERVAL {rng.choice([600, 7200])}\nFSDEPTH 2\nFSDECAY 0.5",
        f"USERCFG[DEFAULT] FSTARGET=25.37\nFSUSERWEIGHT {rng.choice([0, 3, 40])}",
        f"XFACTORWEIGHT {rng.choice([0, 30])}\nQOSCFG[hi] QTWEIGHT={rng.choice([0, 20])}",
        "QOSWEIGHT 1\nQOSCFG[lo] PRIORITY=5100\nQOSCFG[hi] PRIORITY=5000",
    ]
    return _busy_case(rng, lines, 24, users=4)


def tangled_case(seed):
    """A packed case with rules that are beyond the literal ones, and bear on where reservations go."""
    packed, rng = packed_case(seed), random.Random(-seed)
    choices = [
        [f"NODEALLOCATIONPOLICY PRIORITY\nNODECFG[DEFAULT] PRIORITYF='{f}'" for f in ("APROCS", "-APROCS")],
        ["RESERVATIONDEPTH[big] 1\nRESERVATIONQOSLIST[big] hi", "QOSCFG[hi] QFLAGS=RESERVEALWAYS"],
        ["SRCFG[r] TASKCOUNT=3 RESOURCES=PROCS:1 PERIOD=INFINITY QOSLIST=hi"],
        ["RESERVATIONPOLICY HIGHEST", "NODECFG[DEFAULT] MAXJOB=2", "QOSCFG[hi] QFLAGS=DEDICATED"],
    ]
    chosen = [rng.choice(group) for group in choices if rng.random() < 0.4]
    return packed._replace(lines=[*packed.lines, *chosen])
