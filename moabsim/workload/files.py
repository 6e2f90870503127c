"""Files, folders and pipes as text, gzipped or not, within the stated limits."""

import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from moabsim.diagnostics import InputError, Span
from moabsim.workload import limits

_BLOCK = 1 << 16
_SMALL = 4 << 20  # text of this size is harmless, however well it was packed


class Source:
    """One input file. It can be read more than once, even if it came through a pipe."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.cut_short = False  # its gzip stream breaks off
        self.open_line = 0  # the number of its last line, if that lacks a newline
        self._piped: bytes | None = None
        try:
            with Path(name).open("rb") as stream:
                self.size = Path(name).stat().st_size
                if not Path(name).is_file():
                    self._piped = stream.read(limits.MAX_PIPE_BYTES + 1)
                    self.size = len(self._piped)
        except OSError as error:
            raise self.error(f"cannot read this file: {error.strerror}") from None
        limit = limits.MAX_FILE_BYTES if self._piped is None else limits.MAX_PIPE_BYTES
        if self.size > limit:
            raise self.error(f"this input is larger than the limit of {limit >> 20:,} MB")

    def error(self, message: str, help: str | None = None, line: int = 0) -> InputError:
        return InputError(message, Span(self.name, line), help)

    def head(self) -> str:
        """The start of the text, which is enough to tell its format."""
        head = next((block for block in self.blocks() if not block.isspace()), "")
        if "\0" in head[:200]:
            raise self.error(
                "this is not UTF-8 text: it may be UTF-16, a workbook or an archive",
                "save a table as 'CSV UTF-8'; unpack an archive and give its folder",
            )
        if self.cut_short and not head:
            raise self.error("this gzip file is damaged")
        return head

    def blocks(self) -> Iterator[str]:
        try:
            with self._open() as raw:
                packed = raw.read(2) == b"\x1f\x8b"
                raw.seek(0)
                stream = _Unpacked(raw, self) if packed else raw
                with io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape") as text:
                    while block := text.read(_BLOCK):
                        yield block
        except OSError as error:
            raise self.error(f"cannot read this file: {error.strerror}") from None

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(self._lines_by_block())

    def refuse_more_lines_than(self, limit: int, things: str) -> None:
        """For a format with a record a line: counting them is far quicker than reading them."""
        if self.size < limit:
            return
        count = 0
        for block in self.blocks():
            count += block.count("\n")
            if count > limit + 1_000:  # room for a header
                raise self.error(f"this file has more than the limit of {limit:,} {things}")

    def _open(self) -> BinaryIO:
        return Path(self.name).open("rb") if self._piped is None else io.BytesIO(self._piped)

    def _lines_by_block(self) -> Iterator[list[str]]:
        count, rest = 0, ""
        for block in self.blocks():
            *lines, tail = block.split("\n")
            if lines:
                lines[0], rest = rest + lines[0], ""
            rest += tail
            count += len(lines)
            if len(rest) > limits.MAX_LINE:
                message = f"this line is longer than the limit of {limits.MAX_LINE >> 20} MB"
                raise self.error(message, line=count + 1)
            yield lines
        if rest:
            self.open_line = count + 1
            yield [rest]


class _Unpacked(gzip.GzipFile):
    """A gzip stream that refuses to be a bomb, and keeps what came before any damage."""

    def __init__(self, raw: BinaryIO, source: Source) -> None:
        super().__init__(fileobj=raw, mode="rb")
        self._raw, self._source, self._given = raw, source, 0

    def read1(self, size: int = -1) -> bytes:
        try:
            data = super().read1(size)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            self._source.cut_short = True
            return b""
        self._given += len(data)
        if self._given > _SMALL and self._given > limits.MAX_GZIP_RATIO * self._raw.tell():
            raise self._source.error(
                f"this file unpacks to more than the limit of {limits.MAX_GZIP_RATIO} times its size",
                "if it is a real log, gunzip it first",
            )
        return data


def sources_at(paths: Sequence[str]) -> list[Source]:
    """The files named, with each folder replaced by the files under it in order of name."""
    names: list[str] = []
    for path in paths:
        folder = Path(path)
        if not folder.is_dir():
            names.append(path)
            continue
        inside = list(_files_under(folder, set()))
        if not inside:
            raise InputError("this folder holds no files", Span(path))
        names += inside
    return [Source(name) for name in names]


def _files_under(folder: Path, visited: set[Path]) -> Iterator[str]:
    """Unlike `rglob`, this does not pass in silence over a locked folder, a linked one or a broken link."""
    visited.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"cannot read this folder: {error.strerror}", Span(str(folder))) from None
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if entry.is_file() or not entry.exists():
            yield str(entry)
        elif entry.is_dir() and entry.resolve() not in visited:
            yield from _files_under(entry, visited)
