import pytest

from moabsim.diagnostics import InputError
from tests.workload.site import notices, read

REPORT = """FairShare Information

Depth: 2 intervals   Interval Length: 12:00:00   Decay Rate: 0.50

FS Policy: DEDICATEDPS
System FS Settings:  Target Usage: 0.00    Flags: 0

FSInterval        %     Target       0       1
FSWeight       ------- -------  1.0000  0.5000
TotalUsage      100.00 -------   100.0   400.0

USER
-------------
u1*              30.00  10.00+   10.00   40.00
u2                0.00 -------  ------- -------

ACCT
-------------
lab              25.00 -------   75.00
"""


def test_percentages_become_processor_seconds(saved):
    workload = read("qstat.txt", saved(REPORT), strict=True)
    usage = workload.usage
    assert (usage.interval, usage.totals) == (43_200, (360_000, 1_440_000))
    assert usage.used == {
        ("user", "u1"): (36_000, 576_000),
        ("user", "u2"): (0, 0),
        ("account", "lab"): (270_000, 0),
    }
    assert "usage-unknown" not in notices(workload)


@pytest.mark.parametrize(
    ("others", "text", "message"),
    [
        (["accounting"], REPORT, "no listing of the queue"),
        (["qstat.txt"], REPORT.replace("USER\n", ""), "input:13: no heading"),
        (["qstat.txt"], REPORT.replace("40.00", "4O.00"), "input:14: a figure of usage is not a number"),
        (["qstat.txt"], REPORT[: REPORT.index("40.00")], "input:14: the row lacks windows"),
        (["qstat.txt"], REPORT[REPORT.index("TotalUsage") :], "lacks the Interval Length"),
    ],
)
def test_a_report_that_cannot_be_used(saved, others, text, message):
    with pytest.raises(InputError, match=message):
        read(*others, saved(text), strict=True)
