import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moabsim.catalog import names
from moabsim.diagnostics import Loss
from moabsim.policy import admission
from moabsim.policy.dialect import MAUI, MOAB
from moabsim.policy.model import BackfillPolicy, Credentials, FairshareMetric, NodeAccess
from moabsim.policy.read.loading import dialect_for, read_policy
from moabsim.source.origins import ConfigText
from moabsim.syntax.files import read_text
from tests.policy.support import SMALL, cited, policy_of
from tests.support import SHARED, needs_shared


def weight(policy, component, part):
    return getattr(policy.priority, component).parts[part].weight.value


def test_the_last_value_wins_and_knows_its_line():
    setting = policy_of("QUEUETIMEWEIGHT 2 / QUEUETIMEWEIGHT[0] 3").priority.service.parts["QUEUETIME"].weight
    assert (setting.value, setting.span.line) == (3, 2)


def test_extra_lines_are_read_last():
    policy = ConfigText("a.cfg", "BACKFILLPOLICY NONE", MAUI, (" BACKFILLPOLICY BESTFIT",)).read()
    assert (policy.backfill.value, policy.backfill.span.file) == (BackfillPolicy.BESTFIT, "--set")


def test_the_dialect_goes_by_the_file_name_and_not_its_folder():
    assert [
        dialect_for(*args) for args in [("x/maui.cfg", None), ("maui/moab.cfg", None), ("a", "maui")]
    ] == [
        MAUI,
        MOAB,
        MAUI,
    ]


def test_defaults_differ_by_dialect():
    moab, maui = policy_of(""), policy_of("", MAUI)
    assert (weight(moab, "credential", "QOS"), weight(maui, "credential", "QOS")) == (1, 0)
    assert (moab.poll_interval.value, maui.poll_interval.value) == (30, 60)
    assert moab.not_simulated == moab.assumptions == moab.warnings == ()


@pytest.mark.parametrize(
    "line", ["procweight 5", "  PROCWEIGHT 5", "PROCWEIGHT -1"], ids=["lower case", "indented", "minus one"]
)
def test_maui_ignores_what_moab_reads(line):
    assert weight(policy_of(line), "resource", "PROC") == int(line.split()[1])
    maui = policy_of(line, MAUI)
    assert (weight(maui, "resource", "PROC"), cited(maui.warnings)) == (0, [("ignored-setting", 1)])


@pytest.mark.parametrize(
    "line",
    [
        "PROCWEIGHT 010",
        "FSINTERVAL 12:00",
        "USERCFG[a] MAXWC=72:00:00",
        "USERCFG[a] QLIST=" + "q," * 40,
        "USERCFG[a] QLIST+=q",
        "SRCFG[a] HOSTLIST=n[1-16]",
    ],
)
def test_a_value_that_maui_misreads_draws_a_warning(line):
    assert cited(policy_of(line, MAUI).warnings) == [("misread-value", 1)]
    assert policy_of(line).warnings == ()


def test_keywords_unknown_to_maui_keep_the_default():
    text = "NODEACCESSPOLICY DEDICATED / FSPOLICY dedicatedps%"
    moab, maui = policy_of(text), policy_of(text, MAUI)
    assert (moab.node_access.value, maui.node_access.value) == (NodeAccess.SINGLEJOB, NodeAccess.SHARED)
    assert (moab.fairshare.metric.value, moab.fairshare.relative) == (FairshareMetric.DEDICATEDPS, True)
    assert maui.fairshare.metric.value is None


@pytest.mark.parametrize(
    ("text", "moab", "maui"),
    [
        ("REJECTNEGPRIOJOBS TRUE", (False, False), (True, True)),
        ("ENABLENEGJOBPRIORITY TRUE", (True, True), (True, False)),
    ],
)
def test_negative_priority(text, moab, maui):
    for dialect, expected in ((MOAB, moab), (MAUI, maui)):
        rules = policy_of(text, dialect).priority
        assert (rules.allow_negative.value, rules.reject_negative.value) == expected


def test_named_buckets_come_first_in_moab_and_are_bucket_0_in_maui():
    text = "RESERVATIONDEPTH[big] 4 / RESERVATIONQOSLIST[big] a b"
    assert [(b.name, b.depth.value, b.qos.value) for b in policy_of(text).buckets] == [
        ("big", 4, {"a", "b"}),
        ("0", 1, None),
    ]
    assert [(b.name, b.depth.value) for b in policy_of(text, MAUI).buckets] == [("0", 4)]


@pytest.mark.parametrize(
    ("line", "setting"),
    [
        ("PARCFG[a] MAXJOB=1", "PARCFG"),
        ("NOSUCHTHING 1", "NOSUCHTHING"),
        ("USERCFG[a] MAXJOBS=1", "MAXJOBS"),
        ("SWAPWEIGHT 2", "SWAPWEIGHT"),
        ("QUEUETIMEWEIGHT[east] 2", "QUEUETIMEWEIGHT"),
        ("NODEALLOCATIONPOLICY CONTIGUOUS", "NODEALLOCATIONPOLICY"),
        ("QOSCFG[DEFAULT] QFLAGS=NOBF,NTR", "QFLAGS"),
        ("NODECFG[a] PRIORITYF='__import__(1)'", "PRIORITYF"),
        ("NODECFG[a] TRIGGER=AType=exec", "TRIGGER"),
        ("SRCFG[a] HOSTLIST=ALL PERIOD=MONTH STARTTIME=1", "PERIOD"),
        ("SRCFG[a] HOSTLIST=ALL FLAGS=SPACEFLEX", "FLAGS"),
        ("USERCFG[a] MAXJOB=<%= @jobs %>", "MAXJOB"),
    ],
)
def test_what_is_not_read_is_listed_with_its_line(line, setting):
    assert cited(policy_of(f"LOGLEVEL 3 / {line}").not_simulated) == [(setting, 2)]


def test_settings_that_do_nothing_are_not_listed():
    text = "DEFERTIME 0 / SWAPWEIGHT 0 / SCHEDCFG[m] MODE=NORMAL / SRCFG[a] DISABLE=TRUE TPN=2"
    assert policy_of(text).not_simulated == ()


def test_no_message_repeats_a_value():
    text = (
        "CLIENTCFG[a] KEY=hunter2 / USERCFG[a] MAXJOB=hunter2 TOKEN=hunter2 hunter2 / BACKFILLPOLICY hunter2"
    )
    policy = policy_of(text)
    messages = [notice.message for notice in policy.not_simulated + policy.warnings]
    assert len(messages) == 4
    assert "hunter2" not in " ".join(messages).lower()


def test_assumptions_are_those_that_the_file_rests_on():
    text = "QOSCFG[a] PRIORITY=5 / SPVIOLATIONWEIGHT -9 / FSINTERVAL 30:00"
    assert sorted(cited(policy_of(text).assumptions)) == [
        ("credential-weight-default", 1),
        ("open-qos", 1),
        ("penalty-on-waiting-jobs", 2),
        ("two-field-duration", 3),
    ]
    assert policy_of(text, MAUI).assumptions == ()
    assert policy_of("QOSCFG[a] PRIORITY=5 / QOSWEIGHT 1 / SYSCFG QLIST=a").assumptions == ()


VALUES = st.sampled_from(
    ["", "0", "-1", "7", "4,8", "1:00", "9" * 40, "1e999", "a^", "!b*", "n[", "TRUE", "٣", "x:y"]
)
PARENTS = ["USERCFG", "QOSCFG", "CLASSCFG", "SYSCFG", "SRCFG", "NODECFG"]
PAIRS = [(parent, name) for parent in PARENTS for name in names.attributes(parent)]
LINES = st.one_of(
    st.builds("{} {}".format, st.sampled_from(sorted(names.parameters())), VALUES),
    st.builds(lambda pair, value: f"{pair[0]}[a] {pair[1]}={value}", st.sampled_from(PAIRS), VALUES),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(LINES, min_size=20, max_size=60), st.sampled_from([MOAB, MAUI]))
def test_any_lines_give_a_policy_that_pickles_and_admits_alike(lines, dialect):
    policy = read_policy("\n".join(lines), "test.cfg", dialect)
    copy, job = pickle.loads(pickle.dumps(policy)), Credentials(*"aaaaa")
    assert admission.route(copy, job, SMALL) == admission.route(policy, job, SMALL)
    assert admission.entitlements(copy, job) == admission.entitlements(policy, job)


@needs_shared
def test_a_real_site_has_a_short_list_and_no_warning():
    policy = read_policy(read_text(str(SHARED / "configs/sites/moab-dccn.cfg")), "moab.cfg", MOAB)
    assert (len(policy.not_simulated), policy.warnings, len(policy.standing)) == (5, (), 4)


@pytest.mark.parametrize("text", ["hunter2Xy9q", "USERCFG[ann] hunter2Xy9q=1"])
def test_an_unknown_name_that_may_be_a_password_is_masked(text):
    (notice,) = policy_of(text).not_simulated
    assert "hunter" not in f"{notice.code} {notice.message}".lower()


def test_a_value_from_a_template_counts_as_lost():
    (notice,) = policy_of("FSDEPTH <%= @depth %>").not_simulated
    assert notice.lost is Loss.TOLERATED


@pytest.mark.parametrize(
    ("text", "least", "most", "warnings"),
    [
        ("", 0, 30, []),
        ("RMPOLLINTERVAL 45", 0, 45, []),
        ("RMPOLLINTERVAL 10,00:02:00", 10, 120, []),
        ("RMPOLLINTERVAL 10,60\nRMPOLLINTERVAL 90", 0, 90, []),
        ("RMPOLLINTERVAL 10,60\nRMPOLLINTERVAL 20,soon", 10, 60, ["unreadable-value"]),
        ("RMPOLLINTERVAL soon,60", 0, 60, ["misread-value"]),
        ("RMPOLLINTERVAL 90,60", 60, 60, ["misread-value"]),
    ],
)
def test_the_poll_interval_has_a_least_and_a_most(text, least, most, warnings):
    policy = read_policy(text, "moab.cfg", MOAB)
    assert (policy.min_poll_interval.value, policy.poll_interval.value) == (least, most)
    assert [warning.code for warning in policy.warnings] == warnings


@pytest.mark.parametrize("dialect", [MOAB, MAUI])
def test_the_job_aggregation_time_is_read(dialect):
    policy = read_policy("JOBAGGREGATIONTIME 00:00:04", "moab.cfg", dialect)
    assert (policy.job_aggregation_time.value, policy.not_simulated) == (4, ())
    assert read_policy("", "moab.cfg", dialect).job_aggregation_time.value == 0
