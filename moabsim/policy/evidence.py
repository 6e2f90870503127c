"""What is simulated, and on what evidence. Running this module prints docs/simulated.md."""

from enum import StrEnum

from moabsim.policy import model
from moabsim.policy.dialect import MAUI, MOAB, SLURM, Behaviour
from moabsim.policy.entitlements import Flag
from moabsim.policy.read.loading import read_policy


class Evidence(StrEnum):
    OBSERVED = "observed on Maui"
    DESCRIBED = "as Maui is described"
    MANUAL = "from Moab's manual"
    ASSUMED = "assumed"
    SLURM = "observed on Slurm"


OBSERVED, DESCRIBED, MANUAL, ASSUMED = (
    Evidence.OBSERVED,
    Evidence.DESCRIBED,
    Evidence.MANUAL,
    Evidence.ASSUMED,
)
B = Behaviour

BEHAVIOURS = {
    B.NO_SOFT_BACKFILL: (OBSERVED, "Backfill has one round, under hard limits."),
    B.DOUBLE_PASS: (
        OBSERVED,
        "The priority pass runs twice; a job that has gone over a soft limit can stop it.",
    ),
    B.STALE_QUEUE_TIME: (OBSERVED, "Priority uses the queue time noted at an earlier poll."),
    B.PARTIAL_USAGE: (OBSERVED, "Hard eligibility counts only the running jobs that outrank the job."),
    B.RESERVED_EXEMPT: (OBSERVED, "A job that holds a priority reservation stays eligible untested."),
    B.SHORT_WINDOW_FIRST: (OBSERVED, "Backfill fills the shortest window first."),
    B.COARSE_RANGES: (OBSERVED, "Reservations are placed from a rough summary of each node's future."),
    B.LAST_BY_HORIZON: (OBSERVED, "`LASTAVAILABLE` prefers the node that stays free longest."),
    B.MEMORY_BUCKETS: (OBSERVED, "`MINRESOURCE` rounds memory up to a power of two; all above 4 GB tie."),
    B.MINUS_ONE_IGNORED: (OBSERVED, "A weight or depth of exactly -1 leaves the default."),
    B.PENALTY_SPARES_WAITING: (OBSERVED, "In `soft-first`, `SPVIOLATIONWEIGHT` touches only running jobs."),
    B.NODES_AS_ASKED: (OBSERVED, "`MAXNODE` adds up the node counts that jobs ask for."),
    B.NODES_AS_PLACED: (
        Evidence.SLURM,
        "A node limit counts distinct nodes, so jobs can start on those it holds.",
    ),
    B.CONSTANT_QUEUE_TIME_TARGET: (DESCRIBED, "`QTTARGET` adds a constant, however long the job has waited."),
    B.RESERVATION_TAKES_EVERY_HOST: (OBSERVED, "`HOSTLIST` with `TASKCOUNT` takes every host, and no other."),
    B.NEUTRAL_BEFORE_UNRESERVED: (OBSERVED, "Nodes of neutral affinity (`=`) go before unreserved ones."),
    B.EXACT_SPELLING: (
        OBSERVED,
        "Names and keywords count only in capitals, and parameters only in column 1.",
    ),
    B.C_INTEGERS: (OBSERVED, "`010` is 8, and `09` is 0."),
    B.HOURS_AND_MINUTES: (OBSERVED, "A duration of two fields is `HH:MM`, not `MM:SS`."),
    B.WALLTIME_LIMITS_AS_INTEGERS: (OBSERVED, "`MAXWC=72:00:00` is 72 seconds."),
    B.VALUES_CUT_OFF: (
        DESCRIBED,
        "A credential's attribute keeps 63 characters. A line over 1023 draws a warning.",
    ),
    B.ADDITION_REPLACES: (OBSERVED, "`+=` and `-=` act as `=`."),
    B.MAUI_VOCABULARY: (OBSERVED, "Settings and keywords that Maui does not use have no effect."),
    B.LIMIT_PAIRS_AS_WRITTEN: (OBSERVED, "`0,8` has no soft limit, and `8,4` keeps its soft 8."),
    B.UNENFORCED_LIMITS: (OBSERVED, "`MAXMEM`, `SYSCFG` limits and most two-dimensional limits do nothing."),
    B.EXEMPTIONS_FOR_ALL: (OBSERVED, "An `IGN*` flag lifts its limit for all five credentials."),
    B.OVERSIZED_JOBS_WAIT: (OBSERVED, "A job past `MAX.WCLIMIT` waits for ever, and is not refused."),
    B.PATCHY_INHERITANCE: (
        OBSERVED,
        "`PRIORITY=0` takes `DEFAULT`'s; a QOS priority or fairshare cap never does.",
    ),
    B.FORBIDDEN_QOS_REPLACED: (OBSERVED, "A job that asks for a QOS not granted to it gets its default QOS."),
    B.DEFAULT_CLEARS_MARK: (OBSERVED, "A later `QDEF` or `PDEF` clears a list's `^` or `&`."),
    B.PARTITIONS_OPEN: (OBSERVED, "Without `SYSCFG PLIST`, an unmarked `PLIST` restricts nothing."),
    B.NUMBERED_BUCKETS: (OBSERVED, "A reservation bucket with a name is bucket 0."),
    B.GREEDY_STARTS_NOTHING: (OBSERVED, "`GREEDY` backfill starts no job."),
    B.HOSTS_ARE_PATTERNS: (OBSERVED, "Each host is an unanchored regular expression; there are no ranges."),
    B.WEEK_TIMES_APART: (OBSERVED, "`PERIOD=WEEK` reads only `WSTARTTIME` and `WENDTIME`."),
    B.ACCESS_LIST_QUIRKS: (OBSERVED, "Marked entries alone admit nobody, and can cancel `MAXTIME`."),
    B.SUSPENDS_ANY_JOB: (DESCRIBED, "`SUSPEND` needs no `SUSPENDABLE` flag."),
    B.REJECTING_ALLOWS_NEGATIVE: (OBSERVED, "`REJECTNEGPRIOJOBS` by itself lets priorities go below 1."),
}

_INTRODUCTION = """\
# What is simulated

We have never run Moab. Dialect `maui` does what Maui 3.3.1, its ancestor, was seen to do. Dialect `moab` does
what the manuals promise, and what Maui does where they are silent. [Slurm](slurm.md) has its own page.

Every result lists, with their lines, the settings that can affect scheduling but are not in this table
(`not_simulated`), and the assumptions that your file rests on. `FSTREE`, triggers, node sets, deferral,
`BFCHUNK*`, swap, disk, and the `USAGE` and `ATTR` priority components are among those left out.

A row whose name is in `code` is a departure from the plain rules. "As Maui is described" means that we rely
on an account of Maui, and did not see it happen.

| What | Dialects | Evidence | Covers |
|---|---|---|---|
"""


def _quoted(*names: str) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _features() -> list[tuple[str, str, Evidence, str]]:
    both, moab = "moab, maui", "moab"
    rules = read_policy("", "", MOAB).priority
    components = (rules.service, rules.credential, rules.fairshare, rules.resource, rules.target)
    parts = [part for component in components for part in component.parts]
    moab_parts = ("STARTCOUNT", "FSJPU", "FSPPU", "FSPSPU")
    unobserved = ("NODE", "MEM", "PE", "UJOB", "UPROC", "TARGETXFACTOR", "TARGETQUEUETIME")
    observed = (part for part in parts if part not in moab_parts + unobserved)
    return [
        ("Polls and overruns", both, OBSERVED, _quoted("RMPOLLINTERVAL", "JOBMAXOVERRUN")),
        ("Priority", both, OBSERVED, f"Weights and caps of {_quoted(*observed)}; negative priority"),
        ("More priority parts", both, DESCRIBED, _quoted(*unobserved)),
        ("Moab's priority parts", moab, MANUAL, f"{_quoted(*moab_parts)}; `FSWEIGHT` on a credential"),
        ("Credential weights", moab, ASSUMED, "All five default to 1. In `maui` they default to 0."),
        ("Soft-limit penalty", moab, ASSUMED, "`SPVIOLATIONWEIGHT` applies to waiting jobs."),
        ("Queue time", both, OBSERVED, "`JOBPRIOACCRUALPOLICY` `QUEUEPOLICY` (the default) and `ALWAYS`"),
        ("Other accrual", both, ASSUMED, "`FULLPOLICY`; in `moab`, `ACCRUE` and `RESET`"),
        (
            "Limits",
            both,
            OBSERVED,
            "Soft and hard `MAXJOB`, `MAXPROC`, `MAXNODE`, `MAXPS`, `MAXWC`; `MAXI*`; `OMAX*`",
        ),
        ("Per-job limits", both, OBSERVED, _quoted("SYSTEMMAX*", "MAX.WCLIMIT")),
        (
            "Moab's limits",
            moab,
            MANUAL,
            "`MAXMEM`, `MAXGRES`, `MAX.*`, `SYSCFG` and two-dimensional limits, `HOLD`",
        ),
        ("Access", both, OBSERVED, "`QLIST`, `QDEF`, `PLIST` and their marks; partitions"),
        (
            "Moab's access",
            moab,
            ASSUMED,
            "`REMAPCLASS`, `CDEF`, `MIN.*`, `MEMBERULIST`, a class's hosts and lists",
        ),
        (
            "Open QOS",
            moab,
            ASSUMED,
            "If a file grants no QOS, all are open. Otherwise a job is refused one it lacks.",
        ),
        (
            "Flags",
            both,
            DESCRIBED,
            f"{_quoted(*Flag, 'DEDICATED', 'USERESERVED')}; Maui ignores `NORESERVATION`",
        ),
        ("Fairshare", both, OBSERVED, "`DEDICATEDPS` and `DEDICATEDPS%`; targets, floors, ceilings and caps"),
        (
            "Other usage metrics",
            both,
            ASSUMED,
            "`DEDICATEDPES`; `UTILIZEDPS` as if processors were always busy",
        ),
        ("Backfill", both, OBSERVED, "`FIRSTFIT`, `BESTFIT`, `NONE`, `BACKFILLDEPTH`, `BACKFILLMETRIC`"),
        ("Other backfill", both, ASSUMED, "`PREEMPT`; in `moab`, `GREEDY` as `BESTFIT`"),
        ("Priority reservations", both, OBSERVED, f"Depth, buckets, {_quoted(*model.ReservationPolicy)}"),
        (
            "Standing reservations",
            both,
            OBSERVED,
            "Periods, depth, hosts, tasks, access lists, affinity, `ADVRES`",
        ),
        (
            "Host ranges",
            moab,
            ASSUMED,
            "`r:`, `l:`, `class:`; `n[01-16]` is a range, and a node's name is itself",
        ),
        ("Preemption", both, OBSERVED, "`REQUEUE`, with the lowest priority going first"),
        ("Other preemption", both, ASSUMED, "`SUSPEND`, `CHECKPOINT`, `OWNERPREEMPT`; in `moab`, `CANCEL`"),
        ("Node choice", both, OBSERVED, _quoted(*list(model.Allocation)[:4], "PRIORITYF", "EXACTNODE")),
        (
            "Other node choice",
            both,
            ASSUMED,
            "`FASTEST`, `EXACTPROC`; `CPULOAD` with load as busy processors",
        ),
        ("Node sharing", both, OBSERVED, _quoted("SHARED", "SINGLEJOB", "SINGLEUSER")),
        ("Other node sharing", moab, MANUAL, "The other access policies, also on one node or class"),
        (
            "Node resources",
            both,
            DESCRIBED,
            "Memory, features, `GRES` on nodes and `GLOBAL`, a node's own limits",
        ),
    ]


def manual_page() -> str:
    rows = _features()
    for behaviour in Behaviour:
        dialects = ", ".join(dialect.name for dialect in (MOAB, MAUI, SLURM) if dialect.has(behaviour))
        rows.append((f"`{behaviour}`", dialects, *BEHAVIOURS[behaviour]))
    return _INTRODUCTION + "".join(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    print(manual_page(), end="")
