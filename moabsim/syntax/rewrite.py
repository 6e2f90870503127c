"""The one way in which a file is written or replaced: whole, or not at all."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from moabsim.diagnostics import InputError, Span
from moabsim.syntax.files import MAX_BYTES, to_bytes

AnyPath = str | Path


def check_output(path: AnyPath, is_ours: Callable[[str], bool], kind: str) -> None:
    """Before a long run: raise InputError unless the file is new, empty, or moabsim's own `kind`."""
    with _blaming(path):
        target = _writable(path)
        tempfile.TemporaryFile(dir=target.parent).close()
        if not target.exists():
            return
        with target.open(encoding="utf-8", errors="replace") as stream:
            text = stream.read(MAX_BYTES)
    if text.strip() and not is_ours(text):
        message = f"this is not {kind} that moabsim wrote, so it is left as it is"
        raise InputError(message, Span(str(path)), "write somewhere else, or move this file away")


def rewrite(path: AnyPath, text: str) -> None:
    rewrite_all({path: text})


def rewrite_all(texts: Mapping[AnyPath, str]) -> None:
    """All are drafted in full before any takes its place. A file keeps its mode, owner and links."""
    with ExitStack() as folders:
        drafts = []
        for path, text in texts.items():
            with _blaming(path):
                target = _writable(path)
                folder = folders.enter_context(tempfile.TemporaryDirectory("", ".moabsim-", target.parent))
                draft = Path(folder, target.name)
                with draft.open("wb") as stream:
                    stream.write(to_bytes(text))
                    stream.flush()
                    os.fsync(stream.fileno())
                drafts.append((path, draft, target))
        for path, draft, target in drafts:
            with _blaming(path):
                if not target.exists() or _can_stand_in(draft, target):
                    draft.replace(target)
                else:
                    _overwrite(target, draft.read_bytes())


def _writable(path: AnyPath) -> Path:
    """A symbolic link stays, and its target changes."""
    if Path(path).exists() and not Path(path).is_file():
        raise _unwritable(path, "this is a folder or a device, not a file")
    if Path(path).exists() and not os.access(path, os.W_OK):
        raise _unwritable(path, "the file is read-only")
    return Path(os.path.realpath(path))


def _can_stand_in(draft: Path, target: Path) -> bool:
    """Gives the draft the target's owner, mode and extended attributes. Hard links cannot be given."""
    status = target.stat()
    try:
        os.chown(draft, status.st_uid, status.st_gid)
    except PermissionError:
        return False
    shutil.copystat(target, draft)
    os.utime(draft)
    return status.st_nlink == 1


def _overwrite(target: Path, data: bytes) -> None:
    """The file grows first, so that a full disk is met before any old byte has changed."""
    size = target.stat().st_size
    try:
        with target.open("ab") as stream:
            stream.write(data[size:])
    except OSError:
        os.truncate(target, size)
        raise
    with target.open("r+b") as stream:
        stream.write(data)
        stream.truncate()
        os.fsync(stream.fileno())


@contextmanager
def _blaming(path: AnyPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unwritable(path, error.strerror) from error


def _unwritable(path: AnyPath, why: str | None) -> InputError:
    return InputError(f"cannot write here: {why}", Span(str(path)))
