"""Maui's backfill windows, where the observed runs do not reach."""

from moabsim.policy.dialect import MAUI
from tests.sim.small import job, nodes, starts


def test_each_window_is_tried_once_even_the_one_with_no_end():
    on_x = [job(name, at, features=("x",)) for name, at in (("a", 0), ("reserved", 1), ("stops", 1))]
    small = [job("first", 2, asks=10), job("second", 2, asks=20)]
    policy = "NODECFG[n1] FEATURES=x\nBACKFILLDEPTH 2"
    assert starts(policy, nodes(1, 1, 1), *on_x, *small, dialect=MAUI) == [0, 60, 120, 2, 3]
