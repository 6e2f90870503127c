"""One scheduling iteration."""

from moabsim.sim.nodes.claims import Claim
from moabsim.sim.options import HARD
from moabsim.sim.rules.parts import Rules
from moabsim.sim.state import State


def poll(state: State, rules: Rules) -> list[Claim]:
    """Returns the jobs that it starts.

    `rules.first_tier` is SOFT in mode soft-first and HARD in priority-only. That is the whole difference
    between the two, but for the penalty: see `Ranker.follows_starts`.
    """
    # 1. Fix the priorities, which hold for the whole poll.
    rules.ranker.begin_poll()
    # 2. Put each waiting job that is within its limits on the soft list, the hard list, or both.
    rules.eligibility.make_lists()
    # 3. Drop the last poll's priority reservations; under HIGHEST, their holders start or reserve again.
    rules.priority_pass.renew_reservations()
    if rules.shortcuts.nothing_can_start():
        return state.started
    # 4. Go down the soft list: start the jobs that fit, and reserve for the first that do not.
    rules.priority_pass.run()
    if rules.shortcuts.nothing_can_start():
        return state.started
    # 5. Backfill from the soft list.
    rules.backfill.soft_round(rules.first_tier)
    # 6. Backfill from the hard list. This is the only way for a job over a soft limit to start.
    rules.priority_pass.drop_reservations_over(HARD)
    rules.backfill.hard_round()
    # 7. A reservation that will outlast the poll is lost if its holder has gone over a soft limit.
    if rules.priority_pass.keeps_reservations or rules.eligibility.idle_limits.exempts_holders:
        rules.priority_pass.drop_reservations_over(rules.first_tier)
    return state.started
