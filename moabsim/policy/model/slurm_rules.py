"""Slurm's limits, bounds and refusals, which carry its own names for them and its order of reporting."""

from moabsim.policy.model.entitlements import Refusal
from moabsim.policy.model.limits import Bound, Limit

SlurmLimit = Limit
SlurmBound = Bound
SlurmRefusal = Refusal
