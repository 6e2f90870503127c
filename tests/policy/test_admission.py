import pytest

from moabsim.policy.admission import routes_by_size
from moabsim.policy.dialect import MAUI, MOAB
from moabsim.policy.model import NodeAccess, PreemptPolicy, TargetKind
from moabsim.policy.model.entitlements import Flag, JobSize, Refusal, broken_bound
from moabsim.policy.slurm.names import slurm_name
from tests.policy.support import entitled, policy_of, routed


def limits(text, dialect=MOAB, **names):
    return [
        (limit.name, "+".join(name for _, name in limit.scope), limit.soft, limit.hard)
        for limit in entitled(text, dialect, **names).limits
    ]


@pytest.mark.parametrize(
    ("text", "asked", "moab", "maui"),
    [
        ("QOSCFG[a] PRIORITY=1", "a", "a", ""),
        ("SYSCFG QLIST=a", "b", None, ""),
        ("SYSCFG QLIST=a", "", "", ""),
        ("USERCFG[ann] QLIST=a / CLASSCFG[c] QLIST=b", "b", "b", "b"),
        ("USERCFG[DEFAULT] QLIST=a / USERCFG[ann] QLIST=b", "a", None, ""),
        ("USERCFG[DEFAULT] QDEF=a / CLASSCFG[c] QDEF=b", "", "a", "a"),
        ("USERCFG[ann] QDEF=a / CLASSCFG[c] QDEF=b QLIST=b^", "", "b", "b"),
        ("USERCFG[ann] QLIST=a / CLASSCFG[c] QLIST=b^ QDEF=b", "a", None, "a"),
        ("USERCFG[ann] QLIST=a,b& / CLASSCFG[c] QLIST=b,c& / SYSCFG QLIST=a", "a", None, "b"),
        ("QOSCFG[a] MEMBERULIST=ann", "a", "a", ""),
        ("QOSCFG[a] MEMBERULIST=bob", "a", None, ""),
        ("USERCFG[ann] QLIST=a / USERCFG[ann] QLIST+=b", "a", "a", ""),
    ],
)
def test_which_qos_a_job_gets(text, asked, moab, maui):
    results = [routed(text, dialect, qos=asked, job_class="c") for dialect in (MOAB, MAUI)]
    assert [None if isinstance(result, Refusal) else result.qos for result in results] == [moab, maui]


def test_a_job_with_no_user_gets_the_default_users_grants():
    job = routed("USERCFG[DEFAULT] QLIST=a", user="", qos="a")
    assert (job.user, job.qos) == ("", "a")


REMAP = (
    "REMAPCLASS batch / REMAPCLASSLIST dev,capacity / CLASSCFG[dev] MAX.NODE=12 MAX.WCLIMIT=4:00:00"
    " / CLASSCFG[capacity] MAX.WCLIMIT=48:00:00"
)


@pytest.mark.parametrize(
    ("nodes", "hours", "expected"), [(12, 4, "dev"), (13, 4, "capacity"), (1, 5, "capacity")]
)
def test_a_job_is_remapped_by_its_size(nodes, hours, expected):
    assert routed(REMAP, size=JobSize(nodes, nodes, hours * 3600), job_class="batch").job_class == expected


def test_a_job_that_no_class_takes_is_refused():
    assert routed(REMAP, size=JobSize(1, 1, 49 * 3600), job_class="batch").span.line == 2
    assert routes_by_size(policy_of(REMAP))
    assert not routes_by_size(policy_of(REMAP, MAUI))


def test_default_class_and_account():
    job = routed("USERCFG[DEFAULT] CDEF=c / CLASSCFG[c] ADEF=lab")
    assert (job.job_class, job.account) == ("c", "lab")


@pytest.mark.parametrize(
    "text",
    [
        "ACCOUNTCFG[lab] MEMBERULIST=bob",
        "ENFORCEACCOUNTACCESS TRUE / USERCFG[bob] ALIST=lab",
        "CLASSCFG[c] REQUIREDUSERLIST=bob",
        "CLASSCFG[c] EXCLUDEUSERLIST=ann",
    ],
)
def test_access_lists_shut_others_out(text):
    assert routed(text, account="lab", job_class="c").span.line == 1
    assert routed(text, user="bob", account="lab", job_class="c").user == "bob"


@pytest.mark.parametrize(
    ("own", "expected"),
    [("PRIORITY=1", [(2, 4)]), ("MAXJOB=9", [(9, 9)]), ("MAXJOB=9,0", [(2, 4)]), ("MAXJOB=-1", [])],
)
def test_a_credentials_own_limit_beats_the_default(own, expected):
    assert [limit[2:] for limit in limits(f"USERCFG[DEFAULT] MAXJOB=2,4 / USERCFG[ann] {own}")] == expected


def test_an_override_replaces_the_limit_of_every_credential():
    found = limits("USERCFG[ann] MAXJOB=2 MAXPROC=3 / QOSCFG[q] MAXJOB=5 OMAXJOB=9", qos="q")
    assert found == [("OMAXJOB", "ann", 9, 9), ("MAXPROC", "ann", 3, 3), ("OMAXJOB", "q", 9, 9)]


def test_an_exemption_is_for_the_user_in_moab_and_for_all_in_maui():
    text = "USERCFG[ann] MAXJOB=2 / GROUPCFG[g] MAXJOB=3 / QOSCFG[q] QFLAGS=IGNJOBPERUSER"
    assert limits(text, group="g", qos="q") == [("MAXJOB", "g", 3, 3)]
    assert limits(text, MAUI, group="g", qos="q") == []


def test_two_dimensional_and_system_limits():
    text = "CLASSCFG[c] MAXJOB[USER]=2 MAXPROC[USER]=4 MAXPROC[USER:ann]=8 / SYSCFG MAXPROC=99"
    per_user = ("MAXJOB[USER]", "c+ann", 2, 2)
    assert limits(text, job_class="c") == [
        per_user,
        ("MAXPROC[USER:ann]", "c+ann", 8, 8),
        ("MAXPROC", "", 99, 99),
    ]
    assert ("MAXPROC[USER]", "c+bob", 4, 4) in limits(text, user="bob", job_class="c")
    assert limits(text, MAUI, job_class="c") == [per_user]


def test_old_style_limits_set_the_default():
    text = "MAXJOBPERUSERCOUNT 8 / SMAXJOBPERUSERCOUNT 4"
    assert limits(text, MAUI) == [("MAXJOBPERUSERCOUNT", "ann", 4, 8)]
    assert limits(f"{text} / MAXJOBPERUSERPOLICY OFF", MAUI) == []


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("QOSCFG[q] MAXNODE=1", "QOSGrpNodeLimit"),
        ("CLASSCFG[c] MAXPROC[USER]=1", "QOSMaxCpuPerUserLimit"),
        ("USERCFG[ann] MAXJOB=1", "AssocMaxJobsLimit"),
        ("ACCOUNTCFG[a] MAXJOB=1", "AssocGrpJobsLimit"),
    ],
)
def test_limits_carry_slurms_name(text, reason):
    assert [slurm_name(limit) for limit in entitled(text, qos="q", job_class="c", account="a").limits] == [
        reason
    ]


def test_bounds_refuse_in_moab_and_hold_in_maui():
    text = "CLASSCFG[c] MAX.WCLIMIT=1:00:00 / SYSTEMMAXPROCPERJOB 4"
    for dialect, rejects in ((MOAB, True), (MAUI, False)):
        bounds = entitled(text, dialect, job_class="c").bounds
        bound, amount = broken_bound(bounds, JobSize(8, 1, 3601))
        assert (bound.name, bound.rejects, slurm_name(bound), amount) == (
            "MAX.WCLIMIT",
            rejects,
            "PartitionTimeLimit",
            3601,
        )
        assert broken_bound(bounds, JobSize(5, 1, 3600))[0].name == "SYSTEMMAXPROCPERJOB"
        assert broken_bound(bounds, JobSize(4, 1, 3600)) is None


@pytest.mark.parametrize(
    ("lift", "most"), [("OMAXJPROC=16", [16]), ("QFLAGS=IGNSYSTEM", []), ("PRIORITY=1", [4])]
)
def test_a_qos_can_lift_a_system_bound(lift, most):
    assert [b.most for b in entitled(f"SYSTEMMAXPROCPERJOB 4 / QOSCFG[q] {lift}", qos="q").bounds] == most


def test_priority_inheritance():
    text = "USERCFG[DEFAULT] PRIORITY=5 / USERCFG[ann] PRIORITY=0 / QOSCFG[DEFAULT] PRIORITY=7"
    assert [each.value for each in entitled(text, qos="q").priorities] == [0, 0, 0, 7, 0]
    assert [each.value for each in entitled(text, MAUI, qos="q").priorities] == [5, 0, 0, 0, 0]


def test_fairshare_targets_need_a_policy_and_maui_hands_no_cap_down():
    text = "USERCFG[DEFAULT] FSTARGET=25% / GROUPCFG[g] FSTARGET=10.5+"
    assert entitled(text, group="g").fairshare == ()
    kinds = [
        [(t.value, t.kind) for t in entitled(f"FSPOLICY DEDICATEDPS / {text}", dialect, group="g").fairshare]
        for dialect in (MOAB, MAUI)
    ]
    assert kinds == [[(25, TargetKind.CAP_PERCENT), (10.5, TargetKind.FLOOR)], [(10.5, TargetKind.FLOOR)]]


@pytest.mark.parametrize(
    ("text", "moab", "maui"),
    [
        ("USERCFG[ann] PDEF=a", None, None),
        ("USERCFG[ann] PLIST=a", ("a",), None),
        ("USERCFG[ann] PLIST=a&", ("a",), ("a",)),
        ("SYSCFG PLIST= / USERCFG[ann] PLIST=a PDEF=b", ("a", "b"), ("a", "b")),
    ],
)
def test_partitions(text, moab, maui):
    found = [entitled(text, dialect).partitions for dialect in (MOAB, MAUI)]
    assert [setting and setting.value for setting in found] == [moab, maui]


def test_flags():
    text = "QOSCFG[q] QFLAGS=DEDICATED:NORESERVATION,USERESERVED:lab / USERCFG[ann] JOBFLAGS=PREEMPTEE"
    moab, maui = entitled(text, qos="q"), entitled(text, MAUI, qos="q")
    assert (moab.flags, moab.bucket) == ({Flag.NORESERVATION, Flag.PREEMPTEE}, None)
    assert (maui.flags, maui.bucket) == ({Flag.PREEMPTEE}, 0)
    assert (moab.confined_to.value, moab.node_access.value) == ("lab", NodeAccess.SINGLEJOB)


def test_moab_requeues_a_job_that_cannot_be_suspended():
    text = "PREEMPTPOLICY SUSPEND / CLASSCFG[a] JOBFLAGS=SUSPENDABLE"
    ways = [entitled(text, job_class=name).preempt_policy.value for name in "ab"]
    assert ways == [PreemptPolicy.SUSPEND, PreemptPolicy.REQUEUE]


def test_overrun_and_hold():
    assert [entitled(text).overrun.value for text in ("", "JOBMAXOVERRUN -1", "JOBMAXOVERRUN 60,120")] == [
        600,
        None,
        120,
    ]
    assert entitled("USERCFG[ann] HOLD=yes").hold.rejects is False
