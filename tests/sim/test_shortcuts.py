"""Shortcuts save time, and change no schedule."""

import functools
import os
import random

import pytest

from moabsim.policy.dialect import MAUI, MOAB
from moabsim.sim.options import Mode
from moabsim.sim.shortcuts import caps
from moabsim.sim.shortcuts.all_on import AllShortcuts
from moabsim.sim.shortcuts.ceilings import Ceilings
from moabsim.sim.shortcuts.future import KeptFuture
from moabsim.sim.shortcuts.hopes import Hopes
from moabsim.sim.shortcuts.lists import KeptLists
from moabsim.sim.shortcuts.misfits import Misfits
from moabsim.sim.shortcuts.overtaking import Overtaking
from moabsim.sim.shortcuts.places import Places
from moabsim.sim.shortcuts.ranking import ByCeilings
from moabsim.sim.shortcuts.reservations import KeptReservations
from moabsim.sim.shortcuts.shelves import Shelves
from moabsim.sim.timer import NEVER
from tests.sim.mixed import mixed_case
from tests.sim.scenarios import MONDAY_EVENING
from tests.sim.small import job, nodes, starts

SEEDS = range(*map(int, os.environ.get("MOABSIM_SEEDS", "200").split(":")))
# Each of these meets something that the first thousands hardly do.
RARE_SEEDS = (324, 1763, 1906, 6563, 7975, 8982, 10407, 18118, 19325)
LAST_COMPARED = MONDAY_EVENING + 2 * 86_400  # a run that goes on longer only waits, slowly without shortcuts


def placed(seed, *, shortcuts):
    rng = random.Random(seed)
    dialect, mode = rng.choice([MOAB, MAUI]), rng.choice(list(Mode))
    timing = rng.choice([{"on_grid": True}, {"on_grid": False}, {"on_grid": False}, {"poll": 0}])
    simulation = mixed_case(seed, dialect, mode=mode, shortcuts=shortcuts, **timing)
    simulation.run_until(LAST_COMPARED)
    schedule = simulation.schedule()
    return [(o.start, o.end, o.whole_nodes, o.shared_nodes) for o in schedule.outcomes], schedule.preemptions


@pytest.mark.parametrize("seed", dict.fromkeys([*SEEDS, *RARE_SEEDS]))
def test_the_schedule_is_the_same_with_shortcuts_and_without(seed):
    assert placed(seed, shortcuts=True) == placed(seed, shortcuts=False)


@functools.cache
def placed_soundly(seed):
    return placed(seed, shortcuts=True)


def does_nothing(*_):
    return None


@pytest.mark.parametrize(
    ("shortcut", "method", "broken"),
    [
        (KeptLists, "forget_around_start", does_nothing),
        (KeptLists, "forget_lane", does_nothing),
        (KeptLists, "_note_bounds", does_nothing),
        (KeptLists, "_barred_alike_until", lambda *_: NEVER),
        (Places, "refused_until", lambda *_: NEVER),
        (Places, "partly_counted_until", lambda *_: NEVER),
        (Misfits, "_fits_anybody_alike", lambda *_: True),
        (Misfits, "added", does_nothing),
        (Misfits, "listed", does_nothing),
        (Misfits, "stopped", does_nothing),
        (Shelves, "stopped", lambda self, _: setattr(self, "changes", self.changes + 1)),
        (Shelves, "first_reservation_gone", does_nothing),
        (KeptFuture, "stopped", does_nothing),
        (KeptFuture, "_most", lambda *_: 0),
        (Misfits, "forget", does_nothing),
        (Misfits, "_follow_plan", does_nothing),
        (Hopes, "any_might_act", lambda *_, **__: False),
        (Hopes, "stopped", does_nothing),
        (KeptLists, "forget_around_end", does_nothing),
        (KeptReservations, "standing", lambda self, _: len(self.state.holders)),
        (Ceilings, "highest", lambda _: (0, 0)),
        (Ceilings, "pop_rival", does_nothing),
        (ByCeilings, "listed", does_nothing),
        (Overtaking, "floor_to_stay_ahead", lambda *_: 0),
        (KeptReservations, "forget_around_start", does_nothing),
        (KeptReservations, "forget_around_end", does_nothing),
        (ByCeilings, "kept_until", lambda *_: NEVER),
        (Overtaking, "slope", lambda *_: 0),
        (AllShortcuts, "_holders_stay", lambda _: True),
        (AllShortcuts, "_no_new_victims_until", lambda *_: NEVER),
        (caps, "same_side_below", lambda *_: NEVER),
        (AllShortcuts, "nodes_changed", does_nothing),
    ],
)
def test_a_shortcut_that_is_broken_on_purpose_is_caught(shortcut, method, broken, monkeypatch):
    def is_caught(seed):
        sound = placed_soundly(seed)
        with monkeypatch.context() as patch:
            patch.setattr(shortcut, method, broken)
            try:
                return placed(seed, shortcuts=True) != sound
            except (KeyError, ValueError):  # the nodes were given away twice
                return True

    assert any(map(is_caught, range(200)))


def test_a_reservation_moves_when_a_start_lowers_the_score_of_its_node():
    # `wide` is given n2, until `small` starts there. Then it is given n1, which `late` would need.
    policy = "NODEALLOCATIONPOLICY PRIORITY\nNODECFG[DEFAULT] PRIORITYF='APROCS'\nNODECFG[n2] FEATURES=x"
    first = [job("a", procs=3), job("b", procs=2), job("wide", procs=3, ppn=3)]
    later = [job("small", asks=300, features=("x",)), job("late", at=2, procs=2, asks=300)]
    assert starts(policy, nodes(4, 4), *first, *later) == [0, 0, 60, 0, 60]


def test_a_newcomer_behind_the_job_that_stopped_the_pass_gets_a_reservation_from_its_own_bucket():
    policy = "RESERVATIONDEPTH[big] 1\nRESERVATIONQOSLIST[big] q"
    first = [job("a", procs=2), job("reserved", procs=3), job("stops", procs=3), job("small", asks=30)]
    later = [job("wide", at=2, procs=4, qos="q"), job("long", at=2, asks=300)]
    assert starts(policy, nodes(4), *first, *later) == [0, 60, 120, 0, 180, 240]


def test_preemption_makes_room_beside_a_reservation_that_had_left_none():
    policy = (
        "QOSCFG[now] QFLAGS=PREEMPTOR PRIORITY=100\nQOSCFG[spare] QFLAGS=PREEMPTEE\nQOSCFG[top] PRIORITY=200"
    )
    running = [job("victim", procs=2, asks=600, qos="spare"), job("a", procs=2)]
    later = [job("reserved", at=5, procs=2, qos="top"), job("urgent", at=5, procs=2, asks=120, qos="now")]
    assert starts(policy, nodes(4), *running, *later) == [120, 0, 60, 5]


def test_a_reservation_begins_when_memory_comes_free_with_few_processors():
    jobs = [job("fat", mem=4000), job("a", asks=120), job("reserved", procs=2, mem=2000)]
    assert starts("", nodes(4, mem=4000), *jobs, job("long", at=1, procs=2, asks=100)) == [0, 0, 60, 120]


def test_a_job_at_the_back_goes_first_once_its_penalty_is_lifted():
    policy = "SPVIOLATIONWEIGHT -2000\nUSERCFG[ann] PRIORITY=100\nQOSCFG[q] PRIORITY=1000 MAXJOB=1,-1"
    jobs = [job("first", qos="q"), job("filler", asks=300), job("normal"), job("second", qos="q")]
    assert starts(policy, nodes(2), *jobs, mode=Mode.PRIORITY_ONLY) == [0, 0, 120, 60]


def test_a_reservation_moves_up_when_the_job_that_it_waits_for_ends_early():
    # Once `a` is gone, `wide` waits only for `b`, and `long` no longer has time to go first.
    running = [job("a", asks=100, runs=10), job("b", asks=50), job("wide", procs=3)]
    assert starts("", nodes(3), *running, job("long", at=20)) == [0, 0, 50, 110]


def test_the_job_that_stopped_the_pass_starts_before_backfill_when_another_ends_early():
    running = [job("a", asks=100), job("b", asks=50, runs=10), job("reserved", procs=2)]
    waiting = [job("stops", asks=30), job("better_fit", asks=80)]
    policy = "BACKFILLPOLICY BESTFIT\nBACKFILLMETRIC SECONDS"
    assert starts(policy, nodes(2), *running, *waiting) == [0, 0, 100, 10, 160]


def test_an_early_end_lets_a_reserved_preemptor_make_room():
    policy = "QOSCFG[now] QFLAGS=PREEMPTOR PRIORITY=100\nQOSCFG[spare] QFLAGS=PREEMPTEE"
    running = [job("victim", asks=100, qos="spare"), job("a", asks=50, runs=10)]
    assert starts(policy, nodes(2), *running, job("urgent", at=5, procs=2, qos="now")) == [70, 0, 10]


def test_a_job_starts_at_the_very_poll_in_which_it_overtakes_the_reserved_one():
    policy = "QUEUETIMEWEIGHT 0\nQOSCFG[aging] QTWEIGHT=1\nQOSCFG[fixed] PRIORITY=100"
    jobs = [
        job("a", asks=300),
        job("wide", at=1, procs=2, qos="fixed"),
        job("b", at=1, asks=600, qos="aging"),
    ]
    assert starts(policy, nodes(2), *jobs) == [0, 702, 102]


def test_on_maui_a_blocked_job_keeps_its_clock_once_those_above_it_have_ended():
    policy = "USERCFG[ann] MAXPROC=4\nQOSWEIGHT 1\nSYSCFG QLIST=hi,mid\n"
    policy += "QOSCFG[hi] PRIORITY=900\nQOSCFG[mid] PRIORITY=500"
    running = [job("above", procs=2, asks=120, qos="hi"), job("below", procs=2, asks=600)]
    waiting = [job("spared", at=60, procs=3, qos="mid"), job("rival", at=300, procs=4, qos="mid", user="bob")]
    assert starts(policy, nodes(4), *running, *waiting, dialect=MAUI) == [0, 0, 600, 660]


def test_a_reservation_that_has_stood_is_lost_when_the_next_job_overtakes_its_holder():
    # The expansion factor of `shorter` passes that of `wide` at minute 199.
    jobs = [job("a", asks=400), job("wide", at=1, procs=2, asks=1200), job("shorter", at=100, asks=600)]
    policy = "QUEUETIMEWEIGHT 0\nXFACTORWEIGHT 12000"
    assert starts(policy, nodes(2), *jobs, job("filler", at=101, asks=5)) == [0, 800, 200, 101]


def test_a_job_that_an_idle_limit_spares_takes_the_place_of_one_that_it_overtakes():
    policy = "QUEUETIMEWEIGHT 0\nUSERCFG[ann] MAXIJOB=1\nQOSCFG[fixed] PRIORITY=30\n"
    policy += "QOSCFG[spared] QTWEIGHT=1 OMAXIJOB=9"
    running = [job("a", asks=300, user="bob"), job("b", user="bob")]
    waiting = [job("tested", at=1, qos="fixed"), job("spared", at=1, procs=2, qos="spared")]
    assert starts(policy, nodes(2), *running, *waiting) == [0, 0, 360, 300]
