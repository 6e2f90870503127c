"""Why nothing is written for a setting, and the nearest thing that Slurm has."""

import re
from functools import cache

from moabsim.slurm.export.ledger import Note, Topic, loss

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
    (r"FSTREE MANAGERS", "They are not made coordinators.", "`sacctmgr add coordinator`"),
    (r"FSTREE.*", "Fair Tree has no such setting.", "`Fairshare`, or a limit on the association"),
    (
        r"JOB(MATCH)?CFG.*",
        "Slurm has no templates, so each job must ask for what one gave it.",
        "a `job_submit` plugin",
    ),
    (
        r"JOBPRIOF|NODETOJOBATTRMAP",
        "Slurm gives no priority for a job's attributes or state.",
        "a QOS with that priority, or a `site_factor` plugin",
    ),
    (
        r"BFCHUNK\w+",
        "Slurm keeps no freed processors from small jobs, but for a job whose start it has planned.",
        "a larger `bf_job_part_count_reserve`, and `PriorityWeightJobSize`",
    ),
    (r".* A(DEF|LIST)", "In Slurm only a user has accounts.", "an association for each of its users"),
    (r"XFMINWCLIMIT", "Slurm's priority has no expansion factor.", "`PriorityWeightAge`"),
    (r"BACKFILLMETRIC", "Backfill tries jobs in order of priority.", "`PriorityWeightJobSize`"),
    (r"RESERVATIONQOSLIST", "Slurm plans for jobs of every QOS alike.", "`NoReserve` on the others"),
    (r"BLOCKLIST", "Slurm never counts a job that awaits another as eligible.", _NOTHING),
    (
        r"SRCFG (OWNER|FLAGS|ACCESS|CHARGEACCOUNT)",
        "The reservation is made without it.",
        "`Flags` on the reservation",
    ),
    (r"\w+CFG (FS|QT|XF)WEIGHT", "Slurm's weights are the same for all jobs.", "a `site_factor` plugin"),
    (r"QOSCFG (QT|XF)TARGET", "Slurm has no service targets.", "a higher `Priority` on the QOS"),
    (r"\w+CFG OVERRUN", "Slurm sets the overrun by partition.", "`OverTimeLimit` on a partition"),
    (r"QOSCFG PREEMPTPOLICY", "No job of this QOS is preempted through it.", "`PreemptMode` on the QOS"),
    (
        r".*PRIORITYF",
        "Slurm has no formulas for choosing nodes.",
        "`Weight` on nodes, `LLN` on a partition, or `sbatch --prefer`",
    ),
    (r"NODECFG (SPEED|PRIORITY)", "It has no part in the choice of nodes here.", "`Weight` on the node"),
    (r"NODEALLOCATIONPOLICY", "Slurm has no such order of nodes.", "`Weight` on nodes, or `CR_LLN`"),
    (
        r"NODESET\w+|.* DEFAULT\.NODESET",
        "Slurm keeps a job to one kind of node only if it asks.",
        "`sbatch --constraint` with alternatives in brackets, or a switch for each set in `topology.conf`",
    ),
    (r".* DEFAULT\.GRES", "Slurm adds no resources to a job.", "`sbatch --gres`, or a `job_submit` plugin"),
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
_TOPICS_BY_NAME = {
    r".* TRIGGER|NODEIDLE\w+|.* REQUESTGEOMETRY": Topic.OTHER,
    r"JOB(MATCH)?CFG.*|.* (DEFAULT\.(?!NODESET)\w+|[ACP]DEF)": Topic.SUBMISSION,
    r"NODESET\w+|.* DEFAULT\.NODESET|JOBNODEMATCHPOLICY|CLASSCFG PARTITION": Topic.PLACEMENT,
    r".* (PLIST|REQUIRED\w+LIST|ALIST|MEMBERULIST)": Topic.ACCESS,
    r".* FSCAP": Topic.LIMIT,
    r"NODETOJOBATTRMAP": Topic.PRIORITY,
    r"RESERVATION\w+": Topic.BACKFILL,
    r"JOBAGGREGATIONTIME|DEFERTIME": None,
}
_TOPICS_BY_AREA = {
    "backfill": Topic.BACKFILL,
    "fairshare": Topic.PRIORITY,
    "limits": Topic.LIMIT,
    "node": Topic.PLACEMENT,
    "preemption": Topic.PREEMPTION,
    "priority": Topic.PRIORITY,
    "reservation": Topic.RESERVATION,
}


@cache
def topic_of(name: str, area: str) -> Topic | None:
    """How the cluster differs if the setting is lost. None: only in its pace."""
    named = (topic for pattern, topic in _TOPICS_BY_NAME.items() if re.fullmatch(pattern, name))
    return next(named, _TOPICS_BY_AREA.get(area, Topic.OTHER))


@cache
def alternative(name: str, area: str) -> Note:
    """`area` is the catalogue's."""
    for pattern, why, nearest in _BY_NAME:
        if re.fullmatch(pattern, name):
            return loss(why, nearest)
    return loss("Nothing is written for it.", _BY_AREA.get(area, _NOTHING))
