"""Moved to `moabsim.policy.model.nodes`. This goes once its importers have followed."""

from moabsim.policy.model.nodes import *  # noqa: F403
