"""Writing the files of an export. None is ever left half written."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from moabsim.diagnostics import InputError, Span


def check_folder(path: str, names: Iterable[str], *, force: bool) -> None:
    """Raises InputError unless files of these names may be put there."""
    folder = Path(path)
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError("this is not a folder", Span(path), "--out takes the folder to write into")
    present = [name for name in names if os.path.lexists(folder / name)]
    if blocking := next((name for name in present if (folder / name).is_dir()), None):
        raise InputError("this is a folder, so no file can take its place", Span(str(folder / blocking)))
    if present and not force:
        message = f"this folder already holds {', '.join(present)}, so nothing was written"
        raise InputError(message, Span(path), "give --force to overwrite, or choose another folder")


def write_folder(path: str, texts: Mapping[str, str], *, force: bool = False) -> None:
    """All are written in full before any takes its place. A symbolic link is replaced, not followed."""
    check_folder(path, texts, force=force)
    folder = Path(path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".moabsim-") as drafts:
            for name, text in texts.items():
                Path(drafts, name).write_text(text, encoding="utf-8")
            for name in texts:
                Path(drafts, name).replace(folder / name)
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}", Span(path)) from error
