"""On seeded cases, no job starts where an event or a condition of its own forbids it."""

import random
from itertools import product

import pytest

from moabsim.policy.dialect import MAUI, MOAB
from moabsim.workload.model import After, EventKind
from tests.sim.scenarios import packed_case, plain_case
from tests.sim.site_features import with_site_features


@pytest.fixture(scope="module", params=range(40))
def run(request):
    rng = random.Random(request.param)
    case = with_site_features(rng.choice([plain_case, packed_case])(request.param), rng, share=0.7)
    schedule = case.simulation(rng.choice([MOAB, MAUI]), on_grid=rng.random() < 0.5).run()
    return case, schedule, [outcome for outcome in schedule.outcomes if outcome.start is not None]


def test_events_and_requests_keep_jobs_off_nodes(run):
    case, schedule, started = run
    for event, outcome in product(case.cluster.events, started):
        nodes = schedule.nodes_of(outcome)
        if event.procs or (event.nodes and nodes.keys().isdisjoint(event.nodes)):
            continue
        if event.kind is EventKind.DOWN:
            assert not event.start <= outcome.start < event.end
        elif outcome.job.user not in event.users and outcome.start >= (event.announced or 0):
            assert outcome.start >= event.end or outcome.start + outcome.walltime <= event.start
    for outcome in started:
        needs, nodes = outcome.job.needs, schedule.nodes_of(outcome)
        assert sum(nodes.values()) >= outcome.job.procs
        assert nodes.keys().isdisjoint(needs.not_hosts)
        assert nodes.keys() >= {*needs.with_hosts, *(part.host for part in needs.parts if part.host)}
        assert not needs.hosts or nodes.keys() <= set(needs.hosts)


def test_conditions_are_met_before_a_start(run):
    _, schedule, started = run
    by_id = {outcome.job.id: outcome for outcome in schedule.outcomes}

    def is_met(dependency, time):
        other = by_id[dependency.job]
        if other.start is None:
            return dependency.after is not After.SUCCESS and other.job.conditions.deleted <= time
        return (other.start if dependency.after is After.START else other.end) <= time

    for outcome in started:
        conditions, start = outcome.job.conditions, outcome.start
        assert (conditions.earliest or 0) <= start < (conditions.deleted or start + 1)
        if conditions.depend:
            given = [
                each
                for each in conditions.depend
                if by_id[each.job].start or by_id[each.job].job.conditions.deleted
            ]
            assert any(is_met(each, start) for each in given)
        if conditions.throttle:
            members = [each for each in started if each.job.conditions.array == conditions.array]
            assert sum(each.start <= start < each.end for each in members) <= conditions.throttle
