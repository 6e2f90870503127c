"""The manual's links lead somewhere, and its reference names every key that a command prints."""

import json
import re

import pytest

from tests.cli.running import run
from tests.support import FIXTURES, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
KEYED_BY_NAME = {"terms", "hosts", "by", "settings", "figures", "unchecked", "priority"}
FOUNDING, SITE = FIXTURES / "soft-violation.toml", FIXTURES / "site"
LOG = [SITE / "moab.cfg", "--nodes", SITE / "pbsnodes.txt", "--jobs", SITE / "accounting"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    def is_broken(path, anchor):
        target = page.parent / path if path else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    assert [link for link in links if is_broken(*link)] == []


def keys_of(value, *, named=False):
    if isinstance(value, list):
        return {key for each in value for key in keys_of(each)}
    if not isinstance(value, dict):
        return set()
    inner = {key for name, each in value.items() for key in keys_of(each, named=name in KEYED_BY_NAME)}
    return inner if named else inner | value.keys()


@pytest.mark.parametrize(
    "arguments",
    [
        ["lint", FIXTURES / "lint/maui.cfg"],
        ["show", FIXTURES / "kids/kids.cfg"],
        ["simulate", *LOG, "--hosts"],
        ["explain", FOUNDING, "--job", "A"],
        ["audit", *LOG],
        ["compare", FOUNDING],
        ["compare", *LOG, "--set-other", "USERCFG[DEFAULT] MAXJOB=1", "--fail-if", "mean_wait>+1%"],
        ["tune", FOUNDING, "--vary", "QOSWEIGHT=1,2", "--workers", "1"],
        ["verify", FOUNDING, "--no-later-than", "special=normal"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_the_reference_names_every_key(arguments):
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/json.md").read_text(encoding="utf-8")))
    assert keys_of(json.loads(run(*arguments, "--format", "json").stdout)) - named == set()
