"""XML as flat records, read as a stream and with no DTD, so that entities cannot be defined."""

from collections.abc import Iterator
from typing import Any

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from moabsim.workload import limits
from moabsim.workload.files import InputFile
from moabsim.workload.tally import BadFile, RecordCount

Record = tuple[int, dict[str, str]]
"""A line number, and the values that start there."""


def xml_records(source: InputFile, tally: RecordCount, *tags: str) -> Iterator[Record]:
    """Each element named in `tags`: its attributes, and its descendants' text under keys such as `a.b`."""
    reader = _Flattener(source, tags)
    try:
        rest = ""
        for number, block in enumerate(source.blocks()):
            # A prompt may have been pasted before the first tag, and after the last.
            text, mark, rest = (rest + block if number else block[block.find("<") :]).rpartition(">")
            if not mark:
                text, rest = rest, ""
            reader.feed(text + mark)
            yield from reader.take()
        if "<" in rest:
            reader.feed(rest)
        reader.parser.close()
    except DefusedXmlException:
        raise source.error(
            "XML with a DOCTYPE or entities is refused", "give the command's own output, which has neither"
        ) from None
    except ParseError as error:
        yield from reader.take()
        bad = BadFile(
            "the XML is malformed or breaks off, and the rest is lost", str(error), "make the file again"
        )
        tally.fault(bad, source, error.position[0])
    yield from reader.take()


class _Flattener:
    def __init__(self, source: InputFile, tags: tuple[str, ...]) -> None:
        self.parser: Any = DefusedXMLParser(target=self, forbid_dtd=True)
        self._source, self._tags = source, tags
        self._done: list[Record] = []
        self._open: Record | None = None
        self._path: list[str] = []  # below the open record
        self._text: list[str] = []
        self._depth = 0
        self._untagged = 0  # characters since the last tag

    def feed(self, block: str) -> None:
        self._untagged += len(block)
        if self._untagged > limits.MAX_LINE:
            raise self._source.error(f"an XML value is longer than the limit of {limits.MAX_LINE >> 20} MB")
        self.parser.feed(block)

    def take(self) -> list[Record]:
        done, self._done = self._done, []
        return done

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > limits.MAX_XML_DEPTH:
            raise self._source.error(f"the XML is nested deeper than the limit of {limits.MAX_XML_DEPTH}")
        self._untagged, self._text = 0, []
        if self._open:
            self._path.append(tag)
        elif tag in self._tags:
            self._open = (self.parser.parser.CurrentLineNumber, dict(attributes))

    def data(self, text: str) -> None:
        self._text.append(text)

    def end(self, _tag: str) -> None:
        self._depth -= 1
        if self._open and self._path:
            self._open[1][".".join(self._path)] = "".join(self._text).strip()
            self._path.pop()
        elif self._open:
            self._done.append(self._open)
            self._open = None
        self._text = []
