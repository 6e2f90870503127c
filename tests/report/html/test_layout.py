from datetime import UTC
from itertools import combinations

import pytest

from moabsim.report.html.layout import Box, Layout
from moabsim.report.html.run import Timespan
from tests.compare.support import HOUR, MONDAY, site, source_of
from tests.support import FIXTURES


def test_averages_share_a_load_out_between_bins():
    assert Timespan(0, 40, UTC).averages([(5, 20, 2), (12, 13, 10), (30, 40, 1)], 4) == pytest.approx(
        [1, 3, 0, 1]
    )


@pytest.fixture
def layout(tmp_path):
    jobs = [(n, n * 300, 1 + n % 5, HOUR // (1 + n % 3), "ann") for n in range(30)]
    schedule = source_of(site(tmp_path, "", jobs), nodes="3x4").simulation().run()
    return Layout(schedule, Timespan(MONDAY, max(outcome.end for outcome in schedule.outcomes), UTC))


def test_each_job_is_drawn_at_its_size_and_none_over_another(layout):
    drawn = list(layout.job_boxes())
    assert len(drawn) == 30
    for outcome, boxes in drawn:
        assert sum(box.bottom - box.top for box in boxes) == outcome.job.procs
    for one, other in combinations([box for _, boxes in drawn for box in boxes], 2):
        assert min(one.end, other.end) <= max(one.start, other.start) or min(one.bottom, other.bottom) <= max(
            one.top, other.top
        )


def test_the_map_holds_all_the_work(layout):
    edges, (first, second) = layout.busy_shares(2, 50)
    assert edges == [0, 8, 12]
    work = sum(outcome.job.procs * outcome.job.runtime for outcome in layout.schedule.outcomes)
    assert (8 * sum(first) + 4 * sum(second)) * (layout.span.end - MONDAY) / 50 == pytest.approx(work)


def test_a_reservation_covers_its_nodes_and_hours():
    source = source_of(FIXTURES / "kids/dev-spills-over.toml")
    span = Timespan(source.begin, source.begin + 24 * HOUR, source.zone)
    boxes = [(each.name, box) for each, box in Layout(source.simulation().run(), span).reservation_boxes()]
    assert boxes == [("dev", Box(source.begin + 9 * HOUR, source.begin + 21 * HOUR, 72 * 12, 120 * 12))]
