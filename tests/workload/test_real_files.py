"""Real sites' files give the counts that their catalogue states."""

import pytest

from moabsim.diagnostics import InputError
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from moabsim.workload.clusters import read_cluster
from tests.support import SHARED, needs_shared
from tests.workload.site import read

pytestmark = needs_shared
FILES = SHARED / "workloads"


@pytest.mark.parametrize(
    ("name", "records", "jobs"),
    [
        ("swf/CTC-SP2-1996-3.1-cln.swf.gz", 77_222, 77_205),
        ("swf/HPC2N-2002-2.2-cln.swf.gz", 202_871, 202_871),
        ("swf/KTH-SP2-1996-2.1-cln.swf.gz", 28_476, 28_467),
        ("swf/OSC-Clust-2000-3.1-cln.swf.gz", 36_097, 35_592),
        ("torque/accounting/dipc", 498, 115 + 22),
        ("torque/accounting/g0rg0n", 2_987, 980),
        ("torque/accounting/leuven", 58_904, 9_198 + 171 + 1_104),
        ("torque/accounting/pbspro-ncar.log", 18, 4 + 1),
        ("torque/accounting/torque2db", 714, 234 + 19),
        ("torque/accounting/xdmod-mixed.log", 9, 8),
        ("torque/qstat/dccn-x.xml", 1, 1),
        ("torque/qstat/leuven-2014-f.txt.gz", 121, 121),
        ("torque/qstat/leuven-genius-f.txt.gz", 532, 179 + 319),
        ("moab/showq-osc.xml", 167, 167),
        ("moab/maui-workload-it4i.trace", 2, 2),
        ("slurm/buffalo-simple.psv", 4, 4),
        ("slurm/xdmod-jobs.psv", 4, 3),
        ("../slurm/samples/sacct-steps.txt", 41, 11 + 5 + 1),
        ("../slurm/samples/squeue-parsable.txt", 13, 13),
    ],
)
def test_jobs(name, records, jobs):
    """The catalogue counts the jobs that ended; to them come reruns, and jobs running or deleted."""
    workload = read(FILES / name, strict=True)
    assert (workload.records, len(workload.jobs)) == (records, jobs)


@pytest.mark.parametrize(
    ("name", "records", "jobs", "broken"),
    [("buffalo-all-fields", 15, 6 + 6, 1), ("buffalo-multiline", 13, 2, 0), ("xdmod-arrays", 23, 17, 0)],
)
def test_sacct_with_broken_or_repeated_rows(name, records, jobs, broken):
    workload = read(FILES / f"slurm/{name}.psv")
    assert (workload.records, len(workload.jobs)) == (records, jobs)
    assert sum(entry.count for entry in workload.skipped if entry.broken) == broken


def test_sacct_without_the_needed_columns():
    with pytest.raises(InputError, match=r"JobID.*Start.*End.*User"):
        read(FILES / "slurm/kabre.psv.gz")


@pytest.mark.parametrize(
    ("name", "nodes", "procs"),
    [
        ("moab/checknode-dccn.xml", 67, 1_742),
        ("moab/checknode-leuven-all.txt.gz", 267, 9_800),
        ("moab/checknode-leuven-old.txt", 1, 20),
        ("moab/checknode-leuven-one.txt", 1, 36),
        ("moab/checknode-leuven.xml", 1, 20),
        ("moab/maui-resource-it4i.trace.gz", 1_008, 24_192),
        ("torque/nodes/g0rg0n", 12, 192),
        ("torque/nodes/nukestar", 5, 20),
        ("torque/pbsnodes/fzu.xml.gz", 336, 2_630),
        ("torque/pbsnodes/leuven-breniac.txt.gz", 988, 27_664),
        ("torque/pbsnodes/leuven-down.txt", 2, 72),
        ("torque/pbsnodes/leuven-genius.txt.gz", 243, 8_936),
        ("torque/pbsnodes/leuven-message.txt", 1, 20),
        ("torque/pbsnodes/leuven-superdome.txt", 1, 112),
        ("torque/pbsnodes/leuven-thinking.txt.gz", 149, 3_556),
        ("torque/pbsnodes/qhost.xml", 64, 512),
        ("torque/pbsnodes/ral.txt.gz", 829, 7_872),
    ],
)
def test_nodes(name, nodes, procs):
    cluster = read_cluster(str(FILES / name), strict=True)
    assert (len(cluster.nodes), sum(node.procs for node in cluster.nodes)) == (nodes, procs)


@pytest.mark.parametrize(
    ("jobs", "nodes"),
    [
        ("torque/accounting/leuven", "torque/pbsnodes/leuven-thinking.txt.gz"),
        ("torque/qstat/leuven-genius-f.txt.gz", "torque/pbsnodes/leuven-genius.txt.gz"),
        ("torque/accounting/pbspro-ncar.log", None),
        ("torque/accounting/xdmod-mixed.log", None),
        ("moab/showq-osc.xml", None),
        ("slurm/buffalo-all-fields.psv", None),
    ],
)
def test_every_job_that_really_ran_fits_its_cluster(jobs, nodes, saved):
    policy = saved("BACKFILLPOLICY FIRSTFIT\n", "moab.cfg")
    source = load_source(SourceRequest(policy, nodes=nodes and FILES / nodes, jobs=(str(FILES / jobs),)))
    ran = [job for job in source.workload.jobs if job.recorded_start is not None]
    tickets = source.simulation().tickets_for(ran)
    assert ran
    assert [job.id for job, ticket in zip(ran, tickets, strict=True) if ticket.refusal] == []
