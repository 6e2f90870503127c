"""Checks either kind of test: a scenario file or a case folder."""

from moabsim.expectations.scenarios import verdicts_of as verdicts_of
