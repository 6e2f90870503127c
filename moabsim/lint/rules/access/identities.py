"""Imported credentials."""

from collections.abc import Iterator

from moabsim.lint.context import Context
from moabsim.lint.registry import WARNING, DraftFinding, Example, rule
from moabsim.lint.wording import cited

_MANAGER = "IDCFG[site] SERVER=exec:///opt/site/credentials"
_FROM_FILE = "IDCFG[site] SERVER=file://ids"


@rule(
    "identity-setting-inert",
    moab=WARNING,
    maui=None,
    bad=[f"{_MANAGER} BLOCKCREDLIST=user", f"{_MANAGER}\n{_MANAGER.replace('[site]', '[other]')}"],
    good=[
        f"{_MANAGER} BLOCKCREDLIST=user\nFSPOLICY DEDICATEDPS",
        f"{_MANAGER}\nIDCFG[site] REFRESHPERIOD=hour",
    ],
)
def identity_setting_inert(context: Context) -> Iterator[DraftFinding]:
    """An `IDCFG` setting does nothing.

    By Moab's manual, `BLOCKCREDLIST` acts only while `FSPOLICY` is set, and there is at most one
    identity manager.

    Fix: set `FSPOLICY`; or merge the two sources.
    """
    servers = {each.object_name: each for each in context.written("SERVER") if each.parent == "IDCFG"}
    if len(servers) > 1:
        first, *others = servers.values()
        message = f"Moab has at most one identity manager, and IDCFG[{first.object_name}] is another"
        yield DraftFinding(
            others[0].name_word.span, message, "merge the two", cited([first.name_word.span], "the first")
        )
    has_policy = context.written("FSPOLICY") or context.unsure_of("FSPOLICY")
    for setting in () if has_policy else context.written("BLOCKCREDLIST")[-1:]:
        message = "BLOCKCREDLIST blocks nobody unless FSPOLICY is set"
        yield DraftFinding(setting.span, message, "write FSPOLICY DEDICATEDPS", from_absence=True)


@rule(
    "identity-line-not-read",
    moab=WARNING,
    maui=None,
    bad=[
        Example(_FROM_FILE, {"ids": "usr:ann maxjob=2"}),
        Example(_FROM_FILE, {"ids": "user:ann maxjob=two"}),
    ],
    good=[Example(_FROM_FILE, {"ids": "user:ann maxjob=2,4 # for now"}), _MANAGER],
)
def identity_line_not_read(context: Context) -> Iterator[DraftFinding]:
    """A line of the file that `IDCFG` names is not in the form that moabsim knows.

    That form is `user:ann maxjob=2,4`, with the attributes of the matching `*CFG`. We found no manual that
    gives it, so Moab may take more.

    Fix: check the line against your manual.
    """
    imported = context.document.imported
    if imported is None:
        return
    files = {each.span.file for each in imported.statements} | {each.span.file for each in imported.problems}
    for notice in context.policy.warnings:
        if notice.span and notice.span.file in files:
            yield DraftFinding(notice.span, notice.message)
