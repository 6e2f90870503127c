"""Unusable input, in words: where, what, and what to do next."""

from moabsim.diagnostics import InputError


def describe(error: InputError) -> str:
    return error.describe()
