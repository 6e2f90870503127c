"""A slurm.conf as the linter sees it: no statements, only what Slurm's reader has to say."""

from pathlib import PurePath

from moabsim.diagnostics import InputError, Notice, Span
from moabsim.syntax.parser import Reader
from moabsim.syntax.statements import Document, Problem

INVALID, DOUBTFUL, NOT_SIMULATED = "slurm-invalid", "slurm-doubtful", "slurm-not-simulated"

_MOST_ERRORS = 50


def slurm_document(name: str, text: str, read: Reader) -> Document:
    """It keeps no text to quote, as we can mask only the secrets of a moab.cfg."""
    from moabsim.slurm.reader import Files, read_slurm  # slow to load, and seldom needed

    files = Files.within(str(PurePath(name).parent))._replace(conf=name)
    qos, assoc = _if_there(files.qos, read), _if_there(files.assoc, read)
    lines, lost_nodes = text.split("\n"), False
    problems: list[Problem] = []
    for _ in range(_MOST_ERRORS):
        try:
            policy = read_slurm("\n".join(lines), qos, assoc, files, needs_qos=False)[0]
        except InputError as error:
            line = error.span.line if error.span and error.span.file == name else 0
            follows = bool(problems) and (not line or (lost_nodes and "no NodeName line" in error.message))
            problems += [] if follows else [_problem(INVALID, error, name)]
            if not (removed := _take_out(lines, line)):
                break
            lost_nodes |= removed.lstrip().lower().startswith("node")
        else:
            doubts = () if problems else policy.warnings  # they may be due to the lines taken out
            problems += [_problem(DOUBTFUL, notice, name) for notice in doubts]
            problems += [_problem(NOT_SIMULATED, notice, name) for notice in policy.not_simulated]
            break
    return Document(name, (), tuple(problems), {name: ""})


def _take_out(lines: list[str], number: int) -> str:
    """Empty a line and those that continue it, so that the rest can be read. Returns what they held."""
    removed = ""
    for at in range(number - 1, len(lines)) if number else ():
        removed, lines[at] = removed + lines[at].rstrip(), ""
        if not removed.endswith("\\"):
            break
    return removed


def _if_there(path: str, read: Reader) -> str | None:
    try:
        return read(path)
    except InputError:
        return None


def _problem(code: str, said: Notice | InputError, file: str) -> Problem:
    return Problem(
        code, f"{said.message}; {said.help}" if said.help else said.message, said.span or Span(file)
    )
