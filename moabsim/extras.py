"""The optional dependencies, and what to tell a user who lacks them."""

from importlib.util import find_spec
from typing import Literal

from moabsim.diagnostics import InputError

Extra = Literal["html", "dask", "lsp"]

_MODULES: dict[Extra, tuple[str, ...]] = {
    "html": ("jinja2", "matplotlib"),
    "dask": ("distributed",),
    "lsp": ("pygls",),
}


def require(extra: Extra, feature: str) -> None:
    """Call this before importing an extra's modules. `feature` is what the user asked for, such as --html."""
    if missing := [module for module in _MODULES[extra] if find_spec(module) is None]:
        raise InputError(
            f"{feature} needs the {extra} extra, which is not installed (no {' or '.join(missing)})",
            help=f'in a clone of moabsim, run: pip install ".[{extra}]"',
        )
