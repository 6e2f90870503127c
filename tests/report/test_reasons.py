import inspect

import attrs
import pytest

from moabsim.diagnostics import Span
from moabsim.policy.model import FairshareTarget, JobLimit, Limit, Measure, Stage, TargetKind
from moabsim.report.reasons import Wording
from moabsim.sim import reasons
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from moabsim.workload.model import After
from tests.support import FIXTURES

VALUES = {
    "limit": Limit("MAXPROC", Stage.ACTIVE, Measure.PROC, (("user", "ann"),), 4, 8, None),
    "bound": JobLimit("MIN.NODE", Measure.NODE, 24, None, ("class", "big"), True, None),
    "cap": FairshareTarget(("group", "lab"), 20, TargetKind.CAP_PERCENT, None),
    "lack": reasons.Lack.PROCESSORS,
    "after": After.SUCCESS,
    "fate": reasons.Fate.FAILED,
    "message": "not for you",
    "name": "maintenance",
    "nodes": ("n1", "n2"),
}
KINDS = [kind for _, kind in inspect.getmembers(reasons, inspect.isclass) if hasattr(kind, "code")]


@pytest.fixture(scope="module")
def wording():
    return Wording(load_source(SourceRequest(str(FIXTURES / "soft-violation.toml"))))


def example(kind, **given):
    needed = [field.name for field in attrs.fields(kind) if field.default is attrs.NOTHING]
    return kind(**{name: VALUES.get(name, 2) for name in needed} | {"jobs": ("j1",)} | given)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.code)
def test_every_reason_has_sentences_that_cite_its_line(wording, kind):
    reason = example(kind, span=Span("moab.cfg", 7))
    assert wording.cited(reason)[0].isupper()
    assert wording.cited(reason).endswith(". See moab.cfg:7.")
    assert 0 < len(wording.brief(reason)) < 50


def test_every_kind_of_shortage_reads_differently(wording):
    for say in (wording.message, wording.brief):
        assert len({say(example(reasons.WrongKind, lack=lack)) for lack in reasons.Lack}) == len(reasons.Lack)


def test_the_manual_lists_every_reason():
    page = (FIXTURES.parent / "docs" / "answer-a-user.md").read_text()
    assert [kind.code for kind in KINDS if f"| `{kind.code}` |" not in page] == []


def test_a_bound_says_which_way_it_is_broken(wording):
    message = wording.message(example(reasons.OutOfBounds))
    assert message == "It asks for 2 nodes, but class big takes only jobs of at least 24 nodes (MIN.NODE)."
