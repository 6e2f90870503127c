"""Characters that editors and mail add."""

import re
from collections.abc import Iterator

from moabsim.diagnostics import Edit, Fix, Span
from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, rule
from moabsim.syntax.lines import ODD_BLANKS

_BOM = "\ufeff"
_ODD_BLANK = re.compile(f"[{ODD_BLANKS}]")
_QUOTED_OR_ODD_BLANK = re.compile(f"""\"[^"]*"|'[^']*'|([{ODD_BLANKS}])""")
_NO_WIDTH = "\u200b\ufeff"
_SETTING_BEFORE_CR = re.compile(r"^[ \t]*+\w[^#\n]*\r$", re.MULTILINE)


def _code(line: str) -> str:
    """The part of a line that the scheduler looks at."""
    start = line.find("#INCLUDE")
    return line if start >= 0 and not line[:start].strip(" \t" + _BOM) else line.partition("#")[0]


@rule(
    "invisible-character",
    moab=WARNING,
    maui=ERROR,
    bad=["USERCFG[ann]\xa0MAXJOB=4", "FSDEPTH\udca07", "FSDEPTH 7\u200b"],
    good=["USERCFG[ann] MAXJOB=4", "FSDEPTH 7  # one\xa0week", "\xa0\nFSDEPTH 7"],
)
def invisible_character(context: Context) -> Iterator[DraftFinding]:
    """A setting holds a non-breaking or zero-width space.

    These come with text pasted from mail or a web page. They look like spaces, but the scheduler splits
    words only at plain spaces and tabs. moabsim reads them as spaces. In comments they do no harm.

    Fix: use a plain space (`--unsafe-fixes`).
    """
    for file, text in context.document.texts.items():
        for number, line in enumerate(text.split("\n") if _ODD_BLANK.search(text) else (), 1):
            code = _code(line)
            start = 1 if number == 1 and line.startswith(_BOM) else 0
            found = [match for match in _QUOTED_OR_ODD_BLANK.finditer(code, start) if match[1]]
            if not found or not code.strip(ODD_BLANKS + " \t\r"):
                continue
            edits = tuple(
                Edit(
                    Span(file, number, match.start() + 1, match.end() + 1),
                    "" if match[1] in _NO_WIDTH else " ",
                )
                for match in found
            )
            what = (
                "a zero-width space" if found[0][1] in _NO_WIDTH else "a non-breaking or other special space"
            )
            yield DraftFinding(
                edits[0].span,
                f"this is {what}, which the scheduler takes for part of a word",
                help="retype the spaces on this line",
                fix=Fix(edits, safe=False),
            )


@rule(
    "byte-order-mark",
    moab=WARNING,
    maui=WARNING,
    bad=["\ufeffQUEUETIMEWEIGHT 10"],
    good=["QUEUETIMEWEIGHT 10", "\ufeff# weights\nQUEUETIMEWEIGHT 10"],
)
def byte_order_mark(context: Context) -> Iterator[DraftFinding]:
    """A file starts with a byte order mark, directly before a setting.

    Some Windows editors add these three bytes. The scheduler is likely to take them for part of the
    first name, and to skip that line. Before a comment they do no harm.

    Fix: save the file as UTF-8 without a BOM.
    """
    for file, text in context.document.texts.items():
        if text.startswith(_BOM) and (words := _code(text[1:].partition("\n")[0]).split()):
            yield DraftFinding(
                Span(file, 1, 1, 2),
                f"a byte order mark stands before {words[0]}, so the scheduler is likely to skip this line",
                help="save the file as UTF-8 without a BOM",
            )


@rule(
    "windows-line-ends",
    moab=NOTE,
    maui=NOTE,
    bad=["BACKFILLPOLICY FIRSTFIT\r\nFSDEPTH 7\r\n"],
    good=["BACKFILLPOLICY FIRSTFIT\nFSDEPTH 7\n", "# pasted\r\nFSDEPTH 7\n"],
)
def windows_line_ends(context: Context) -> Iterator[DraftFinding]:
    """Settings end in a carriage return and a line feed.

    moabsim reads them as usual. Whether the scheduler does is unknown: it may keep the carriage return
    as part of the last word, which spoils a name or keyword. This is reported once for each file.

    Fix: convert the file with `dos2unix`. `--fix` never changes line ends.
    """
    for file, text in context.document.texts.items():
        if "\r" in text and (match := _SETTING_BEFORE_CR.search(text)):
            span = Span(file, text.count("\n", 0, match.start()) + 1, len(match[0]), len(match[0]) + 1)
            message = (
                "this file has Windows line ends, which the scheduler may take for part of each last word"
            )
            yield DraftFinding(span, message, "convert it with dos2unix")
