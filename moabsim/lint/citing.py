"""From a value of the effective policy back to the line that set it."""

from collections.abc import Mapping

from moabsim.diagnostics import Span
from moabsim.lint.context import Context, once_per_config
from moabsim.policy.read.written import WrittenSetting, not_replaced, title


@once_per_config
def setting_at(context: Context) -> Mapping[Span, WrittenSetting]:
    return {setting.span: setting for setting in context.settings}


@once_per_config
def last_settings(context: Context) -> tuple[WrittenSetting, ...]:
    """In reading order, without placeholders and without those that a later line replaces."""
    return tuple(each for each in not_replaced(context.settings) if not each.templated)


def quoted(context: Context, span: Span | None) -> str:
    """The setting as the file has it: `USERCFG[ann] MAXJOB=4` or `FSDEPTH 7`."""
    if span is None:
        return "the default"
    if (setting := setting_at(context).get(span)) is None:
        return context.source.under(span)
    written = setting.spelt(setting.text)
    return f"{title(setting.statement)} {written}" if setting.pair else written


def and_more(count: int, singular: str, plural: str) -> str:
    """The words that follow the first of `count` like things: nothing, or ` and 2 more limits`."""
    return "" if count < 2 else f" and {count - 1:,} more {singular if count == 2 else plural}"


def hold_together(context: Context, *spans: Span | None) -> bool:
    """Whether no placeholder can take the place of one of these settings. A default has no span."""
    if not context.document.templated:
        return True
    found = [setting_at(context).get(span) if span else None for span in spans]
    return all(each and each.name not in _left_open(context) for each in found)


@once_per_config
def _left_open(context: Context) -> frozenset[str]:
    """The names that are given a placeholder, or are set on an object whose name is one."""
    return frozenset(
        each.name
        for each in context.settings
        if each.templated or (each.statement.index and each.statement.index.templated)
    )
