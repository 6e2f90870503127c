"""Which credentials put a flag on their jobs."""

from typing import NamedTuple

from moabsim.diagnostics import Span
from moabsim.lint.context import Context
from moabsim.policy.model import Credential
from moabsim.policy.model.credentials import DEFAULT, SYSTEM

_FLAG_LISTS = ("QFLAGS", "JOBFLAGS", "FLAGS")


class Flagged(NamedTuple):
    member: Credential
    flag: str
    argument: str  # as in ADVRES:name
    span: Span

    @property
    def owner(self) -> str:
        return owner_of(self.member)


def owner_of(member: Credential) -> str:
    return "SYSCFG" if member == SYSTEM else f"{member[0].upper()}CFG[{member[1]}]"


def flagged(context: Context, *flags: str) -> list[Flagged]:
    """In line order. A flag that is inherited appears once, under DEFAULT."""
    found: dict[Span, Flagged] = {}
    for member, config in context.policy.credentials.items():
        for written in filter(None, (config.qos_flags, config.job_flags)):
            for flag, _, argument in (item.partition(":") for item in written.value):
                if flag in flags and written.span and (member[1] == DEFAULT or written.span not in found):
                    found[written.span] = Flagged(member, flag, argument, written.span)
    return [found[span] for span in sorted(found)]


def may_be_flagged(context: Context, *flags: str) -> bool:
    """Also counts what the policy leaves out: job templates, replaced lists, and lists that are misread."""
    return context.unsure_of(*_FLAG_LISTS) or any(
        flag in setting.text.upper() for setting in context.written(*_FLAG_LISTS) for flag in flags
    )
