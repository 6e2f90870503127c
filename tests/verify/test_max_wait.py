import pytest

from tests.cli.running import run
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


def test_the_reason_is_that_of_the_moment_when_the_job_was_due():
    codes = [
        verdict(FOUNDING, "--max-wait", wait)["violations"][0]["reason"]["code"] for wait in ("5m", "1h")
    ]
    assert codes == ["before-simulation", "soft-limit"]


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
    assert "13  resources" in text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["soon"], "not a duration"),
        (["400d"], "limit of one year"),
        (["1h", "--for", "special"], "names no credential"),
        (["1h", "--for", "user=nobody"], "neither the policy nor any job names user"),
    ],
)
def test_bad_usage(arguments, words):
    assert words in refusal(FOUNDING, "--max-wait", *arguments)
