"""The two runs of a comparison, for each command that makes one."""

from moabsim.cli.progress import progress
from moabsim.compare.comparison import Comparison, compare
from moabsim.compare.sides import Sides


def compare_with_progress(sides: Sides) -> Comparison:
    with progress("Simulating jobs in both runs", 2 * len(sides[0].source.workload.jobs)) as report:
        return compare(sides, report)
