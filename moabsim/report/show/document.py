"""The effective policy, for programs."""

from moabsim.diagnostics import place_json
from moabsim.policy.model import Kind, Member
from moabsim.policy.standing import StandingReservation
from moabsim.report.caveats import caveats_json
from moabsim.report.show import week
from moabsim.report.show.terms import ComponentWeights
from moabsim.report.show.view import View, scheduling
from moabsim.source.model import Source

Json = dict[str, object]


def policy_json(view: View, source: Source) -> Json:
    policy, rights, refusal = view.policy, view.rights, view.refusal
    credentials = rights.credentials if rights else view.asked
    return {
        "dialect": policy.dialect.name,
        "credentials": dict(zip(Kind, credentials, strict=True)) if credentials else None,
        "refusal": {"message": refusal.message, **place_json(refusal.span)} if refusal else None,
        "priority": [_component(group) for group in view.formula],
        "credential_settings": [
            {**_member(each.owner), "setting": each.name, "value": each.value, "mark": each.mark}
            | place_json(each.span)
            for each in view.rankings
        ],
        "limits": [
            {"setting": each.name, "on": [*map(_member, each.scope)], "counts": each.stage}
            | {"measure": each.measure.name.lower(), "soft": each.soft, "hard": each.hard}
            | place_json(each.span)
            for each in view.totals
        ],
        "job_limits": [
            {"setting": each.name, "on": [_member(each.owner)] if each.owner else []}
            | {"measure": each.measure.name.lower(), "least": each.least, "most": each.most}
            | {"rejects": each.rejects, **place_json(each.span)}
            for each in view.bounds
        ],
        "reservations": [_reservation(each, view) for each in policy.standing],
        "scheduling": [
            {"setting": name, "value": setting.value, **place_json(setting.span)}
            for name, setting in scheduling(policy).items()
        ],
        **caveats_json(source),
    }


def _component(group: ComponentWeights) -> Json:
    terms = [
        {"name": term.name, "weight": term.weight, "cap": term.cap, "value": term.value}
        | {"set_at": [*map(place_json, term.spans)]}
        for term in group.terms
    ]
    return {"terms": terms, "most": group.most}


def _reservation(reservation: StandingReservation, view: View) -> Json:
    return {
        "name": reservation.name,
        "windows": [window._asdict() for window in week.windows(reservation)],
        "holds": week.holdings(reservation),
        "admits": week.audience(reservation),
        "admitted": week.verdict(reservation, view.rights) if view.rights else None,
        **place_json(reservation.span),
    }


def _member(member: Member) -> Json:
    return {"kind": member[0], "name": member[1]}
