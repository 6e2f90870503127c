"""Torque's settings as they are written: qmgr's commands, a listing of queues, or the server's own XML."""

import re
from collections.abc import Mapping

import attrs

from moabsim.diagnostics import InputError, Span
from moabsim.policy.model import Setting
from moabsim.syntax.xml import Element, parse_xml

HELP = "give the output of qmgr -c 'print server', or the folder server_priv/queues"

_VERBS = ("create", "set", "unset", "delete", "print", "list", "active", "import", "quit", "exit")
_OBJECTS = ("queue", "server", "node", "resource", "sched", "hook")
_IN_SHELL = re.compile(r"""(?:\S*/)?qmgr\s+-c\s*(["'])(.*)\1\s*;?""")
_CHATTER = re.compile(
    r"Max open servers: \d+|Qmgr:|.*[$#>%]\s+(?:sudo )?(?:\S*/)?(?:qmgr|qstat)\b.*|\S.*[\]~\w][$#]"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_HEADING = re.compile(r"(Queue|Server):? +(\S+)")
_NEXT_ASSIGNMENT = re.compile(r",\s*(?=[\w.]+\s*[-+]?=)")
_ASSIGNMENT = re.compile(r"([\w.]+)\s*([-+]?=)\s*(.*)")
_UNCOMMENTED = re.compile(r"""(?:"[^"]*"|'[^']*'|[^#])*+""")


@attrs.define
class Attributes:
    """Of one queue, or of the server. Names are in lower case."""

    span: Span
    values: dict[str, Setting[str]] = attrs.Factory(dict)

    def assign(self, name: str, operator: str, value: str, span: Span) -> None:
        name, value = name.lower(), value.strip().strip("\"'")
        if operator != "=" and (old := self.values.get(name)):
            kept = f",{old.value},"  # as text, since a list of users may grow by thousands of lines
            for item in value.split(","):
                kept = kept.replace(f",{item},", ",")
            value, span = (kept + value if operator == "+=" else kept).strip(","), old.span or span
        elif operator == "-=":
            return
        self.values[name] = Setting(value, span)


@attrs.define
class QueueListing:
    queues: dict[str, Attributes] = attrs.Factory(dict)
    server: Attributes | None = None

    def server_at(self, span: Span) -> Attributes:
        self.server = self.server or Attributes(span)
        return self.server


def read_listing(texts: Mapping[str, str]) -> QueueListing:
    """Raises InputError."""
    listing = QueueListing()
    for file, text in texts.items():
        text = text.removeprefix("\ufeff")
        if text.lstrip().startswith("<"):
            _read_xml(listing, parse_xml(text, file))
        else:
            _read_lines(listing, text, file)
    return listing


def _read_xml(listing: QueueListing, top: Element) -> None:
    parts = {child.tag: child for child in top.children}
    if top.tag == "server_db":
        attributes = listing.server_at(top.span)
    elif top.tag == "queue" and "name" in parts:
        attributes = listing.queues[parts["name"].text.strip()] = Attributes(parts["name"].span)
    else:
        raise InputError("this XML is not the definition of a queue", top.span, HELP)
    for element in parts["attributes"].children if "attributes" in parts else ():
        for inner in element.children:
            attributes.assign(f"{element.tag}.{inner.tag}", "=", inner.text, inner.span)
        if not element.children:
            attributes.assign(element.tag, "+=", element.text, element.span)


def _read_lines(listing: QueueListing, text: str, file: str) -> None:
    listed: Attributes | None = None  # the object under whose heading we are
    last = ""  # the attribute that a folded line continues
    for number, written in enumerate(_COLOUR.sub("", text).replace("\xa0", " ").split("\n"), 1):
        uncommented = _UNCOMMENTED.match(written)
        line = (uncommented[0] if uncommented else written).strip().removeprefix("Qmgr:").strip()
        start = max(written.find(line), 0) + 1
        span = Span(file, number, start, start + len(line))
        if in_shell := _IN_SHELL.fullmatch(line):
            line = in_shell[2]
        if not line or _CHATTER.fullmatch(written.strip()):
            continue
        if heading := _HEADING.fullmatch(line):
            is_queue = heading[1] == "Queue"
            listed = (
                listing.queues.setdefault(heading[2], Attributes(span))
                if is_queue
                else listing.server_at(span)
            )
        elif listed and (pair := _ASSIGNMENT.fullmatch(line)):
            listed.assign(last := pair[1].lower(), pair[2], pair[3], span)
        elif listed and last in listed.values and written.startswith("\t"):
            listed.values[last] = attrs.evolve(listed.values[last], value=listed.values[last].value + line)
        else:
            _obey(listing, line, span)


def _obey(listing: QueueListing, command: str, span: Span) -> None:
    first, second, rest = [*command.split(None, 2), "", ""][:3]
    verb, kind = _spelt_out(first, _VERBS), _spelt_out(second, _OBJECTS)
    if verb in ("quit", "exit"):
        return
    if not (verb and kind):
        raise InputError(
            "this line is not a command of qmgr, such as set queue batch enabled = True", span, HELP
        )
    if kind not in ("queue", "server") or verb not in ("create", "set", "unset", "delete"):
        return
    name = ""
    if kind == "queue" or (verb == "set" and not _ASSIGNMENT.match(rest)):  # a server may be named too
        name, rest = [*rest.split(None, 1), "", ""][:2]
        name = name.partition("@")[0]
    if kind == "server":
        attributes = listing.server_at(span)
    elif not name:
        raise InputError("this command names no queue", span)
    elif verb == "create":
        attributes = listing.queues.setdefault(name, Attributes(span))
    elif name in listing.queues:
        attributes = listing.queues[name]
    else:
        raise InputError(
            f"queue {name} has not been created", span, f"put create queue {name} above this line"
        )
    if verb == "delete":
        listing.queues.pop(name, None)
    elif verb == "unset":
        for attribute in rest.lower().replace(",", " ").split():
            attributes.values.pop(attribute, None)
    elif rest or verb == "set":
        _assign_all(attributes, rest, span)


def _assign_all(attributes: Attributes, text: str, span: Span) -> None:
    for assignment in [text] if text.endswith(('"', "'")) else _NEXT_ASSIGNMENT.split(text):
        if not (match := _ASSIGNMENT.fullmatch(assignment)) or not match[3]:
            raise InputError("this line sets nothing: it should end in ATTRIBUTE = VALUE", span)
        attributes.assign(match[1], match[2], match[3], span)


def _spelt_out(word: str, words: tuple[str, ...]) -> str:
    """qmgr takes any beginning of a word."""
    return next((each for each in words if word and each.startswith(word.lower())), "")
