"""What is set against what: the two modes, or two policies."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

import attrs

from moabsim.diagnostics import InputError, Span, stop_on_loss
from moabsim.sim.options import Mode
from moabsim.sim.results import Outcome
from moabsim.source.model import ConfigText, Source, origin_at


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
    def change(self) -> int | None:
        """How much later the second run starts it. None unless it is for both runs to start, and both do."""
        if self.first.start is None or self.second.start is None or self.first.job.running:
            return None
        return self.second.start - self.first.start


def chosen(
    source: Source,
    other: str | None,
    lines: Sequence[str],
    dialect: str | None = None,
    *,
    lenient: bool = False,
) -> Sides:
    """`lines` are for the second run alone. Those that `source` was given are for both."""
    if other is not None:
        sides = with_policy(source, other, dialect, lines)
    else:
        sides = with_lines(source, lines) if lines else both_modes(source)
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
    if isinstance(origin := source.origin, ConfigText):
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
