"""Job templates, and credentials from IDCFG's file."""

import pytest

from moabsim.diagnostics import InputError, Loss
from moabsim.policy.admission import entitlements
from moabsim.policy.dialect import MOAB
from moabsim.policy.model import Credentials
from moabsim.policy.model.entitlements import Flag
from moabsim.policy.submission import Submissions
from moabsim.source.loading import load_source
from moabsim.source.origins import ConfigText
from moabsim.source.request import SourceRequest
from moabsim.workload.model import Needs
from tests.policy.support import cited, policy_of
from tests.sim.small import job, nodes, priorities, starts

MATCH = "JOBCFG[set] QOS=given / JOBMATCHCFG[m] JSET=set "


def submitted(text, **asked):
    return Submissions(policy_of(text), 8).of(job("a", **asked))


@pytest.mark.parametrize(("account", "flags"), [("guests", {Flag.PREEMPTEE}), ("lab", set())])
def test_the_manual_s_example(account, flags):
    text = (
        "JOBCFG[g.min] ACCOUNT=guests / JOBCFG[g.set] FLAGS=preemptee / JOBMATCHCFG[g] JMIN=g.min JSET=g.set"
    )
    traits = submitted(text, account=account).traits
    assert entitlements(policy_of(text), Credentials("ann", account=account), traits).flags == flags


@pytest.mark.parametrize(
    ("role", "template", "matches", "misses"),
    [
        ("JMIN", "CLASS=a,b", {"job_class": "b"}, {"job_class": "c"}),
        ("JMAX", "CLASS=a,b", {"job_class": "c"}, {"job_class": "b"}),
        ("JMIN", "TASKS=4 USER=ann", {"procs": 4}, {"procs": 4, "user": "bob"}),
        ("JMAX", "WCLIMIT=1:00:00", {"asks": 60}, {"asks": 61}),
        ("JMIN", "NODES=2", {"procs": 9}, {"procs": 8}),
        ("JMIN", "MEM=100", {"procs": 2, "mem": 200}, {"procs": 2, "mem": 199}),
        ("JMIN", "GRES=gpus:2", {"gres": (("gpus", 2),)}, {}),
        ("JMAX", "GRES=gpus:2", {"gres": (("matlab", 9),)}, {"gres": (("gpus", 3),)}),
        ("JMIN", "RFEATURES=a,b", {"features": ("b", "a")}, {"features": ("a",)}),
        ("JMIN", "ACCOUNT=x / USERCFG[ann] ADEF=x", {}, {"user": "bob"}),
        ("JMIN", "FLAGS=preemptee / USERCFG[ann] JOBFLAGS=PREEMPTEE", {}, {"user": "bob"}),
        (
            "JMIN",
            "CLASS=b / REMAPCLASS batch / CLASSCFG[a] MAX.PROC=1 / CLASSCFG[b] MAX.PROC=9",
            {"procs": 2},
            {},
        ),
    ],
)
def test_which_jobs_match(role, template, matches, misses):
    text = f"{MATCH}{role}=t / JOBCFG[t] {template}"
    assert [submitted(text, **asked).job.qos for asked in (matches, misses)] == ["given", ""]


@pytest.mark.parametrize(("role", "walltimes"), [("JDEF", [600, 3600]), ("JSET", [600, 600])])
def test_a_default_yields_to_the_job_and_a_set_value_does_not(role, walltimes):
    text = f"JOBCFG[t] WCLIMIT=00:10:00 / JOBMATCHCFG[m] {role}=t"
    assert [submitted(text, asks=asks, runs=1).job.walltime for asks in (0, 60)] == walltimes


@pytest.mark.parametrize(("flags", "qos"), [("", "later"), ("FLAGS=BREAK", "given")])
def test_matches_apply_in_order_until_one_breaks(flags, qos):
    assert submitted(f"{MATCH}{flags} / JOBCFG[b] QOS=later / JOBMATCHCFG[n] JSET=b").job.qos == qos


def test_default_gives_to_all_and_a_job_may_select_a_template():
    text = "JOBCFG[DEFAULT] ACCOUNT=x / JOBCFG[a] SELECT=TRUE NODEACCESSPOLICY=SINGLEJOB / JOBCFG[b] QOS=b"
    first, second = (submitted(text, needs=Needs(template=name)).job for name in "ab")
    assert (first.account, first.needs.access, second.account, second.qos) == ("x", "SINGLEJOB", "x", "")


def test_a_template_can_lift_limits_and_add_priority():
    text = "USERCFG[DEFAULT] MAXJOB=1\nJOBCFG[a] TASKS=2\nJOBMATCHCFG[m] JMIN=a JSET=b\n"
    text += "JOBCFG[b] FLAGS=ignpolicies PRIORITY=70"
    jobs = [job("a"), job("b"), job("c", 1, procs=2), job("d", 1, procs=4)]
    assert starts(text, nodes(4), *jobs)[:3] == [0, 121, 1]
    assert priorities(text, nodes(4), *jobs, at=11)["d"] == 80


@pytest.mark.parametrize("test", ["FLAGS=interactive", "ROPSYS=linux", "TASKS=1 NOSUCH=1", "JOBNAME=a"])
def test_a_match_on_what_the_input_lacks_is_left_out_whole(test):
    text = f"{MATCH}JMIN=t / JOBCFG[t] {test}"
    assert submitted(text).job.qos == ""
    assert ("JOBMATCHCFG", 2) in cited(policy_of(text).not_simulated)


def test_a_match_with_an_undefined_template_is_a_warning():
    assert cited(policy_of(f"{MATCH}JMIN=nowhere").warnings) == [("ignored-setting", 2)]


def with_identities(folder, server, more="", settings=()):
    (folder / "ids.dat").write_text(
        "# who\nuser:u1 fstarget=10 maxjob=2,4 qlist=fast\nnonsense\nACCT:chem priority=5\n"
    )
    text = f"IDCFG[m] SERVER={server} REFRESHPERIOD=hour {more}\nUSERCFG[u1] MAXJOB=9 MAXPROC=8\n"
    return ConfigText(str(folder / "moab.cfg"), text, MOAB, settings).read()


@pytest.mark.parametrize("server", ["file://ids.dat", "file:///no/such/folder/ids.dat"])
def test_an_identity_file_is_read_last_but_before_set(tmp_path, server):
    policy = with_identities(tmp_path, server, settings=("ACCOUNTCFG[chem] PRIORITY=6",))
    granted = entitlements(policy, Credentials("u1", account="chem"))
    assert [(each.soft, each.hard, each.span.line) for each in granted.limits] == [(2, 4, 2), (8, 8, 2)]
    assert granted.limits[0].span.file.endswith("ids.dat")
    assert (granted.priorities[2].value, cited(policy.warnings), policy.not_simulated) == (
        6,
        [("syntax-error", 3)],
        (),
    )


@pytest.mark.parametrize(("server", "lost"), [("exec://ids.dat", None), ("file://gone.dat", Loss.STOPS)])
def test_any_other_source_is_not_simulated(tmp_path, server, lost):
    policy = with_identities(tmp_path, server)
    assert [(each.code, each.lost) for each in policy.not_simulated] == [("IDCFG", lost)]
    assert entitlements(policy, Credentials("u1")).limits[0].hard == 9


@pytest.mark.parametrize(
    ("settings", "held"), [((), [False, False]), (("FSPOLICY DEDICATEDPS",), [False, True])]
)
def test_unlisted_credentials_are_blocked_only_under_fairshare(tmp_path, settings, held):
    policy = with_identities(tmp_path, "file://ids.dat", "BLOCKCREDLIST=user", settings)
    assert [entitlements(policy, Credentials(user)).hold is not None for user in ("u1", "u2")] == held


def test_an_identity_file_that_is_not_read_stops_a_run_unless_lenient(tmp_path):
    config = tmp_path / "moab.cfg"
    config.write_text("IDCFG[m] SERVER=file://gone.dat\n")
    with pytest.raises(InputError, match="its file is not read"):
        load_source(SourceRequest(str(config)), needs_jobs=False)
    assert load_source(SourceRequest(str(config), lenient=True), needs_jobs=False).losses
