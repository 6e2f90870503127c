"""Includes."""

import re
from collections.abc import Iterator

from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.syntax.structure import problems

_NEAR_MISS = re.compile(r"#\s*include\s+(\S+)(?:\s+#.*)?", re.IGNORECASE)
_PATH = re.compile(r"""^["'<]?[.~]*/|\.\w+["'>]?$""")


@rule(
    "include-not-read",
    moab=WARNING,
    maui=WARNING,
    bad=["#include limits.cfg", "# INCLUDE /opt/moab/etc/limits", "#INCLUDE missing.cfg"],
    good=[
        Example("#INCLUDE limits.cfg", {"limits.cfg": "USERCFG[ann] MAXJOB=4"}),
        "# include the new users here",
        "# include everybody.",
        "##INCLUDE retired.cfg",
        "#INCLUDE <%= @limits %>",
    ],
)
def include_not_read(context: Context) -> Iterator[DraftFinding]:
    """A file that looks included is not.

    `#include` and `# INCLUDE` are mere comments, and a file that cannot be read is skipped in silence.
    A relative path is looked for beside the file that includes it. While an `#INCLUDE` is unread,
    findings that argue from something missing are only notes.

    Fix: write `#INCLUDE`, or correct the path. To switch an include off, write `##INCLUDE`.
    """
    yield from problems(context, "include-not-read", "correct the path; its settings are not checked")
    yield from near_misses(context)


def near_misses(context: Context) -> Iterator[DraftFinding]:
    for comment in context.document.comments:
        match = _NEAR_MISS.fullmatch(comment.text)
        if not match or not _PATH.search(match[1]):
            continue
        if not context.source.written(comment.span)[: comment.span.column - 1].strip(" \t\ufeff"):
            message = f"this is a comment, so {match[1]} is not read"
            yield DraftFinding(comment.span, message, f"write #INCLUDE {match[1]}")


@rule(
    "include-cycle",
    moab=ERROR,
    maui=ERROR,
    bad=[Example("#INCLUDE a.cfg", {"a.cfg": "#INCLUDE a.cfg"})],
    good=[Example("#INCLUDE a.cfg", {"a.cfg": "#INCLUDE b.cfg", "b.cfg": "FSDEPTH 7"})],
)
def include_cycle(context: Context) -> Iterator[DraftFinding]:
    """A file includes itself, directly or through others.

    Nothing in Maui stops such a cycle. moabsim reads each file in it once.

    Fix: remove one of the includes.
    """
    return problems(context, "include-cycle", "remove this #INCLUDE")
