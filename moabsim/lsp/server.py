"""The protocol: findings as diagnostics, fixes as code actions, and the catalogue on hover and completion."""

import asyncio
import os
import sys
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from moabsim.diagnostics import Finding, Fix, Severity, Span, printable
from moabsim.lsp.configs import Linted, lint_open_files
from moabsim.lsp.cursor import Cursor, completions, cursor_at, setting_at
from moabsim.policy.dialect import SLURM
from moabsim.report.lint.name_pages import name_markdown

_PAUSE = 0.2  # seconds without typing before the findings are renewed
_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.NOTE: types.DiagnosticSeverity.Information,
}


class Server(LanguageServer):
    def __init__(self, dialect: str | None) -> None:
        super().__init__("moabsim", version("moabsim"), types.TextDocumentSyncKind.Full)
        self._dialect = dialect
        self._linted: dict[str, Linted] = {}  # by URI
        self._pending: asyncio.TimerHandle | None = None
        self._lines: dict[str, list[str]] = {}  # by file, as spans name it
        self._uris: dict[str, str] = {}  # of the open files, by real path

    def renew_soon(self) -> None:
        if self._pending:
            self._pending.cancel()
        self._pending = asyncio.get_running_loop().call_later(_PAUSE, self.renew)

    def renew(self) -> None:
        """For every open file, as an edit to one can change the findings of another."""
        if self._pending:
            self._pending.cancel()
        self._pending = None
        documents = list(self.workspace.text_documents.values())
        by_path = lint_open_files({each.path: each.source for each in documents}, self._dialect)
        closed = self._linted.keys() - {each.uri for each in documents}
        self._linted = {each.uri: by_path[each.path] for each in documents}
        self._uris = {os.path.realpath(each.path): each.uri for each in documents}
        self._lines = {}
        for uri in closed:
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
        for each in documents:
            diagnostics = [self.diagnostic(finding) for finding in self._linted[each.uri].findings]
            self.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(each.uri, diagnostics, each.version)
            )

    def current(self, uri: str) -> Linted | None:
        """Of the text as it is now, so that no fix is made at a place that has moved."""
        if self._pending:
            self.renew()
        return self._linted.get(uri)

    def last_linted(self, uri: str) -> Linted | None:
        return self._linted.get(uri)

    def diagnostic(self, finding: Finding) -> types.Diagnostic:
        lines = [finding.message, *([f"help: {finding.help}"] if finding.help else [])]
        return types.Diagnostic(
            self.location(finding.span).range,
            "\n".join(map(printable, lines)),
            _SEVERITIES[finding.severity],
            code=finding.rule,
            source="moabsim",
            related_information=[
                types.DiagnosticRelatedInformation(self.location(related.span), printable(related.message))
                for related in finding.related
            ],
        )

    def edit(self, fix: Fix) -> types.WorkspaceEdit:
        changes = defaultdict(list)
        for edit in fix.edits:
            place = self.location(edit.span)
            changes[place.uri].append(types.TextEdit(place.range, edit.text))
        return types.WorkspaceEdit(dict(changes))

    def location(self, span: Span) -> types.Location:
        real, row = os.path.realpath(span.file), max(span.line - 1, 0)
        if real not in self._lines:
            texts = (linted.texts[real] for linted in self._linted.values() if real in linted.texts)
            self._lines[real] = next(texts, "").split("\n")
        line = "".join(self._lines[real][row : row + 1])
        place = self.range_in(line, row, span.column - 1, span.end_column - 1)
        return types.Location(self._uris.get(real) or Path(real).as_uri(), place)

    def range_in(self, line: str, row: int, start: int, end: int) -> types.Range:
        units = self.workspace.position_codec.client_num_units
        return types.Range(types.Position(row, units(line[:start])), types.Position(row, units(line[:end])))

    def cursor(self, uri: str, position: types.Position) -> tuple[Cursor, types.Range] | None:
        """With the range of the word under it."""
        lines = self.workspace.get_text_document(uri).source.split("\n")
        place = self.workspace.position_codec.position_from_client_units(lines, position)
        if not (cursor := cursor_at(lines, place.line, place.character)):
            return None
        return cursor, self.range_in(
            lines[place.line], place.line, cursor.start, cursor.start + len(cursor.word)
        )


def _renew(ls: Server, params: object) -> None:
    ls.renew()


def _renew_soon(ls: Server, params: object) -> None:
    ls.renew_soon()


def _quick_fixes(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    linted = ls.current(params.text_document.uri)
    return [
        types.CodeAction(
            printable(finding.help or finding.rule) + ("" if fix.safe else " (may change scheduling)"),
            types.CodeActionKind.QuickFix,
            [ls.diagnostic(finding)],
            is_preferred=fix.safe,
            edit=ls.edit(fix),
        )
        for finding in (linted.findings if linted else ())
        if params.range.start.line <= finding.span.line - 1 <= params.range.end.line
        for fix in filter(None, [finding.fix])
    ]


def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    uri = params.text_document.uri
    linted, found = ls.last_linted(uri), ls.cursor(uri, params.position)
    if (
        not (linted and found and found[0].word and (known := setting_at(found[0])))
        or linted.dialect is SLURM
    ):
        return None
    return types.Hover(
        types.MarkupContent(types.MarkupKind.Markdown, name_markdown(known, linted.dialect)), found[1]
    )


def _complete(ls: Server, params: types.CompletionParams) -> list[types.CompletionItem]:
    uri = params.text_document.uri
    linted, found = ls.last_linted(uri), ls.cursor(uri, params.position)
    if not (linted and found) or linted.dialect is SLURM:
        return []
    cursor, place = found
    return [
        types.CompletionItem(
            word,
            kind=types.CompletionItemKind.Property if known else types.CompletionItemKind.EnumMember,
            detail=known.meaning if known else None,
            tags=[types.CompletionItemTag.Deprecated]
            if known and known.replacement(linted.dialect.name)
            else None,
            text_edit=types.TextEdit(place, word),
        )
        for word, known in completions(cursor, linted.dialect).items()
    ]


def serve(dialect: str | None) -> None:
    """On standard input and output, until the editor says exit."""
    server = Server(dialect)
    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(_renew)
    server.feature(types.TEXT_DOCUMENT_DID_SAVE)(_renew)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_renew)
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_renew_soon)
    server.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["="]))(
        _complete
    )
    quick_fixes = types.CodeActionOptions([types.CodeActionKind.QuickFix])
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, quick_fixes)(_quick_fixes)
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:  # pygls closes what it is given
        server.start_io(stdout=output)
