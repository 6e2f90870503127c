"""The policy of each trial, and whether the simulation would really heed the values tried."""

from collections.abc import Sequence

import attrs

from moabsim.diagnostics import InputError, Notice, Span
from moabsim.policy.model import Policy
from moabsim.policy.read.builder import build_policy
from moabsim.policy.read.loading import with_lines
from moabsim.source.model import Source
from moabsim.source.origins import ConfigText, unheeded_in
from moabsim.tune.axes import Axis, Choice, choice_of

_FILE = "--vary"


class Policies:
    """The config and its includes are read once, so an edit during the sweep reaches no trial."""

    def __init__(self, source: Source) -> None:
        origin, self._source = source.origin, source
        self._document = origin.document() if isinstance(origin, ConfigText) else None
        self._warnings: dict[Notice, None] = {}
        self._assumptions: dict[Notice, None] = {}

    @property
    def identity(self) -> str:
        """Changes whenever the policy does."""
        policy = self._source.policy
        if self._document is None:
            return repr(policy)
        queues = policy.queues and policy.queues.texts
        return repr((policy.dialect.name, self._document.texts, self._document.imported, queues))

    def refuse_unheeded(self, axes: Sequence[Axis]) -> None:
        """An axis of which no value counts is a mistake. One bad value only fails its own trials."""
        for axis in (axis for axis in axes if axis.stem):
            others = [(other, other.values[0]) for other in axes if other is not axis]
            # A weight of 0 is switched off, which passes even where the weight is not simulated.
            values = [value for value in axis.values if value != "0"] or axis.values
            complaints = (self._complaint(choice_of([(axis, value), *others])) for value in values)
            if (first := next(complaints)) and all(complaints):
                raise InputError(f"cannot vary {axis.name}: {first.message}")

    def policy_for(self, choice: Choice) -> Policy:
        """Raises InputError where the trial would be simulated without one of its values."""
        policy = self._build(choice)
        if unheeded := _unheeded(policy):
            raise InputError(unheeded[0].message)
        self._warnings |= _new(policy.warnings, self._source.policy.warnings)
        self._assumptions |= _new(policy.assumptions, self._source.policy.assumptions)
        return policy

    def source_with_all_caveats(self) -> Source:
        """The unchanged source, with the warnings and assumptions that the values tried have added."""
        policy = self._source.policy
        warnings, assumptions = (*policy.warnings, *self._warnings), (*policy.assumptions, *self._assumptions)
        policy = attrs.evolve(policy, warnings=warnings, assumptions=assumptions)
        return attrs.evolve(self._source, policy=policy)

    def _complaint(self, choice: Choice) -> Notice | None:
        """About the first of its lines."""
        return next(
            (each for each in _unheeded(self._build(choice)) if each.span and each.span.line == 1), None
        )

    def _build(self, choice: Choice) -> Policy:
        if not choice.lines:
            return self._source.policy
        if self._document is None:
            message = "of a Slurm policy, --vary can change only the mode, the nodes and the load"
            raise InputError(message, Span(self._source.origin.file))
        dialect, queues = self._source.policy.dialect, self._source.policy.queues
        return build_policy(with_lines(self._document, dialect, choice.lines, _FILE), dialect, queues)


def _unheeded(policy: Policy) -> list[Notice]:
    return [notice for notice in unheeded_in(policy) if notice.span and notice.span.file == _FILE]


def _new(notices: Sequence[Notice], known: Sequence[Notice]) -> dict[Notice, None]:
    told = {notice.message for notice in known}
    return dict.fromkeys(
        attrs.evolve(notice, span=Span(_FILE)) if notice.span and notice.span.file == _FILE else notice
        for notice in notices
        if notice.message not in told
    )
