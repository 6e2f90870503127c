"""The engine agrees with a separate, literal reading of the plain rules."""

import pytest

from moabsim.policy.dialect import MAUI, MOAB
from moabsim.sim.options import Mode
from tests.sim.literal import Literal
from tests.sim.scenarios import drifting_case, packed_case, plain_case, times


def schedules(case, dialect, mode):
    quick = times(case.simulation(dialect, mode=mode).run())
    last = max([end or 0 for _, end in quick.values()] + [case.jobs[-1].submit])
    return quick, Literal(case.policy(dialect), case.cluster, case.jobs, mode).run(last + 3600)


@pytest.mark.parametrize("mode", Mode)
@pytest.mark.parametrize("dialect", [MOAB, MAUI], ids=["moab", "maui"])
@pytest.mark.parametrize("seed", range(40))
def test_the_engine_gives_the_schedule_of_the_literal_rules(seed, dialect, mode):
    quick, literal = schedules(plain_case(seed), dialect, mode)
    assert quick == literal


@pytest.mark.parametrize("dialect", [MOAB, MAUI], ids=["moab", "maui"])
@pytest.mark.parametrize("generate", [packed_case, drifting_case])
@pytest.mark.parametrize("seed", range(20))
def test_so_it_does_where_the_queue_is_long(seed, generate, dialect):
    quick, literal = schedules(generate(seed), dialect, Mode.SOFT_FIRST)
    assert quick == literal
