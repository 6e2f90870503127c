"""Slurm's limits, bounds and refusals, which carry its own names for them and its order of reporting."""

import attrs

from moabsim.policy.model.entitlements import Refusal
from moabsim.policy.model.limits import JobLimit, Limit


@attrs.frozen
class SlurmLimit(Limit):
    slurm: str = ""  # Slurm's name for waiting on it
    rank: int = 0  # past both a limit and a bound, a job is told of the lower; at a tie, of the bound


@attrs.frozen
class SlurmBound(JobLimit):
    slurm: str = ""
    rank: int = 0


@attrs.frozen
class SlurmRefusal(Refusal):
    slurm: str = ""
