"""What must hold of the parser whatever a file holds."""

import io

from hypothesis import given, settings
from hypothesis import strategies as st

from moabsim.diagnostics import InputError
from moabsim.syntax.files import read_stream, to_bytes
from moabsim.syntax.secrets import mask_secrets
from tests.lint.support import parsed

PIECES = [
    *b"USERCFG CLIENTCFG FSTREE #INCLUDE MAXJOB KEY [a] a://b:c@ 4 += <% <%= %> {{ }} {% %} &a1;".split(),
    *[b"\\\n", b"\r\n", b"\xef\xbb\xbf", b"\xc2\xa0", b"\xee\x80\x80"],
    *(bytes([byte]) for byte in b" \t\n\r=,[]<>\"'\\#\xa0\xe9"),
]
FILES = st.lists(st.sampled_from(PIECES) | st.binary(max_size=2), max_size=20).map(b"".join)


@settings(max_examples=400)
@given(FILES, st.sampled_from(["moab", "maui"]))
def test_any_file_is_refused_or_parsed_with_true_places_and_every_byte_kept(data, dialect):
    try:
        text = read_stream(io.BytesIO(data), "moab.cfg")
    except InputError:
        assert b"\0" in data or b"\r" in data
        return
    assert to_bytes(text) == data
    assert len(mask_secrets(text)) == len(text)
    document, lines = parsed(text, dialect), text.split("\n")
    parts = [part for each in document.statements for part in (each, each.name, *each.words, *each.pairs)]
    for span in (part.span for part in (*parts, *document.problems, *document.comments)):
        assert 1 <= span.column <= span.end_column <= len(lines[span.line - 1]) + 1
