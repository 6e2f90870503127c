"""The parts that one poll is made of. `dialects.choice` picks them."""

import attrs

from moabsim.sim.nodes.placement import Placement
from moabsim.sim.rules.backfill import Backfill
from moabsim.sim.rules.eligibility import Eligibility
from moabsim.sim.rules.plain import Shortcuts
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.rules.priority_pass import PriorityPass


@attrs.frozen
class Rules:
    first_tier: int  # the limits of the soft list: SOFT, or in mode priority-only HARD
    ranker: Ranker
    eligibility: Eligibility
    priority_pass: PriorityPass
    backfill: Backfill
    placement: Placement  # for a job that starts
    shortcuts: Shortcuts
