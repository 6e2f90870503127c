"""What must hold of every schedule, checked from the results alone."""

import functools
import re
from collections import Counter

import attrs
import pytest

from moabsim.policy.admission import entitlements
from moabsim.policy.model import Measure, PreemptPolicy, Stage
from moabsim.sim.options import Mode
from moabsim.sim.results import JobState
from tests.sim.scenarios import plain_case, rich_case, times

SEEDS = range(60)


@functools.cache
def watched(seed, mode):
    """The case, its schedule, and the queue just after the last submission."""
    case = rich_case(seed)
    simulation = case.simulation(mode=mode, watch=frozenset(job.id for job in case.jobs))
    simulation.run_until(case.jobs[-1].submit + 60)
    statuses = simulation.statuses()
    return case, simulation.run(), statuses


@functools.cache
def unwatched(seed, mode):
    return times(rich_case(seed).simulation(mode=mode).run())


def moments(schedule):
    """The jobs that run together just after each start. Suspended jobs have gaps, so they are left out."""
    paused = {entry.victim for entry in schedule.preemptions if entry.policy is PreemptPolicy.SUSPEND}
    started = [o for o in schedule.outcomes if o.start is not None and o.job.id not in paused]
    for moment in {outcome.start for outcome in started}:
        yield [outcome for outcome in started if outcome.start <= moment < outcome.end]


def every_job_is_accounted_for(case, schedule):
    assert [outcome.job for outcome in schedule.outcomes] == case.jobs
    for outcome in schedule.outcomes:
        if outcome.start is None:
            assert outcome.reason is not None
        else:
            assert outcome.job.submit <= outcome.start < outcome.end
            assert sum(schedule.nodes_of(outcome).values()) >= outcome.job.procs


def nothing_is_booked_twice(case, schedule):
    for together in moments(schedule):
        assert sum(dict(outcome.job.gres).get("licence", 0) for outcome in together) <= 2
        for node in case.cluster.nodes:
            held = [(o.job, procs) for o in together if (procs := schedule.nodes_of(o).get(node.name))]
            assert sum(procs for _, procs in held) <= node.procs
            assert sum(dict(job.gres).get("gpu", 0) for job, _ in held) <= dict(node.gres).get("gpu", 0)
            # A node that a job has to itself counts in full, however few of its processors are used.
            assert len(held) < 2 or sum(job.mem // job.procs * procs for job, procs in held) <= node.mem


def no_hard_limit_is_passed(case, schedule):
    rights = functools.cache(functools.partial(entitlements, case.policy()))
    for together in moments(schedule):
        used = Counter()
        for outcome in together:
            amounts = {Measure.JOB: 1, Measure.PROC: outcome.job.procs}
            for limit in rights(outcome.credentials).limits:
                if limit.stage is Stage.ACTIVE and limit.hard is not None:
                    used[limit] += amounts.get(limit.measure, 0)
        assert all(amount <= limit.hard for limit, amount in used.items())


def nobody_enters_a_reservation_that_does_not_admit_them(case, schedule):
    guests = re.findall(r"LIST=(hi|u0|g1)$", "\n".join(case.lines).replace("QLIST=lo,hi", ""), re.MULTILINE)
    resumed = {entry.victim for entry in schedule.preemptions if entry.policy is PreemptPolicy.SUSPEND}
    for window in schedule.windows:
        for outcome in schedule.outcomes:
            job = outcome.job
            if outcome.start is None or job.id in resumed or set(guests) & {job.qos, job.user, job.group}:
                continue
            overlaps = window.start < outcome.start + job.walltime and outcome.start < (window.end or 1 << 62)
            assert not (overlaps and schedule.nodes_of(outcome).keys() & window.nodes)


def a_preempted_job_is_never_lost(schedule):
    outcomes = {outcome.job.id: outcome for outcome in schedule.outcomes}
    for entry in schedule.preemptions:
        victim = outcomes[entry.victim]
        if entry.policy is PreemptPolicy.CANCEL:
            assert victim.end == entry.time
        else:
            assert victim.end > entry.time
        thrown_away = entry.policy is not PreemptPolicy.SUSPEND
        assert entry.lost == thrown_away * victim.job.procs * (entry.time - entry.started)


def periods_add_up_to_the_wait(schedule):
    for outcome in schedule.outcomes:
        if outcome.start is not None:
            reached = outcome.job.submit
            for period in schedule.periods[outcome.job.id]:
                assert period.start == reached < period.end
                reached = period.end
            assert reached == outcome.start


def terms_add_up_to_the_priority(case, statuses):
    floor = -1e9 if case.policy().priority.allow_negative.value else 1
    assert len(statuses) == len(case.jobs)
    for status in statuses:
        if status.state is not JobState.REJECTED:
            points = sum(term.points for term in status.priority.terms)
            assert abs(status.priority.total - max(floor, points)) <= 1


@pytest.mark.parametrize("mode", Mode)
@pytest.mark.parametrize("seed", SEEDS)
def test_every_property_holds(seed, mode):
    """One test for each run, so that the run is made once however the tests are shared out."""
    case, schedule, statuses = watched(seed, mode)
    every_job_is_accounted_for(case, schedule)
    nothing_is_booked_twice(case, schedule)
    no_hard_limit_is_passed(case, schedule)
    nobody_enters_a_reservation_that_does_not_admit_them(case, schedule)
    a_preempted_job_is_never_lost(schedule)
    periods_add_up_to_the_wait(schedule)
    terms_add_up_to_the_priority(case, statuses)
    assert times(schedule) == unwatched(seed, mode), "watching has changed the schedule"


def test_the_cases_reach_the_features():
    schedules = [watched(seed, Mode.SOFT_FIRST)[1] for seed in SEEDS]
    assert {entry.policy for schedule in schedules for entry in schedule.preemptions} == {
        PreemptPolicy.REQUEUE,
        PreemptPolicy.CANCEL,
        PreemptPolicy.SUSPEND,
    }
    causes = {period.reason.code for s in schedules for periods in s.periods.values() for period in periods}
    assert causes >= {"hard-limit", "soft-limit", "idle-limit", "standing-reservation", "wrong-kind"}


@pytest.mark.parametrize("seed", SEEDS)
def test_with_no_penalty_priority_only_is_soft_first_without_soft_values(seed):
    case = plain_case(seed)
    lines = [line for line in case.lines if not line.startswith("SPVIOLATIONWEIGHT")]
    hard_only = [re.sub(r"(MAX\w+=)\d+,", r"\1", line) for line in lines]
    assert times(case._replace(lines=lines).simulation(mode=Mode.PRIORITY_ONLY).run()) == times(
        case._replace(lines=hard_only).simulation(mode=Mode.SOFT_FIRST).run()
    )


@pytest.mark.parametrize("seed", range(30))
def test_a_fork_with_a_variant_equals_a_fresh_run_and_leaves_its_parent_alone(seed):
    case = rich_case(seed)
    job = case.jobs[20]
    variant = attrs.evolve(job, qos="lo" if job.qos == "hi" else "hi")
    parent = case.simulation()
    parent.run_until(job.submit - 1)
    changed = case._replace(jobs=[variant if other is job else other for other in case.jobs])
    fork = parent.fork()
    fork.add(variant)
    assert times(fork.run()) == times(changed.simulation().run())
    assert times(parent.run()) == unwatched(seed, Mode.SOFT_FIRST)
