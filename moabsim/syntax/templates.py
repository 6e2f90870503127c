"""Hide the tags of ERB, Jinja, Template Toolkit and XML entities, moving no other character."""

import re
from collections.abc import Iterator

PLACEHOLDER = "\ue000"  # stands for each character of a tag that prints something
CONTROL = "\ue001"  # stands for each character of a tag that prints nothing

_OPENER = re.compile(r"<%|\{\{|\{%|(?<!\$)\{#|\[%|&[A-Za-z_]\w++;")
_CLOSERS = {"<%": "%>", "{{": "}}", "{%": "%}", "{#": "#}", "[%": "%]"}
_PRINTS = re.compile(
    r"<%-?=|\{\{|&|\{%[-+]?\s*include\b"
    r"|\[%(?![-+]?\s*(?:#|(?:IF|ELSE|ELSIF|UNLESS|FOREACH|WHILE|END|SET)\b))"
)


def hide_tags(text: str) -> str:
    pieces = []
    done = 0
    for start, end in _tags(text):
        filler = PLACEHOLDER if _PRINTS.match(text, start) else CONTROL
        pieces += [text[done:start], "\n".join(filler * len(line) for line in text[start:end].split("\n"))]
        done = end
    if not pieces:
        return text
    return "\n".join(map(_hide_conditional_text, "".join([*pieces, text[done:]]).split("\n")))


def _tags(text: str) -> Iterator[tuple[int, int]]:
    never_closed = set()  # searching again for each of these would take quadratic time
    position = 0
    while match := _OPENER.search(text, position):
        opener, position = match[0], match.end()
        if opener not in _CLOSERS:
            yield match.span()
        elif opener not in never_closed:
            close = text.find(_CLOSERS[opener], position)
            if close < 0:
                never_closed.add(opener)
            else:
                position = close + 2
                yield match.start(), position


def _hide_conditional_text(line: str) -> str:
    """What stands between two control tags of one line may or may not be printed."""
    start, end = line.find(CONTROL), line.rfind(CONTROL) + 1
    if start < 0 or not line[start:end].strip(CONTROL + " \t"):
        return line
    return line[:start] + PLACEHOLDER * (end - start) + line[end:]
