"""Config files to text and back, keeping every byte."""

import codecs
import re
import stat
from pathlib import Path
from typing import BinaryIO

from moabsim.diagnostics import InputError, Span

MAX_BYTES = 16 * 2**20


def read_text(path: str) -> str:
    """The text of a regular file. Bytes that are not UTF-8 become surrogates, which `to_bytes` undoes."""
    try:
        mode = Path(path).stat().st_mode
        if not stat.S_ISREG(mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "a device, pipe or socket"
            raise InputError(f"this is {kind}, not a config file", Span(path))
        with Path(path).open("rb") as stream:
            return read_stream(stream, path)
    except OSError as error:
        raise InputError(f"cannot read this file: {error.strerror}", Span(path)) from error
    except ValueError as error:
        raise InputError("this is not a possible file name", Span(path)) from error


def read_stream(stream: BinaryIO, name: str) -> str:
    data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"this file is larger than the limit of {MAX_BYTES // 2**20} MiB", Span(name))
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        message = "this file is saved as UTF-16, which the scheduler cannot read"
        raise InputError(message, Span(name), help="save it as UTF-8, or run iconv -f UTF-16 -t UTF-8")
    if b"\0" in data:
        raise InputError(
            "this is a binary or UTF-16 file, not a config file",
            Span(name),
            help="the scheduler reads plain text; unpack the file, or save it as UTF-8",
        )
    if len(re.findall(rb"\r[^\r\n]", data)) > data.count(b"\n"):
        raise InputError(
            "the lines of this file end in a carriage return alone, so it would be read as one long line",
            Span(name),
            help="convert its line ends, with mac2unix for instance",
        )
    return data.decode("utf-8", "surrogateescape")


def as_latin_1(text: str) -> str:
    """With letters for the bytes that were not UTF-8, so that a name matches the same name in a table."""
    return text.translate({0xDC00 + byte: byte for byte in range(0xA0, 0x100)})


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
