import pytest

from moabsim.diagnostics import InputError
from moabsim.tune import workers
from moabsim.tune.task import perform
from tests.tune.support import RUNS, swept

ONE = ["XFACTORWEIGHT=5"]


@pytest.fixture
def performed(monkeypatch):
    tasks = []
    monkeypatch.setattr(workers, "perform", lambda task: tasks.append(task) or perform(task))
    return tasks


def interrupt_at_five(done):
    if done == 5:
        raise KeyboardInterrupt


def test_an_interrupted_sweep_resumes_and_then_leaves_nothing(case, cache, performed):
    with pytest.raises(KeyboardInterrupt):
        swept(case, progress=interrupt_at_five)
    news = []
    resumed = swept(case, tell=news.append)
    assert (len(performed), news) == (RUNS, [f"Resuming: 5 of {RUNS} runs are in the journal."])
    assert not list(cache.iterdir())
    assert repr(resumed) == repr(swept(case))


def test_a_named_journal_serves_a_wider_sweep(case, tmp_path, performed):
    swept(case, varied=ONE, journal=tmp_path / "kept")
    swept(case, varied=["XFACTORWEIGHT=4,5,6"], journal=tmp_path / "kept")
    assert len(performed) == 4


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("moab.cfg", "WEIGHT 10", "WEIGHT 11"),
        ("more.cfg", "1", "2"),
        ("nodes.csv", "n2,4", "n2,5"),
        ("jobs.csv", "0,1704700800", "0,1704700801"),
    ],
)
def test_changed_input_reuses_nothing(case, tmp_path, performed, file, old, new):
    swept(case, varied=ONE, journal=tmp_path / "kept")
    (case / file).write_text((case / file).read_text().replace(old, new))
    swept(case, varied=ONE, journal=tmp_path / "kept")
    assert len(performed) == 4


def test_a_line_cut_short_costs_one_trial(case, tmp_path, performed):
    journal = tmp_path / "kept"
    whole = swept(case, varied=ONE, journal=journal)
    journal.write_bytes(journal.read_bytes()[:-30])
    assert swept(case, varied=ONE, journal=journal) == whole == swept(case, varied=ONE, journal=journal)
    assert len(performed) == 3


@pytest.mark.parametrize("text", ["QUEUETIMEWEIGHT 1", '{"moabsim_journal": 2}\n'])
def test_another_file_is_left_alone(case, tmp_path, text):
    (tmp_path / "other").write_text(text)
    with pytest.raises(InputError, match="not a sweep's journal of version 1"):
        swept(case, journal=tmp_path / "other")
    assert (tmp_path / "other").read_text() == text


def test_a_sweep_runs_without_a_cache(case, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(case / "moab.cfg"))
    news = []
    assert swept(case, varied=ONE, tell=news.append)["best"]
    assert "could not be resumed" in news[0]


def test_a_failed_trial_is_reported_and_alone_is_run_again(case, monkeypatch, performed):
    def short_of_memory(task):
        if task.policy.priority.service.parts["XFACTOR"].weight.value == 5:
            raise MemoryError("none left")
        return perform(task)

    varied = ["XFACTORWEIGHT=4,5,6"]
    with monkeypatch.context() as patch:
        patch.setattr(workers, "perform", short_of_memory)
        errors = [trial["error"] for trial in swept(case, varied=varied)["trials"]]
    assert errors == [None, "MemoryError: none left", None]
    assert all(trial["summary"] for trial in swept(case, varied=varied)["trials"])
    assert len(performed) == 1
