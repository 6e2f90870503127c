"""What `tune` prints, as text and as JSON."""

from collections.abc import Iterator, Sequence

import attrs

from moabsim.figures import Figure
from moabsim.phrases import counted, listed
from moabsim.report.baseline import baseline_json, baseline_sentences, stuck_sentences
from moabsim.report.caveats import caveat_lines, caveats_json
from moabsim.report.format.figures import figure_cell
from moabsim.report.format.text import DurationCell, agreeing, lines_to_text, paragraph, table
from moabsim.report.show.subjects import subjects_named
from moabsim.report.simulate import setup_json, setup_line
from moabsim.sim.options import Mode
from moabsim.syntax.secrets import mask_secrets
from moabsim.tune.axes import Choice
from moabsim.tune.choosing import cost
from moabsim.tune.results import Failure, Reading, Readings, Trial, Tuning

_ROWS_LISTED = 20
_FAILURES_LISTED = 10
_FIGURE_WORDS = {
    "max_wait": "longest wait",
    "p95_wait": "95th percentile of waits",
    "started": "number of jobs started",
}


def tuning_json(tuning: Tuning) -> dict[str, object]:
    goal, best = tuning.goal, tuning.best
    return {
        **setup_json(tuning.source),
        "objectives": list(map(str, goal.objectives)),
        "constraints": [each.text for each in goal.constraints],
        "current": _readings_json(tuning.current),
        "recorded": baseline_json(tuning.current.recorded),
        "trials": [_trial_json(trial) for trial in tuning.trials],
        "front": [tuning.trials.index(trial) for trial in tuning.front],
        "best": best
        and {**_trial_json(best), "unmet_held_out": [each.text for each in tuning.unmet_held_out]},
        "no_difference": [axis.name for axis in tuning.idle_axes],
        **caveats_json(tuning.source, tuning.admission),
    }


def _trial_json(trial: Trial | Failure) -> dict[str, object]:
    asked = {"settings": trial.choice.settings, "lines": trial.choice.lines}
    if isinstance(trial, Failure):
        return {**asked, "summary": None, "error": trial.error}
    verdict = {"unmet": [each.text for each in trial.unmet], "stranded": trial.stranded, "error": None}
    return {**asked, **_readings_json(trial.readings), **verdict}


def _readings_json(readings: Readings) -> dict[str, object]:
    parts = attrs.asdict(readings)
    del parts["recorded"]
    return {**parts.pop("whole"), **parts}


def tuning_text(tuning: Tuning) -> str:
    return lines_to_text(
        [
            *paragraph(headline(tuning)),
            setup_line(tuning.source),
            *(line for remark in remarks(tuning) for line in paragraph(remark)),
            *_tables(tuning),
            *failure_lines(tuning),
            *paste_lines(tuning),
            *caveat_lines(tuning.source, tuning.admission),
        ]
    )


def label(choice: Choice) -> str:
    return " ".join(f"{name}={value}" for name, value in choice.settings.items())


def figure_words(figure: Figure) -> str:
    """For a page, whose reader has not typed `qos=long:p95_wait`."""
    words = _FIGURE_WORDS.get(figure.name, figure.name.replace("_", " "))
    return f"{words} of {subjects_named(figure.of[0], figure.of[1:])}" if figure.of else words


def headline(tuning: Tuning, *, spoken: bool = False) -> str:
    """`spoken` gives figures in words, and durations as `1 h 20 min`."""
    best, figure, current = tuning.best, tuning.goal.objectives[0], tuning.current
    trials = counted(len(tuning.trials), "trial")
    if tuning.source.losses:
        return f"No setting is chosen from {trials}, as input was lost."
    if best is None:
        return f"No setting qualifies: of {trials}, {_why_none(tuning)}."
    first, later = best.readings.chosen_on, best.readings.held_out
    opening = f"Best of {trials}: {label(best.choice)}."
    name = figure_words(figure) if spoken else figure
    if later is None or current.held_out is None:
        return f"{opening} Its {name} is {_beside(figure, first, current.chosen_on, spoken)}."
    gains = [
        cost(figure, a) < cost(figure, b) for a, b in ((first, current.chosen_on), (later, current.held_out))
    ]
    return (
        f"{opening} On the {counted(first.summary.jobs, 'job')} that it was chosen on, {'the ' * spoken}"
        f"{name} is "
        f"{_beside(figure, first, current.chosen_on, spoken)}. On the {later.summary.jobs:,} held out it is "
        f"{_beside(figure, later, current.held_out, spoken)}"
        + (", so the gain may be luck." if gains == [True, False] else ".")
    )


def _beside(figure: Figure, reading: Reading, current: Reading, spoken: bool) -> str:
    cells = (figure_cell(figure, each.of(figure)) for each in (reading, current))
    value, now = (cell.spoken if spoken and isinstance(cell, DurationCell) else cell for cell in cells)
    if reading.of(figure) is None or current.of(figure) is None:
        return "unknown" if reading.of(figure) is None else value
    if reading.of(figure) == current.of(figure):
        return f"{value}, the same as now"
    verdict = "better" if cost(figure, reading) < cost(figure, current) else "worse"
    return f"{value}, {verdict} than {now} now"


def _why_none(tuning: Tuning) -> str:
    unmet = sum(bool(trial.unmet) for trial in tuning.finished)
    unmeasured = sum(trial.qualifies for trial in tuning.finished)
    stranding, failed = len(tuning.finished) - unmet - unmeasured, len(tuning.failures)
    causes = [
        (unmet, f"{agreeing(unmet, 'breaks', 'break')} a constraint"),
        (stranding, f"{agreeing(stranding, 'leaves', 'leave')} more jobs unstarted"),
        (unmeasured, f"{agreeing(unmeasured, 'starts', 'start')} no job that has a {tuning.goal.figures[0]}"),
        (failed, "failed"),
    ]
    return listed([f"{count:,} {cause}" for count, cause in causes if count])


def remarks(tuning: Tuning) -> Iterator[str]:
    """What the reader should know before acting on the headline."""
    yield from baseline_sentences(tuning.current.recorded, "The policy as it is")
    yield from stuck_sentences(tuning.source)
    if tuning.varies_size and tuning.best and tuning.goal.constraints:
        required = listed([each.text for each in tuning.goal.constraints])
        yield f"Of the trials that meet {required}, it has the fewest processors, and then the most load."
    elif tuning.varies_size and tuning.best:
        yield "More nodes and less load always look better. Give --require to find what is enough."
    if any(trial.choice.mode for trial in tuning.trials):
        yield "That is the mode of the row marked (now); each trial has its own."
    if tuning.best and tuning.current.held_out is None:
        why = "There are too few jobs to hold any out" if tuning.goal.hold_out else "No jobs were held out"
        yield f"{why}, so nothing tells a good setting from a lucky one."
    if tuning.unmet_held_out:
        yield f"On the jobs held out, it breaks {listed([each.text for each in tuning.unmet_held_out])}."
    later = tuning.best.readings.held_out if tuning.best else None
    if untested := [each.text for each in tuning.goal.constraints if later and later.of(each.figure) is None]:
        yield f"None of the jobs held out tests {listed(untested)}."
    if tuning.idle_axes:
        yield f"Varying {listed([axis.name for axis in tuning.idle_axes])} changed no figure."
    whole = tuning.best.readings.whole.summary if tuning.best else None
    if whole and (never := whole.jobs - whole.started - whole.withdrawn):
        start = agreeing(never, "starts", "start")
        yield f"Even under the best, {counted(never, 'job')} never {start}; moabsim simulate says why."
    for axis in tuning.axes:
        if axis.looks_like_pair:
            pair = ",".join(axis.values)
            yield f"{axis.name}={pair} was read as two values. For one pair, write '{pair};'."


def trial_columns(tuning: Tuning, *, spoken: bool = False) -> list[str]:
    """A heading that begins with `>` is aligned right."""
    figures = [f">{figure_words(figure) if spoken else figure}" for figure in tuning.goal.figures]
    later = [">held out"] * len(figures) if tuning.current.held_out else []
    paired = [heading for pair in zip(figures, later, strict=False) for heading in pair] or figures
    return [*(axis.name for axis in tuning.axes), *paired, "ruled out"]


def trial_row(tuning: Tuning, trial: Trial | None) -> list[str]:
    """None stands for the policy as it is."""
    readings = trial.readings if trial else tuning.current
    parts = [part for part in (readings.chosen_on, readings.held_out) if part]
    against = [f"breaks {each.text}" for each in trial.unmet] if trial else []
    if trial and trial.stranded:
        against.append(f"starts {counted(trial.stranded, 'job')} fewer")
    return [
        *(trial.choice.settings[axis.name] if trial else "(now)" for axis in tuning.axes),
        *(figure_cell(figure, part.of(figure)) for figure in tuning.goal.figures for part in parts),
        ", ".join(against),
    ]


def _tables(tuning: Tuning) -> Iterator[str]:
    figures, on_front = tuning.goal.figures, set(map(id, tuning.front))
    rest = [trial for trial in tuning.finished if id(trial) not in on_front]
    rest.sort(key=lambda trial: (not trial.qualifies, cost(figures[0], trial.readings.chosen_on)))
    if tuning.front:
        yield from ("", f"The trade-off front of {listed(list(map(str, figures)))}:")
        yield from _table(tuning, tuning.front, with_current=True)
    if rest:
        yield from ("", "The other trials:" if tuning.front else "The trials:")
        yield from _table(tuning, rest, with_current=not tuning.front)


def _table(tuning: Tuning, trials: Sequence[Trial], *, with_current: bool) -> Iterator[str]:
    shown = [*trials[:_ROWS_LISTED], *([None] if with_current else [])]
    yield from table(trial_columns(tuning), [trial_row(tuning, trial) for trial in shown])
    if len(trials) > _ROWS_LISTED:
        yield f"  {len(trials) - _ROWS_LISTED:,} more: --format json lists them all."


def failure_lines(tuning: Tuning) -> Iterator[str]:
    """After an empty line; nothing if every trial ran."""
    if failures := tuning.failures:
        yield from ("", f"{counted(len(failures), 'trial')} failed:")
    for failure in failures[:_FAILURES_LISTED]:
        yield from paragraph(f"{label(failure.choice)}: {failure.error}", "  ", "    ")
    if len(failures) > _FAILURES_LISTED:
        yield f"  {len(failures) - _FAILURES_LISTED:,} more: --format json lists them all."


def paste_lines(tuning: Tuning) -> Iterator[str]:
    if tuning.best is None:
        return
    choice, source = tuning.best.choice, tuning.source
    if choice.lines:
        yield from ("", "To use the best, end the config with:")
        yield from (
            *map(mask_secrets, source.origin.settings),
            *choice.lines,
        )  # not indented, or Maui would skip them
    if (choice.mode or source.options.mode) is Mode.PRIORITY_ONLY:
        yield ""
        yield "These figures are for mode priority-only, which no config line selects: Moab runs soft-first."
