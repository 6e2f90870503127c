"""Absent nodes: the policy would have put late jobs on them, and those jobs went elsewhere in the end."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from moabsim.audit.findings import Absence
from moabsim.audit.inquiry import LEAST_GAIN, LONG_DUE, Account, Inquiry, Run
from moabsim.sim.nodes.masks import nodes_in
from moabsim.sim.timer import NEVER

_LEAST_ELSEWHERE = 2
_MOST_ROUNDS = 6
_HOPELESS = 100  # so many more misses: the log has other causes of delay, among which no absence can be told


class _Gap(NamedTuple):
    node: int
    place: int  # of the run that ends it, among those of the node


def with_absences(inquiry: Inquiry, account: Account) -> Account:
    """With some nodes out, the policy turns to others, which may have been absent too."""
    if not inquiry.knows_hosts:
        return account
    uses = _uses(inquiry)
    wider, found, witnesses = account, dict[_Gap, Absence](), set[int]()
    for _ in range(_MOST_ROUNDS):
        new = {gap: each for gap, each in _suspects(inquiry, wider, uses).items() if gap not in found}
        if not new or inquiry.exhausted:
            break
        found |= {gap: absence for gap, (absence, _) in new.items()}
        witnesses.update(*(jobs for _, jobs in new.values()))
        wider = inquiry.revised(wider, [found[gap] for gap in new])
        if wider.misses > account.misses + _HOPELESS:
            return account
    # Taking nodes out always makes some job less late. A true absence clears most of those that point to it.
    for group in _overlapping(found.values()):
        own = {job for job in witnesses & account.verdicts.late if _waits_in(inquiry, job, group)}
        cleared = own - wider.verdicts.missed
        if len(cleared) < LEAST_GAIN or 2 * len(cleared) < len(own) or inquiry.witnesses(cleared) < 2:
            continue
        if inquiry.exhausted:
            break
        whole = len(group) == len(found)
        better = _narrowed(inquiry, wider if whole else inquiry.revised(account, group), group)
        if better and account.misses - better.misses >= LEAST_GAIN:
            account = better
    return account


def _uses(inquiry: Inquiry) -> dict[int, list[Run]]:
    uses: dict[int, list[Run]] = {node: [] for node in range(len(inquiry.machine.nodes))}
    for run in inquiry.runs:
        for name, _ in inquiry.jobs[run.job].hosts:
            if (node := inquiry.machine.numbers.get(name)) is not None:
                uses[node].append(run)
    return uses


def _suspects(
    inquiry: Inquiry, account: Account, uses: dict[int, list[Run]]
) -> dict[_Gap, tuple[Absence, set[int]]]:
    """The gaps between a node's starts in which late jobs were due on it; and those jobs."""
    due: defaultdict[_Gap, list[tuple[int, int, int]]] = defaultdict(list)
    for job in sorted(account.verdicts.late):
        for spell in account.verdicts.spells[job] if inquiry.jobs[job].hosts else ():
            for node in nodes_in(spell.nodes):
                place = bisect_right(uses[node], (spell.start, NEVER))
                due[_Gap(node, place)].append((spell.start, spell.end, job))
    suspects = {}
    for gap, spells in due.items():
        runs = uses[gap.node]
        end = runs[gap.place].start if gap.place < len(runs) else None
        idle_from = max((run.end for run in runs[: gap.place]), default=None)
        # A node that still runs a job may be kept from others for many reasons that no log shows.
        on_idle = [each for each in spells if each[1] > (idle_from or 0)]
        jobs = {job for _, _, job in on_idle}
        elsewhere = [job for job in jobs if inquiry.starts[job] < (end or NEVER)]
        if len(elsewhere) >= _LEAST_ELSEWHERE and _time_covered(on_idle) >= LONG_DUE:
            start = idle_from and max(runs[gap.place - 1].start + 1, min(idle_from, min(spells)[0]))
            suspects[gap] = Absence((inquiry.machine.nodes[gap.node].name,), start, end), jobs
    return suspects


def _time_covered(spells: Iterable[tuple[int, int, int]]) -> int:
    total = reached = 0
    for start, end, _ in sorted(spells):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def _waits_in(inquiry: Inquiry, job: int, group: list[Absence]) -> bool:
    submit, start = inquiry.jobs[job].submit, inquiry.starts[job]
    return any(submit < (each.end or NEVER) and start > (each.start or 0) for each in group)


def _overlapping(absences: Iterable[Absence]) -> list[list[Absence]]:
    groups: list[list[Absence]] = []
    reached = -1
    for absence in sorted(absences, key=lambda each: (each.start or 0, each.nodes)):
        if (absence.start or 0) >= reached:
            groups.append([])
        groups[-1].append(absence)
        reached = max(reached, absence.end or NEVER)
    return groups


def _narrowed(inquiry: Inquiry, account: Account, group: list[Absence]) -> Account | None:
    """Without the nodes that are not needed; and as one finding, if that fits no worse. None if cut short."""
    needed = []
    for absence in sorted(group, key=lambda each: (each.end or NEVER) - (each.start or 0)):
        if inquiry.exhausted:
            return None
        if (without := inquiry.revised(account, drop=[absence])).misses <= account.misses:
            account = without
        else:
            needed.append(absence)
    for together in _overlapping(needed):
        nodes = tuple(sorted({name for each in together for name in each.nodes}))
        end = min((each.end for each in together if each.end), default=None)
        starts = sorted({each.start or 0 for each in together})
        for start in dict.fromkeys((starts[-1], starts[0])) if len(together) > 1 else ():
            if starts[-1] < (end or NEVER):
                joined = inquiry.revised(account, [Absence(nodes, start or None, end)], together)
                if joined.misses <= account.misses and not _starts_on(inquiry, nodes, start, end):
                    account = joined
                    break
    return account


def _starts_on(inquiry: Inquiry, nodes: tuple[str, ...], start: int, end: int | None) -> bool:
    within = (inquiry.jobs[run.job] for run in inquiry.runs if start <= run.start < (end or NEVER))
    return any(name in nodes for job in within for name, _ in job.hosts)
