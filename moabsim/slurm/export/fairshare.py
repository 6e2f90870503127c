"""Fairshare. The source has percentage targets, and Slurm relative shares in the account tree."""

import math

from moabsim.policy.model import Kind, TargetKind
from moabsim.policy.model.credentials import Target
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Topic
from moabsim.slurm.export.priority import NO_WEIGHT, scaled, weight_of
from moabsim.slurm.export.setup import LARGEST, Row, clock_time

_SHARES_PER_POINT = 100  # so that a target such as 2.5 stays a whole number


def export_fairshare(draft: Draft, divisor: int) -> None:
    """`divisor` is what all the weights of the priority are divided by."""
    rules, component, ledger = draft.policy.fairshare, draft.policy.priority.fairshare, draft.ledger
    if rules.metric.value is None:
        weights = [setting for part in component.parts.values() for setting in (part.weight, part.cap)]
        targets = [
            each for c in draft.policy.credentials.values() for each in (c.fairshare_target, c.fairshare_cap)
        ]
        inert = [rules.metric, rules.interval, rules.depth, rules.decay, *weights, *targets]
        ledger.exact("Fairshare is off in the source, and stays off.", *inert)
        return
    setup, account_kind = draft.setup, draft.roster.account_kind
    rows = {
        Kind.USER: [(seat.user, row) for seat, row in setup.users.items()],
        account_kind: list(setup.accounts.items()),
    }
    if draft.policy.tree.branches:  # the weight of accounts is that of every branch but a user's
        rows.setdefault(Kind.ACCOUNT, [])
    weights_by_kind = {kind: weight_of(component, f"FS{kind.name}") for kind in Kind}
    # A target less the use spans 100 percentage points, where Slurm's factor spans 0 to 1.
    total = scaled(100 * sum(max(0, weights_by_kind[kind]) for kind in rows), divisor)
    setup.settings["PriorityWeightFairshare"] = str(total or "")
    for kind, weight in weights_by_kind.items():
        part = component.parts[f"FS{kind.name}"]
        targets = [config.fairshare_target for config in draft.written(kind)]
        if not weight:
            ledger.exact(NO_WEIGHT, *targets)
        elif kind in rows and weight > 0:
            text = f"Part of `PriorityWeightFairshare={total}`, one term for users and accounts."
            ledger.approximate(text, part.weight, topic=Topic.FAIRSHARE)
            for name, row in rows[kind]:
                _export_target(draft, row, draft.config(kind, name).fairshare_target)
        else:
            why = "Slurm's fairshare knows only users and accounts, and has no negative weight."
            ledger.lost(why, "an account for each, with `Fairshare`", part.weight, *targets)
    _export_decay(draft)


def _export_target(draft: Draft, row: Row, target: Target | None) -> None:
    if target and "Fairshare" in row.fields:
        draft.ledger.exact("The share tree takes its place, as in the source.", target)
    elif target and target.value > 0:
        row.fields["Fairshare"] = str(min(max(1, round(target.value * _SHARES_PER_POINT)), LARGEST))
        text = (
            f"`Fairshare={row.fields['Fairshare']}`: a share among its siblings, not a percentage of all use."
        )
        if target.kind is not TargetKind.TARGET:
            text += " It both raises and lowers priority."
        draft.ledger.approximate(text, target)


def _export_decay(draft: Draft) -> None:
    rules = draft.policy.fairshare
    if 0 < rules.decay.value < 1:
        windows = min(math.log(0.5) / math.log(rules.decay.value), rules.depth.value)
    else:
        windows = rules.depth.value / 2
    half_life = clock_time(max(1, round(rules.interval.value * windows / 60)))
    draft.setup.settings["PriorityDecayHalfLife"] = half_life
    text = f"`PriorityDecayHalfLife={half_life}`. Use fades smoothly, with no windows and no last one."
    draft.ledger.approximate(text, rules.interval, rules.depth, rules.decay)
    draft.ledger.approximate("Slurm charges for the CPUs allocated, and ranks by Fair Tree.", rules.metric)
