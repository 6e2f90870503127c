"""Outages and one-off reservations."""

import attrs
import pytest

from moabsim.policy.dialect import MAUI, MOAB
from moabsim.sim.results import WindowKind
from moabsim.workload.model import Cluster, EventKind, SiteEvent
from tests.sim.scenarios import Case
from tests.sim.small import MONDAY, job, minutes, nodes

DAY = 24 * 60


def event(kind, start=None, end=None, announced=None, **more):
    start, end, announced = (None if at is None else MONDAY + at * 60 for at in (start, end, announced))
    return SiteEvent(EventKind(kind), start, end, announced=announced, **more)


def run(events, *jobs, policy="", cluster=(4, 4), **options):
    case = Case(
        ["RMPOLLINTERVAL 60", policy], Cluster(tuple(nodes(*cluster)), events=tuple(events)), list(jobs)
    )
    return case.simulation(**options).run()


def starts(*case, **options):
    return [minutes(outcome.start) for outcome in run(*case, **options).outcomes]


def test_an_outage_is_not_foreseen_and_lets_jobs_finish():
    schedule = run([event("down", 30, 200)], job("a", 0, 4, 100), job("b", 40))
    assert [(minutes(o.start), minutes(o.end)) for o in schedule.outcomes] == [(0, 100), (200, 260)]


def test_outages_that_overlap_hold_a_node_until_the_last_ends():
    down = [event("down", 0, 50, nodes=("n1", "n2")), event("down", 20, 90, nodes=("n2",))]
    assert starts(down, job("a", 0, 4, 500), job("b", 0, 4)) == [50, 90]


def test_a_window_drains_the_cluster():
    window = [event("reservation", 120, 360)]
    assert starts(window, job("hour", 60, asks=60), job("two", 60, asks=120)) == [60, 360]


def test_a_window_is_known_however_far_ahead():
    window = [event("reservation", 20 * DAY, 40 * DAY)]
    assert starts(window, job("a", asks=21 * DAY)) == [40 * DAY]


def test_a_window_is_unknown_until_it_is_announced():
    window = [event("reservation", 120, 360, announced=30)]
    assert starts(window, job("a", 29, asks=200), job("b", 30, asks=200)) == [29, 360]


def test_a_window_with_no_end_ends_the_run():
    (outcome,) = run([event("reservation", 30, name="retired")], job("a")).outcomes
    assert (outcome.start, outcome.reason.name) == (None, "retired")


@pytest.mark.parametrize(
    ("listed", "own"),
    [
        ("users", "user"),
        ("groups", "group"),
        ("accounts", "account"),
        ("classes", "job_class"),
        ("qos", "qos"),
    ],
)
def test_a_reservation_admits_those_listed(listed, own):
    course = [event("reservation", 0, 300, **{listed: ("x",)})]
    assert starts(course, job("out"), job("in", **{own: "x"}), policy="USERCFG[DEFAULT] QLIST=x") == [300, 0]


@pytest.mark.parametrize(("name", "asked"), [("c.7", "c.7"), ("c.7", "c"), ("c", "c.0.3")])
def test_a_job_asks_for_a_reservation_by_name_or_id(name, asked):
    course = [event("reservation", 100, 300, nodes=("n1",), name=name, users=("ann",))]
    schedule = run(course, job("a", reservation=asked))
    assert (minutes(schedule.outcomes[0].start), schedule.nodes_of(schedule.outcomes[0])) == (100, {"n1": 1})


def test_a_reservation_by_name_is_for_those_who_ask():
    course = [event("reservation", 0, 300, name="c", users=("ann",), by_name=True)]
    assert starts(course, job("a"), job("b", reservation="c")) == [300, 0]


@pytest.mark.parametrize("dialect", [MOAB, MAUI], ids=["moab", "maui"])
@pytest.mark.parametrize("named", [None, ("n1", "n2")])
def test_a_reservation_of_some_processors_leaves_the_rest(dialect, named):
    some = [event("reservation", 0, 300, procs=5, nodes=named)]
    assert starts(some, job("a", procs=3, asks=400), job("b"), dialect=dialect) == [0, 300]


def test_the_schedule_tells_each_kind_of_window():
    events = [event("down", 5, nodes=("n1",)), attrs.evolve(event("reservation", 90, 99), name="stop")]
    schedule = run(events, job("a"), policy="SRCFG[s] HOSTLIST=n2 PERIOD=INFINITY USERLIST=ann")
    assert [(each.kind, each.name, each.nodes) for each in schedule.windows] == [
        (WindowKind.STANDING, "s", ("n2",)),
        (WindowKind.RESERVATION, "stop", ("n2", "n1")),
        (WindowKind.DOWN, "", ("n1",)),
    ]


def test_a_rollback_reservation_lets_in_what_ends_within_its_offset():
    policy = "SRCFG[r] HOSTLIST=n1 PERIOD=INFINITY USERLIST=own ROLLBACKOFFSET=24:00:00"
    jobs = [job("short", asks=20 * 60), job("long", asks=30 * 60), job("own", asks=30 * 60, user="own")]
    assert starts([], *jobs, policy=policy, cluster=(4,)) == [0, None, 0]


def test_a_rollback_reservation_keeps_to_its_hours():
    policy = "SRCFG[r] HOSTLIST=n1 STARTTIME=08:00:00 ENDTIME=18:00:00 ROLLBACKOFFSET=02:00:00"
    jobs = [job("before", 360, asks=180), job("short", 480, asks=120)]
    assert starts([], *jobs, policy=policy, cluster=(4,)) == [16 * 60, 480]


def test_a_standing_reservation_goes_where_the_node_listing_shows_it():
    seen = (event("reservation", name="lab.1207", nodes=("n1",)),)
    case = Case(
        ["SRCFG[lab] TASKCOUNT=1 PERIOD=INFINITY"], Cluster(tuple(nodes(4, 4)), reservations=seen), [job("a")]
    )
    assert [window.nodes for window in case.simulation().run().windows] == [("n1",)]


def test_an_event_long_after_the_last_job_does_not_keep_the_run_going():
    schedule = run([event("down", 3000 * DAY)], job("a"), policy="SRCFG[daily] HOSTLIST=n1")
    assert sum(window.kind is WindowKind.STANDING for window in schedule.windows) == 2


def test_a_job_that_waits_for_a_node_to_return_stops_the_pass_once_the_reservations_are_used_up():
    policy = "NODECFG[n1] FEATURES=x\nQOSCFG[plain] QFLAGS=NOBF"
    stranded = [job(name, at, features=("x",)) for name, at in (("first", 1), ("second", 3))]
    jobs = [
        job("a", procs=2),
        *stranded,
        job("wide", 2, procs=4),
        job("no_backfill", 4, asks=10, qos="plain"),
    ]
    assert starts([event("down", 0, 500, nodes=("n1",))], *jobs, policy=policy) == [0, 500, 60, 500, 120]
