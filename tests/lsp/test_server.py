"""`moabsim lsp`, driven by pygls's client over standard input and output."""

import asyncio
import sys
from collections import defaultdict

import pytest

from tests.support import ROOT

types = pytest.importorskip("lsprotocol.types", reason="needs the lsp extra")
LanguageClient = pytest.importorskip("pygls.lsp.client", reason="needs the lsp extra").LanguageClient


class Editor:
    def __init__(self):
        self.loop = asyncio.new_event_loop()
        self.client = LanguageClient("test", "1")
        self.published = defaultdict(asyncio.Queue)
        self.version = 0

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def _(params):
            self.published[params.uri].put_nowait(params)

    def wait(self, begin):
        async def run():
            return await asyncio.wait_for(begin(), 60)

        return self.loop.run_until_complete(run())

    def notify(self, method, params):
        async def send():
            getattr(self.client, f"text_document_did_{method}")(params)

        self.wait(send)

    def ask(self, method, params):
        return self.wait(lambda: getattr(self.client, f"text_document_{method}_async")(params))

    def open(self, path, text):
        self.version += 1
        item = types.TextDocumentItem(path.as_uri(), "moab", self.version, text)
        self.notify("open", types.DidOpenTextDocumentParams(item))
        return self.diagnostics(path, self.version)

    def type(self, path, text):
        self.version += 1
        document = types.VersionedTextDocumentIdentifier(self.version, path.as_uri())
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.notify("change", types.DidChangeTextDocumentParams(document, [change]))

    def diagnostics(self, path, version):
        while (params := self.wait(self.published[path.as_uri()].get)).version != version:
            pass
        return list(params.diagnostics)


def named(path):
    return types.TextDocumentIdentifier(path.as_uri())


def places(diagnostics):
    return [(d.code, d.range.start.line, d.range.start.character, d.range.end.character) for d in diagnostics]


@pytest.fixture(scope="module")
def editor():
    editor = Editor()
    client = editor.client
    editor.wait(lambda: client.start_io(sys.executable, "-m", "moabsim", "lsp", cwd=ROOT))
    editor.wait(lambda: client.initialize_async(types.InitializeParams(types.ClientCapabilities())))
    yield editor

    async def leave():
        await client.shutdown_async(None)
        client.exit(None)
        await client.stop()

    editor.wait(leave)
    editor.loop.close()
    assert client._server.returncode == 0


def test_findings_follow_the_unsaved_text_and_go_when_it_is_closed(editor, tmp_path):
    path = tmp_path / "maui.cfg"
    (found,) = editor.open(path, "LOGLEVEL 1\nGROUPCFG[\U0001f9ea] MAXJOBS=40\n")
    assert places([found]) == [("unknown-attribute", 1, 13, 20)]  # the symbol is two units of UTF-16
    assert found.severity == types.DiagnosticSeverity.Error
    assert "did you mean MAXJOB?" in found.message
    editor.type(path, "LOGLEVEL 1\nLOGLEVEL 2\n")
    (found,) = editor.diagnostics(path, editor.version)
    assert (found.code, found.related_information[0].location.range.start.line) == ("overridden-setting", 0)
    editor.notify("close", types.DidCloseTextDocumentParams(named(path)))
    assert editor.diagnostics(path, None) == []


def test_a_quick_fix_is_for_the_text_as_it_is_now(editor, tmp_path):
    path, line = tmp_path / "moab.cfg", "USERCFG[ann] MAXPROC=64, 128"
    editor.open(path, line)
    editor.type(path, f"LOGLEVEL 1\r\n{line}\r\n")
    here = types.Range(types.Position(1, 0), types.Position(1, 0))
    (action,) = editor.ask(
        "code_action", types.CodeActionParams(named(path), here, types.CodeActionContext([]))
    )
    (edit,) = action.edit.changes[path.as_uri()]
    assert action.title == "write MAXPROC=64,128 (may change scheduling)"
    assert edit.range.start.line == 1
    mended = line[: edit.range.start.character] + edit.new_text + line[edit.range.end.character :]
    assert mended == "USERCFG[ann] MAXPROC=64,128"


def test_an_included_file_is_linted_as_a_part_of_its_config(editor, tmp_path):
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "maui.cfg").write_text("QOSCFG[fast] MAXJOB=4\n#INCLUDE conf.d/users.cfg\n")
    found = editor.open(tmp_path / "conf.d" / "users.cfg", "USERCFG[ann] QLIST=fast maxjob=2\n")
    assert [each.code for each in found] == ["lower-case-name"]


def test_bad_settings_are_a_finding_and_not_a_crash(editor, tmp_path):
    (tmp_path / ".moabsim.toml").write_text("version = ")
    (found,) = editor.open(tmp_path / "moab.cfg", "LOGLEVEL 1")
    assert "not valid TOML" in found.message


@pytest.mark.parametrize(
    ("name", "text", "offered", "withheld"),
    [
        ("moab.cfg", "BACKF", "BACKFILLPOLICY", "QFLAGS"),
        ("moab.cfg", "BACKFILLPOLICY ", "FIRSTFIT", "BACKFILLPOLICY"),
        ("moab.cfg", "CLASSCFG[a] MAXJOB=4 \\\n  MAX.", "MAX.PROC", "BACKFILLPOLICY"),
        ("maui.cfg", "CLASSCFG[a] MAX", "MAXPROCPERJOB", "MAX.PROC"),
        ("maui.cfg", "QOSCFG[a] QFLAGS=NOBF,PRE", "PREEMPTEE", "MAXJOB"),
    ],
)
def test_completion_offers_what_the_dialect_reads_there(editor, tmp_path, name, text, offered, withheld):
    path, lines = tmp_path / name, text.split("\n")
    editor.open(path, text)
    end = types.Position(len(lines) - 1, len(lines[-1]))
    labels = [item.label for item in editor.ask("completion", types.CompletionParams(named(path), end))]
    assert offered in labels
    assert withheld not in labels


def test_hover_describes_a_setting_but_not_a_comment(editor, tmp_path):
    path = tmp_path / "maui.cfg"
    editor.open(path, "BACKFILLPOLICY BESTFIT # FSDEPTH\nUSERCFG[ann] MAXJOB=4\n")

    def hover(line, column):
        answer = editor.ask("hover", types.HoverParams(named(path), types.Position(line, column)))
        return answer and answer.contents.value

    assert "Default: FIRSTFIT" in hover(0, 3)
    assert "SOFT,HARD" in hover(1, 15)
    assert "In moabsim: simulated" in hover(1, 15)
    assert hover(0, 28) is hover(1, 9) is hover(9, 0) is None


def test_no_secret_reaches_the_editor_in_a_finding_a_fix_or_a_hover(editor, tmp_path):
    """Least of all one of an included file, which the editor has not been given."""
    secrets = (
        "CLIENTCFG[a] KEY = hush1x\nMONGOPASWORD hush2x\nAMCFG[b] SERVER=https://u:hush3x@h/ SERVER=ftp://hush4x\n"
        'QOSCFG[q] TRIGGER=Action="$TOOLDIR/x -p hush5x"\nQUEUETIMEWEIGHT hush6x\nhush7x\n'
    )
    (tmp_path / "private.cfg").write_text(secrets)
    path = tmp_path / "moab.cfg"
    found = editor.open(path, f"{secrets}#INCLUDE private.cfg\n")
    assert {each.range.start.line for each in found} >= {0, 1, 2, 3, 4, 5}
    whole = types.Range(types.Position(0, 0), types.Position(7, 0))
    actions = editor.ask(
        "code_action", types.CodeActionParams(named(path), whole, types.CodeActionContext([]))
    )
    hovers = [
        editor.ask("hover", types.HoverParams(named(path), types.Position(row, column)))
        for row, line in enumerate(secrets.splitlines())
        for column in (1, line.index("hush") + 1)
    ]
    assert actions
    assert any(hovers)
    assert "hush" not in repr([found, [(each.title, each.diagnostics) for each in actions], hovers]).lower()
