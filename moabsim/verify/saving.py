"""A counterexample as a scenario file that stands on its own."""

import re
import tomllib

import attrs
import tomli_w

from moabsim.catalog import names
from moabsim.diagnostics import InputError, Span
from moabsim.policy.read.written import title
from moabsim.scenario.schema import Expectation
from moabsim.source.as_scenario import scenario_of, scenario_text, written_duration
from moabsim.source.model import Source
from moabsim.source.origins import ConfigText
from moabsim.syntax.secrets import mask_secrets, masked_tree
from moabsim.syntax.statements import Statement
from moabsim.syntax.templates import CONTROL, PLACEHOLDER, hide_tags
from moabsim.verify.checking import Verification


def config_to_save(source: Source) -> ConfigText:
    if not isinstance(source.origin, ConfigText):
        message = "a scenario holds moab.cfg lines, so a counterexample to a Slurm policy cannot be saved"
        raise InputError(message, Span(source.origin.file), "leave out --save to see it")
    return source.origin


def counterexample_text(counterexample: Verification, heading: str, origin: str) -> str:
    """It expects the starts that were found, so `moabsim test` tells when a change moves them."""
    source = counterexample.source
    starts = {
        outcome.job.id: "never" if outcome.start is None else written_duration(outcome.start - source.begin)
        for outcome in counterexample.schedule.outcomes
    }
    expectation = Expectation(mode=source.options.mode.value, start=starts)
    scenario = scenario_of(source, _whole_policy(config_to_save(source)), [expectation], heading)
    return scenario_text(attrs.evolve(scenario, source=origin, set=tuple(map(mask_secrets, scenario.set))))


def is_saved_counterexample(text: str) -> bool:
    """Not if someone has since added a comment, or laid it out anew."""
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return False
    made_by_verify = str(table.get("source")).startswith("moabsim verify ")
    return made_by_verify and tomli_w.dumps(table, multiline_strings=True) == text


def _whole_policy(config: ConfigText) -> str:
    """The settings that bear on scheduling, with those of includes where they are read."""
    document = config.without_settings()
    files = {name: (text.split("\n"), hide_tags(text).split("\n")) for name, text in document.texts.items()}
    # A first line that is not indented keeps the others as they are, which matters to Maui.
    lines = ["# The settings of the policy that was searched."]
    imported = document.imported.statements if document.imported else ()
    for statement in filter(_bears_on_scheduling, document.statements):
        if imported and statement.name.text.upper() == "IDCFG":
            continue  # what it imports follows
        if statement.name.text.upper() == "FSTREE" and not statement.pairs:
            continue  # so does its XML
        last = max([statement.last_line, *(backslash.line + 1 for backslash in statement.backslashes)])
        lines += _masked(
            *("\n".join(each[statement.span.line - 1 : last]) for each in files[statement.span.file])
        ).split("\n")
    for tree in document.share_trees:
        lines += ["FSTREE[tree]", *masked_tree(tree)]
    for statement in imported:
        pairs = (f"{title(pair)}{pair.operator}{pair.value.text}" for pair in statement.pairs)
        lines.append(mask_secrets(" ".join([title(statement), *pairs])))
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _masked(written: str, untagged: str) -> str:
    """Without comments. A template's tag stays one, so that the value stays unknown."""
    pairs = zip(mask_secrets(written), untagged, strict=True)
    text = "".join(tag if tag in (PLACEHOLDER, CONTROL) else char for char, tag in pairs)
    return re.sub(f"{PLACEHOLDER}+", "{{ masked }}", re.sub(f"#.*|{CONTROL}", "", text))


def _bears_on_scheduling(statement: Statement) -> bool:
    known = names.parameter(statement.name.text)
    attributes = (names.attribute(statement.name.text, pair.name.text) for pair in statement.pairs)
    return any(entry and entry.affects_scheduling for entry in (known, *attributes))
