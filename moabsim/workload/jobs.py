"""Any job files to one workload."""

from collections.abc import Sequence

from moabsim.workload.files import Source, sources_at
from moabsim.workload.formats import JOB_FORMATS, Format, format_of
from moabsim.workload.gathered import Log
from moabsim.workload.model import Workload
from moabsim.workload.tally import Tally


def read_workload(
    paths: Sequence[str],
    *,
    timezone: str | None = None,
    since: int | None = None,
    until: int | None = None,
    strict: bool = False,
) -> Workload:
    log = Log(Tally(strict), timezone)
    by_format: dict[Format, list[Source]] = {}
    for source in sources_at(paths):
        format = format_of(source.head(), JOB_FORMATS)
        if format is None:
            raise source.error("this is not a job file in any known format")
        by_format.setdefault(format, []).append(source)
    for format, sources in by_format.items():
        format.read(sources, log)
    return Workload(
        list(log.jobs.values()),
        timezone=log.timezone,
        cluster=log.cluster,
        skipped=log.tally.skipped(),
        notices=tuple(log.tally.notices),
    )
