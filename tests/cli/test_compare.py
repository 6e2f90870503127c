import json

import pytest

from tests.cli.running import document, prose, run
from tests.compare.support import DAY, FAVOUR_BOB, FOUNDING, HOUR, MONDAY, daily_race, site
from tests.support import FIXTURES, SHARED, needs_shared

EIGHT = MONDAY + 8 * HOUR


@pytest.fixture
def race(tmp_path):
    return daily_race(tmp_path / "race", 10)


def test_founding_scenario_swaps_the_two_jobs():
    found = document("compare", FOUNDING)
    assert [each["label"] for each in found["runs"]] == ["soft-first", "priority-only"]
    assert found["moved"] == [
        {"id": "A", "starts": [EIGHT + HOUR, EIGHT]},
        {"id": "B", "starts": [EIGHT, EIGHT + HOUR]},
    ]
    assert run("compare", FOUNDING).stdout.startswith(
        "Going from soft-first to priority-only, job A starts 1 h earlier and job B starts 1 h later.\n"
    )


def test_mode_names_the_first_run():
    found = document("compare", FOUNDING, "--mode", "priority-only")
    assert [each["label"] for each in found["runs"]] == ["priority-only", "soft-first"]


def test_each_summary_is_that_of_simulate(race):
    first, second = document("compare", race, *FAVOUR_BOB)["runs"]
    assert first["summary"] == document("simulate", race)["summary"]
    assert second["summary"] == document("simulate", race, "--set", FAVOUR_BOB[1])["summary"]


def test_winners_and_losers(race):
    found = document("compare", race, *FAVOUR_BOB)
    ann, bob = found["by"]["user"]
    assert [each["mean_wait"] for each in ann["summaries"]] == [0, HOUR]
    assert [each["share"] for each in bob["summaries"]] == [pytest.approx(1 / 3)] * 2
    assert (ann["change"]["later"], ann["change"]["total_change"]) == (10, 10 * HOUR)
    assert (bob["change"]["earlier"], bob["change"]["mean_change"]) == (10, -2 * HOUR)
    assert found["finding"] == (
        "Going from old policy to new policy, 10 of 20 jobs start earlier and 10 later; the mean wait falls "
        "by 30 min (50.0%), which is more than noise."
    )
    assert "bob 10 02:00:00 00:00:00 -02:00:00 -20 h yes" in prose("compare", race, *FAVOUR_BOB)


def test_a_gain_and_a_loss_that_cancel_are_both_told(tmp_path):
    pair = (("ann", "low"), ("bob", "high"))
    jobs = [(f"{user}{day}", day * DAY, 1, HOUR, user, qos) for day in range(10) for user, qos in pair]
    text = prose("compare", site(tmp_path, "", jobs), "--set-other", "QOSCFG[high] PRIORITY=1000")
    assert "the mean wait stays the same" in text
    assert "Beyond noise, the mean wait falls by 1 h for QOS high, and rises by 1 h for QOS low." in text


def test_by_gives_every_figure_and_every_period(race):
    text = prose("compare", race, *FAVOUR_BOB, "--by", "user", "--by", "period")
    assert "bob old policy 10 02:00:00 02:00:00 02:00:00 02:00:00 3.00 4.1% 33.3%" in text  # 9 of 218 hours
    assert "2024-01-17 2 -00:30:00 -1.0 h" in text


def test_jobs_are_banded_by_size(tmp_path):
    jobs = [(procs, 0, procs, 60, "ann") for procs in (1, 2, 4, 5, 16, 17)]
    bands = document("compare", site(tmp_path, "", jobs, procs=64))["by"]["size"]
    assert [(band["name"], band["summaries"][0]["jobs"]) for band in bands] == [
        ("1", 1),
        ("2-4", 2),
        ("5-16", 2),
        ("17-64", 1),
    ]


def test_set_applies_to_both_runs_and_set_other_to_the_second(race, tmp_path):
    other = tmp_path / "other.cfg"
    other.write_text("QUEUETIMEWEIGHT 1\n")
    assert not document("compare", race, other, "--set", FAVOUR_BOB[1])["moved"]
    found = document("compare", race, other, *FAVOUR_BOB)
    assert len(found["moved"]) == 20
    assert [each["label"] for each in found["runs"]] == ["moab.cfg", "other.cfg"]


def test_files_of_one_name_are_told_apart(race, tmp_path):
    other = daily_race(tmp_path / "new", 1) / "moab.cfg"
    assert [each["label"] for each in document("compare", race, other)["runs"]] == [
        "race/moab.cfg",
        "new/moab.cfg",
    ]


@pytest.mark.parametrize(("name", "dialect"), [("new.cfg", "maui"), ("moab.cfg", "moab")])
def test_a_copy_keeps_its_dialect_unless_its_name_says_otherwise(tmp_path, name, dialect):
    folder = site(tmp_path / "site", "", [("a", 0, 1, 60, "ann")], name="maui.cfg")
    (tmp_path / name).write_text("QUEUETIMEWEIGHT 1")
    assert [each["dialect"] for each in document("compare", folder, tmp_path / name)["runs"]] == [
        "maui",
        dialect,
    ]
    assert ("The dialects differ" in prose("compare", folder, tmp_path / name)) == (dialect == "moab")


def test_jobs_that_start_in_one_run_are_told_with_the_reason(tmp_path):
    folder = site(tmp_path, "", [("wide", 0, 4, HOUR, "ann"), ("slim", 0, 1, HOUR, "bob")], procs=4)
    arguments = "compare", folder, "--set-other", "USERCFG[ann] MAXPROC=2"
    found = document(*arguments)
    assert found["moved"][0] == {"id": "wide", "starts": [MONDAY, None]}
    assert (found["change"]["only_first"], found["change"]["mean_change"]) == (1, -HOUR)
    text = prose(*arguments)
    assert "job wide no longer starts" in text
    assert (
        "1 job starts only under old policy. Under new policy: wide: User ann has a hard limit of 2" in text
    )


def test_a_difference_that_is_not_simulated_does_not_pass_for_none(race):
    arguments = "compare", race, "--set-other", "PARCFG[root] MAXJOB=100"
    found = document(*arguments)
    assert found["unsimulated_differences"] == [{"file": "--set-other", "line": 1}]
    assert [len(each["not_simulated"]) for each in (*found["runs"], found)] == [0, 1, 1]
    assert "cannot show what that difference does" in prose(*arguments)
    assert run(*arguments, "--fail-if", "unsimulated>0").exit_code == 1


def test_only_a_changed_line_counts_as_an_unsimulated_difference(race, tmp_path):
    (race / "moab.cfg").write_text("PARCFG[root] MAXJOB=100\n")
    other = tmp_path / "other.cfg"
    other.write_text("# moved down\nPARCFG[root]   MAXJOB=100  # and spaced\n")
    assert not document("compare", race, other)["unsimulated_differences"]
    other.write_text("PARCFG[root] MAXJOB=200\n")
    assert len(document("compare", race, other)["unsimulated_differences"]) == 2


def test_a_straggler_is_not_passed_off_as_lost_work(tmp_path):
    jobs = [(number, 0, 1, HOUR, "ann") for number in range(16)]
    text = prose("compare", site(tmp_path, "", jobs, procs=16), "--set-other", "USERCFG[ann] MAXJOB=8")
    assert "Both runs do the same work: utilisation differs because the last job ends 1 h later." in text
    assert "too little to tell a change from noise" in text


def test_a_live_queue():
    folder = FIXTURES / "site"
    queue = folder / "moab.cfg", "--nodes", folder / "pbsnodes.txt", "--jobs", folder / "qstat.txt"
    text = prose("compare", *queue, "--set-other", "USERCFG[ada] MAXPROC=48")
    # Held until ada's other job ends at 15:01, it now fits the idle processors at 10:00.
    assert "Going from old policy to new policy, job 1033 starts 5 h 1 min earlier." in text
    assert "if every job uses its whole walltime and no other arrives" in text
    assert "noise" not in text


@pytest.mark.parametrize(
    ("threshold", "status"),
    [
        ("mean_wait>+10%", 0),
        ("mean_wait<-10%", 1),
        ("user=ann:max_wait>1h", 0),
        ("user=ann:max_wait>=1h", 1),
        ("user=*:mean_wait>+30m", 1),
        ("user=*:mean_wait>+2h", 0),
        ("later>9", 1),
        ("user=bob:later>0", 0),
        ("only_first>0", 0),
        ("unsimulated>0", 0),
    ],
)
def test_fail_if(race, threshold, status):
    result = run("compare", race, *FAVOUR_BOB, "--fail-if", threshold)
    assert result.exit_code == status
    assert f"{'Failed' if status else 'Passed'} {threshold}:" in result.stdout


def test_fail_if_with_json_still_prints_the_document(race):
    result = run("compare", race, *FAVOUR_BOB, "--fail-if", "user=*:mean_wait>+30m", "--format", "json")
    checks = json.loads(result.stdout)["checks"]
    assert [(each["figure"], each["failed"]) for each in checks] == [
        ("user=ann:mean_wait", True),
        ("user=bob:mean_wait", False),
    ]
    assert (result.exit_code, "Failed" in result.stderr) == (1, True)


def test_shutting_a_user_out_fails_a_threshold_on_their_wait(tmp_path):
    folder = site(tmp_path, "", [("wide", 0, 4, HOUR, "ann")], procs=4)
    shut_out = "--set-other", "USERCFG[ann] MAXPROC=2"
    assert run("compare", folder, *shut_out, "--fail-if", "user=ann:max_wait>1d").exit_code == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--fail-if", "user=anne:mean_wait>1h"), "no job has user anne"),
        (("--fail-if", "qos=*:mean_wait>1h"), "could never fail"),
        (("--fail-if", "moved>+1"), "takes no sign"),
        (("--fail-if", "user=ann:unsimulated>0"), "takes no credential"),
        (("--fail-if", "mean_wait"), "not a threshold"),
        (("missing.cfg",), "missing.cfg: error: cannot read"),
        ((FOUNDING,), "is a scenario"),
    ],
)
def test_unusable_input(race, arguments, message):
    result = run("compare", race, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_output_stays_short_however_many_users_there_are(tmp_path):
    jobs = [(n, n // 3 * DAY // 8, 1, (3 - n % 3) * 1200, f"u{n % 100}\x1b[2J") for n in range(600)]
    policy = "RESWEIGHT 1\nENABLENEGJOBPRIORITY TRUE\nREJECTNEGPRIOJOBS FALSE\n"
    result = run("compare", site(tmp_path, policy, jobs), "--set-other", "WALLTIMEWEIGHT -1")
    assert "Mean wait by user: of 100," in result.stdout
    assert len(result.stdout.splitlines()) < 60
    assert "\x1b" not in result.stdout


@needs_shared
def test_the_leuven_month_on_an_inferred_cluster(tmp_path):
    policy = tmp_path / "moab.cfg"
    policy.write_text("QUEUETIMEWEIGHT 1\nUSERCFG[DEFAULT] MAXPROC=200,4000\n")
    found = document("compare", policy, "--jobs", SHARED / "workloads/torque/accounting/leuven")
    ended, still_running, deleted_while_waiting = 9_198, 171, 1_104
    for summary in (each["summary"] for each in found["runs"]):
        assert summary["jobs"] == ended + still_running + deleted_while_waiting
        assert summary["started"] >= ended + still_running  # a policy may start a job before it is deleted
    assert found["moved"] and found["period"] == "day"
    assert any("inferred" in notice["message"] for notice in found["notices"])


@needs_shared
def test_a_real_log_under_soft_limits(tmp_path):
    policy = tmp_path / "moab.cfg"
    policy.write_text("QUEUETIMEWEIGHT 1\nUSERCFG[DEFAULT] MAXPROC=32,100\n")
    log = SHARED / "workloads/swf/KTH-SP2-1996-2.1-cln.swf.gz"
    found = document("compare", policy, "--jobs", log, "--until", "1996-12-01", "--poll", "0")
    for groups in found["by"].values():
        assert sum(group["change"]["total_change"] for group in groups) == found["change"]["total_change"]
    narrowest, *_, widest = found["by"]["size"]
    assert widest["change"]["total_change"] < 0 < narrowest["change"]["total_change"]
