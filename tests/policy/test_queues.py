"""Torque's queues: both forms of file, and what they do to jobs."""

import pytest

from moabsim.diagnostics import InputError
from moabsim.policy.dialect import MOAB
from moabsim.policy.model import Kind, config_of
from moabsim.policy.read.builder import build_policy
from moabsim.policy.read.loading import read_document
from moabsim.policy.torque.reading import parse_queues, read_queues
from moabsim.sim.options import Options
from moabsim.sim.simulation import Simulation
from moabsim.workload.model import Cluster, Job, Workload
from moabsim.workload.typed_job import typed_job
from tests.policy.support import cited
from tests.policy.test_builder import SHARED, needs_shared
from tests.sim.small import MONDAY, job, minutes, nodes

HOUR = 3600


def queue(name, *settings):
    """An open queue."""
    lines = ("enabled = True", "started = True", *settings)
    return f"create queue {name}\n" + "".join(f"set queue {name} {line}\n" for line in lines)


def queues_of(text):
    return parse_queues({"qmgr.txt": text}, "qmgr.txt")


def policy_with(text, config=""):
    return build_policy(
        read_document(f"RMPOLLINTERVAL 60\n{config}", "moab.cfg", MOAB), MOAB, queues_of(text)
    )


def outcomes(text, *jobs, config="", cluster=None, logged=False):
    workload = Workload(jobs, from_scheduler=logged)
    cluster = Cluster(tuple(cluster or nodes(8, 8)))
    return Simulation(policy_with(text, config), cluster, workload, Options(on_grid=True)).run().outcomes


def fates(*case, **more):
    """Each job's start, or else whether it is refused."""
    return [
        minutes(each.start) if each.start else "refused" if each.rejected else "waits"
        for each in outcomes(*case, **more)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "# a\ncreate queue q\nset queue q resources_max.walltime = 02:00:00\nset queue q enabled = True\n",
        "\ufeffcreate queue q\r\nset queue q Resources_Max.Walltime=7200 # 2h\r\ns q q enabled=t\r\n",
        "[root@head ~]# qmgr -c 'p s'\nc q q enabled=true,resources_max.walltime=2:00:00\n[root@head ~]#\n",
        'qmgr -c "c q q"\nqmgr -c "s q q enabled=1"\nqmgr -c \'s q q resources_max.walltime = 120:00\'',
        "Max open servers: 4\nQmgr: p s\nc q q enabled=y\ns q q resources_max.walltime=7200\ncreate node n1",
        "Queue: q\n    total_jobs = 3\n    resources_max.walltime = 02:00:00\n    enabled = True\n",
        "<queue><name>q</name><attributes><enabled>1</enabled>\n"
        "<resources_max><walltime>7200</walltime></resources_max></attributes></queue>",
    ],
)
def test_every_way_of_saving_a_queue_reads_alike(text):
    queues = queues_of(text)
    (bound,) = queues.by_name["q"].as_class.bounds.values()
    assert (bound.most, queues.by_name["q"].enabled.value, queues.not_simulated) == (2 * HOUR, True, ())
    assert "walltime" in text.split("\n")[bound.span.line - 1].lower()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("USERCFG[ann] MAXJOB=4", "not a command of qmgr"),
        ("set queue q enabled", "sets nothing"),
        ("set queue q enabled =", "sets nothing"),
        ("set queue other enabled = True", "has not been created"),
        ("set queue q enabled = perhaps", "neither True nor False"),
        ("set queue q queue_type = Fast", "neither Execution nor Route"),
        ("set queue q resources_max.walltime = long", "not a duration"),
        ("set queue q max_running = -3", "negative"),
    ],
)
def test_a_malformed_line_is_an_error_at_that_line(line, message):
    with pytest.raises(InputError, match=f"qmgr.txt:2: .*{message}"):
        queues_of(f"create queue q\n{line}\n")


@pytest.mark.parametrize("text", ["", "set server default_queue = q", "<queue><name>", "<nodes/>"])
def test_a_file_with_no_queue_is_an_error(text):
    with pytest.raises(InputError, match=r"qmgr\.txt"):
        queues_of(text)


def test_what_is_not_followed_is_listed_and_the_rest_is_passed_over():
    text = queue("q", "resources_max.cput = 1:00:00", "max_group_run = 2", "kill_delay = 5")
    policy = policy_with(text + "set server max_slot_limit = 4\nset server mail_from = adm")
    assert cited(policy.not_simulated) == [("resources_max.cput", 4), ("max_slot_limit", 7)]
    assert cited(policy.warnings) == [("ignored-setting", 5)]


def test_bounds_refuse_a_job_and_a_queue_s_maximum_replaces_the_server_s():
    text = queue("a", "resources_min.procct = 2") + queue("b", "resources_max.walltime = 10:00:00")
    text += "set server resources_max.walltime = 1:00:00\nset server resources_max.nodect = 1"
    jobs = [
        job("fits", procs=2, job_class="a"),
        job("small", job_class="a"),
        job("long", procs=2, asks=61, job_class="a"),
        job("longer", asks=600, job_class="b"),
        job("wide", procs=2, ppn=1, job_class="b"),
        job("lost", job_class="c"),
    ]
    assert fates(text, *jobs) == [0, "refused", "refused", 0, "refused", "refused"]
    assert str(outcomes(text, jobs[2])[0].reason.span) == "qmgr.txt:9"


@pytest.mark.parametrize("first", range(4))
def test_a_missing_walltime_is_the_first_of_two_defaults_and_two_maxima(first):
    lines = [
        f"set {holder} resources_{kind}.walltime = {hours}:00:00\n"
        for hours, (kind, holder) in enumerate(
            [("default", "queue q"), ("default", "server"), ("max", "queue q"), ("max", "server")], 1
        )
    ]
    (outcome,) = outcomes(queue("q") + "".join(lines[first:]), job("a", asks=0, runs=5, job_class="q"))
    assert outcome.walltime == (first + 1) * HOUR


def test_a_job_with_no_queue_gets_the_default_if_the_server_is_known():
    nameless = job("a", job_class="")
    assert outcomes(queue("q") + "set server default_queue = q", nameless)[0].credentials.job_class == "q"
    assert fates(queue("q") + "set server scheduling = True", nameless) == ["refused"]
    assert fates(queue("q"), nameless) == [0]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (["acl_users = ann"], [0, 0, 0]),
        (["acl_user_enable = True", "acl_users = ann@head", "acl_users += bob"], [0, 0, "refused"]),
        (["acl_user_enable = True", "acl_users = -ann", "acl_users += *"], ["refused", 0, 0]),
        (
            ["acl_user_enable=1", "acl_users=ann,bob", "acl_group_enable=1", "acl_groups=b,c"],
            ["refused", 0, "refused"],
        ),
        (
            ["acl_user_enable=1", "acl_users=ann", "acl_group_enable=1", "acl_groups=c", "acl_logic_or=1"],
            [0, "refused", 0],
        ),
    ],
)
def test_access_lists(settings, expected):
    jobs = [job(user, user=user, group=user[0]) for user in ("ann", "bob", "cy")]
    assert fates(queue("batch", *settings), *jobs) == expected


ROUTED = (
    queue("in", "queue_type = Route", "route_destinations = gone", "route_destinations += short,long")
    + queue("short", "resources_max.walltime = 1:00:00", "from_route_only = True", "max_user_queuable = 1")
    + queue("long", "resources_max.walltime = 5:00:00")
)


def test_a_routed_job_goes_to_the_first_destination_that_takes_it():
    jobs = [job(str(asks), asks=asks, job_class="in") for asks in (60, 61, 301)]
    first, second, third = outcomes(ROUTED, *jobs)
    assert (first.credentials.job_class, second.credentials.job_class, third.rejected) == (
        "short",
        "long",
        True,
    )
    assert "queue long has resources_max.walltime = 05:00:00" in third.reason.message
    assert fates(ROUTED, job("direct", job_class="short")) == ["refused"]


def test_routes_that_go_round_refuse_the_job():
    text = "".join(queue(a, "queue_type = Route", f"route_destinations = {b}") for a, b in ("ab", "ba"))
    assert fates(text, job("a", job_class="a")) == ["refused"]


def test_a_full_queue_refuses_a_job_but_a_routed_one_waits():
    assert fates(queue("batch", "max_queuable = 1"), job("a"), job("b", user="bob")) == [0, "refused"]
    text = ROUTED.replace("short,long", "short")
    jobs = [
        job(name, user=user, job_class="in") for name, user in zip("abc", ["ann", "ann", "bob"], strict=True)
    ]
    assert fates(text, *jobs) == [0, 60, 0]


def test_a_closed_queue_stops_new_jobs_but_none_that_the_input_shows_to_have_run():
    text = queue("shut", "enabled = False", "from_route_only = True") + queue("still", "started = False")
    new = [job(name, job_class=name) for name in ("shut", "still", "gone")]
    ran = [job(name, job_class=name, recorded_start=MONDAY) for name in ("shut", "still", "gone")]
    assert fates(text, *new) == ["refused", "waits", "refused"]
    assert fates(text, *new, logged=True) == [0, "waits", 0]
    assert fates(text, *ran) == [0, 0, 0]


@pytest.mark.parametrize(
    ("setting", "config", "expected"),
    [
        ("max_running = 2", "", [0, 0, 60]),
        ("max_running = 0", "", [0, 0, 0]),
        ("max_user_run = 1", "", [0, 60, 0]),
        ("max_running = 2", "CLASSCFG[batch] MAXJOB=1", [0, 60, 120]),
        ("max_running = 2", "CLASSCFG[batch] MAXJOB=5", [0, 0, 60]),
    ],
)
def test_limits_on_running_jobs(setting, config, expected):
    assert fates(queue("batch", setting), job("a"), job("b"), job("c", user="bob"), config=config) == expected


@pytest.mark.parametrize(
    ("config", "expected"), [("", 50), ("CLASSCFG[DEFAULT] PRIORITY=1", 50), ("CLASSCFG[q] PRIORITY=7", 7)]
)
def test_a_queue_s_priority_counts_unless_the_class_has_its_own(config, expected):
    policy = policy_with(queue("q", "Priority = 50"), config)
    assert config_of(policy, (Kind.CLASS, "q")).priority.value == expected


@pytest.mark.parametrize(
    ("settings", "second"),
    [
        (["acl_hosts = n1.example.org"], 60),
        (["acl_hosts = n1", "acl_host_enable = True"], 0),
        (["resources_default.neednodes = fast"], 60),
    ],
)
def test_a_queue_can_confine_its_jobs_to_some_nodes(settings, second):
    cluster = [*nodes(1, features=("fast",)), *nodes(1, 1)[1:]]
    assert fates(queue("batch", *settings), job("a"), job("b"), cluster=cluster) == [0, second]


def test_default_memory_is_for_the_whole_job():
    text = queue("batch", "resources_default.mem = 3gb")
    assert fates(text, job("a", procs=2), job("b"), job("c", mem=1024), cluster=nodes(8, mem=4096)) == [
        0,
        60,
        0,
    ]


@needs_shared
def test_both_real_sites_are_read_whole():
    fzu = read_queues(str(SHARED / "workloads/torque/qmgr/fzu-print-server.txt"))
    assert (len(fzu.by_name), fzu.default.value, fzu.not_simulated) == (17, "batch", ())
    assert [rule.hard for rule in fzu.by_name["gridatlas"].as_class.limits.values()] == [1200]
    gorgon = read_queues(str(SHARED / "workloads/torque/qmgr/g0rg0n-queues"))
    walltime = gorgon.by_name["batch"].as_class.default_walltime
    assert (len(gorgon.by_name), walltime.value, walltime.span.line, gorgon.not_simulated) == (
        4,
        72 * HOUR,
        14,
        (),
    )
    assert gorgon.by_name["bigtmp"].destinations.value == ("batch",)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_output_saved_on_windows_is_read(tmp_path, encoding):
    (tmp_path / "qmgr.txt").write_text(queue("q"), encoding, newline="\r\n")
    assert read_queues(str(tmp_path / "qmgr.txt")).by_name["q"].started.span.line == 3


def test_the_server_s_own_folder_gives_its_default_queue_too(tmp_path):
    (tmp_path / "queues").mkdir()
    (tmp_path / "queues/q").write_text("<queue><name>q</name></queue>")
    (tmp_path / "serverdb").write_text(
        "<server_db><attributes><default_queue>q</default_queue></attributes></server_db>"
    )
    assert read_queues(str(tmp_path)).default.value == "q"


def test_a_plus_joins_the_hosts_of_a_queue():
    jobs = [job(name, procs=8, job_class="q") for name in "abc"]
    assert fates(queue("q", "acl_hosts = n1+n3"), *jobs, cluster=nodes(8, 8, 8)) == [0, 0, 60]


def test_a_list_is_added_to_and_taken_from_by_whole_names():
    edits = ("acl_users = ann,anna", "acl_users += bob", "acl_users += anna", "acl_users -= ann")
    read = queues_of(queue("q", "acl_user_enable = True", *edits))
    assert read.by_name["q"].access[Kind.USER].value == ("bob", "anna")


def test_a_route_of_too_many_queues_is_refused():
    chain = "".join(
        queue(f"q{n}", "queue_type = Route", f"route_destinations = q{n + 1}") for n in range(500)
    )
    with pytest.raises(InputError, match="limit of 100 queues"):
        outcomes(chain, job("a", job_class="q0"))


def test_only_a_routing_queues_own_default_walltime_goes_with_the_job():
    def ends(*settings):
        text = queue("in", "queue_type = Route", "route_destinations = q", *settings)
        text += (
            queue("q", "resources_default.walltime = 1:00:00") + "set server resources_default.walltime = 60"
        )
        unlimited = Job("a", MONDAY, 1, 0, 9 * HOUR, job_class="in")
        return minutes(outcomes(text, unlimited, config="JOBMAXOVERRUN 0")[0].end)

    assert ends("resources_default.walltime = 2:00:00") - ends("resources_max.walltime = 3:00:00") == 60
    assert ends() == ends("resources_max.walltime = 3:00:00")


def test_a_job_in_parts_is_routed_by_the_nodes_of_all_its_parts():
    text = queue("in", "queue_type = Route", "route_destinations = two,any")
    text += queue("two", "resources_max.nodect = 2") + queue("any")
    parts = typed_job("class=in walltime=1h nodes=1:ppn=1+2:ppn=2", submit=MONDAY)
    assert outcomes(text, parts, cluster=nodes(8, 8, 8))[0].credentials.job_class == "any"
