"""Moved to `moabsim.policy.model.hosts`. This goes once its importers have followed."""

from moabsim.policy.model.hosts import *  # noqa: F403
