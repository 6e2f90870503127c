"""Reading, checking and writing scenario files."""

import pickle

import attrs
import pytest

from moabsim.diagnostics import InputError
from moabsim.expectations.scenarios import check_run, runs_of
from moabsim.scenario.reading import read_scenario
from moabsim.scenario.schema import Expectation
from moabsim.sim.options import Mode
from moabsim.source.as_scenario import scenario_of, scenario_text
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from tests.support import FIXTURES

FOUNDING = FIXTURES / "soft-violation.toml"
BEGIN = 1_704_700_800


@pytest.fixture
def edited(tmp_path):
    def write(old, new):
        text = FOUNDING.read_text()
        assert old in text
        path = tmp_path / "edited.toml"
        path.write_bytes(text.replace(old, new).encode())
        return str(path)

    return write


def verdicts(path):
    file = read_scenario(path)
    return [check_run(file, index, SourceRequest(path)) for index in range(len(runs_of(file)))]


def starts(source):
    return {outcome.job.id: outcome.start for outcome in source.simulation().run().outcomes}


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ('waited = "1m"', 'wated = "1m"', 16, "did you mean waited?"),
        ('order = ["A", "B"]', 'ordre = ["A", "B"]', 28, "did you mean order?"),
        ('id = "B"', 'di = "B"', 16, "unknown key 'di'"),
        ('id = "B", ', "", 16, "jobs.id is missing"),
        ("nodes =", "node =", 12, "did you mean nodes?"),
        ('order = ["A", "B"]', 'timezone = "UTC"', 28, "move it above"),
        ('waited = "1m"', "procs = 2.9", 16, "must be a whole number, not 2.9"),
        ('waited = "1m"', "procs = true", 16, "must be a whole number"),
        ('waited = "1m"', 'held = "false"', 16, "must be true or false"),
        ('waited = "1m"', 'features = "gpu"', 16, "must be a list"),
        ('waited = "1m"', "procs = -1", 16, "procs is negative"),
        ('waited = "1m"', "procs = 0", 16, "at least one processor"),
        ('waited = "1m"', "procs = 5, nodes = 2, ppn = 2", 16, "does not agree"),
        ('waited = "1m"', 'waited = "soon"', 16, "waited is not a duration"),
        ('waited = "1m"', 'waited = "1m", submit = "2m"', 16, "takes no submit"),
        ('waited = "1m"', "submit = 1704700800", 16, "more than ten years"),
        ('waited = "1m"', "count = 999_999_999", 16, "limit"),
        ('runtime = "forever"', "runtime = 0", 14, "would have ended"),
        ('id = "B"', 'id = "A"', 16, "two jobs with the id A"),
        ('"2x1"', '"0x1"', 12, "outside the limits"),
        ('"2x1"', "2", 12, "must be a list"),
        ('"2x1"', '[{ name = "n[1-", procs = 1 }]', 12, "malformed"),
        ('"priority-only"', '"priority"', 27, "soft-first or priority-only"),
        ('["A", "B"]', '["A", "b"]', 28, "no job 'b'"),
        ('["A", "B"]', '["A"]', 28, "two or more"),
        ('"soft-limit"', '"soft-limt"', 23, "did you mean soft-limit?"),
        ("lint = [", 'no_lint = ["no-such-rule", ', 24, "no-such-rule"),
        ("scenario = 2", "scenario = 3", 1, "version 3"),
        ('waited = "1m"', "waited = 1m", 16, "not valid TOML"),
        ('nodes = "2x1"', 'nodes = "2x1"\npolicy_file = "moab.cfg"', 4, "either policy or policy_file"),
        ('order = ["A", "B"]\npriority = { A = 100, B = 10 }', "", 26, "expects nothing"),
    ],
)
def test_a_mistake_is_named_with_its_line(edited, old, new, line, words):
    with pytest.raises(InputError) as caught:
        verdicts(edited(old, new))
    assert words in f"{caught.value.message} {caught.value.help}"
    assert caught.value.span.line == line


def test_a_scenario_without_expectations_can_be_simulated_but_not_tested(edited):
    text = FOUNDING.read_text()
    path = edited(text[text.index("[[expect]]") :], "")
    assert starts(load_source(SourceRequest(path)))["B"] == BEGIN
    with pytest.raises(InputError, match="expects nothing"):
        verdicts(path)


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("\n", "\r\n", 8),
        ("moabsim_scenario", "\ufeff# policy = '''\n\nmoabsim_scenario", 10),
        ("'''\nQUEUE", "'''QUEUE", 7),
        ("'''", '"""', 8),
        ("\nQOSCFG", "\n    QOSCFG", 8),
    ],
)
def test_reasons_cite_the_line_of_the_scenario_file(edited, old, new, line):
    path = edited(old, new)
    simulation = load_source(SourceRequest(path)).simulation(watch=())
    simulation.run_until(BEGIN)
    (reason,) = [status.reason for status in simulation.statuses() if status.reason]
    assert (reason.span.file, reason.span.line) == (path, line)


@pytest.mark.parametrize(
    ("expectation", "expected", "actual"),
    [
        ('order = ["A", "B"]', "A before B", "B before A"),
        ('order = ["holder", "B"]', "holder before B", "they start together"),
        ("priority = { A = 101 }", 101, 100),
        ('reason = { B = "resources" }', "resources", "none, as it is running"),
        ('state = { A = "running" }', "running", "waiting"),
        ('qos = { A = "normal" }', "normal", "special"),
        ('class = { A = "dev" }', "dev", ""),
        ('lint = ["soft-above-hard"]', "soft-above-hard", None),
        ('no_lint = ["penalty-cannot-reorder"]', "no penalty-cannot-reorder", None),
        ('start = { A = "never" }', None, None),
        ('end = { holder = "1h" }', None, None),
    ],
)
def test_each_kind_of_expectation_can_fail(edited, expectation, expected, actual):
    text = FOUNDING.read_text()
    (verdict,) = verdicts(edited(text[text.index("[[expect]]") :], f"[[expect]]\n{expectation}\n"))
    (mismatch,) = verdict.mismatches
    assert mismatch.span.line == 20
    assert expected in (None, mismatch.expected)
    assert actual in (None, mismatch.actual)
    assert mismatch.expected != mismatch.actual


@pytest.mark.parametrize(
    ("written", "offset"),
    [
        ("90", 90),
        ('"1h 30m"', 5400),
        ('"Mon 08:00"', 0),
        ('"Monday 07:00"', 601_200),
        ("2024-01-09T08:00:00", 86_400),
    ],
)
def test_ways_to_write_a_time(edited, written, offset):
    source = load_source(SourceRequest(edited('waited = "1m"', f"submit = {written}")))
    assert source.workload.jobs[2].submit == BEGIN + offset


def test_count_makes_numbered_copies(edited):
    source = load_source(SourceRequest(edited('waited = "1m"', 'count = 2, every = "5m"')))
    assert [(job.id, job.submit - BEGIN) for job in source.workload.jobs[2:]] == [("B1", 0), ("B2", 300)]


def test_a_source_can_be_varied_and_sent_to_another_process():
    source = pickle.loads(pickle.dumps(load_source(SourceRequest(str(FOUNDING)))))
    assert starts(source)["A"] == BEGIN + 3600
    assert starts(source.with_mode(Mode.PRIORITY_ONLY))["A"] == BEGIN
    assert starts(source.with_settings(["QOSCFG[special] MAXPROC=2"]))["A"] == BEGIN
    other = source.with_policy_file(str(FIXTURES / "kids" / "kids.cfg"))
    assert other.policy.standing and other.workload is source.workload


def test_a_policy_alone_loads_only_where_no_jobs_are_needed():
    request = SourceRequest(str(FIXTURES / "kids" / "kids.cfg"))
    assert not load_source(request, needs_jobs=False).workload.jobs
    with pytest.raises(InputError, match="no jobs"):
        load_source(request)


@pytest.mark.parametrize(
    "name",
    ["soft-violation", "gallery/15-idle-procs-lack-feature", "kids/clocks-change", "floating/at-the-cap"],
)
def test_a_written_scenario_reads_back_the_same(name, tmp_path):
    source = load_source(
        SourceRequest(str(FIXTURES / f"{name}.toml"), settings=("BYPASSWEIGHT 3",), poll="20")
    )
    written = {
        job: "never" if start is None else start - source.begin for job, start in starts(source).items()
    }
    path = tmp_path / "saved.toml"
    path.write_text(scenario_text(scenario_of(source, source.origin.text, [Expectation(start=written)])))
    (verdict,) = verdicts(str(path))
    assert verdict.mismatches == ()
    again = verdict.source
    assert (again.workload, again.cluster, again.options) == (source.workload, source.cluster, source.options)
    assert attrs.evolve(again.origin, file="", text="") == attrs.evolve(source.origin, file="", text="")
