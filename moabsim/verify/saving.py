"""A counterexample as a scenario file that stands on its own."""

import attrs

from moabsim.diagnostics import InputError, Span
from moabsim.policy.read.loading import read_document
from moabsim.scenario.schema import Expectation
from moabsim.source.as_scenario import scenario_of, scenario_text, written_duration
from moabsim.source.model import ConfigText, Source
from moabsim.syntax.secrets import mask_secrets
from moabsim.verify.checking import Verification


def config_to_save(source: Source) -> ConfigText:
    if not isinstance(source.origin, ConfigText):
        message = "a scenario holds moab.cfg lines, so a counterexample to a Slurm policy cannot be saved"
        raise InputError(message, Span(source.origin.file), "leave out --save to see it")
    return source.origin


def counterexample_text(counterexample: Verification, title: str, origin: str) -> str:
    """It expects the starts that were found, so `moabsim test` tells when a change moves them."""
    source = counterexample.source
    starts = {
        outcome.job.id: "never" if outcome.start is None else written_duration(outcome.start - source.begin)
        for outcome in counterexample.schedule.outcomes
    }
    expectation = Expectation(mode=source.options.mode.value, start=starts)
    scenario = scenario_of(source, _whole_policy(config_to_save(source)), [expectation], title)
    return scenario_text(attrs.evolve(scenario, source=origin, set=tuple(map(mask_secrets, scenario.set))))


def _whole_policy(config: ConfigText) -> str:
    """The lines that hold settings, with those of includes where they are read, and no secrets."""
    document = read_document(config.text, config.file, config.dialect)
    files = {name: mask_secrets(text).split("\n") for name, text in document.texts.items()}
    # A first line that is not indented keeps the others as they are, which matters to Maui.
    lines = ["# The settings of the policy that was searched."]
    for statement in document.statements:
        last = max([statement.last_line, *(backslash.line + 1 for backslash in statement.backslashes)])
        lines += files[statement.span.file][statement.span.line - 1 : last]
    return "".join(f"{line.rstrip()}\n" for line in lines)
