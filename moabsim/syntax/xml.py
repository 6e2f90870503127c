"""A small XML document as elements that know their lines. No DTD is read, so entities cannot be defined."""

from collections.abc import Iterator
from typing import Any

import attrs

from moabsim.diagnostics import InputError, Span

MAX_DEPTH = 64


@attrs.define
class Element:
    tag: str
    attributes: dict[str, str]
    span: Span  # where its opening tag begins
    text: str = ""
    children: list["Element"] = attrs.Factory(list)

    def walk(self) -> Iterator["Element"]:
        yield self
        for child in self.children:
            yield from child.walk()


def parse_xml(text: str, file: str, first_line: int = 1) -> Element:
    """Raises InputError."""
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import DefusedXMLParser, ParseError

    builder = _Builder(file, first_line)
    builder.parser = parser = DefusedXMLParser(target=builder, forbid_dtd=True)
    try:
        parser.feed(text.encode(errors="replace").decode())
        parser.close()
    except DefusedXmlException:
        raise InputError("XML with a DOCTYPE or entities is refused", Span(file, first_line)) from None
    except ParseError as error:
        line = first_line + min(error.position[0] - 1, text.rstrip().count("\n"))
        raise InputError(f"the XML is malformed: {str(error).partition(':')[0]}", Span(file, line)) from None
    return builder.open[0].children[0]


class _Builder:
    parser: Any

    def __init__(self, file: str, first_line: int) -> None:
        self.file, self.first_line = file, first_line
        self.open = [Element("", {}, Span(file))]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        expat = self.parser.parser
        column = expat.CurrentColumnNumber + 1
        span = Span(self.file, self.first_line + expat.CurrentLineNumber - 1, column, column + len(tag) + 1)
        if len(self.open) > MAX_DEPTH:
            raise InputError(f"the XML is nested deeper than the limit of {MAX_DEPTH}", span)
        element = Element(tag, dict(attributes), span)
        self.open[-1].children.append(element)
        self.open.append(element)

    def data(self, text: str) -> None:
        self.open[-1].text += text

    def end(self, _tag: str) -> None:
        self.open.pop()
