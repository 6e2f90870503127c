"""A slurm.conf as the linter sees it: no statements, only what Slurm's reader has to say."""

import re
from pathlib import PurePath

from moabsim.diagnostics import InputError, Notice, Span
from moabsim.syntax.parser import Reader
from moabsim.syntax.statements import Document, Problem

INVALID, DOUBTFUL, NOT_SIMULATED = "slurm-invalid", "slurm-doubtful", "slurm-not-simulated"

_NAME = re.compile(r"slurm.*\.conf", re.IGNORECASE)
_SLURM_LINE = re.compile(
    r"^[ \t]*(?:ClusterName|SlurmctldHost|ControlMachine|SchedulerType|SelectType|NodeName|PartitionName)=",
    re.IGNORECASE | re.MULTILINE,
)
_MOAB_LINE = re.compile(r"^[A-Z]+CFG\[", re.MULTILINE)


def is_slurm_conf(name: str, text: str) -> bool:
    """By its name; or by its lines, unless it is named as Moab's or Maui's or has their lines too."""
    name = PurePath(name).name
    if _NAME.fullmatch(name):
        return True
    return not (re.search("(?i)moab|maui", name) or _MOAB_LINE.search(text)) and bool(
        _SLURM_LINE.search(text)
    )


def slurm_document(name: str, text: str, read: Reader) -> Document:
    """It keeps no text to quote, as we can mask only the secrets of a moab.cfg."""
    from moabsim.slurm.reader import Files, read_slurm  # slow to load, and seldom needed

    files = Files.within(str(PurePath(name).parent))._replace(conf=name)
    try:
        policy, _ = read_slurm(
            text, _if_there(files.qos, read), _if_there(files.assoc, read), files, needs_qos=False
        )
    except InputError as error:
        problems = [_problem(INVALID, error, name)]
    else:
        problems = [_problem(DOUBTFUL, notice, name) for notice in policy.warnings]
        problems += [_problem(NOT_SIMULATED, notice, name) for notice in policy.not_simulated]
    return Document(name, (), tuple(problems), {name: ""})


def _if_there(path: str, read: Reader) -> str | None:
    try:
        return read(path)
    except InputError:
        return None


def _problem(code: str, said: Notice | InputError, file: str) -> Problem:
    return Problem(
        code, f"{said.message}; {said.help}" if said.help else said.message, said.span or Span(file)
    )
