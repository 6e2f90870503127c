"""No queue is lost, whichever input names it."""

import pytest

from tests.slurm.exporting import QUEUES, Exported, filled_cells
from tests.support import SHARED, needs_shared

ONE = "create queue q\nset queue q enabled = True\nset queue q started = True\n"


def test_each_queue_becomes_a_partition_with_its_limits(tmp_path):
    export = Exported(tmp_path, "CLASSCFG[typo] MAXNODE=1\nCLASSCFG[batch] PRIORITY=1", queues=QUEUES)
    held = {
        name: " ".join(f"{k}={v}" for k, v in each.items() if k != "Nodes")
        for name, each in export.partitions().items()
    }
    assert held == {
        "typo": "QOS=part-typo State=INACTIVE",
        "short": "QOS=part-short DefaultTime=00:10:00 MaxTime=01:00:00",
        "long": "QOS=part-long DefaultTime=7-00:00:00 MaxTime=7-00:00:00 Default=YES",
        "staff": "DefaultTime=02:00:00 MaxTime=02:00:00 AllowGroups=slurm-staff",
        "old": "State=DRAIN",
    }
    levels = filled_cells(export.qos, "Name")
    assert (levels["part-short"], levels["part-long"]) == ({"MaxJobsPU": "3"}, {"MaxSubmitPU": "2"})
    assert filled_cells(export.assoc, "Account", "User")["general"]["MaxSubmit"] == "50"
    assert "| `batch` | none: it is a route |  |  | `--partition=short,long` " in export.section("Queues")
    assert "EnforcePartLimits=ANY" in export.conf
    assert "bf_window=10080," in export.conf
    assert "`resources_min.walltime` (qmgr.txt:17)" in export.opening()
    assert "qmgr -c" not in export.report


def test_without_them_the_report_begins_by_asking_for_the_queues(tmp_path):
    assert (
        Exported(tmp_path, "LOGLEVEL 1")
        .opening()
        .strip()
        .startswith("- **Torque's queue limits are missing.**")
    )


def test_the_queues_of_a_node_listing_get_the_nodes_that_serve_them(tmp_path):
    (nodes := tmp_path / "nodes.csv").write_text(
        "name,procs,classes\nn1,4,short:verylong\nn2,4,short\nn3,4,\n"
    )
    partitions = Exported(tmp_path, "CLASSCFG[short] PRIORITY=1", nodes=nodes).partitions()
    assert {name: each["Nodes"] for name, each in partitions.items()} == {
        "short": "n[1-3]",
        "verylong": "n[1,3]",
    }


@pytest.mark.parametrize(
    ("lists", "groups", "lets_in"),
    [
        ({"groups": "bio,chem"}, "bio,chem", False),
        ({"users": "ann", "groups": "bio"}, "slurm-q", True),
        ({"users": "ann", "groups": "bio", "logic_or": "True"}, "bio,slurm-q", False),
        ({"users": "-ann"}, None, True),
        ({"users": "*"}, None, False),
    ],
)
def test_access_lists(tmp_path, lists, groups, lets_in):
    lines = [f"set queue q acl_{name} = {value}\n" for name, value in lists.items()]
    lines += [f"set queue q acl_{name[:-1]}_enable = True\n" for name in lists if name.endswith("s")]
    export = Exported(tmp_path, "LOGLEVEL 1", queues=ONE + "".join(lines))
    assert export.partitions()["q"].get("AllowGroups") == groups
    assert ("Jobs get in" in export.opening()) == lets_in


def test_a_queues_bounds_refuse_a_job_even_under_maui(tmp_path):
    queues = f"{ONE}set queue q resources_max.walltime = 60\n"
    assert (
        "EnforcePartLimits=ALL" in Exported(tmp_path, "LOGLEVEL 1", "--dialect", "maui", queues=queues).conf
    )


def test_a_default_queue_that_does_not_exist_is_named(tmp_path):
    queues = f"{ONE}create queue r\nset server default_queue = gone\n"
    assert "`default_queue` (qmgr.txt:5)" in Exported(tmp_path, "LOGLEVEL 1", queues=queues).opening()


def test_the_value_of_an_unknown_attribute_is_not_copied(tmp_path):
    export = Exported(tmp_path, "LOGLEVEL 1", queues=f"{ONE}set queue q token = hunter2\n")
    assert ["qmgr.txt:4", "lost"] in [row[0::2] for row in export.rows("Every setting")]
    assert "hunter2" not in export.report + export.summary


@needs_shared
def test_dccn_keeps_all_its_queues(tmp_path):
    export = Exported(
        tmp_path, SHARED / "configs/sites/moab-dccn.cfg", nodes=SHARED / "workloads/moab/checknode-dccn.xml"
    )
    assert len(export.partitions()) == 11
    assert {"batch", "long", "verylong", "bigscratch"} < set(export.partitions())


def test_a_default_partition_that_no_file_names_is_called_a_guess(tmp_path):
    policy = "CLASSCFG[batch] PRIORITY=1\nCLASSCFG[short] PRIORITY=2\n"
    for name in ("guessed", "named"):
        (tmp_path / name).mkdir()
    assert "The default partition, `batch`, is a guess" in Exported(tmp_path / "guessed", policy).opening()
    named = Exported(tmp_path / "named", f"{policy}USERCFG[DEFAULT] CDEF=short")
    assert (named.partitions()["short"]["Default"], "a guess" in named.report) == ("YES", False)
