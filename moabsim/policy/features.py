"""What is simulated, in groups that rest on the same evidence."""

import re
from typing import NamedTuple

from moabsim.policy.dialect import Evidence

OBSERVED, DESCRIBED = Evidence.OBSERVED, Evidence.DESCRIBED
MANUAL, ASSUMED = Evidence.MANUAL, Evidence.ASSUMED
BOTH, MOAB_ONLY = ("moab", "maui"), ("moab",)


class Feature(NamedTuple):
    what: str
    dialects: tuple[str, ...]
    evidence: Evidence
    covers: str  # in Markdown
    settings: str = ""  # matches the name of each parameter, and `PARAMETER ATTRIBUTE` for each attribute

    def has(self, label: str) -> bool:
        return re.fullmatch(self.settings, label) is not None


_HOLDER = "(USER|GROUP|ACCOUNT|QOS|CLASS|SYS)CFG"
_KIND = "(USER|GROUP|ACCOUNT|QOS|CLASS)"

FEATURES = (
    Feature(
        "Polls and overruns",
        BOTH,
        OBSERVED,
        "`RMPOLLINTERVAL`, `JOBMAXOVERRUN`",
        "RMPOLLINTERVAL|JOBMAXOVERRUN",
    ),
    Feature(
        "Scheduling on events",
        BOTH,
        MANUAL,
        "A submission, a job's end or a reservation's edge begins a poll.",
    ),
    Feature(
        "Gaps between polls",
        BOTH,
        ASSUMED,
        "`JOBAGGREGATIONTIME`; in `moab`, `RMPOLLINTERVAL MIN,MAX`",
        "JOBAGGREGATIONTIME",
    ),
    Feature(
        "Priority",
        BOTH,
        OBSERVED,
        "Weights and caps of `QUEUETIME`, `XFACTOR`, `BYPASS`, `SPVIOLATION`, the five credentials and their "
        "fairshare, `PROC`, `PS` and `WALLTIME`; negative priority",
        f"(SERV|SERVICEW?|CRED|FS|RES|QUEUETIME|XFACTOR|BYPASS|SPVIOLATION|(FS)?{_KIND}|PROC|PS"
        "|WALLTIME)(WEIGHT|CAP)"
        f"|ENABLENEGJOBPRIORITY|REJECTNEGPRIOJOBS|XFMINWCLIMIT|{_KIND}CFG PRIORITY",
    ),
    Feature(
        "More priority parts",
        BOTH,
        DESCRIBED,
        "`NODE`, `MEM`, `PE`, `UJOB`, `UPROC`, the targets of a QOS; a credential's `QTWEIGHT` and "
        "`XFWEIGHT`",
        rf"(NODE|MEM|PE|UJOB|UPROC|TARGET\w*)(WEIGHT|CAP)|{_HOLDER} (QT|XF)(WEIGHT|TARGET)",
    ),
    Feature(
        "Moab's priority parts",
        MOAB_ONLY,
        MANUAL,
        "`STARTCOUNT`, `FSJPU`, `FSPPU`, `FSPSPU`; `FSWEIGHT` on a credential",
        f"(STARTCOUNT|FSJPU|FSPPU|FSPSPU)(WEIGHT|CAP)|{_HOLDER} FSWEIGHT",
    ),
    Feature(
        "Priority of running jobs",
        BOTH,
        DESCRIBED,
        "The `USAGE` component, which decides who may be preempted",
        r"(USAGE\w*|CONSUMED|REMAINING|PERCENT)(WEIGHT|CAP)",
    ),
    Feature(
        "Points for attributes",
        MOAB_ONLY,
        ASSUMED,
        "The `ATTR` component and `JOBPRIOF`; the states `Idle` and `Running`",
        r"ATTR\w*(WEIGHT|CAP)|JOBPRIOF",
    ),
    Feature(
        "Credential weights",
        MOAB_ONLY,
        ASSUMED,
        "All five default to 1. In `maui` they default to 0.",
        f"{_KIND}WEIGHT",
    ),
    Feature(
        "Soft-limit penalty",
        MOAB_ONLY,
        ASSUMED,
        "`SPVIOLATIONWEIGHT` applies to waiting jobs.",
        "SPVIOLATIONWEIGHT",
    ),
    Feature(
        "Queue time",
        BOTH,
        OBSERVED,
        "`JOBPRIOACCRUALPOLICY` `QUEUEPOLICY` (`maui`'s default) and `ALWAYS`",
        "JOBPRIOACCRUALPOLICY",
    ),
    Feature(
        "Other accrual",
        BOTH,
        ASSUMED,
        "`FULLPOLICY`; in `moab`, `ACCRUE` (its default) and `RESET`",
        "JOBPRIOACCRUALPOLICY",
    ),
    Feature(
        "Limits",
        BOTH,
        OBSERVED,
        "Soft and hard `MAXJOB`, `MAXPROC`, `MAXNODE`, `MAXPS`, `MAXWC`; `MAXI*`; `OMAX*`",
        f"{_KIND}CFG O?MAXI?(JOB|PROC|NODE|PS|WC)",
    ),
    Feature(
        "More limits",
        BOTH,
        DESCRIBED,
        "`MAXPE`; `MAXJOBPERUSER` and its kin, as attributes and in the old form; `OMAXJ*`; "
        "`DEFAULT.WCLIMIT`, `OVERRUN`",
        rf"{_KIND}CFG (O?MAXI?PE|MAX\w+PER(USER|JOB)|OMAXJ(PROC|NODE|PS|WC|MEM)|DEFAULT\.WCLIMIT"
        r"|(WC)?OVERRUN)"
        rf"|S?MAX\w+PER{_KIND}(COUNT|POLICY)|SYSTEMDEFAULTJOBWALLTIME",
    ),
    Feature(
        "Per-job limits",
        BOTH,
        OBSERVED,
        "`SYSTEMMAX*`, `MAX.WCLIMIT`",
        rf"SYSTEMMAX\w+|{_HOLDER} MAX\.WCLIMIT",
    ),
    Feature(
        "Moab's limits",
        MOAB_ONLY,
        MANUAL,
        "`MAXMEM`, `MAXGRES`, `MAXARRAYJOB`, `MAXSUBMITJOBS`, `MAX.*`, `SYSCFG` and two-dimensional "
        "limits, `HOLD`; "
        "the parameter `MAXJOB`, for running jobs",
        rf"{_HOLDER} (O?MAXI?(MEM|GRES)|MAXARRAYJOB|MAXSUBMITJOBS|MAX\.(?!WC)\w+|HOLD)|SYSCFG MAX\w+|MAXJOB",
    ),
    Feature(
        "Access",
        BOTH,
        OBSERVED,
        "`QLIST`, `QDEF`, `PLIST` and their marks; partitions",
        f"{_HOLDER} [QP](LIST|DEF)|NODECFG PARTITION",
    ),
    Feature(
        "Accounts",
        BOTH,
        DESCRIBED,
        "`ALIST`, `ADEF`, `ENFORCEACCOUNTACCESS`",
        f"{_HOLDER} A(LIST|DEF)|ENFORCEACCOUNTACCESS",
    ),
    Feature(
        "Moab's access",
        MOAB_ONLY,
        ASSUMED,
        "`REMAPCLASS`, `CDEF`, `MIN.*`, `MEMBERULIST`; a class's hosts, lists and defaults; `&` cuts "
        "the other lists",
        rf"REMAPCLASS\w*|{_HOLDER} (CDEF|MIN\.\w+|MEMBERULIST)"
        r"|CLASSCFG (HOSTLIST|PARTITION|(REQUIRED|EXCLUDE)\w+LIST|(REQ|EXCL)\.FEATURES|DEFAULT\.(MEM|GRES))",
    ),
    Feature(
        "Open QOS",
        MOAB_ONLY,
        ASSUMED,
        "If a file grants no QOS, all are open. Otherwise a job is refused one it lacks.",
    ),
    Feature(
        "Flags",
        BOTH,
        DESCRIBED,
        "`PREEMPTOR`, `PREEMPTEE`, `PREEMPTSPV`, `NOBF`, `RESERVEALWAYS`, `DEDICATED`, "
        "`USERESERVED`, `IGN*`; "
        "in `moab`, `NORESERVATION`",
        f"{_HOLDER} (JOB|Q)?FLAGS",
    ),
    Feature(
        "Fairshare",
        BOTH,
        OBSERVED,
        "`DEDICATEDPS` and `DEDICATEDPS%`; targets, floors, ceilings and caps",
        f"FS(POLICY|INTERVAL|DEPTH|DECAY)|{_HOLDER} FS(TARGET|CAP)",
    ),
    Feature(
        "Other usage metrics",
        BOTH,
        ASSUMED,
        "`DEDICATEDPES`; `UTILIZEDPS` as if processors were always busy; in `moab`, `SDEDICATEDPES` "
        "and `PDEDICATEDPS`",
        "FSPOLICY",
    ),
    Feature(
        "Share trees",
        MOAB_ONLY,
        ASSUMED,
        "`FSTREE` in both forms: priority, limits and grants",
        r"FSTREE.*|FSMOSTSPECIFICLIMIT",
    ),
    Feature(
        "Job templates",
        MOAB_ONLY,
        MANUAL,
        "`JOBMATCHCFG`; a template's `ACCOUNT`, `CLASS` and `FLAGS`",
        r"JOBMATCHCFG.*|JOBCFG( ACCOUNT| CLASS| FLAGS)?",
    ),
    Feature(
        "More of a template",
        MOAB_ONLY,
        ASSUMED,
        "Its other credentials, amounts, features, partitions, node settings and priority",
        r"JOBCFG (?!(ACCOUNT|CLASS|FLAGS)$)\w+",
    ),
    Feature(
        "Imported credentials",
        MOAB_ONLY,
        ASSUMED,
        "`IDCFG` with a `file://` source; `BLOCKCREDLIST`",
        "IDCFG.*",
    ),
    Feature(
        "Jobs that wait",
        BOTH,
        MANUAL,
        "Dependencies, earliest starts, array throttles; `DEFERTIME` in a snapshot",
        "DEFERTIME|BLOCKLIST",
    ),
    Feature(
        "Torque's queues",
        BOTH,
        DESCRIBED,
        "Bounds, defaults, access and routing as in Torque's manual; what Maui reads of a queue",
    ),
    Feature(
        "Backfill",
        BOTH,
        OBSERVED,
        "`FIRSTFIT`, `BESTFIT`, `NONE`, `BACKFILLDEPTH`, `BACKFILLMETRIC`",
        "BACKFILL(POLICY|DEPTH|METRIC)",
    ),
    Feature(
        "Other backfill",
        BOTH,
        ASSUMED,
        "`PREEMPT`; `BFCHUNKSIZE` and `BFCHUNKDURATION`; in `moab`, `GREEDY` as `BESTFIT`",
        r"BACKFILLPOLICY|BFCHUNK\w+",
    ),
    Feature(
        "Priority reservations",
        BOTH,
        OBSERVED,
        "Depth, buckets, `CURRENTHIGHEST`, `HIGHEST`, `NEVER`",
        "RESERVATION(POLICY|DEPTH|QOSLIST)",
    ),
    Feature(
        "Standing reservations",
        BOTH,
        OBSERVED,
        "Periods, depth, hosts, tasks, access lists, affinity, `ADVRES`",
        r"SRCFG( (?!(ROLLBACKOFFSET|JOBATTRLIST|OWNER|TPN|DISABLE|P(ROC|S)LIMIT|NODEFEATURES"
        r"|PARTITION)$)\w+)?",
    ),
    Feature(
        "More of a reservation",
        BOTH,
        DESCRIBED,
        "`PROCLIMIT`, `PSLIMIT`, `TPN`, `NODEFEATURES`, `PARTITION`, `JOBATTRLIST`",
        "SRCFG (JOBATTRLIST|TPN|P(ROC|S)LIMIT|NODEFEATURES|PARTITION)",
    ),
    Feature(
        "Moab's reservations",
        MOAB_ONLY,
        ASSUMED,
        "`ROLLBACKOFFSET`, `DISABLE`, `NODETOJOBATTRMAP`; the mark `&` in an access list",
        "SRCFG (ROLLBACKOFFSET|DISABLE)|NODETOJOBATTRMAP",
    ),
    Feature(
        "Host lists",
        MOAB_ONLY,
        ASSUMED,
        "`r:`, `l:`, `class:`; `n[01-16]` is a range; any other name is a pattern, so `n1` takes `n10` too",
        "(SR|CLASS)CFG HOSTLIST",
    ),
    Feature(
        "Preemption",
        BOTH,
        OBSERVED,
        "`REQUEUE`, with the lowest priority going first",
        "(QOSCFG )?PREEMPTPOLICY",
    ),
    Feature(
        "Other preemption",
        BOTH,
        ASSUMED,
        "`SUSPEND`, `CHECKPOINT`, `OWNERPREEMPT`; in `moab`, `CANCEL`",
        "(QOSCFG )?PREEMPTPOLICY|SRCFG OWNER",
    ),
    Feature(
        "Node choice",
        BOTH,
        OBSERVED,
        "`LASTAVAILABLE`, `FIRSTAVAILABLE`, `MINRESOURCE`, `PRIORITY`, `PRIORITYF`, `EXACTNODE`",
        "NODEALLOCATIONPOLICY|JOBNODEMATCHPOLICY|NODECFG PRIORITYF?",
    ),
    Feature(
        "Other node choice",
        BOTH,
        ASSUMED,
        "`FASTEST`, `EXACTPROC`; `CPULOAD` with load as busy processors; a class's `PRIORITYF`",
        "NODEALLOCATIONPOLICY|JOBNODEMATCHPOLICY|NODECFG SPEED|CLASSCFG PRIORITYF",
    ),
    Feature(
        "Node sets",
        BOTH,
        ASSUMED,
        "`NODESET*` by `FEATURE`, for the system, a class or a job",
        r"NODESET\w+|CLASSCFG DEFAULT\.NODESET",
    ),
    Feature("Node sharing", BOTH, OBSERVED, "`SHARED`, `SINGLEJOB`, `SINGLEUSER`", "NODEACCESSPOLICY"),
    Feature(
        "Other node sharing",
        MOAB_ONLY,
        MANUAL,
        "The other access policies, also on one node or class",
        "(CLASSCFG (FORCE)?)?NODEACCESSPOLICY|NODECFG ACCESS",
    ),
    Feature(
        "Node resources",
        BOTH,
        DESCRIBED,
        "Memory, features, `GRES` on nodes and `GLOBAL`, a node's own limits",
        r"NODECFG (FEATURES|GRES|MAX(JOB|PROC)(PERUSER)?)|CLASSCFG DEFAULT\.FEATURES",
    ),
    Feature(
        "More limits on a node",
        BOTH,
        ASSUMED,
        "A class's `MAXPROCPERNODE`; in `moab`, `MAXJOBPERGROUP`, `MAXPE` and `POOL`",
        "CLASSCFG MAXPROCPERNODE|NODECFG (MAXJOBPERGROUP|MAXPE|POOL)",
    ),
)
