"""Whom a job may preempt goes by partition or by QOS, whatever the priorities."""

from moabsim.policy.model import Kind
from moabsim.policy.model.entitlements import Flag
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.rules.preemption import Preemptor


class RankPreemptor(Preemptor):
    def candidates(self, lane: Lane) -> list[Lane]:
        """The lowest tier or QOS priority goes first, and then the job with fewest nodes."""
        accounting, now, own = self.state.policy.accounting, self.state.now, lane.shape.credentials
        assert accounting is not None
        nodes, turns = sum(lane.shape.suitable.areas), {}
        for running in self.state.running.values():
            claim, theirs = running.claim, running.shape.credentials
            exposed = Flag.PREEMPTEE in running.shape.profile.entitlements.flags
            if not (exposed and claim.start < now and claim.nodes & nodes):
                continue
            if accounting.preempt_by is Kind.QOS:
                standing = accounting.qos[theirs.qos].priority
                yields = theirs.qos != own.qos and theirs.qos in accounting.qos[own.qos].preempts
            else:
                standing = accounting.partitions[theirs.job_class].tier.value
                yields = standing < accounting.partitions[own.job_class].tier.value
            if yields:
                turns[running] = standing, claim.nodes.bit_count(), claim.job
        return sorted(turns, key=turns.__getitem__)
