"""Where two limits of one kind reach a job. The source checks both, and Slurm only the first."""

from collections import defaultdict
from collections.abc import Iterator

from moabsim.diagnostics import Span
from moabsim.policy.model import Setting
from moabsim.policy.slurm.admission import hiding_an_association
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Grade, Note, Topic
from moabsim.slurm.export.setup import Cell, Row

_CASES_TOLD = 3
_PER_JOB = ("MaxWall", "MaxTRES", "MaxTRESMins", "MaxTRESPerNode")


def note_overlaps(draft: Draft) -> None:
    """A site with a class and a QOS for each owner has a case for every pair, so most are only counted."""
    cases: dict[Setting[int], dict[str, None]] = defaultdict(dict)
    for first, second, jobs in _in_order_of_checking(draft):
        for cell, covered in _meeting(first, second):
            checked, hidden = first.limits[cell], second.limits[covered]
            if not _makes_no_difference(cell, checked, hidden):
                text = (
                    f"Not checked for {jobs}: `{first.spelled(cell, checked.value)}` of QOS `{first.name}`"
                    f"{_cited(checked.span, hidden.span)} comes first."
                )
                cases[hidden][text] = None
    for hidden, found in cases.items():
        texts = list(found)
        if len(texts) > _CASES_TOLD + 1:
            texts[_CASES_TOLD:] = [f"Likewise in {len(texts) - _CASES_TOLD:,} more cases."]
        for text in texts:
            draft.ledger.add(Note(Grade.APPROXIMATE, text, Topic.FIRST_DEFINITION), hidden)


def _meeting(first: Row, second: Row) -> Iterator[tuple[Cell, Cell]]:
    """Each cell of the first row, with one of the second that it hides."""
    for covered in sorted(second.limits):
        columns = [covered.column] if second.is_qos else hiding_an_association(covered.column)
        cells = (covered._replace(column=column) for column in columns)
        yield from ((cell, covered) for cell in cells if cell in first.limits)


def _in_order_of_checking(draft: Draft) -> Iterator[tuple[Row, Row, str]]:
    """Pairs of rows that both reach some jobs, and which jobs those are."""
    setup = draft.setup
    for partition in setup.partitions:
        if own := partition.qos:
            where = f"jobs in partition `{partition.name}`"
            for level in partition.job_qos:
                first, second = (level, own) if "OverPartQOS" in level.flags else (own, level)
                yield first, second, f"{where} with QOS `{level.name}`"
            for association in (setup.root, *setup.accounts.values(), *setup.users.values()):
                yield own, association, where
    for level in setup.job_qos.values():
        for seat, user in setup.users.items():
            if level.name in user.fields["QOS"].split(","):
                for association in (setup.root, setup.accounts[seat.account], user):
                    yield level, association, f"jobs of QOS `{level.name}`"


def _makes_no_difference(cell: Cell, checked: Setting[int], hidden: Setting[int]) -> bool:
    """A limit on one job is implied by a tighter one. A total is not, as it adds up other jobs."""
    if checked.span == hidden.span:
        return True
    if cell.column == "MinTRES":
        return checked.value >= hidden.value
    return cell.column in _PER_JOB and checked.value <= hidden.value


def _cited(span: Span | None, beside: Span | None) -> str:
    return f" (line {span.line})" if span and beside and span.file == beside.file else ""
