"""Finding the file that an include names."""

import os
from collections.abc import Callable
from pathlib import Path

import attrs

from moabsim.diagnostics import InputError, Loss, Notice, Span
from moabsim.syntax.files import read_text
from moabsim.syntax.secrets import mask_value

Reader = Callable[[str], str]
"""Gives the text of the file at a path, or raises InputError."""


@attrs.define
class IncludeFinder:
    """A config is often copied to another machine with its includes, where their full paths lead nowhere."""

    config: str
    read: Reader = read_text
    notices: list[Notice] = attrs.Factory(list)  # one for each copy that was read
    _named_as: dict[str, str] = attrs.Factory(dict)  # a file stands for one full path at most

    def find(self, name: str, span: Span) -> tuple[str, str]:
        """The file's path and its text. Raises InputError."""
        file = str(Path(span.file).parent / name)
        try:
            return file, self.read(file)
        except InputError:
            copy = next((copy for copy in self._copies(name, span) if self._stands_for(copy, name)), None)
            if copy is None:
                raise
        text = self.read(copy)
        message = f"{copy} is read in place of {mask_value(name)}"
        self.notices.append(Notice("include-beside-config", message, span))
        return copy, text

    def _copies(self, name: str, span: Span) -> list[str]:
        """For /etc/conf.d/a.cfg: etc/conf.d/a.cfg, conf.d/a.cfg and a.cfg, beside the files being read."""
        parts = Path(name).parts if Path(name).is_absolute() else ()
        folders = (Path(span.file).parent, Path(self.config).parent)
        return [str(Path(folder, *parts[n:])) for n in range(1, len(parts)) for folder in folders]

    def _stands_for(self, copy: str, name: str) -> bool:
        if not os.access(copy, os.F_OK) or (real := os.path.realpath(copy)) == os.path.realpath(self.config):
            return False
        return self._named_as.setdefault(real, name) == name


def as_loss(notice: Notice) -> Notice:
    """For a file that the config names, and that is not read."""
    return attrs.evolve(notice, lost=Loss.STOPS, help="put a readable copy of it beside the config")
