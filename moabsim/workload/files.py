"""Files, folders and pipes as text, compressed or not, within the stated limits."""

import codecs
import io
import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import webencodings

from moabsim.diagnostics import InputError, Span
from moabsim.workload import limits

STANDARD_INPUT = "-"
_BLOCK = 1 << 16
_SMALL = 16 << 20  # text of this size is harmless, however well it was packed


def _as_windows_1252(bad: UnicodeError) -> tuple[str, int]:
    assert isinstance(bad, UnicodeDecodeError)
    return bad.object[bad.start : bad.end].decode("cp1252", "replace"), bad.end


codecs.register_error("windows-1252", _as_windows_1252)  # for a byte that is no part of a UTF-8 character


class UnreadableError(InputError):
    """A file that is damaged, too large or not text, as opposed to text in no known format."""


class InputFile:
    """One input file. It can be read more than once, even if it came through a pipe."""

    def __init__(self, name: str, content: bytes | None = None) -> None:
        self.name = name
        self.typed = False  # a person or a spreadsheet wrote it, so a bad record is no mere torn line
        self.cut_short = False  # its compressed stream breaks off
        self.open_line = 0  # the number of its last line, if that lacks a newline
        try:
            if content is None and name == STANDARD_INPUT:
                content = sys.stdin.buffer.read(limits.MAX_PIPE_BYTES + 1) if sys.stdin else b""
            elif content is None:
                with Path(name).open("rb") as stream:
                    content = None if Path(name).is_file() else stream.read(limits.MAX_PIPE_BYTES + 1)
            self.size = Path(name).stat().st_size if content is None else len(content)
        except OSError as error:
            raise self._unreadable(f"cannot read this file: {error.strerror}") from None
        self._content = content
        limit = limits.MAX_FILE_BYTES if content is None else limits.MAX_PIPE_BYTES
        if self.size > limit:
            raise self._unreadable(f"this input is larger than the limit of {limit >> 20:,} MB")

    def error(self, message: str, help: str | None = None, line: int = 0) -> InputError:
        return InputError(message, Span(self.name, line), help)

    def _unreadable(self, message: str, help: str | None = None) -> UnreadableError:
        return UnreadableError(message, Span(self.name), help)

    def _damaged(self) -> UnreadableError:
        return self._unreadable("this compressed file is damaged or breaks off", "copy it again")

    def head(self) -> str:
        """The start of the text, which is enough to tell its format."""
        head = next((block for block in self.blocks() if block.strip()), "")
        if "ustar" in head[200:262] and "\0" in head[:200]:
            raise self._unreadable("this is a tar archive", "unpack it, and give its folder")
        if head.startswith("PK\3\4"):
            raise self._unreadable(
                "this is a workbook or a zip archive", "save the table as CSV, or unpack it"
            )
        if "\0" in head[:200]:
            raise self._unreadable(
                "this is not text, or it is UTF-16 with no byte order mark", "save it as UTF-8 text or CSV"
            )
        if self.cut_short and not head:
            raise self._damaged()
        return head

    def text(self, limit: int = limits.MAX_FILE_BYTES, help: str | None = None) -> str:
        """All of it, for a file of which no part may be lost."""
        self.head()  # refuses what is not text
        text = ""
        for block in self.blocks():
            text += block
            if len(text) > limit:
                raise self.error(f"this file is larger than the limit of {limit >> 20} MiB", help)
        if self.cut_short:
            raise self._damaged()
        return text

    def blocks(self) -> Iterator[str]:
        decoder = webencodings.IncrementalDecoder("utf-8", errors="windows-1252")  # UTF-16 has its mark
        decode = io.IncrementalNewlineDecoder(decoder, translate=True).decode
        yield from map(decode, self._unpacked())
        if rest := decode(b"", final=True):
            yield rest

    def _unpacked(self) -> Iterator[bytes]:
        """Refuses to be a bomb, and keeps what came before any damage."""
        with self._open() as raw, _unpacker(raw) as stream:
            block, given = b"", 0
            try:
                # A failed read loses all that it had unpacked, so the first reads are short.
                while data := stream.read1(min(given // 8 + 64, _BLOCK)):  # type: ignore[attr-defined]
                    block, given = block + data, given + len(data)
                    if given > max(_SMALL, limits.MAX_PACKING_RATIO * raw.tell()):
                        break
                    if len(block) >= _BLOCK:
                        yield block
                        block = b""
            except Exception as error:  # each packer has errors of its own
                if isinstance(error, OSError) and error.errno:
                    raise self._unreadable(f"cannot read this file: {error.strerror}") from None
                self.cut_short, data = True, b""
            if data:
                raise self._unreadable(
                    f"this file unpacks to more than the limit of {limits.MAX_PACKING_RATIO} times its size",
                    "if it is a real log, unpack it first",
                )
            yield block

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(self._lines_by_block())

    def refuse_more_lines_than(self, limit: int, things: str) -> None:
        """For a format with a record a line: counting them is far quicker than reading them."""
        if self.size * limits.MAX_PACKING_RATIO < limit:
            return
        count = 0
        for block in self._unpacked():
            count += block.count(b"\n")
            if count > limit + 1_000:  # room for a header
                raise self.error(f"this file has more than the limit of {limit:,} {things}")

    def _open(self) -> BinaryIO:
        if self._content is not None:
            return io.BytesIO(self._content)
        try:
            file = io.FileIO(self.name)
        except OSError as error:
            raise self._unreadable(f"cannot read this file: {error.strerror}") from None
        file.name = ""  # so that its content, and not its suffix, tells how it is packed
        return io.BufferedReader(file)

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
        if rest and not self.cut_short:
            self.open_line = count + 1
            yield [rest]


def _unpacker(raw: BinaryIO) -> BinaryIO:
    start = raw.read(512)
    raw.seek(0)
    if start.isascii():  # which spares nearly every run the 25 ms that this import takes
        return raw
    from xopen import xopen

    return xopen(raw, "rb", threads=0)


def sources_at(paths: Sequence[str]) -> list[InputFile]:
    """The files named, with each folder replaced by the files under it in order of name."""
    names: list[str] = []
    for path in paths:
        folder = Path(path)
        if path == STANDARD_INPUT or not folder.is_dir():
            names.append(path)
            continue
        inside = list(_files_under(folder, set()))
        if not inside:
            raise InputError("this folder holds no files", Span(path))
        names += inside
    return [InputFile(name) for name in names]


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
