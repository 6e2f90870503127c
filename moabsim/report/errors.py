"""Unusable input, in words: where, what, and what to do next."""

from moabsim.diagnostics import InputError, printable


def describe(error: InputError) -> str:
    lines = [f"{error.span or 'moabsim'}: error: {error.message}"]
    if error.help:
        lines += f"  help: {error.help}".split("\n")
    return "\n".join(map(printable, lines))
