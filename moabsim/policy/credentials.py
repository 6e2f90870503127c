"""Moved to `moabsim.policy.model.credentials`. This goes once its importers have followed."""

from moabsim.policy.model import config_of as config_of
from moabsim.policy.model.credentials import *  # noqa: F403
