"""A dialect is a value: the ways in which one scheduler departs from the plain rules."""

from enum import StrEnum
from typing import Self

import attrs


class Evidence(StrEnum):
    OBSERVED = "observed on Maui"
    DESCRIBED = "as Maui is described"
    MANUAL = "from Moab's manual"
    ASSUMED = "assumed"
    SLURM = "observed on Slurm"


class Behaviour(StrEnum):
    """A dialect's departure from the plain rules: its name, its dialect, the evidence and what it does."""

    dialect: str
    evidence: Evidence
    sentence: str

    def __new__(cls, name: str, dialect: str, evidence: Evidence, sentence: str) -> Self:
        member = str.__new__(cls, name)
        member._value_, member.dialect, member.evidence, member.sentence = name, dialect, evidence, sentence
        return member

    TABLES_ON_A_GRID = (
        "tables-on-a-grid",
        "maui",
        Evidence.OBSERVED,
        "On a table or a scenario, polls keep to the grid of `RMPOLLINTERVAL`, as in Maui's simulator.",
    )
    NO_SOFT_BACKFILL = (
        "no-soft-backfill",
        "maui",
        Evidence.OBSERVED,
        "Backfill has one round, under hard limits.",
    )
    DOUBLE_PASS = (
        "double-pass",
        "maui",
        Evidence.OBSERVED,
        "The priority pass runs twice; a job that has gone over a soft limit can stop it.",
    )
    STALE_QUEUE_TIME = (
        "stale-queue-time",
        "maui",
        Evidence.OBSERVED,
        "Priority uses the queue time noted at an earlier poll.",
    )
    RANKED_AGAIN = (
        "ranked-again",
        "maui",
        Evidence.OBSERVED,
        "A job with no noted queue time that misses the hard list has none for the soft list.",
    )
    PARTIAL_USAGE = (
        "partial-usage",
        "maui",
        Evidence.OBSERVED,
        "Hard eligibility counts only the running jobs that outrank the job.",
    )
    RESERVED_EXEMPT = (
        "reserved-exempt",
        "maui",
        Evidence.OBSERVED,
        "A job that holds a priority reservation stays eligible untested.",
    )
    SHORT_WINDOW_FIRST = (
        "short-window-first",
        "maui",
        Evidence.OBSERVED,
        "Backfill fills the shortest window first.",
    )
    COARSE_RANGES = (
        "coarse-ranges",
        "maui",
        Evidence.OBSERVED,
        "Reservations are placed from a rough summary of each node's future.",
    )
    TASK_STEPS = (
        "task-steps",
        "maui",
        Evidence.OBSERVED,
        "That summary, and `last-by-horizon`, count only the processors for which a node has memory.",
    )
    SINGLE_USER_STEPS = (
        "single-user-steps",
        "maui",
        Evidence.OBSERVED,
        "Under `SINGLEUSER` they count none while another user's job or reservation is there.",
    )
    SINGLE_MOMENTS = (
        "single-moments",
        "maui",
        Evidence.OBSERVED,
        "A hole of exactly one walltime is added up wrongly, so a reservation can move later.",
    )
    UNROUNDED_OFFERS = (
        "unrounded-offers",
        "maui",
        Evidence.OBSERVED,
        "With `LASTAVAILABLE` or `FIRSTAVAILABLE`, a `ppn` job can reserve too few processors.",
    )
    PROBE_REFUND = (
        "probe-refund",
        "maui",
        Evidence.OBSERVED,
        "Under `SINGLEUSER`, a job's end frees too much in backfill's view, so windows are too long.",
    )
    RESERVED_FOR_NOW = (
        "reserved-for-now",
        "maui",
        Evidence.OBSERVED,
        "Behind a job that is reserved for now and cannot start, jobs can only reserve.",
    )
    START_NEEDS_RESERVATION = (
        "start-needs-reservation",
        "maui",
        Evidence.OBSERVED,
        "Under `HIGHEST`, a holder is tried only if its renewed reservation is for now.",
    )
    RESERVED_NODES_FIRST = (
        "reserved-nodes-first",
        "maui",
        Evidence.OBSERVED,
        "A holder that starts prefers the nodes that it had reserved.",
    )
    ENOUGH = (
        "enough",
        "maui",
        Evidence.OBSERVED,
        "Two sums of processors decide whether to preempt; the preemptor is not tried first.",
    )
    BORROWED = (
        "borrowed",
        "maui",
        Evidence.OBSERVED,
        "In those sums, a standing reservation does not hold what its own jobs are using.",
    )
    VICTIM_ORDER = (
        "victim-order",
        "maui",
        Evidence.OBSERVED,
        "Victims go by priority for each processor, cut to a whole number, then by their first node.",
    )
    WHOLE_REQUEST = (
        "whole-request",
        "maui",
        Evidence.OBSERVED,
        "Victims must free all that the preemptor asks for, however many processors are idle.",
    )
    ONE_LOT = (
        "one-lot",
        "maui",
        Evidence.OBSERVED,
        "A node gives a preemptor one victim's share only, so jobs can be requeued in vain.",
    )
    OVER_RESERVATIONS = (
        "over-reservations",
        "maui",
        Evidence.OBSERVED,
        "A preemptor takes its victims' processors whatever is reserved on them.",
    )
    PREEMPTS_IN_BACKFILL = (
        "preempts-in-backfill",
        "maui",
        Evidence.OBSERVED,
        "A preemptor also preempts in backfill, within a window.",
    )
    NODE_COUNT = (
        "node-count",
        "maui",
        Evidence.OBSERVED,
        "A requeued job needs at least as many nodes as it last ran on.",
    )
    OLD_QUEUE_TIME = (
        "old-queue-time",
        "maui",
        Evidence.OBSERVED,
        "At the next poll, a requeued job is ranked by how long it waited before its run.",
    )
    LAST_BY_HORIZON = (
        "last-by-horizon",
        "maui",
        Evidence.OBSERVED,
        "`LASTAVAILABLE` prefers the node that stays free longest.",
    )
    MEMORY_BUCKETS = (
        "memory-buckets",
        "maui",
        Evidence.OBSERVED,
        "`MINRESOURCE` rounds memory up to a power of two; all above 4 GB tie.",
    )
    MINUS_ONE_IGNORED = (
        "minus-one-ignored",
        "maui",
        Evidence.OBSERVED,
        "A weight or depth of exactly -1 leaves the default.",
    )
    PENALTY_SPARES_WAITING = (
        "penalty-spares-waiting",
        "maui",
        Evidence.OBSERVED,
        "In `soft-first`, `SPVIOLATIONWEIGHT` touches only running jobs.",
    )
    NODES_AS_ASKED = (
        "nodes-as-asked",
        "maui",
        Evidence.OBSERVED,
        "`MAXNODE` adds up the node counts that jobs ask for.",
    )
    NODES_AS_PLACED = (
        "nodes-as-placed",
        "slurm",
        Evidence.SLURM,
        "A node limit counts distinct nodes, so jobs can start on those it holds.",
    )
    CONSTANT_QUEUE_TIME_TARGET = (
        "constant-queue-time-target",
        "maui",
        Evidence.DESCRIBED,
        "`QTTARGET` adds a constant, however long the job has waited.",
    )
    RESERVATION_TAKES_EVERY_HOST = (
        "reservation-takes-every-host",
        "maui",
        Evidence.OBSERVED,
        "`HOSTLIST` with `TASKCOUNT` takes every host, and no other.",
    )
    NEUTRAL_BEFORE_UNRESERVED = (
        "neutral-before-unreserved",
        "maui",
        Evidence.OBSERVED,
        "Nodes of neutral affinity (`=`) go before unreserved ones.",
    )
    EXACT_SPELLING = (
        "exact-spelling",
        "maui",
        Evidence.OBSERVED,
        "Names and keywords count only in capitals, and parameters only in column 1.",
    )
    C_INTEGERS = ("c-integers", "maui", Evidence.OBSERVED, "`010` is 8, and `09` is 0.")
    HOURS_AND_MINUTES = (
        "hours-and-minutes",
        "maui",
        Evidence.OBSERVED,
        "A duration of two fields is `HH:MM`, not `MM:SS`.",
    )
    WALLTIME_LIMITS_AS_INTEGERS = (
        "walltime-limits-as-integers",
        "maui",
        Evidence.OBSERVED,
        "`MAXWC=72:00:00` is 72 seconds.",
    )
    VALUES_CUT_OFF = (
        "values-cut-off",
        "maui",
        Evidence.DESCRIBED,
        "A credential's attribute keeps 63 characters. A line over 1023 draws a warning.",
    )
    ADDITION_REPLACES = ("addition-replaces", "maui", Evidence.OBSERVED, "`+=` and `-=` act as `=`.")
    MAUI_VOCABULARY = (
        "maui-vocabulary",
        "maui",
        Evidence.OBSERVED,
        "Settings and keywords that Maui does not use have no effect.",
    )
    LIMIT_PAIRS_AS_WRITTEN = (
        "limit-pairs-as-written",
        "maui",
        Evidence.OBSERVED,
        "`0,8` has no soft limit, and `8,4` keeps its soft 8.",
    )
    UNENFORCED_LIMITS = (
        "unenforced-limits",
        "maui",
        Evidence.OBSERVED,
        "`MAXMEM`, `SYSCFG` limits and most two-dimensional limits do nothing.",
    )
    EXEMPTIONS_FOR_ALL = (
        "exemptions-for-all",
        "maui",
        Evidence.OBSERVED,
        "An `IGN*` flag lifts its limit for all five credentials.",
    )
    OVERSIZED_JOBS_WAIT = (
        "oversized-jobs-wait",
        "maui",
        Evidence.OBSERVED,
        "A job past `MAX.WCLIMIT` waits for ever, and is not refused.",
    )
    PATCHY_INHERITANCE = (
        "patchy-inheritance",
        "maui",
        Evidence.OBSERVED,
        "`PRIORITY=0` takes `DEFAULT`'s; a QOS priority or fairshare cap never does.",
    )
    FORBIDDEN_QOS_REPLACED = (
        "forbidden-qos-replaced",
        "maui",
        Evidence.OBSERVED,
        "A job that asks for a QOS not granted to it gets its default QOS.",
    )
    DEFAULT_CLEARS_MARK = (
        "default-clears-mark",
        "maui",
        Evidence.OBSERVED,
        "A later `QDEF` or `PDEF` clears a list's `^` or `&`.",
    )
    MARKED_LISTS_ALONE = (
        "marked-lists-alone",
        "maui",
        Evidence.DESCRIBED,
        "A `QLIST` or `PLIST` marked `&` sets aside the unmarked lists.",
    )
    PARTITIONS_OPEN = (
        "partitions-open",
        "maui",
        Evidence.OBSERVED,
        "Without `SYSCFG PLIST`, an unmarked `PLIST` restricts nothing.",
    )
    NUMBERED_BUCKETS = (
        "numbered-buckets",
        "maui",
        Evidence.OBSERVED,
        "A reservation bucket with a name is bucket 0.",
    )
    GREEDY_STARTS_NOTHING = (
        "greedy-starts-nothing",
        "maui",
        Evidence.OBSERVED,
        "`GREEDY` backfill starts no job.",
    )
    HOSTS_ARE_PATTERNS = (
        "hosts-are-patterns",
        "maui",
        Evidence.OBSERVED,
        "Each host is an unanchored regular expression; there are no ranges.",
    )
    WEEK_TIMES_APART = (
        "week-times-apart",
        "maui",
        Evidence.OBSERVED,
        "`PERIOD=WEEK` reads only `WSTARTTIME` and `WENDTIME`.",
    )
    ACCESS_LIST_QUIRKS = (
        "access-list-quirks",
        "maui",
        Evidence.OBSERVED,
        "Marked entries alone admit nobody, and can cancel `MAXTIME`.",
    )
    SUSPENDS_ANY_JOB = (
        "suspends-any-job",
        "maui",
        Evidence.DESCRIBED,
        "`SUSPEND` needs no `SUSPENDABLE` flag.",
    )
    REJECTING_ALLOWS_NEGATIVE = (
        "rejecting-allows-negative",
        "maui",
        Evidence.OBSERVED,
        "`REJECTNEGPRIOJOBS` by itself lets priorities go below 1.",
    )
    RESERVES_WHOLE_NODES = (
        "reserves-whole-nodes",
        "slurm",
        Evidence.SLURM,
        "A priority reservation keeps whole nodes, however little of them the job needs.",
    )
    PARTITIONS_QUEUE_APART = (
        "partitions-queue-apart",
        "slurm",
        Evidence.SLURM,
        "A partition's first waiting job is told of resources or unavailable nodes, not of priority.",
    )


@attrs.frozen
class Defaults:
    """What holds where a file is silent. Left as they are, these are Maui's."""

    credential_weight: int = 0
    poll_interval: int = 60
    reject_negative: bool = False
    most_fairshare_windows: int = 24
    dedicated_reservations: bool = False
    accrual: str = "QUEUEPOLICY"


@attrs.frozen
class Dialect:
    name: str
    behaviours: frozenset[Behaviour]
    defaults: Defaults = Defaults()

    def has(self, behaviour: Behaviour) -> bool:
        return behaviour in self.behaviours


def _behaviours_of(dialect: str) -> frozenset[Behaviour]:
    return frozenset(behaviour for behaviour in Behaviour if behaviour.dialect == dialect)


MOAB = Dialect(
    "moab",
    _behaviours_of("moab"),
    Defaults(
        credential_weight=1,
        poll_interval=30,
        reject_negative=True,
        most_fairshare_windows=32,
        dedicated_reservations=True,
        accrual="ACCRUE",
    ),
)
SLURM = Dialect("slurm", _behaviours_of("slurm"))
MAUI = Dialect("maui", _behaviours_of("maui"))
