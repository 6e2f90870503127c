"""Seeded random Slurm sites, each with more jobs than it can run."""

import random
from typing import NamedTuple

USERS = {"ann": "physics", "bob": "physics", "cat": "chemistry", "dan": "arts", "eve": "arts"}
LEVELS = ["normal", "high", "low"]
QOS_LIMITS = [
    *("GrpTRES=cpu=12", "GrpTRES=node=2", "GrpTRES=gres/gpu=2", "GrpTRES=mem=20G", "GrpJobs=4"),
    *(
        "MaxTRESPerUser=cpu=8",
        "MaxTRESPerUser=gres/gpu=1",
        "MaxTRESPerUser=gres/gpu:a100=1",
        "MaxJobsPerUser=2",
    ),
    *("MaxTRESPerAccount=cpu=12", "MaxTRESPerJob=cpu=6", "MaxTRESPerJob=gres/gpu=1", "MaxWall=300"),
    *("MaxTRESRunMinsPerUser=cpu=2500", "GrpTRESRunMins=gres/gpu=700", "MaxTRESPerNode=mem=6G"),
    "MaxTRESPerUser=cpu=20 Flags=Relative",
]
ACCOUNT_LIMITS = ["GrpTRES=cpu=20", "GrpTRES=gres/gpu=3", "GrpJobs=6", "GrpTRESRunMins=cpu=7000", "MaxJobs=3"]


class Site(NamedTuple):
    conf: str
    script: str
    later: str  # for once slurmctld is up: only then does sacctmgr know of GPUs
    submissions: list[str]  # the options of each sbatch


def random_site(seed):
    rng = random.Random(seed)
    plain, threaded, gpu = rng.randint(2, 4), rng.randint(1, 2), rng.randint(1, 2)
    partitions = {"main": f"c[1-{plain}]", "smt": f"t[1-{threaded}]", "gpu": f"g[1-{gpu}]"}
    if rng.random() < 0.4:
        partitions["main"] += f",{partitions.pop('smt')}"
    if rng.random() < 0.7:
        partitions["owner"] = rng.choice(["c1", "c[1-2]", "c1,g1"])
    if rng.random() < 0.4:
        partitions["all"] = "ALL"
    settings, cores = list(_cluster(rng)), rng.choice([2, 4])
    conf = [
        *settings,
        f"NodeName=c[1-{plain}] Sockets=2 CoresPerSocket={cores} RealMemory=16000 Features=intel",
        f"NodeName=t[1-{threaded}] Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=24000 Features=amd",
        "NodeName=g1 Sockets=1 CoresPerSocket=8 RealMemory=32000 Gres=gpu:a100:2 Features=amd",
        *["NodeName=g2 Sockets=1 CoresPerSocket=8 RealMemory=32000 Gres=gpu:v100:4 Features=intel"]
        * (gpu - 1),
        *(
            f"PartitionName={name} Nodes={nodes} {_partition(rng, name)}"
            for name, nodes in partitions.items()
        ),
    ]
    submissions = [_submission(rng, list(partitions), number) for number in range(rng.randint(35, 50))]
    commands = [f"sacctmgr -i {line}\n" for line in _accounting(rng)]
    script, later = (
        "".join(each for each in commands if ("gres/" in each) == late) for late in (False, True)
    )
    if rng.random() < 0.25:
        later += f"scontrol update node={rng.choice(['c1', 'c2', 't1'])} state=drain reason=repair\n"
    return Site("\n".join(conf) + "\n", script, later, submissions)


def _cluster(rng):
    yield "GresTypes=gpu\nLicenses=matlab:2\nAccountingStorageEnforce=associations,limits,qos"
    yield "AccountingStorageTRES=gres/gpu,gres/gpu:a100,gres/gpu:v100"
    window = rng.choice(["", ",bf_window=10080", ",bf_window=4320"])
    yield f"SchedulerParameters=bf_interval=2,sched_interval=3{window}"
    yield rng.choice(
        ["", *(f"SelectTypeParameters=CR_{each}" for each in ("Core_Memory", "CPU_Memory", "Core"))]
    )
    yield rng.choice(["", "DefMemPerCPU=1000", "DefMemPerCPU=1500", "DefMemPerNode=4000"])
    for factor in rng.sample(["Age", "Fairshare", "JobSize", "QOS", "Partition"], rng.randint(0, 4)):
        yield f"PriorityWeight{factor}={rng.choice([1000, 10000])}"
    if rng.random() < 0.25:
        yield f"PreemptType=preempt/{rng.choice(['qos', 'partition_prio'])}\nPreemptMode=CANCEL"


def _partition(rng, name):
    tier = rng.choice([1, 5, 10]) if name == "owner" else rng.choice([1, 1, 1, 2])
    extra = ["", "", "", "QOS=shared", "MaxTime=400", "MaxNodes=1", "AllowAccounts=science"]
    extra += ["OverSubscribe=EXCLUSIVE"]
    return f"PriorityTier={tier} PriorityJobFactor={rng.randint(1, 3)} {rng.choice(extra)}"


def _accounting(rng):
    lines = ["add qos low Priority=1", "add qos high Priority=10 Preempt=low", "add qos shared"]
    for level in [*LEVELS, "shared"]:
        limits = rng.sample(QOS_LIMITS[: -1 if level == "shared" else None], rng.randint(0, 2))
        relative = [limit for limit in limits if "Relative" in limit]
        lines += [f"modify qos {level} set {limit}" for limit in relative or limits]
    lines += ["add account science,arts", "add account physics,chemistry parent=science"]
    for account in ("science", "physics", "arts"):
        if rng.random() < 0.3:
            lines.append(f"modify account {account} set {rng.choice(ACCOUNT_LIMITS)}")
    for user, account in USERS.items():
        lines.append(f"add user {user} account={account} qos={','.join(LEVELS)} defaultqos=normal")
    return lines


def _submission(rng, partitions, number):
    partition = rng.choice([*partitions, "main"])
    options = [f"--uid={rng.choice(list(USERS))}", f"-q {rng.choice([*LEVELS, 'normal'])}"]
    options.append(f"-t {rng.choice([30, 60, 120, 240, 360, 600])}")
    sizes = ["-n1", "-n1", "-n2", "-n3", "-n4", "-c2", "-c4", "-n2 -c2", "-N1 -n4", "-n6"]
    if partition == "gpu":
        options.append(
            rng.choice(["--gres=gpu:1", "--gres=gpu:1", "--gres=gpu:2", "--gres=gpu:a100:1", "--gpus=1"])
        )
    else:
        sizes += ["-N2", "-N2 --ntasks-per-node=2", "-N2 -n6", "-n10"]
    options.append(rng.choice(sizes))
    options.append(
        rng.choice(["", "", "--mem=2G", "--mem=7G", "--mem=12G", "--mem-per-cpu=500", "--mem-per-cpu=3G"])
    )
    if rng.random() < 0.25:
        rarer = [
            "--exclusive",
            "-C intel",
            "-C amd",
            "-L matlab",
            "--array=1-4%2",
            "--begin=now+2hours",
            "-H",
        ]
        options.append(
            rng.choice([*rarer, f"-d afterok:{rng.randint(1, number + 1)}", "--nice=500", "-x c1"])
        )
    if rng.random() < 0.05:
        partition += f",{rng.choice([other for other in partitions if other != partition])}"
    return " ".join([*options, f"-p {partition}"])
