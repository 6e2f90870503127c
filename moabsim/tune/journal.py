"""The finished trials of a sweep, kept on disk so that an interrupted one can resume.

The file is JSON Lines: a header with the format's version, then `{"key", "readings"}` for each trial.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import attrs
import cattrs
import platformdirs

from moabsim.diagnostics import InputError, Span
from moabsim.tune.results import Readings

VERSION = 1
_HEADER = f'{{"moabsim_journal": {VERSION}}}\n'.encode()


class Journal:
    """A key stands for all that decides a trial's figures, so a result is never stale, only unused."""

    def __init__(self, named: Path | None, sweep_key: str, tell: Callable[[str], None]) -> None:
        """With no file named, one in the user's cache serves, and lasts until the sweep is complete."""
        self._temporary, self._tell = named is None, tell
        self._path = named or platformdirs.user_cache_path("moabsim") / "sweeps" / f"{sweep_key[:32]}.jsonl"
        self._writable = True
        self._known: dict[str, Readings] = {}
        self._converter = cattrs.Converter()
        self._converter.register_structure_hook(float, lambda number, _: +number)  # 60 must not become 60.0
        try:
            self._open()
        except OSError as error:
            if named:
                raise
            self._go_without(error)

    def get(self, key: str) -> Readings | None:
        return self._known.get(key)

    def record(self, key: str, readings: Readings) -> None:
        if not self._writable:
            return
        try:
            self._append(f"{json.dumps({'key': key, 'readings': attrs.asdict(readings)})}\n".encode())
        except OSError as error:
            self._go_without(error)

    def note_sweep_complete(self) -> None:
        if self._temporary and self._writable:
            self._path.unlink(missing_ok=True)

    def _open(self) -> None:
        if self._temporary:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        if self._path.exists() and not self._path.is_file():
            raise InputError("a journal must be a regular file", Span(str(self._path)))
        with self._path.open("a+b") as file:
            file.seek(0)
            line = file.readline(len(_HEADER))
            if line and line != _HEADER:
                message = f"this is not a sweep's journal of version {VERSION}, so it is left as it is"
                raise InputError(message, Span(str(self._path)), "give --journal the name of a new file")
            for line in file:
                # A line that a crash cut short only means that its trial is run again.
                with suppress(ValueError, TypeError, KeyError, cattrs.BaseValidationError):
                    entry = json.loads(line)
                    self._known[entry["key"]] = self._converter.structure(entry["readings"], Readings)
            if not line.endswith(b"\n"):
                file.write(b"\n" if line else _HEADER)

    def _append(self, line: bytes) -> None:
        with self._path.open("ab") as file:
            # Another run of the same sweep may have completed, and removed the file.
            file.write(line if file.tell() else _HEADER + line)

    def _go_without(self, error: OSError) -> None:
        self._writable = False
        self._tell(f"Cannot write {self._path} ({error.strerror}), so this sweep could not be resumed.")
