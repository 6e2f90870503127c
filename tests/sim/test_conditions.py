"""Jobs that wait for other jobs, for a time, or for their array's turn."""

import pytest

from moabsim.sim import reasons
from moabsim.sim.events import ImposedStart
from moabsim.workload.model import After, Conditions, Dependency, Node
from tests.sim.small import MONDAY, hosts, job, minutes, nodes, priorities, simulation, spans, starts

ROOM = nodes(8)


def after(*written, **more):
    depend = tuple(Dependency(After(kind), name) for kind, name in (each.split(":") for each in written))
    return {"conditions": Conditions(depend, **more)}


def codes(*case):
    return [outcome.reason and outcome.reason.code for outcome in simulation(*case).run().outcomes]


@pytest.mark.parametrize("poll", [None, 0])
@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (job("A", asks=10), [0, 10, 10, None]),
        (job("A", asks=10, failed=True), [0, 10, None, 10]),
        (job("A", asks=10, runs=99), [0, 20, None, 20]),
    ],
    ids=["well", "failed", "killed"],
)
def test_each_kind_of_dependency(first, expected, poll):
    waiters = [job(kind, **after(f"{kind}:A")) for kind in ("after", "afterany", "afterok", "afternotok")]
    assert starts("", ROOM, first, *waiters, poll=poll, on_grid=False)[1:] == expected


def test_a_chain_moves_with_its_first_job():
    chain = [job("A", 1, 8), job("B", 1, **after("afterok:A")), job("C", 1, **after("afterok:B"))]
    assert starts("", ROOM, job("ahead", asks=30), *chain) == [0, 30, 90, 150]


def test_all_must_be_met_unless_one_is_enough():
    both = ("afterany:A", "afterany:B")
    jobs = [job("A", asks=10), job("B", asks=30), job("all", **after(*both))]
    assert starts("", ROOM, *jobs, job("one", **after(*both, any_one=True)))[2:] == [30, 10]


def test_a_job_that_the_input_lacks_has_ended_well():
    assert starts("", ROOM, job("a", **after("afterok:9")), job("b", **after("afternotok:9"))) == [0, None]
    assert starts("", ROOM, job("ran", recorded_start=MONDAY, **after("afternotok:9"))) == [0]


def test_a_job_may_wait_for_one_submitted_later():
    assert starts("", ROOM, job("B", **after("afterok:A")), job("A", 5)) == [65, 5]


def test_a_waiting_job_has_no_reservation_and_gains_no_queue_time():
    jobs = [job("A", asks=30), job("B", procs=8, **after("afterany:A")), job("C", 1, asks=100)]
    assert starts("", ROOM, *jobs) == [0, 101, 1]
    assert priorities("", ROOM, *jobs, at=40)["B"] == 10


def test_cycles_and_those_behind_them():
    jobs = [job(a, **after(f"afterok:{b}")) for a, b in ("AB", "BA", "CA", "DC", "EE")]
    cycle, never = "dependency-cycle", "dependency-never-met"
    assert codes("", ROOM, *jobs) == [cycle, cycle, never, never, cycle]


def test_a_choice_leads_out_of_a_cycle():
    jobs = [
        job("A", **after("afterok:B", "afterok:C", any_one=True)),
        job("B", **after("afterok:A")),
        job("C"),
    ]
    assert starts("", ROOM, *jobs) == [60, 120, 0]


def test_a_long_chain_behind_a_job_that_never_fits():
    chain = [job(str(n), **after(f"afterok:{n - 1}")) for n in range(1, 2000)]
    assert set(codes("", ROOM, *chain, job("0", 1, procs=9))[:-1]) == {"dependency-never-met"}


def test_an_earliest_start_and_a_deferral():
    timed, deferred = job("a", **after(earliest=MONDAY + 600)), job("b", **after(deferred=True))
    assert starts("DEFERTIME 00:25:00", ROOM, timed, deferred) == [10, 25]


def test_an_array_runs_so_many_at_once_in_order():
    members = [job(f"7[{n}]", asks=60, runs=10 + n, **after(array="7", throttle=2)) for n in range(5)]
    assert starts("", ROOM, *members, job("plain")) == [0, 0, 10, 11, 22, 0]


def test_running_members_count_against_the_throttle():
    member = after(array="7", throttle=1)
    first = job("7[0]", running=True, recorded_start=MONDAY, **member)
    assert starts("", ROOM, first, job("7[1]", **member)) == [0, 60]


def test_a_deleted_job_holds_its_reservation_until_then():
    gone = job("gone", 1, 8, **after(deleted=MONDAY + 20 * 60))
    jobs = [job("A"), gone, job("long", 2, asks=100), job("next", 2, **after("afternotok:gone"))]
    assert starts("", ROOM, *jobs) == [0, None, 20, 20]
    assert starts("", ROOM, gone) == [1]


def test_an_imposed_start_frees_those_behind():
    jobs = [job("A", **after("afterok:B")), job("B", **after("afterok:A")), job("C", **after("afterok:B"))]
    forced = simulation("", ROOM, *jobs)
    forced.tell(ImposedStart(MONDAY + 300, "A"))
    assert [minutes(outcome.start) for outcome in forced.run().outcomes] == [5, 65, 125]


def test_a_fork_goes_its_own_way():
    members = [job(f"7[{n}]", **after("afterok:A", array="7", throttle=1)) for n in range(2)]
    original = simulation("", ROOM, job("A"), *members)
    original.run_until(MONDAY + 60)
    fork = original.fork()
    fork.add(job("try", 2, **after("afterok:7[1]")))
    assert [minutes(outcome.start) for outcome in fork.run().outcomes] == [0, 60, 120, 180]
    assert [minutes(outcome.start) for outcome in original.run().outcomes] == [0, 60, 120]


def test_the_story_of_a_wait_follows_what_is_awaited():
    waiter = job("B", **after("afterok:A", earliest=MONDAY + 90 * 60))
    periods = simulation("", ROOM, job("A"), waiter, watch=frozenset("B")).run().periods["B"]
    assert [(type(each.reason), minutes(each.end)) for each in periods] == [
        (reasons.AwaitsJobs, 60),
        (reasons.AwaitsTime, 90),
    ]


@pytest.mark.parametrize("on_grid", [True, False])
def test_components_start_together_each_on_its_own_nodes(on_grid):
    cluster = [Node("big", 4, features=("mem",)), Node("small", 4)]
    busy = job("busy", procs=4, asks=30, features=("mem",))
    first = job("9+0", 1, 4, asks=10, **after(together="9"))
    second = job("9+1", 1, 2, asks=20, features=("mem",), **after(together="9"))
    case = ("", cluster, busy, first, second, job("next", 2, 4, asks=100))
    assert spans(*case, on_grid=on_grid) == [(0, 30), (30, 40), (30, 50), (40, 140)]
    assert hosts(*case, on_grid=on_grid)[1:3] == ["small", "big"]


def test_no_component_starts_if_one_cannot():
    components = [job(f"9+{procs}", procs=procs, **after(together="9")) for procs in (1, 99)]
    assert starts("", ROOM, *components) == [None, None]


def test_a_dependency_with_a_delay_and_one_known_to_have_failed():
    late = job("late", conditions=Conditions((Dependency(After.START, "A", delay=600),)))
    never = job("never", conditions=Conditions((Dependency(After.END, "9", failed=True),)))
    assert starts("", ROOM, late, never, job("A", 5)) == [15, None, 5]


def test_components_that_must_share_a_node_are_said_to_start_apart():
    schedule = simulation("", ROOM, *(job(f"9+{n}", **after(together="9")) for n in (0, 1))).run()
    assert [minutes(outcome.start) for outcome in schedule.outcomes] == [0, 0]
    assert [notice.code for notice in schedule.notices] == ["components-apart"]
