"""Find the known name that a misspelt one was meant to be."""

from collections.abc import Iterable, Sequence


def nearest(word: str, names: Iterable[str]) -> list[str]:
    """The names that are fewest edits away, letter case aside: two at most, or one from a short word."""
    word = word.upper()
    letters = set(word)
    limit = 1 if len(word) < 7 else 2
    best: list[str] = []
    for name in names:
        # An edit changes the length by one and the set of letters by two at most: a cheap first test.
        if abs(len(name) - len(word)) > limit or len(letters.symmetric_difference(name.upper())) > 2 * limit:
            continue
        edits = _edits(word, name.upper(), limit)
        if edits < limit:
            limit, best = edits, [name]
        elif edits == limit:
            best.append(name)
    return sorted(best)


def did_you_mean(close: Sequence[str]) -> str:
    """The question that offers what `nearest` found; empty if it found nothing."""
    return f"did you mean {' or '.join(close[:3])}?" if close else ""


def _edits(first: str, second: str, limit: int) -> int:
    """Insertions, deletions, changes and swaps of neighbours; `limit + 1` stands for any more."""
    if first == second:
        return 0
    if limit == 0 or abs(len(first) - len(second)) > limit:
        return limit + 1
    same = 0
    while first[same : same + 1] == second[same : same + 1]:
        same += 1
    first, second = first[same:], second[same:]
    rests = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[1::-1]:
        rests.append((first[2:], second[2:]))
    return 1 + min(_edits(*rest, limit - 1) for rest in rests)
