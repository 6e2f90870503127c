import io
from datetime import UTC, datetime

import attrs
import pytest

from moabsim.diagnostics import InputError, Span, stop_on_loss
from moabsim.report.format.csv import write_csv
from moabsim.workload.clusters import read_cluster
from moabsim.workload.events import read_events
from moabsim.workload.model import Cluster, EventKind, Job, Node, SiteEvent, Workload
from moabsim.workload.readers import event_table
from tests.workload.site import left_out, notices

DOWN, RESERVATION = EventKind
HOUR = 3600
NOW = int(datetime(2024, 3, 4, 8, tzinfo=UTC).timestamp())  # a Monday
CLUSTER = Cluster(tuple(Node(f"n{number}.site", 4) for number in range(1, 5)))
WAITING = Job("1", NOW - HOUR, 4, HOUR, 30 * 24 * HOUR, user="ann")
SNAPSHOT = Workload([WAITING], NOW, snapshot=True)


def read(*items, cluster=CLUSTER, workload=SNAPSHOT, **options):
    found = read_events(items, cluster, workload=workload, **options)
    stop_on_loss(found.notices, lenient=False)
    return found


def spans(found):
    """Each event's nodes, and its ends in hours from NOW."""
    return [
        (" ".join(event.nodes or ["ALL"]).replace(".site", ""), hours(event.start), hours(event.end))
        for event in found.events
    ]


def hours(instant):
    return None if instant is None else (instant - NOW) / HOUR


def test_a_table_gives_every_field_and_survives_being_written(saved):
    path = saved(
        "kind,start,end,nodes,name,announced,users,groups,accounts,classes,qos\n"
        'down,,2024-03-04T10:00,"n[1-2],N4"\n'
        "Reservation,2024-03-04 11:00,,all,=course,1709500000,ann bob,lab,a:b,batch,high\n"
    )
    events = read(path, timezone="Europe/Brussels").events
    access = ("ann", "bob"), ("lab",), ("a", "b"), ("batch",), ("high",)
    assert events == (
        SiteEvent(DOWN, None, NOW + HOUR, ("n1.site", "n2.site", "n4.site")),
        SiteEvent(RESERVATION, NOW + 2 * HOUR, None, None, "=course", 1709500000, *access),
    )
    assert events[1].span == Span(path, 3)
    written = io.StringIO()
    write_csv(written, event_table.COLUMNS, event_table.event_rows(events))
    assert read(saved(written.getvalue())).events == events


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("down,100,50,n1", "ends before it starts"),
        ("down,100,200,n9", "no such node .*'n9'"),
        ("broken,100,200,n1", "kind of event is unknown"),
        ("down,100,200,", "names no nodes"),
        ("down,soon,200,n1", "start is not a time"),
        ("down,100,200,n[1-", "range is malformed"),
        ("down,100,200,n1,ann", "from everybody"),
    ],
)
def test_a_bad_row_stops_the_run_at_its_line(saved, row, message):
    with pytest.raises(InputError, match=f"input:3: .*{message}"):
        read(saved(f"kind,start,end,nodes,users\ndown,1,2,n1,\n{row}\n"))


@pytest.mark.parametrize(
    "text",
    [
        "reservation start=2024-03-04 10:00 end=2024-03-04T14:00 nodes=ALL",
        "maintenance start=+2h duration=4:00:00",
        "kind=reservation, from=2024-03-04T10:00, until=+6h",
        "reservation,2024-03-04T10:00,2024-03-04T14:00,ALL",
    ],
)
def test_a_window_can_be_typed(text):
    assert read(text).events == (SiteEvent(RESERVATION, NOW + 2 * HOUR, NOW + 6 * HOUR),)


def test_a_typed_event_says_what_is_wrong_with_it():
    with pytest.raises(InputError, match="in 'down nodes=x', the cluster has no such node"):
        read("down nodes=x")
    with pytest.raises(InputError, match="'strat' is not a name") as raised:
        read("down strat=1")
    assert raised.value.help == "did you mean start?"
    assert "events-out-of-reach" in notices(read("down start=2023-03-04 duration=1d"))


def test_an_empty_file_is_a_failed_export_but_an_empty_table_is_not(saved):
    assert read(saved("kind,start,end,nodes\n")).events == ()
    with pytest.raises(InputError, match="this is empty"):
        read(saved(""))


def server_log(*lines):
    return "".join(f"03/04/2024 {hour:02}:00:00;0004;PBS_Server.7;{text}\n" for hour, text in lines)


def test_a_server_log_gives_one_outage_for_each_stretch_that_a_node_was_out(saved):
    log = server_log(
        (9, "node;n1;node n1 state changed from free to offline"),
        (9, "node;n1;attributes set: state + offline"),
        (10, "Svr;check_nodes_work;node n1 not detected in 267 seconds, marking node down"),
        (10, "Job;7.head;Job Queued at request of ann"),
        (11, "node;n1;node n1 state changed from offline to free"),
        (11, "node;n1;attributes set: state - offline"),
        (11, "node;n2;node n2 state changed from offline to free"),
        (12, "Svr;check_nodes_work;node n3 not detected in 200 seconds, marking node down"),
        (12, "Svr;check_nodes_work;node n4 not detected in 200 seconds, marking node down"),
        (13, "node;n1;attributes set: state + offline"),
        (15, "Svr;PBS_Server;Server shutdown completed"),
        (16, "Svr;PBS_Server;Server Ready, pid = 8, loglevel=0"),
    )
    ran = Job("2", NOW, 4, HOUR, HOUR, recorded_start=NOW + 6 * HOUR, hosts=(("n3", 4),))
    assert spans(read(saved(log), workload=Workload([ran]))) == [
        ("n1", 1, 3),
        ("n1", 5, None),  # a restart does not clear `offline`
        ("n2", None, 3),
        ("n3", 4, 6),  # until a job starts there
        ("n4", 4, 8),  # until the restart
        ("ALL", 7, 8),
    ]


SHOWRES = """reservations on Mon Mar  4 08:00:00

            NodeName       Type      ReservationID   JobState Task       Start    Duration            StartTime

                  n1        Job                301    Running    4    -1:00:00    10:00:00  Mon Mar  4 07:00:00
                           User           course.7        N/A    1     2:00:00     4:00:00  Mon Mar  4 10:00:00
                  n2       User           course.7        N/A    1     2:00:00     4:00:00  Mon Mar  4 10:00:00
                  n3       User          debug.0.3        N/A    1    -8:00:00    INFINITY  Mon Mar  4 00:00:00
3 nodes reserved
"""  # noqa: E501
MDIAG = """Diagnosing Reservations
RsvID                      Type Par   StartTime     EndTime     Duration Node Task Proc
-----                      ---- ---   ---------     -------     -------- ---- ---- ----
301                         Job pbs    -1:00:00     9:00:00     10:00:00    1    4    4
    ACL:   JOB==301=
course.7                   User pbs     2:00:00     6:00:00      4:00:00    2    2    8
    Flags: ISACTIVE
    ACL:   RSV==course.7= USER==bob+:==mary-ann+ CLASS==short- DURATION<=1:00:00+
    Task Resources: PROCS: [ALL]
    Attributes (HostExp='{}')
"""


def test_showres_names_the_nodes_and_dates_itself_beside_a_log(saved):
    found = read(saved(SHOWRES), workload=Workload([WAITING]), standing=["debug"])
    assert spans(found) == [("n1 n2", 2, 6)]
    assert sorted(left_out(found).values()) == [1, 1]
    assert "course.7" in notices(found)["reservation-access-unknown"]


def test_mdiag_gives_the_access_list_and_showres_the_nodes_of_a_pattern(saved):
    course = SiteEvent(RESERVATION, NOW + 2 * HOUR, NOW + 6 * HOUR, ("n1.site", "n2.site"), "course.7")
    course = attrs.evolve(course, users=("bob", "mary-ann"), classes=("short",))
    named = read(saved(MDIAG.format("^n1$,^n2$")))
    assert named.events == (course,)
    assert "DURATION<=1:00:00" in notices(named)["reservation-access-not-simulated"]
    pattern = saved(MDIAG.format("n.*"))
    assert read(pattern).events == (attrs.evolve(course, nodes=None, procs=8),)
    joined = read(pattern, saved(SHOWRES, "showres"), workload=Workload([WAITING]), standing=["debug"])
    assert joined.events == (course,)
    with pytest.raises(InputError, match="count from when the listing was made"):
        read(pattern, workload=Workload([WAITING]))


def test_the_reservations_of_a_checknode_listing_come_with_a_snapshot(saved):
    node = "node {}\n\nState: Idle\nConfigured Resources: PROCS: 4\n\nReservations:\n{}"
    held = "  burnin.12x1  User    -2days ->   INFINITY (  INFINITY)\n"
    held += "    Blocked Resources@-2days  Procs: {}/4 (100.00%)\n  30x4  Job:Idle  1:00 -> 2:00 (1:00)\n"
    path = saved(node.format("n1", held.format(4)) + node.format("n2", held.format(4)))
    cluster = read_cluster(path)
    inside = Job("2", NOW, 1, HOUR, HOUR, user="bob", recorded_start=NOW, hosts=(("n2", 1),), running=True)
    snapshot = Workload([WAITING, inside], NOW, snapshot=True)
    expected = SiteEvent(RESERVATION, NOW - 48 * HOUR, None, ("n1", "n2"), "burnin.12", users=("bob",))
    assert read(cluster=cluster, workload=snapshot).events == (expected,)
    assert read(path, cluster=cluster, workload=snapshot).events == (expected,)
    assert read(cluster=cluster, workload=Workload([WAITING])).events == ()
    part = saved(node.format("n1", held.format(4)) + node.format("n2", held.format(1)))
    assert read(part, cluster=cluster).events[0].procs == 5


def test_checknodes_xml_shows_where_a_reservation_is_but_not_when(saved):
    xml = '<Data><node NODEID="n1" RCPROC="4" RSVLIST="301,Moab.7,day.12,burnin.3"/></Data>'
    cluster = read_cluster(saved(xml))
    assert [event.name for event in cluster.reservations] == ["day.12", "burnin.3"]
    found = read(cluster=cluster, standing=["day"])
    assert found.events == ()
    assert "(burnin.3)" in notices(found)["reservation-times-unknown"]


def test_a_slurm_reservation_is_for_jobs_that_name_it_and_may_repeat(saved):
    text = (
        "ReservationName={} StartTime=2024-03-08T10:00:00 EndTime=2024-03-08T12:00:00 Duration=02:00:00\n"
        "   Nodes=n[1-2] NodeCnt=2 CoreCnt=8 Features=(null) PartitionName=(null) Flags={}\n   TRES=cpu=8\n"
        "   Users=ann Groups=(null) Accounts=(null) Licenses=(null) State=INACTIVE\n\n"
    )
    found = read(saved(text.format("pull", "SPEC_NODES,MAGNETIC") + text.format("class", "WEEKDAY")))
    assert spans(found)[:3] == [("n1 n2", 98, 100), ("n1 n2", 98, 100), ("n1 n2", 170, 172)]
    assert [(event.by_name, event.users) for event in found.events[:2]] == [(False, ("ann",)), (True, ())]
    assert read(saved("No reservations in the system\n")).events == ()
