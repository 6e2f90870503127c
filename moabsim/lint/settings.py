"""`.moabsim.toml`: which rules a site wants, kept beside its config."""

import os
from pathlib import Path
from typing import Any

import attrs

from moabsim.diagnostics import InputError, Span
from moabsim.lint.registry import find_rule
from moabsim.syntax.files import read_text

FILE_NAME = ".moabsim.toml"
VERSION = 1


@attrs.frozen
class LintSettings:
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    dialect: str | None = None


def settings_for(config: str) -> LintSettings:
    """Those of the nearest settings file, in the config's folder or one above it."""
    for folder in Path(os.path.abspath(config)).parents:  # noqa: PTH100 (resolve() would follow a link away)
        if os.path.lexists(folder / FILE_NAME):
            return read_settings(str(folder / FILE_NAME))
    return LintSettings()


def read_settings(path: str) -> LintSettings:
    import tomllib

    where = Span(path)
    try:
        data = tomllib.loads(read_text(path).removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid TOML: {error}", where) from error
    if type(data.get("version")) is not int or data["version"] != VERSION:
        raise InputError(
            f"this moabsim reads only settings files that begin with `version = {VERSION}`", where
        )
    table = data.get("lint", {})
    _check_keys(data, ("version", "lint"), "the top level", where)
    _check_keys(table, tuple(attrs.fields_dict(LintSettings)), "[lint]", where)
    if table.get("dialect") not in (None, "moab", "maui"):
        raise InputError('dialect must be "moab" or "maui"', where)
    return LintSettings(_rules(table, "select", where), _rules(table, "ignore", where), table.get("dialect"))


def _check_keys(table: Any, allowed: tuple[str, ...], name: str, where: Span) -> None:
    if not isinstance(table, dict):
        raise InputError(f"{name} must be a table", where)
    for key in table:
        if key not in allowed:
            raise InputError(f"{name} has no key named {key}", where, help=f"it takes {', '.join(allowed)}")


def _rules(table: dict[str, Any], key: str, where: Span) -> tuple[str, ...]:
    ids = table.get(key, [])
    if not isinstance(ids, list) or not all(isinstance(id, str) for id in ids):
        raise InputError(f'{key} must be a list of rule ids, such as ["leading-zero"]', where)
    return tuple(find_rule(id, where).id for id in ids)
