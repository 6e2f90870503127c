"""`moabsim show`."""

import json

import pytest

from tests.cli.running import document, prose, run
from tests.compare.support import site
from tests.support import FIXTURES

POLICY = """SERVICEWEIGHT 2
QUEUETIMEWEIGHT 10
CREDWEIGHT 3
QOSWEIGHT 5
USERCFG[DEFAULT] MAXJOB=4,8 QDEF=normal
USERCFG[ann] MAXJOB=20 QLIST=burst
QOSCFG[burst] PRIORITY=100 OMAXJOB=50 QTWEIGHT=1
CLASSCFG[short] MAX.WCLIMIT=01:00:00
SRCFG[day] DAYS=MON,FRI STARTTIME=09:00:00 ENDTIME=1:02:00:00 TASKCOUNT=2 CLASSLIST=short
DISKWEIGHT 10
"""
DAY, HOUR = 86400, 3600


@pytest.fixture
def config(tmp_path):
    (tmp_path / "moab.cfg").write_text(POLICY)
    return tmp_path / "moab.cfg"


def terms(shown):
    return {term["name"]: term for group in shown["priority"] for term in group["terms"]}


def limits(shown):
    return [
        (each["setting"], each["on"][0]["name"], each["soft"], each["hard"], each["line"])
        for each in shown["limits"]
    ]


def test_the_whole_policy_has_its_weights_multiplied_out_and_each_limit_once(config):
    shown = document("show", config)
    assert (terms(shown)["queuetime"]["weight"], terms(shown)["qos"]["weight"]) == (20, 15)
    assert [place["line"] for place in terms(shown)["qos"]["set_at"]] == [3, 4]
    assert limits(shown) == [
        ("MAXJOB", "DEFAULT", 4, 8, 5),
        ("MAXJOB", "ann", 20, 20, 6),
        ("OMAXJOB", "burst", 50, 50, 7),
    ]
    assert [(each["setting"], each["most"]) for each in shown["job_limits"]] == [("MAX.WCLIMIT", HOUR)]
    assert [(each["setting"], each["line"]) for each in shown["not_simulated"]] == [("DISKWEIGHT", 10)]


def test_a_user_with_no_line_gets_the_limits_and_the_qos_of_default(config):
    shown = document("show", config, "--user", "bob")
    assert shown["credentials"]["qos"] == "normal"
    assert limits(shown) == [("MAXJOB", "bob", 4, 8, 5)]
    assert shown["job_limits"] == []


def test_a_qos_brings_its_override_its_priority_and_its_own_weight(config):
    shown = document("show", config, "--user", "ann", "--qos", "burst")
    assert {(name, hard) for name, _, _, hard, _ in limits(shown)} == {("OMAXJOB", 50)}
    assert terms(shown)["queuetime"]["weight"] == 22
    assert (terms(shown)["qos"]["weight"], terms(shown)["qos"]["value"]) == (15, 100)


def test_a_forbidden_qos_is_refused_by_moab_and_replaced_by_maui(config):
    refused = run("show", config, "--user", "bob", "--qos", "burst", "--format", "json")
    assert refused.exit_code == 1
    assert "may not use QOS burst" in json.loads(refused.stdout)["refusal"]["message"]
    assert "get normal instead" in prose(
        "show", config, "--user", "bob", "--qos", "burst", "--dialect", "maui"
    )


def test_the_week_lists_each_window_and_whether_the_jobs_get_in(config):
    (reservation,) = document("show", config, "--class", "short")["reservations"]
    assert reservation["windows"] == [
        {"start": day * DAY + 9 * HOUR, "end": (day + 1) * DAY + 2 * HOUR} for day in (1, 5)
    ]
    assert reservation["admitted"] == "yes"
    assert document("show", config, "--class", "long")["reservations"][0]["admitted"] == "no"
    assert "Mon Fri, 09:00 to 02:00 the next day" in prose("show", config)


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ("PERIOD=INFINITY", "when always holds all nodes admits nobody"),
        ("MAXTIME=00:30:00", "when always holds all nodes admits an overlap of at most 30 min"),
        (
            "STARTTIME=20:00:00 USERLIST=!bob",
            "every day, 20:00 to 24:00 holds all nodes admits any job; never",
        ),
        ("PERIOD=WEEK STARTTIME=5:18:00:00 ENDTIME=7:06:00:00", "Fri, 18:00 to 06:00, 2 days later"),
    ],
)
def test_reservations_in_words(config, attributes, words):
    assert words in prose("show", config, "--set", f"SRCFG[more] HOSTLIST=ALL {attributes}")


def test_caps_are_shown_where_they_act(config):
    text = prose(
        "show", config, "--user", "ann", "--qos", "burst", "--set", "QOSCAP 40", "--set", "CREDCAP 150"
    )
    assert "qos 15 the QOS's PRIORITY 40 600" in text
    assert "The points of qos stop at 450 (--set:2)" in text


def test_it_agrees_with_the_priority_that_explain_gives():
    scenario = FIXTURES / "soft-violation.toml"
    shown = terms(document("show", scenario, "--qos", "special"))
    values = {"queuetime": 10, "spviolation": 1, "qos": shown["qos"]["value"]}
    job = next(job for job in document("explain", scenario)["jobs"] if job["id"] == "A")
    assert {name: term["weight"] * values[name] for name, term in shown.items()} == job["terms"]


def test_a_missing_file_is_an_error_that_names_it(tmp_path):
    result = run("show", tmp_path / "none.cfg")
    assert result.exit_code == 2
    assert "none.cfg" in result.stderr


@pytest.mark.parametrize("output_format", ["text", "json"])
def test_no_secret_is_shown(config, output_format):
    config.write_text(
        "CLIENTCFG[a] KEY=hunter1\n#INCLUDE https://ann:hunter2@host/site.cfg\n"
        "SRCFG[a] HOSTLIST=ftp://ann:hunter3@host USERLIST=ann,KEY=hunter4"
    )
    shown = prose("show", config, "--format", output_format, "--lenient")
    assert shown.count("*******") >= 3
    assert "hunter" not in shown


def test_access_lists_and_who_is_granted_each_qos(config):
    text = prose("show", config, "--set", "GROUPCFG[weather] QLIST=burst PLIST=west")
    assert "group weather PLIST west may run in these partitions --set:1" in text
    assert "burst: user ann and group weather normal: user DEFAULT" in text


def test_amounts_are_in_units_that_people_use(config):
    text = prose("show", config, "--set", "USERCFG[bob] MAXPS=57024000 MAXMEM=1126400", "--user", "bob")
    assert "15,840 processor-hours" in text
    assert "1,100 GB" in text


def test_nodes_with_one_value_share_a_row(config):
    config.write_text("".join(f"NODECFG[n{number:02}] PARTITION=west\n" for number in (1, 2, 3, 7)))
    assert "PARTITION west n[01-03,07]" in prose("show", config)
    shown = document("show", config)["settings"]
    assert [(each["name"], each["line"]) for each in shown if each["kind"] == "node"][-1] == ("n07", 4)


def test_the_share_tree_is_drawn_with_shares_and_usage(tmp_path):
    tree = "FSTREE[root] SHARES=1 MEMBERLIST=chem,phys\nFSTREE[chem] SHARES=20 MEMBERLIST=user:ann MAXJOB=3\n"
    tree += "FSTREE[phys] SHARES=80 MEMBERLIST=user:bob\nFSPOLICY DEDICATEDPS\nFSACCOUNTWEIGHT 1\n"
    jobs = [("a", 0, 3, HOUR, "ann"), ("b", 0, 1, HOUR, "bob"), ("c", 2 * HOUR, 1, HOUR, "bob")]
    folder = site(tmp_path, tree, jobs, procs=4)
    text = prose("show", folder, "--jobs", folder / "jobs.csv")
    assert "|- chem account 20 20.0% 75.0% MAXJOB 3" in text
    assert "`- phys account 80 80.0% 25.0%" in text
    assert "chem" not in prose("show", folder, "--user", "bob")


def test_usage_stands_beside_each_target(tmp_path):
    jobs = [("a", 0, 3, HOUR, "ann"), ("b", 0, 1, HOUR, "bob"), ("c", 2 * HOUR, 1, HOUR, "bob")]
    folder = site(
        tmp_path, "FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 1\nUSERCFG[DEFAULT] FSTARGET=50", jobs, procs=4
    )
    usage = document("show", folder, "--jobs", folder / "jobs.csv")["usage"]
    assert [(each["name"], each["target"], each["usage"]) for each in usage] == [
        ("ann", 0.5, 0.75),
        ("bob", 0.5, 0.25),
    ]


def test_queues_are_shown_and_compared(config, tmp_path):
    lines = [
        "create queue q",
        "set queue q queue_type = Execution",
        "set queue q resources_max.walltime = 00:20:00",
    ]
    old, new = tmp_path / "old.txt", tmp_path / "new.txt"
    old.write_text("\n".join([*lines, "set queue q enabled = True", "set queue q started = True"]))
    new.write_text(old.read_text().replace("00:20", "00:30").replace("started = True", "started = False"))
    assert f"resources_max.walltime class q 20 min is refused {old}:3" in prose(
        "show", config, "--queues", old, "--class", "q"
    )
    changes = document("compare", config, "--queues", old, "--queues-other", new)["changes"]
    assert [each["message"] for each in changes] == [
        "class q: resources_max.walltime 20 min to 30 min",
        "class q: DEFAULT.WCLIMIT 20 min to 30 min",
        "queue q: started TRUE to FALSE",
    ]
    stopped = run("show", config, "--queues", new, "--class", "q")
    assert (
        stopped.exit_code,
        "They never start: queue q is not started" in " ".join(stopped.stdout.split()),
    ) == (1, True)
    assert "Torque has no queue x" in run("show", config, "--queues", new, "--class", "x").stdout


def test_usage_as_mdiag_reports_it_is_set_against_the_targets(tmp_path):
    policy = "FSPOLICY DEDICATEDPS\nFSDEPTH 2\nFSDECAY 0.5\nFSINTERVAL 12:00:00\nUSERCFG[ada] FSTARGET=10"
    (tmp_path / "moab.cfg").write_text(policy)
    (tmp_path / "mdiag.txt").write_text(
        "FairShare Information\n"
        "Depth: 2 intervals   Interval Length: 12:00:00   Decay Rate: 0.50\n"
        "FS Policy: DEDICATEDPS\n"
        "FSInterval        %     Target       0       1\n"
        "FSWeight       ------- -------  1.0000  0.5000\n"
        "TotalUsage      100.00 -------   100.0   200.0\n"
        "USER\n-------------\n"
        "ada*             40.00  10.00    60.00   20.00\n"
    )
    jobs = "--jobs", tmp_path / "mdiag.txt", "--jobs", FIXTURES / "site/qstat.txt"
    (ada,) = document("show", tmp_path / "moab.cfg", *jobs)["usage"]
    assert (ada["name"], ada["target"], ada["usage"]) == ("ada", 0.1, pytest.approx(0.4))
