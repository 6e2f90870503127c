"""The list of what differs between two policies."""

import attrs
import pytest

from moabsim.catalog import names
from moabsim.diagnostics import Notice, Span
from moabsim.policy.dialect import MOAB
from moabsim.policy.listing.entries import listing_of
from moabsim.policy.listing.fields import FIELDS
from moabsim.policy.model import Policy, Setting
from moabsim.policy.read.loading import read_policy
from tests.cli.running import document, prose, run
from tests.compare.support import HOUR, site

DAYTIME = "SRCFG[day] HOSTLIST=ALL STARTTIME=8:00:00 ENDTIME=18:00:00"


@pytest.fixture
def files(tmp_path):
    def write(old, new):
        (tmp_path / "old.cfg").write_text(f"QUEUETIMEWEIGHT 1\n{old}\n")
        (tmp_path / "new.cfg").write_text(f"QUEUETIMEWEIGHT 1\n{new}\n")
        return "compare", tmp_path / "old.cfg", tmp_path / "new.cfg"

    return write


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        (
            "USERCFG[DEFAULT] MAXJOB=300\nUSERCFG[zed] MAXJOB=9\nUSERCFG[ann] PRIORITY=1",
            "USERCFG[DEFAULT] MAXJOB=150\nUSERCFG[zed] MAXJOB=9\nUSERCFG[ann] PRIORITY=1",
            "every user but zed: MAXJOB 300 to 150",
        ),
        (
            "USERCFG[DEFAULT] MAXMEM=1024",
            "USERCFG[DEFAULT] MAXMEM=1024\nUSERCFG[a] MAXMEM=2048",
            "user a: MAXMEM 1 GB to 2 GB",
        ),
        ("GROUPCFG[g] MAXPROC=4,8", "", "group g: MAXPROC removed (was soft 4, hard 8)"),
        (f"{DAYTIME} CLASSLIST=a,short", f"{DAYTIME} CLASSLIST=a", "class short loses reservation day"),
        (f"{DAYTIME} USERLIST=a", f"{DAYTIME} USERLIST=a,!b", "reservation day: USERLIST gains !b"),
        ("", DAYTIME, "reservation day: new (every day, 08:00 to 18:00; all nodes; admits nobody)"),
        ("GROUPCFG[g] QLIST=a", "GROUPCFG[g] QLIST=b,a", "group g: QLIST gains QOS b"),
        ("GROUPCFG[g] QLIST=a", "GROUPCFG[g] QLIST=a&", "group g: QLIST a to a (and no other)"),
        ("NODECFG[n[1-4]] MAXJOB=2", "NODECFG[n[1-2]] MAXJOB=2", "nodes n[3-4]: MAXJOB removed (was 2)"),
        ("", "BACKFILLPOLICY NONE", "all jobs: BACKFILLPOLICY FIRSTFIT to NONE"),
        ("DEFERTIME 00:10:00", "DEFERTIME 10:00:00", "all jobs: DEFERTIME 10 min to 10 h"),
    ],
)
def test_each_change_says_what_and_for_whom(files, old, new, told):
    assert [each["message"] for each in document(*files(old, new))["changes"]] == [told]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("XFACTORWEIGHT 2\nBACKFILLDEPTH 9", "# moved\nbackfilldepth   9 # why\n\nXFACTORWEIGHT 2"),
        ("USERCFG[a] MAXJOB=4 PRIORITY=2", "USERCFG[a] PRIORITY=2\nUSERCFG[a] MAXJOB=4,4"),
        ("CLASSCFG[a] MAX.WCLIMIT=24:00:00", "CLASSCFG[a] MAX.WCLIMIT=1:00:00:00"),
        ("CLASSCFG[a] MAXJOBPERUSER=2 MAXPROCPERJOB=8", "CLASSCFG[a] MAXJOB[USER]=2 MAX.PROC=8"),
        ("USERCFG[a] QLIST=x,y", "USERCFG[a] QLIST=y\nUSERCFG[a] QLIST+=x"),
        ("USERCFG[DEFAULT] MAXJOB=4", "USERCFG[DEFAULT] MAXJOB=4\nUSERCFG[a] MAXJOB=4 PRIORITY=0"),
        ("NODECFG[n[1-2]] FEATURES=x", "NODECFG[n2] FEATURES=x\nNODECFG[n1] FEATURES=x"),
        (f"{DAYTIME} DAYS=MON,TUE USERLIST=a,b", f"{DAYTIME} USERLIST=b:a DAYS=Tue,Mon"),
        ("", "BACKFILLPOLICY FIRSTFIT\nRESERVATIONDEPTH 1"),
        ("CREDWEIGHT 0\nRESWEIGHT 2\nPROCWEIGHT 5", "CREDWEIGHT 0\nPROCWEIGHT 10"),
        ("DEFERTIME 00:10:00\nNODEPURGETIME 1:00:00", "DEFERTIME 600\nNODEPURGETIME 3600"),
        ("LOGLEVEL 1", "LOGLEVEL 3"),
    ],
)
def test_another_way_to_write_the_same_policy_changes_nothing(files, old, new):
    assert document(*files(old, new))["changes"] == []


def test_a_change_has_its_values_for_programs_and_its_line(files):
    found = document(
        *files("CLASSCFG[a] MAX.WCLIMIT=1:00:00", "\nCLASSCFG[a] MAX.WCLIMIT=2:00:00\nQOSWEIHGT 1")
    )
    limit, misspelt = found["changes"]
    assert [limit[key] for key in ("setting", "before", "after", "affects", "line")] == [
        "MAX.WCLIMIT",
        3600,
        7200,
        "class a",
        3,
    ]
    assert limit["file"].endswith("new.cfg")
    assert (misspelt["setting"], misspelt["simulated"]) == ("QOSWEIHGT", False)
    assert [(each["rule"], each["line"]) for each in found["new_findings"]] == [("unknown-parameter", 4)]


def test_lines_with_no_bearing_are_only_named(files):
    found = document(*files("LOGLEVEL 1\nQOSWEIHGT 5", "LOGLEVEL 3"))
    assert (found["changes"], found["unrelated_changes"]) == ([], ["LOGLEVEL", "QOSWEIHGT"])


def test_a_value_that_the_rest_of_the_policy_leaves_idle_says_so(files):
    assert "no effect while FSPOLICY is NONE" in prose(*files("", "USERCFG[a] FSTARGET=10"))


@pytest.mark.parametrize("output_format", ["text", "json", "markdown"])
def test_a_changed_secret_is_not_shown(files, output_format):
    line = "CLIENTCFG[a] KEY={0}\nIDCFG[a] SERVER=https://ann:{0}@host\nNOSUCH {0}"
    text = prose(
        *files(line.format("hunter1!"), line.format("hunter2!")), "--format", output_format, "--lenient"
    )
    assert "IDCFG" in text
    assert "hunter" not in text.lower()


def test_markdown_keeps_names_as_text(files):
    result = run(*files("", "USERCFG[@a_*b*] MAXJOB=1"), "--format", "markdown")
    assert r"- user \@a\_\*b\*: MAXJOB set to 1" in result.stdout


@pytest.mark.parametrize(
    ("line", "untested"),
    [
        ("USERCFG[jsmtih] MAXJOB=1", "no job has this user"),
        ("USERCFG[DEFAULT] MAXJOB=2", "the limit is never reached: the most that it had to allow is 2"),
        ("USERCFG[DEFAULT] MAXJOB=1", None),
        ("USERCFG[ann] MAXPROC=2,8", None),
        ("USERCFG[ann] MAX.WCLIMIT=1:00:00", "no job is within one value and past the other"),
        ("USERCFG[ann] MAX.WCLIMIT=0:59:00", None),
        ("XFACTORWEIGHT 10", "no job has to queue"),
        ("NODECFG[absent] MAXJOB=1", "the cluster has no such node"),
        ("JOBMAXOVERRUN 0", "no job runs past its walltime"),
    ],
)
def test_a_change_that_no_job_exercises_is_marked(tmp_path, line, untested):
    folder = site(tmp_path, "", [("a", 0, 1, HOUR, "ann"), ("b", 0, 2, HOUR, "ann")], procs=8)
    (change,) = document("compare", folder, "--set-other", line)["changes"]
    assert change["untested"] == untested


def test_two_slurm_policies_are_compared_by_slurms_names(tmp_path):
    for name, most in (("old", "2-00:00:00"), ("new", "12:00:00")):
        (tmp_path / name).mkdir()
        conf = f"NodeName=a CPUs=8\nPartitionName=p Nodes=ALL Default=YES DefaultTime=60 MaxTime={most}\n"
        (tmp_path / name / "slurm.conf").write_text(conf)
    changes = document("compare", tmp_path / "old", tmp_path / "new")["changes"]
    assert [(each["message"], each["line"]) for each in changes] == [("partition p: MaxTime 2 d to 12 h", 2)]


def _without_places(value):
    if attrs.has(type(value)):
        return [
            _without_places(getattr(value, each.name))
            for each in attrs.fields(type(value))
            if each.eq and not isinstance(value, Span | Notice)
        ]
    if isinstance(value, dict):
        return {key: _without_places(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_without_places(item) for item in value if not isinstance(item, Notice)]
    return value


def _pairs_of_lines():
    """Two values for each name in the catalogue that bears on scheduling."""
    samples = {"bool": ("TRUE", "FALSE"), "list": ("a", "b"), "string": ("a", "b")}
    for known in names.parameters().values():
        stems = {f"{known.name} ": known}
        if known.type == "attributes":
            start = f"{known.name}[x] " + ("HOSTLIST=n1 " if known.name == "SRCFG" else "")
            stems = {f"{start}{each.name}=": each for each in names.attributes(known.name).values()}
        for stem, each in stems.items():
            values = samples.get(each.type) or each.keywords("moab")[:2] or ("2", "3")
            if each.affects_scheduling and len(values) == 2:
                yield [f"{stem}{value}" for value in values]


def test_no_setting_that_reaches_the_typed_policy_is_missing_from_its_listing():
    reached, missing = 0, []
    for lines in _pairs_of_lines():
        policies = [read_policy(line, "moab.cfg", MOAB) for line in lines]
        if _without_places(policies[0]) != _without_places(policies[1]):
            reached += 1
            first, second = (
                {
                    (subject, e.name, e.value.plain)
                    for subject, entries in listing_of(policy).subjects.items()
                    for e in entries.values()
                }
                for policy in policies
            )
            missing += lines[:1] if first == second else []
    assert reached > 300
    assert not missing


def test_a_field_that_nothing_names_is_listed_all_the_same():
    @attrs.frozen
    class Wider(Policy):
        chunk_size: Setting[int] = attrs.field(default=Setting(7))

    policy = Wider(**attrs.asdict(read_policy("", "moab.cfg", MOAB), recurse=False))
    entries = [entry for entries in listing_of(policy).subjects.values() for entry in entries.values()]
    assert [entry.value.plain for entry in entries if "chunk size" in entry.name] == [7]


def test_every_name_is_for_a_field_that_exists():
    assert all(named.keys() <= attrs.fields_dict(kind).keys() for kind, named in FIELDS.items())


@pytest.mark.parametrize(("name", "whose"), [("a", "user a"), ("DEFAULT", "every user")])
def test_a_value_with_a_space_in_it_is_told_by_its_effect(files, name, whose):
    found = document(*files(f"USERCFG[{name}] MAXPROC=64", f"\nUSERCFG[{name}] MAXPROC=64, 128"))
    assert [(each["message"], each["line"]) for each in found["changes"]] == [
        (f"{whose}: MAXPROC removed (was 64)", 3),
        (f"{whose}: stray text, 128", 3),
    ]


def test_set_other_is_not_blamed_for_overriding_a_line(files):
    _, old, _ = files("USERCFG[a] MAXJOB=3", "")
    found = document("compare", old, "--set-other", "USERCFG[a] MAXJOB=2")
    assert (len(found["changes"]), found["new_findings"]) == (1, [])


def test_scattered_nodes_are_counted_rather_than_all_named(files):
    lines = "\n".join(f"NODECFG[n{7 * n}] MAXJOB=1" for n in range(200, 300))
    assert "n1470 and 89 more: MAXJOB set to 1" in prose(*files("", lines))
