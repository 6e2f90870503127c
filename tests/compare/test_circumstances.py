"""Another cluster, load or calendar for the second run."""

import os

import pytest

from tests.cli.running import document, prose, run
from tests.compare.support import DAY, FAVOUR_BOB, HOUR, MONDAY, daily_race, site

WINDOW = "reservation start=2024-01-08T10:00 duration=2h"


@pytest.fixture
def race(tmp_path):
    return daily_race(tmp_path / "race", 10)


@pytest.mark.parametrize("other", ["2x1", "2", "+1"])
def test_another_cluster_in_the_same_mode(race, other):
    first, second = document("compare", race, "--nodes-other", other)["runs"]
    assert [(each["label"], each["mode"]) for each in (first, second)] == [
        ("1 node", "soft-first"),
        ("2 nodes", "soft-first"),
    ]
    assert second["summary"] == document("simulate", race, "--nodes", "2x1")["summary"]


def test_nodes_of_the_commonest_kind_come_and_go(race):
    (race / "nodes.csv").write_text("name,procs\nc08,2\nc09,2\nfat,64\n")
    assert "2 nodes added, each like c09: c[10-11]" in prose("compare", race, "--nodes-other", "+2")
    assert "1 node taken away: c09" in prose("compare", race, "--nodes-other", "-1")
    assert "outside the limits" in run("compare", race, "--nodes-other", "-3").stderr


@pytest.mark.parametrize("load", ["0.5", "1.5"])
def test_under_another_load_each_summary_covers_its_own_jobs(race, load):
    found = document("compare", race, "--load-other", load)
    assert found["runs"][1]["summary"] == document("simulate", race, "--load", load)["summary"]
    for run_number, each in enumerate(found["runs"]):
        assert (
            sum(user["summaries"][run_number]["jobs"] for user in found["by"]["user"])
            == each["summary"]["jobs"]
        )
    assert (found["change"]["only_first"], found["change"]["only_second"]) == (0, 0)


def test_a_window_is_priced_with_its_drain(tmp_path):
    """One job would run from 07:00 to 11:00, and one, whose walltime is too long, from 08:00 to 09:00."""
    folder = site(tmp_path, "", [], procs=4)
    (folder / "jobs.csv").write_text(
        f"id,submit,procs,walltime,runtime\na,{MONDAY + 7 * HOUR},2,4h,4h\nb,{MONDAY + 8 * HOUR},1,3h,1h\n"
    )
    (price,) = document("compare", folder, "--events-other", WINDOW)["prices"]
    assert [price[key] / HOUR for key in ("set_aside", "drain", "displaced")] == [8, 7, 2]
    assert price["would_fit"] == 1
    text = prose("compare", folder, "--events-other", WINDOW)
    assert text.startswith("All nodes are reserved from 2024-01-08 10:00 for 2 h.")
    assert "The window takes 8 processor-hours, and draining 7 more: 15 in all." in text


def test_a_window_announced_too_late_names_the_jobs_that_run_into_it(tmp_path):
    folder = site(
        tmp_path, "", [("long", 7 * HOUR, 1, 4 * HOUR, "ann"), ("short", 7 * HOUR, 1, HOUR, "ann")], procs=2
    )
    (price,) = document("compare", folder, "--events-other", f"{WINDOW} announced=2024-01-08T09:00")["prices"]
    assert (price["still_running"], price["drain"]) == (["long"], 0)


def test_a_window_beyond_the_jobs_is_not_passed_off_as_free(race):
    text = prose("compare", race, "--events-other", WINDOW.replace("2024", "2030"))
    assert "It lies outside the time of these jobs" in text


def test_a_poor_baseline_is_told_at_the_top(tmp_path):
    folder = site(tmp_path, "", [])
    rows = "".join(f"{n},{MONDAY + n * DAY},1,60,{MONDAY + n * DAY + 7 * HOUR}\n" for n in range(3))
    (folder / "jobs.csv").write_text(f"id,submit,procs,walltime,recorded_start\n{rows}")
    commands = [
        ("compare", folder),
        ("verify", folder, "--max-wait", "1h"),
        ("tune", folder, "--vary", "XFACTORWEIGHT=0,1", "--workers", "1", "--journal", tmp_path / "journal"),
    ]
    for command in commands:
        assert (
            "does not reproduce the log: the jobs that ran wait 0 s on average, against 7 h"
            in prose(*command)[:400]
        )
        assert document(*command)["recorded"]["poor"]


def test_a_job_that_its_owner_deletes_is_not_counted_as_shut_out(tmp_path):
    folder = site(tmp_path, "", [], procs=2)
    (folder / "jobs.csv").write_text("id,submit,procs,walltime,user,deleted\na,0,1,9000,u,\nb,1,1,60,u,600\n")
    change = document("compare", folder, "--set-other", "USERCFG[u] MAXJOB=1")["change"]
    assert (change["later"], change["only_first"]) == (1, 0)


def test_two_processes_give_the_same_result(race, monkeypatch):
    alone = document("compare", race, *FAVOUR_BOB)
    monkeypatch.setattr("moabsim.cli.both_runs.FEWEST_JOBS_APART", 0)
    monkeypatch.setattr("moabsim.cli.both_runs.usable_cores", lambda: 2)
    assert document("compare", race, *FAVOUR_BOB) == alone
    monkeypatch.setattr("moabsim.cli.both_runs._replay_apart", lambda *_: os._exit(1))
    assert "the process of the second run was lost" in run("compare", race, *FAVOUR_BOB).stderr


def test_a_huge_rise_is_not_given_in_percent(tmp_path):
    jobs = [(n, 0, 1, HOUR, "ann") for n in range(100)]
    text = prose("compare", site(tmp_path, "", jobs, procs=99), "--set-other", "USERCFG[ann] MAXJOB=1")
    assert "(from 36 s)" in text


@pytest.mark.parametrize("option", ["--jobs", "--nodes", "--events", "--nodes-other", "--events-other"])
def test_an_empty_name_is_not_read_as_the_present_folder(race, option):
    result = run("compare", race, option, "")
    assert (result.exit_code, f"'{option}': it is empty" in result.stderr) == (2, True)


def test_markdown_gives_durations_in_words_and_no_doubt_where_all_jobs_lose(tmp_path):
    folder = site(tmp_path, "", [(n, 0, 1, HOUR, "ann") for n in range(30)], procs=30)
    text = prose("compare", folder, "--set-other", "USERCFG[ann] MAXJOB=1", "--format", "markdown")
    assert "| Longest wait | 0 s | 1 d 5 h | +1 d 5 h |" in text
    assert "may be noise" not in text
