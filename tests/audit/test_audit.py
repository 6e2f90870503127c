"""`moabsim audit`, on small logs that the engine schedules under a secret."""

import csv
import json
import random

import attrs
import pytest

from moabsim.audit import inquiry
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from tests.cli.running import document, run
from tests.support import FIXTURES, SHARED, needs_shared

BEGIN, HOUR = 1_704_672_000, 3600
POLICY = "QUEUETIMEWEIGHT 1\nQOSWEIGHT 1\nQOSCFG[boost] PRIORITY=100000\nSYSCFG QLIST=boost\n"
SOFT_LIMIT = "USERCFG[DEFAULT] MAXPROC=4,100\n"
COLUMNS = ["id", "submit", "procs", "walltime", "runtime", "user", "recorded_start", "hosts"]
SITE = FIXTURES / "site"
ON_SITE = (SITE / "moab.cfg", "--nodes", SITE / "nodes", "--jobs", SITE / "accounting")
TORQUE = SHARED / "workloads/torque"
G0RG0N = (SHARED / "configs/sites/maui-g0rg0n.cfg", "--nodes", TORQUE / "nodes/g0rg0n")


def log_of(folder, policy=POLICY, change=lambda job: job, hosts=True, **secret):
    """A case folder whose jobs carry the starts that they get with the secret: options, or changed jobs."""
    rng, rows = random.Random(1), []
    for number in range(100):
        runtime = rng.randrange(600, 7200)
        procs, user = rng.choice([1, 2, 4, 4, 8, 12]), f"u{rng.randrange(4)}"
        rows.append([number, BEGIN + 850 * number + rng.randrange(600), procs, runtime + 900, runtime, user])
    (folder / "moab.cfg").write_text(policy)
    (folder / "nodes.csv").write_text("name,procs\n" + "".join(f"n{n},4\n" for n in range(8)))

    def write():
        with (folder / "jobs.csv").open("w", newline="") as file:
            csv.writer(file).writerows([COLUMNS[: len(rows[0])], *rows])

    write()
    source = load_source(SourceRequest(str(folder), **secret))
    workload = attrs.evolve(source.workload, jobs=list(map(change, source.workload.jobs)))
    schedule = attrs.evolve(source, workload=workload).simulation().run()
    for each in schedule.outcomes:
        where = " ".join(f"{name}={procs}" for name, procs in schedule.nodes_of(each).items())
        rows[int(each.job.id)] += [each.start, where if hosts else ""]
    write()
    return folder


def audited(*arguments):
    result = run("audit", *arguments, "--format", "json")
    found = json.loads(result.stdout)
    assert result.exit_code == (1 if found["findings"] else 0)
    return found


def only_finding(*arguments):
    found = audited(*arguments)
    assert found["with_findings"]["agreed"] == found["with_findings"]["queued"]
    assert found["unexplained"] == []
    (finding,) = found["findings"]
    return finding


def event(kind, start, end, nodes="ALL"):
    return (f"{kind} start={BEGIN + start * HOUR} end={BEGIN + end * HOUR} nodes={nodes}",)


def test_a_log_that_follows_its_policy_has_no_findings(tmp_path):
    found = audited(log_of(tmp_path, POLICY + SOFT_LIMIT))
    assert found["as_given"]["agreed"] == found["as_given"]["queued"] > 20
    assert found["findings"] == []


def test_the_other_mode(tmp_path):
    folder = log_of(tmp_path, POLICY + SOFT_LIMIT, mode="priority-only")
    assert only_finding(folder)["mode"] == "priority-only"
    assert audited(folder, "--mode", "priority-only")["findings"] == []


@pytest.mark.parametrize(
    ("policy", "line"),
    [
        (POLICY, "USERCFG[DEFAULT] MAXJOB=2"),
        (POLICY, "USERCFG[DEFAULT] MAXPROC=12"),
        (POLICY, "USERCFG[u1] MAXJOB=1"),
        (POLICY + SOFT_LIMIT, "USERCFG[DEFAULT] MAXPROC=4,12"),
    ],
)
def test_a_limit_that_the_policy_lacks(tmp_path, policy, line):
    assert only_finding(log_of(tmp_path, policy, settings=(line,)))["setting"] == line


@pytest.mark.parametrize("hosts", [True, False])
def test_a_stop_with_a_drain(tmp_path, hosts):
    stop = only_finding(log_of(tmp_path, hosts=hosts, events=event("reservation", 12, 16)))
    assert (stop["start"], stop["end"], stop["drained"]) == (BEGIN + 12 * HOUR, BEGIN + 16 * HOUR, True)


def test_a_stop_in_which_one_user_ran_jobs_is_one_finding(tmp_path):
    (line,) = event("reservation", 10, 20)
    stop = only_finding(log_of(tmp_path, events=(f"{line} users=u3",)))
    assert (stop["start"], stop["end"], stop["users"]) == (BEGIN + 10 * HOUR, BEGIN + 20 * HOUR, ["u3"])


def test_a_drain_for_a_moment_is_not_called_a_stop(tmp_path):
    moment = (f"reservation start={BEGIN + 12 * HOUR} end={BEGIN + 12 * HOUR + 60}",)
    found = audited(log_of(tmp_path, events=moment))
    assert found["as_given"]["late"] > 0
    assert "stop" not in [each["kind"] for each in found["findings"]]


def test_a_stop_that_nothing_foresaw(tmp_path):
    stop = only_finding(log_of(tmp_path, events=event("down", 12, 16)))
    assert (stop["kind"], stop["end"], stop["drained"]) == ("stop", BEGIN + 16 * HOUR, False)


def test_absent_nodes_are_saved_and_then_taken_as_known(tmp_path):
    folder, saved = log_of(tmp_path, events=event("down", 6, 18, "n[2-3]")), tmp_path / "saved.csv"
    absence = only_finding(folder, "--save", saved)
    assert absence["nodes"] == ["n2", "n3"]
    assert abs(absence["start"] - BEGIN - 6 * HOUR) < 2 * HOUR > abs(absence["end"] - BEGIN - 18 * HOUR)
    first = saved.read_text()
    again = audited(folder, "--events", saved, "--save", saved)
    assert (again["findings"], again["unexplained"], saved.read_text()) == ([], [], first)


def test_nodes_that_the_log_cannot_name_are_never_called_absent(tmp_path):
    folder = log_of(tmp_path, events=event("down", 0, 99, "n[2-3]"))
    assert "absent" not in [each["kind"] for each in audited(folder, "--nodes", "8x4")["findings"]]


def test_a_job_put_first_is_told_from_its_side_effects(tmp_path):
    plain = load_source(SourceRequest(str(log_of(tmp_path)))).workload.jobs
    slowest = max(plain, key=lambda job: job.recorded_start - job.submit).id
    folder = log_of(tmp_path, change=lambda job: attrs.evolve(job, qos="boost") if job.id == slowest else job)
    assert only_finding(folder)["jobs"] == [slowest]


def test_jobs_that_were_held_give_no_finding(tmp_path):
    def hold(job):
        earliest = job.submit + 1200 + 17 * int(job.id) if int(job.id) % 8 == 0 else None
        return attrs.evolve(job, conditions=job.conditions._replace(earliest=earliest))

    found = audited(log_of(tmp_path, change=hold))
    assert found["findings"] == []
    assert found["as_given"]["late"] > 5


def test_a_search_that_is_cut_short_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(inquiry, "_MOST_EFFORT", 0)
    monkeypatch.setattr(inquiry, "_MOST_LOGS", 0)
    assert "The search stopped" in run("audit", log_of(tmp_path, events=event("down", 12, 16))).stdout


def test_the_figures_as_found_come_first_and_the_others_are_called_no_proof():
    text = " ".join(run("audit", *ON_SITE).stdout.split())
    assert text.startswith("As given, 6 of the 9 jobs that queued")
    assert text.index("Node c03 took no jobs") < text.index("9 of the 9") < text.index("That is no proof")


def test_the_page_draws_the_outage(tmp_path):
    pytest.importorskip("matplotlib")
    run("audit", *ON_SITE, "--html", tmp_path / "audit.html")
    page = (tmp_path / "audit.html").read_text()
    assert all(words in page for words in ("<svg", "Node c03 took no jobs", "explained only by a finding"))
    assert page.index("As given") < page.index("Node c03 took no jobs") < page.index("With this finding")


@pytest.mark.parametrize("jobs", [SITE / "qstat.txt", "synthetic:50%"])
def test_jobs_without_recorded_starts_cannot_be_audited(jobs):
    result = run("audit", *ON_SITE[:-1], jobs)
    assert result.exit_code == 2
    assert "nothing to audit" in result.stderr


def test_save_leaves_another_file_alone(tmp_path):
    (other := tmp_path / "moab.cfg").write_text("QUEUETIMEWEIGHT 1\n")
    assert run("audit", *ON_SITE, "--save", other).exit_code == 2
    assert other.read_text() == "QUEUETIMEWEIGHT 1\n"


@needs_shared
def test_g0rg0n_lacked_two_nodes(tmp_path):
    source, saved = (*G0RG0N, "--jobs", TORQUE / "accounting/g0rg0n"), tmp_path / "events.csv"
    assert only_finding(*source, "--save", saved)["nodes"] == ["csg10", "csg17"]
    starts = {job["id"]: job["start"] for job in document("simulate", *source, "--events", saved)["jobs"]}
    jobs = load_source(SourceRequest(str(source[0]), jobs=(str(source[-1]),))).workload.jobs
    assert all(abs(starts[job.id] - job.recorded_start) <= 60 for job in jobs)
    newest_first = "QUEUETIMEWEIGHT -1\nENABLENEGJOBPRIORITY TRUE\nREJECTNEGPRIOJOBS FALSE"
    wrong = audited(*source, "--events", saved, "--dialect", "moab", "--set", newest_first)
    assert wrong["with_findings"]["agreed"] <= 40
