"""Config text that is safe to show.

No list of the ways to write a password is complete. So all is masked but names, and the values that the
catalogue says are policy: commands, URLs, paths, comments and unknown values never show.
"""

import html
import re
from collections.abc import Iterator
from functools import cache

from moabsim.catalog import names
from moabsim.syntax.grammar import MAX_STATEMENT_LENGTH
from moabsim.syntax.lines import IncludeLine, LogicalLine, split_lines
from moabsim.syntax.recognition import Entries, attributes_meant, looks_like_name, parameters_meant
from moabsim.syntax.statements import Word
from moabsim.syntax.templates import PLACEHOLDER, hide_tags
from moabsim.syntax.xml import Element

_TEXT_TYPES = ("string", "list")
_MESSAGES = ("INVALIDFSTREEMSG", "DEFAULT.EXT")  # they bear on scheduling, but hold any text
_RESOURCE_MANAGERS = ("PBS", "TORQUE", "SLURM", "NATIVE")
_ADMINISTRATION = re.compile(r"ADMIN[1-4S]|USERS|MANAGERS?|(RM|BANK|AUTH)?TYPE|AUTH|FLAGS|PARTITION")

_HEAD = re.compile(rf" *(?P<name>[\w.{PLACEHOLDER}-]+)(?P<index> *\[(?:[^\[\]]|\[[^\[\]]*\])*+\]|\[[^ ]*)?")
_WORD = re.compile(r"""(?:"[^"]*+"|'[^']*+'|"[^"]*+$|[^ ])++""")
_PAIR = re.compile(r"(?P<name>[A-Za-z_][\w.-]*?)(?P<index>\[[^\[\] ]*+\])?(?P<operator>[-+<>=!]?=|$)")
_UNTAGGED = re.compile(f"[^{PLACEHOLDER}]+")
_ADDRESS = re.compile(r"://|:[^ :@,]*+@|[?&]\w++=")
_INNER_PAIR = re.compile(r"(?<![\w.])([A-Za-z_][\w.]*+)=++(?!-?\d{1,7}(?i:[kmgt]?b?)\b|ALL\b)")
_FIGURES = re.compile(r"[-+=,:.%\\]*(?:\d{1,6}(?!\d)[-+,:.%]*)*")
_NUMBER_OR_WORD = re.compile(r"\$?(?:[^\W\d]*|0[xX][\da-fA-F]+|(?:[\d_]++(?:[a-z]{1,7}+|[A-Z]{1,7}+)?){1,3})")
_SUPPRESSION = re.compile(r"#\s*moabsim:\s*(?:[a-z-]+\s*=\s*[a-z-]+(?:\s*,\s*[a-z-]+)*\b)?")
_DEAD_INCLUDE = re.compile(r"(?i)#+\s*include\s+[\w-]*+[./][\w./-]*+\s*$")
_TREE_PLACING = ("name", "type", "share", "partition", "limits", "qlist", "qdef", "adef")
_TREE_LINE = re.compile(r"(?i)\s*</?(?:tnode|fstree)\b")
_TREE_PART = re.compile(
    r"""(?i)</?(?:tnode|fstree)\b|/?>|(?<=\s)(?:name|type|share|partition|qlist|adef|limits)="""
    r"""(["'])(?P<value>[\w\s.,:=\[\]-]*+)\1|(?<=\s)[a-z]{1,12}+=(?=["'])"""
)
_PROSE = frozenset(
    re.findall(
        r"\w+",
        "a all an and are as at be but by for from has in is it its no not of on one only or so "
        "that the this to with",
    )
)

_Stretch = tuple[int, int]


def mask_secrets(text: str) -> str:
    """Whole lines of a config, with stars for all that may be secret. No character changes its place."""
    untagged = hide_tags(text)
    written = text.split("\n")
    shown = [list(re.sub(r"[^\s\\\ufeff\u200b\udca0]", "*", line)) for line in written]

    def show(line: int, start: int, end: int) -> None:
        shown[line - 1][start:end] = written[line - 1][start:end]

    for item in split_lines(text, untagged, "", maui=False):
        if isinstance(item, LogicalLine) and len(item.code) <= MAX_STATEMENT_LENGTH:
            for start, end in _public(item.code):
                for span in item.spans(start, end):
                    show(span.line, span.column - 1, span.end_column - 1)
        elif isinstance(item, IncludeLine):
            path = item.path
            hidden = path.templated or _ADDRESS.search(path.text)
            show(path.span.line, 0, (path.span.column if hidden else path.span.end_column) - 1)
        elif isinstance(item, Word):
            directive = _SUPPRESSION.match(item.text) or _DEAD_INCLUDE.match(item.text)
            start = item.span.column - 1
            show(item.span.line, start, start + (directive.end() if directive else 1))
    for number, line in enumerate(untagged.split("\n"), 1):
        for part in _TREE_PART.finditer(line.partition("#")[0]) if _TREE_LINE.match(line) else ():
            if _plain_length(part["value"] or "") == len(part["value"] or ""):
                show(number, *part.span())
    return "\n".join(map("".join, shown))


def masked_tree(element: Element, indent: str = "") -> Iterator[str]:
    """The lines of a share tree's XML, with only the parts that are policy."""
    if (tag := element.tag.lower()) not in ("fstree", "tnode"):
        return
    kept = "".join(
        f' {name}="{html.escape(mask_value(value))}"'
        for name, value in element.attributes.items()
        if name.lower() in _TREE_PLACING or _is_policy(attributes_meant("FSTREE", name))
    )
    yield f"{indent}<{tag}{kept}{'>' if element.children else '/>'}"
    for child in element.children:
        yield from masked_tree(child, f"{indent}  ")
    if element.children:
        yield f"{indent}</{tag}>"


def mask_name(word: str) -> str:
    """What stands in a name's place may be a password that was pasted there."""
    return word if looks_like_name(word) else "*" * len(word)


def mask_value(text: str) -> str:
    """For a path, or values that are policy: only what cannot be part of one is masked."""
    return re.sub(r"\S+", lambda word: word[0][: _plain_length(word[0])].ljust(len(word[0]), "*"), text)


def secret_words(written: str, masked: str) -> re.Pattern[str] | None:
    """Matches what `masked` hides of `written`, and its parts, wherever a message may quote them.

    No message quotes a comment, and masking a comment's words would garble the message's own.
    """
    code = re.sub(r"(?<!\S)#.*", lambda comment: " " * len(comment[0]), masked)
    secrets = {written[stars.start() : stars.end()] for stars in re.finditer(r"\*+", code)}
    secrets |= {part for secret in secrets for part in re.split(r"""["'#,=\\]""", secret)}
    secrets = {secret for secret in secrets - _PROSE if re.search(r"\w", secret)}
    secrets |= {secret.upper() for secret in secrets if not looks_like_name(secret)}
    longest_first = sorted(secrets, key=lambda secret: (-len(secret), secret))
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)") if secrets else None


def _public(code: str) -> Iterator[_Stretch]:
    """The stretches of one statement that may be shown. A template's tags are never among them."""
    for start, end in _statement(code):
        plain = start + _plain_length(code[start:end])
        yield from (found.span() for found in _UNTAGGED.finditer(code, start, plain))


def _plain_length(value: str) -> int:
    """How much of a value may be shown: none of a URL, and nothing from a `KEY=` that has strayed into it."""
    if _ADDRESS.search(value):
        return 0
    strays = (pair for pair in _INNER_PAIR.finditer(value) if not _is_policy(attributes_meant("", pair[1])))
    return next((pair.end() for pair in strays), len(value))


def _statement(code: str) -> Iterator[_Stretch]:
    if not (head := _HEAD.match(code)):
        return
    meant = parameters_meant(head["name"])
    if not meant and code.startswith("=", head.end()):  # attributes that have lost their parameter
        yield from _attributes(code, 0, "")
        return
    if not (meant or looks_like_name(head["name"]) or PLACEHOLDER in head["name"]):
        return
    yield head.span("name")
    if head["index"]:
        yield head.span("index")
    if head["name"].upper() == "INCLUDE":
        yield from [word.span() for word in _WORD.finditer(code, head.end())][:1]
    elif meant and meant[0].type != "attributes":
        if _is_policy(meant, exact=names.parameter(head["name"]) is not None):
            yield from _value(code, head.end(), meant)
    else:
        yield from _attributes(code, head.end(), meant[0].name if meant else "")


def _value(code: str, start: int, meant: Entries) -> Iterator[_Stretch]:
    """Of a plain parameter."""
    expected = True
    for word in _WORD.finditer(code, start):
        if (expected and _may_be_value(word[0], meant)) or _is_harmless(word[0]):
            yield word.span()
        expected = _takes_several(meant) or (expected and word[0].endswith(("=", ",")))


def _attributes(code: str, start: int, parent: str) -> Iterator[_Stretch]:
    """A word that is no pair belongs to the value before it, as with a space typed by mistake."""
    policy, expected = parent not in ("", "CLIENTCFG"), False
    owner: Entries = ()  # the attribute whose value is being read
    for word in _WORD.finditer(code, start):
        pair = _PAIR.match(code, *word.span())
        meant = attributes_meant(parent, pair["name"]) if pair else ()
        if pair and (meant if not pair["operator"] else meant or looks_like_name(pair["name"])):
            if not (policy or pair["operator"] or code[word.end() :].lstrip().startswith("=")):
                continue
            yield word.start(), pair.end()
            exact = names.attribute(parent, pair["name"]) is not None
            # CLIENTCFG exists to hold keys, so a value under a misspelt name is taken for one.
            policy = _is_policy(meant, exact=exact) and (exact or parent != "CLIENTCFG")
            if policy and _may_be_value(code[pair.end() : word.end()], meant):
                yield pair.end(), word.end()
            owner = meant
            expected = policy and (_takes_several(meant) or pair.end() == word.end() or word[0][-1] == ",")
        elif policy and not (pair and pair["operator"]) and (expected or _is_harmless(word[0])):
            yield from [word.span()] if _may_be_value(word[0], owner) else ()
            expected = expected and word[0].endswith(("=", ","))
        elif word[0] == "=":
            yield word.span()
        else:
            policy = expected = False


def _is_policy(meant: Entries, *, exact: bool = False) -> bool:
    """`exact` says that the name is spelt right and in its place."""
    return bool(meant) and all(_holds_policy(entry, exact) for entry in meant)


def _holds_policy(entry: names.KnownName, exact: bool) -> bool:
    if entry.type in _TEXT_TYPES:
        administers = exact and _ADMINISTRATION.fullmatch(entry.name) is not None
        return administers or (entry.affects_scheduling and entry.name not in _MESSAGES)
    return entry.type not in ("path", "url")


def _may_be_value(text: str, meant: Entries) -> bool:
    """A number or a keyword may be mistyped, but not so that letters and digits mingle as in a password."""
    if not meant or any(entry.type in _TEXT_TYPES for entry in meant):
        return True
    parts = re.split(rf"[^\w!#$?@~]|{PLACEHOLDER}", text)
    return all(_NUMBER_OR_WORD.fullmatch(part) or _is_harmless(part) for part in parts)


def _takes_several(meant: Entries) -> bool:
    return all(entry.type.endswith("list") for entry in meant)


def _is_harmless(word: str) -> bool:
    """A small number or a keyword, which tells nothing even out of place."""
    return _FIGURES.fullmatch(word) is not None or word.strip(",").upper() in _keywords()


@cache
def _keywords() -> frozenset[str]:
    parameters = names.parameters()
    attributes = (entry for parent in parameters for entry in names.attributes(parent).values())
    entries = (*parameters.values(), *attributes)
    listed = (word for entry in entries for name in ("moab", "maui") for word in entry.keywords(name))
    return frozenset((*listed, *_RESOURCE_MANAGERS))
