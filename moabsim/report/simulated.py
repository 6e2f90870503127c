"""What is simulated, and on what evidence. Running this module prints docs/simulated.md."""

from moabsim.policy import model
from moabsim.policy.dialect import MOAB, Behaviour, Evidence
from moabsim.policy.entitlements import Flag
from moabsim.policy.read.loading import read_policy

OBSERVED, DESCRIBED, MANUAL, ASSUMED = (
    Evidence.OBSERVED,
    Evidence.DESCRIBED,
    Evidence.MANUAL,
    Evidence.ASSUMED,
)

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
        (
            "Scheduling on events",
            both,
            MANUAL,
            "A submission, a job's end or a reservation's edge begins a poll.",
        ),
        ("Gaps between polls", both, ASSUMED, "`JOBAGGREGATIONTIME`; in `moab`, `RMPOLLINTERVAL MIN,MAX`"),
        ("Priority", both, OBSERVED, f"Weights and caps of {_quoted(*observed)}; negative priority"),
        ("More priority parts", both, DESCRIBED, _quoted(*unobserved)),
        ("Moab's priority parts", moab, MANUAL, f"{_quoted(*moab_parts)}; `FSWEIGHT` on a credential"),
        ("Credential weights", moab, ASSUMED, "All five default to 1. In `maui` they default to 0."),
        ("Soft-limit penalty", moab, ASSUMED, "`SPVIOLATIONWEIGHT` applies to waiting jobs."),
        (
            "Queue time",
            both,
            OBSERVED,
            "`JOBPRIOACCRUALPOLICY` `QUEUEPOLICY` (`maui`'s default) and `ALWAYS`",
        ),
        ("Other accrual", both, ASSUMED, "`FULLPOLICY`; in `moab`, `ACCRUE` (its default) and `RESET`"),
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
    rows += [(f"`{each}`", each.dialect, each.evidence, each.sentence) for each in Behaviour]
    return _INTRODUCTION + "".join(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    print(manual_page(), end="")
