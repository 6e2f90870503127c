"""One job in two runs."""

from typing import NamedTuple

from moabsim.sim.results import Outcome


class Pair(NamedTuple):
    first: Outcome
    second: Outcome

    @property
    def moved(self) -> bool:
        return self.first.start != self.second.start

    @property
    def change(self) -> int | None:
        """How much later the second run starts it. None unless it is for both runs to start, and both do."""
        if self.first.start is None or self.second.start is None or self.first.job.running:
            return None
        return self.second.start - self.first.start
