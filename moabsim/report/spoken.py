"""Durations as they are said, for sentences and the axes of charts. Tables keep Moab's `D:HH:MM:SS`."""

from itertools import pairwise

_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60), ("s", 1))


def spoken_duration(seconds: float) -> str:
    """To the two largest units: `3 d 4 h`, `7 min 28 s`, `1 h`. The sign is left out."""
    for (large, large_size), (small, small_size) in pairwise(_UNITS):
        if abs(round(seconds)) >= large_size:
            whole, part = divmod(round(abs(seconds) / small_size), large_size // small_size)
            return f"{whole:,} {large}" + (f" {part} {small}" if part else "")
    return f"{abs(round(seconds))} s"
