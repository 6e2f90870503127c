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


@attrs.frozen
class Dialect:
    name: str
    behaviours: frozenset[Behaviour]

    def has(self, behaviour: Behaviour) -> bool:
        return behaviour in self.behaviours


MOAB = Dialect("moab", frozenset())
MAUI = Dialect("maui", frozenset(Behaviour) - {Behaviour.NODES_AS_PLACED})
SLURM = Dialect("slurm", frozenset({Behaviour.NODES_AS_PLACED}))
