"""Backfill and priority reservations."""

from collections.abc import Iterator

from moabsim.diagnostics import Severity
from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.access.flags import flagged, may_be_flagged
from moabsim.lint.wording import cited
from moabsim.phrases import listed
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Kind, ReservationPolicy, Setting
from moabsim.policy.model.credentials import DEFAULT

_OFF = ("NONE", "OFF")
_FIRST_FIT = ("FIRSTFIT", "ON")
_CHUNKS = {"BFCHUNKSIZE": "BFCHUNKDURATION", "BFCHUNKDURATION": "BFCHUNKSIZE"}
# Each option, the policies under which it is known to be idle, and the one to choose.
_IDLE_UNDER = {
    "BACKFILLMETRIC": ((*_OFF, *_FIRST_FIT), "BESTFIT"),
    "BACKFILLDEPTH": (_OFF, "FIRSTFIT"),
    **dict.fromkeys(_CHUNKS, ((*_OFF, "BESTFIT", "GREEDY"), "FIRSTFIT")),
}
_BUCKETS = ("RESERVATIONDEPTH", "RESERVATIONQOSLIST")
_TWO_QOS = "QOSCFG[hi] MAXJOB=9\nQOSCFG[lo] MAXJOB=90\nRESERVATIONQOSLIST[0] hi\n"


@rule(
    "greedy-backfill",
    moab=NOTE,
    maui=WARNING,
    bad=["BACKFILLPOLICY GREEDY"],
    good=["BACKFILLPOLICY BESTFIT", "BACKFILLPOLICY GREEDY\nBACKFILLPOLICY FIRSTFIT"],
)
def greedy_backfill(context: Context) -> Iterator[DraftFinding]:
    """The backfill policy is `GREEDY`.

    Maui's `GREEDY` pass starts nothing. Moab's may work, but moabsim can only approximate it.

    Fix: use `FIRSTFIT` or `BESTFIT`.
    """
    policy = context.keyword("BACKFILLPOLICY")
    if policy and policy.span and policy.value == "GREEDY":
        message = "Maui's GREEDY pass starts no job"
        if not context.has(Behaviour.GREEDY_STARTS_NOTHING):
            message += "; whether Moab's does is unknown, and moabsim simulates it as BESTFIT"
        yield DraftFinding(policy.span, message, "write BACKFILLPOLICY FIRSTFIT, or BESTFIT")


@rule(
    "backfill-option-inert",
    moab=WARNING,
    maui=WARNING,
    bad=[
        "BACKFILLPOLICY FIRSTFIT\nBACKFILLMETRIC PROCSECONDS",
        "BACKFILLMETRIC SECONDS",
        "BFCHUNKSIZE 16",
        "BACKFILLPOLICY BESTFIT\nBFCHUNKSIZE 16\nBFCHUNKDURATION 00:05:00",
        "BACKFILLPOLICY NONE\nBACKFILLDEPTH 20",
    ],
    good=[
        "BACKFILLPOLICY BESTFIT\nBACKFILLMETRIC PROCSECONDS",
        "BFCHUNKSIZE 16\nBFCHUNKDURATION 00:05:00\nBACKFILLDEPTH 20",
        "BACKFILLPOLICY NONE\nBACKFILLDEPTH 0\nBFCHUNKSIZE 0",
        "BACKFILLPOLICY BESTFITT\nBACKFILLMETRIC SECONDS",
        "BACKFILLPOLICY {{ policy }}\nBACKFILLMETRIC SECONDS",
    ],
)
def backfill_option_inert(context: Context) -> Iterator[DraftFinding]:
    """A backfill option does nothing under the backfill policy in force.

    `BACKFILLMETRIC` needs `BESTFIT` or `GREEDY`. `BFCHUNKSIZE` and `BFCHUNKDURATION` need each other, and
    `FIRSTFIT`. With `NONE`, `BACKFILLDEPTH` is idle too. Spelling out the default metric is a note.

    Fix: change the policy, or delete the option.
    """
    policy = context.keyword("BACKFILLPOLICY")
    options = {name: found for name in _IDLE_UNDER if (found := _option(context, name))}
    for name, option in options.items():
        idle_under, wanted = _IDLE_UNDER[name]
        partner = _CHUNKS.get(name)
        if option.span and policy and policy.value in idle_under:
            yield DraftFinding(
                option.span,
                f"{name} does nothing, since BACKFILLPOLICY {'is' if policy.span else 'defaults to'} "
                f"{policy.value}",
                help=f"write BACKFILLPOLICY {wanted}, or delete this line",
                related=cited([policy.span], "the policy"),
                severity=_grade(option),
                from_absence=policy.span is None,
            )
        elif option.span and partner and partner not in options and not context.unsure_of(partner):
            message = f"{name} does nothing without a {partner} above 0"
            yield DraftFinding(
                option.span, message, f"set {partner} too, or delete this line", from_absence=True
            )


def _option(context: Context, name: str) -> Setting[str] | None:
    """None if it is unset or 0."""
    found = context.sheet.plain.word(name)
    return found if found and found.value.strip("0:") else None


def _grade(option: Setting[str]) -> Severity | None:
    return NOTE if option.value.upper() == "PROCS" else None


@rule(
    "wide-jobs-can-starve",
    moab=WARNING,
    maui=WARNING,
    bad=["RESERVATIONDEPTH 0", "RESERVATIONPOLICY NEVER\nRESERVATIONDEPTH 4"],
    good=[
        "RESERVATIONDEPTH 1",
        "RESERVATIONDEPTH 0\nBACKFILLPOLICY NONE",
        "RESERVATIONDEPTH 0\nBACKFILLPOLICY PREEMPT",
        "RESERVATIONDEPTH[0] 0\nRESERVATIONDEPTH[1] 2",
        "RESERVATIONDEPTH 0\nQOSCFG[wide] QFLAGS=RESERVEALWAYS",
        "RESERVATIONPOLICY NEVER\nQOSCFG[now] QFLAGS=PREEMPTOR\nQOSCFG[spare] QFLAGS=PREEMPTEE",
    ],
    from_absence=True,
)
def wide_jobs_can_starve(context: Context) -> Iterator[DraftFinding]:
    """Backfill is on, and no waiting job ever gets a reservation.

    Small jobs then take each processor as it falls idle, and overtake a wide job without end. A file
    that sets up preemption, or has a QOS with `RESERVEALWAYS`, is not reported.

    Fix: keep at least one reservation.
    """
    backfill, policy = context.keyword("BACKFILLPOLICY"), context.policy
    if not backfill or backfill.value in (*_OFF, "PREEMPT") or context.unsure_of(*_BUCKETS):
        return
    if policy.reservation_policy.value is ReservationPolicy.NEVER:
        spans = [policy.reservation_policy.span]
        cause, help = "RESERVATIONPOLICY NEVER", "write RESERVATIONPOLICY CURRENTHIGHEST"
    elif not any(bucket.depth.value for bucket in policy.buckets):
        spans = [bucket.depth.span for bucket in policy.buckets]
        cause, help = "RESERVATIONDEPTH 0", "write RESERVATIONDEPTH 1, or more"
    else:
        return
    if spans[0] and not may_be_flagged(context, "PREEMPTOR", "RESERVEALWAYS"):
        yield DraftFinding(
            spans[0],
            f"with {cause} nothing is held for a blocked job, "
            "so backfill can overtake a wide one without end",
            help,
            related=cited(spans[1:], "also 0") + cited([backfill.span], "backfill is on"),
        )


@rule(
    "qos-gets-no-reservation",
    moab=NOTE,
    maui=NOTE,
    bad=[_TWO_QOS, Example("QOSCFG[lo] MAXJOB=90\nRESERVATIONQOSLIST[big] hi", dialect="maui")],
    good=[
        _TWO_QOS + "RESERVATIONDEPTH[1] 1\nRESERVATIONQOSLIST[1] lo",
        _TWO_QOS + "RESERVATIONDEPTH[1] 1",
        _TWO_QOS + "QOSCFG[lo] QFLAGS=RESERVEALWAYS",
        Example("QOSCFG[lo] MAXJOB=90\nRESERVATIONQOSLIST[big] hi", dialect="moab"),
    ],
    from_absence=True,
)
def qos_gets_no_reservation(context: Context) -> Iterator[DraftFinding]:
    """A QOS is in no `RESERVATIONQOSLIST`, so its jobs never get a priority reservation.

    Bucket 0 serves every QOS until it is given a list. In Maui a bucket with a name is bucket 0 too.

    Fix: add a bucket for the rest.
    """
    policy = context.policy
    lists = [bucket.qos for bucket in policy.buckets]
    if any(each.value is None for each in lists) or context.unsure_of(*_BUCKETS):
        return
    served = {DEFAULT, *(name for each in lists for name in each.value or ())}
    served |= {each.member[1] for each in flagged(context, "RESERVEALWAYS", "NORESERVATION")}
    left = {
        name: config.span
        for (kind, name), config in policy.credentials.items()
        if kind == Kind.QOS and name not in served
    }
    first = next(bucket.qos.span for bucket in policy.buckets if bucket.name == "0")
    if left and first and policy.reservation_policy.value is not ReservationPolicy.NEVER:
        taken = {bucket.name for bucket in policy.buckets}
        free = next(number for number in range(1, len(taken) + 1) if str(number) not in taken)
        yield DraftFinding(
            first,
            f"this list narrows bucket 0, and no other serves QOS {listed(list(left))}, "
            "so those jobs never get a reservation and wide ones can starve",
            help=f"to serve all the rest, add RESERVATIONDEPTH[{free}] 1",
            related=cited(left.values(), "gets no reservation"),
        )


@rule(
    "resdepth-confusion",
    moab=NOTE,
    maui=NOTE,
    bad=["RESDEPTH 2"],
    good=["RESERVATIONDEPTH 2", "RESDEPTH 8"],
)
def resdepth_confusion(context: Context) -> Iterator[DraftFinding]:
    """`RESDEPTH` is so low that `RESERVATIONDEPTH` was probably meant.

    `RESDEPTH` is the number of reservations that one node can hold, running jobs included. The default
    is 24, and values below 8 are reported.

    Fix: use `RESERVATIONDEPTH`.
    """
    depth = context.sheet.plain.integer("RESDEPTH")
    if depth and depth.span and 0 <= depth.value < 8:
        yield DraftFinding(
            depth.span,
            f"RESDEPTH {depth.value} is how many reservations one node can hold, running jobs included, "
            "not how many waiting jobs get one",
            help=f"did you mean RESERVATIONDEPTH {depth.value}?",
        )
