import pytest

from moabsim.policy.dialect import MAUI, MOAB
from moabsim.policy.model import NodeTerm
from moabsim.policy.model.nodes import class_hosts, node_config
from moabsim.policy.read.formulas import read_formula
from tests.policy.support import cited, policy_of

NAMES = ["n1", "n2", "n10", "n12", "c010.lab.org", "N1x"]


def selected(expression, dialect, names=NAMES):
    policy = policy_of(f"CLASSCFG[c] HOSTLIST=l:n2 / SRCFG[r] HOSTLIST={expression}", dialect)
    return policy.standing[0].hosts.value.select(names)


@pytest.mark.parametrize(
    ("expression", "moab", "maui"),
    [
        ("ALL", NAMES, NAMES),
        ("n1", ["n1", "n10", "n12", "N1x"], ["n1", "n10", "n12", "N1x"]),
        ("^n1$,^n2$", ["n1", "n2"], ["n1", "n2"]),
        ("r:2-10", ["n2", "n10", "c010.lab.org"], []),
        ("n[1-11]", ["n1", "n2", "n10"], ["n1", "n10", "n12", "N1x"]),
        ("^n[[:digit:]]$", ["n1", "n2"], ["n1", "n2"]),
        ("c0[10-18]", ["c010.lab.org"], ["c010.lab.org"]),
        ("r:n[2,10-999999999]", ["n2", "n10", "n12"], []),
        ("l:n1,n2", ["n1", "n2"], ["n2"]),
        ("class:c", ["n2"], []),
    ],
)
def test_host_expressions(expression, moab, maui):
    assert (selected(expression, MOAB), selected(expression, MAUI)) == (moab, maui)


def test_a_bad_or_catastrophic_pattern_selects_nothing():
    assert selected("(a+)+$", MAUI, ["a" * 200 + "b"]) == []
    assert selected("n(", MOAB) == []
    assert cited(policy_of("SRCFG[r] HOSTLIST=n(").warnings) == [("unreadable-value", 1)]


def test_only_moab_confines_a_class_to_hosts():
    assert class_hosts(policy_of("CLASSCFG[c] HOSTLIST=n2"), "c").value.select(NAMES) == ["n2"]
    assert class_hosts(policy_of("CLASSCFG[c] HOSTLIST=n2", MAUI), "c") is None


def test_a_node_takes_its_own_settings_then_its_ranges_then_the_default():
    policy = policy_of(
        "NODECFG[DEFAULT] SPEED=1 MAXJOB=4 / NODECFG[n[01-04]] SPEED=2 PARTITION=p"
        " / NODECFG[n01] SPEED=3 GRES=gpu:2,tape FEATURES=a / NODECFG[n01] FEATURES+=b"
        " / NODECFG[GLOBAL] GRES=lic:5"
    )
    assert [node_config(policy, name).speed.value for name in ("n01", "n02", "n05")] == [3, 2, 1]
    first = node_config(policy, "n01")
    assert (first.partition.value, first.max_jobs.value, first.features.value) == ("p", 4, ("a", "b"))
    assert (first.gres.value, policy.global_gres.value) == ((("gpu", 2), ("tape", 1)), (("lic", 5),))


def test_formulas():
    assert read_formula("-SPEED + .01 * AMEM - JOBCOUNT*10 + 5 - -2*FEATURE[big]") == (
        NodeTerm(-1, "SPEED"),
        NodeTerm(0.01, "AMEM"),
        NodeTerm(-10, "JOBCOUNT"),
        NodeTerm(2, "FEATURE", "big"),
    )
    assert [read_formula(text) for text in ("SPEED*LOAD", "ADISK", "", "(SPEED)")] == [None] * 4
