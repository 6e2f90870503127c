import random
from datetime import UTC, date
from zoneinfo import ZoneInfo

from moabsim.compare.noise import Periods
from tests.compare.support import DAY, HOUR, MONDAY

WEEKS = Periods.spanning(MONDAY, MONDAY + 100 * DAY, UTC)


def noise(totals, jobs_each=1):
    return WEEKS.noise_of(
        (WEEKS.of(MONDAY + 7 * DAY * week), total)
        for week, total in enumerate(totals)
        for _ in range(jobs_each)
    )


def test_a_steady_change_is_more_than_noise():
    assert noise([-100] * 6).exceeded


def test_five_weeks_are_too_few_to_tell():
    assert noise([-100] * 5 + [0] * 20).exceeded is None


def test_one_bad_week_is_noise_however_many_jobs_it_holds():
    assert noise([10, -10, 10, -10, 10, -10, 10_000], jobs_each=1_000).exceeded is False


def test_chance_passes_for_a_difference_about_one_time_in_twenty_at_most():
    rng = random.Random(1)

    def luck():
        level = 0.0
        for _ in range(30):
            level = 0.3 * level + rng.gauss(0, 1_000)  # some is carried over, as a backlog would
            yield round(level)

    assert 10 <= sum(noise(luck()).exceeded for _ in range(1_000)) <= 70


def test_weeks_begin_on_the_local_monday():
    periods = Periods.spanning(0, MONDAY, ZoneInfo("America/New_York"))
    assert [periods.of(MONDAY + hours * HOUR) for hours in (4, 5)] == [date(2024, 1, 1), date(2024, 1, 8)]


def test_a_short_trace_is_taken_by_days_and_earlier_jobs_join_the_first():
    periods = Periods.spanning(MONDAY, MONDAY + 30 * DAY, UTC)
    assert [periods.of(MONDAY + days * DAY) for days in (-9, 1)] == [date(2024, 1, 8), date(2024, 1, 9)]


def test_a_change_that_moves_every_job_one_way_is_no_noise_however_uneven():
    uneven = [10, 10, 10, 10, 10, 10, 10_000]
    assert (noise(uneven).exceeded, noise([*uneven, -1]).exceeded) == (True, False)
