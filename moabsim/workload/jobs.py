"""Any job files to one workload."""

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import attrs

from moabsim.diagnostics import InputError, Span
from moabsim.times import parse_instant, zone_named
from moabsim.workload import period
from moabsim.workload.caveats import note_caveats
from moabsim.workload.files import Source, sources_at
from moabsim.workload.formats import JOB_FORMATS, Format, job_format
from moabsim.workload.gathered import Log
from moabsim.workload.inference import infer_cluster
from moabsim.workload.model import Workload
from moabsim.workload.tally import BadRecord, Tally


def read_workload(
    paths: Sequence[str],
    *,
    timezone: str | None = None,
    since: int | str | None = None,
    until: int | str | None = None,
    strict: bool = False,
) -> Workload:
    """Read files and folders of jobs, in any mix of formats.

    `timezone` is for dates that carry none. `since` is part of the period and `until` is not; as text, they
    are on the log's own clock if it names one. With `strict`, a record that cannot be read is an error;
    otherwise it is counted in `skipped`.
    """
    log = _read_log(paths, timezone, strict)
    begin, end = (_typed_instant(edge, log) if isinstance(edge, str) else edge for edge in (since, until))
    return _workload(log, paths[0], begin, end)


def _typed_instant(text: str, log: Log) -> int:
    """Torque names its logs 20240318, which would pass for a time in 1970 and select all or nothing."""
    instant, day = parse_instant(text, log.zone), re.fullmatch(r"(19\d\d|20\d\d)([01]\d)([0-3]\d)", text)
    if day and all(instant < job.submit for job in log.jobs.values()):
        raise InputError(f"{text} would be read as epoch seconds", help=f"write {'-'.join(day.groups())}")
    return instant


def _read_log(paths: Sequence[str], timezone: str | None, strict: bool) -> Log:
    log = Log(Tally(strict), timezone and zone_named(timezone).key)
    with _collector_paused():
        for format, sources in _by_format(paths, log.tally).items():
            format.read(sources, log)
            for source in sources:
                log.tally.check_whole(source)
    return log


def _workload(log: Log, path: str, since: int | None, until: int | None) -> Workload:
    if log.moment is None:
        workload = period.replay(log, since, until)
    else:
        workload = period.snapshot(log, log.moment, since, until)
    if not workload.jobs:
        if workload.history and since is not None:
            raise InputError("no job was running, waiting or submitted in this period", Span(path))
        raise log.tally.nothing_usable("job", path)
    note_caveats(workload, log)
    skipped = log.tally.skipped()
    return attrs.evolve(
        workload,
        timezone=log.timezone,
        cluster=log.cluster or infer_cluster(chain(log.jobs.values(), log.queue.values()), log.slots),
        skipped=skipped,
        notices=tuple(log.tally.notices),
        records=len(workload.jobs) + len(workload.history) + sum(entry.count for entry in skipped),
    )


def _by_format(paths: Sequence[str], tally: Tally) -> dict[Format, list[Source]]:
    """The files of each format. An empty day is normal, and a stray file in a folder is not fatal."""
    if not paths:
        raise InputError("no job file was given")
    found: dict[Format, list[Source]] = {format: [] for format in JOB_FORMATS}
    strays: list[tuple[Source, InputError]] = []
    for source in sources_at(paths):
        try:
            if head := source.head():
                found[job_format(source, head)].append(source)
        except InputError as error:
            if source.name in paths:
                raise
            strays.append((source, error))
    if not any(found.values()):
        raise strays[0][1] if strays else InputError("this is empty, so there are no jobs", Span(paths[0]))
    for source, _ in strays:
        tally.fault(BadRecord("a whole file in no known format"), source, 0)
    return {format: sources for format, sources in found.items() if sources}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Jobs hold no cycles, and searching a growing log for some would take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
