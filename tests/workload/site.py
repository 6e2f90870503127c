"""The invented site in fixtures/site, and short ways to look at what was read."""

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
