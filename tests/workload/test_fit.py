import attrs

from moabsim.workload.fit import fit_together
from moabsim.workload.inference import infer_cluster
from moabsim.workload.model import Cluster, Job, Needs, Node, Part, Workload
from moabsim.workload.partitions import with_partitions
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


def test_a_named_host_may_lack_its_domain_be_a_feature_or_be_unknown():
    asking = [Job(host, 0, 1, 60, 60, needs=Needs(hosts=(host,))) for host in ("a", "fast", "gone")]
    cluster = Cluster((Node("a.site", 4, features=("fast",)),))
    workload, _ = fit_together(Workload(asking, from_scheduler=True), cluster)
    assert [(job.needs.hosts, job.features) for job in workload.jobs] == [
        (("a.site",), ()),
        ((), ("fast",)),
        ((), ()),
    ]
    assert "(gone)" in notices(workload)["named-hosts-unknown"]
    assert fit_together(Workload(asking), cluster)[0].jobs[2].needs.hosts == ("gone",)


def test_each_part_gives_its_features_and_gpus_to_its_own_hosts():
    parts = Part(2, 2, ("big",)), Part(8, 4, gres=(("gpus", 2),))
    job = attrs.evolve(
        ran("a"), procs=10, gres=(("gpus", 2),), needs=Needs(parts), hosts=(("a", 2), ("b", 4), ("c", 4))
    )
    assert [(node.features, node.gres) for node in infer_cluster([job], {}).nodes] == [
        (("big",), ()), ((), (("gpus", 1),)), ((), (("gpus", 1),)),
    ]  # fmt: skip


def test_a_choice_that_the_jobs_own_node_fails_is_dropped():
    workload, _ = fitted([ran("a", needs=Needs(choices=(("x", "y"),)))], Node("a", 4))
    assert workload.jobs[0].needs == Needs()
    assert "choices-ignored" in notices(workload)


def test_partitions_are_learned_from_jobs_and_passed_on_to_equal_nodes():
    nodes = Node("a", 4, 1_000), Node("b", 4, 1_001), Node("g", 8), Node("h", 2), Node("x", 2), Node("y", 6)
    places = ("a", "main"), ("g", "gpu"), ("h", "one"), ("h", "two")
    jobs = [ran(host, 2, partition=partition) for host, partition in places]
    workload, cluster = with_partitions(Workload(jobs), Cluster(nodes))
    assert [node.partition for node in cluster.nodes] == ["main", "main", "gpu", "", "", ""]
    assert [job.partition for job in workload.jobs] == ["main", "gpu", "", ""]
    assert "other 3 nodes" in notices(workload)["partitions-inferred"]
    assert with_partitions(Workload(jobs), Cluster(nodes), {"main"})[1].nodes == nodes


def test_classes_are_kept_apart_only_if_they_never_met_and_came_again():
    def classes(*runs):
        jobs = [ran(host, job_class=name) for name, host in runs]
        return [node.classes for node in infer_cluster(jobs, {}).nodes]

    apart = ("short", "a"), ("long", "a"), ("long", "b"), ("gpu", "g"), ("gpu", "g")
    assert classes(*apart) == [("long", "short"), ("long", "short"), ("gpu",)]
    assert classes(*apart, ("short", "g")) == [(), (), ()]
    assert classes(("short", "a"), ("gpu", "g")) == [(), ()]
