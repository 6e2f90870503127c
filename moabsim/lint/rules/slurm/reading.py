"""Slurm's files."""

from collections.abc import Iterator

from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, rule
from moabsim.lint.slurm_conf import DOUBTFUL, INVALID, NOT_SIMULATED

_SOUND = "NodeName=n[1-4] CPUs=16\nPartitionName=batch Nodes=n[1-4] Default=YES"


def _reported(context: Context, code: str) -> Iterator[DraftFinding]:
    return (DraftFinding(each.span, each.message) for each in context.document.problems if each.code == code)


@rule(INVALID, moab=None, maui=None, slurm=ERROR, bad=[_SOUND + " MaxTime=soon"], good=[_SOUND])
def slurm_invalid(context: Context) -> Iterator[DraftFinding]:
    """A `slurm.conf`, or a table beside it, has a line that cannot be read as Slurm's.

    The rest of a `slurm.conf` is checked without that line, so mending it may bring more findings.

    Fix: as the message says.
    """
    return _reported(context, INVALID)


@rule(DOUBTFUL, moab=None, maui=None, slurm=WARNING, bad=[_SOUND + "\nInclude absent.conf"], good=[_SOUND])
def slurm_doubtful(context: Context) -> Iterator[DraftFinding]:
    """A line of a `slurm.conf` may not do what it seems to.

    These are the warnings that `simulate` gives for the file: an include that is not read, for
    example, or limits in `qos.txt` or `assoc.txt` beside it that are not enforced.

    Fix: as the message says.
    """
    return _reported(context, DOUBTFUL)


@rule(
    NOT_SIMULATED,
    moab=None,
    maui=None,
    slurm=NOTE,
    bad=[_SOUND + "\nTopologyPlugin=topology/tree"],
    good=[_SOUND],
)
def slurm_not_simulated(context: Context) -> Iterator[DraftFinding]:
    """A `slurm.conf` has an option that moabsim neither simulates nor knows to be harmless.

    The option may be sound, or misspelt. A simulation leaves it out.

    Fix: check its spelling against `man slurm.conf`.
    """
    return _reported(context, NOT_SIMULATED)
