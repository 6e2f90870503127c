"""Hide the tags of ERB, Jinja, Template Toolkit and XML entities, moving no other character."""

import re
from collections.abc import Iterator

PLACEHOLDER = "\ue000"  # stands for each character of a tag that prints something
CONTROL = "\ue001"  # stands for each character of a tag that prints nothing

_OPENER = re.compile(r"<%|\{\{|\{%|(?<!\$)\{#|\[%|&[A-Za-z_]\w++;")
_LIVE_PLACEHOLDER = re.compile(rf"^(?:[ \t]*#INCLUDE)?[^#\n{PLACEHOLDER}]*+{PLACEHOLDER}", re.MULTILINE)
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


def supplies_settings(hidden: str) -> bool:
    """Whether the hidden tags can change what is set. One that prints into a comment cannot."""
    return CONTROL in hidden or (PLACEHOLDER in hidden and _LIVE_PLACEHOLDER.search(hidden) is not None)


def _tags(text: str) -> Iterator[tuple[int, int]]:
    """A tag that opens in a comment must close on that line, or an editor's `# {{{` would hide settings."""
    unclosed_until: dict[str, int] = {}  # searching the same stretch again would take quadratic time
    position = 0
    comment_end = -1
    while match := _OPENER.search(text, position):
        if match.start() > comment_end and "#" in text[position : match.start()].rpartition("\n")[2]:
            line_end = text.find("\n", match.start())
            comment_end = len(text) if line_end < 0 else line_end
        opener, position = match[0], match.end()
        if opener not in _CLOSERS:
            yield match.span()
        elif position > unclosed_until.get(opener, -1):
            limit = comment_end if match.start() < comment_end else len(text)
            close = text.find(_CLOSERS[opener], position, limit)
            if close < 0:
                unclosed_until[opener] = limit
            else:
                position = close + 2
                yield match.start(), position


def _hide_conditional_text(line: str) -> str:
    """What stands between two control tags of one line may or may not be printed."""
    start, end = line.find(CONTROL), line.rfind(CONTROL) + 1
    if start < 0 or not line[start:end].strip(CONTROL + " \t"):
        return line
    return line[:start] + PLACEHOLDER * (end - start) + line[end:]
