"""Numbers and lists as they stand in a sentence."""

from collections.abc import Sequence


def counted(count: int, thing: str, plural: str = "") -> str:
    """`1 job`, or `1,200 jobs`."""
    return f"{count:,} {thing if count == 1 else plural or thing + 's'}"


def listed(names: Sequence[str], most: int = 6) -> str:
    """`a`, `a and b`, `a, b and c`, or `a, b and 7 more`."""
    shown = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
