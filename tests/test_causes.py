from collections import Counter

import pytest

from moabsim.causes import run_with_causes
from moabsim.metrics import waits_of
from tests.compare.support import DAY, FOUNDING, HOUR, site, source_of


def by_code(source):
    (schedule, causes), totals = run_with_causes(source), Counter()
    assert schedule.outcomes == source.simulation().run().outcomes
    for reason, seconds in causes.parts:
        totals[reason.code] += seconds
    assert totals.total() + causes.earlier == pytest.approx(sum(waits_of(schedule.outcomes)))
    return causes, totals


def test_few_jobs_are_all_followed():
    causes, totals = by_code(source_of(FOUNDING))
    assert (totals, causes.earlier, causes.margin) == ({"soft-limit": HOUR}, 660, 0)


def test_a_sample_keeps_the_proportions(tmp_path, monkeypatch):
    """On each of 60 days, one job waits an hour for a limit, and another two hours for processors."""
    monkeypatch.setattr("moabsim.causes.JOBS_FOLLOWED", 41)
    day = [("a", 1, "ann"), ("b", 1, "ann"), ("c", 2, "bob")]
    jobs = [
        (f"{id}{n}", n * DAY + (id == "c") * 60, procs, HOUR, user)
        for n in range(60)
        for id, procs, user in day
    ]
    policy = "USERCFG[ann] MAXJOB=1 PRIORITY=1000\n"
    causes, totals = by_code(source_of(site(tmp_path, policy, jobs, procs=2)))
    assert abs(totals["hard-limit"] - 60 * HOUR) < causes.margin < 30 * HOUR
    assert totals["hard-limit"] / totals.total() == pytest.approx(1 / 3, abs=0.05)
