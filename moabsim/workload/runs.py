"""The jobs of a log. An id may come again: as a mere repeat, as a further run, or as another job."""

from collections.abc import Iterator
from itertools import count, pairwise

from moabsim.phrases import counted
from moabsim.workload import limits
from moabsim.workload.files import InputFile
from moabsim.workload.model import Job
from moabsim.workload.tally import BadRecord, RecordCount

_Run = tuple[str, int, int | None]


class Runs(dict[str | tuple[str, _Run], Job]):
    """In the order of their records. The first with an id is under that id."""

    def __init__(self, tally: RecordCount) -> None:
        self._tally = tally
        self._namesakes: dict[str, list[Job]] = {}
        self._unfinished: list[Job] = []
        self.end = 0  # the log goes on at least until this

    def add(self, job: Job, source: InputFile, line: int) -> None:
        if (first := self.setdefault(job.id, job)) is not job:
            self._add_namesake(job, first, source, line)
        if len(self) > limits.MAX_JOBS:
            raise source.error(f"there are more than the limit of {limits.MAX_JOBS:,} jobs")

    def add_unfinished(self, job: Job, source: InputFile, line: int) -> None:
        """A job that was running when its log stopped. Its runtime is the time known so far."""
        job.unfinished = True
        self.add(job, source, line)
        self._unfinished.append(job)

    def _add_namesake(self, job: Job, first: Job, source: InputFile, line: int) -> None:
        twin = first if _run(first) == _run(job) else self.setdefault((job.id, _run(job)), job)
        if twin is job:
            self._namesakes.setdefault(job.id, [first]).append(job)
            return
        if twin.unfinished:  # a later dump knows more
            twin.runtime = max(twin.runtime, job.runtime) if job.unfinished else job.runtime
            twin.unfinished = job.unfinished
        elif source.typed and twin != job and not job.unfinished:
            raise BadRecord("two rows have one id, user and submit time, but differ", job.id)
        self._tally.skip("a repeat of an earlier record", source, line)

    def finish(self) -> None:
        """Settle what only the whole log can tell."""
        self._hold_until_the_end()
        for name, jobs in self._namesakes.items():
            jobs.sort(key=lambda job: job.submit if job.recorded_start is None else job.recorded_start)
            for (earlier, later), unused in zip(pairwise(jobs), self._unused_ids(name), strict=False):
                earlier.id = unused
                if earlier.user == later.user and None not in (earlier.recorded_start, later.recorded_start):
                    # A rerun keeps its first time of submission, but waits only from its requeueing.
                    requeued = min((earlier.recorded_start or 0) + earlier.runtime, later.recorded_start or 0)
                    later.submit = max(later.submit, requeued)
        if self._namesakes:
            example = next(iter(self._namesakes.values()))[0].id
            self._tally.note(
                "ids-repeated",
                f"{counted(len(self._namesakes), 'job')} had a rerun, or a number that was used again. "
                f"Each run counts as a job. The last keeps the id; earlier ones have ids such as {example}.",
            )

    def _unused_ids(self, name: str) -> Iterator[str]:
        return (unused for number in count(1) if (unused := f"{name}#{number}") not in self)

    def _hold_until_the_end(self) -> None:
        if not self._unfinished:
            return
        end = max(self.end, *((job.recorded_start or 0) + job.runtime for job in self.values()))
        for job in self._unfinished:
            if job.unfinished:  # past its walltime, it is the record of its end that is missing
                so_far = end - (job.recorded_start or 0)
                job.runtime = max(job.runtime, min(so_far, job.walltime or so_far), 1)


def _run(job: Job) -> _Run:
    return job.user, job.submit if job.recorded_start is None else 0, job.recorded_start
