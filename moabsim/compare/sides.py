"""What is set against what: the two modes, two policies, or another cluster, load or calendar."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

import attrs

from moabsim.diagnostics import InputError, Span, stop_on_loss
from moabsim.metrics import is_withdrawn
from moabsim.phrases import counted
from moabsim.sim.options import Mode
from moabsim.sim.results import Outcome
from moabsim.source.model import Source
from moabsim.source.origins import ConfigText, origin_at
from moabsim.source.resizing import on_nodes


@attrs.frozen
class Side:
    label: str
    source: Source


Sides = tuple[Side, Side]


class JobPair(NamedTuple):
    """One job in two runs."""

    first: Outcome
    second: Outcome

    @property
    def moved(self) -> bool:
        return self.first.start != self.second.start

    @property
    def lost(self) -> bool:
        """The second run shuts it out."""
        return self.first.start is not None and self.second.start is None and not is_withdrawn(self.second)

    @property
    def gained(self) -> bool:
        return self.second.start is not None and self.first.start is None and not is_withdrawn(self.first)

    @property
    def later(self) -> bool:
        """So late, perhaps, that its owner has deleted it first."""
        one, other = self.first.start, self.second.start
        return one is not None and (is_withdrawn(self.second) if other is None else one < other)

    @property
    def change(self) -> int | None:
        """How much later the second run starts it. None unless it is for both runs to start, and both do."""
        if self.first.start is None or self.second.start is None or self.first.job.running:
            return None
        return self.second.start - self.first.start


@attrs.frozen
class Circumstances:
    """What the second run has besides its policy, each as its option gives it."""

    nodes: Sequence[str] = ()
    load: float | None = None
    events: Sequence[str] = ()  # further ones
    queues: str | None = None

    def applied(self, source: Source) -> Source:
        source = source.with_queues(self.queues) if self.queues else source
        source = on_nodes(source, *self.nodes) if self.nodes else source
        source = source.with_events(self.events) if self.events else source
        return source if self.load is None else source.with_load(self.load)

    def labels(self, first: Source, second: Source) -> tuple[str, str]:
        match bool(self.nodes), self.load is not None, bool(self.events), bool(self.queues):
            case True, False, False, False:
                one, other = (
                    counted(sum(not n.down for n in e.cluster.nodes), "node") for e in (first, second)
                )
                return (one, other) if one != other else ("old cluster", "new cluster")
            case False, True, False, False if first.load != second.load:
                return f"load {first.load:g}", f"load {second.load:g}"
            case False, False, True, False:
                return "old calendar", "new calendar"
            case False, False, False, True:
                return "old queues", "new queues"
        return _SETUPS


_SETUPS = "old setup", "new setup"
THE_SAME = Circumstances()


def chosen(
    source: Source,
    other: str | None,
    lines: Sequence[str],
    dialect: str | None = None,
    *,
    lenient: bool = False,
    circumstances: Circumstances = THE_SAME,
) -> Sides:
    """`lines` are for the second run alone. Those that `source` was given are for both."""
    if other is not None:
        sides = with_policy(source, other, dialect, lines)
    else:
        sides = with_lines(source, lines) if lines or circumstances != THE_SAME else both_modes(source)
    if circumstances != THE_SAME:
        second = circumstances.applied(sides[1].source)
        one, two = _SETUPS if other is not None or lines else circumstances.labels(source, second)
        sides = Side(one, source), Side(two, second)
    stop_on_loss((loss for loss in sides[1].source.losses if loss not in source.losses), lenient=lenient)
    return sides


def both_modes(source: Source) -> Sides:
    """The source's own mode comes first."""
    mode = source.options.mode
    (other,) = set(Mode) - {mode}
    return Side(mode.value, source), Side(other.value, source.with_mode(other))


def with_lines(source: Source, lines: Sequence[str]) -> Sides:
    return Side("old policy", source), Side("new policy", _with_own(source, lines))


def _with_own(source: Source, lines: Sequence[str]) -> Source:
    """Messages cite these lines as those of --set-other."""
    if lines and isinstance(origin := source.origin, ConfigText):
        source = attrs.evolve(source, origin=attrs.evolve(origin, shared=len(origin.settings)))
    return source.with_settings(lines)


def with_policy(source: Source, path: str, dialect: str | None = None, lines: Sequence[str] = ()) -> Sides:
    """The source's own `--set` lines, and then `lines`, are read after the policy at `path`."""
    if PurePath(path).suffix.lower() == ".toml":
        raise InputError(
            "this is a scenario, but the second run takes only a policy: the jobs are those of SOURCE",
            Span(path),
            "give a config file, or change lines with --set-other",
        )
    file = origin_at(path, dialect).file
    # An edited copy of maui.cfg is still Maui's, although a file called new.cfg would be taken for Moab's.
    named = any(word in PurePath(file).name.lower() for word in ("moab", "maui"))
    if dialect is None and not named and isinstance(source.origin, ConfigText):
        dialect = source.origin.dialect.name
    first, second = _labels(source.origin.file, file)
    other = source.with_policy_file(path, dialect).with_settings(source.origin.settings)
    return Side(first, source), Side(second, _with_own(other, lines))


def _labels(*paths: str) -> tuple[str, str]:
    """The shortest endings that tell two paths apart."""
    parts = [PurePath(path).parts for path in paths]
    for length in (1, 2):
        first, second = (str(PurePath(*each[-length:])) for each in parts)
        if first != second:
            return first, second
    return "first", "second"
