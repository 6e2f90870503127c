"""What the readers fill: jobs or nodes so far, and the tally of everything else."""

from collections import Counter
from datetime import UTC, tzinfo

from moabsim.times import zone_named
from moabsim.workload import limits
from moabsim.workload.files import Source
from moabsim.workload.model import Cluster, Job, Node
from moabsim.workload.tally import BadRecord, Tally

NEVER_STARTED = "the job never started"
OVER = "the job is over"


def set_run(job: Job, start: int, end: int) -> None:
    """Record when the job really ran."""
    if end < start:
        raise BadRecord("the job ends before it starts", str(end))
    job.recorded_start, job.runtime = start, end - start
    job.submit = min(job.submit, start)


class Jobs(dict[str, Job]):
    """Jobs by id, in the order of their records."""

    def add(self, job: Job, source: Source) -> None:
        if self.setdefault(job.id, job) is not job:
            raise BadRecord("duplicate job id; the first record is kept", job.id)
        if len(self) > limits.MAX_JOBS:
            raise source.error(f"there are more than the limit of {limits.MAX_JOBS:,} jobs")


class Log:
    def __init__(self, tally: Tally, timezone: str | None) -> None:
        self.tally = tally
        self.timezone = timezone
        self.jobs = Jobs()  # from logs and tables
        self.queue = Jobs()  # running or waiting in a snapshot
        self.moment: int | None = None  # of the snapshot
        self.cluster: Cluster | None = None  # if a file states the machine's size
        self.slots: dict[str, int] = {}  # by host, the processors that its slot numbers prove it has
        self.unread: Counter[str] = Counter()  # jobs, by a request of theirs that no `Job` field holds

    @property
    def zone(self) -> tzinfo:
        return zone_named(self.timezone) if self.timezone else UTC

    def saw(self, instant: int) -> None:
        """The snapshot was taken no earlier than this."""
        self.moment = max(self.moment or 0, instant)

    def note_local_times(self, command: str) -> None:
        if self.timezone is None:
            self.tally.note(
                "time-zone-unknown",
                f"{command} prints local times with no zone, and they were read as UTC. Give --tz to set "
                "them right against epoch times and changes of the clocks.",
            )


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
