"""The effective policy, for programs."""

from moabsim.diagnostics import place_json
from moabsim.policy.listing.entries import Entry
from moabsim.policy.model import Credential, Kind
from moabsim.policy.model.standing import StandingReservation
from moabsim.report.caveats import caveats_json
from moabsim.report.show import week
from moabsim.report.show.settings import scheduling
from moabsim.report.show.shares import shares_json
from moabsim.report.show.terms import ComponentWeights
from moabsim.report.show.view import View
from moabsim.source.model import Source
from moabsim.syntax.secrets import mask_value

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
        "scheduling": list(map(_setting, scheduling(view))),
        "settings": [
            _member((subject[0], mask_value(subject[1]))) | _setting(entry)
            for subject in view.listing.subjects
            for entry in view.listing.own(subject)
        ],
        **shares_json(policy, view.usage),
        **caveats_json(source),
    }


def _setting(entry: Entry) -> Json:
    plain, words, _ = entry.value
    value = mask_value(plain) if isinstance(plain, str) else plain
    return {"setting": entry.name, "value": value, "text": mask_value(words), **place_json(entry.span)}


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


def _member(member: Credential) -> Json:
    return {"kind": member[0], "name": member[1]}
