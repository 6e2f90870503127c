"""The `file` and `line` of anything in JSON that may have no place."""

from moabsim.diagnostics import Span


def place_json(span: Span | None) -> dict[str, object]:
    return {"file": span.file if span else None, "line": (span.line or None) if span else None}
