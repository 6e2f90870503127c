"""Seeded cases that mix every feature of the engine, for setting shortcuts against the plain rules."""

import random

import attrs

from moabsim.sim.events import ImposedStart, NodesGo, Release, Withdrawal
from moabsim.sim.options import Options
from moabsim.sim.simulation import Simulation
from moabsim.workload.model import Workload
from tests.sim.scenarios import MONDAY_EVENING, drifting_case, plain_case, rich_case, tangled_case
from tests.sim.site_features import with_site_features

FURTHER_LINES = [
    ["JOBAGGREGATIONTIME 00:00:20", "RMPOLLINTERVAL 15,60", "RMPOLLINTERVAL 45"],
    ["USERCFG[DEFAULT] MAXIJOB=3", "GROUPCFG[DEFAULT] MAXIJOB=2,4", "USERCFG[DEFAULT] MAXIPROC=9"],
    ["USERCFG[DEFAULT] MAXPS=9000,20000", "USERCFG[DEFAULT] MAXPROC=4,12", "USERCFG[u0] MAXNODE=2,3"],
    ["RESERVATIONDEPTH 3", "RESERVATIONDEPTH[big] 2\nRESERVATIONQOSLIST[big] hi"],
    ["RESERVATIONPOLICY HIGHEST", "BACKFILLDEPTH 2", "BACKFILLPOLICY PREEMPT", "QOSCFG[hi] QFLAGS=NOBF"],
    ["BACKFILLPOLICY NONE", "BYPASSWEIGHT 20", "PROCWEIGHT 40", "RESWEIGHT 1\nPSWEIGHT 1", "BACKFILLDEPTH 5"],
    ["SPVIOLATIONWEIGHT -30", "XFACTORWEIGHT 50", "FSPPUWEIGHT -3", "STARTCOUNTWEIGHT 40"],
    ["JOBPRIOACCRUALPOLICY QUEUEPOLICY", "JOBPRIOACCRUALPOLICY FULLPOLICY"],
    [
        "SRCFG[p] TASKCOUNT=2 RESOURCES=PROCS:1;MEM:900 PERIOD=INFINITY QOSLIST=hi",
        "SRCFG[p] HOSTLIST=n0 STARTTIME=19:30:00 ENDTIME=21:00:00 MAXTIME=00:10:00",
        "SRCFG[p] HOSTLIST=n1 PERIOD=INFINITY USERLIST=u0 OWNER=USER:u0 FLAGS=OWNERPREEMPT",
    ],
    [
        "QOSWEIGHT 1\nQOSCFG[hi] PRIORITY=30 QFLAGS=PREEMPTOR\nQOSCFG[lo] QFLAGS=PREEMPTEE",
        "QOSWEIGHT 1\nQOSCFG[hi] PRIORITY=9000 QFLAGS=PREEMPTOR\nQOSCFG[lo] JOBFLAGS=PREEMPTSPV MAXJOB=1,9",
    ],
    ["NODEACCESSPOLICY SINGLEUSER", "NODEACCESSPOLICY UNIQUEUSER", "JOBNODEMATCHPOLICY EXACTNODE"],
    [
        "ENABLENEGJOBPRIORITY TRUE\nREJECTNEGPRIOJOBS TRUE\nUSERWEIGHT 1\nUSERCFG[u1] PRIORITY=-25",
        "FSPOLICY DEDICATEDPS\nFSINTERVAL 600\nFSDEPTH 2\nUSERCFG[u0] FSTARGET=40000^",
        "FSPOLICY DEDICATEDPS\nFSINTERVAL 1800\nFSDEPTH 2\nUSERCFG[DEFAULT] FSTARGET=45%",
    ],
    [
        "NODECFG[DEFAULT] MAXJOBPERGROUP=2",
        "NODECFG[DEFAULT] MAXPE=6",
        "NODECFG[n0] POOL=p MAXJOB=2\nNODECFG[n1] POOL=p MAXJOB=3",
        "CLASSCFG[DEFAULT] MAXPROCPERNODE=3",
        "BACKFILLPOLICY FIRSTFIT\nBFCHUNKSIZE 4\nBFCHUNKDURATION 00:05:00",
    ],
    [
        "FSPOLICY DEDICATEDPS\nFSINTERVAL 900\nFSUSERWEIGHT 3\nFSACCOUNTWEIGHT 2\nFSTREE[u1] SHARES=3\n"
        "FSTREE[root] MEMBERLIST=a,user:u2\nFSTREE[a] SHARES=2 MAXJOB=3,5 MEMBERLIST=user:u0,user:u1",
        "FSPOLICY SDEDICATEDPES\nFSUSERWEIGHT 5\nUSERCFG[DEFAULT] FSTARGET=30\nNODECFG[n1] SPEED=4",
    ],
    [
        "USAGEPERCENTWEIGHT -1\nATTRSTATEWEIGHT 1\nJOBPRIOF STATE[Running]=60",
        "NODETOJOBATTRMAP fast\nATTRATTRWEIGHT 1\nJOBPRIOF ATTR[fast]=20",
        "JOBCFG[a] TASKS=4\nJOBCFG[b] FLAGS=ignpolicies PRIORITY=9\nJOBMATCHCFG[m] JMIN=a JSET=b",
    ],
]


def mixed_case(seed, dialect, **options):
    """A simulation, ready to run. Its jobs count as a log, so that dialect maui can schedule on events."""
    rng = random.Random(f"mixed {seed}")
    case = rng.choice([plain_case, rich_case, rich_case, tangled_case, drifting_case])(seed)
    eagerness = rng.choice([0, 0.15, 0.3])
    lines = [rng.choice(group) for group in FURTHER_LINES if rng.random() < eagerness]
    case = case._replace(lines=[*case.lines, *lines])
    if (site := random.Random(f"site {seed}")).random() < 0.4:
        case = with_site_features(case, site)
    jobs, events = list(case.jobs), []
    if rng.random() < 0.3:
        events = _events(rng, jobs, case.cluster.nodes)
    if (listing := random.Random(f"listing {seed}")).random() < 0.1:
        jobs = [attrs.evolve(job, uncounted=listing.choice([0, 0, 40])) for job in jobs]
    late = jobs.pop(len(jobs) // 2) if not events and rng.random() < 0.2 else None
    workload = Workload(jobs, from_scheduler=True)
    simulation = Simulation(case.policy(dialect), case.cluster, workload, Options(**options))
    for event in events:
        simulation.tell(event)
    if late:
        simulation.run_until(late.submit - 1)
        simulation = simulation.fork()
        simulation.add(late)
    return simulation


def _events(rng, jobs, nodes):
    """Holds some of the jobs, too."""
    gone = MONDAY_EVENING + rng.randrange(3000)
    events = [NodesGo(gone, (rng.choice(nodes).name,), gone + rng.randrange(1, 5000))]
    for place in rng.sample(range(len(jobs)), 5):
        job, kind = jobs[place], rng.choice([Release, Release, Withdrawal, ImposedStart])
        jobs[place] = attrs.evolve(job, held=kind is Release or rng.random() < 0.2)
        events.append(kind(job.submit + rng.randrange(900), job.id))
    return events
