"""Share trees: reading both forms, and a job's path, priority, limits and grants."""

import pytest

from moabsim.diagnostics import Loss
from moabsim.policy.dialect import MAUI
from moabsim.policy.model.entitlements import Refusal
from tests.policy.support import cited, entitled, policy_of, routed
from tests.sim.small import MONDAY, job, nodes, priorities, simulation, starts

XML = """FSTREE[site]
<fstree>
  <!-- chem has
       a fifth -->
  <tnode name="root" type="acct" share="100" limits="MAXJOB=3">
    <tnode name="chem" type="acct" share="20" limits="MAXJOB=1 MAXSUBMITJOBS=2" qlist="fast" adef="chem">
      <tnode name="u1" type="user" share="1"></tnode>
    </tnode>
    <tnode name="phys" type="acct" share="80"><tnode name="u2" type="user" share="3"/>
      <tnode name="u1" type="user"
             share="1" limits="MAXJOB=9"/>
    </tnode>
  </tnode>
</fstree>
"""
LINES = """FSTREE[root] SHARES=100 MEMBERLIST=acct:chem,phys MAXJOB=3
FSTREE[chem] SHARES=20 MEMBERLIST=user:u1 MAXJOB=1 MAXSUBMITJOBS=2 QLIST=fast ADEF=chem
FSTREE[phys] SHARES=80 MEMBERLIST=user:u2
FSTREE[phys] MEMBERLIST+=user:u1
FSTREE[u2] SHARES=3
"""
WEIGHTS = "FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 1000\nFSACCOUNTWEIGHT 1000\nQUEUETIMEWEIGHT 0\n"
WEIGHTS += "ENABLENEGJOBPRIORITY TRUE\nREJECTNEGPRIOJOBS FALSE\n"
both_forms = pytest.mark.parametrize("tree", [XML, LINES], ids=["xml", "lines"])


@both_forms
def test_shares_are_relative_among_siblings(tree):
    policy = policy_of(tree)
    shares = {key: policy.tree.share(key) for key in policy.tree.branches}
    assert shares == {"root": 1, "chem": 0.2, "chem/u1": 1, "phys": 0.8, "phys/u2": 0.75, "phys/u1": 0.25}
    assert (policy.not_simulated, policy.warnings) == ((), ())


def test_a_limit_cites_the_line_of_its_node():
    limits = entitled(XML, user="u1", account="chem").limits
    assert [(limit.name, limit.span.line) for limit in limits] == [
        ("MAXJOB", 6),
        ("MAXSUBMITJOBS", 6),
        ("MAXJOB", 5),
    ]


@both_forms
@pytest.mark.parametrize(
    ("user", "account", "branch"),
    [
        ("u1", "phys", "phys/u1"),
        ("u1", "", "chem/u1"),
        ("u2", "chem", "chem"),
        ("u9", "", ""),
        ("u1", "bio", ""),
    ],
)
def test_a_job_s_place(tree, user, account, branch):
    assert entitled(tree, user=user, account=account).branch == branch


def test_the_manual_s_example_of_priority():
    tree = LINES.replace("FSTREE[phys] MEMBERLIST+=user:u1\n", "") + "USERCFG[DEFAULT] FSTARGET=90\n"
    jobs = [
        job(f"{user}-{at}", at, user=user, account=account)
        for at in (0, 1)
        for user, account in [("u1", "chem"), ("u2", "phys")]
    ]
    found = priorities(WEIGHTS + tree, nodes(2), *jobs, at=30)
    assert [found["u1-1"], found["u2-1"]] == pytest.approx([-30_000, 30_000], abs=1)


def test_the_multiplier_weighs_each_level_below_and_usage_is_added_up_the_tree():
    jobs = [job("ran", procs=4, user="u1", account="phys"), job("waits", 1, user="u2", account="phys")]
    case = (WEIGHTS + LINES + "FSTREETIERMULTIPLIER 2", nodes(4), *jobs)
    assert priorities(*case, at=30)["waits"] == pytest.approx(1000 * (80 - 100) + 2000 * (75 - 0), abs=1)
    run = simulation(*case)
    run.run_until(MONDAY + 1800)
    usage = run.state.intake.profiles.usage_in_tree(run.state.fairshare)
    assert usage == {"root": 1, "chem": 0, "chem/u1": 0, "phys": 1, "phys/u2": 0, "phys/u1": 1}


@both_forms
def test_a_limit_counts_every_job_below_its_node(tree):
    chem = [job(f"c{n}", user=f"u{n}", account="chem") for n in (1, 2, 3)]
    phys = [job(f"p{n}", user="u2", account="phys") for n in range(3)]
    assert starts(tree, nodes(9), *chem, *phys, job("outside", user="u9")) == [0, 60, None, 0, 0, 60, 0]


@pytest.mark.parametrize(("setting", "last"), [("", 60), ("FSMOSTSPECIFICLIMIT TRUE", 0)])
def test_the_lowest_limit_alone_may_count(setting, last):
    jobs = [job(str(n), user="u1", account="phys") for n in range(4)]
    assert starts(XML + setting, nodes(9), *jobs) == [0, 0, 0, last]


@both_forms
def test_a_node_grants_to_the_jobs_below_it(tree):
    assert routed(tree, user="u1", qos="fast").account == "chem"
    assert isinstance(routed(tree, user="u1", account="phys", qos="fast"), Refusal)


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("", [0, 0, 0]),
        ("FSTREEISREQUIRED TRUE", [0, 0, None]),
        ("FSTREEUSERISREQUIRED TRUE", [0, None, None]),
    ],
)
def test_a_place_may_be_required(setting, expected):
    jobs = [job("own", user="u2"), job("guest", user="u9", account="phys"), job("stranger", user="u9")]
    assert starts(LINES + setting, nodes(9), *jobs) == expected


def test_each_partition_may_have_a_tree():
    tops = [f'<tnode partition="{name}" name="root"><tnode name="ann" type="user"/></tnode>' for name in "ab"]
    text = f"FSTREE[t] <fstree>{''.join(tops)}</fstree>\n"
    assert [entitled(text + line).branch for line in ("", "USERCFG[ann] PLIST=b")] == [
        "root/ann",
        "root@b/ann",
    ]


@pytest.mark.parametrize(
    ("text", "warnings", "left_out"),
    [
        ("FSTREE[root] MEMBERLIST=a\nFSTREE[a] MEMBERLIST=root", [("ignored-setting", 2)], []),
        ("FSTREE[root] MEMBERLIST=a\nFSTREE[b] SHARES=1", [("ignored-setting", 2)], []),
        ("FSTREE[root] MEMBERLIST=host:a", [("unreadable-value", 1)], []),
        ('FSTREE[t]\n<tnode name="root">\n<tnode share="1"/>\n</tnode>', [("unreadable-value", 3)], []),
        (
            'FSTREE[t]\n<tnode name="root" share="many" limits="MAXFOO=1"/>',
            [("unreadable-value", 2)],
            [("MAXFOO", 2)],
        ),
        (
            'FSTREE[t]\n<fstree>\n<% @a.each do |a| %>\n<tnode name="a"/>\n<% end %>\n</fstree>',
            [],
            [("FSTREE", 1)],
        ),
        ("FSTREE[root] SHARES=1\nFSTREECAP 5", [], [("FSTREECAP", 2)]),
    ],
)
def test_what_is_wrong_or_left_out_is_said(text, warnings, left_out):
    policy = policy_of(text)
    assert (cited(policy.warnings), cited(policy.not_simulated)) == (warnings, left_out)


@pytest.mark.parametrize(
    "xml", ["<fstree>\n<tnode></fstree>", "<a>\n" + "<a>" * 99, "\n<!DOCTYPE a [<!ENTITY b 'c'>]><a/>"]
)
def test_a_malformed_tree_stops_a_run(xml):
    (warning,) = policy_of(f"FSTREE[t]\n{xml}").warnings
    assert (warning.code, warning.span.line, warning.lost) == ("tree-not-read", 3, Loss.STOPS)


def test_maui_has_no_share_tree():
    assert not policy_of(XML + LINES, MAUI).tree.branches


def test_an_xml_declaration_may_stand_before_the_tree():
    declared = policy_of(XML.replace("<fstree>", '<?xml version="1.0"?>\n<fstree>'))
    assert declared.tree.branches.keys() == policy_of(XML).tree.branches.keys()
