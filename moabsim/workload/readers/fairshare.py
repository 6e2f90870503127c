"""Past fairshare usage, from Moab's `mdiag -f` or Maui's `diagnose -f`."""

import re
from collections.abc import Sequence
from operator import mul

from moabsim.diagnostics import Span
from moabsim.times import HOUR
from moabsim.workload import values
from moabsim.workload.files import InputFile
from moabsim.workload.gathered import Log
from moabsim.workload.model import FairshareReport
from moabsim.workload.tally import BadRecord

_KINDS = {
    "USER": "user",
    "GROUP": "group",
    "ACCT": "account",
    "ACCOUNT": "account",
    "QOS": "qos",
    "CLASS": "class",
}
_HELP = "give the whole output of 'mdiag -f'"


def read_usage(sources: Sequence[InputFile], log: Log) -> None:
    source, *others = sources
    if others:
        raise others[0].error(f"fairshare usage is already given by {source.name}", "give one of them")
    source.typed = True  # a credential that is lost would pass for one with no usage
    totals: tuple[float, ...] = ()
    used: dict[tuple[str, str], tuple[float, ...]] = {}
    kind = ""
    weights: list[float] = []
    for line, text in enumerate(source.lines(), 1):
        name, *cells = text.split() or [""]
        with log.tally.record(source, line):
            if name == "TotalUsage":
                totals = tuple(HOUR * hours for hours in _numbers(cells[2:]))
            elif name == "FSWeight":
                weights = _numbers(cells[2:])
            elif name in _KINDS and not cells:
                kind = _KINDS[name]
            elif text.startswith("Share Tree"):  # -v adds the tree, whose usage follows from its members'
                break
            elif totals and len(cells) > 2 and re.fullmatch(r"[\d.]+|-+", cells[0]):
                if not kind:
                    raise source.error(
                        "no heading such as USER says what kind of credential this is", _HELP, line
                    )
                if len(percents := _numbers(cells[2:])) > len(totals):
                    raise BadRecord("the row has more windows than TotalUsage", name)
                if len(percents) < len(totals) and not _adds_up(cells[0], percents, totals, weights):
                    raise BadRecord(
                        "the row lacks windows in which there was usage, and may be cut off", name
                    )
                percents += [0] * (len(totals) - len(percents))
                used[kind, name.removesuffix("*")] = tuple(
                    p / 100 * t for p, t in zip(percents, totals, strict=True)
                )
    length = re.search(r"Interval Length: *(\S+)", source.head())
    if not (totals and length):
        raise source.error(f"this lacks {'the Interval Length' if totals else 'the row TotalUsage'}", _HELP)
    with log.tally.record(source, 0):
        log.usage = FairshareReport(
            totals, used, values.duration("Interval Length", length[1]), Span(source.name)
        )


def _adds_up(
    whole: str, percents: Sequence[float], totals: Sequence[float], weights: Sequence[float]
) -> bool:
    """Whether these windows account for the row's own percentage, in either way that Moab averages."""
    decayed = [total * weight for total, weight in zip(totals, weights, strict=False)]
    averages = [sum(map(mul, percents, each)) / sum(each) for each in (decayed, weights) if sum(each)]
    return not averages or max(averages) >= _numbers([whole])[0] - 0.1


def _numbers(cells: Sequence[str]) -> list[float]:
    """Dashes stand for no usage."""
    if bad := [cell for cell in cells if not re.fullmatch(r"\d{1,18}(\.\d*)?|-+", cell)]:
        raise BadRecord("a figure of usage is not a number", bad[0])
    return [0 if cell[0] == "-" else float(cell) for cell in cells]
