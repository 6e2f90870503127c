"""Limits that contradict one another."""

from collections.abc import Iterator

from moabsim.diagnostics import Span
from moabsim.lint.citing import hold_together, last_settings, quoted
from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.limits.ceilings import ceilings, liftable
from moabsim.lint.rules.limits.written import own_limits
from moabsim.lint.wording import cited
from moabsim.policy.model import Credential, JobLimit, Kind, Measure, Setting, config_of
from moabsim.policy.model.credentials import SYSTEM, CredentialConfig
from moabsim.policy.read.values import read_integer

_DEFAULT_SIZES = {"DEFAULT.NODE": Measure.NODE, "DEFAULT.PROC": Measure.PROC, "DEFAULT.MEM": Measure.MEM}


@rule(
    "per-user-above-total",
    moab=WARNING,
    maui=WARNING,
    bad=["CLASSCFG[gpu] MAXJOB=10 MAXJOB[USER]=20", "CLASSCFG[gpu] MAXPROC=8,16 MAXPROCPERUSER=32"],
    good=[
        "CLASSCFG[gpu] MAXJOB=20 MAXJOB[USER]=10",
        "CLASSCFG[gpu] MAXJOB=10,-1 MAXJOB[USER]=20",
        "CLASSCFG[DEFAULT] MAXJOB[USER]=20\nCLASSCFG[gpu] MAXJOB=10",
    ],
)
def per_user_above_total(context: Context) -> Iterator[DraftFinding]:
    """A limit for each user is larger than the limit for all users together.

    The total stops everyone first, so the larger number is never reached.

    Fix: swap or correct them.
    """
    for (kind, name), config, key, limit in own_limits(context.policy):
        total = config.limits.get(key._replace(per=None, per_name="")) if key.per else None
        if not (
            total and total.hard and limit.soft and limit.hard and limit.span and limit.hard > total.hard
        ):
            continue
        # A soft value below the total still decides who goes first.
        if limit.soft >= total.hard and hold_together(context, limit.span, total.span):
            yield DraftFinding(
                limit.span,
                f"{quoted(context, limit.span)} is never reached: {quoted(context, total.span)} stops "
                f"all the jobs of {f'{kind} {name}'.strip()} together first",
                help="swap the two numbers, or correct one",
                related=cited([total.span], "the total"),
            )


@rule(
    "admitted-job-never-starts",
    moab=WARNING,
    maui=WARNING,
    bad=[
        "SYSTEMMAXJOBWALLTIME 48:00:00\nCLASSCFG[long] MAX.WCLIMIT=96:00:00",
        Example("QOSCFG[few] MAXNODE=10\nCLASSCFG[c] QDEF=few QLIST=few^ MAX.NODE=16", dialect="moab"),
        Example("CLASSCFG[c] MAXPROCPERJOB=128 MAXPROCPERUSER=64", dialect="maui"),
    ],
    good=[
        "SYSTEMMAXJOBWALLTIME 96:00:00\nCLASSCFG[long] MAX.WCLIMIT=96:00:00",
        "SYSTEMMAXJOBWALLTIME 48:00:00\nCLASSCFG[long] MAX.WCLIMIT=96:00:00 QDEF=q\nQOSCFG[q] OMAXJWC=345600",
        Example("CLASSCFG[c] MAX.PROC=128 MAXPROC=64,128", dialect="moab"),
    ],
    from_absence=True,
)
def admitted_job_never_starts(context: Context) -> Iterator[DraftFinding]:
    """A class accepts jobs that are larger than a hard limit which all its jobs are under.

    Such a job is not refused: it waits for ever. The class's own totals, those of its only QOS and the
    `SYSTEMMAX*` parameters are checked, unless a QOS can override them.

    Fix: lower the maximum for one job, or raise the limit.
    """
    policy = context.policy
    may_lift = liftable(policy)
    seen: set[tuple[Span, Span | None]] = set()
    for (kind, name), config in policy.credentials.items():
        if kind != Kind.CLASS or not config.bounds:
            continue
        lowest_first = sorted(ceilings(policy, name, may_lift), key=lambda ceiling: ceiling.most)
        for bound in config.bounds.values():
            lowest = next((each for each in lowest_first if each.measure is bound.measure), None)
            if not (lowest and bound.most and bound.span and lowest.most < bound.most):
                continue
            if (bound.span, lowest.span) not in seen:
                seen.add((bound.span, lowest.span))
                yield DraftFinding(
                    bound.span,
                    f"{quoted(context, bound.span)} accepts jobs that {quoted(context, lowest.span)} never "
                    "lets start, so they wait for ever",
                    help=f"lower {bound.name} to match, or raise the other",
                    related=cited([lowest.span], f"every job of class {name} is under this"),
                )


def _maximum_below(config: CredentialConfig, measure: Measure, amount: int) -> JobLimit | None:
    bounds = (each for each in config.bounds.values() if each.measure is measure)
    return next((each for each in bounds if each.most and each.most < amount), None)


def _above_maximum(
    context: Context, wanted: list[tuple[Credential, Measure, Setting[int]]], effect: str, help: str
) -> Iterator[DraftFinding]:
    """Each pair of lines once, though many credentials may inherit it."""
    seen: set[tuple[Span, Span | None]] = set()
    for member, measure, amount in wanted:
        maximum = _maximum_below(config_of(context.policy, member), measure, amount.value)
        if not (maximum and amount.span) or (amount.span, maximum.span) in seen:
            continue
        seen.add((amount.span, maximum.span))
        low, high = quoted(context, maximum.span), quoted(context, amount.span)
        # What one credential inherits, a file that we could not read may set anew.
        inherited = low.partition(" ")[0] != high.partition(" ")[0]
        if hold_together(context, amount.span, maximum.span) and not (inherited and context.open_ended):
            whose = "" if member == SYSTEM else f" of {member[0]} {member[1]}"
            message = f"{high} is above {low}, so {effect.format(whose)}"
            yield DraftFinding(
                amount.span, message, help.format(maximum.name), cited([maximum.span], "the maximum")
            )


@rule(
    "minimum-above-maximum",
    moab=ERROR,
    maui=None,
    bad=["CLASSCFG[DEFAULT] MAX.NODE=16\nCLASSCFG[wide] MIN.NODE=32"],
    good=[
        "CLASSCFG[DEFAULT] MAX.NODE=16\nCLASSCFG[wide] MIN.NODE=32 MAX.NODE=128",
        "CLASSCFG[DEFAULT] MAX.NODE=16\nCLASSCFG[wide] MIN.NODE=32 MAX.NODE=<%= @most %>",
    ],
)
def minimum_above_maximum(context: Context) -> Iterator[DraftFinding]:
    """The least that a job may ask for is more than the most.

    No job can meet both. Either value may be inherited from `DEFAULT`.

    Fix: correct one.
    """
    minima = [
        (member, bound.measure, Setting(bound.least, bound.span))
        for member, config in context.policy.credentials.items()
        for bound in config.bounds.values()
        if bound.least
    ]
    yield from _above_maximum(context, minima, "every job{} is refused", "lower the minimum, or raise {}")


@rule(
    "default-above-maximum",
    moab=ERROR,
    maui=ERROR,
    bad=[
        "CLASSCFG[debug] DEFAULT.WCLIMIT=02:00:00 MAX.WCLIMIT=00:30:00",
        "CLASSCFG[DEFAULT] DEFAULT.WCLIMIT=02:00:00\nCLASSCFG[debug] MAX.WCLIMIT=00:30:00",
        Example("CLASSCFG[small] DEFAULT.NODE=4 MAX.NODE=2", dialect="moab"),
    ],
    good=["CLASSCFG[debug] DEFAULT.WCLIMIT=00:30:00 MAX.WCLIMIT=00:30:00"],
)
def default_above_maximum(context: Context) -> Iterator[DraftFinding]:
    """What a job gets by default is more than it may ask for.

    No job that relies on the default can run. Either value may be inherited from `DEFAULT`.

    Fix: lower the default.
    """
    defaults = [
        (member, Measure.WC, config.default_walltime)
        for member, config in context.policy.credentials.items()
        if config.default_walltime
    ]
    for each in last_settings(context):
        if each.parent == "CLASSCFG" and (measure := _DEFAULT_SIZES.get(each.name)):
            amount = Setting(read_integer(each.text, context.dialect) or 0, each.span)
            defaults.append(((Kind.CLASS, each.object_name), measure, amount))
    effect = "no job{} that relies on the default can run"
    yield from _above_maximum(context, defaults, effect, "give a lower default, or raise {}")
