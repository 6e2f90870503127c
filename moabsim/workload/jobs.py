"""Any job files to one workload."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import attrs

from moabsim.diagnostics import InputError, Span
from moabsim.process import collector_paused
from moabsim.times import parse_instant, zone_named
from moabsim.workload import period
from moabsim.workload.caveats import note_caveats
from moabsim.workload.clock import LogClock
from moabsim.workload.dependencies import link
from moabsim.workload.files import InputFile, UnreadableError, sources_at
from moabsim.workload.formats import JOB_FORMATS, Format, job_format
from moabsim.workload.gathered import Log
from moabsim.workload.inference import infer_cluster
from moabsim.workload.model import Workload
from moabsim.workload.tally import BadFile, BadRecord, RecordCount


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
    otherwise it is counted in `skipped`, and a notice says what was lost: see `stop_on_loss`.
    """
    log = _read_log(paths, timezone, strict)
    begin, end = (_typed_instant(edge, log) if isinstance(edge, str) else edge for edge in (since, until))
    return _workload(log, paths[0], begin, end)


def _typed_instant(text: str, log: Log) -> int:
    """Torque names its logs 20240318, which would pass for a time in 1970 and select all or nothing."""
    instant, day = (
        parse_instant(text, log.clock.zone),
        re.fullmatch(r"(19\d\d|20\d\d)([01]\d)([0-3]\d)", text),
    )
    if day and all(instant < job.submit for job in log.jobs.values()):
        raise InputError(f"{text} would be read as epoch seconds", help=f"write {'-'.join(day.groups())}")
    return instant


def _read_log(paths: Sequence[str], timezone: str | None, strict: bool) -> Log:
    if not paths:
        raise InputError("no job file was given")
    given, sources = timezone and zone_named(timezone).key, sources_at(paths)
    log = _read_sources(sources, paths, Log(RecordCount(strict), LogClock(given)))
    if log.clock.misread:
        log = _read_sources(sources, paths, Log(RecordCount(strict), LogClock(given, log.clock.name)))
    return log


def _read_sources(sources: list[InputFile], paths: Sequence[str], log: Log) -> Log:
    with collector_paused(for_good=False):
        for format, files in _by_format(sources, paths, log.tally).items():
            format.read(files, log)
            log.from_scheduler |= format.from_scheduler
            for source in files:
                log.tally.check_whole(source)
            log.clock.settle()
    log.jobs.finish()
    link([*log.jobs.values(), *log.queue.values()], log)
    return log


def _workload(log: Log, path: str, since: int | None, until: int | None) -> Workload:
    if log.moment is None:
        workload = period.replay(log, since, until)
    else:
        workload = period.snapshot(log, log.moment, since, until)
    if log.usage and not workload.snapshot and (log.from_scheduler or not workload.jobs):
        raise InputError(
            "mdiag -f gives the fairshare usage of one moment, and no listing of the queue comes with it",
            log.usage.span,
            "give the output of 'qstat -f' or 'showq --xml' with a second --jobs",
        )
    if not workload.jobs:
        if workload.history and since is not None:
            raise InputError("no job was running, waiting or submitted in this period", Span(path))
        raise log.tally.nothing_usable("job", path)
    note_caveats(workload, log)
    skipped = log.tally.skipped()
    return attrs.evolve(
        workload,
        timezone=log.clock.name,
        cluster=log.cluster or infer_cluster(chain(log.jobs.values(), log.queue.values()), log.slots),
        from_scheduler=log.from_scheduler,
        covers=period.covered(workload, until),
        usage=log.usage,
        skipped=skipped,
        notices=(*log.tally.losses(len(log.jobs) + len(log.queue)), *log.clock.notices(), *log.tally.notices),
        records=len(workload.jobs) + len(workload.history) + sum(entry.count for entry in skipped),
    )


def _by_format(
    sources: list[InputFile], paths: Sequence[str], tally: RecordCount
) -> dict[Format, list[InputFile]]:
    """The files of each format. An empty day is normal, and a README in a folder is not fatal."""
    found: dict[Format, list[InputFile]] = {format: [] for format in JOB_FORMATS}
    strays: list[tuple[InputFile, InputError]] = []
    for source in sources:
        try:
            if head := source.head():
                found[job_format(source, head)].append(source)
        except InputError as error:
            if source.name in paths:
                raise
            strays.append((source, error))
    if not any(found.values()):
        raise strays[0][1] if strays else InputError("this is empty, so there are no jobs", Span(paths[0]))
    for source, why in strays:
        named_as_log = re.search(r"\d{4}|\.(csv|tsv|psv|swf|log|xml)\b", Path(source.name).name)
        kind = BadFile if named_as_log or isinstance(why, UnreadableError) else BadRecord
        help = why.help if isinstance(why, UnreadableError) else "move it out of the folder"
        tally.fault(kind(why.message, help=help), source, 0)
    return {format: files for format, files in found.items() if files}
