"""Limits that do not act as written."""

from collections.abc import Iterator

from moabsim.catalog.names import attribute
from moabsim.diagnostics import Span
from moabsim.lint.citing import and_more, hold_together, quoted
from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, Example, replace, rule
from moabsim.lint.rules.limits.written import own_limits, soft_limits, soft_limits_of
from moabsim.lint.wording import cited
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import BackfillPolicy, Kind, Stage
from moabsim.policy.model.credentials import CredentialConfig, Exemption, LimitKey
from moabsim.policy.model.entitlements import Flag
from moabsim.policy.read.limits import maui_skips
from moabsim.policy.read.sheet import CREDENTIAL_PARAMETERS
from moabsim.policy.read.written import WrittenSetting, title

_PER_USER_FORMS = {"MAXPROC[USER]": "MAXPROCPERUSER", "MAXNODE[USER]": "MAXNODEPERUSER"}


def _hard_in_effect(
    context: Context, cause: Span, limits: list[Span | None], help: str
) -> Iterator[DraftFinding]:
    lines = [line for line in limits if line and hold_together(context, cause, line)]
    if lines:
        who = context.scheduler_does(Behaviour.NO_SOFT_BACKFILL, "start")
        yield DraftFinding(
            lines[0],
            f"{quoted(context, lines[0])}{and_more(len(lines), 'limit', 'limits')} will stop jobs at the "
            f"soft value: {who} jobs over it only by backfill, which {quoted(context, cause)} prevents",
            help=f"{help}, or write one value",
            related=cited([cause], "no job is backfilled") + cited(lines[1:], "likewise"),
        )


@rule(
    "soft-limit-is-hard",
    moab=NOTE,
    maui=WARNING,
    bad=["BACKFILLPOLICY NONE\nUSERCFG[DEFAULT] MAXJOB=2,8", "QOSCFG[long] QFLAGS=NOBF MAXPROC=16,-1"],
    good=[
        "BACKFILLPOLICY FIRSTFIT\nUSERCFG[DEFAULT] MAXJOB=2,8",
        "QOSCFG[long] QFLAGS=NOBF\nUSERCFG[DEFAULT] MAXJOB=2,8",
    ],
)
def soft_limit_is_hard(context: Context) -> Iterator[DraftFinding]:
    """A limit has a soft and a hard value, but backfill is off.

    Observed on Maui, a job over a soft limit starts only by backfill. With `BACKFILLPOLICY NONE` or
    `GREEDY`, or with `NOBF` on the QOS, the hard value is never reached.

    Fix: turn backfill on, or write one value.
    """
    backfill = context.policy.backfill
    if backfill.span and backfill.value in (BackfillPolicy.NONE, BackfillPolicy.GREEDY):
        limits = [limit.span for key, limit in soft_limits(context) if key.stage is Stage.ACTIVE]
        yield from _hard_in_effect(context, backfill.span, limits, "write BACKFILLPOLICY FIRSTFIT")
        return
    by_flag: dict[Span, dict[Span | None, None]] = {}
    for config in context.policy.credentials.values():
        if (flags := config.qos_flags) and flags.span and Flag.NOBF in flags.value:
            active = (limit.span for key, limit in soft_limits_of(config) if key.stage is Stage.ACTIVE)
            by_flag.setdefault(flags.span, {}).update(dict.fromkeys(active))
    for span, lines in by_flag.items():
        yield from _hard_in_effect(context, span, list(lines), "drop NOBF")


def _enforced_form(setting: WrittenSetting) -> str:
    if setting.parent == "SYSCFG":
        return "put it on the DEFAULT of a kind of credential, such as USERCFG[DEFAULT]"
    if setting.name == "MAX.WCLIMIT":
        return "put it on a class, a user or a group"
    if setting.name.endswith("MEM"):
        return "MAXPE counts memory too, as a share of the cluster's processors"
    return (
        "Maui checks plain limits, and on a class also MAXJOBPERUSER, MAXPROCPERUSER and MAXNODEPERUSER, "
        "which hold for all its users alike"
    )


@rule(
    "limit-not-enforced",
    moab=None,
    maui=WARNING,
    bad=[
        "CLASSCFG[batch] MAXPROC[USER]=64",
        "CLASSCFG[batch] MAXJOB[USER:ann]=2",
        "USERCFG[ann] MAXMEM=4096",
        "QOSCFG[short] MAX.WCLIMIT=01:00:00",
    ],
    good=["CLASSCFG[batch] MAXPROCPERUSER=64 MAXJOB[USER]=4 MAX.WCLIMIT=01:00:00"],
    misread=True,
)
def limit_not_enforced(context: Context) -> Iterator[DraftFinding]:
    """Maui accepts this limit, and never checks it.

    That goes for `MAXMEM`, limits on `SYSCFG`, `MAX.WCLIMIT` on a QOS, and every two-dimensional limit
    except `MAXJOB[USER]` and `MAX*PERUSER` on a class.

    Fix: use a form that Maui enforces. `--unsafe-fixes` turns a class's `MAXPROC[USER]` into
    `MAXPROCPERUSER`, and `MAXNODE[USER]` into `MAXNODEPERUSER`.
    """
    for each in context.settings:
        pair = each.pair
        if (
            not pair
            or each.parent not in (*CREDENTIAL_PARAMETERS, "SYSCFG")
            or (pair.index and pair.index.templated)
        ):
            continue
        if not maui_skips(
            each.name, pair.index.text if pair.index else "", CREDENTIAL_PARAMETERS.get(each.parent)
        ):
            continue
        message = f"Maui never checks {title(pair)} on {title(each.statement)}, so it limits nothing"
        form = _PER_USER_FORMS.get(title(pair)) if each.parent == "CLASSCFG" else None
        if form:
            written = context.source.under(each.span)
            whole = written == each.spelt(each.text)
            fix = replace(each.span, written.replace(title(pair), form, 1)) if whole else None
            yield DraftFinding(each.span, message, f"write {form}={each.text}", fix=fix)
        else:
            yield DraftFinding(each.span, message, _enforced_form(each))


@rule(
    "override-outside-qos",
    moab=ERROR,
    maui=ERROR,
    bad=["USERCFG[DEFAULT] MAXJOB=4\nUSERCFG[ann] OMAXJOB=16", "CLASSCFG[wide] OMAXJPROC=512"],
    good=["USERCFG[DEFAULT] MAXJOB=4\nUSERCFG[ann] MAXJOB=16", "QOSCFG[burst] OMAXJOB=16"],
    misread=True,
)
def override_outside_qos(context: Context) -> Iterator[DraftFinding]:
    """An override such as `OMAXJOB` is on a credential that is not a QOS.

    Only a QOS can override. Elsewhere the pair does nothing.

    Fix: drop the `O`, as a credential's own limit already beats `DEFAULT`'s. To lift the limits of other
    credentials, move the pair to a QOS.
    """
    for statement, known in context.statements:
        for pair in statement.pairs if known.name in CREDENTIAL_PARAMETERS and known.name != "QOSCFG" else ():
            name = pair.name.text.upper()
            if name.startswith("OMAX") and attribute("QOSCFG", name) and not attribute(known.name, name):
                plain = name[1:] if attribute(known.name, name[1:]) else ""
                help = f"write {plain}={pair.value.text}, which already beats DEFAULT's; or " if plain else ""
                yield DraftFinding(
                    pair.span,
                    f"{name} does nothing on {title(statement)}: only a QOS can override limits",
                    help=f"{help}move it to a QOSCFG line",
                    meant=plain,
                )


def _cancelled_by(config: CredentialConfig, key: LimitKey) -> Span | None:
    if override := config.overrides.get(LimitKey(key.stage, key.measure)):
        limit = config.limits[key]
        return override.span if (override.soft, override.hard) != (limit.soft, limit.hard) else None
    exempt = key.per is None and Exemption(Kind.QOS, key.stage, key.measure) in (config.exemptions or ())
    return config.qos_flags.span if exempt and config.qos_flags else None


@rule(
    "override-cancels-own-limit",
    moab=NOTE,
    maui=WARNING,
    bad=[
        "QOSCFG[burst] MAXJOB=20 OMAXJOB=50",
        Example("QOSCFG[burst] MAXJOB=20 QFLAGS=IGNUSER", dialect="maui"),
    ],
    good=[
        "QOSCFG[burst] MAXPROC=200 OMAXJOB=50",
        "QOSCFG[DEFAULT] MAXJOB=20\nQOSCFG[burst] OMAXJOB=50",
        Example("QOSCFG[burst] MAXJOB=20 QFLAGS=IGNUSER", dialect="moab"),
    ],
)
def override_cancels_own_limit(context: Context) -> Iterator[DraftFinding]:
    """A QOS has a limit, and also overrides that limit.

    Observed on Maui, an override replaces the limit of every credential of the job, the QOS's own
    included. There, flags such as `IGNUSER` and `IGNALL` lift the QOS's own limits too.

    Fix: keep one of the two.
    """
    for (kind, _), config, key, limit in own_limits(context.policy):
        cause = _cancelled_by(config, key) if kind == Kind.QOS and limit.soft else None
        if cause and limit.span and hold_together(context, limit.span, cause):
            verb = "is" if context.has(Behaviour.UNENFORCED_LIMITS) else "is, on Maui,"
            yield DraftFinding(
                limit.span,
                f"{quoted(context, limit.span)} {verb} never checked: "
                f"{quoted(context, cause)} replaces that limit for every credential, the QOS included",
                help="keep one of the two",
                related=cited([cause], "this takes its place"),
            )
