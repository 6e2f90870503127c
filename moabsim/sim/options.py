"""How to run a policy."""

from collections.abc import Mapping
from enum import StrEnum

import attrs

# Which half of each soft,hard pair applies. Plain integers, as they index tuples in the inner loop.
SOFT, HARD = 0, 1


class Mode(StrEnum):
    SOFT_FIRST = "soft-first"
    PRIORITY_ONLY = "priority-only"

    @property
    def first_tier(self) -> int:
        """The limits of the priority pass and the first backfill round. The last round is always hard."""
        return SOFT if self is Mode.SOFT_FIRST else HARD


@attrs.frozen
class Options:
    mode: Mode = Mode.SOFT_FIRST
    poll: int | None = None  # the step of a fixed grid; 0 schedules at every event, and at no other time
    on_grid: bool = False  # with no `poll`: keep to a grid of RMPOLLINTERVAL
    timezone: str = "UTC"
    watch: frozenset[str] | None = None  # any set keeps starting priorities; its jobs get wait periods
    shortcuts: bool = True  # False: the plain reference, which gives the same schedule slowly
    # The jobs of a listing that something outside the policy holds: by id, whether the scheduler refused it.
    stuck: Mapping[str, bool] = attrs.field(factory=dict, hash=False)
