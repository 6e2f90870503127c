"""A job's terms add up to its priority, under every weight and cap at once."""

import functools
import random

import pytest

from moabsim.policy.model import HIGHEST_PRIORITY
from moabsim.sim.options import Mode
from tests.sim.scenarios import plain_case

COMPONENTS = ("SERVICE", "CRED", "FS", "RES", "TARGET")
PARTS = ("QUEUETIME", "XFACTOR", "BYPASS", "SPVIOLATION", "USER", "QOS", "FSUSER", "PROC", "TARGETXFACTOR")
VALUES = [
    "ENABLENEGJOBPRIORITY TRUE",
    "REJECTNEGPRIOJOBS FALSE",
    "FSPOLICY DEDICATEDPS",
    "USERCFG[DEFAULT] FSTARGET=30 PRIORITY=7",
    "QOSCFG[hi] PRIORITY=20 XFTARGET=40 MAXJOB=1,-1",
]
SEEDS = range(20)


@functools.cache
def priorities(seed):
    case, rng = plain_case(seed, jobs=15), random.Random(seed)
    weights = [f"{stem}WEIGHT {rng.choice([-3, 2, 5, 40])}" for stem in (*COMPONENTS, *PARTS)]
    caps = [f"{stem}CAP {rng.randint(1, 30)}" for stem in (*COMPONENTS, *PARTS) if rng.random() < 0.3]
    case = case._replace(lines=[*case.lines, *VALUES, *weights, *caps])
    simulation = case.simulation(mode=list(Mode)[seed % 2], watch=frozenset())
    simulation.run_until(case.jobs[-1].submit + 60)
    return [status.priority for status in simulation.statuses() if status.priority]


@pytest.mark.parametrize("seed", SEEDS)
def test_terms_add_up_to_the_priority(seed):
    for priority in priorities(seed):
        points = sum(term.points for term in priority.terms)
        assert priority.total == pytest.approx(max(-HIGHEST_PRIORITY, min(points, HIGHEST_PRIORITY)), abs=1)
        assert all(term.points == pytest.approx(term.value * term.weight) for term in priority.terms)


def test_the_cases_reach_every_term():
    names = {term.name for seed in SEEDS for each in priorities(seed) for term in each.terms if term.points}
    assert names >= {*(part.lower() for part in PARTS), "servicecap", "credcap", "fscap", "rescap"}
