import pickle

import pytest

from moabsim.diagnostics import InputError
from moabsim.policy import admission
from moabsim.policy.model import BackfillPolicy, Credentials, NodeAccess
from moabsim.policy.model.entitlements import JobSize, broken_bound
from moabsim.slurm.options import Option
from moabsim.slurm.reader import read_slurm, read_slurm_folder
from tests.policy.support import SMALL, cited
from tests.support import FIXTURES, SHARED, needs_shared

CONF = """\
AccountingStorageEnforce=safe,qos
NodeName=n[1-4] CPUs=4 RealMemory=8000
PartitionName=pool Nodes=ALL Default=YES {}
"""


def read(lines="", qos=None, assoc=None, partition=""):
    return read_slurm(CONF.format(partition) + lines, qos, assoc)[0]


def route(policy, **names):
    return admission.route(policy, Credentials(**{"user": "ann"} | names), SMALL)


def reasons(policy):
    job = admission.entitlements(policy, route(policy))
    ranked = sorted((each for each in job.limits + job.bounds if each.rank), key=lambda each: each.rank)
    return list(dict.fromkeys(each.slurm for each in ranked))


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 5400), ("1:30", 120), ("2:00:00", 7200), ("1-12", 129600), ("1-0:30", 88200), ("infinite", None)],
)
def test_times(text, seconds):
    assert Option("MaxTime", text, None).seconds() == seconds


def test_a_whole_conf_with_defaults_sets_and_continuations():
    policy, cluster = read_slurm(
        """\ufeffClusterName=demo SlurmctldHost=head(10.0.0.1)  # daemons
        AccountingStoragePass=hunter2
        selecttypeparameters = CR_Core_Memory
        NodeName=DEFAULT Sockets=2 CoresPerSocket=4 RealMemory=1000 State=UNKNOWN
        NodeName=g1 Gres=gpu:a100:2,gpu:1 \\
            Feature=big Weight=9
        NodeName=n[1-2]
        DownNodes=n2 State=DRAIN Reason="bad disk"
        NodeSet=large Feature=big
        PartitionName=DEFAULT MaxTime=60
        PartitionName=p Nodes=large,n1 OverSubscribe=EXCLUSIVE DefMemPerCPU=100
        """.replace("\n", "\r\n"),
        None,
    )
    assert [(n.name, n.procs, n.mem, n.gres, n.down) for n in cluster.nodes] == [
        ("n1", 8, 1000, (), False),
        ("n2", 8, 1000, (), True),
        ("g1", 8, 1000, (("gpu", 3), ("gpu:a100", 2)), False),
    ]
    job = admission.entitlements(policy, route(policy, job_class="p"))
    assert (job.default_walltime.value, policy.accounting.partitions["p"].sizing.mem_per_proc.value) == (
        3600,
        100,
    )
    assert job.node_access.value is NodeAccess.SINGLEJOB
    assert policy.credentials["class", "p"].hosts.value.names == {"g1", "n1"}
    assert policy.not_simulated == policy.warnings == ()
    assert pickle.loads(pickle.dumps(policy)) == policy


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("what is this", "not of the form Key=value"),
        ("PartitionName=b MaxTime=1:00:00:00", "MaxTime must be a time"),
        ("PartitionName=b Nodes=n9", "names n9"),
        ("PartitionName=b QOS=absent", "names the QOS absent"),
        ("PartitionName=pool", "defined twice"),
        ("NodeName=m[1-999999999]", "above the limit"),
        ("NodeName=m CPUs=four", "whole number"),
        ("PriorityWeightQOS=-5", "whole number"),
        ("AccountingStorageEnforce=limit", "must be a list"),
    ],
)
def test_a_malformed_line_is_an_error_with_its_line(line, message):
    with pytest.raises(InputError, match=message) as error:
        read(line)
    assert str(error.value.span) == "slurm.conf:4"


@pytest.mark.parametrize("row", ["a|node=x", "a|node", "a", "a|node=1|2", "|node=1", "normal|"])
def test_a_malformed_row_is_an_error_with_its_line(row):
    with pytest.raises(InputError) as error:
        read(qos=f"Name|GrpTRES\nnormal|\n{row}\n")
    assert str(error.value.span) == "qos.txt:3"


def test_a_circle_of_accounts_is_an_error():
    with pytest.raises(InputError, match="circle"):
        read(assoc="Account|User|ParentName\na||b\nb||a\n")


def test_includes_are_followed_but_not_for_ever(tmp_path):
    (tmp_path / "slurm.conf").write_text("Include nodes.conf\ninclude absent.conf\n")
    (tmp_path / "nodes.conf").write_text("NodeName=n1\n")
    policy, cluster = read_slurm_folder(str(tmp_path))
    assert (len(cluster.nodes), cited(policy.warnings)) == (1, [("include-not-read", 2)])
    (tmp_path / "nodes.conf").write_text("Include nodes.conf\n")
    with pytest.raises(InputError, match="include itself"):
        read_slurm_folder(str(tmp_path))


def test_what_is_unsupported_is_listed_with_its_line():
    policy = read(
        "PriorityWeightFairshare=10\nPriorityWeightJobSize=0\nTopologyPlugin=topology/tree\n",
        "Name|UsageThres|GrpTRES\nnormal|0.5|energy=3,cpu=4\n",
        partition="AllowGroups=lab",
    )
    assert cited(policy.not_simulated) == [
        ("GrpTRES", 2),
        ("UsageThres", 2),
        ("AllowGroups", 3),
        ("PriorityWeightFairshare", 4),
        ("TopologyPlugin", 6),
    ]


def test_a_setting_that_slurm_lacks_draws_a_warning():
    policy = read(partition="MaxTyme=3")
    assert (cited(policy.warnings), policy.not_simulated) == ([("unknown-setting", 3)], ())
    assert policy.warnings[0].help == "did you mean MaxTime?"


@pytest.mark.parametrize(
    ("column", "value", "on_qos", "on_association"),
    [
        ("GrpTRES", "node=1,cpu=2", "QOSGrpNodeLimit QOSGrpCpuLimit", "AssocGrpNodeLimit AssocGrpCpuLimit"),
        ("GrpTRES", "mem=8G", "QOSGrpMemLimit", "AssocGrpMemLimit"),
        ("GrpJobs", "0", "QOSGrpJobsLimit", "AssocGrpJobsLimit"),
        ("GrpSubmitJobs", "1", "QOSGrpSubmitJobsLimit", "AssocGrpSubmitJobsLimit"),
        ("GrpTRESRunMins", "cpu=1", "QOSGrpCPURunMinutesLimit", "AssocGrpCPURunMinutesLimit"),
        ("GrpTRESMins", "cpu=1", "QOSGrpCPUMinutesLimit", "AssocGrpCPUMinutesLimit"),
        ("GrpWall", "10", "QOSGrpWallLimit", "AssocGrpWallLimit"),
        ("MaxTRESMins", "cpu=1", "QOSMaxCpuMinutesPerJobLimit", "AssocMaxCpuMinutesPerJobLimit"),
        ("MaxTRESPerJob", "node=1", "QOSMaxNodePerJobLimit", "AssocMaxNodePerJobLimit"),
    ],
)
def test_reason_names(column, value, on_qos, on_association):
    assert reasons(read(qos=f"Name|{column}\nnormal|{value}\n")) == on_qos.split()
    assoc = f"Account|User|{column}\nlab||{value}\nlab|ann|\n"
    assert reasons(read(assoc=assoc)) == on_association.split()


def test_counts_come_first_and_then_the_jobs_own_nodes():
    qos = "Name|MaxTRESPU|GrpTRES|MaxJobsPU|MaxWall|MaxTRES\nnormal|cpu=1|cpu=1|1|1|cpu=1,node=1\n"
    assert reasons(read(qos=qos)) == [
        "QOSMaxJobsPerUserLimit",
        "QOSMaxWallDurationPerJobLimit",
        "QOSMaxNodePerJobLimit",
        "QOSGrpCpuLimit",
        "QOSMaxCpuPerJobLimit",
        "QOSMaxCpuPerUserLimit",
    ]


def test_a_table_of_accounts_with_no_user_draws_a_warning():
    assert cited(read(assoc="Account|ParentName|MaxJobs\nlab|root|2\n").warnings) == [("no-users", 2)]


def test_deny_on_limit_covers_an_associations_limits():
    policy = read(
        qos="Name|Flags\nnormal|DenyOnLimit\n", assoc="Account|User|GrpTRES\nlab||cpu=4\nlab|ann|\n"
    )
    bound, _ = broken_bound(admission.entitlements(policy, route(policy)).bounds, JobSize(5, 2, 60))
    assert (bound.rejects, bound.slurm) == (True, "AssocGrpCpuLimit")


def test_routing():
    policy = read(qos="Name|Priority\na|0\nb|0\nc|0\n", assoc="Account|User|QOS|Def QOS\nlab|ann|a,b|b\n")
    assert route(policy) == Credentials("ann", "", "lab", "b", "pool")
    assert route(policy, qos="A").qos == "a"
    refused = [{"qos": "c"}, {"user": "bob"}, {"account": "other"}, {"job_class": "none"}]
    assert [route(policy, **names).slurm for names in refused] == [
        "InvalidQOS",
        "InvalidAccount",
        "InvalidAccount",
        "InvalidPartition",
    ]


@pytest.mark.parametrize(
    ("partition", "reason"),
    [
        ("State=DOWN", "PartitionDown"),
        ("AllowQos=a", "Job's QOS not permitted to use this partition (pool allows a not normal)"),
    ],
)
def test_a_partition_can_hold_its_jobs(partition, reason):
    policy = read(partition=partition)
    hold = admission.entitlements(policy, route(policy)).hold
    assert (hold.slurm, hold.rejects) == (reason, False)


def test_a_job_wider_than_the_nodes_that_are_up_waits():
    policy = read("DownNodes=n[2-4]")
    bound, _ = broken_bound(admission.entitlements(policy, route(policy)).bounds, JobSize(2, 2, 60))
    assert (bound.most, bound.rejects) == (1, False)
    assert bound.slurm.startswith("Nodes required for job are DOWN")


def test_partition_limits_reject_only_when_enforced():
    for lines, rejects in (("", False), ("EnforcePartLimits=ALL", True)):
        policy = read(lines, partition="MinNodes=2")
        bound, _ = broken_bound(admission.entitlements(policy, route(policy)).bounds, SMALL)
        assert (bound.slurm, bound.rejects) == ("PartitionNodeLimit", rejects)


@pytest.mark.parametrize(("flags", "qos_weight"), [("NO_NORMAL_ALL", 100), ("", 2)])
def test_multifactor_weights(flags, qos_weight):
    policy = read(
        f"PriorityFlags={flags}\nPriorityWeightQOS=100\n"
        "PriorityWeightAge=14400 PriorityMaxAge=1-0\nSchedulerType=sched/builtin\n",
        "Name|Priority\nnormal|50\n",
        partition="PriorityJobFactor=7",
    )
    rules, age = policy.priority, policy.priority.service.parts["QUEUETIME"]
    assert (age.weight.value, age.cap.value) == (10, 1440)
    assert rules.credential.parts["QOS"].weight.value == qos_weight
    assert [each.value for each in admission.entitlements(policy, route(policy)).priorities] == [
        0,
        0,
        0,
        50,
        7,
    ]
    assert policy.backfill.value is BackfillPolicy.NONE


def test_limits_that_are_not_enforced_draw_a_warning():
    policy, _ = read_slurm_folder(str(FIXTURES / "slurm/15-limits-not-enforced"))
    assert cited(policy.warnings) == [("limits-not-enforced", 6)]


@needs_shared
def test_real_output_passes_without_noise():
    policy, cluster = read_slurm_folder(str(SHARED / "slurm/samples"))
    assert (len(cluster.nodes), policy.not_simulated) == (8, ())
    assert [(each.code, each.lost) for each in policy.warnings] == [("table-missing", None)]  # assoc.txt


def test_spellings_that_slurm_accepts():
    policy, cluster = read_slurm(
        "SelectTypeParameters=CR_CPU_Memory\nEnforcePartLimits=true\n"
        "NodeName=n[01-100] CPUs=4 RealMemory=1024\n"
        'PartitionName=p Nodes="n01 n02" Default=up\nPriorityWeightTRES=Mem=250G\n',
        None,
    )
    assert (len(cluster.nodes), policy.accounting.default_partition) == (100, "p")
    assert policy.accounting.multifactor.resources["MB"].value == 250 / 1_024


def test_usage_that_lacks_some_users_is_not_taken_in_silence():
    assoc = "Account|User\nlab|\nlab|ann\nlab|bob"
    policy, _ = read_slurm(CONF.format(""), None, assoc, usage="Account|User|RawUsage\nlab||9\n lab|ann|4")
    assert [each.message for each in policy.warnings] == [
        "no usage is listed for lab/bob, so it is taken to be none"
    ]
    with pytest.raises(InputError, match=r"(?i)user"):
        read_slurm(CONF.format(""), None, assoc, usage="Account|RawUsage\nlab|9")
