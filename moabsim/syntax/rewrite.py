"""Replace the text of a config file, all at once or not at all."""

import os
import shutil
import tempfile
from pathlib import Path

from moabsim.diagnostics import InputError, Span
from moabsim.syntax.files import to_bytes


def rewrite(path: str, text: str) -> None:
    """Keeps the file's mode, owner and extended attributes. A symbolic link stays, and its target changes."""
    target = Path(path).resolve()
    try:
        status = target.stat()
        if not os.access(target, os.W_OK):
            raise InputError("cannot fix this file: it is read-only", Span(path))
        if status.st_nlink > 1:
            message = "cannot fix this file: its other hard links would keep the old text"
            raise InputError(
                message, Span(path), help="see the changes with --diff, and make them in an editor"
            )
        descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=".moabsim-")
        draft = Path(name)
        try:
            with os.fdopen(descriptor, "wb") as stream:
                os.fchown(descriptor, status.st_uid, status.st_gid)
                shutil.copystat(target, draft)
                stream.write(to_bytes(text))
                stream.flush()
                os.fsync(descriptor)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot fix this file, and it is unchanged: {error.strerror}", Span(path)
        ) from error
