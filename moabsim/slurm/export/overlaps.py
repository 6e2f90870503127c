"""Where two limits of one kind reach a job. The source checks both, and Slurm only the first.

A site with a class and a QOS for each owner has a case for every pair, so pairs are never gone through.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from moabsim.diagnostics import Span
from moabsim.phrases import counted
from moabsim.policy.model import Setting
from moabsim.policy.slurm.admission import hiding_an_association
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Topic
from moabsim.slurm.export.setup import Cell, Row
from moabsim.slurm.export.subsets import places_in, transposed, union

_CASES_TOLD = 2
_PER_JOB = ("MaxWall", "MaxTRES", "MaxTRESMins", "MaxTRESPerNode", "MinTRES")


class _Hiders:
    """Rows that Slurm looks at first, each with the jobs that it reaches, and what they are found to hide."""

    def __init__(self, rows: Sequence[tuple[Row | None, str]]) -> None:
        self._rows = rows
        self._by_value: dict[Cell, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        self._by_line: dict[Span | None, int] = defaultdict(int)
        for place, (row, _) in enumerate(rows):
            for cell, amount in row.limits.items() if row else ():
                self._by_value[cell][amount.value] |= 1 << place
                self._by_line[amount.span] |= 1 << place
        self._mattering = cache(self._that_matter)
        self.hidden: dict[Setting[int], dict[Cell, int]] = defaultdict(lambda: defaultdict(int))

    def meet(self, second: Row, among: int) -> None:
        """The rows `among` these come before `second`, for some job."""
        for covered, hidden in second.limits.items():
            for column in [covered.column] if second.is_qos else hiding_an_association(covered.column):
                cell = covered._replace(column=column)
                mattering = self._mattering(cell, hidden.value if column in _PER_JOB else None)
                if found := among & mattering & ~self._by_line[hidden.span]:
                    self.hidden[hidden][cell] |= found

    def _that_matter(self, cell: Cell, bound: int | None) -> int:
        """A limit on one job is implied by a tighter one. A total is not, as it adds up other jobs."""
        sign = -1 if cell.column == "MinTRES" else 1
        values = self._by_value[cell].items()
        return union(rows for value, rows in values if bound is None or sign * value > sign * bound)

    def cases(self, hidden: Setting[int]) -> Iterator[str]:
        for cell, found in self.hidden[hidden].items():
            for row, jobs in (self._rows[place] for place in places_in(found)):
                assert row is not None
                checked = row.limits[cell]
                yield (
                    f"Not checked for {jobs}: `{row.spelled(cell, checked.value)}` of QOS `{row.name}`"
                    f"{_cited(checked.span, hidden.span)} comes first."
                )


def note_overlaps(draft: Draft) -> None:
    setup = draft.setup
    by_name = {row.name: row for row in setup.job_qos.values()}
    levels = [by_name[name] for name in draft.levels.names]
    of_partitions = _Hiders([(each.qos, f"jobs in partition `{each.name}`") for each in setup.partitions])
    of_jobs = _Hiders([(row, f"jobs of QOS `{row.name}`") for row in levels])
    overriding = draft.levels.subset(row.name for row in levels if "OverPartQOS" in row.flags)
    for row, among in zip(
        levels, transposed((each.job_qos for each in setup.partitions), len(levels)), strict=True
    ):
        if "OverPartQOS" not in row.flags:
            of_partitions.meet(row, among)
    open_to_all, open_to = 0, defaultdict[str, int](int)
    for place, partition in enumerate(setup.partitions):
        if partition.qos:
            of_jobs.meet(partition.qos, partition.job_qos & overriding)
        open_to_all |= (partition.accounts is None) << place
        for account in partition.accounts or ():
            open_to[account] |= 1 << place
    for seat, user in setup.users.items():
        accounts = list(setup.ancestry(seat.account))
        partitions = open_to_all | union(open_to[name] for name in accounts)
        for association in (user, *(setup.accounts[name] for name in accounts), setup.root):
            of_partitions.meet(association, partitions)
            of_jobs.meet(association, user.granted)
    for hidden in dict.fromkeys([*of_partitions.hidden, *of_jobs.hidden]):
        _note(draft, hidden, (of_partitions, of_jobs))


def _note(draft: Draft, hidden: Setting[int], hiders: Sequence[_Hiders]) -> None:
    count = sum(found.bit_count() for each in hiders for found in each.hidden[hidden].values())
    texts = list(islice((text for each in hiders for text in each.cases(hidden)), _CASES_TOLD))
    if count > len(texts):
        texts.append(f"Likewise in {counted(count - len(texts), 'more case')}.")
    draft.ledger.approximate(" ".join(texts), hidden, topic=Topic.FIRST_DEFINITION)


def _cited(span: Span | None, beside: Span | None) -> str:
    return f" (line {span.line})" if span and beside and span.file == beside.file else ""
