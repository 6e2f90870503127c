"""Bounds how priorities can move, and so for how long one waiting job is sure to outrank another."""

from math import inf
from typing import NamedTuple

from moabsim.policy.model import HIGHEST_PRIORITY
from moabsim.sim.dialects.maui.stale import StaleClocks
from moabsim.sim.jobs import terms
from moabsim.sim.jobs.formula import FormulaComponent, PriorityFormula
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER

SLACK = 1e-4  # for sums of floating-point numbers
FIXED = (*terms.FIXED_WHILE_WAITING, terms.violation, terms.bypasses)
"""These stay as they are while a job waits, unless a tally changes the penalty or a job is backfilled."""


class Gains(NamedTuple):
    """The most that a formula's priority gains."""

    per_second: float
    per_expansion: float
    per_share: float  # by losing the whole machine's share
    fairshare_at_most: float  # its points with no share at all
    uncapped: bool  # so queue time gains it no less either
    fairshare: int  # the same for formulas whose fairshare is the same


class QueueTime(NamedTuple):
    """Where a job's queue time can be: between `least` and `most`, plus the time from now if it `runs`."""

    least: int
    most: int
    runs: bool


class Prospect(NamedTuple):
    """How one job's priority can move, unless a list or a penalty changes."""

    lane: Lane
    job: int
    priority: int  # now
    floor: float  # as the course's `least` and `most` make it, before it is cut to a whole number
    ceiling: float
    course: QueueTime
    slope: float
    gains: Gains


class Overtaking:
    def __init__(self, state: State, ranker: Ranker) -> None:
        self.state = state
        self.ranker = ranker
        self.clocks = state.clocks
        self.lagging = isinstance(state.clocks, StaleClocks)
        self.gap = state.timer.longest_gap if state.timer.interval else NEVER  # between two polls
        self.shortest_walltime = state.policy.priority.expansion_min_walltime.value
        self.tie_width = 1 if ranker.lowest > 0 else 2  # from -1 to 1, all is cut to 0
        self.most_rate = state.fairshare.most_rate(state.timeline.machine)
        self.gains: dict[PriorityFormula, Gains] = {}
        self.fairshares: dict[tuple[FormulaComponent, ...], int] = {}

    def gains_of(self, formula: PriorityFormula) -> Gains:
        if (gains := self.gains.get(formula)) is None:
            fairshare = tuple([component for component in formula.components if component.is_fairshare])
            number = self.fairshares.setdefault(fairshare, len(self.fairshares))
            gains = self.gains[formula] = _gains(formula, number)
        return gains

    def slope(self, shape: Shape) -> float:
        """The most that a second of queue time adds; infinite if the priority has no such bound."""
        gains = self.gains_of(shape.profile.formula)
        return gains.per_second + gains.per_expansion / max(shape.walltime, self.shortest_walltime)

    def share_speed(self) -> float:
        """The most by which a share moves in a second, until `window_end`."""
        fairshare = self.state.fairshare
        return max(self.most_rate, fairshare.rate[0]) / fairshare.total if fairshare.total else inf

    def window_end(self) -> int:
        fairshare = self.state.fairshare
        return (fairshare.window + 1) * fairshare.length

    def arrears(self, lane: Lane, job: int) -> int:
        """The most by which the job's queue time may yet outgrow the time that passes."""
        if not self.lagging:
            return 0
        return self.state.now - lane.noted[0] if lane.noted[0] > self.clocks.submits[job] else 0

    def course(self, lane: Lane, job: int) -> QueueTime:
        clocks, now, gap = self.clocks, self.state.now, self.gap
        is_running = lane.started != NEVER
        if self.lagging:
            submit, (noted_at, blocked_at) = clocks.submits[job], lane.noted
            is_noted = (lane.on_hard or lane.on_soft) and not is_running  # at each poll
            if not is_noted and (noted := noted_at - max(submit, blocked_at)) > 0:
                return QueueTime(noted, noted, runs=False)
            if lane.accrues or not clocks.restarts or is_running:
                waited = now - max(submit, lane.blocked_at)
                return QueueTime(waited - gap * is_noted, waited, runs=True)
            return QueueTime(0, gap, runs=False)
        waited = clocks.queue_time(lane, job, now)
        if is_running or lane.accrues or not (clocks.restarts or clocks.pauses):
            return QueueTime(waited, waited, runs=not is_running)
        if (
            clocks.pauses
            and (job < clocks.first_newcomer or lane.past)
            and lane.blocked_at <= clocks.wound_to
        ):
            return QueueTime(waited, waited, runs=False)
        return QueueTime(0, gap if clocks.restarts else max(waited, self.state.timer.step), runs=False)

    def prospect(self, lane: Lane, job: int) -> Prospect:
        now, course, slope = self.state.now, self.course(lane, job), self.slope(lane.shape)
        floor = ceiling = points = self.ranker.points(lane, job, now)
        if slope < inf:
            waited = self.clocks.queue_time(lane, job, now)
            floor -= slope * max(0, waited - course.least)
            ceiling += slope * max(0, course.most - waited)
        gains = self.gains_of(lane.shape.profile.formula)
        return Prospect(lane, job, self.ranker.whole(points), floor, ceiling, course, slope, gains)

    def lag(self, lane: Lane) -> int:
        """The most by which the queue time of its first job may yet fall short of the time that passes."""
        job = lane.jobs[0]
        return max(0, self.clocks.queue_time(lane, job, self.state.now) - self.course(lane, job).least)

    def stays_ahead(self, ahead: Lane, behind: Lane) -> bool:
        """Whether the one's first job outranks the other's for good, as it differs only in being older."""
        ours, theirs = ahead.jobs[0], behind.jobs[0]
        if ours > theirs or not self._alike(ahead, behind):
            return False
        return self._stays_older(self.course(ahead, ours), self.course(behind, theirs))

    def ahead_until(self, ahead: Prospect, behind: Prospect) -> int:
        """The one job outranks the other before this time."""
        is_older = ahead.job < behind.job
        if (
            is_older
            and self._alike(ahead.lane, behind.lane)
            and self._stays_older(ahead.course, behind.course)
        ):
            return NEVER
        if ahead.slope + behind.slope == inf:
            return self.state.now
        floor, ceiling, gains = ahead.floor, behind.ceiling, ahead.gains
        rising = behind.slope * behind.course.runs
        closing = rising - ahead.slope * (ahead.course.runs and gains.uncapped)
        per_share = max(gains.per_share, behind.gains.per_share)
        drift = per_share * self.share_speed() if per_share else 0
        until = self.window_end() if drift else NEVER
        if not is_older:  # the older would win a tie, and jobs tie at the bounds too
            floor -= self.tie_width
            room = min(floor - self.ranker.lowest, HIGHEST_PRIORITY - self.tie_width - ceiling)
            until = min(until, self._closed(room, drift + rising))
        if gains.fairshare != behind.gains.fairshare:
            closing += 2 * drift
        elif is_older:
            until = NEVER
        until = min(until, self._closed(floor - ceiling, closing))
        if is_older and not drift and (tie := self.ranker.whole(floor - SLACK)) > 0:
            return max(until, self._closed(tie + 1 - ceiling, rising))  # they come to one whole number
        return until

    def floor_to_stay_ahead(self, behind: Prospect, per_share: float, until: int) -> float:
        """A job with a higher floor surely outranks this one before `until`, given its gain `per_share`."""
        if per_share := max(per_share, behind.gains.per_share):
            if until > self.window_end():
                return inf
            per_share *= 2 * self.share_speed()
        ceiling = max(behind.ceiling, self.ranker.lowest) + self.tie_width + SLACK
        floor = ceiling + (behind.slope + per_share) * (until - self.state.now)
        return floor if floor < HIGHEST_PRIORITY else inf

    def same_sign_until(self, prospect: Prospect, *, negative: bool) -> int:
        """Its priority stays negative, or stays not so, before this time."""
        if prospect.slope == inf:
            return self.state.now
        drift = per_share * self.share_speed() if (per_share := prospect.gains.per_share) else 0
        until = self.window_end() if drift else NEVER
        if negative:
            return min(
                until, self._closed(-1 - prospect.ceiling, drift + prospect.slope * prospect.course.runs)
            )
        return min(until, self._closed(prospect.floor + 1, drift))

    def _closed(self, gap: float, speed: float) -> int:
        if gap < SLACK:
            return self.state.now
        return NEVER if speed * NEVER <= gap else self.state.now + int((gap - SLACK) / speed)

    def _alike(self, ahead: Lane, behind: Lane) -> bool:
        """Whether the same queue time would give both the same priority, and more would give no less."""
        ours, theirs = ahead.shape, behind.shape
        formula = ours.profile.formula
        if formula is not theirs.profile.formula or not formula.favours_age or ahead.past or behind.past:
            return False
        sized = not formula.reads.isdisjoint((terms.size, terms.processor_seconds))
        timed = not formula.reads.isdisjoint((terms.expansion, terms.near_expansion_target))
        same = ours is theirs or not (sized or (timed and ours.walltime != theirs.walltime))
        return same and ahead.violating == behind.violating

    def _stays_older(self, ours: QueueTime, theirs: QueueTime) -> bool:
        if self.lagging and ours.runs and theirs.runs:
            lags_alike = (
                ours.most - ours.least == theirs.most - theirs.least
            )  # by the same poll, or not at all
            if lags_alike and ours.most >= theirs.most > 0:
                return True
        return ours.least >= theirs.most and ours.runs >= theirs.runs


def _gains(formula: PriorityFormula, fairshare: int) -> Gains:
    per_second = per_expansion = per_share = at_most = 0.0
    uncapped = True
    for component in formula.components:
        for term in component.terms:
            weight = component.weight * term.weight
            if term.read in FIXED:
                continue
            if weight > 0 and term.read is terms.fairshare_gap:
                _, target, relative, _, _ = term.argument
                per_share += weight * 100 / (target if relative else 1)
                at_most += weight * (1 if relative else target)
                continue
            if weight > 0 and term.read is terms.queue_minutes:
                per_second += weight / 60
            elif weight > 0 and term.read is terms.expansion:
                per_expansion += weight
            else:
                return Gains(inf, inf, inf, inf, False, fairshare)
            uncapped &= term.cap == component.cap == inf
    return Gains(per_second, per_expansion, per_share, at_most, uncapped, fairshare)
