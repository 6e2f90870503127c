"""Imported credentials."""

from collections.abc import Iterator

from moabsim.lint.context import Context
from moabsim.lint.registry import WARNING, DraftFinding, rule
from moabsim.lint.wording import cited

_MANAGER = "IDCFG[site] SERVER=exec:///opt/site/credentials"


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
