"""A QOS's OMAX* values and IGN* flags. Slurm's way to lift a limit is to hide it behind another."""

from collections.abc import Iterable

from moabsim.policy.model import Kind, Measure, Setting
from moabsim.policy.model.credentials import CredentialConfig, LimitKey
from moabsim.policy.read.limits import EXEMPTION_FLAGS
from moabsim.slurm.export.bounds import MOST, bound_amount
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.limits import note_no_such_limit, note_soft_limit, total_amount, total_cell
from moabsim.slurm.export.setup import LARGEST, Cell, Row


def export_overrides(draft: Draft) -> None:
    setup = draft.setup
    rows: dict[str, Iterable[Row]] = {
        Kind.USER: setup.users.values(),
        draft.roster.account_kind: setup.accounts.values(),
        Kind.CLASS: setup.class_qos.values(),
        "system": [setup.root],
    }
    in_use = {holder: {cell for row in own for cell in row.limits} for holder, own in rows.items()}
    for row, config in draft.job_qos():
        _export_totals(draft, row, config)
        for measure, bound in config.bound_overrides.items():
            amount = bound_amount(measure, bound.most) if bound.most else LARGEST
            row.limit(MOST[measure], Setting(amount, bound.span))
            text = f"`{row.spelled(MOST[measure], amount)}` on the QOS, which hides that of an association."
            draft.ledger.approximate(text, bound)
        _export_exemptions(draft, row, config, in_use)


def _export_totals(draft: Draft, row: Row, config: CredentialConfig) -> None:
    """An override takes the place of every credential's limit, the QOS's own total among them."""
    for key, rule in config.overrides.items():
        note_soft_limit(draft, rule)
        cells = [cell for each in ("", "PA", "PU") if (cell := total_cell(key, each))]
        if not cells:
            note_no_such_limit(draft, key, rule)
            continue
        amount = LARGEST if rule.hard is None else total_amount(key, rule.hard)
        for cell in cells:
            row.limits.pop(cell, None)
            row.limit(cell, Setting(amount, rule.span))
        row.flags.add("OverPartQOS")
        text = (
            f"`{row.spelled(cells[0], amount)}` on the QOS, likewise for each user and account, with "
            "`OverPartQOS`. It hides the other limits of this kind, and counts only the jobs of this QOS."
        )
        draft.ledger.approximate(text, rule)


def _export_exemptions(
    draft: Draft, row: Row, config: CredentialConfig, in_use: dict[str, set[Cell]]
) -> None:
    flags = config.qos_flags
    if not flags or EXEMPTION_FLAGS.isdisjoint(flags.value):
        return
    lifted: set[Cell] = set()
    for holder, stage, measure in config.exemptions or ():
        if stage is None:
            wanted, cells = MOST.get(measure), in_use[Kind.USER] if holder == "system" else set()
        else:
            each = "PU" if holder == Kind.USER and measure is Measure.JOB else ""
            wanted, cells = total_cell(LimitKey(stage, measure), each), in_use.get(holder, set())
        found = {cell for cell in cells if cell == wanted}
        row.flags |= {"OverPartQOS"} if found and holder == Kind.CLASS else set()
        lifted |= found
    for cell in sorted(lifted):
        row.limits.setdefault(cell, Setting(LARGEST, flags.span))
    text = (
        "For each kind of limit that the `IGN` flags lift, the QOS gets one too large to reach. "
        "That hides the limits of this kind on users and accounts alike."
    )
    draft.ledger.approximate(
        text if lifted else "No association has a limit for the `IGN` flags to lift.", flags
    )
