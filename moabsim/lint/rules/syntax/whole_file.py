"""The file as a whole."""

from collections.abc import Iterator

from moabsim.diagnostics import Span
from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.syntax.includes import near_misses
from moabsim.syntax.recognition import lack_of_settings


@rule(
    "no-settings",
    moab=NOTE,
    maui=NOTE,
    bad=["# QUEUETIMEWEIGHT 10", "name,procs\nn01,16\nn02,16"],
    good=["QUEUETIMEWEIGHT 10", Example("#INCLUDE site.cfg", {"site.cfg": "FSDEPTH 7"})],
    from_absence=True,
)
def no_settings(context: Context) -> Iterator[DraftFinding]:
    """A file is empty, holds only comments, or has no line that looks like a setting.

    It may have been cut short, or be the wrong file. An empty one may be meant, as `moab-private.cfg`
    often is. One with three or more lines, none of them known, draws a warning.

    Fix: check the file's name and contents.
    """
    document = context.document
    if (lack := lack_of_settings(document)) and not any(near_misses(context)):
        severity = WARNING if document.statements or document.problems else None
        yield DraftFinding(
            Span(document.file), lack, "check that it is the right file, and whole", severity=severity
        )
