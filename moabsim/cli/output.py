"""Writing results. Lost input is told before them, and the other caveats after."""

import json
import sys

from moabsim.report.caveats import caveat_lines, opening_lines
from moabsim.report.format.text import lines_to_text
from moabsim.sim.results import Schedule
from moabsim.source.model import Source


def print_text(text: str, source: Source, *schedules: Schedule) -> None:
    sys.stdout.write(lines_to_text(opening_lines(source, *schedules)) + text)


def print_json(document: object, source: Source, *schedules: Schedule) -> None:
    """The caveats are in the document, and on standard error too for whoever watches the run."""
    sys.stderr.write(lines_to_text(opening_lines(source, *schedules)))
    sys.stdout.write(f"{json.dumps(document)}\n")
    sys.stderr.write(lines_to_text(list(caveat_lines(source, *schedules))[1:]))
