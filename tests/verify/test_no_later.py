import attrs
import pytest

from moabsim.policy.dialect import MAUI, MOAB
from moabsim.sim.options import Mode, Options
from moabsim.source.model import Source
from moabsim.source.origins import ConfigText
from moabsim.verify.checking import verify
from moabsim.verify.no_later import NoLaterThan
from moabsim.workload.model import Workload
from tests.cli.running import run
from tests.sim.scenarios import rich_case
from tests.verify.support import FOUNDING, POLICY, PROMISE, refusal, scenario, verdict

BEGIN = 1704700800


def test_founding_scenario_breaks_the_promise_in_soft_first():
    found = verdict(FOUNDING, *PROMISE)
    (violation,) = found["violations"]
    assert (found["holds"], found["checked"], found["unchecked"]) == (False, 1, {"running": ["holder"]})
    assert (violation["id"], violation["start"], violation["start_otherwise"]) == ("A", BEGIN + 3600, BEGIN)
    assert (violation["reason"]["code"], violation["reason"]["line"]) == ("soft-limit", 8)


def test_founding_scenario_keeps_it_in_priority_only():
    found = verdict(FOUNDING, *PROMISE, "--mode", "priority-only")
    assert (found["holds"], found["checked"], found["violations"]) == (True, 1, [])


def starts(source):
    return {outcome.job.id: outcome.start for outcome in source.simulation().run().outcomes}


def by_full_reruns(source, promise):
    jobs, real, violations = source.workload.jobs, starts(source), {}
    for job in (job for job in jobs if job.qos == promise.qos):
        changed = [attrs.evolve(each, qos=promise.otherwise) if each is job else each for each in jobs]
        start = starts(attrs.evolve(source, workload=attrs.evolve(source.workload, jobs=changed)))[job.id]
        if start is not None and (real[job.id] is None or start < real[job.id]):
            violations[job.id] = start
    return violations


def test_forks_find_what_full_reruns_do():
    violations = preempting = 0
    for seed in range(36):
        case = rich_case(seed, jobs=12)
        origin = ConfigText("moab.cfg", "\n".join(case.lines), MAUI if seed % 3 == 0 else MOAB)
        options = Options(list(Mode)[seed % 2], poll=0 if seed % 5 == 0 else None)
        begin = case.jobs[4].submit if seed % 7 == 0 else None
        source = Source(origin, origin.read(), case.cluster, Workload(case.jobs, begin), options)
        for qos in {job.qos for job in case.jobs} & {"hi", "lo"}:
            promise = NoLaterThan(qos, "hi" if qos == "lo" else "lo")
            result = verify(source, promise)
            found = {violation.outcome.job.id: violation.due for violation in result.check.violations}
            assert found == by_full_reruns(source, promise), seed
            assert all(violation.reason for violation in result.violations), seed
            violations += len(found)
            preempting += bool(result.schedule.preemptions)
    assert violations > 20
    assert preempting


def test_a_start_that_preemption_undoes_is_no_earlier_start(tmp_path):
    policy = """
        PREEMPTPOLICY REQUEUE
        QOSCFG[normal] PRIORITY=10 QFLAGS=PREEMPTEE JOBFLAGS=RESTARTABLE
        QOSCFG[middle] PRIORITY=5
        QOSCFG[special] PRIORITY=0
        QOSCFG[urgent] PRIORITY=1000 QFLAGS=PREEMPTOR"""
    jobs = ["id = 'A', qos = 'special'", "id = 'B', qos = 'middle', runtime = '5m'"]
    urgent = "id = 'U', qos = 'urgent', submit = '10m'"
    assert not verdict(scenario(tmp_path, policy, jobs), *PROMISE)["holds"]
    assert verdict(scenario(tmp_path, policy, [*jobs, urgent]), *PROMISE)["holds"]


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("QOSCFG[special] MAXPROC=1", "hard-limit", "Job A never starts."),
        ("USERCFG[DEFAULT] QLIST=normal", "not-permitted", "Job A is rejected."),
    ],
)
def test_a_job_that_only_starts_otherwise_is_a_violation(tmp_path, line, code, words):
    path = scenario(tmp_path, POLICY + line, ["id = 'A', qos = 'special', procs = 2"], "2x1")
    (violation,) = verdict(path, *PROMISE)["violations"]
    assert (violation["start"], violation["start_otherwise"]) == (None, BEGIN)
    assert violation["reason"]["code"] == code
    assert words in run("verify", path, *PROMISE).stdout


def test_a_job_that_could_not_start_otherwise_is_told(tmp_path):
    policy = f"{POLICY}QOSCFG[normal] MAXPROC=1"
    path = scenario(tmp_path, policy, ["id = 'A', qos = 'special', procs = 2"], "2x1")
    found = verdict(path, *PROMISE)
    assert (found["holds"], found["unstartable_otherwise"]) == (True, ["A"])
    assert "only by being unable to start" in run("verify", path, *PROMISE).stdout


def test_a_job_in_the_qos_by_default_is_checked(tmp_path):
    policy = f"{POLICY}USERCFG[DEFAULT] QDEF=special QLIST=normal"
    path = scenario(tmp_path, policy, ["id = 'A', procs = 2", "id = 'B', qos = 'normal'"], "2x1")
    assert [each["id"] for each in verdict(path, *PROMISE)["violations"]] == ["A"]


def test_default_stands_for_asking_for_no_qos(tmp_path):
    path = scenario(tmp_path, POLICY, ["id = 'A', qos = 'special', procs = 2", "id = 'B'"], "2x1")
    assert not verdict(path, "--no-later-than", "special=DEFAULT")["holds"]
    assert verdict(path, "--no-later-than", "DEFAULT=special")["checked"] == 1


@pytest.mark.parametrize(
    ("dialect", "line", "job", "words"),
    [
        ("moab", "", "qos = 'normal'", "there is no job with qos=special"),
        ("moab", "", "qos = 'special', held = true", "1 on hold"),
        ("moab", "USERCFG[DEFAULT] QLIST=special", "qos = 'special'", "not permitted to use the other"),
        ("maui", "USERCFG[DEFAULT] QDEF=special", "qos = 'special'", "not permitted to use the other"),
        ("maui", "USERCFG[DEFAULT] QDEF=normal", "qos = 'special'", "given another QOS"),
    ],
)
def test_nothing_to_check_is_an_error(tmp_path, dialect, line, job, words):
    path = scenario(tmp_path, POLICY + line, [f"id = 'A', {job}"], dialect=dialect)
    assert words in refusal(path, *PROMISE)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--no-later-than", "specail=normal"], "did you mean special?"),
        (["--no-later-than", "special=Normal"], "did you mean normal?"),
        (["--no-later-than", "special=gold", "--search"], "they name normal, special"),
        (["--no-later-than", "special"], "two different QOS levels"),
        (["--no-later-than", "special=special"], "two different QOS levels"),
        ([], "Give one promise"),
        ([*PROMISE, "--max-wait", "1h"], "Give one promise"),
        ([*PROMISE, "--for", "qos=special"], "--for goes with --max-wait"),
        ([*PROMISE, "--seed", "0"], "go with --search"),
    ],
)
def test_bad_usage(arguments, words):
    assert words in refusal(FOUNDING, *arguments)
