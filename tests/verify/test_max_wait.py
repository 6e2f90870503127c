import pytest

from moabsim.verify.sampling import LOOKS
from tests.cli.running import run
from tests.compare.support import HOUR, site
from tests.verify.support import FOUNDING, refusal, scenario, verdict


@pytest.mark.parametrize(
    ("arguments", "checked", "late"),
    [
        (["70m"], 2, []),
        (["4199"], 2, ["A"]),
        (["30s"], 2, ["A", "B"]),
        (["30s", "--for", "qos=normal"], 1, ["B"]),
        (["1:00", "--for", "qos=normal"], 1, []),
    ],
)
def test_waits_up_to_the_limit_keep_the_promise(arguments, checked, late):
    found = verdict(FOUNDING, "--max-wait", *arguments)
    assert (found["checked"], [each["id"] for each in found["violations"]]) == (checked, late)


def test_the_reason_is_the_main_cause_of_the_wait(tmp_path):
    policy = "SRCFG[down] DAYS=MON STARTTIME=08:00:00 ENDTIME=09:00:00 HOSTLIST=ALL\nUSERCFG[u] MAXJOB=1"
    jobs = [("first", 8 * HOUR, 1, 12 * HOUR, "u"), ("second", 8 * HOUR, 1, HOUR, "u")]
    folder = site(tmp_path, policy, jobs, procs=2)
    first, second = verdict(folder, "--max-wait", "30m")["violations"]
    assert (first["reason"]["line"], second["reason"]["line"], second["reason_seconds"]) == (1, 2, 12 * HOUR)
    assert "for 12 h of 13 h" in run("verify", folder, "--max-wait", "30m").stdout


@pytest.mark.parametrize(
    ("arguments", "holds", "checked", "late"),
    [
        (["--share", "75%"], True, 8, 2),
        (["--share", "0.76"], False, 8, 2),
        (["--during", "Mon-Fri 09:00-17:00"], True, 3, 0),
        (["--during", "saturday - mon"], False, 5, 2),
        (["--during", "Sun 22-6", "--during", "Tue"], False, 3, 1),
        (["--during", "Mon 9-17", "--tz", "Asia/Tokyo"], False, 2, 1),
    ],
)
def test_a_share_of_jobs_and_hours_of_the_week(tmp_path, arguments, holds, checked, late):
    """The second of each pair waits: on Monday at 02:00 and on Saturday at noon."""
    hours = [2, 2, 9, 24 + 16, 48 + 12, 72 + 17, 120 + 12, 120 + 12]
    folder = site(tmp_path, "", [(n, hour * HOUR, 1, HOUR, "u") for n, hour in enumerate(hours)])
    found = verdict(folder, "--max-wait", "30m", *arguments)
    assert (found["holds"], found["checked"], found["late"]) == (holds, checked, late)
    assert len(found["violations"]) == (0 if holds else late)


def test_a_job_that_is_deleted_breaks_the_promise_only_if_it_was_due_by_then(tmp_path):
    folder = site(tmp_path, "", [])
    (folder / "jobs.csv").write_text(
        "id,submit,procs,walltime,deleted\na,0,1,9000,\nb,1,1,60,600\nc,2,1,60,5000\n"
    )
    found = verdict(folder, "--max-wait", "30m")
    assert ([each["id"] for each in found["violations"]], found["unchecked"]) == (["c"], {"withdrawn": ["b"]})


def test_never_starting_is_too_long_but_a_rejection_is_no_wait(tmp_path):
    jobs = ["id = 'wide', procs = 9", "id = 'barred', qos = 'hi'", "id = 'fine'", "id = 'held', held = true"]
    found = verdict(scenario(tmp_path, "USERCFG[DEFAULT] QLIST=lo", jobs), "--max-wait", "1d")
    assert [(each["id"], each["start"], each["reason"]["code"]) for each in found["violations"]] == [
        ("wide", None, "never-fits")
    ]
    assert (found["checked"], found["unchecked"]) == (2, {"rejected": ["barred"], "held": ["held"]})


def test_many_violations_are_told_worst_first_and_summed_up(tmp_path):
    text = run("verify", scenario(tmp_path, "", ["id = 'j', count = 14"]), "--max-wait", "1m").stdout
    assert text.index("Job j14 ") < text.index("Job j5 ")
    assert "3 more: --format json" in text
    assert "13  waits for processors" in text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["soon"], "not a duration"),
        (["1h", "--share", "120%"], "not a share"),
        (["1h", "--during", "Mon-Fry"], "names no hours"),
        (["1h", "--during", "9-25"], "names no hours"),
        (["1h", "--during", "Sat"], "no job submitted in those hours"),
        (["400d"], "limit of one year"),
        (["1h", "--for", "special"], "names no credential"),
        (["1h", "--for", "user=nobody"], "neither the policy nor any job names user"),
    ],
)
def test_bad_usage(arguments, words):
    assert words in refusal(FOUNDING, "--max-wait", *arguments)


def test_sampling_finds_the_main_cause_of_many_waits(tmp_path):
    policy = "SRCFG[down] DAYS=MON STARTTIME=08:00:00 ENDTIME=18:00:00 HOSTLIST=ALL\nUSERCFG[u] MAXJOB=1"
    folder = site(tmp_path, policy, [(n, 8 * HOUR, 1, 3 * HOUR, "u") for n in range(60)], procs=2)
    late = verdict(folder, "--max-wait", "30m")["violations"]
    assert [each["reason"]["line"] for each in late] == [1] * 4 + [2] * 56
    for number, each in enumerate(late[4:], 4):
        error = abs(each["reason_seconds"] - 3 * HOUR * number)
        assert error <= ((each["start"] - each["submit"]) / LOOKS if number < 50 else 0)


def test_a_promise_that_holds_in_the_replay_does_not_hide_that_the_log_broke_it(tmp_path):
    folder = site(tmp_path, "", [], procs=2)
    (folder / "jobs.csv").write_text("id,submit,procs,runtime,recorded_start\n1,0,1,60,0\n2,0,1,60,9000\n")
    found = verdict(folder, "--max-wait", "1h")
    assert (found["holds"], found["late"], found["late_in_log"]) == (True, 0, 1)
    assert "In the log itself, 1 of the 2 that" in run("verify", folder, "--max-wait", "1h").stdout
