"""What the readers fill: jobs or nodes so far, and the tally of everything else."""

from collections import Counter

import attrs

from moabsim.workload import limits
from moabsim.workload.clock import LogClock
from moabsim.workload.files import InputFile
from moabsim.workload.host_ranges import short_name
from moabsim.workload.model import Cluster, Dependency, FairshareReport, Job, Node, SiteEvent
from moabsim.workload.runs import Runs
from moabsim.workload.tally import BadRecord, RecordCount

NEVER_STARTED = "the job never started"
OVER = "the job is over"


def set_run(job: Job, start: int, end: int) -> None:
    """Record when the job really ran."""
    if end < start:
        raise BadRecord("the job ends before it starts", str(end))
    job.recorded_start, job.runtime = start, end - start
    job.submit = min(job.submit, start)


def give_choices(job: Job) -> None:
    """A class, QOS or partition such as `a,b` is a choice."""
    if "," in job.job_class and (classes := _choice(job.job_class)):
        job.job_class, job.needs = classes[0], job.needs._replace(classes=classes if classes[1:] else ())
    if "," in job.qos and (qoses := _choice(job.qos)):
        job.qos, job.needs = qoses[0], job.needs._replace(qoses=qoses if qoses[1:] else ())
    if "," in job.partition:
        job.partition, job.needs = "", job.needs._replace(partitions=_choice(job.partition))


def _choice(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def set_deletion(job: Job, deleted: int) -> None:
    """Record a deletion while waiting. The job never ran, so should it start here it adds no work."""
    job.conditions, job.runtime = job.conditions._replace(deleted=deleted), 1


class GatheredJobs(dict[str, Job]):
    """The jobs of a snapshot by id, in the order of their records."""

    def add(self, job: Job, source: InputFile) -> None:
        if self.setdefault(job.id, job) is not job:
            raise BadRecord("duplicate job id; the first record is kept", job.id)
        if len(self) > limits.MAX_JOBS:
            raise source.error(f"there are more than the limit of {limits.MAX_JOBS:,} jobs")


class Log:
    def __init__(self, tally: RecordCount, clock: LogClock) -> None:
        self.tally = tally
        self.clock = clock
        self.jobs = Runs(tally)  # from logs and tables
        self.queue = GatheredJobs()  # running or waiting in a snapshot
        self.moment: int | None = None  # of the snapshot
        self.from_scheduler = False
        self.from_squeue = False
        self.usage: FairshareReport | None = None
        self.cluster: Cluster | None = None  # if a file states the machine's size
        self.slots: dict[str, int] = {}  # by host, the processors that its slot numbers prove it has
        self.unread: Counter[str] = Counter()  # jobs, by a request of theirs that no `Job` field holds
        self.throttles: dict[str, int] = {}  # by array, the most members that may run at once
        self.job_names: dict[str, dict[str, Job]] = {}  # by name and `whole_id`: a dependency may give a name
        self.befores: dict[str, list[Dependency]] = {}  # by job number, what others' `before*` place on it
        self.awaited: dict[str, int] = {}  # by id, how many of those its `on:N` waits for
        self.unfulfilled: set[str] = set()  # the jobs that Slurm says others still wait for
        self.failures: set[str] = set()  # the jobs that a snapshot lists as over, and as having ended badly

    def saw(self, instant: int) -> None:
        """The snapshot was taken no earlier than this."""
        self.moment = max(self.moment or 0, instant)


class GatheredNodes:
    def __init__(self, tally: RecordCount) -> None:
        self.tally = tally
        self.nodes: dict[str, Node] = {}
        self.gres: dict[str, int] = {}  # of the cluster as a whole
        self.reservations: list[SiteEvent] = []  # one for each node that a reservation is on
        self._earlier: dict[str, str] = {}  # the nodes of earlier files, by name with and without a domain

    def begin_file(self) -> None:
        """A node that another file has listed is the same node, of which this file may know more."""
        shorts = Counter(short_name(name) for name in self.nodes)
        self._earlier = {short: name for name in self.nodes if shorts[short := short_name(name)] == 1}
        self._earlier |= {name: name for name in self.nodes}

    def add(self, node: Node, source: InputFile, line: int) -> None:
        if not node.name:
            raise BadRecord("the node has no name")
        if not node.procs:
            raise BadRecord("the node has no processors", node.name)
        if node.procs > limits.MAX_NODE_PROCS:
            raise BadRecord(f"procs is above the limit of {limits.MAX_NODE_PROCS:,}", str(node.procs))
        if self._earlier and (known := self._known_as(node.name)):
            self._join(self.nodes[known], node, source)
            self.tally.merge("joined to the same node in another listing", source, line)
        elif (twin := self.nodes.setdefault(node.name, node)) is not node:
            if twin != node:
                raise BadRecord("two records have one node name, but differ", node.name)
            self.tally.merge("the same node, listed again", source, line)
        if len(self.nodes) > limits.MAX_NODES:
            raise source.error(f"there are more than the limit of {limits.MAX_NODES:,} nodes")

    def _known_as(self, name: str) -> str | None:
        known = self._earlier.get(name) or self._earlier.get(short_name(name))
        return None if known and known != name and "." in known and "." in name else known

    def _join(self, first: Node, second: Node, source: InputFile) -> None:
        if first.procs != second.procs and "listings-differ" not in (
            each.code for each in self.tally.notices
        ):
            message = (
                f"The listings differ on the processors of some nodes: {first.name} has {first.procs}, but "
                f"{second.procs} in {source.name}. The listing given first is followed."
            )
            self.tally.note("listings-differ", message)
        self.nodes[first.name] = attrs.evolve(
            first,
            mem=first.mem or second.mem,
            features=tuple(dict.fromkeys((*first.features, *second.features))),
            gres=tuple((dict(second.gres) | dict(first.gres)).items()),
            partition=first.partition or second.partition,
            speed=second.speed if first.speed == 1 else first.speed,
            down=first.down or second.down,
            classes=first.classes or second.classes,
            busy=second.busy if first.busy is None else first.busy,
            busy_mem=second.busy_mem if first.busy_mem is None else first.busy_mem,
        )
