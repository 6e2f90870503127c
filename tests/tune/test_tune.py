import json

import pytest

from tests.cli.running import document, prose, run
from tests.compare.support import daily_race
from tests.support import FIXTURES
from tests.tune.support import VARIED, vary

HERE = ("--workers", 1)


def tuned(case, *arguments):
    return document("tune", case, *HERE, *arguments)


def test_each_summary_equals_that_of_simulate(case):
    trials = tuned(case, *vary(*VARIED), "--set", "BACKFILLPOLICY BESTFIT")["trials"]
    assert len(trials) == 12
    assert len({trial["summary"]["mean_wait"] for trial in trials}) > 6
    for trial in trials:
        weight, limit, mode = trial["settings"].values()
        lines = ["BACKFILLPOLICY BESTFIT", f"XFACTORWEIGHT {weight}", f"QOSCFG[special] MAXPROC={limit}"]
        settings = [word for line in lines for word in ("--set", line)]
        assert trial["summary"] == document("simulate", case, "--mode", mode, *settings)["summary"]


def test_the_parts_are_the_first_and_the_last_jobs(case):
    (trial,) = tuned(case, *vary("XFACTORWEIGHT=5"), "--hold-out", "25%")["trials"]
    waits = [job["wait"] for job in document("simulate", case, "--set", "XFACTORWEIGHT 5")["jobs"]]
    assert trial["chosen_on"]["figures"]["mean_wait"] == sum(waits[:75]) / 75
    assert trial["held_out"]["figures"]["mean_wait"] == sum(waits[75:]) / 25


def test_the_front_is_what_nothing_beats_on_the_jobs_chosen_on(case):
    figures = ("qos=special:mean_wait", "qos=normal:mean_wait")
    found = tuned(case, *vary(*VARIED), "--objective", figures[0], "--objective", figures[1])
    points = [tuple(trial["chosen_on"]["figures"][name] for name in figures) for trial in found["trials"]]
    unbeaten = {p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)}
    assert [points[index] for index in found["front"]] == sorted(unbeaten)
    assert len(unbeaten) > 1
    assert found["best"]["settings"] == found["trials"][found["front"][0]]["settings"]


def test_a_lucky_setting_is_called_so(case):
    """User early's jobs are the short ones in the first half, and the long ones in the second."""
    rows = ["id,submit,procs,runtime,user"]
    for day in range(20):
        short, long = ("early", "late") if day < 10 else ("late", "early")
        for user in ("late", "early"):
            rows.append(f"{user}{day},{day * 86_400},8,{ {short: 600, long: 6000}[user] },{user}")
    (case / "jobs.csv").write_text("\n".join(rows))
    arguments = (*vary("USERCFG[early].PRIORITY=0,100"), "--hold-out", 50, "--require", "max_wait<=+0%")
    text = prose("tune", case, *HERE, *arguments)
    assert "USERCFG[early].PRIORITY=100. On the 20 jobs" in text
    assert "00:50:00, worse than 00:05:00 now, so the gain may be luck" in text
    assert "held out, it breaks max_wait<=+0%" in text
    assert "end the config with: USERCFG[early] PRIORITY=100" in text


def test_a_constraint_on_a_user_who_has_left_is_untested_not_broken(case):
    (case / "jobs.csv").write_text((case / "jobs.csv").read_text().replace(",u0,", ",gone,", 1))
    arguments = (*vary("XFACTORWEIGHT=1"), "--require", "user=gone:max_wait<1d")
    assert tuned(case, *arguments)["best"]["unmet_held_out"] == []
    assert "None of the jobs held out tests user=gone:max_wait<1d" in prose("tune", case, *HERE, *arguments)


@pytest.mark.parametrize("now", ["-1", "1"])
def test_no_setting_wins_by_leaving_jobs_unstarted(case, now):
    found = tuned(case, *vary("USERCFG[DEFAULT].MAXPROC=1,8"), "--set", f"USERCFG[DEFAULT] MAXPROC={now}")
    strict, generous = found["trials"]
    assert strict["summary"]["mean_wait"] < generous["summary"]["mean_wait"]
    assert strict["stranded"] == 100 - strict["summary"]["started"] > 0
    assert found["front"] == [1]


def test_a_constraint_moves_the_choice_and_may_leave_none(case):
    free = tuned(case, *vary(*VARIED))["best"]
    bound = f"mean_wait>{free['chosen_on']['figures']['mean_wait'] + 1:.0f}"
    bounded = tuned(case, *vary(*VARIED), "--require", bound)["best"]
    assert bounded["chosen_on"]["figures"]["mean_wait"] > free["chosen_on"]["figures"]["mean_wait"]
    result = run("tune", case, *HERE, *vary("XFACTORWEIGHT=0,1"), "--require", "max_wait<1s")
    assert result.exit_code == 1
    assert "No setting qualifies: of 2 trials, 2 break a constraint." in result.stdout


def test_more_is_better_for_utilisation(case):
    found = tuned(case, *vary(*VARIED), "--objective", "utilisation", "--hold-out", 0)
    values = {trial["summary"]["utilisation"] for trial in found["trials"]}
    assert found["best"]["summary"]["utilisation"] == max(values) > min(values)


def test_a_value_that_would_be_ignored_fails_only_its_own_trial(case):
    result = run("tune", case, *HERE, *vary("XFACTORWEIGHT=many,5"), "--format", "json")
    bad, good = json.loads(result.stdout)["trials"]
    assert (result.exit_code, bad["summary"], good["error"]) == (0, None, None)
    assert "XFACTORWEIGHT=many: the value of XFACTORWEIGHT cannot be read" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (vary("FSUSERWEIGHT=1,2"), "Varying FSUSERWEIGHT changed no figure"),
        (vary("QOSCFG[special].MAXPROC=8,16"), "For one pair, write '8,16;'"),
        (vary("XFACTORWEIGHT=1.5"), "XFACTORWEIGHT may not mean what it says"),
        (vary("mode=priority-only"), "which no config line selects"),
        (vary("mode=priority-only"), "each trial has its own"),
        ([*vary("XFACTORWEIGHT=1"), "--hold-out", 5], "too few jobs to hold any out"),
    ],
)
def test_what_might_mislead_is_told(case, arguments, words):
    assert words in prose("tune", case, *HERE, *arguments)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (vary("SWAPWEIGHT=0,1,2"), "cannot vary SWAPWEIGHT"),
        (vary("XFACTORWEIGHT=a,b"), "cannot be read"),
        (vary("QOSCFG.MAXPROC=1"), "needs a name in brackets"),
        (vary("QOSCFG[specail].MAXPROC=1"), "did you mean special?"),
        ([*vary("FSWEIGHT=1"), "--objective", "speed"], "there is no figure"),
        ([*vary("FSWEIGHT=1"), "--objective", "user=u9:max_wait"], "names user 'u9'"),
        (
            [*vary("FSWEIGHT=1"), "--set", "USERCFG[x] PRIORITY=1", "--require", "user=x:max_wait<1"],
            "none of",
        ),
        ([*vary("FSWEIGHT=1"), "--hold-out", "0.3"], "give a percentage"),
        ([*vary("FSWEIGHT=1"), "--scheduler", "tcp://127.0.0.1:1"], "give only one"),
    ],
)
def test_a_sweep_that_would_mean_nothing_is_refused(case, arguments, words):
    result = run("tune", case, *HERE, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_only_the_mode_of_a_slurm_policy_varies():
    folder = FIXTURES / "slurm" / "01-floating-partition"
    assert len(tuned(folder, *vary("mode=soft-first,priority-only"))["trials"]) == 2
    assert "only the mode" in run("tune", folder, *vary("FSWEIGHT=1")).stderr


def test_no_setting_is_best_if_no_job_starts(case):
    result = run("tune", case, *HERE, *vary("XFACTORWEIGHT=1,5"), "--set", "USERCFG[DEFAULT] HOLD=TRUE")
    assert result.stdout.startswith("No setting qualifies: of 2 trials, 2 start no job that has a mean_wait.")
    assert result.exit_code == 1


def test_the_fewest_nodes_and_the_most_load_that_meet_a_requirement(tmp_path):
    race = daily_race(tmp_path / "race", 10)
    sweep = "--vary", "nodes=1..3", "--vary", "load=0.5,1", "--require", "max_wait<=1m", "--workers", "1"
    found = document("tune", race, *sweep)
    for trial in found["trials"]:
        options = "--nodes", f"{trial['settings']['nodes']}x1", "--load", trial["settings"]["load"]
        assert trial["summary"] == document("simulate", race, *options)["summary"]
        assert not trial["stranded"]
    assert found["best"]["settings"] == {"nodes": "2", "load": "1"}


def test_trials_keep_the_queues(tmp_path):
    race, queues = daily_race(tmp_path / "race", 2), tmp_path / "qmgr.txt"
    settings = (
        "queue_type = Execution",
        "enabled = True",
        "started = True",
        "resources_max.walltime = 1:00:00",
    )
    lines = ["create queue q", *(f"set queue q {each}" for each in settings), "set server default_queue = q"]
    queues.write_text("\n".join(lines))
    found = document("tune", race, "--queues", queues, "--vary", "XFACTORWEIGHT=1", "--workers", "1")
    assert found["trials"][0]["summary"]["started"] == 2
