"""A dialect is a value: the ways in which one scheduler departs from the plain rules."""

from enum import StrEnum

import attrs


class Behaviour(StrEnum):
    """Each has one home in the code and one row in the manual."""

    NO_SOFT_BACKFILL = "no-soft-backfill"
    DOUBLE_PASS = "double-pass"
    STALE_QUEUE_TIME = "stale-queue-time"
    PARTIAL_USAGE = "partial-usage"
    RESERVED_EXEMPT = "reserved-exempt"
    SHORT_WINDOW_FIRST = "short-window-first"
    COARSE_RANGES = "coarse-ranges"
    LAST_BY_HORIZON = "last-by-horizon"
    MEMORY_BUCKETS = "memory-buckets"
    MINUS_ONE_IGNORED = "minus-one-ignored"
    PENALTY_SPARES_WAITING = "penalty-spares-waiting"
    NODES_AS_ASKED = "nodes-as-asked"
    NODES_AS_PLACED = "nodes-as-placed"
    CONSTANT_QUEUE_TIME_TARGET = "constant-queue-time-target"
    RESERVATION_TAKES_EVERY_HOST = "reservation-takes-every-host"
    NEUTRAL_BEFORE_UNRESERVED = "neutral-before-unreserved"
    EXACT_SPELLING = "exact-spelling"
    C_INTEGERS = "c-integers"
    HOURS_AND_MINUTES = "hours-and-minutes"
    WALLTIME_LIMITS_AS_INTEGERS = "walltime-limits-as-integers"
    VALUES_CUT_OFF = "values-cut-off"
    ADDITION_REPLACES = "addition-replaces"
    MAUI_VOCABULARY = "maui-vocabulary"
    LIMIT_PAIRS_AS_WRITTEN = "limit-pairs-as-written"
    UNENFORCED_LIMITS = "unenforced-limits"
    EXEMPTIONS_FOR_ALL = "exemptions-for-all"
    OVERSIZED_JOBS_WAIT = "oversized-jobs-wait"
    PATCHY_INHERITANCE = "patchy-inheritance"
    FORBIDDEN_QOS_REPLACED = "forbidden-qos-replaced"
    DEFAULT_CLEARS_MARK = "default-clears-mark"
    PARTITIONS_OPEN = "partitions-open"
    NUMBERED_BUCKETS = "numbered-buckets"
    GREEDY_STARTS_NOTHING = "greedy-starts-nothing"
    HOSTS_ARE_PATTERNS = "hosts-are-patterns"
    WEEK_TIMES_APART = "week-times-apart"
    ACCESS_LIST_QUIRKS = "access-list-quirks"
    SUSPENDS_ANY_JOB = "suspends-any-job"
    REJECTING_ALLOWS_NEGATIVE = "rejecting-allows-negative"


@attrs.frozen
class Defaults:
    """What holds where a file is silent. Left as they are, these are Maui's."""

    credential_weight: int = 0
    poll_interval: int = 60
    reject_negative: bool = False
    most_fairshare_windows: int = 24
    dedicated_reservations: bool = False


@attrs.frozen
class Dialect:
    name: str
    behaviours: frozenset[Behaviour]
    defaults: Defaults = Defaults()

    def has(self, behaviour: Behaviour) -> bool:
        return behaviour in self.behaviours


MOAB = Dialect(
    "moab",
    frozenset(),
    Defaults(
        credential_weight=1,
        poll_interval=30,
        reject_negative=True,
        most_fairshare_windows=32,
        dedicated_reservations=True,
    ),
)
SLURM = Dialect("slurm", frozenset({Behaviour.NODES_AS_PLACED}))
MAUI = Dialect("maui", frozenset(Behaviour) - SLURM.behaviours)
