"""reservations.sh is run with a clock that stands still, and an scontrol that prints its arguments."""

import subprocess

import pytest

from tests.slurm.exporting import Exported

STAND_INS = """\
scontrol() { shift 2; echo "$@"; }
date() {
    case $2 in
    "") command date -d "$NOW" "$1" ;;
    *days*) command date -d "${NOW% *} 12:00 UTC ${2% *}" "$3" ;;
    *) command date "$@" ;;
    esac
}
"""
OFFICE = "DAYS=MON,TUE,WED,THU,FRI STARTTIME=8:30:00 ENDTIME=17:00:00"


def created(export, now="2026-03-03 12:00"):
    """That day is a Tuesday."""
    environment = {"PATH": "/usr/bin:/bin", "TZ": "UTC", "NOW": now}
    script = STAND_INS + export.reservations
    done = subprocess.run(["sh", "-c", script], env=environment, capture_output=True, text=True, check=True)
    made = [dict(pair.split("=", 1) for pair in line.split()) for line in done.stdout.splitlines()]
    return {each.pop("ReservationName"): each for each in made}


@pytest.mark.parametrize(
    ("calendar", "now", "times"),
    [
        (OFFICE, "2026-03-03 07:00", {"r": "2026-03-03T08:30 510"}),
        (OFFICE, "2026-03-03 12:00", {"r": "2026-03-04T08:30 510", "r.now": "now 2026-03-03T17:00"}),
        (OFFICE, "2026-03-06 18:00", {"r": "2026-03-09T08:30 510"}),
        ("DAYS=TUE STARTTIME=8:00:00 ENDTIME=9:00:00", "2026-03-03 10:00", {"r": "2026-03-10T08:00 60"}),
        (
            "STARTTIME=22:00:00 ENDTIME=1:06:00:00",
            "2026-03-03 01:00",
            {"r": "2026-03-03T22:00 480", "r.now": "now 2026-03-03T06:00"},
        ),
        ("DAYS=SAT,SUN", "2026-03-08 12:00", {"r": "2026-03-14T00:00 2880", "r.now": "now 2026-03-09T00:00"}),
        (
            "DAYS=MON,THU",
            "2026-03-03 12:00",
            {"r-mon": "2026-03-09T00:00 1440", "r-thu": "2026-03-05T00:00 1440"},
        ),
        ("PERIOD=DAY", "2026-03-03 12:00", {"r": "now 3650-0"}),
        ("PERIOD=INFINITY", "2026-03-03 12:00", {"r": "now 3650-0"}),
    ],
)
def test_a_reservation_is_made_at_any_time(tmp_path, calendar, now, times):
    made = created(Exported(tmp_path, f"SRCFG[r] HOSTLIST=n1 USERLIST=ann {calendar}"), now)
    assert {
        name: f"{each['StartTime']} {each.get('EndTime') or each['Duration']}" for name, each in made.items()
    } == times


@pytest.mark.parametrize(
    ("setting", "options"),
    [
        ("HOSTLIST=n1", ["Nodes=n1 Users=root"]),
        ("HOSTLIST=n1 USERLIST=ann ACCOUNTLIST=lab", ["Nodes=n1 Users=ann", "Nodes=n1 Accounts=lab"]),
        ("HOSTLIST=n1 USERLIST=!ann", ["Nodes=n1 Users=-ann"]),
        (
            "TASKCOUNT=6 RESOURCES=PROCS:1 USERLIST=ann",
            ["Nodes=n1 Users=ann", "Nodes=n2 TRESPerNode=cpu=2 PartitionName=batch Users=ann"],
        ),
        ("HOSTLIST=n1 USERLIST=ann QOSLIST=high", []),
    ],
)
def test_what_it_holds_and_for_whom(tmp_path, setting, options):
    made = created(Exported(tmp_path, f"SRCFG[r] PERIOD=INFINITY {setting}")).values()
    assert [" ".join(f"{k}={v}" for k, v in list(each.items())[3:]) for each in made] == options


def test_reservations_that_take_any_nodes_keep_clear_of_each_other(tmp_path):
    policy = "SRCFG[a] TASKCOUNT=2 USERLIST=ann\nSRCFG[b] TASKCOUNT=1 USERLIST=bob\n"
    policy += "SRCFG[c] HOSTLIST=n1 USERLIST=cat"
    made = created(Exported(tmp_path, policy))
    assert {name: each["Nodes"] for name, each in made.items()} == {"a": "n[2-3]", "b": "n4", "c": "n1"}


def test_nodes_that_are_always_kept_for_a_class_leave_the_other_partitions(tmp_path):
    export = Exported(
        tmp_path, "CLASSCFG[batch] PRIORITY=1\nSRCFG[r] HOSTLIST=n4 CLASSLIST=debug PERIOD=INFINITY"
    )
    assert {name: each["Nodes"] for name, each in export.partitions().items()} == {
        "batch": "n[1-3]",
        "debug": "n[1-4]",
    }
    assert created(export) == {}
