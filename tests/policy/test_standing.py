from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from moabsim.policy.dialect import MAUI, MOAB
from moabsim.policy.model.entitlements import JobSize
from moabsim.policy.model.standing import Access, access, booked
from tests.policy.support import cited, entitled, policy_of

EASTERN = ZoneInfo("America/New_York")


def reservation(attributes, dialect=MOAB):
    return policy_of(f"SRCFG[r] HOSTLIST=ALL {attributes}", dialect).standing[0]


def windows(attributes, now, dialect=MOAB):
    moment = int(datetime.fromisoformat(now).replace(tzinfo=EASTERN).timestamp())
    return [
        (f"{datetime.fromtimestamp(start, EASTERN):%a %d %H:%M}", (end - start) / 3600)
        for start, end in booked(reservation(attributes, dialect), moment, EASTERN)
    ]


def test_depth_counts_days_and_the_window_keeps_to_the_wall_clock():
    attributes = "DAYS=FRI,MON STARTTIME=9:00:00 ENDTIME=21:00:00"
    assert windows(f"{attributes} DEPTH=4", "2026-03-06 10:00") == [
        ("Fri 06 09:00", 12),
        ("Mon 09 09:00", 12),
    ]
    assert windows(attributes, "2026-03-06 21:00") == []


def test_the_days_when_clocks_change_are_short_and_long():
    assert windows("DEPTH=1", "2026-03-08 12:00") == [("Sun 08 00:00", 23)]
    assert windows("DEPTH=1", "2026-11-01 12:00") == [("Sun 01 00:00", 25)]


def test_yesterdays_window_may_still_be_open():
    assert windows("DAYS=MON STARTTIME=20:00:00 ENDTIME=1:09:00:00", "2026-01-06 00:00") == [
        ("Mon 05 20:00", 13)
    ]


def test_weeks():
    attributes = "PERIOD=WEEK DEPTH=1 STARTTIME=1:18:00:00 ENDTIME=3:06:00:00"
    assert windows(attributes, "2026-01-06 00:00") == [("Mon 05 18:00", 36)]
    assert windows(attributes, "2026-01-06 00:00", MAUI) == [("Sun 04 00:00", 168)]
    assert booked(reservation("PERIOD=INFINITY"), 99, EASTERN) == [(0, None)]


@pytest.mark.parametrize(
    "attributes", ["CLASSLIST=a", "TASKCOUNT=1 STARTTIME=20:00:00 ENDTIME=6:00:00", "TASKCOUNT=1 DAYS=mon"]
)
def test_one_that_reserves_nothing_draws_a_warning(attributes):
    policy = policy_of(f"SRCFG[r] {attributes}", MAUI)
    assert (policy.standing, cited(policy.warnings)) == ((), [("empty-reservation", 1)])


def test_tasks_flags_and_old_style_lines():
    found = reservation("TASKCOUNT=3 RESOURCES=PROCS:2;MEM:512 OWNER=GROUP:lab FLAGS=BYNAME,OWNERPREEMPT")
    assert (found.task_count.value, found.task_procs, found.task_mem) == (3, 2, 512)
    assert (found.owner, found.by_name, found.owner_preempts, found.dedicated) == (
        ("group", "lab"),
        True,
        True,
        True,
    )
    old = policy_of("SRTASKCOUNT[1] 4 / SRUSERLIST[1] ann bob", MAUI).standing[0]
    assert (old.name, old.task_count.value, len(old.access_list), old.dedicated) == ("1", 4, 2, False)


@pytest.mark.parametrize(
    ("attributes", "moab", "maui"),
    [
        ("", 0, 0),
        ("USERLIST=bob CLASSLIST=dev", None, None),
        ("USERLIST=ann USERLIST=bob", None, None),
        ("CLASSLIST=dev USERLIST=!ann", 0, 0),
        ("USERLIST=ann GROUPLIST=lab*", 0, 0),
        ("USERLIST=!bob", None, 0),
        ("CLASSLIST=dev*", None, 0),
        ("USERLIST=^bob", None, None),
        ("USERLIST=ALL", None, 0),
        ("USERLIST=bob MAXTIME=600", 600, 600),
        ("CLASSLIST=dev MAXTIME=600", None, None),
        ("CLASSLIST=dev MAXTIME=600*", 600, 600),
        ("CLASSLIST=other MAXTIME=600*", 0, 0),
        ("MAXTIME=600* CLASSLIST=other", 0, 600),
        ("MAXTIME=600 CLASSLIST=dev*", 600, None),
        ("USERLIST=!bob MAXTIME=600", 600, None),
        ("MAXTIME=600 USERLIST=!bob", 600, 600),
        ("PROCLIMIT<=4", None, None),
        ("PROCLIMIT>=8", 0, None),
        ("JOBATTRLIST=PREEMPTEE", None, None),
    ],
)
def test_access_lists(attributes, moab, maui):
    job = entitled("USERCFG[ann] JOBFLAGS=PREEMPTEE", job_class="dev")
    found = [access(reservation(attributes, dialect), job, JobSize(4, 1, 3600)) for dialect in (MOAB, MAUI)]
    assert [each.max_overlap for each in found] == [moab, maui]


@pytest.mark.parametrize(("mark", "affinity"), [("", 1), ("+", 1), ("=", 0), ("-", -1)])
def test_affinity(mark, affinity):
    assert access(reservation(f"USERLIST=bob,ann{mark}"), entitled(""), JobSize(1, 1, 1)) == Access(
        None, affinity
    )
