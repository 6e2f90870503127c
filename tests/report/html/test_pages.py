import errno
import os
import re
import subprocess
import sys
from zoneinfo import ZoneInfo

import pytest
from matplotlib.figure import Figure

from moabsim.report.html.canvas import time_axis
from moabsim.report.html.run import Timespan
from tests.cli.running import run
from tests.compare.support import DAY, FAVOUR_BOB, FOUNDING, HOUR, MONDAY, daily_race, site
from tests.report.html.browser import needs_chromium, seen_in_browser
from tests.support import FIXTURES

RUN_CHARTS = {
    "The schedule on the nodes",
    "Utilisation and queue depth",
    "Jobs by length of wait",
    "Wait by cause",
}
ODD_NAMES = [
    "<script>f()</script>",
    "</text></svg><u>",
    r"$\frac$ & $x",
    "_tab\there\x07",
    "研究室",
    "w" * 300,
]


@pytest.fixture
def report(tmp_path):
    return tmp_path / "report.html"


def page(report, *arguments, status=0):
    result = run(*arguments, "--html", report)
    assert result.exit_code == status, result.output
    return report.read_text("utf-8")


def titles(text):
    return set(re.findall(r"<h2>(.*?)</h2>", text))


@needs_chromium
def test_the_founding_report_in_a_browser(report):
    page(report, "compare", FOUNDING)
    seen = seen_in_browser(report)
    assert seen["heading"] == "From soft-first to priority-only"
    assert "Job A starts 1 h earlier and job B starts 1 h later." in seen["header"]
    assert set(seen["charts"]) == {*RUN_CHARTS, "Winners and losers"}
    assert {"A", "B", "holder", "1 h less"} <= set(seen["chartTexts"])
    assert (seen["fetched"], seen["cutOff"], seen["tooWide"]) == ([], [], False)


@needs_chromium
def test_names_stay_text_in_a_narrow_browser(report, tmp_path):
    jobs = [(f"{name}{n}", 0, 1, HOUR, name) for n in range(3) for name in ODD_NAMES]
    other = tmp_path / "<u>$a$.cfg"
    other.write_text("USERCFG[DEFAULT] MAXJOB=1\n")
    page(report, "compare", site(tmp_path / "site", "", jobs, procs=9), other)
    seen = seen_in_browser(report, width=600)
    shown = {*ODD_NAMES[:3], r"_tab\there\x07", "研究室"}
    assert shown <= set(seen["chartTexts"]) & set(seen["cells"])
    assert other.name in seen["header"] and other.name in seen["chartTexts"]
    assert not {"script", "u"} & set(seen["tags"])
    assert (seen["cutOff"], seen["tooWide"]) == ([], False)


def test_the_same_bytes_in_another_process_with_other_settings(report, tmp_path):
    scenario = FIXTURES / "kids/capability-after-maintenance.toml"
    text = page(report, "simulate", scenario)
    assert titles(text) >= RUN_CHARTS
    assert "standing reservation maintenance" in text
    hatchings = re.findall(r'style="fill: url[^"]*', text)
    assert len(set(hatchings)) == text.count("</i>standing reservation ") > 1
    assert "opacity" not in "".join(hatchings)
    ids = re.findall(r' id="([^"]*)"', text)
    assert len(ids) == len(set(ids))

    (tmp_path / "matplotlibrc").write_text("font.size: 30\ntext.usetex: True\ntimezone: Asia/Tokyo\n")
    again = tmp_path / "again.html"
    command = [sys.executable, "-m", "moabsim", "simulate", scenario, "--html", again]
    environment = {**os.environ, "TZ": "Asia/Tokyo", "PYTHONHASHSEED": "7"}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    assert again.read_text("utf-8") == text


def test_many_jobs_make_a_small_page_even_if_a_threshold_fails(report, tmp_path):
    race = daily_race(tmp_path / "race", 800)
    text = page(report, "compare", race, *FAVOUR_BOB, "--fail-if", "later>0", status=1)
    assert titles(text) >= {*RUN_CHARTS, "Winners and losers by user", "Week by week"}
    assert "Too many jobs to draw" in text and "a bar may be off by" in text and "Failed later" in text
    assert len(text) < 500_000


def test_the_finding_names_the_cause_within_the_run(report):
    text = page(report, "simulate", FOUNDING)
    assert "the simulation, the largest cause of waiting is “soft limit MAXPROC of QOS special”." in text
    assert "This leaves out 11 min waited before the simulation begins." in text


def test_a_sample_does_not_rank_causes_that_are_close(report, tmp_path, monkeypatch):
    """Each day, one job waits an hour for a limit, and another an hour for processors."""
    monkeypatch.setattr("moabsim.causes.JOBS_FOLLOWED", 25)
    day = [("a", 0, 1, "ann"), ("b", 0, 1, "ann"), ("c", 6, 2, "bob"), ("d", 6, 2, "bob")]
    jobs = [
        (f"{id}{n}", n * DAY + at * HOUR, size, HOUR, who) for n in range(20) for id, at, size, who in day
    ]
    text = page(report, "simulate", site(tmp_path / "site", "USERCFG[ann] MAXJOB=1\n", jobs, procs=2))
    assert "largest causes of waiting are " in text


def test_tune_does_not_lead_with_a_lucky_setting(report, tmp_path, monkeypatch):
    """Bob's jobs are the shorter ones, until the days that are held out."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    jobs = [
        (f"{user}{day}", day * DAY, 1, HOUR * (1 + ((user == "ann") == (day < 30))), user)
        for day in range(40)
        for user in ("ann", "bob")
    ]
    sweep = "--vary", "USERCFG[bob].PRIORITY=0,1000", "--workers", "1"
    text = page(report, "tune", site(tmp_path / "site", "", jobs), *sweep)
    assert "PRIORITY=1000, but on the jobs held out it does worse than the policy as it is.</h1>" in text


def test_a_run_in_which_nothing_starts(report, tmp_path):
    text = page(report, "simulate", site(tmp_path / "site", "", [("wide", 0, 9, HOUR, "ann")]))
    assert "<h1>0 of 1 job starts on 1 node (1 processor).</h1>" in text
    assert "never start" in text


def test_a_secret_given_with_set_is_not_mailed(report):
    assert "hunter2" not in page(report, "compare", FOUNDING, "--set-other", "CLIENTCFG[AM:bank] KEY=hunter2")


@pytest.mark.parametrize(("required", "status"), [("max_wait<=1d", 0), ("max_wait<1s", 1)])
def test_tune(report, tmp_path, monkeypatch, required, status):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    sweep = "--vary", "USERCFG[bob].PRIORITY=0,1000", "--require", required, "--workers", "1"
    text = page(report, "tune", daily_race(tmp_path / "race", 40), *sweep, status=status)
    assert "The trade-off" in titles(text) and "Jobs held out" in text
    assert ("<h1>Best of 2 trials: USERCFG[bob].PRIORITY=1000.</h1>" in text) == (status == 0)
    assert ("\nUSERCFG[bob] PRIORITY=1000" in text) == (titles(text) >= RUN_CHARTS) == (status == 0)


@pytest.mark.parametrize("command", ["simulate", "compare"])
@pytest.mark.parametrize(
    ("name", "message"), [("no/such.html", "No such file"), (".", "a folder"), ("new.cfg", "not a report")]
)
def test_a_bad_place_is_refused_before_the_run(tmp_path, command, name, message):
    (tmp_path / "new.cfg").write_text("QUEUETIMEWEIGHT 1\n")
    result = run(command, FOUNDING, "--html", tmp_path / name)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["QUEUETIMEWEIGHT 1\n"]


def test_a_full_disk_leaves_the_old_report(report, monkeypatch):
    def no_room(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    old = page(report, "compare", FOUNDING) and report.read_text()
    monkeypatch.setattr("os.fsync", no_room)
    result = run("simulate", FOUNDING, "--html", report)
    assert (result.exit_code, "No space left" in result.stderr) == (2, True)
    assert [file.read_text() for file in report.parent.iterdir()] == [old]


def test_a_missing_extra_is_told_before_the_run(report, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = run("compare", FOUNDING, "--html", report)
    assert (result.exit_code, result.stdout, report.exists()) == (2, "", False)
    assert 'pip install ".[html]"' in result.stderr


def test_a_page_opens_with_the_change_and_takes_a_title(report, tmp_path):
    race = daily_race(tmp_path / "race", 10)
    assert "<h1>User bob: PRIORITY set to 1,000</h1>" in page(report, "compare", race, *FAVOUR_BOB)
    text = page(report, "compare", race, *FAVOUR_BOB, "--title", "Bob <first>")
    assert (
        text.index("<h1>Bob &lt;first&gt;</h1>")
        < text.index("User bob: PRIORITY")
        < text.index("10 of 20 jobs")
    )
    assert '<td class="number">-30 min</td>' in text


@pytest.mark.parametrize("command", ["simulate", "compare"])
def test_user_names_can_be_hidden(report, tmp_path, command):
    jobs = [(n, 0, 1, HOUR, user) for n, user in enumerate(["o'neil", "ann.lee", "ann"] * 5)]
    folder = site(tmp_path / "ann", "USERCFG[ann] MAXJOB=1\nUSERCFG[absent] MAXJOB=2", jobs, procs=2)
    change = ["--set-other", "USERCFG[DEFAULT] MAXJOB=1"] if command == "compare" else []
    text = page(report, command, folder, *change, "--hide-users")
    assert not re.search(r"(?i)neil|\blee\b|\bann\b|absent", text)
    assert {"U1", "U2", "U3"} <= set(re.findall(r"U\d", text))


def test_the_options_of_a_page_need_one():
    result = run("compare", FOUNDING, "--hide-users")
    assert (result.exit_code, "--hide-users goes with --html" in result.stderr) == (2, True)


def test_jobs_that_no_longer_start_are_the_worst_loss(report, tmp_path):
    jobs = [(n, n * DAY, 1 + 3 * (n < 3), HOUR, "wide" if n < 3 else "slim") for n in range(20)]
    text = page(
        report,
        "compare",
        site(tmp_path / "site", "", jobs, procs=4),
        "--set-other",
        "USERCFG[DEFAULT] MAXPROC=2",
    )
    assert '"finding">Job 0 no longer starts' in text
    assert re.search(r"<span>wide</span>.*\n.*3 jobs no longer start", text)


@pytest.mark.parametrize("days", [0.1, 1, 3, 10, 40, 100, 300, 4000])
def test_every_time_axis_names_its_days(days):
    begin = MONDAY + 5 * HOUR
    axes = Figure().subplots()
    time_axis(axes, Timespan(begin, begin + int(days * DAY), ZoneInfo("Europe/Paris")))
    labels = [label.get_text() for label in axes.get_xticklabels()]
    assert 3 <= len(labels) <= 10
    assert re.search(r"\d+ [A-Z][a-z]{2}$|[A-Z][a-z]{2} 20\d\d", labels[0])


def test_a_user_named_like_a_month_leaves_the_dates_alone(report, tmp_path):
    jobs = [(n, n * DAY, 1, HOUR, user) for n, user in enumerate(["jan", "mon"] * 5)]
    text = page(report, "simulate", site(tmp_path / "site", "", jobs), "--hide-users")
    assert re.search(r"\d Jan<", text) and not re.search(r"\b(jan|mon)\b|\d U\d<", text)


def test_users_who_are_only_on_a_list_are_hidden_too(report, tmp_path):
    lines = (
        "CLASSCFG[c] EXCLUDEUSERLIST=zqout REQUIREDUSERLIST=zqin MAXJOB[USER:zqfew]=1",
        "SRCFG[zqowner-lab] HOSTLIST=n1 DAYS=SAT USERLIST=zqguest OWNER=USER:zqowner",
    )
    folder = site(tmp_path / "site", "", [(1, 0, 1, HOUR, "ann")])
    changes = [word for line in lines for word in ("--set-other", line)]
    assert "zqout" in page(report, "compare", folder, *changes)
    assert (
        re.findall(r"zq(?:out|in|few|owner|guest)", page(report, "compare", folder, *changes, "--hide-users"))
        == []
    )


def test_a_sweep_s_page_names_its_figures_and_what_was_required(report, tmp_path):
    folder = site(tmp_path / "site", "", [(n, 0, 1, HOUR, "ann") for n in range(4)])
    text = page(
        report, "tune", folder, "--vary", "nodes=1,2,4", "--require", "max_wait<=1h", "--workers", "1"
    )
    assert "nodes=2" in text and "Its mean wait is 30 min" in text and "that meet max_wait&lt;=1h" in text
    assert "mean_wait" not in text
