"""Why nothing is written for a setting, and the nearest thing that Slurm has."""

import re

from moabsim.slurm.export.ledger import Note, loss

_NOTHING = "none"
# Matched against `PARAMETER` or `PARAMETER ATTRIBUTE`. The first that fits is taken.
_BY_NAME = (
    (r".* TRIGGER", "Slurm runs no command of the scheduler's.", "`strigger`, a prolog, or `ResumeProgram`"),
    (
        r".* P(DEF|LIST)|.* CDEF",
        "Slurm has one default partition, and admits by account.",
        "`AllowAccounts`, or a `job_submit` plugin",
    ),
    (
        r"GROUPCFG.*",
        "Slurm keeps nothing for a Unix group, and the accounts are in use.",
        "an account for each group",
    ),
    (r".* FS(CAP|TARGET)", "Slurm's fairshare never blocks a job.", "`GrpTRESMins`, a budget that decays"),
    (r"CLASSCFG PARTITION", "Its `PLIST` decides the partition's nodes.", "fewer `Nodes` in the partition"),
    (
        r"SCHEDCFG FLAGS",
        "These flags are not carried over.",
        "`SchedulerParameters` or `SlurmctldParameters`",
    ),
    (r"FSTREE.*", "The tree is not converted.", "accounts with `Parent` and `Fairshare`"),
    (
        r".*PRIORITYF",
        "Slurm has no formulas for choosing nodes.",
        "`Weight` on nodes, `LLN` on a partition, or `sbatch --prefer`",
    ),
    (r"NODECFG (SPEED|PRIORITY)", "It has no part in the choice of nodes here.", "`Weight` on the node"),
    (r"NODEALLOCATIONPOLICY", "Slurm has no such order of nodes.", "`Weight` on nodes, or `CR_LLN`"),
    (
        r"NODESET\w+",
        "Slurm keeps a job to one kind of node only if it asks.",
        "`sbatch --constraint` with alternatives in brackets",
    ),
    (
        r"NODEAVAILABILITYPOLICY|NODE(LOAD\w+|MAXLOAD)|.* MAXLOAD",
        "Slurm goes by what is allocated, not by measured use.",
        "a `HealthCheckProgram` that drains the node",
    ),
    (
        r".* DEFAULT\.FEATURES",
        "Slurm adds no features to a job.",
        "fewer `Nodes` in the partition, or a `job_submit` plugin",
    ),
    (
        r".* DEFAULT\.\w+",
        "Slurm's defaults are set by partition, and for memory need `RealMemory`.",
        "`DefaultTime` or `DefMemPerCPU`",
    ),
    (
        r".* (JOB|Q)?FLAGS",
        "This flag is not carried over.",
        "a QOS with `Flags` or `Preempt`, or an option of `sbatch`",
    ),
    (
        r"DEFER\w+",
        "Slurm does not defer a job that fails to start.",
        "`JobRequeue`, and `nohold_on_prolog_fail`",
    ),
    (
        r"(ENFORCE)?RESOURCELIMIT\w+|WCVIOLATIONACTION",
        "Slurm enforces use on the nodes.",
        "`TaskPlugin=task/cgroup` with `ConstrainRAMSpace=yes`",
    ),
    (r"MAXJOB", "This sizes the scheduler's table of jobs.", "`MaxJobCount`"),
    (r"JOBAGGREGATIONTIME", "Slurm paces itself.", "`batch_sched_delay` in `SchedulerParameters`"),
    (
        r"R(ES|SV)(CTL|LIMIT)POLICY",
        "Only administrators make reservations in Slurm.",
        "`AdminLevel=Operator` for those who may",
    ),
    (r"RESDEPTH|MAXRSVPERNODE", "Slurm has no table of reservations to size.", _NOTHING),
    (r"\w+MULTIREQ\w+", "Slurm has no switch for jobs of several parts.", "heterogeneous jobs"),
    (r"IDCFG.*", "What this source supplies is not read, so it is not exported.", "`sacctmgr load`"),
    (
        r"NODEIDLE\w+|.* REQUESTGEOMETRY",
        "Elastic and idle nodes are not converted.",
        "`SuspendTime`, and nodes with `State=CLOUD`",
    ),
    (r"(SERVER|SCHEDCFG )MODE", "Slurm has no test or simulation mode.", "`State=DOWN` on the partitions"),
    (r"\w+CAP", "Slurm caps no term of the priority but age.", "a smaller weight"),
)
_BY_AREA = {
    "backfill": "the `bf_` options of `SchedulerParameters`",
    "credential": "a QOS, an association, or a `job_submit` plugin",
    "fairshare": "`Fairshare` on associations",
    "job": "a `job_submit` plugin",
    "limits": "a limit on a QOS, or a `job_submit` plugin",
    "node": "`Features` and `Weight` on nodes, or a partition",
    "power": "`SuspendProgram` and `ResumeProgram`",
    "preemption": "`PreemptMode`, `PreemptExemptTime` and `GraceTime`",
    "priority": "a `site_factor` plugin",
    "reservation": "`scontrol create reservation`",
}


def alternative(name: str, area: str) -> Note:
    """`area` is the catalogue's."""
    for pattern, why, nearest in _BY_NAME:
        if re.fullmatch(pattern, name):
            return loss(why, nearest)
    return loss("Nothing is written for it.", _BY_AREA.get(area, _NOTHING))
