"""The invented site in fixtures/site, and short ways to look at what was read."""

import attrs

from moabsim.report.format.csv import write_csv
from moabsim.workload import job_rows
from moabsim.workload.jobs import read_workload
from tests.support import FIXTURES

SITE = FIXTURES / "site"
NINE_O_CLOCK = 1_710_752_400  # on 18 March 2024, when the first job of the small logs arrives
SNAPSHOT_TIME = 1_710_928_800


def read(*names, **options):
    """Names are relative to the site, unless they are whole paths."""
    return read_workload([str(SITE / name) for name in names], **options)


def text_of(name):
    return (SITE / name).read_text()


def left_out(result):
    return {entry.reason: entry.count for entry in result.skipped}


def notices(result):
    return {notice.code: notice.message for notice in result.notices}


def told(job, expected):
    """The job's value for each name in `expected`, wherever in the job it is kept."""
    fields = {**job.needs._asdict(), **job.conditions._asdict(), **attrs.asdict(job, recurse=False)}
    return {name: job.needs.hosts if name == "only_hosts" else fields[name] for name in expected}


def after_convert(workload, folder):
    with (folder / "converted.csv").open("w") as table:
        write_csv(table, *job_rows.as_table(workload))
    return read(folder / "converted.csv", strict=True)
