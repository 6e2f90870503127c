"""Names of parameters and attributes."""

from collections.abc import Iterator

from moabsim.catalog.names import KnownName
from moabsim.lint.citing import last_settings
from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.names.known import known_names
from moabsim.policy.read.written import title

_MAUI_EQUIVALENTS = {"MAX.PROC": "MAXPROCPERJOB", "MAX.NODE": "MAXNODEPERJOB", "KEY": "CSKEY"}


def _maui_equivalent(known: KnownName) -> str:
    return _MAUI_EQUIVALENTS.get(known.name) or known.replacement("maui").partition(" ")[0]


def _is_moabs(known: KnownName) -> bool:
    """Besides Moab's own names, these are the other spellings that only Moab takes, such as SERVWEIGHT."""
    both = len(known.dialects) == 2
    return not known.read_by_maui and ("maui" not in known.dialects or (both and bool(known.replaced_by)))


@rule(
    "moab-only-setting",
    moab=None,
    maui=ERROR,
    bad=["CLASSCFG[small] MAX.PROC=16", "SERVWEIGHT 2", "REMAPCLASS batch", "QOSCFG[a] MEMBERULIST=ann"],
    good=["CLASSCFG[small] MAXPROCPERJOB=16"],
    misread=True,
)
def moab_only_setting(context: Context) -> Iterator[DraftFinding]:
    """A Maui config uses a name that only Moab reads.

    Maui skips it. If the file is in fact for Moab, lint it with `--dialect moab`.

    Fix: use Maui's equivalent, where there is one.
    """
    for word, known, span in known_names(context):
        if _is_moabs(known):
            other = _maui_equivalent(known)
            help = (
                f"write {other}" if other else "delete it, or lint with --dialect moab if this file is Moab's"
            )
            yield DraftFinding(
                span, f"Maui does not know Moab's {word.text}, and skips it", help, meant=other
            )


@rule(
    "maui-only-setting",
    moab=NOTE,
    maui=None,
    bad=["CLASSCFG[small] MAXPROCPERJOB=16", "RESCTLPOLICY ANY"],
    good=["CLASSCFG[small] MAX.PROC=16"],
)
def maui_only_setting(context: Context) -> Iterator[DraftFinding]:
    """A Moab config uses a name that we know only from Maui.

    Moab descends from Maui and probably still reads many such names, but its manuals do not promise it.

    Fix: use Moab's name, where there is one.
    """
    moab_names = {maui: moab for moab, maui in _MAUI_EQUIVALENTS.items()}
    for word, known, _ in known_names(context):
        if "moab" not in known.dialects and not known.replacement("moab"):
            other = moab_names.get(known.name)
            help = f"write {other}" if other else "check it with mdiag -C"
            yield DraftFinding(word.span, f"{word.text} is Maui's name; Moab may or may not read it", help)


@rule(
    "ignored-setting",
    moab=None,
    maui=WARNING,
    bad=["RESLIMITPOLICY ON", "ATTRWEIGHT 5", "MAXPSPERUSER 3600", "CLASSCFG[wide] MIN.PROC=64"],
    good=["RESOURCELIMITPOLICY MEM:ALWAYS:CANCEL"],
    misread=True,
)
def ignored_setting(context: Context) -> Iterator[DraftFinding]:
    """Maui's manual or tables list this name, but Maui 3.3.1 never acts on it.

    The line looks right and does nothing.

    Fix: delete it, or use the form that replaced it.
    """
    for word, known, span in known_names(context):
        unread = not known.read_by_maui and not _is_moabs(known)
        if unread or known.inert_in_maui:
            help = _modern_form(known, "maui") if known.replacement("maui") else "delete it"
            yield DraftFinding(span, f"{word.text} has no effect: Maui 3.3.1 never acts on it", help)


@rule(
    "ignored-flag",
    moab=None,
    maui=WARNING,
    bad=["QOSCFG[low] QFLAGS=NORESERVATION", "QOSCFG[low] QFLAGS=PREEMPTEE:NORESERVATION"],
    good=["QOSCFG[low] QFLAGS=NOBF"],
)
def ignored_flag(context: Context) -> Iterator[DraftFinding]:
    """A QOS has the flag `NORESERVATION`, which Maui's manual lists and Maui 3.3.1 ignores.

    Its jobs get priority reservations like any others.

    Fix: list the other QOS levels in `RESERVATIONQOSLIST`, and leave this one out.
    """
    for setting in last_settings(context):
        if setting.name == "QFLAGS" and "NORESERVATION" in setting.text:
            yield DraftFinding(
                setting.span,
                f"Maui ignores NORESERVATION, so it does not keep the jobs of {title(setting.statement)} "
                "from priority reservations",
                help="delete the flag, and list only the other QOS levels in RESERVATIONQOSLIST[0]",
            )


@rule(
    "deprecated-parameter",
    moab=NOTE,
    maui=NOTE,
    bad=["RMTYPE[0] PBS", "SRHOSTLIST[0] n1", Example("ADMIN1 root", dialect="moab")],
    good=["RMCFG[base] TYPE=PBS", Example("ADMIN1 root", dialect="maui")],
)
def deprecated_parameter(context: Context) -> Iterator[DraftFinding]:
    """A parameter has been replaced, mostly by a `*CFG` form.

    It may well still work, but the manuals describe only the newer form.

    Fix: use the newer form.
    """
    for word, known, _ in known_names(context):
        if known.replacement(context.dialect.name):
            yield DraftFinding(
                word.span, f"{word.text} is an old form", _modern_form(known, context.dialect.name)
            )


def _modern_form(known: KnownName, dialect: str) -> str:
    name, _, inner = known.replacement(dialect).partition(" ")
    return f"write {name}[...] {inner}=..." if inner else f"use {name}"
