"""The replay that follows a log."""

import os

import attrs
import pytest

from moabsim.policy.dialect import MAUI, MOAB
from moabsim.sim.options import Options
from moabsim.sim.replay import Replay
from moabsim.sim.simulation import Simulation
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from moabsim.workload.model import Workload
from tests.sim.scenarios import drifting_case, plain_case, rich_case

SEEDS = int(os.environ.get("MOABSIM_SEEDS", "6"))


def as_logged(schedule):
    return [
        attrs.evolve(
            each.job,
            walltime=each.walltime,
            runtime=each.end - each.start,
            recorded_start=each.start,
            hosts=tuple(schedule.nodes_of(each).items()),
        )
        if each.start is not None
        else each.job
        for each in schedule.outcomes
    ]


@pytest.mark.parametrize(
    ("dialect", "poll"), [(MOAB, None), (MOAB, 0), (MAUI, 30)], ids=["events", "no timer", "maui"]
)
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_log_that_the_policy_made_has_no_job_late_or_early(seed, dialect, poll):
    case = (plain_case, rich_case, drifting_case)[seed % 3](seed)

    def simulation(jobs):
        return Simulation(case.policy(dialect), case.cluster, Workload(jobs), Options(poll=poll))

    schedule = simulation(case.jobs).run()
    if schedule.preemptions:
        pytest.skip("a schedule keeps only a job's last run")
    moments = list(Replay(simulation(as_logged(schedule))).moments())
    assert sum(len(each.started) for each in moments) == sum(o.start is not None for o in schedule.outcomes)
    assert [each for each in moments if not all(each.started.values())] == []
    if poll != 0:  # with no timer, one moment may have several polls
        assert [each for each in moments if each.due] == []


def replay_of(tmp_path, rows, policy="RMPOLLINTERVAL 30"):
    (tmp_path / "moab.cfg").write_text(policy)
    (tmp_path / "nodes.csv").write_text("name,procs\na,4\nb,4\n")
    header = "id,submit,procs,walltime,runtime,user,recorded_start,hosts"
    (tmp_path / "jobs.csv").write_text("\n".join([header, *rows]))
    ids = [row.partition(",")[0] for row in rows]
    return Replay(load_source(SourceRequest(str(tmp_path))).simulation(watch=ids))


def story(replay, job):
    return [(each.start, each.end, each.reason.code) for each in replay.simulation.schedule().periods[job]]


def test_a_wait_is_told_in_explained_and_unexplained_periods(tmp_path):
    replay = replay_of(tmp_path, ["1,0,8,9000,1000,al,0,a=4 b=4", "2,100,4,600,600,bo,5000,b=4"])
    replay.run_until(3000)
    assert [(s.state, s.reason and s.reason.code) for s in replay.simulation.statuses()] == [
        ("finished", None),
        ("waiting", "unexplained"),
    ]
    free = replay.fork()
    free.run()
    assert free.start_of("2") == 3030
    replay.run_until(9000)
    assert story(replay, "2") == [(100, 1000, "resources"), (1000, 5000, "unexplained")]
    schedule = replay.simulation.schedule()
    assert schedule.nodes_of(schedule.outcomes[1]) == {"b": 4}


def test_a_job_runs_for_as_long_as_recorded_whatever_its_walltime(tmp_path):
    replay = replay_of(tmp_path, ["1,0,8,600,7000,al,0,a=4 b=4", "2,100,4,600,600,bo,7000,b=4"])
    replay.run_until(9000)
    periods = story(replay, "2")
    assert (periods[0][0], periods[-1][1], {code for *_, code in periods}) == (100, 7000, {"resources"})


def test_an_end_that_is_written_late_leaves_no_processors_idle(tmp_path):
    rows = ["1,0,8,9000,1020,al,0,a=4 b=4", "2,10,8,900,900,bo,1000,a=4 b=4", "3,20,4,900,60,cy,1900,a=4"]
    assert [each for each in replay_of(tmp_path, rows).moments() if each.due] == []


def test_so_it_is_in_a_log_that_names_no_hosts(tmp_path):
    rows = ["1,0,8,9000,1020,al,0,", "2,10,8,900,900,bo,1000,", "3,20,4,900,60,cy,1900,"]
    assert [each for each in replay_of(tmp_path, rows).moments() if each.due] == []


def test_a_job_that_was_put_on_a_full_node_has_it_once_the_other_ends(tmp_path):
    rows = ["1,0,8,9000,3000,al,0,a=4 b=4", "2,10,8,9000,5000,bo,1000,a=4 b=4", "3,20,4,900,60,cy,6000,a=4"]
    assert [each for each in replay_of(tmp_path, rows).moments() if each.due] == []


def test_a_job_that_the_policy_rejects_still_holds_its_nodes(tmp_path):
    rows = ["1,0,8,9000,1000,al,0,a=4 b=4", "2,100,4,600,600,bo,1000,b=4"]
    replay = replay_of(tmp_path, rows, "SYSTEMMAXJOBWALLTIME 1000")
    assert [(each.time, each.started) for each in replay.moments() if each.started or each.due] == [
        (0, {0: False}),
        (1000, {1: True}),
    ]
