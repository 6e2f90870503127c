"""How the second run's cluster, load and calendar differ, and what a window costs."""

from collections.abc import Iterator, Sequence

from moabsim.compare.comparison import Comparison
from moabsim.compare.price import Price
from moabsim.phrases import counted
from moabsim.policy.listing.fields import NODE
from moabsim.report.format.text import agreeing, capitalised, ids_listed, spoken_duration
from moabsim.report.reasons import Wording
from moabsim.report.show.subjects import subjects_named
from moabsim.sim.options import Mode
from moabsim.source.model import Source
from moabsim.times import HOUR
from moabsim.workload.model import EventKind

_EVENTS_TOLD = 5
_MODES = {
    Mode.PRIORITY_ONLY: "Jobs over a soft limit go by their priority, instead of after all others",
    Mode.SOFT_FIRST: "Jobs over a soft limit go after all others, instead of by their priority",
}


def circumstances(comparison: Comparison, *, with_modes: bool = False) -> Iterator[str]:
    """With no full stops."""
    first, second = (side.source for side in comparison.sides)
    if first.cluster.nodes != second.cluster.nodes and type(first.origin) is type(second.origin):
        sizes = (
            f"{counted(len(each.nodes), 'node')} ({counted(sum(n.procs for n in each.nodes), 'processor')})"
            for each in comparison.schedules
        )
        yield "The cluster goes from {} to {}".format(*sizes)
    if first.origin == second.origin and first.options.mode != second.options.mode and with_modes:
        yield _MODES[second.options.mode]
    if first.load != second.load:
        change, jobs = second.load / first.load - 1, (len(each.outcomes) for each in comparison.schedules)
        how = f"{round(abs(change) * 100, 2):,g}% {'more' if change > 0 else 'less'} work over the same days"
        yield "{}: {:,} jobs become {:,}".format(how, *jobs)
    prices = comparison.prices
    yield from (capitalised(_event(price, second)) for price in prices[:_EVENTS_TOLD])
    if len(prices) > _EVENTS_TOLD:
        yield counted(len(prices) - _EVENTS_TOLD, "further event")


def _event(price: Price, source: Source) -> str:
    event, time = price.event, Wording(source).time
    count = 2 if event.nodes is None else len(event.nodes)
    what = "all nodes" if event.nodes is None else subjects_named(NODE, event.nodes)
    if event.procs:
        what, count = f"{counted(event.procs, 'processor')} of {what}", event.procs
    state = "down" if event.kind is EventKind.DOWN else "reserved"
    since = "from the beginning" if event.start is None else f"from {time(event.start).removesuffix(':00')}"
    length = "for good" if event.end is None else f"for {spoken_duration(price.end - price.start)}"
    name = f" ({event.name})" if event.name else ""
    return f"{what} {agreeing(count, 'is', 'are')} {state} {since} {length}{name}"


def price_sentences(prices: Sequence[Price]) -> Iterator[str]:
    """One paragraph, or none."""
    if not prices:
        return
    several = len(prices) > 1
    subject = "The windows take" if several else "The window takes"
    aside = sum(price.set_aside for price in prices)
    told = [f"{subject} {_hours(aside)}."]
    if outside := sum(not price.within_runs for price in prices):
        which = f"{outside:,} of them {agreeing(outside, 'lies', 'lie')}" if several else "It lies"
        told.append(f"{which} outside the time of these jobs, and cannot be tested on them.")
    if outside < len(prices) and prices[0].drain is not None:
        drain, displaced, would_fit = (
            sum(getattr(price, name) for price in prices) for name in ("drain", "displaced", "would_fit")
        )
        if any(price.event.kind is EventKind.RESERVATION for price in prices):
            draining = f"and draining {_amount(drain)} more: {_amount(aside + drain)} in all"
            told[0] = f"{subject} {_hours(aside)}, {draining}."
        told.append(f"Jobs would have used {_amount(drain + displaced)} of those, and that work is put off.")
        if would_fit:
            told.append(
                f"{counted(would_fit, 'job')} that {agreeing(would_fit, 'waits', 'wait')} until afterwards "
                "would have ended in time, but for a walltime that is longer than needed."
            )
    if ids := [id for price in prices for id in price.still_running]:
        running = f"{counted(len(ids), 'job')} {agreeing(len(ids), 'is', 'are')} still running there"
        told.append(f"{running} at the start ({ids_listed(ids)}), and the simulation lets jobs finish.")
    yield " ".join(told)


def _amount(processor_seconds: int) -> str:
    hours = processor_seconds / HOUR
    return f"{hours:,.0f}" if hours >= 100 else f"{hours:.3g}"


def _hours(processor_seconds: int) -> str:
    return f"{_amount(processor_seconds)} processor-hour{'' if processor_seconds == HOUR else 's'}"


def prices_json(prices: Sequence[Price]) -> list[dict[str, object]]:
    return [
        {
            "kind": price.event.kind,
            "name": price.event.name,
            "start": price.start,
            "end": price.end,
            "procs": price.procs,
            "set_aside": price.set_aside,
            "drain": price.drain,
            "displaced": price.displaced,
            "would_fit": price.would_fit,
            "still_running": price.still_running,
        }
        for price in prices
    ]
