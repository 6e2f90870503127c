"""Torque's queues as the rules see them, and in their examples."""

from moabsim.lint.context import Context
from moabsim.lint.registry import Example
from moabsim.policy.model import JobLimit, Measure
from moabsim.policy.model.queues import TorqueQueue
from moabsim.times import format_duration


def example(text: str, default: str = "batch", dialect: str = "", **queues: str) -> Example:
    """Each queue is enabled and started, and has the further settings given, with `; ` between them."""
    lines = []
    for name, own in queues.items():
        settings = [*filter(None, own.split("; ")), "enabled = True", "started = True"]
        lines += [f"create queue {name}", *(f"set queue {name} {setting}" for setting in settings)]
    return Example(text, dialect=dialect, queues="\n".join([*lines, f"set server default_queue = {default}"]))


def all_queues(context: Context) -> dict[str, TorqueQueue]:
    return dict(context.queues.by_name) if context.queues else {}


def execution_queues(context: Context) -> list[TorqueQueue]:
    return [queue for queue in all_queues(context).values() if not queue.routes.value]


def may_be_partial(context: Context) -> bool:
    """Whether the listing may hold only some queues, as that of `print queue NAME` does."""
    queues = context.queues
    return queues is not None and queues.default is None and list(queues.texts) == [queues.file]


def maximum(queue: TorqueQueue, measure: Measure) -> JobLimit | None:
    bounds = (each for each in queue.as_class.bounds.values() if each.measure is measure and each.most)
    return min(bounds, key=lambda bound: bound.most or 0, default=None)


def spelt(bound: JobLimit) -> str:
    """As qmgr prints it."""
    amount = bound.most or bound.least or 0
    units = {Measure.WC: format_duration(amount), Measure.MEM: f"{amount}mb"}
    return f"{bound.name} = {units.get(bound.measure, amount)}"
