from moabsim.workload.fit import fit_together
from moabsim.workload.inference import infer_cluster
from moabsim.workload.model import Cluster, Job, Node, Workload
from tests.workload.site import notices, read


def ran(host, procs=4, start=0, **more):
    return Job("1", 0, procs, 60, 60, recorded_start=start, hosts=((host, procs),), **more)


def fitted(jobs, *nodes, configured=()):
    return fit_together(Workload(jobs), Cluster(nodes), configured)


def test_inferred_nodes_have_what_their_jobs_used():
    cluster = read("accounting").cluster
    assert [node.procs for node in cluster.nodes] == [16] * 5
    assert cluster.nodes[-1] == Node("g01", 16, 0, ("gpu",), (("gpus", 2),))
    assert "5 nodes, 80 processors" in notices(cluster)["cluster-inferred"]


def test_a_host_is_one_node_with_or_without_its_domain():
    assert read("accounting", "qstat.txt").cluster.nodes == read("accounting").cluster.nodes


def test_with_no_slot_numbers_a_node_is_as_large_as_its_peak():
    jobs = [ran("n10"), ran("n10", start=30), ran("n10", start=60), ran("n9")]
    assert infer_cluster(jobs, {}).nodes == (Node("n9", 4), Node("n10", 8))


def test_short_and_qualified_names_meet():
    workload, _ = fitted([ran("a"), ran("b.example.org"), ran("c")], Node("a.example.org", 4), Node("b", 4))
    assert [job.hosts for job in workload.jobs] == [(("a.example.org", 4),), (("b", 4),), ()]
    assert "such as c" in notices(workload)["unknown-hosts"]


def test_a_feature_that_a_job_ran_with_goes_to_nodes_of_that_size():
    nodes = Node("a", 4), Node("b", 4), Node("c", 8)
    jobs = [ran("a", features=("site",)), Job("2", 0, 1, 60, 60, features=("typo",))]
    workload, cluster = fitted(jobs, *nodes)
    assert [node.features for node in cluster.nodes] == [("site",), ("site",), ()]
    assert workload.jobs[1].features == ("typo",)
    assert fitted(jobs, *nodes, configured={"site"})[1].nodes == nodes


def test_a_cluster_given_by_size_ignores_features_and_gpus():
    workload, _ = fitted([ran("g1", features=("gpu",), gres=(("gpus", 1),))], Node("n1", 4))
    assert (workload.jobs[0].features, workload.jobs[0].gres) == ((), ())
    assert "gpu, gpus" in notices(workload)["requests-ignored"]


def test_memory_is_cut_to_what_the_job_really_had():
    workload, _ = fitted([ran("a", mem=9_000), ran("a", mem=10)], Node("a", 4, 8_000))
    assert [job.mem for job in workload.jobs] == [8_000, 10]
    assert "memory-trimmed" in notices(workload)
