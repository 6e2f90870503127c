"""Mask what may be a secret in a config's text."""

import re

_SECRET_NAME = r"(?<![\w.])(?=[\w.]*?(?:KEY|PWD|SECRET|TOKEN|(?<!BY)PASS))[\w.]++"
_GAP = r"(?:[^\S\n]|\udca0|\\\s*\n)"
# A value that holds a space by mistake is still a secret, so it runs on to the next pair or comment.
_VALUE = rf"""(?P<secret>(?:"[^"\n]*"|'[^'\n]*'|\\\s*\n|\S)++(?:{_GAP}++(?![\w.]++=|#)\S++)*+)"""
_SECRETS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"(?i:{_SECRET_NAME})(?:\[[^\[\]\n]*+\])?{_GAP}*+[-+]?={_GAP}*+{_VALUE}",
        rf"^\ufeff?[^\S\n]*+(?i:{_SECRET_NAME})(?:\[[^\[\]\n]*+\])?{_GAP}++(?!=){_VALUE}",
        rf"(?<![\w-])(?:(?<!\[){_SECRET_NAME}|(?i:password|--(?:\w++-)?{_SECRET_NAME}))"
        rf"{_GAP}++(?!=)(?P<secret>\S+)",
        r"://[^\s/:@]*+:(?P<secret>(?:(?!://)\S)+)@",
        # As a trigger's command would give them to curl.
        r"""(?<![\w-])(?:-u|--user)[ =]?[^\s:]{1,256}+:(?P<secret>[^\s"]+)""",
        r"""(?i:\bAuthorization: *+(?:Bearer|Basic|Token)) ++(?P<secret>[^\s"']+)""",
    )
]
# CLIENTCFG exists to hold keys, so a value under a misspelt name, or none, is taken for one.
_CLIENT_LINE = re.compile(r"^[ \t#\ufeff]*+CLIENTCFG\S*+(?P<rest>(?:\\\s*\n|[^\n])*+)", re.M | re.I)
_CLIENT_WORD = re.compile(
    r"(?:HOST|PORT|AUTH|AUTHTYPE|CSALGO|SPROTOCOL|VERSION)=\S*|[\w.]++\s++(?==)|\[\S*\]|[=\\](?!\S)|\s#.*"
    r"|(?:[\w.]++=)?(?P<secret>\S+)",
    re.IGNORECASE,
)


def mask_secrets(text: str) -> str:
    """Config text, a line or a whole file, with stars for its secrets. No character changes its place."""
    masked = list(text) if (stretches := _stretches(text)) else []
    for start, end in stretches:
        masked[start:end] = [char if char.isspace() else "*" for char in text[start:end]]
    return "".join(masked) or text


def _stretches(text: str) -> list[tuple[int, int]]:
    matches = [match for pattern in _SECRETS for match in pattern.finditer(text)]
    for line in _CLIENT_LINE.finditer(text):
        matches += _CLIENT_WORD.finditer(text, *line.span("rest"))
    return [match.span("secret") for match in matches if match["secret"]]


def secret_words(written: str, masked: str) -> re.Pattern[str] | None:
    """Matches what `masked` hides of `written`, and its parts, wherever a message may quote them."""
    if written == masked:
        return None
    secrets = {written[stars.start() : stars.end()] for stars in re.finditer(r"\*+", masked)}
    secrets |= {part for secret in secrets for part in re.split(r"""["'#,\\]""", secret) if part}
    longest_first = sorted(secrets, key=lambda secret: (-len(secret), secret))
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)")
