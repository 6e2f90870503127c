"""`node-count`: how Maui deals out the processors of a job that needs at least so many nodes."""

import attrs

from moabsim.sim.nodes.placement import Placement
from moabsim.sim.nodes.request import Footprint, Offers


@attrs.frozen
class EvenSpread(Placement):
    def spread(self, footprint: Footprint, chosen: Offers) -> Offers:
        request = footprint.suitable.request
        share, extra = divmod(footprint.procs, request.least_nodes)
        above = [offer - share for _, offer in chosen if offer >= share]
        if share * len(above) < footprint.procs or sum(above) < extra:
            return super().spread(footprint, chosen)
        taken, missing = [], footprint.procs
        for node, offer in chosen:
            amount = min(offer, share + extra, missing)
            extra -= max(0, amount - share)
            if amount := amount - amount % request.chunk:
                taken.append((node, amount))
                missing -= amount
        # Maui would start a job that rounding leaves short, and miscount its processors.
        return super().spread(footprint, chosen) if missing else taken
