import shutil

import pytest

from tests.cli.running import run
from tests.support import FIXTURES
from tests.verify.support import FOUNDING, POLICY, PROMISE, refusal, verdict


@pytest.fixture
def config(tmp_path):
    def written(text=POLICY, name="moab.cfg"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


def violations(document):
    return [(each["id"], each["start"], each["due"]) for each in document["violations"]]


def reproduced(source, saved, *promise, options=()):
    """The jobs of the counterexample, once its file has shown the same violations and passed its test."""
    found = verdict(source, *promise, *options, "--search", "--save", saved)
    assert violations(found) == violations(verdict(saved, *promise)) != []
    assert run("test", saved).exit_code == 0
    return found["search"]["jobs"]


@pytest.mark.parametrize(
    "options",
    [
        ("--seed", "7"),
        ("--nodes", "16x16"),
        ("--poll", "0", "--tz", "Asia/Tokyo"),
        ("--set", "QOSCFG[special] MAXPROC=24,-1"),
        ("--set", "QOSCFG[special] MAXPROC=-1 MAXJOB=2,9"),
        ("--set", "USERCFG[ann] QLIST=special,normal"),
        ("--set", "CLASSCFG[a] PLIST=p DEFAULT.FEATURES=big MAX.WCLIMIT=00:05:00"),
        ("--set", "SRCFG[night] HOSTLIST=ALL STARTTIME=00:00:00 ENDTIME=06:00:00 QOSLIST=normal"),
        ("--dialect", "maui", "--set", "USERCFG[DEFAULT] QLIST=special:normal"),
    ],
    ids=" ".join,
)
def test_a_policy_alone_gives_a_small_counterexample(config, tmp_path, options):
    briefly = (*options, "--tries", 12)
    assert len(reproduced(config(), tmp_path / "found.toml", *PROMISE, options=briefly)) <= 4


def test_the_founding_policy_breaks_on_two_jobs(config, tmp_path):
    assert len(reproduced(config(), tmp_path / "found.toml", *PROMISE)) == 2


def test_a_scenario_lends_its_policy_and_cluster(tmp_path):
    assert len(reproduced(FOUNDING, tmp_path / "found.toml", *PROMISE)) == 2


def test_a_crowd_shows_that_a_bonus_can_cost_time_even_in_priority_only(config, tmp_path):
    options = ("--set", "QOSCFG[special] MAXPROC=24,-1", "--seed", 21, "--tries", 201)
    assert reproduced(config(), tmp_path / "found.toml", *PROMISE, "--mode", "priority-only", options=options)


def test_a_wait_can_be_searched_for_in_either_mode(config, tmp_path):
    promise = ("--max-wait", "1d", "--for", "qos=special", "--mode", "priority-only")
    assert len(reproduced(config(), tmp_path / "found.toml", *promise)) == 2


def test_the_saved_policy_has_its_includes_and_no_secrets(config, tmp_path):
    config("QOSCFG[special] PRIORITY=100000 \\\n  MAXPROC=1,-1\r\nCLIENTCFG[RM:a] KEY=hunter2\n", "more.cfg")
    (tmp_path / "elsewhere").mkdir()
    saved = tmp_path / "elsewhere" / "found.toml"
    options = ("--set", "CLIENTCFG[RM:b] KEY=hunter3")
    reproduced(config("QOSCFG[normal] PRIORITY=0\n#INCLUDE more.cfg\n"), saved, *PROMISE, options=options)
    assert "hunter" not in saved.read_text()


def test_the_same_input_gives_the_same_output(config):
    first, second, other = (
        run("verify", config(), *PROMISE, "--search", "--tries", 5, "--seed", seed) for seed in (1, 1, 2)
    )
    assert first.stdout == second.stdout != other.stdout


def test_none_found_is_counted_and_is_no_proof(config, tmp_path):
    saved = tmp_path / "found.toml"
    arguments = (config(), *PROMISE, "--mode", "priority-only", "--search", "--tries", 40, "--save", saved)
    search = verdict(*arguments)["search"]
    assert (search["tried"], search["out_of_time"], search["saved"]) == (40, False, None)
    assert "40 made-up workloads" in search["verdict"]
    assert "not a proof" in " ".join(run("verify", *arguments).stdout.split())
    assert not saved.exists()


def test_a_spent_budget_is_told(config):
    search = verdict(config(), *PROMISE, "--mode", "priority-only", "--search", "--budget", 0)["search"]
    assert (search["tried"], search["out_of_time"]) == (1, True)
    assert "ran out" in search["verdict"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("USERCFG[DEFAULT] QLIST=normal", "no credentials tried may use qos=special and qos=normal"),
        ("CLASSCFG[only] HOSTLIST=elsewhere", "give the real cluster with --nodes"),
    ],
)
def test_a_search_that_checks_nothing_is_an_error(config, line, words):
    assert words in refusal(config(POLICY + line), *PROMISE, "--search", "--tries", 20)


def test_save_replaces_no_input_and_fails_early(config, tmp_path):
    own = shutil.copy(FOUNDING, tmp_path)
    assert "would replace the scenario" in refusal(own, *PROMISE, "--search", "--save", own)
    assert "must end in .toml" in refusal(config(), *PROMISE, "--search", "--save", config())
    assert "cannot write here" in refusal(own, *PROMISE, "--search", "--save", tmp_path / "no" / "a.toml")


def test_a_slurm_policy_can_be_searched_but_not_saved(tmp_path):
    arguments = (FIXTURES / "slurm" / "01-floating-partition", "--max-wait", "1h", "--search")
    assert len(verdict(*arguments)["search"]["jobs"]) == 2
    assert "cannot be saved" in refusal(*arguments, "--save", tmp_path / "found.toml")
