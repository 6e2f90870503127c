"""A file that a command writes: checked before a long run begins, and written all at once or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from moabsim.diagnostics import InputError, Span


def refuse_unwritable(path: Path) -> None:
    with _blaming(path):
        if path.exists() and not path.is_file():
            raise _unwritable(path, "this is a folder or a device, not a file")
        if path.exists() and not os.access(path, os.W_OK):
            raise _unwritable(path, "the file is read-only")
        tempfile.TemporaryFile(dir=path.resolve().parent).close()


def write_whole(path: Path, text: str) -> None:
    target = path.resolve()
    with _blaming(path), tempfile.TemporaryDirectory(dir=target.parent, prefix=".moabsim-") as folder:
        draft = Path(folder, target.name)
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(target)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unwritable(path, error.strerror) from error


def _unwritable(path: Path, why: str | None) -> InputError:
    return InputError(f"cannot write here: {why}", Span(str(path)))
