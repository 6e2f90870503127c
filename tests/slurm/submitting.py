"""A small Slurm cluster, and the reasons of the jobs sent to it."""

from moabsim.sim.options import Options
from moabsim.sim.simulation import Simulation
from moabsim.slurm.reader import read_slurm
from moabsim.workload.model import Job, Workload

HEAD = (
    "AccountingStorageEnforce=safe,qos\nNodeName=n[1-4] CPUs=4 RealMemory=8000\nSelectTypeParameters=CR_CPU\n"
)
POOL = "PartitionName=p Nodes=ALL Default=YES"


def reasons(jobs, qos="", user="", account="", conf=POOL):
    """Jobs are nodes x CPUs on each, maybe @partition, an hour long and five seconds apart.

    Limits are `Column=value` pairs. In the answer, a dash stands for running, and `!` marks a rejection.
    """
    levels = _table({"Name": "normal", "Priority": "0"} | _cells(qos))
    tree = _table(
        {"Account": "lab", "ParentName": "root"} | _cells(account),
        {"Account": "lab", "User": "ann"} | _cells(user),
    )
    policy, cluster = read_slurm(HEAD + conf, levels, tree)
    queue = [_job(number, word) for number, word in enumerate(jobs.split())]
    simulation = Simulation(policy, cluster, Workload(queue), Options(watch=frozenset()))
    simulation.run_until(140)
    return " ".join(
        "!" * (status.state == "rejected") + status.reason.slurm if status.reason else "-"
        for status in sorted(simulation.statuses(), key=lambda status: status.job.submit)
    )


def _job(number, word):
    size, _, partition = word.partition("@")
    nodes, ppn = map(int, size.split("x"))
    return Job(
        str(number),
        5 * number,
        nodes * ppn,
        3600,
        3000,
        "ann",
        account="lab",
        job_class=partition,
        ppn=ppn,
        nodes=nodes,
    )


def _cells(pairs):
    return dict(pair.split("=", 1) for pair in pairs.split())


def _table(*rows):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    return "\n".join(["|".join(columns), *("|".join(row.get(each, "") for each in columns) for row in rows)])
