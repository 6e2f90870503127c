"""A made-up workload, in the few terms in which it is generated and shrunk."""

import attrs

from moabsim.policy.model import Credentials
from moabsim.source.model import Source
from moabsim.workload.clusters import read_cluster
from moabsim.workload.model import Cluster, Job, Workload

_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


@attrs.frozen
class SketchedJob:
    credentials: Credentials
    after: int  # seconds from the beginning to its submission
    procs: int
    walltime: int
    runtime: int


@attrs.frozen
class Sketch:
    jobs: tuple[SketchedJob, ...]
    begin: int
    nodes: int | None  # of one processor each; None: the source has a cluster
    features: tuple[str, ...] = ()  # of each of those nodes
    partition: str = ""

    @property
    def in_order(self) -> list[SketchedJob]:
        return sorted(self.jobs, key=lambda job: job.after)

    def on(self, source: Source) -> Source:
        """The source with these jobs in place of its own, named A, B, ... in order of submission."""
        jobs = [
            Job(_name(number), self.begin + job.after, job.procs, job.walltime, job.runtime, *job.credentials)
            for number, job in enumerate(self.in_order)
        ]
        cluster = self._cluster() if self.nodes else source.cluster
        workload = Workload(jobs, begin=self.begin, records=len(jobs))
        return attrs.evolve(source, cluster=cluster, workload=workload, at=None)

    def _cluster(self) -> Cluster:
        plain = read_cluster(f"{self.nodes}x1")
        nodes = (attrs.evolve(node, features=self.features, partition=self.partition) for node in plain.nodes)
        return attrs.evolve(plain, nodes=tuple(nodes))


def _name(number: int) -> str:
    rounds, letter = divmod(number, len(_LETTERS))
    return f"{_LETTERS[letter]}{rounds or ''}"
