"""The file that IDCFG names: a credential to a line, as in `user:ann fstarget=10 maxjob=2,4`."""

import re
from collections.abc import Iterable, Iterator

import attrs

from moabsim.diagnostics import Span
from moabsim.syntax.grammar import parse_line
from moabsim.syntax.lines import LogicalLine
from moabsim.syntax.statements import Problem, Statement, Word

_PARAMETERS = {"user": "USERCFG", "group": "GROUPCFG", "acct": "ACCOUNTCFG", "account": "ACCOUNTCFG"} | {
    "qos": "QOSCFG",
    "class": "CLASSCFG",
}
_CREDENTIAL = re.compile(rf"(?i) *({'|'.join(_PARAMETERS)}):(\S+)")
_FILE = re.compile(r"(?i)file:(?://)?(.+)")


def identity_file(statements: Iterable[Statement]) -> Word | None:
    """The path of the last SERVER, if that is a file. A program or a URL is never touched."""
    pairs = [pair for each in statements if each.name.text.upper() == "IDCFG" for pair in each.pairs]
    servers = [pair.value for pair in pairs if pair.name.text.upper() == "SERVER"]
    if servers and not servers[-1].templated and (match := _FILE.fullmatch(servers[-1].text)):
        return attrs.evolve(servers[-1], text=match[1])
    return None


def parse_identities(text: str, file: str) -> Iterator[Statement | Problem]:
    """Each line as the `*CFG` line that says the same."""
    for number, written in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        line = re.sub(r"\s", " ", written.partition("#")[0]).rstrip()
        if match := _CREDENTIAL.match(line):
            code = "X".ljust(match.end()) + line[match.end() :]  # the pairs keep their columns
            span = Span(file, number, match.start(1) + 1, match.end() + 1)
            for parsed in parse_line(LogicalLine(file, False, 0, code, code, [(0, number, 1)], [])):
                if isinstance(parsed, Statement):
                    name = Word(_PARAMETERS[match[1].lower()], span)
                    parsed = attrs.evolve(parsed, name=name, index=Word(match[2], span), span=span)
                yield parsed
        elif line:
            message = "this line is not read: it should begin with user:, group:, acct:, qos: or class:"
            yield Problem("syntax-error", message, Span(file, number))
