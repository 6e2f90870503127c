"""Words for work that Maui throws away: it may requeue more jobs than it needs to, or start none for them."""

from collections.abc import Iterator
from itertools import groupby

from moabsim.explain.model import Explanation
from moabsim.phrases import counted
from moabsim.report.format.text import agreeing, short_id
from moabsim.report.reasons import Wording
from moabsim.sim.results import Preemption
from moabsim.times import HOUR

_TOLD = 3


def in_vain(explanation: Explanation, event: Preemption) -> bool:
    """The preemptor did not start when its victims were requeued."""
    if explanation.source.policy.dialect.name != "maui":
        return False  # another scheduler waits for them to end
    runs = (each.started for each in explanation.schedule.preemptions if each.victim == event.preemptor)
    return event.time != explanation.outcomes[event.preemptor].start and event.time not in runs


def waste_sentences(explanation: Explanation, job: str, wording: Wording) -> Iterator[str]:
    """Of the preemptions that the job suffered or caused."""
    wasted = [each for each in _wasted(explanation) if job in (each.victim, each.preemptor)]
    lots = [list(lot) for _, lot in groupby(wasted, lambda each: (each.time, each.preemptor))]
    for lot in lots[:_TOLD]:
        first = lot[0]
        victims = "it" if first.victim == job else wording.jobs([each.victim for each in lot])
        preemptor = "it" if first.preemptor == job else wording.jobs([first.preemptor])
        if in_vain(explanation, first):
            waste = f"and then did not start {'it' if first.preemptor == job else 'that job'}"
        else:
            waste = f"which was needless: there was room without {agreeing(len(lot), 'that', 'those')}"
        yield f"At {wording.time(first.time)} Maui requeued {victims} for {preemptor}, {waste}."
    if len(lots) > _TOLD:
        yield f"The like happened {counted(len(lots) - _TOLD, 'more time')}."


def waste_summary(explanation: Explanation) -> Iterator[str]:
    wasted = [each for each in _wasted(explanation) if explanation.user in (None, _user(explanation, each))]
    if not wasted:
        return
    vain = sum(in_vain(explanation, each) for each in wasted)
    kinds = (
        (len(wasted) - vain, "more than the preemptor needed"),
        (vain, "for a preemptor that it then did not start"),
    )
    parts = [f"{counted(count, 'job')} {words}" for count, words in kinds if count]
    hours = sum(each.lost for each in wasted) / HOUR
    yield (
        f"In the whole run Maui requeues {', and '.join(parts)}. That throws away {hours:,.1f} "
        f"processor-hours; --job {short_id(wasted[0].victim)} shows a case."
    )


def _user(explanation: Explanation, event: Preemption) -> str:
    return explanation.outcomes[event.victim].job.user


def _wasted(explanation: Explanation) -> list[Preemption]:
    return [each for each in explanation.schedule.preemptions if each.needless or in_vain(explanation, each)]
