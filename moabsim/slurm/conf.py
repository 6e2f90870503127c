"""The lines of slurm.conf, with its includes followed."""

import re
from collections.abc import Iterator

import attrs

from moabsim.diagnostics import InputError, Loss, Notice, Span
from moabsim.slurm.options import ConfOptions, Option, lines_of
from moabsim.syntax.files import as_latin_1
from moabsim.syntax.includes import IncludeFinder, as_loss
from moabsim.syntax.secrets import mask_value

_COMMENT = re.compile(r"(?<!\\)#.*")
_PAIR = re.compile(r"""\s*([A-Za-z][\w.]*)\s*=(?:\s+(?![\w.]+=))?(?:"([^"]*)"|([^\s"]*))(?=\s|$)""")
_INCLUDE = re.compile(r"(?i)\s*include\s+(\S+)\s*")
_RECORDS = ("nodename", "partitionname", "nodeset", "downnodes", "frontendname")
_MOST_FILES = 100


@attrs.define
class Conf:
    settings: ConfOptions
    records: dict[str, list[ConfOptions]] = attrs.field(factory=lambda: {kind: [] for kind in _RECORDS})
    warnings: list[Notice] = attrs.field(factory=list)
    files_read: int = 0

    def with_defaults(self, kind: str) -> Iterator[ConfOptions]:
        """The lines of one kind, each with what the `DEFAULT` lines above it set."""
        defaults: dict[str, Option] = {}
        for record in self.records[kind]:
            if record.untaken[kind].text.upper() == "DEFAULT":
                defaults |= record.untaken
            else:
                yield ConfOptions(record.span, defaults | record.untaken)


def read_conf(text: str, file: str) -> Conf:
    conf = Conf(ConfOptions(Span(file)))
    finder = IncludeFinder(file)
    _read_into(conf, finder, text, file)
    if not (conf.settings.untaken or any(conf.records.values()) or conf.warnings):
        conf.warnings.append(Notice("no-settings", "this file holds no settings", Span(file), Loss.STOPS))
    conf.warnings += finder.notices
    return conf


def _read_into(conf: Conf, finder: IncludeFinder, text: str, file: str) -> None:
    conf.files_read += 1
    for span, line in _logical_lines(as_latin_1(text), file):
        if include := _INCLUDE.fullmatch(line):
            _include(conf, finder, include[1], span)
            continue
        options = {option.key.lower(): option for option in _options(line, span)}
        kind = next(iter(options))
        if kind in _RECORDS:
            if not re.fullmatch(r"\S+", options[kind].text):
                raise options[kind].error("one word")
            conf.records[kind].append(ConfOptions(span, options))
        else:
            conf.settings.untaken |= options


def _include(conf: Conf, finder: IncludeFinder, name: str, span: Span) -> None:
    if conf.files_read > _MOST_FILES:
        raise InputError(f"more than {_MOST_FILES} files are included; does one include itself?", span)
    try:
        path, text = finder.find(name, span)
    except InputError as error:
        message = f"{mask_value(name)} is not read: {error.message}"
        conf.warnings.append(as_loss(Notice("include-not-read", message, span)))
        return
    _read_into(conf, finder, text, path)


def _logical_lines(text: str, file: str) -> Iterator[tuple[Span, str]]:
    pieces: list[str] = []
    for number, physical in enumerate([*lines_of(text), ""], 1):
        piece = _COMMENT.sub("", physical).rstrip()
        pieces.append(piece.removesuffix("\\"))
        if not piece.endswith("\\"):
            if (line := "".join(pieces)).strip():
                yield Span(file, number + 1 - len(pieces)), line
            pieces = []


def _options(line: str, span: Span) -> Iterator[Option]:
    position, key = 0, ""
    while position < len(line.rstrip()):
        match = _PAIR.match(line, position)
        if match is None:
            where = f"what follows {key}" if key else "this line"
            raise InputError(
                f"{where} is not of the form Key=value", span, "quote a value that holds a space"
            )
        position, key = match.end(), match[1]
        yield Option(key, match[2] or match[3] or "", span)
