"""Writing results."""

import json
import sys

from moabsim.report.caveats import caveats_text
from moabsim.sim.results import Schedule
from moabsim.source.model import Source


def print_json(document: object, source: Source, *schedules: Schedule) -> None:
    """The caveats are in the document, and on standard error too for whoever watches the run."""
    sys.stdout.write(f"{json.dumps(document)}\n")
    sys.stderr.write(caveats_text(source, *schedules))
