"""QOS that are named but not defined, or defined but not granted."""

from collections import defaultdict
from collections.abc import Iterator

from moabsim.diagnostics import Span
from moabsim.lint.citing import and_more, last_settings
from moabsim.lint.context import Context, once_per_config
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.access.lists import Lookalikes, names_in
from moabsim.lint.wording import cited
from moabsim.phrases import listed
from moabsim.policy.moab.grants import ALL
from moabsim.policy.model import Kind
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.read.values import read_list
from moabsim.policy.read.written import WrittenSetting

_GRANTS = ("QDEF", "QLIST", "QOS", "FALLBACKQOS")
_REFERENCES = (*_GRANTS, "QOSLIST", "SRQOSLIST", "RESERVATIONQOSLIST", "REQUIREDQOSLIST")
_TWO_QOS = "QOSCFG[std] MAXJOB=50\nQOSCFG[gold] MAXJOB=5"


@once_per_config
def _defined(context: Context) -> dict[str, Span]:
    """Each QOS, at the name on its first line: a mistake further along that line is another matter."""
    names = {
        each.span: each.index.span
        for each, known in context.statements
        if known.name == "QOSCFG" and each.index
    }
    return {
        name: names.get(config.span, config.span)
        for (kind, name), config in context.policy.credentials.items()
        if kind == Kind.QOS and config.span
    }


@once_per_config
def _undefined(context: Context) -> list[tuple[str, str, list[WrittenSetting]]]:
    """Each name with no QOSCFG line, the defined name that it may be a typo for, and where it is used."""
    defined = _defined(context)
    uses: dict[str, list[WrittenSetting]] = defaultdict(list)
    for each in last_settings(context):
        for name in names_in(each) if each.name in _REFERENCES else ():
            if name not in defined and name not in ALL and name != DEFAULT:
                uses[name].append(each)
    lookalikes = Lookalikes(defined if uses else ())
    return [(name, lookalikes.of(name), places) for name, places in uses.items()]


@rule(
    "undefined-qos",
    moab=WARNING,
    maui=WARNING,
    bad=["QOSCFG[premium] MAXJOB=10\nUSERCFG[ann] QLIST=premium\nUSERCFG[bob] QLIST=premuim"],
    good=[
        "QOSCFG[premium] MAXJOB=10\nUSERCFG[ann] QLIST=premium\nUSERCFG[bob] QLIST=premium",
        "QOSCFG[premium] MAXJOB=10\nUSERCFG[ann] QLIST=premium:DEFAULT^",
    ],
    from_absence=True,
)
def undefined_qos(context: Context) -> Iterator[DraftFinding]:
    """A list names a QOS that has no `QOSCFG` line.

    Naming a QOS creates it, so a typo gives a new QOS with no settings. A QOS that serves only as a
    label is legal, so this is a note unless a defined name is close.

    Fix: correct the name.
    """
    if "QOSCFG" in context.botched:
        return
    defined = _defined(context)
    for name, meant, places in _undefined(context):
        message = f"QOS {name} has no QOSCFG line, so it is a QOS with no settings of its own"
        others = cited((each.span for each in places[1:]), "it is named here too")
        if meant:
            related = cited([defined[meant]], f"{meant} is defined here") + others
            yield DraftFinding(places[0].span, message, f"did you mean {meant}?", related)
        else:
            yield DraftFinding(places[0].span, message, "fine for a mere label", others, severity=NOTE)


@rule(
    "unreachable-qos",
    moab=WARNING,
    maui=WARNING,
    bad=[f"{_TWO_QOS}\nUSERCFG[DEFAULT] QDEF=std"],
    good=[
        f"{_TWO_QOS}\nUSERCFG[DEFAULT] QDEF=std QLIST=std,gold",
        f"{_TWO_QOS}\nUSERCFG[DEFAULT] QDEF=std QLIST=<%= @levels %>",
        Example(f"{_TWO_QOS} MEMBERULIST=ann\nUSERCFG[DEFAULT] QDEF=std", dialect="moab"),
        Example(
            f"{_TWO_QOS}\nUSERCFG[DEFAULT] QDEF=std\nIDCFG[site] SERVER=file://ids",
            {"ids": "user:ann qlist=gold"},
            dialect="moab",
        ),
    ],
    from_absence=True,
)
def unreachable_qos(context: Context) -> Iterator[DraftFinding]:
    """A QOS is defined, but nothing grants it.

    A job can use a QOS only if a `QLIST`, a `QDEF` or, in Moab, a `MEMBERULIST` allows it. A file that
    grants no QOS at all may be an excerpt, and gets one note.

    Fix: grant it, or delete it.
    """
    policy = context.policy
    # Lines that a later one replaces count too: that is the cause, and another rule reports it.
    granted = {name for each in context.settings if each.name in _GRANTS for name in names_in(each)}
    imported = context.document.imported
    for statement in imported.statements if imported else ():
        pairs = (pair for pair in statement.pairs if pair.name.text.upper() in _GRANTS)
        granted.update(name.rstrip("^&") for pair in pairs for name in read_list(pair.value.text))
    granted.update(name for names in policy.qos_by_member.values() for name in names)
    granted.update(meant for _, meant, places in _undefined(context) if meant and places[0].name in _GRANTS)
    in_tree = any(known.name == "FSTREE" for _, known in context.statements)
    if in_tree or granted & ALL or context.botched & {"QLIST", "QDEF", "MEMBERULIST"}:
        return
    unused = {
        name: span
        for name, span in _defined(context).items()
        if name not in granted and name.upper() not in (DEFAULT, "0")
    }
    if granted:
        for name, span in unused.items():
            message = f"no QLIST or QDEF grants QOS {name}, so no job gets it"
            yield DraftFinding(
                span, message, f"add {name} to the QLIST of those who may use it, or delete it"
            )
    elif unused:
        first, *others = unused.values()
        yield DraftFinding(
            first,
            f"no QLIST or QDEF grants any QOS, so unless this is an excerpt, no job gets {next(iter(unused))}"
            f"{and_more(len(unused), 'QOS', 'QOS')}",
            help=f"grant {listed(list(unused))} with QLIST, for example on USERCFG[DEFAULT]",
            related=cited(others, "likewise"),
            severity=NOTE,
        )
