"""The folder of an export. Only the files of an earlier export are ever replaced."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from moabsim.diagnostics import InputError, Span
from moabsim.slurm.export.files import OPENINGS
from moabsim.syntax.rewrite import check_output, rewrite_all

_REPORT_TITLE = re.compile(r"# .*, carried over to Slurm\n")
_LATER_COLUMNS = re.compile(r"\|(PreemptMode|MaxTRESRunMinsP[UA])")
_SITE_SETTING = re.compile(r"(?im)^\s*(?:ClusterName|SlurmctldHost|ControlMachine)\s*=")


def check_folder(path: str, names: Iterable[str], *, force: bool) -> None:
    """Raises InputError unless files of these names may be put there."""
    folder = Path(path)
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError("this is not a folder", Span(path), "--out takes the folder to write into")
    present = [name for name in names if os.path.lexists(folder / name)]
    for name in present:
        check_output(folder / name, partial(_is_exported, name), "an export")
    if present and not force:
        message = f"this folder already holds {', '.join(present)}, so nothing was written"
        raise InputError(message, Span(path), "give --force to overwrite, or choose another folder")


def write_folder(path: str, texts: Mapping[str, str], *, force: bool = False) -> None:
    check_folder(path, texts, force=force)
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}", Span(path)) from error
    rewrite_all({Path(path, name): text for name, text in texts.items()})


def _is_exported(name: str, text: str) -> bool:
    """An exported slurm.conf that has been given the site's own settings is the site's."""
    if name not in OPENINGS:
        return _REPORT_TITLE.match(text) is not None
    # A qos.txt for Slurm 22.05 lacks some columns.
    openings = (OPENINGS[name], _LATER_COLUMNS.sub("", OPENINGS[name]))
    return text.startswith(openings) and not _SITE_SETTING.search(text)
