"""The penalty for passing a soft limit."""

from collections.abc import Iterator

from moabsim.lint.citing import quoted
from moabsim.lint.context import Context
from moabsim.lint.registry import WARNING, DraftFinding, rule
from moabsim.lint.rules.limits.written import soft_limits, written_limits
from moabsim.lint.wording import cited
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import BackfillPolicy, Policy, Setting, Stage
from moabsim.policy.model.entitlements import Flag

_SOFT_LIMIT = "USERCFG[DEFAULT] MAXJOB=4,8"


def _penalty(context: Context) -> Setting[float]:
    return context.policy.priority.service.parts["SPVIOLATION"].weight


def _has_victims(policy: Policy) -> bool:
    """Whether any running job can be preempted."""
    return policy.backfill.value is BackfillPolicy.PREEMPT or any(
        flag in flags.value
        for config in policy.credentials.values()
        for flags in (config.job_flags, config.qos_flags)
        if flags
        for flag in (Flag.PREEMPTEE, Flag.PREEMPTSPV)
    )


@rule(
    "penalty-without-soft-limit",
    moab=WARNING,
    maui=WARNING,
    bad=["SPVIOLATIONWEIGHT -1000\nUSERCFG[DEFAULT] MAXJOB=8", "SPVIOLATIONWEIGHT -50\nQOSCFG[a] MAXJOB=8,8"],
    good=[f"SPVIOLATIONWEIGHT -1000\n{_SOFT_LIMIT}", "SPVIOLATIONWEIGHT 0\nUSERCFG[DEFAULT] MAXJOB=8"],
    from_absence=True,
)
def penalty_without_soft_limit(context: Context) -> Iterator[DraftFinding]:
    """`SPVIOLATIONWEIGHT` is set, but no limit has a soft value below its hard one.

    The weight counts only for a job that is over a soft limit, and here none can be.

    Fix: write a limit as `SOFT,HARD`, or delete the weight.
    """
    penalty = _penalty(context)
    if not (penalty.value and penalty.span) or soft_limits(context):
        return
    attempted = any(limit.soft != limit.hard for limit in written_limits(context))
    if not attempted and not any("MAX" in name for name in context.botched):
        yield DraftFinding(
            penalty.span,
            f"{quoted(context, penalty.span)} never applies: no limit has a soft value below its hard one",
            help="write a limit as SOFT,HARD, such as MAXJOB=4,8, or delete this line",
        )


@rule(
    "penalty-rewards-violators",
    moab=WARNING,
    maui=WARNING,
    bad=[f"SPVIOLATIONWEIGHT 1000\n{_SOFT_LIMIT}"],
    good=[f"SPVIOLATIONWEIGHT -1000\n{_SOFT_LIMIT}"],
    from_absence=True,
)
def penalty_rewards_violators(context: Context) -> Iterator[DraftFinding]:
    """`SPVIOLATIONWEIGHT` is positive.

    The weight is added to the priority of a job that is over a soft limit, so a penalty is negative.
    A bonus does not move such a job ahead of the others either: see `penalty-cannot-reorder`.

    Fix: write a negative number, or delete the weight.
    """
    penalty = _penalty(context)
    bonus = penalty.value * context.policy.priority.service.weight.value
    if bonus > 0 and penalty.span and (limits := soft_limits(context)):
        yield DraftFinding(
            penalty.span,
            f"{quoted(context, penalty.span)} raises the priority of a job over a soft limit by {bonus:.0f}, "
            "and still cannot move it ahead of one that is within its limits",
            help="a penalty is negative; but unless it is to rank victims of preemption, delete this line",
            related=cited((limit.span for _, limit in limits), "a soft limit"),
        )


@rule(
    "penalty-cannot-reorder",
    moab=WARNING,
    maui=WARNING,
    bad=["QOSWEIGHT 1\nSPVIOLATIONWEIGHT -5000\nQOSCFG[vip] PRIORITY=5000 MAXPROC=8,-1"],
    good=[
        "QOSWEIGHT 1\nQOSCFG[vip] PRIORITY=5000 MAXPROC=8,-1",
        "SPVIOLATIONWEIGHT -5000\nQOSCFG[vip] MAXPROC=8,-1 QFLAGS=PREEMPTSPV",
    ],
    from_absence=True,
)
def penalty_cannot_reorder(context: Context) -> Iterator[DraftFinding]:
    """`SPVIOLATIONWEIGHT` is expected to rank jobs over a soft limit among the others.

    Jobs within their soft limits are all tried first, and the rest get what is left, whatever their
    priority. Maui does not even apply the weight to a waiting job. Where jobs can be preempted the
    weight ranks the victims, and this rule is silent.

    Fix: no setting does exactly this. To give a QOS a bonus only up to some size, put a fairshare floor
    such as `FSTARGET=24+` in place of the soft limit: see [Soft limits](soft-limits.md). That was not run
    on Moab. `moabsim compare` shows what one ranking of all jobs would change.
    """
    penalty = _penalty(context)
    if not penalty.span or penalty.value * context.policy.priority.service.weight.value >= 0:
        return
    limits = [limit.span for key, limit in soft_limits(context) if key.stage is Stage.ACTIVE]
    if limits and not _has_victims(context.policy):
        message = (
            f"no SPVIOLATIONWEIGHT can change this order: a job over the soft limit of "
            f"{quoted(context, limits[0])} is tried after every job within its limits, whatever its priority"
        )
        yield DraftFinding(
            penalty.span,
            message
            + (
                "; Maui does not even apply the weight to a waiting job"
                if context.has(Behaviour.PENALTY_SPARES_WAITING)
                else ""
            ),
            help="delete this line. For a bonus that ends at a share of the cluster, put a fairshare floor "
            "such as FSTARGET=24+ in place of the soft limit and PRIORITY: see docs/soft-limits.md "
            "(not run on Moab)",
            related=cited(limits, "jobs over this soft limit go last"),
        )
