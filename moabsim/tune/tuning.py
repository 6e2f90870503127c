"""A sweep from end to end. The same code serves every kind of worker."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import chain
from pathlib import Path

import attrs

from moabsim.diagnostics import InputError
from moabsim.policy.mentions import mentioned, refuse_unknown
from moabsim.sim.results import Schedule
from moabsim.source.model import Source
from moabsim.tune import choosing
from moabsim.tune.axes import Axis, Choice, choice_of, choices
from moabsim.tune.dispatch import dispatch
from moabsim.tune.journal import Journal
from moabsim.tune.policies import Policies
from moabsim.tune.results import Failure, Goal, Readings, Trial, Tuning
from moabsim.tune.task import Task, code_digest, packed
from moabsim.tune.workers import Workers, local_workers

FEWEST_HELD_OUT = 10
"""A verdict on fewer jobs would mean nothing, so none are then held out."""

Size = tuple[str | None, float | None]
"""The nodes and the load of a `Choice`."""


def tune(
    source: Source,
    axes: Sequence[Axis],
    goal: Goal,
    workers: AbstractContextManager[Workers] | None = None,
    journal: Path | None = None,
    progress: Callable[[int], None] = lambda done: None,
    tell: Callable[[str], None] = lambda news: None,
) -> Tuning:
    """`progress` counts runs, the unchanged policy's among them. `tell` hears of resumption and mishaps."""
    grid, policies = choices(axes), Policies(source)
    admission = source.simulation().schedule()
    held_out = len(admission.outcomes) * goal.hold_out // 100
    held_out *= held_out >= FEWEST_HELD_OUT
    _refuse_mistakes(source, admission, axes, goal, held_out)
    policies.refuse_unheeded(axes)

    traces = _traces(source, [choice_of(()), *grid])
    trace = traces[None, None]
    unchanged = Task(
        source.policy, source.options, trace, goal.figures, goal.hold_out if held_out else 0, code_digest()
    )
    key = _sweep_key(source, policies, unchanged)
    runs = _Runs([choice_of(()), *grid], traces, policies, unchanged, key, Journal(journal, key, tell))
    with workers or local_workers() as hands:
        current, *results = runs.results(hands, progress, tell)
    if isinstance(current, str):
        raise InputError(f"the run of the unchanged policy failed: {current}")

    tried = [
        Failure(choice, result) if isinstance(result, str) else Trial(choice, result)
        for choice, result in zip(grid, results, strict=True)
    ]
    trials = choosing.judged(tried, goal, current)
    finished = [trial for trial in trials if isinstance(trial, Trial)]
    front = () if source.losses else choosing.front(finished, goal.figures, thrifty=bool(goal.constraints))
    later = front[0].readings.held_out if front else None
    return Tuning(
        policies.source_with_all_caveats(),
        tuple(axes),
        goal,
        current,
        trials,
        front,
        choosing.disproved(goal, later, current.held_out) if later and current.held_out else (),
        tuple(axis for axis in axes if choosing.makes_no_difference(axis, finished)),
        admission,
    )


def _refuse_mistakes(
    source: Source, admission: Schedule, axes: Sequence[Axis], goal: Goal, held_out: int
) -> None:
    outcomes = admission.outcomes
    known = mentioned(source.policy, (outcome.credentials for outcome in outcomes))
    for member in filter(None, [*(axis.owner for axis in axes), *(figure.of for figure in goal.figures)]):
        refuse_unknown(member, known)
    for figure in goal.figures:
        if not any(map(figure.covers, outcomes[: len(outcomes) - held_out])):
            help = "--hold-out 0 chooses on all jobs" if any(map(figure.covers, outcomes)) else None
            raise InputError(f"none of the jobs to choose on counts towards {figure}", help=help)


def _traces(source: Source, grid: Sequence[Choice]) -> dict[Size, bytes]:
    """The cluster and the jobs for each size that is tried. A bad size is told before any run."""
    sized = {(choice.nodes, choice.load): choice for choice in grid}
    sources = ((size, choice.circumstances(source)) for size, choice in sized.items())
    return {size: packed(each.cluster, each.workload) for size, each in sources}


def _sweep_key(source: Source, policies: Policies, task: Task) -> str:
    """All that decides a trial's figures, but for its own values."""
    workload, cluster = source.workload, source.cluster
    setup = (task.code, policies.identity, task.options, task.figures, task.hold_out)
    rest = attrs.evolve(workload, jobs=(), history=(), cluster=None, skipped=(), notices=())
    counts = (rest, len(workload.history), cluster.gres, cluster.events)
    digest = hashlib.sha256()
    for part in chain(setup, counts, cluster.nodes, workload.history, workload.jobs):
        digest.update(f"{part!r}\n".encode())
    return digest.hexdigest()


@attrs.frozen
class _Runs:
    choices: Sequence[Choice]
    traces: Mapping[Size, bytes]
    policies: Policies
    unchanged: Task
    sweep_key: str
    journal: Journal

    def results(
        self, workers: Workers, progress: Callable[[int], None], tell: Callable[[str], None]
    ) -> list[Readings | str]:
        """In the order of the choices; a string is an error."""
        numbers = range(len(self.choices))
        found: dict[int, Readings | str] = {
            n: kept for n in numbers if (kept := self.journal.get(self._key(n)))
        }
        if found:
            tell(f"Resuming: {len(found):,} of {len(numbers):,} runs are in the journal.")
        all_ran = True
        for number, result in dispatch(self._tasks(found), workers, tell):
            found[number] = result
            if isinstance(result, Readings):
                self.journal.record(self._key(number), result)
            else:
                all_ran = False
            progress(len(found))
        if all_ran:
            self.journal.note_sweep_complete()
        return [found[number] for number in numbers]

    def _tasks(self, found: dict[int, Readings | str]) -> Iterator[tuple[int, Task]]:
        """Those not yet found. Every policy is built all the same, for its caveats."""
        options = self.unchanged.options
        for number, choice in enumerate(self.choices):
            try:
                policy = self.policies.policy_for(choice)
            except InputError as error:
                found[number] = error.message
                continue
            if number not in found:
                own = attrs.evolve(options, mode=choice.mode or options.mode)
                trace = self.traces[choice.nodes, choice.load]
                yield number, attrs.evolve(self.unchanged, policy=policy, options=own, trace=trace)

    def _key(self, number: int) -> str:
        choice = self.choices[number]
        # A file of nodes may have been edited since.
        nodes = choice.nodes and Path(choice.nodes).exists() and self.traces[choice.nodes, choice.load]
        own = choice.lines, choice.mode, choice.nodes, choice.load, nodes
        return hashlib.sha256(repr((self.sweep_key, *own)).encode()).hexdigest()
