"""Where a key stands in a TOML text, which tomllib does not tell."""

import re
from collections.abc import Sequence

Keys = Sequence[str | int]
"""The way to a value: ("jobs", 2, "walltime")."""

_STRING_OR_COMMENT = re.compile(
    r"""'''.*?'{3,5}|\"\"\"(?:\\.|[^\\])*?"{3,5}|'[^'\n]*'|"(?:\\.|[^"\\\n])*"|#[^\n]*""", re.DOTALL
)


def line_of(text: str, keys: Keys) -> int:
    """The line of the value, or of as much of the way to it as is written; 0 if none of it is."""
    offset = _offset_of(text, keys)
    return 0 if offset is None else text.count("\n", 0, offset) + 1


def string_at(text: str, key: str) -> tuple[int, str]:
    """The line on which a top-level string's content begins, and the string as written from there on."""
    written = _STRING_OR_COMMENT.search(text, _offset_of(text, [key]) or 0)
    assert written
    opening = re.match(r"('''|\"\"\")\r?\n", written[0])
    begins = written.start() + (opening.end() if opening else 0)
    return text.count("\n", 0, begins) + 1, text[begins : written.end()]


def _offset_of(text: str, keys: Keys) -> int | None:
    bare = _STRING_OR_COMMENT.sub(lambda found: _blanked(found, text), text)
    offset, array = None, ""
    for key in keys:
        if isinstance(key, str):
            array = re.escape(key)
            # A top-level key opens its line, which tells `nodes = "2x1"` from a job's `nodes = 2`.
            before = r"^[ \t\[]*" if offset is None else r"(?<![\w-])"
            pattern = re.compile(rf"{before}{array}(?=[ \t]*[=.\]])", re.MULTILINE)
            found = [match.end() for match in pattern.finditer(bare, offset or 0)][:1]
        else:
            headers = [match.end() for match in re.finditer(rf"\[\[[ \t]*{array}[ \t]*\]\]", bare)]
            inline = re.compile(r"[\[,]\s*\{").finditer(bare, offset or 0)
            found = (headers or [match.end() for match in inline])[key : key + 1]
        if not found:
            break
        offset = found[0]
    return offset


def _blanked(found: re.Match[str], text: str) -> str:
    """Spaces in place of a string or comment; a quoted key loses only its quotes."""
    is_key = found[0][0] != "#" and re.compile(r"[ \t]*=").match(text, found.end())
    return f" {found[0][1:-1]} " if is_key else re.sub(r"[^\n]", " ", found[0])
