"""Moved to `moabsim.policy.model.entitlements`. This goes once its importers have followed."""

from moabsim.policy.model.entitlements import *  # noqa: F403
