"""Moved to `moabsim.policy.model.accounting`. This goes once its importers have followed."""

from moabsim.policy.model.accounting import *  # noqa: F403
