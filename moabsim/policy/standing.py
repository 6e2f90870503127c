"""Moved to `moabsim.policy.model.standing`. This goes once its importers have followed."""

from moabsim.policy.model.standing import *  # noqa: F403
