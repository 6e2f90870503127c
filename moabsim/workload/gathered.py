"""What the readers fill: jobs or nodes so far, and the tally of everything else."""

from datetime import UTC, tzinfo

from moabsim.times import zone_named
from moabsim.workload import limits
from moabsim.workload.files import Source
from moabsim.workload.model import Cluster, Job, Node
from moabsim.workload.tally import BadRecord, Tally

DUPLICATE_ID = "duplicate job id; the first record is kept"


class Log:
    def __init__(self, tally: Tally, timezone: str | None) -> None:
        self.tally = tally
        self.timezone = timezone
        self.jobs: dict[str, Job] = {}  # to replay, by id
        self.queue: dict[str, Job] = {}  # seen in a snapshot, by id
        self.moment: int | None = None  # of the snapshot
        self.cluster: Cluster | None = None

    @property
    def zone(self) -> tzinfo:
        return zone_named(self.timezone) if self.timezone else UTC

    def add(self, job: Job, source: Source) -> None:
        _add(self.jobs, job, source)

    def add_queued(self, job: Job, source: Source) -> None:
        _add(self.queue, job, source)

    def saw(self, instant: int) -> None:
        """The snapshot was taken no earlier than this."""
        self.moment = max(self.moment or 0, instant)


def _add(jobs: dict[str, Job], job: Job, source: Source) -> None:
    if jobs.setdefault(job.id, job) is not job:
        raise BadRecord(DUPLICATE_ID, job.id)
    if len(jobs) > limits.MAX_JOBS:
        raise source.error(f"there are more than the limit of {limits.MAX_JOBS:,} jobs")


class Listing:
    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.nodes: dict[str, Node] = {}
        self.gres: dict[str, int] = {}  # of the cluster as a whole

    def add(self, node: Node, source: Source) -> None:
        if not node.name:
            raise BadRecord("the node has no name")
        if not node.procs:
            raise BadRecord("the node has no processors", node.name)
        if node.procs > limits.MAX_NODE_PROCS:
            raise BadRecord(f"procs is above the limit of {limits.MAX_NODE_PROCS:,}", str(node.procs))
        if self.nodes.setdefault(node.name, node) is not node:
            raise BadRecord("duplicate node name; the first record is kept", node.name)
        if len(self.nodes) > limits.MAX_NODES:
            raise source.error(f"there are more than the limit of {limits.MAX_NODES:,} nodes")
